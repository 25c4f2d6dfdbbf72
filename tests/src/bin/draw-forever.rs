//! Draws through the component and prints each ID, until it is killed.

use std::io::Write;

use anyhow::{Context, Result};

fn main() -> Result<()> {
    let argument = |place| std::env::args().nth(place).context("give a store and a sequence");
    let mut handle = seqmark_embed::Seqmark::open(argument(1)?)?.handle(&argument(2)?)?;
    loop {
        // One write, so that a kill cannot leave half an ID.
        std::io::stdout().write_all(format!("{}\n", handle.next_value()?).as_bytes())?;
    }
}
