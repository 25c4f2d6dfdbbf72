//! `seqmark next`.

use std::io::{self, Write};

use anyhow::Result;
use clap::Args;
use seqmark_api::{BlockJson, Value, Wide};
use seqmark_core::{Block, Change, Count, Name, Options, Request, Reservation, Reserve, creating_if_missing};
use seqmark_embed::Seqmark;
use seqmark_store::IfMissing;

use crate::output::{Output, say};
use crate::store::{Location, Store};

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
}

/// A store that reserves what is needed and no more: this process is about to end, so a block size
/// would only make a gap.
struct Exactly(Store);

impl Reserve for Exactly {
    fn reserve(&self, request: &Request) -> seqmark_core::Result<Reservation> {
        self.0.reserve(&Request { want: None, ..request.clone() })
    }
}

/// The component, for a command that knows how many IDs it will use.
pub fn exact_holder(store: &Store) -> seqmark_core::Result<Seqmark> {
    Seqmark::builder().fetch_ahead(false).over(Exactly(store.clone()))
}

impl Next {
    pub fn run(self, at: &Location, output: Output) -> Result<()> {
        let store = at.open(if self.create { IfMissing::Create } else { IfMissing::Fail })?;
        let holder = exact_holder(&store)?;
        let draw = || holder.next_block(self.name.as_str(), self.count.map_or(1, Count::get));
        let create = || {
            let change = Change::Create(Options::default());
            store.change(&self.name, &change).map(|outcome| say(outcome.summary(&change)))
        };
        let block = if self.create { creating_if_missing(draw, create)? } else { draw()? };
        match self.count {
            Some(_) => output.either(&BlockJson::from(block), || print(block)),
            None => output.either(&Value { value: Wide(block.first()) }, || print(block)),
        }
    }
}

/// Neighbouring IDs differ only in their last digits, so the rest are formatted once and copied.
fn print(block: Block) -> Result<()> {
    let tails: Vec<[u8; 4]> =
        (0..1_000).map(|tail| format!("{tail:03}\n").into_bytes().try_into().expect("4 bytes")).collect();
    let (mut out, mut digits) = (io::stdout().lock(), itoa::Buffer::new());
    let (mut buffer, mut filled) = (vec![0; BUFFER_BYTES + 2 * LINE_BYTES_MAX], 0);
    let (mut thousands, mut head, mut head_bytes) = (0, [0; LINE_BYTES_MAX], 0);
    for id in block {
        if id / 1_000 == thousands && thousands != 0 {
            buffer[filled..][..LINE_BYTES_MAX].copy_from_slice(&head);
            buffer[filled + head_bytes..][..4].copy_from_slice(&tails[(id.unsigned_abs() % 1_000) as usize]);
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
    Ok(out.write_all(&buffer[..filled])?)
}
