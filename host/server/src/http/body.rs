//! Receiving a request's body, within limits of size and time.

use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::http::StatusCode;
use http_body_util::BodyExt;
use hyper::body::{Body as _, Incoming};
use tokio::time::{Instant, timeout_at};

use super::reply::Refusal;
use crate::listener::READ_TIMEOUT;

/// Each byte of a body earns this much more time: a large one must arrive at 1 MB a second.
const TIME_PER_BYTE: Duration = Duration::from_micros(1);

pub(super) async fn receive(mut body: Incoming, bytes_max: usize) -> Result<Body, Refusal> {
    if body.is_end_stream() {
        return Ok(Body::empty());
    }
    let too_large = || {
        Refusal::with_status(
            StatusCode::PAYLOAD_TOO_LARGE,
            &format!("the body is larger than the limit of {} MiB", bytes_max >> 20),
        )
    };
    if body.size_hint().lower() > bytes_max as u64 {
        return Err(too_large());
    }
    let (mut bytes, mut deadline) = (Vec::new(), Instant::now() + READ_TIMEOUT);
    while let Some(frame) = timeout_at(deadline, body.frame()).await.map_err(|_| Refusal::too_slow())? {
        let frame =
            frame.map_err(|error| Refusal::malformed(&format!("the body cannot be read: {error}")))?;
        let data = frame.into_data().unwrap_or_default();
        if bytes.len() + data.len() > bytes_max {
            return Err(too_large());
        }
        deadline += TIME_PER_BYTE.saturating_mul(data.len().try_into().unwrap_or(u32::MAX));
        bytes.extend_from_slice(&data);
    }
    Ok(bytes.into())
}

/// The bytes of a body that has been through [`receive`].
pub(super) async fn bytes(body: Body) -> Result<Bytes, Refusal> {
    axum::body::to_bytes(body, usize::MAX).await.map_err(|error| Refusal::malformed(&error.to_string()))
}
