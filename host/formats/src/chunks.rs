//! Reading a file of any size a few megabytes at a time. Each chunk costs one reservation.

use std::io::{self, Read};

use seqmark_core::{Code, Error, Name};

const CHUNK_BYTES: usize = 4 << 20;
pub(crate) const BYTE_ORDER_MARK: &[u8] = "\u{FEFF}".as_bytes();

/// IDs that were drawn.
pub type Ids = Box<dyn Iterator<Item = i64>>;

/// Draws exactly so many IDs of a sequence. It is never asked for none.
pub type Draw<'a> = &'a mut dyn FnMut(&Name, usize) -> seqmark_core::Result<Ids>;

/// Why a file could not be copied with its IDs.
#[derive(Debug, thiserror::Error)]
pub enum StreamError {
    /// The input could not be read.
    #[error(transparent)]
    Read(io::Error),
    /// The input is not what it should be.
    #[error(transparent)]
    Input(#[from] Error),
    /// IDs could not be drawn.
    #[error(transparent)]
    Draw(Error),
    /// The output could not be written.
    #[error(transparent)]
    Write(#[from] io::Error),
}

pub(crate) struct Chunks<R> {
    input: R,
    buffer: Vec<u8>,
    /// How much of the buffer is done with.
    used: usize,
    /// The buffer holds all that is left of the input.
    pub is_last: bool,
}

impl<R: Read> Chunks<R> {
    /// Reads the first chunk. Bytes are copied and never decoded, which suits any encoding that
    /// keeps ASCII as it is.
    pub fn open(input: R) -> Result<Chunks<R>, StreamError> {
        let mut chunks = Chunks { input, buffer: Vec::new(), used: 0, is_last: false };
        chunks.read_more()?;
        let cause = match chunks.buffer[..] {
            [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] | [_, 0, _, 0, ..] | [0, _, 0, _, ..] => {
                "it is UTF-16; save it as UTF-8"
            }
            // gzip, bzip2, xz and zstd.
            [0x1F, 0x8B, ..]
            | [b'B', b'Z', b'h', _, b'1', b'A', b'Y', ..]
            | [0xFD, b'7', b'z', b'X', b'Z', ..]
            | [0x28, 0xB5, 0x2F, 0xFD, ..] => "it is compressed; unpack it first, or in a pipe",
            [b'P', b'K', 3, 4, ..] | [0xD0, 0xCF, 0x11, 0xE0, ..] => {
                "it is a workbook or an archive, not text; save it as CSV"
            }
            _ => return Ok(chunks),
        };
        Err(Code::Invalid.error(cause).into())
    }

    pub fn bytes(&self) -> &[u8] {
        &self.buffer[self.used..]
    }

    pub fn consume(&mut self, bytes: usize) {
        self.used += bytes;
    }

    /// Adds a chunk to what is not consumed. That at least doubles it, so a long row or statement
    /// is scanned only a few times over.
    pub fn read_more(&mut self) -> Result<(), StreamError> {
        self.buffer.drain(..std::mem::take(&mut self.used));
        let wanted = CHUNK_BYTES.max(self.buffer.len());
        let read = (&mut self.input).take(wanted as u64).read_to_end(&mut self.buffer);
        self.is_last = read.map_err(StreamError::Read)? < wanted;
        Ok(())
    }
}

pub(crate) fn count_lines(bytes: &[u8]) -> u64 {
    memchr::memchr_iter(b'\n', bytes).count() as u64
}
