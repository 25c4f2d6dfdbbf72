//! Accepting connections, and knowing when the last has ended.

use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use seqmark_core::{Code, Result};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Runtime;
use tokio::sync::watch;

/// How long a handshake, a request's head or its body may take, and a client may leave a reply unread.
pub(crate) const READ_TIMEOUT: Duration = Duration::from_secs(10);
/// Closing with input unread would reset the connection, and the client could miss the refusal.
pub(crate) const LINGER: Duration = Duration::from_secs(1);
/// When accepting fails, as with no file descriptors left, connections need time to end.
const ACCEPT_PAUSE: Duration = Duration::from_millis(250);

/// Tells every task to stop, and waits until each has dropped its [`Stopping`].
pub(crate) struct Stopper(watch::Sender<bool>);

#[derive(Clone)]
pub(crate) struct Stopping(watch::Receiver<bool>);

impl Stopper {
    pub fn new() -> (Stopper, Stopping) {
        let (sender, receiver) = watch::channel(false);
        (Stopper(sender), Stopping(receiver))
    }

    pub async fn stop(&self) {
        self.0.send_replace(true);
        self.0.closed().await;
    }
}

impl Stopping {
    pub async fn wait(&mut self) {
        // An error means that the server has gone, which is a stop too.
        let _ = self.0.wait_for(|stopping| *stopping).await;
    }
}

pub(crate) async fn bind(address: SocketAddr) -> Result<(TcpListener, SocketAddr)> {
    let bound = TcpListener::bind(address)
        .await
        .and_then(|socket| socket.local_addr().map(|address| (socket, address)));
    bound.map_err(|error| Code::Other.error(format!("cannot listen on {address}: {error}")))
}

pub(crate) async fn accept<F>(
    socket: TcpListener,
    mut stopping: Stopping,
    serve: impl Fn(TcpStream, IpAddr, Stopping) -> F,
) where
    F: Future<Output = ()> + Send + 'static,
{
    loop {
        let accepted = tokio::select! {
            accepted = socket.accept() => accepted,
            () = stopping.wait() => return,
        };
        match accepted {
            Ok((stream, peer)) => {
                // It fails only on a connection that is closed already.
                let _ = stream.set_nodelay(true);
                tokio::spawn(serve(stream, peer.ip().to_canonical(), stopping.clone()));
            }
            Err(error) => {
                tracing::warn!(%error, "cannot accept a connection");
                tokio::time::sleep(ACCEPT_PAUSE).await;
            }
        }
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

/// Each connection takes a file, and many systems allow only 1,024 until a program asks for more.
pub(crate) fn raise_open_files_limit() {
    #[cfg(unix)]
    {
        use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
        let maximum = getrlimit(Resource::Nofile).maximum;
        if let Err(error) = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum }) {
            tracing::debug!(%error, "cannot raise the limit on open files");
        }
    }
}
