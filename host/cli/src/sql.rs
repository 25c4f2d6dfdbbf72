//! `seqmark sql`.

use std::io::{self, BufWriter};
use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, ValueEnum};
use seqmark_core::Code;
use seqmark_formats::sql::{AutoIncrement, Dialect, Floor, Script, Survey};

use crate::draw::Drawer;
use crate::input::Input;
use crate::output::say;
use crate::present::Present;
use crate::store::Location;

#[derive(Args)]
pub struct Sql {
    /// The script; - for stdin
    #[arg(default_value = "-")]
    file: PathBuf,
    /// Also fill this key where an INSERT leaves it out or gives NULL, from the sequence named after the table. Can be repeated
    #[arg(long, value_name = "TABLE.COLUMN[=SEQUENCE]", value_parser = AutoIncrement::parse)]
    auto_increment: Vec<AutoIncrement>,
    /// Fill a key although the script also gives it values that cannot be checked
    #[arg(long, requires = "auto_increment")]
    trust_keys: bool,
    /// Whose SQL it is [default: that of the program which dumped it, or else MySQL's]
    #[arg(long)]
    dialect: Option<DialectName>,
    /// A backslash in a string is just a backslash, as in standard SQL
    #[arg(long)]
    no_backslash_escapes: bool,
    /// Create the sequences, and the store, if they are missing
    #[arg(long)]
    create: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum DialectName {
    #[value(alias = "mariadb")]
    Mysql,
    #[value(alias = "postgresql")]
    Postgres,
    Sqlite,
}

fn check_floor(
    drawer: &Drawer,
    input: &Input,
    Floor { sequence: name, next, line, .. }: &Floor,
) -> Result<()> {
    let sequence = drawer.with_sequence(name, || drawer.store.describe(name))?;
    let Some(own) = sequence.next.filter(|own| own < next && sequence.definition.step > 0) else {
        return Ok(());
    };
    let (input, word) = (input.name(), shlex::try_quote(name.as_str())?);
    let cause = format!(
        "{input}: line {line} has the database count from {next}, and {name} is at {own}; first run: seqmark advance {word} --to {next}"
    );
    Err(Code::WouldReissue.error(cause).into())
}

impl Sql {
    fn script(&self) -> Script {
        let script = Script::new(&self.auto_increment, !self.no_backslash_escapes);
        match self.dialect {
            Some(DialectName::Mysql) => script.in_dialect(Dialect::Mysql),
            Some(DialectName::Postgres) => script.in_dialect(Dialect::Postgres),
            Some(DialectName::Sqlite) => script.in_dialect(Dialect::Sqlite),
            None => script,
        }
    }

    pub fn run(self, at: &Location) -> Result<()> {
        let (mut input, drawer) = (Input::open(&self.file)?, Drawer::open(at, self.create)?.for_sql());
        let mut surveyed = Survey::default();
        if !self.auto_increment.is_empty() {
            let mut present = Present::new(&drawer, "--trust-keys", self.trust_keys);
            input.preread(|file, input| {
                let note = &mut |name: &_, id, line| present.note(name, id, line, input);
                self.script().survey(file, self.trust_keys, note).map(|found| surveyed = found)
            })?;
            present.check()?;
            surveyed.floors.iter().try_for_each(|floor| check_floor(&drawer, &input, floor))?;
        }
        let output = BufWriter::with_capacity(1 << 16, io::stdout().lock());
        input
            .read("Copying", |input| {
                self.script()
                    .with_survey(&surveyed)
                    .copy(input, output, &mut |name, count| drawer.ids(name, count))
            })?
            .iter()
            .for_each(say);
        Ok(())
    }
}
