//! Starting and stopping.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use seqmark_core::{Code, Result};
use seqmark_drivers::Database;
use tokio::runtime::Runtime;

use crate::config::{Config, is_public};
use crate::listener::{self, Stopper};
use crate::state::State;
use crate::tls::Certificate;
use crate::watch::Watch;

/// How long a stop waits for the requests under way.
const STOP_TIMEOUT: Duration = Duration::from_secs(10);

/// A running server. Dropping it finishes the requests under way and stops; it hands no IDs back.
pub struct Server {
    url: String,
    mysql_address: Option<SocketAddr>,
    certificate: Option<Arc<Certificate>>,
    stopper: Stopper,
    runtime: Option<Runtime>,
    _watch: Watch,
}

impl Server {
    /// Starts serving a store, on threads of its own.
    pub fn start(database: Database, config: Config) -> Result<Server> {
        config.check()?;
        listener::raise_open_files_limit();
        let (idle_timeout, allows_plain_text) = (config.idle_timeout, config.allows_plain_text);
        let upstream = config.mysql_upstream.clone();
        let certificate = config.tls.as_ref().map(Certificate::load).transpose()?;
        let (tls, check_every) = (certificate.clone().map(Certificate::acceptor), config.check_every);
        let runtime = listener::runtime()?;
        let (socket, mut address) = runtime.block_on(listener::bind(config.listen))?;
        if address.ip().is_unspecified() {
            address.set_ip(Ipv4Addr::LOCALHOST.into());
        }
        let url = format!("{}://{address}", if tls.is_some() { "https" } else { "http" });
        let mysql =
            config.mysql_listen.map(|address| runtime.block_on(listener::bind(address))).transpose()?;
        let state = Arc::new(State::new(database, config)?);
        let (stopper, stopping) = Stopper::new();
        let open_door = |(socket, address)| {
            let needs_tls = is_public(address) && !allows_plain_text;
            let door = Arc::new(crate::mysql::Door::new(state.clone(), tls.clone(), needs_tls, upstream));
            runtime.block_on(door.check())?;
            runtime.spawn(listener::accept(socket, stopping.clone(), move |stream, peer, stopping| {
                door.clone().serve(stream, peer, stopping)
            }));
            Ok::<_, seqmark_core::Error>(address)
        };
        let mysql_address = mysql.map(open_door).transpose()?;
        let door = Arc::new(crate::http::Door::new(state.clone(), tls, idle_timeout)?);
        runtime.spawn(listener::accept(socket, stopping, move |stream, peer, stopping| {
            door.clone().serve(stream, peer, stopping)
        }));
        let _watch = Watch::start(state, address.port(), check_every)?;
        Ok(Server { url, mysql_address, certificate, stopper, runtime: Some(runtime), _watch })
    }

    /// Where a client on this machine finds the server.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// Where it listens for MySQL clients.
    pub fn mysql_address(&self) -> Option<SocketAddr> {
        self.mysql_address
    }

    /// Reads the certificate and its key again, for new connections. On an error the old ones stay.
    fn reload_certificate(&self) -> Result<()> {
        self.certificate.as_deref().map_or(Ok(()), Certificate::reload)
    }

    /// Calls `ready` once SIGTERM and Ctrl-C are being caught, then serves until one comes. With TLS,
    /// SIGHUP reloads the certificate.
    pub fn run_until_signal(self, ready: impl FnOnce()) -> Result<()> {
        let Some(runtime) = &self.runtime else { return Ok(()) };
        let signal = runtime.block_on(async {
            cfg_select! {
                unix => {
                    use tokio::signal::unix::{SignalKind, signal};
                    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
                    let mut hangup = self.certificate.as_ref().map(|_| signal(SignalKind::hangup())).transpose()?;
                    ready();
                    loop {
                        tokio::select! {
                            _ = terminate.recv() => break Ok(()),
                            _ = interrupt.recv() => break Ok(()),
                            Some(()) = async { hangup.as_mut()?.recv().await } => match self.reload_certificate() {
                                Ok(()) => tracing::info!("reloaded the certificate"),
                                Err(error) => tracing::error!(error = error.message, "keeping the old certificate"),
                            },
                        }
                    }
                }
                _ => {
                    ready();
                    tokio::signal::ctrl_c().await
                }
            }
        });
        tracing::info!("stopping");
        signal.map_err(|error: std::io::Error| Code::Other.error(format!("cannot catch signals: {error}")))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let Some(runtime) = self.runtime.take() else { return };
        if runtime.block_on(async { tokio::time::timeout(STOP_TIMEOUT, self.stopper.stop()).await }).is_err()
        {
            tracing::warn!("some requests did not finish in time, and were cut off");
        }
        runtime.shutdown_timeout(Duration::from_secs(1));
    }
}
