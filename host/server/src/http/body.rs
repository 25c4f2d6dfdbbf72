//! Bodies: receiving one within limits of size and time, and keeping a large one in a file.

use std::fmt::Display;
use std::io::{self, Read, Seek, Write};
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::http::StatusCode;
use http_body_util::BodyExt;
use hyper::body::{Body as _, Frame, Incoming, SizeHint};
use seqmark_core::Code;
use tempfile::SpooledTempFile;
use tokio::time::{Instant, timeout_at};

use super::reply::Refusal;
use crate::listener::READ_TIMEOUT;

/// Each byte of a body earns this much more time: a large one must arrive at 1 MB a second.
const TIME_PER_BYTE: Duration = Duration::from_micros(1);

/// A backup up to this size needs no temporary file.
const SPOOLED_BYTES_MAX: usize = 16 << 20;
const FRAME_BYTES: u64 = 64 << 10;

pub(super) async fn receive(body: Incoming, bytes_max: usize) -> Result<Body, Refusal> {
    if body.is_end_stream() {
        return Ok(Body::empty());
    }
    let mut bytes = Vec::new();
    receive_into(body, bytes_max, &mut bytes).await.map(|()| bytes.into())
}

pub(super) fn spool() -> SpooledTempFile {
    SpooledTempFile::new(SPOOLED_BYTES_MAX)
}

/// A reply's body, from the start of what has been written to a spool.
pub(super) struct Spooled(io::Take<SpooledTempFile>);

impl Spooled {
    pub fn new(mut spool: SpooledTempFile) -> io::Result<Spooled> {
        let length = spool.stream_position()?;
        spool.rewind().map(|()| Spooled(spool.take(length)))
    }
}

impl hyper::body::Body for Spooled {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(mut self: Pin<&mut Self>, _: &mut Context) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        let mut bytes = Vec::new();
        let read = (&mut self.0).take(FRAME_BYTES).read_to_end(&mut bytes);
        Poll::Ready(read.map(|length| (length > 0).then(|| Frame::data(bytes.into()))).transpose())
    }

    fn size_hint(&self) -> SizeHint {
        SizeHint::with_exact(self.0.limit())
    }
}

pub(super) async fn receive_into(
    mut body: impl hyper::body::Body<Data = Bytes, Error: Display> + Unpin,
    bytes_max: usize,
    into: &mut (impl Write + Send),
) -> Result<(), Refusal> {
    let too_large = || {
        Refusal::with_status(
            StatusCode::PAYLOAD_TOO_LARGE,
            &format!("the body is larger than the limit of {} MiB", bytes_max >> 20),
        )
    };
    if body.size_hint().lower() > bytes_max as u64 {
        return Err(too_large());
    }
    let (mut length, mut deadline) = (0, Instant::now() + READ_TIMEOUT);
    while let Some(frame) = timeout_at(deadline, body.frame()).await.map_err(|_| Refusal::too_slow())? {
        let frame =
            frame.map_err(|error| Refusal::malformed(&format!("the body cannot be read: {error}")))?;
        let data = frame.into_data().unwrap_or_default();
        length += data.len();
        if length > bytes_max {
            return Err(too_large());
        }
        deadline += TIME_PER_BYTE.saturating_mul(data.len().try_into().unwrap_or(u32::MAX));
        into.write_all(&data).map_err(|error| {
            Code::Unavailable.error(format!("cannot keep the body in a temporary file: {error}"))
        })?;
    }
    Ok(())
}

/// The bytes of a body that has been through [`receive`].
pub(super) async fn bytes(body: Body) -> Result<Bytes, Refusal> {
    axum::body::to_bytes(body, usize::MAX).await.map_err(|error| Refusal::malformed(&error.to_string()))
}
