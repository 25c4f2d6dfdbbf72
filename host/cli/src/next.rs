//! `seqmark next`.

use std::io;

use anyhow::Result;
use clap::Args;
use seqmark_api::{BlockJson, NumberJson, Value, Wide};
use seqmark_core::{Count, Date, Drawn, Name, Purpose};
use seqmark_formats::IdLines;

use crate::draw::Drawer;
use crate::output::{Output, json, lines, say};
use crate::store::Location;

#[derive(Args)]
pub struct Next {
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
    /// The document's date, such as 2030-12-31, whose period gives the number [default: today]
    #[arg(long, value_parser = Date::parse, requires = "key")]
    date: Option<Date>,
}

impl Next {
    pub fn run(self, at: &Location, output: Output) -> Result<()> {
        let (drawer, name) = (Drawer::open(at, self.create)?, &self.name);
        if let Some(key) = &self.key {
            let number = NumberJson::from(drawer.store.issue(name, key, self.date)?);
            return output
                .either(&number, || lines([&number.number]).inspect(|()| number.note.iter().for_each(say)));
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

fn print(parts: impl Iterator<Item = seqmark_core::Result<Drawn>>) -> Result<()> {
    let (mut out, mut id_lines) = (io::stdout().lock(), IdLines::default());
    for part in parts {
        let part = part?;
        match part.block() {
            Some(block) => id_lines.write(block, &mut out)?,
            None => lines(part.numbers().map(|number| number.text))?,
        }
    }
    Ok(())
}
