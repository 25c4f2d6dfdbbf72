//! `seqmark sql`.

use std::io::{self, BufWriter};
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use seqmark_formats::sql::{AutoIncrement, Script};

use crate::draw::Drawer;
use crate::input::Input;
use crate::output::say;
use crate::present::Present;
use crate::store::Location;

#[derive(Args)]
pub struct Sql {
    /// The script, in MySQL's dialect; - for stdin
    #[arg(default_value = "-")]
    file: PathBuf,
    /// Also fill this key where an INSERT leaves it out or gives NULL, from the sequence named after the table. Can be repeated
    #[arg(long, value_name = "TABLE.COLUMN[=SEQUENCE]", value_parser = AutoIncrement::parse)]
    auto_increment: Vec<AutoIncrement>,
    /// Fill a key although the script also computes or copies it, which cannot be checked
    #[arg(long, requires = "auto_increment")]
    trust_keys: bool,
    /// A backslash in a string is just a backslash, as in standard SQL
    #[arg(long)]
    no_backslash_escapes: bool,
    /// Create the sequences, and the store, if they are missing
    #[arg(long)]
    create: bool,
}

impl Sql {
    pub fn run(self, at: &Location) -> Result<()> {
        let (mut input, drawer) = (Input::open(&self.file)?, Drawer::open(at, self.create)?.for_sql());
        let script = || Script::new(&self.auto_increment, !self.no_backslash_escapes);
        if !self.auto_increment.is_empty() {
            let mut present = Present::new(&drawer);
            input.preread(|file, input| {
                script()
                    .survey(file, self.trust_keys, &mut |name, id, line| present.note(name, id, line, input))
            })?;
            present.check()?;
        }
        let output = BufWriter::with_capacity(1 << 16, io::stdout().lock());
        input
            .read("Copying", |input| {
                script().copy(input, output, &mut |name, count| drawer.ids(name, count))
            })?
            .iter()
            .for_each(say);
        Ok(())
    }
}
