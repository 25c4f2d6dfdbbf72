//! A connection's packets.

use std::io;

use bytes::BytesMut;
use mysql_common::proto::codec::PacketCodec;
use mysql_common::proto::codec::error::PacketCodecError;
use seqmark_api::BODY_BYTES_MAX;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::time::timeout;

use super::failure::Failure;
use crate::listener::{LINGER, READ_TIMEOUT};

const READ_BYTES: usize = 512;
const OUTPUT_BYTES_MAX: usize = 64 * 1024;

pub(super) trait Stream: AsyncRead + AsyncWrite + Unpin {}

impl<S: AsyncRead + AsyncWrite + Unpin> Stream for S {}

pub(super) struct Packets<S> {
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
        Packets { stream, codec, input: BytesMut::new(), output: BytesMut::new(), payload: Vec::new() }
    }

    /// The stream, what was read from it and not used, and the state to [`resume`](Self::resume) with.
    pub fn into_parts(self) -> (S, BytesMut, PacketCodec) {
        (self.stream, self.input, self.codec)
    }

    pub fn begin_command(&mut self) {
        self.codec.reset_seq_id();
    }

    /// Sends what is queued, and reads the next packet. Once that has begun, it must not stall.
    pub async fn receive(&mut self, packet: &mut Vec<u8>) -> io::Result<()> {
        self.flush().await?;
        packet.clear();
        self.codec.max_allowed_packet = BODY_BYTES_MAX;
        loop {
            match self.codec.decode(&mut self.input, packet) {
                Ok(true) => return Ok(()),
                Ok(false) => {}
                Err(PacketCodecError::PacketTooLarge) => {
                    // The client is waiting for the packet after its own.
                    self.send(|_| ());
                    self.output.clear();
                    return self.refuse(Failure::too_large()).await;
                }
                Err(error) => return Err(io::Error::other(error)),
            }
            let is_begun = !self.input.is_empty();
            self.input.reserve(READ_BYTES);
            let read = self.stream.read_buf(&mut self.input);
            if (if is_begun { timeout(READ_TIMEOUT, read).await? } else { read.await })? == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
        }
    }

    /// Queues the packet that `write` makes.
    pub fn send(&mut self, write: impl FnOnce(&mut Vec<u8>)) {
        self.payload.clear();
        write(&mut self.payload);
        self.codec.max_allowed_packet = usize::MAX;
        self.codec
            .encode(&mut &self.payload[..], &mut self.output)
            .expect("there is no limit, and no compression");
    }

    pub async fn flush(&mut self) -> io::Result<()> {
        if self.output.is_empty() {
            return Ok(());
        }
        let write = async {
            self.stream.write_all_buf(&mut self.output).await?;
            self.stream.flush().await
        };
        timeout(READ_TIMEOUT, write).await?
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
