//! `seqmark witness`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Subcommand;
use seqmark_core::{Code, Machine, refuse};

use crate::output::{Output, lines, say, table};
use crate::store::Location;

#[derive(Subcommand)]
pub enum Action {
    /// List the machines that a recovery must hear from
    List,
    /// Write this machine's witness to a file, for `recover --witness` on another
    ///
    /// From then on, this machine draws only from the store that has been through that recovery.
    Export {
        /// A new file, or - for stdout
        file: PathBuf,
        /// The code that `recover` has shown. With it, the store need not be reached
        #[arg(long = "for", value_name = "CODE")]
        code: Option<String>,
    },
    /// Take a machine that is gone off the list. This one answers for it from then on
    Forget {
        /// As the list has it
        name: String,
    },
}

fn cells(machine: &Machine) -> [String; 3] {
    let witness = match (machine.has_witness, machine.heard) {
        (false, _) => "none",
        (true, None) => "kept",
        (true, Some(true)) => "given",
        (true, Some(false)) => "awaited",
    };
    [machine.name.clone(), if machine.server { "yes" } else { "no" }.into(), witness.into()]
}

impl Action {
    pub fn run(self, at: &Location, output: Output) -> Result<()> {
        match self {
            Action::List => list(at, output),
            Action::Export { file, code } => export(at, &file, code),
            Action::Forget { name } => {
                at.existing()?.forget_machine(&name)?;
                say(format_args!("No recovery has to hear from {name} now."));
                Ok(())
            }
        }
    }
}

fn list(at: &Location, output: Output) -> Result<()> {
    let store = at.existing()?;
    let (roll, format) = (store.machines()?, store.status()?.format);
    output.either(&roll, || {
        table(["MACHINE", "SERVER", "WITNESS"], roll.machines.iter().map(cells))?;
        if let Some(code) = &roll.call {
            say(format_args!("The store has gone back. The code for `witness export --for` is {code}."));
        } else if format < seqmark_api::FORMAT {
            say("The store lists no machines until `seqmark upgrade` has given it format 3.");
        }
        Ok(())
    })
}

fn export(at: &Location, file: &std::path::Path, code: Option<String>) -> Result<()> {
    let way_out = "run `seqmark recover` where the store is, and give the code that it shows with --for";
    let asked = || {
        let roll = at.existing().and_then(|store| store.machines());
        let roll =
            roll.map_err(|error| error.code.error(format!("{error}. To do without the store, {way_out}")))?;
        roll.call.ok_or_else(|| {
            Code::Invalid.error(format!("the store has not called for the witnesses; {way_out}"))
        })
    };
    if file != "-" && file.exists() {
        refuse!(AlreadyExists, "{} is there already; use another name", file.display());
    }
    let text = seqmark_drivers::export_witness(&code.map_or_else(asked, Ok)?)?;
    if file == "-" {
        return lines([text]);
    }
    let write = || -> Result<()> {
        // Only its owner can read it, since it has the keys of scattered sequences.
        let mut draft = tempfile::NamedTempFile::new_in(std::path::absolute(file)?.parent().unwrap_or(file))?;
        writeln!(draft, "{text}")?;
        Ok(draft.persist_noclobber(file).map(drop)?)
    };
    write().with_context(|| format!("cannot write {}", file.display()))?;
    say(format_args!(
        "Wrote {0}. Where the store is, run `seqmark recover --witness {0}`, or add it in the app.",
        file.display()
    ));
    Ok(())
}
