//! Rehearsing a recovery and carrying it out: through a server, or by the command where there is none.

use std::fs::File;
use std::sync::Arc;

use seqmark_api::{RESTORED_BUT_STOPPED, Restored};
use seqmark_client::{Admin, Client, Operations};
use seqmark_core::{Code, Recovered, Recovery, Rehearsal, Result, Skip};
use serde::de::DeserializeOwned;

use crate::input::read_file;
use crate::surroundings::Surroundings;

/// How the store is reached.
#[derive(Clone)]
pub enum Reach {
    Server(Arc<Client>),
    /// At a path or a URL. An empty one is this account's own store.
    Itself(Surroundings, String),
}

/// What the operator has asked for. The files are given by their paths.
#[derive(Clone, Default, PartialEq)]
pub struct Plan {
    pub recovery: Recovery,
    pub witnesses: Vec<String>,
    pub backup: Option<String>,
}

#[derive(PartialEq)]
pub struct Rehearsed {
    pub rehearsal: Rehearsal,
    /// Those that would be exhausted come first, then those that lack a margin, and then those that would move.
    pub skips: Vec<Skip>,
    pub exhausted: u64,
    pub uncovered: u64,
    pub moved: u64,
}

/// A plan to carry out.
pub struct Order {
    pub reach: Reach,
    pub plan: Plan,
    /// The backup cannot be merged without its margin, and nothing comes after that.
    pub is_one_step: bool,
    /// It only takes the store as far as a call for the witnesses.
    pub is_first_step: bool,
}

pub struct Outcome {
    pub is_serving: bool,
    /// A summary, and then the notes.
    pub sentences: Vec<String>,
}

fn run<T: DeserializeOwned>(around: &Surroundings, store: &str, words: Vec<String>) -> Result<T> {
    // A URL goes in the environment, where other users cannot list its password.
    let store = Some(("SEQMARK_STORE", store)).filter(|_| !store.is_empty());
    let ran = crate::program::run(around.server_program.as_deref(), |command| {
        command.args(words).envs(around.variables()).envs(store);
    });
    Ok(ran?.0)
}

impl Reach {
    fn recover(&self, Plan { recovery, witnesses, backup }: &Plan) -> Result<Recovered> {
        let (around, store) = match self {
            Reach::Itself(around, store) => (around, store),
            Reach::Server(client) => {
                let read = |path: &String| read_file(path, |bytes| Ok(seqmark_formats::text(bytes)?.into()));
                let witnesses = witnesses.iter().map(read).collect::<Result<_>>()?;
                let backup = backup.as_ref().map(read).transpose()?;
                return client.recover(&Recovery { witnesses, backup, ..recovery.clone() });
            }
        };
        let switches = [
            ("recover", true),
            ("--dry-run", recovery.is_dry_run),
            ("--suggested", recovery.is_suggested),
            ("--allow-exhaustion", recovery.allows_exhaustion),
            ("--moved", recovery.has_moved),
        ];
        let mut words: Vec<_> =
            switches.iter().filter(|(_, is_on)| *is_on).map(|(word, _)| word.to_string()).collect();
        words.extend(recovery.margin.map(|margin| format!("--margin={margin}")));
        let by_name = recovery.margins_for.iter();
        words.extend(by_name.map(|each| format!("--margin-for={}={}", each.pattern.as_str(), each.margin)));
        words.extend(witnesses.iter().map(|file| format!("--witness={file}")));
        words.extend(backup.iter().map(|file| format!("--backup={file}")));
        run(around, store, words)
    }

    fn restore(&self, file: &str, margin: Option<u64>, has_moved: bool) -> Result<Restored> {
        match self {
            Reach::Server(client) => {
                let unreadable = |error| Code::Invalid.error(format!("cannot read {file}: {error}"));
                client.restore_from(&mut File::open(file).map_err(unreadable)?, margin)
            }
            Reach::Itself(around, store) => {
                let mut words = vec!["restore".to_owned()];
                words.extend(margin.map(|margin| format!("--margin={margin}")));
                words.extend(has_moved.then(|| "--moved".into()));
                run(around, store, [words, vec!["--".into(), file.into()]].concat())
            }
        }
    }

    pub fn rehearse(&self, plan: &Plan) -> Result<Rehearsed> {
        // With none, a dry run would show the margins that it suggests.
        let margin = plan.recovery.margin.or(plan.recovery.has_no_margin().then_some(0));
        let recovery = Recovery { is_dry_run: true, margin, ..plan.recovery.clone() };
        let Recovered { sequences, rehearsal, .. } = self.recover(&Plan { recovery, ..plan.clone() })?;
        let mut skips = sequences.unwrap_or_default();
        let stays = |skip: &Skip| skip.before == skip.after;
        skips.sort_by_key(|skip| (!skip.is_exhausted(), skip.margin.is_some(), stays(skip)));
        let count = |is_one: &dyn Fn(&Skip) -> bool| skips.iter().filter(|skip| is_one(skip)).count() as u64;
        Ok(Rehearsed {
            rehearsal: rehearsal.unwrap_or_default(),
            exhausted: count(&Skip::is_exhausted),
            uncovered: count(&|skip| skip.margin.is_none()),
            moved: count(&|skip| !stays(skip)),
            skips,
        })
    }
}

impl Order {
    pub fn carry_out(self) -> Result<Outcome> {
        let Order { reach, mut plan, is_one_step, is_first_step } = self;
        let mut sentences = Vec::new();
        if let Some(file) = plan.backup.take() {
            match reach.restore(&file, plan.recovery.margin.filter(|_| is_one_step), plan.recovery.has_moved)
            {
                Ok(restored) => {
                    sentences =
                        [vec!["The backup is restored.".into(), restored.summary()], restored.notes].concat();
                    if is_one_step || plan.recovery.has_no_margin() {
                        return Ok(Outcome { is_serving: true, sentences });
                    }
                    // It has done without them, and a store that serves takes none.
                    plan.witnesses.clear();
                }
                Err(error) if error.message.contains(RESTORED_BUT_STOPPED) => {}
                Err(error) => return Err(error),
            }
        }
        match reach.recover(&plan) {
            Ok(recovered) => Ok(Outcome {
                is_serving: true,
                sentences: [vec![recovered.summary()], sentences, recovered.notes].concat(),
            }),
            Err(error) if is_first_step && error.code == Code::WouldReissue => {
                let summary =
                    "The store has all that you gave it. It stays stopped until the rest is settled.";
                Ok(Outcome { is_serving: false, sentences: vec![summary.into()] })
            }
            Err(error) => Err(error),
        }
    }
}
