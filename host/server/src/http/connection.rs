//! One HTTP connection: TLS, time limits, and a close that lets the client read the last reply.

use std::convert::Infallible;
use std::future::poll_fn;
use std::net::IpAddr;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::time::Duration;

use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_io_timeout::TimeoutWriter;

use super::door::Door;
use super::reply::Refusal;
use crate::listener::{LINGER, READ_TIMEOUT, Stopping};

const HEAD_BYTES_MAX: usize = 64 * 1024;
/// Room for the head of a plain draw.
const FAST_PATH_BYTES: usize = 2 * 1024;

/// Why hyper has given a connection back.
enum Ending {
    Closed,
    /// No request has begun.
    Idle,
    /// With half a request, which hyper does not answer.
    Stalled,
}

impl Door {
    pub async fn serve(self: Arc<Self>, stream: TcpStream, peer: IpAddr, stopping: Stopping) {
        // A client that never reads would otherwise keep its connection for ever.
        let mut stream = TimeoutWriter::new(stream);
        stream.set_timeout(Some(READ_TIMEOUT));
        let stream = pin!(stream);
        let Some(tls) = &self.tls else { return self.converse(stream, peer, stopping).await };
        match timeout(READ_TIMEOUT, tls.accept(stream)).await {
            Ok(Ok(stream)) => self.converse(stream, peer, stopping).await,
            Ok(Err(error)) => tracing::debug!(%error, "a TLS handshake failed"),
            Err(_) => tracing::debug!("a TLS handshake timed out"),
        }
    }

    async fn converse(
        &self,
        stream: impl AsyncRead + AsyncWrite + Unpin,
        peer: IpAddr,
        mut stopping: Stopping,
    ) {
        let mut stream = BufReader::with_capacity(FAST_PATH_BYTES, stream);
        let mut idled = Duration::ZERO;
        let is_stalled = loop {
            let ending = match self.fast_path(&mut stream, peer, &mut stopping, idled).await {
                Ok(true) => self.hand_to_hyper(&mut stream, peer, &mut stopping).await,
                Ok(false) => Ending::Closed,
                Err(_) => return,
            };
            match ending {
                Ending::Idle => idled = self.head_timeout(),
                Ending::Stalled => break true,
                Ending::Closed => break false,
            }
        };
        let farewell = async {
            if is_stalled {
                stream
                    .write_all(
                        Refusal::too_slow()
                            .whole(self.state.database.identity(), ("connection", "close"))
                            .as_bytes(),
                    )
                    .await?;
            }
            stream.shutdown().await?;
            tokio::io::copy(&mut stream, &mut tokio::io::sink()).await
        };
        // Whatever happens, the connection is closed next.
        let _ = timeout(LINGER, farewell).await;
    }

    /// hyper has one limit, for idling and for reading a head.
    fn head_timeout(&self) -> Duration {
        READ_TIMEOUT.min(self.idle_timeout)
    }

    async fn hand_to_hyper(
        &self,
        stream: impl AsyncRead + AsyncWrite + Unpin,
        peer: IpAddr,
        stopping: &mut Stopping,
    ) -> Ending {
        let service = hyper::service::service_fn(|request| {
            Box::pin(async move { Ok::<_, Infallible>(self.answer(request, peer).await) })
        });
        let mut connection = http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(self.head_timeout())
            // A client may close its own half once it has sent a change, and still needs the reply.
            .half_close(true)
            .max_buf_size(HEAD_BYTES_MAX)
            // Replies are tiny: one copy costs less than gathering two buffers.
            .writev(false)
            .serve_connection(TokioIo::new(stream), service);
        let mut stop = pin!(stopping.wait());
        let mut stopped = false;
        let ended = poll_fn(|context| {
            if !stopped && stop.as_mut().poll(context).is_ready() {
                stopped = true;
                Pin::new(&mut connection).graceful_shutdown();
            }
            connection.poll_without_shutdown(context)
        })
        .await;
        match ended {
            Err(error) if error.is_timeout() && connection.into_parts().read_buf.is_empty() => Ending::Idle,
            Err(error) if error.is_timeout() => Ending::Stalled,
            _ => Ending::Closed,
        }
    }
}
