//! Answering while the store's database is not up yet.

use std::convert::Infallible;
use std::time::Duration;

use axum::response::IntoResponse;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use seqmark_core::{Code, Result};
use tokio::io::{AsyncRead, AsyncWrite};

use crate::config::Config;
use crate::http::Refusal;
use crate::listener::{self, READ_TIMEOUT, Stopper};
use crate::tls::Certificate;

const RETRY_EVERY: Duration = Duration::from_millis(500);

/// Calls `open` until it gives anything but `unavailable`. Meanwhile every request gets that answer.
pub fn wait_for_store<T>(config: &Config, open: impl Fn() -> Result<T>) -> Result<T> {
    let error = match open() {
        Err(error) if error.code == Code::Unavailable => error,
        opened => return opened,
    };
    let (tls, runtime) = (
        config.tls.as_ref().map(Certificate::load).transpose()?.map(Certificate::acceptor),
        listener::runtime()?,
    );
    let ((socket, address), (_stopper, stopping)) =
        (runtime.block_on(listener::bind(config.listen))?, Stopper::new());
    tracing::warn!(error = error.message, "waiting for the store, and answering 503 on {address}");
    runtime.spawn(listener::accept(socket, stopping, move |stream, _, _| {
        let tls = tls.clone();
        async move {
            let Some(tls) = tls else { return refuse(stream).await };
            if let Ok(Ok(stream)) = tokio::time::timeout(READ_TIMEOUT, tls.accept(stream)).await {
                refuse(stream).await;
            }
        }
    }));
    loop {
        std::thread::sleep(RETRY_EVERY);
        match open() {
            Err(error) if error.code == Code::Unavailable => {}
            opened => return opened,
        }
    }
}

async fn refuse(stream: impl AsyncRead + AsyncWrite + Unpin) {
    let answer = hyper::service::service_fn(async |request: hyper::Request<_>| {
        let waiting = Refusal::from(Code::Unavailable.error("the server is waiting for its store"));
        Ok::<_, Infallible>(if request.uri().path() == seqmark_api::routes::HEALTH.endpoint.path {
            "ok\n".into_response()
        } else {
            waiting.into_response()
        })
    });
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(READ_TIMEOUT).keep_alive(false).half_close(true);
    // A client that hangs up needs no more than this.
    let _ = builder.serve_connection(TokioIo::new(stream), answer).await;
}
