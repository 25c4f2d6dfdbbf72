//! `seqmark next`.

use std::io::{self, Write};

use anyhow::Result;
use clap::Args;
use seqmark_api::{BlockJson, NumberJson, Value, Wide};
use seqmark_core::{Count, Drawn, Name, Purpose};

use crate::draw::Drawer;
use crate::output::{Output, json, lines};
use crate::store::Location;

const BUFFER_BYTES: usize = 64 * 1024;
/// A sign, 19 digits and a line feed, rounded up to a size that copies quickly.
const LINE_BYTES_MAX: usize = 24;

#[derive(Args)]
pub struct Next {
    #[arg(value_parser = Name::parse)]
    name: Name,
    /// How many IDs. Exactly this many are reserved [default: 1]
    #[arg(short = 'n', long, value_parser = Count::parse, allow_hyphen_values = true)]
    count: Option<Count>,
    /// Create the sequence, and the store, if they are missing
    #[arg(long)]
    create: bool,
    /// For a ledger: the same key always gives the same number, so it is safe to run this again
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, conflicts_with_all = ["count", "create"])]
    key: Option<String>,
}

impl Next {
    pub fn run(self, at: &Location, output: Output) -> Result<()> {
        let (drawer, name) = (Drawer::open(at, self.create)?, &self.name);
        if let Some(key) = &self.key {
            let number = NumberJson::from(drawer.store.keyed_number(name, key)?);
            return output.either(&number, || lines([&number.number]));
        }
        let count = self.count.unwrap_or(Count::ONE);
        if !output.json {
            return print(drawer.parts(name, Purpose::Numbers, count));
        }
        let drawn = drawer.draw(name, Purpose::Numbers, count)?;
        match (drawn.block(), self.count) {
            (Some(block), None) => json(&Value { value: Wide(block.first()) }),
            (Some(block), Some(_)) => json(&BlockJson::from(block)),
            (None, _) => drawn.numbers().try_for_each(|number| json(&NumberJson::from(number))),
        }
    }
}

/// Neighbouring IDs differ only in their last digits, so the rest are formatted once and copied.
fn print(parts: impl Iterator<Item = seqmark_core::Result<Drawn>>) -> Result<()> {
    let tails: Vec<[u8; 4]> =
        (0..1_000).map(|tail| format!("{tail:03}\n").into_bytes().try_into().expect("4 bytes")).collect();
    let (mut out, mut digits) = (io::stdout().lock(), itoa::Buffer::new());
    let (mut buffer, mut filled) = (vec![0; BUFFER_BYTES + 2 * LINE_BYTES_MAX], 0);
    let (mut thousands, mut head, mut head_bytes) = (0, [0; LINE_BYTES_MAX], 0);
    for part in parts {
        let part = part?;
        let Some(block) = part.block() else {
            lines(part.numbers().map(|number| number.text))?;
            continue;
        };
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
        out.write_all(&buffer[..std::mem::take(&mut filled)])?;
    }
    Ok(())
}
