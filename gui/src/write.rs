//! Everything that the app can ask a server to do. It runs off the UI thread.

use crate::input::read_file;
use std::path::PathBuf;

use seqmark_api::{
    Bulk, ChangePlan, CreatedToken, Dismissal, Imported, Rotation, SupplyRequest, Terms, Token, TokenChange,
};
use seqmark_client::{Admin, Operations, local, routes};
use seqmark_core::{
    Advance, Block, Change, Code, Count, Date, Drawn, Entry, Error, Name, Pattern, Purpose, Result, Rules,
    Sequence, upgrade_summary,
};

use crate::design::format::{counted, grouped};
use crate::export::Contents;
use crate::import::Import;
use crate::link::{Filter, Server};

/// A change to many sequences, which is previewed before it is made.
#[derive(Clone, PartialEq)]
#[expect(clippy::large_enum_variant, reason = "there is one at a time")]
pub enum Batch {
    Bulk(Bulk),
    Apply { file: String, delete_others: Option<Pattern> },
    Import(Import),
}

/// What a batch would do.
pub enum Foreseen {
    Plan(ChangePlan),
    Imports(Vec<Imported>, Vec<String>),
}

#[derive(Clone)]
pub enum Write {
    Change(Name, Change),
    Draw(Name, Count),
    DrawNumbers(Name, Count),
    DrawKeyed(Name, String, Option<Date>),
    Void {
        name: Name,
        number: String,
        reason: String,
    },
    Batch(Batch, Terms),
    CheckColumns(Name),
    Supply(Name, SupplyRequest),
    SetRules(Rules),
    AlterToken(Name, TokenChange),
    CreateToken(Token),
    RotateToken(Name, Rotation),
    RevokeToken(Name),
    Upgrade,
    /// Reports of a rewind were false.
    Dismiss(Dismissal),
    Export {
        contents: Contents,
        path: PathBuf,
        filter: Filter,
        replace: bool,
    },
}

#[expect(clippy::large_enum_variant, reason = "there is one at a time")]
pub enum Done {
    Said(String),
    Drew(Block),
    DrewNumbers(Vec<String>),
    Issued(Entry),
    Foresaw(Batch, Foreseen),
    Token(CreatedToken),
}

pub struct Failed {
    pub error: Error,
    /// After a conflict, the sequence as someone else has left it.
    pub theirs: Option<Sequence>,
}

impl Write {
    /// What a production connection asks before going ahead. An export or a preview changes nothing there.
    pub fn question(&self) -> Option<String> {
        Some(match self {
            Write::Change(name, change) if let Some(Advance { value, is_past, .. }) = change.advance() => {
                let shown = value.parse::<i64>().ok().filter(|_| !value.starts_with('0')).map_or(value, grouped);
                format!("Advance {name} {} {shown}?", if is_past { "past" } else { "to" })
            }
            Write::Change(name, change) => crate::design::format::sentence(&format!("{} {name}?", change.verb())),
            Write::Draw(name, count) => format!("Draw {} from {name}?", counted(count.get(), "ID")),
            Write::DrawNumbers(name, count) => format!("Draw {} from {name}?", counted(count.get(), "number")),
            Write::DrawKeyed(name, key, _) => format!("Draw a number from {name} for the key {key:?}?"),
            Write::Void { number, .. } => format!("Void {number}?"),
            Write::SetRules(rules) if rules.list.iter().any(|rule| rule.enabled) => {
                "Save the autocreate rules? With autocreate on, a misspelt name starts a new sequence and repeats IDs.".into()
            }
            Write::SetRules(_) => "Save the autocreate rules?".into(),
            Write::CreateToken(token) => format!("Create the {} token \"{}\"?", token.role, token.name),
            Write::Supply(_, SupplyRequest { column, stop: true, .. }) => format!("Stop supplying {column}?"),
            Write::Supply(name, SupplyRequest { column, .. }) => format!("Supply {column} from {name}?"),
            Write::RotateToken(name, _) => format!("Give the token {name} a new secret?"),
            Write::RevokeToken(name) => format!("Revoke the token {name}?"),
            Write::Upgrade => "Upgrade the store? Programs of earlier releases will refuse it.".into(),
            Write::Dismiss(_) => "Dismiss the report? If it was true, IDs will repeat.".into(),
            Write::AlterToken(name, _) => format!("Change the token {name}?"),
            Write::Batch(_, terms) if !terms.dry_run => "Make the changes that the preview shows?".into(),
            Write::Export { .. } | Write::Batch(..) | Write::CheckColumns(_) => return None,
        })
    }

    pub fn send(&self, server: &Server) -> Result<Done, Box<Failed>> {
        self.attempt(server).map_err(|error| {
            let theirs = match self {
                Write::Change(name, _) if error.code == Code::Conflict => server.client.describe(name).ok(),
                _ => None,
            };
            Box::new(Failed { error, theirs })
        })
    }

    fn attempt(&self, server: &Server) -> Result<Done> {
        let client = &*server.client;
        Ok(Done::Said(match self {
            Write::Change(name, change) => {
                let outcome = client.change(name, change)?;
                with_notes(outcome.summary(change), &outcome.notes)
            }
            Write::Batch(batch, terms) => match batch.run(server, terms)? {
                foreseen if terms.dry_run => return Ok(Done::Foresaw(batch.clone(), foreseen)),
                Foreseen::Plan(plan) => plan.summary(false),
                Foreseen::Imports(done, _) => format!("Imported {}.", counted(done.len() as u64, "sequence")),
            },
            Write::CheckColumns(name) => {
                format!("Read {}.", counted(client.check_columns(Some(name))?.columns.len() as u64, "column"))
            }
            Write::AlterToken(name, change) => client
                .alter_token(name, change)
                .map(|_| format!("Changed the token {name}. Every server follows within two seconds."))?,
            Write::Draw(name, count) => return client.next_block(name, *count).map(Done::Drew),
            Write::DrawNumbers(name, count) => {
                let numbers = Drawn::reserve(client, name, Purpose::Numbers, *count)?.numbers();
                return Ok(Done::DrewNumbers(numbers.map(|number| number.text).collect()));
            }
            Write::DrawKeyed(name, key, date) => return client.issue(name, key, *date).map(Done::Issued),
            Write::Void { name, number, reason } => client.void(name, number, reason)?.voiding_summary(),
            Write::CreateToken(token) => return client.create_token(token).map(Done::Token),
            Write::RotateToken(name, rotation) => {
                let identity = client.call(routes::SERVER, None)?.store;
                return local::rotate(client, &identity, name, rotation).map(Done::Token);
            }
            Write::Supply(name, request) => match client.supply(name, request)?.notes {
                notes if notes.is_empty() => format!("{} is stocked already.", request.column),
                notes => notes.join(" "),
            },
            Write::SetRules(rules) => {
                client.set_rules(rules).map(|_| "Saved the autocreate rules.".into())?
            }
            Write::RevokeToken(name) => client.revoke_token(name).map(|()| format!("Revoked {name}."))?,
            Write::Upgrade => upgrade_summary(client.upgrade()?).into(),
            Write::Dismiss(dismissal) => client.dismiss_rewinds(dismissal)?.summary(),
            Write::Export { contents, path, filter, replace } => {
                crate::export::export(client, contents, filter, path, *replace)?
            }
        }))
    }
}

impl Batch {
    fn run(&self, server: &Server, terms: &Terms) -> Result<Foreseen> {
        match self {
            Batch::Bulk(bulk) => server.client.change_many(bulk, terms).map(Foreseen::Plan),
            Batch::Apply { file, delete_others } => {
                let mut definitions = read_file(file, seqmark_formats::definitions::read)?;
                definitions.delete_others.clone_from(delete_others);
                server.client.apply(&definitions, terms).map(Foreseen::Plan)
            }
            Batch::Import(import) => {
                import.run(server, terms.dry_run).map(|(done, notes)| Foreseen::Imports(done, notes))
            }
        }
    }
}

fn with_notes(summary: String, notes: &[String]) -> String {
    notes.iter().fold(summary, |text, note| text + " " + note)
}
