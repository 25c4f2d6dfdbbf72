//! Everything that the app can ask a server to do. It runs off the UI thread.

use std::path::PathBuf;

use seqmark_api::{CreatedToken, Dismissal, Token};
use seqmark_client::{Admin, Client, Operations};
use seqmark_core::{
    Block, Change, Code, Count, Error, Extended, Name, Recovered, Result, Rules, Sequence, Target,
    upgrade_summary,
};

use crate::design::format::{counted, grouped};
use crate::link::Filter;

#[derive(Clone)]
#[expect(clippy::large_enum_variant, reason = "there is one at a time")]
pub enum Write {
    Change(Name, Extended<Change>),
    Draw(Name, Count),
    SetRules(Rules),
    CreateToken(Token),
    RevokeToken(Name),
    /// After a rewind: advance those known to be affected, or all.
    Recover {
        margin: Count,
        all: bool,
    },
    /// After the whole store has gone back.
    RecoverStore(Count),
    Upgrade,
    /// Reports of a rewind were false.
    Dismiss(Dismissal),
    Export {
        path: PathBuf,
        filter: Filter,
        replace: bool,
    },
}

pub enum Done {
    Said(String),
    Drew(Block),
    Recovered(Recovered),
    Token(CreatedToken),
}

pub struct Failed {
    pub error: Error,
    /// After a conflict, the sequence as someone else has left it.
    pub theirs: Option<Extended<Sequence>>,
}

impl Write {
    /// What a production connection asks before going ahead. An export changes nothing there.
    pub fn question(&self) -> Option<String> {
        Some(match self {
            Write::Change(name, Extended { base: Change::Advance(Target::To(id)), .. }) => format!("Advance {name} to {}?", grouped(*id)),
            Write::Change(name, Extended { base: Change::Advance(Target::Past(id)), .. }) => format!("Advance {name} past {}?", grouped(*id)),
            Write::Change(name, change) => crate::design::format::sentence(&format!("{} {name}?", change.verb())),
            Write::Draw(name, count) => format!("Draw {} from {name}?", counted(count.get(), "ID")),
            Write::SetRules(rules) if rules.list.iter().any(|rule| rule.enabled) => {
                "Save the autocreate rules? With autocreate on, a misspelt name starts a new sequence and repeats IDs.".into()
            }
            Write::SetRules(_) => "Save the autocreate rules?".into(),
            Write::CreateToken(token) => format!("Create the {} token \"{}\"?", token.role.as_str(), token.name),
            Write::RevokeToken(name) => format!("Revoke the token {name}?"),
            Write::Recover { margin, .. } => format!("Advance the sequences by {}?", counted(margin.get(), "ID")),
            Write::RecoverStore(margin) => format!("Move every sequence on by {}?", counted(margin.get(), "ID")),
            Write::Upgrade => "Upgrade the store? Programs of release 1.0.0 will refuse it.".into(),
            Write::Dismiss(_) => "Dismiss the report? If it was true, IDs will repeat.".into(),
            Write::Export { .. } => return None,
        })
    }

    pub fn send(&self, client: &Client) -> Result<Done, Box<Failed>> {
        self.attempt(client).map_err(|error| {
            let theirs = match self {
                Write::Change(name, _) if error.code == Code::Conflict => client.describe_extended(name).ok(),
                _ => None,
            };
            Box::new(Failed { error, theirs })
        })
    }

    fn attempt(&self, client: &Client) -> Result<Done> {
        Ok(Done::Said(match self {
            Write::Change(name, change) => {
                let outcome = client.change_extended(name, change)?.base;
                [outcome.summary(change)].into_iter().chain(outcome.notes).collect::<Vec<_>>().join(" ")
            }
            Write::Draw(name, count) => return client.next_block(name, *count).map(Done::Drew),
            Write::CreateToken(token) => return client.create_token(token).map(Done::Token),
            Write::SetRules(rules) => {
                client.set_rules(rules).map(|_| "Saved the autocreate rules.".into())?
            }
            Write::RevokeToken(name) => client.revoke_token(name).map(|()| format!("Revoked {name}."))?,
            Write::Recover { margin, all } => recover(client, *margin, *all)?,
            Write::RecoverStore(margin) => return client.recover(*margin).map(Done::Recovered),
            Write::Upgrade => upgrade_summary(client.upgrade()?).into(),
            Write::Dismiss(dismissal) => client.dismiss_rewinds(dismissal)?.summary(),
            Write::Export { path, filter, replace } => crate::export::export(client, filter, path, *replace)?,
        }))
    }
}

fn recover(client: &Client, margin: Count, all: bool) -> Result<String> {
    let (mut advanced, mut refusal) = (0, None);
    for sequence in client.list()?.into_iter().filter(|sequence| all || sequence.rewound.is_some()) {
        let Some(target) = sequence.past_margin(margin) else { continue };
        match client.change(&sequence.name, &Change::Advance(target)) {
            Ok(_) => advanced += 1,
            Err(error) if error.code == Code::Unavailable => return Err(error),
            // One that cannot move must not keep the others refusing.
            Err(error) => refusal = refusal.or(Some(error)),
        }
    }
    let summary = format!("Advanced {}.", counted(advanced, "sequence"));
    refusal.map_or(Ok(summary.clone()), |error| Err(error.code.error(format!("{summary} But {error}"))))
}
