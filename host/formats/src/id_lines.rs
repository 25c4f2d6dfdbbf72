//! Blocks of IDs as text, one to a line.

use std::io::{self, Write};

use seqmark_core::Block;

const BUFFER_BYTES: usize = 64 * 1024;
/// A sign, 19 digits and a line feed, rounded up to a size that copies quickly.
const LINE_BYTES_MAX: usize = 24;

/// Writes IDs one to a line. Neighbours differ only in their last digits, so the rest are formatted once and
/// copied.
pub struct IdLines {
    /// `000` to `999`, each with a line feed.
    tails: Vec<[u8; 4]>,
    buffer: Vec<u8>,
}

impl Default for IdLines {
    fn default() -> IdLines {
        let tail = |tail| format!("{tail:03}\n").into_bytes().try_into().expect("4 bytes");
        IdLines { tails: (0..1_000).map(tail).collect(), buffer: vec![0; BUFFER_BYTES + 2 * LINE_BYTES_MAX] }
    }
}

impl IdLines {
    /// Writes all of a block.
    pub fn write(&mut self, block: Block, out: &mut dyn Write) -> io::Result<()> {
        let (tails, buffer, mut filled) = (&self.tails[..], &mut self.buffer[..], 0);
        let mut digits = itoa::Buffer::new();
        let (mut thousands, mut head, mut head_bytes) = (0, [0; LINE_BYTES_MAX], 0);
        for id in block {
            if id / 1_000 == thousands && thousands != 0 {
                buffer[filled..][..LINE_BYTES_MAX].copy_from_slice(&head);
                buffer[filled + head_bytes..][..4]
                    .copy_from_slice(&tails[(id.unsigned_abs() % 1_000) as usize]);
                filled += head_bytes + 4;
            } else {
                let text = digits.format(id).as_bytes();
                head[..text.len()].copy_from_slice(text);
                head[text.len()] = b'\n';
                buffer[filled..][..LINE_BYTES_MAX].copy_from_slice(&head);
                filled += text.len() + 1;
                (thousands, head_bytes) = (id / 1_000, text.len().saturating_sub(3));
            }
            if filled >= BUFFER_BYTES {
                out.write_all(&buffer[..std::mem::take(&mut filled)])?;
            }
        }
        out.write_all(&buffer[..filled])
    }
}
