//! Starting and stopping.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use seqmark_core::{Code, Result};
use seqmark_store::Database;
use tokio::runtime::Runtime;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};

use crate::Carte;
use crate::listener::{self, Stopper};
use crate::state::State;
use crate::watch::Watch;

/// How long a stop waits for the requests under way.
const STOP_TIMEOUT: Duration = Duration::from_secs(10);

/// How to serve. Start from [`Config::new`] and set fields.
#[non_exhaustive]
pub struct Config {
    /// Where to listen for HTTP.
    pub listen: SocketAddr,
    /// Where to listen for MySQL clients, if at all.
    pub mysql_listen: Option<SocketAddr>,
    /// Serve HTTPS, and offer TLS to MySQL clients.
    pub tls: Option<Tls>,
    /// An admin token beside those in the store. It is kept only in memory.
    pub admin_token: Option<String>,
    /// What Kettle's clients expect of the Carte server that this one replaces.
    pub carte: Carte,
}

/// PEM files for TLS.
pub struct Tls {
    /// The certificate, then any intermediate ones.
    pub certificate: PathBuf,
    /// The private key.
    pub key: PathBuf,
}

impl Config {
    /// Plain HTTP on an address.
    pub fn new(listen: SocketAddr) -> Config {
        Config { listen, mysql_listen: None, tls: None, admin_token: None, carte: Carte::default() }
    }
}

impl Tls {
    pub(crate) fn acceptor(&self) -> Result<TlsAcceptor> {
        let refuse = |what: &str, path: &PathBuf, cause: String| {
            Code::Invalid.error(format!("cannot use {} as the TLS {what}: {cause}", path.display()))
        };
        let chain = CertificateDer::pem_file_iter(&self.certificate).and_then(Iterator::collect);
        let chain: Vec<_> =
            chain.map_err(|error| refuse("certificate", &self.certificate, error.to_string()))?;
        if chain.is_empty() {
            return Err(refuse("certificate", &self.certificate, "it has no PEM certificate".into()));
        }
        let key = PrivateKeyDer::from_pem_file(&self.key)
            .map_err(|error| refuse("key", &self.key, error.to_string()))?;
        let provider = Arc::new(tokio_rustls::rustls::crypto::aws_lc_rs::default_provider());
        let config = ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, key));
        Ok(Arc::new(config.map_err(|error| refuse("key", &self.key, error.to_string()))?).into())
    }
}

pub(crate) fn runtime() -> Result<Runtime> {
    // Half of the cores. A draw is too short to repay waking another worker, and the store's thread
    // and the kernel's networking need the rest.
    let workers = std::thread::available_parallelism().map_or(1, |cores| cores.get().div_ceil(2));
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(workers)
        .enable_all()
        .thread_name("seqmark-io")
        .build();
    runtime.map_err(|error| Code::Other.error(format!("cannot start the server's threads: {error}")))
}

/// A running server. Dropping it finishes the requests under way and stops; it hands no IDs back.
pub struct Server {
    url: String,
    mysql_address: Option<SocketAddr>,
    stopper: Stopper,
    runtime: Option<Runtime>,
    _watch: Watch,
}

impl Server {
    /// Starts serving a store, on threads of its own.
    pub fn start(database: Database, config: Config) -> Result<Server> {
        let tls = config.tls.as_ref().map(Tls::acceptor).transpose()?;
        let runtime = runtime()?;
        let (socket, mut address) = runtime.block_on(listener::bind(config.listen))?;
        if tls.is_none() && !address.ip().is_loopback() {
            tracing::warn!(
                "listening on {address} without TLS: anyone on the network can read the tokens; use --tls-cert and --tls-key"
            );
        }
        if address.ip().is_unspecified() {
            address.set_ip(Ipv4Addr::LOCALHOST.into());
        }
        let url = format!("{}://{address}", if tls.is_some() { "https" } else { "http" });
        let mysql =
            config.mysql_listen.map(|address| runtime.block_on(listener::bind(address))).transpose()?;
        let state = Arc::new(State::new(database, config)?);
        let (stopper, stopping) = Stopper::new();
        let mysql_address = mysql.map(|(socket, address)| {
            let door = Arc::new(crate::mysql::Door::new(state.clone(), tls.clone()));
            runtime.spawn(listener::accept(socket, stopping.clone(), move |stream, stopping| {
                door.clone().serve(stream, stopping)
            }));
            address
        });
        let door = Arc::new(crate::http::Door::new(state.clone(), tls)?);
        runtime.spawn(listener::accept(socket, stopping, move |stream, stopping| {
            door.clone().serve(stream, stopping)
        }));
        Ok(Server { url, mysql_address, stopper, runtime: Some(runtime), _watch: Watch::start(state)? })
    }

    /// Where a client on this machine finds the server.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// Where it listens for MySQL clients.
    pub fn mysql_address(&self) -> Option<SocketAddr> {
        self.mysql_address
    }

    /// Calls `ready` once SIGTERM and Ctrl-C are being caught, then serves until one comes.
    pub fn run_until_signal(self, ready: impl FnOnce()) -> Result<()> {
        let Some(runtime) = &self.runtime else { return Ok(()) };
        let signal = runtime.block_on(async {
            cfg_select! {
                unix => {
                    use tokio::signal::unix::{SignalKind, signal};
                    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
                    ready();
                    tokio::select! { _ = terminate.recv() => Ok(()), _ = interrupt.recv() => Ok(()) }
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
