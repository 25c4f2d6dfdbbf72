//! Draws through the component and prints each ID, until it is killed.

use std::io::Write;

use anyhow::{Context, Result};

fn main() -> Result<()> {
    let ids = seqmark_embed::Seqmark::open(std::env::args_os().nth(1).context("give a store")?)?;
    let mut orders = ids.handle("orders")?;
    loop {
        // One write, so that a kill cannot leave half an ID.
        std::io::stdout().write_all(format!("{}\n", orders.next_value()?).as_bytes())?;
    }
}
