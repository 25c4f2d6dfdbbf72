//! The `seqmark` command.

mod arguments;
mod audit;
mod autocreate;
mod backup;
mod callers;
mod columns;
mod copy;
mod counter;
mod decode;
mod draw;
mod edits;
mod export;
mod import;
mod import_differences;
mod input;
mod interrupt;
mod kettle;
mod ledger;
mod log;
mod maintenance;
mod next;
mod output;
mod output_files;
mod overview;
mod present;
mod recover;
mod rewinds;
mod secrets;
mod sequences;
mod serve;
mod settings;
mod sql;
mod stamp;
mod store;
mod stored_url;
mod supply;
mod tokens;
mod witness;

use std::io::{self, ErrorKind, Write};
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser};
use seqmark_api::{Dismissal, Problem};
use seqmark_core::{Advance, Change, Code, Options};

use crate::arguments::{Arguments, Command};
use crate::output::{Output, say};
use crate::store::Location;

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let output = Output { json: arguments.json };
    let Err(error) = run(arguments, output) else { return ExitCode::SUCCESS };
    // The reader has had all that it wanted, as with `| head`.
    if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    let code = error.downcast_ref::<seqmark_core::Error>().map_or(Code::Other, |error| error.code);
    let problem = Problem::from(code.error(format!("{error:#}")));
    match serde_json::to_string(&problem) {
        _ if log::is_json() => tracing::error!(code = problem.code, "{}", problem.detail),
        Ok(json) if output.json => say(json),
        _ => say(format_args!("error ({}): {}", problem.code, problem.detail)),
    }
    ExitCode::FAILURE
}

fn run(arguments: Arguments, output: Output) -> Result<()> {
    let from_file = secrets::from_file("SEQMARK_STORE")?.map(Into::into);
    let at = &Location { given: arguments.store.or(from_file), ca_cert: arguments.ca_cert };
    match arguments.command {
        Command::Init { allow_reuse } => maintenance::init(at, allow_reuse),
        Command::Create { name, settings } => sequences::create(at, output, &name, settings.options()?),
        Command::Next(next) => next.run(at, output),
        Command::Ledger(ledger) => ledger.run(at, output),
        Command::Void(void) => void.run(at, output),
        Command::Stamp(stamp) => stamp.run(at),
        Command::Copy(copy) => copy.run(at),
        Command::Sql(sql) => sql.run(at),
        Command::Decode(decode) => decode.run(at, output),
        Command::List { search, deleted } => sequences::list(at, output, search.as_deref(), deleted),
        Command::Overview => overview::show(at, output),
        Command::Usage(usage) => usage.of_sequence(at, output),
        Command::Check { name, grace } => columns::check(at, output, name.as_ref(), grace),
        Command::Supply(supply) => supply.run(at, output),
        Command::Supplies { name } => supply::list(at, output, name.as_ref()),
        Command::Show { name } => sequences::show(at, output, &name),
        Command::Alter { which, settings, if_version } => {
            let (adds_feeds, options) = (settings.adds_feeds(), settings.options()?);
            if options == Options::default() {
                Arguments::command()
                    .error(clap::error::ErrorKind::MissingRequiredArgument, "give a setting to alter")
                    .exit();
            }
            which.alter(at, output, options, if_version, adds_feeds)
        }
        Command::Pause(which) => which.change(at, output, Change::pausing(true)),
        Command::Resume { which, allow_reuse } => {
            let options = Options { paused: Some(false), allow_reuse, ..Options::default() };
            which.change(at, output, Change::alter(options))
        }
        Command::Undelete(which) => which.change(at, output, Change::Undelete),
        Command::Apply(apply) => apply.run(at, output),
        Command::Advance { name, target, meaning, reason } => match target.advance() {
            Some(advance) => sequences::change(
                at,
                output,
                &name,
                Change::AdvanceBy(Advance { meaning, reason, ..advance }),
            ),
            None => rewinds::dismiss(at, output, &Dismissal::new(Some(&name), None)),
        },
        Command::Rewinds { dismiss_from: None } => rewinds::list(at, output),
        Command::Rewinds { dismiss_from } => {
            rewinds::dismiss(at, output, &Dismissal::new(None, dismiss_from.as_ref()))
        }
        Command::Restart { name, at: value, allow_reuse } => {
            sequences::change(at, output, &name, Change::Restart { at: value, allow_reuse })
        }
        Command::Delete(which) => which.change(at, output, Change::Delete),
        Command::Autocreate { action } => action.unwrap_or_default().run(at, output),
        Command::Audit(audit) => audit.run(at, output),
        Command::Import(import) => import.run(at, output),
        Command::Export { toml: false } => export::table(at, output),
        Command::Export { toml: true } => export::definitions(at),
        Command::Serve(serve) => serve.run(at),
        Command::Token { action } => action.run(at, output),
        Command::Backup { file } => backup::backup(at, &file),
        Command::Restore { file, margin, new_backup, kinship } => {
            backup::restore(at, output, &file, margin, new_backup, kinship.read())
        }
        Command::Recover(recover) => recover.run(at, output),
        Command::Witness { action } => action.run(at, output),
        Command::Upgrade => maintenance::upgrade(at, output),
        Command::Status => maintenance::status(at, output),
        Command::Replication { kind } => maintenance::declare(at, output, kind),
        Command::Prune { before } => maintenance::prune(at, output, before),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "seqmark", &mut script);
            Ok(io::stdout().write_all(&script)?)
        }
    }
}
