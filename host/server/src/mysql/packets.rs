//! A connection's packets.

use std::io;
use std::time::Duration;

use bytes::BytesMut;
use mysql_common::proto::codec::PacketCodec;
use mysql_common::proto::codec::error::PacketCodecError;
use seqmark_api::BODY_BYTES_MAX;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::time::timeout;

use super::failure::Failure;
use crate::listener::{LINGER, READ_TIMEOUT};

const OUTPUT_BYTES_MAX: usize = 64 * 1024;

pub(super) trait Stream: AsyncRead + AsyncWrite + Unpin + Send {}

impl<S: AsyncRead + AsyncWrite + Unpin + Send> Stream for S {}

/// What is put up with from the other end.
#[derive(Clone, Copy)]
pub(super) struct PacketLimits {
    pub packet_bytes: usize,
    /// How much is read at a time.
    pub read_bytes: usize,
    /// How long it may stall, in the middle of a packet or in taking ours.
    pub stall: Duration,
}

impl PacketLimits {
    pub const DRAWING: PacketLimits =
        PacketLimits { packet_bytes: BODY_BYTES_MAX, read_bytes: 512, stall: READ_TIMEOUT };
}

pub(super) struct Packets<S> {
    pub limits: PacketLimits,
    stream: S,
    codec: PacketCodec,
    input: BytesMut,
    output: BytesMut,
    payload: Vec<u8>,
}

impl<S: Stream> Packets<S> {
    pub fn new(stream: S) -> Packets<S> {
        Packets::resume(stream, PacketCodec::default())
    }

    pub fn resume(stream: S, codec: PacketCodec) -> Packets<S> {
        Packets {
            limits: PacketLimits::DRAWING,
            stream,
            codec,
            input: BytesMut::new(),
            output: BytesMut::new(),
            payload: Vec::new(),
        }
    }

    /// The stream, what was read from it and not used, and the state to [`resume`](Self::resume) with.
    pub fn into_parts(self) -> (S, BytesMut, PacketCodec) {
        (self.stream, self.input, self.codec)
    }

    pub fn begin_command(&mut self) {
        self.codec.reset_seq_id();
    }

    /// Expects the reply to a command of one packet, when several commands were sent together.
    pub fn await_reply(&mut self) {
        self.codec.reset_seq_id();
        self.codec
            .encode(&mut &[0][..], &mut BytesMut::new())
            .expect("there is no limit, and no compression");
    }

    /// Sends what is queued, and reads the next packet. Once that has begun, it must not stall.
    pub async fn receive(&mut self, packet: &mut Vec<u8>) -> io::Result<()> {
        self.flush().await?;
        packet.clear();
        self.codec.max_allowed_packet = self.limits.packet_bytes;
        loop {
            match self.codec.decode(&mut self.input, packet) {
                Ok(true) => return Ok(()),
                Ok(false) => {}
                Err(PacketCodecError::PacketTooLarge) => {
                    // The client is waiting for the packet after its own.
                    self.send(|_| ());
                    self.output.clear();
                    return self.refuse(Failure::too_large(self.limits.packet_bytes)).await;
                }
                Err(error) => return Err(io::Error::other(error)),
            }
            let is_begun = !self.input.is_empty();
            self.input.reserve(self.limits.read_bytes);
            let read = self.stream.read_buf(&mut self.input);
            if (if is_begun { timeout(self.limits.stall, read).await? } else { read.await })? == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
        }
    }

    /// Whether some of the next packet has come.
    pub fn has_input(&self) -> bool {
        !self.input.is_empty()
    }

    /// Queues a packet as it is.
    pub fn pass(&mut self, packet: &[u8]) {
        self.codec.max_allowed_packet = usize::MAX;
        self.codec.encode(&mut &*packet, &mut self.output).expect("there is no limit, and no compression");
    }

    /// Queues the packet that `write` makes.
    pub fn send(&mut self, write: impl FnOnce(&mut Vec<u8>)) {
        let mut payload = std::mem::take(&mut self.payload);
        payload.clear();
        write(&mut payload);
        self.pass(&payload);
        self.payload = payload;
    }

    pub async fn flush(&mut self) -> io::Result<()> {
        if self.output.is_empty() {
            return Ok(());
        }
        let write = async {
            self.stream.write_all_buf(&mut self.output).await?;
            self.stream.flush().await
        };
        timeout(self.limits.stall, write).await?
    }

    pub async fn flush_if_full(&mut self) -> io::Result<()> {
        if self.output.len() > OUTPUT_BYTES_MAX { self.flush().await } else { Ok(()) }
    }

    /// Sends an error that ends the connection.
    pub async fn refuse<T>(&mut self, failure: Failure) -> io::Result<T> {
        self.fail(&failure);
        self.flush().await?;
        self.stream.shutdown().await?;
        // Closing with input unread would reset the connection, and the client could miss the reason.
        timeout(LINGER, tokio::io::copy(&mut self.stream, &mut tokio::io::sink())).await??;
        Err(io::Error::other(failure.message))
    }
}
