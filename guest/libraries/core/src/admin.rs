//! Managing sequences, whichever store they are in.

use crate::reservation::{no_ledgers, not_found};
use crate::{
    Activity, Change, Code, Definition, Extended, ExtendedRules, LedgerLine, LedgerPage, LedgerQuery, Name,
    Record, Result, Rules,
};

/// A sequence as users see it.
#[derive(Clone, Debug, PartialEq)]
pub struct Sequence {
    /// As first spelled.
    pub name: Name,
    /// Its settings.
    pub definition: Definition,
    /// Rises with every change but a reservation.
    pub version: u64,
    /// The last ID reserved. `None` before the first block, and after a restart.
    pub tidemark: Option<i64>,
    /// The first ID of the next block. `None` if the sequence is exhausted.
    pub next: Option<i64>,
    /// How many IDs can be reserved before the end of the range, or `u64::MAX` if there are more.
    pub left: u64,
    /// If the store was rewound, the furthest ID known to be reserved.
    pub rewound: Option<i64>,
    /// The lowest and the highest ID that a holder has reserved to issue later. It may still have any of them.
    pub lent: Option<[i64; 2]>,
    /// How it is being used, where the store keeps track.
    pub activity: Option<Activity>,
}

impl Sequence {
    /// The sequence in a record that a store may not have.
    pub fn of(record: Option<&Record>, name: &Name) -> Result<Sequence> {
        record.and_then(Record::sequence).ok_or_else(|| not_found(name))
    }

    /// The settings and the position by name, as text. What has no value is empty.
    pub fn fields(&self) -> Vec<(&'static str, String)> {
        let position = [("tidemark", self.tidemark), ("next", self.next), ("rewound", self.rewound)];
        let position = position.map(|(field, id)| (field, id.map(|id| id.to_string()).unwrap_or_default()));
        self.definition.fields().into_iter().chain(position).collect()
    }
}

/// What a change did.
#[derive(Clone, Debug, PartialEq)]
pub struct Outcome {
    /// The sequence afterwards. For a delete, as it last stood.
    pub sequence: Sequence,
    /// Sentences that the operator should read.
    pub notes: Vec<String>,
}

impl Outcome {
    /// A sentence that says what was done, and which ID really comes next.
    pub fn summary(&self, change: &Change) -> String {
        let name = &self.sequence.name;
        match change {
            Change::Delete => {
                format!("Deleted {name}. Its tidemark is kept, in case the name is created again.")
            }
            _ => self.summary_for(change.done()),
        }
    }

    /// Like [`summary`](Self::summary), for anything else that was done, such as `Undeleted`.
    pub fn summary_for(&self, done: &str) -> String {
        let name = &self.sequence.name;
        match self.sequence.next {
            Some(next) if self.sequence.definition.layout.is_some() => {
                format!("{done} {name}. Its IDs follow the clock, which is now at {next}.")
            }
            Some(next) => format!("{done} {name}. The next ID is {next}."),
            None => format!("{done} {name}. It has no IDs left."),
        }
    }
}

/// What a recovery did.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Recovered {
    /// How many sequences were moved on.
    pub moved: u64,
    /// Sentences that the operator should read.
    pub notes: Vec<String>,
}

impl Recovered {
    /// A sentence that says what was done.
    pub fn summary(&self) -> String {
        format!("Sequences moved on: {}. The store serves again.", self.moved)
    }
}

/// Sentences that say what [`Admin::upgrade`] did.
pub fn upgrade_summary(raised: bool) -> &'static str {
    match raised {
        true => {
            "Raised the store to format 2. Stop any program of release 1.0.0 that has it open: it can reserve no more, but it issues the IDs that it holds, and hears of no change."
        }
        false => "The store has the newest format already.",
    }
}

/// Draws, and if there is no such sequence, creates it and draws again. Drawing first lets an
/// autocreate rule have its way, and losing a race to create is no error.
pub fn creating_if_missing<T>(
    draw: impl Fn() -> Result<T>,
    create: impl FnOnce() -> Result<()>,
) -> Result<T> {
    match draw() {
        Err(error) if error.code == Code::NotFound => match create() {
            Err(error) if error.code != Code::AlreadyExists => Err(error),
            _ => draw(),
        },
        result => result,
    }
}

/// A store's management side.
pub trait Admin {
    /// One sequence.
    fn describe(&self, name: &Name) -> Result<Sequence>;

    /// Every sequence, in order of key.
    fn list(&self) -> Result<Vec<Sequence>>;

    /// Makes a change, atomically and durably.
    fn change(&self, name: &Name, change: &Change) -> Result<Outcome>;

    /// The autocreate rules.
    fn rules(&self) -> Result<Rules>;

    /// Replaces the autocreate rules. See [`Rules::replace`].
    fn set_rules(&self, rules: &Rules) -> Result<Rules>;

    /// One sequence, with all its settings.
    fn describe_extended(&self, name: &Name) -> Result<Extended<Sequence>> {
        self.describe(name).map(Into::into)
    }

    /// Gives `each` every sequence in order of key, without holding them all. It should be quick.
    fn each_sequence(&self, each: &mut dyn FnMut(Extended<Sequence>) -> Result<()>) -> Result<()> {
        self.list()?.into_iter().try_for_each(|sequence| each(sequence.into()))
    }

    /// Makes a change that may have any setting.
    fn change_extended(&self, name: &Name, change: &Extended<Change>) -> Result<Extended<Outcome>> {
        change.extras.check_empty("this store")?;
        self.change(name, change).map(Into::into)
    }

    /// Brings a deleted sequence back as it last stood. It goes on from its tidemark.
    fn undelete(&self, _name: &Name) -> Result<Extended<Outcome>> {
        Err(Code::Invalid.error("this store cannot undelete"))
    }

    /// The autocreate rules, with all their settings.
    fn extended_rules(&self) -> Result<ExtendedRules> {
        self.rules().map(Into::into)
    }

    /// Replaces the autocreate rules and all their settings.
    fn set_extended_rules(&self, rules: &ExtendedRules) -> Result<ExtendedRules> {
        if rules.has_extras() {
            return Err(Code::Invalid.error("this store cannot give an autocreate rule a max"));
        }
        self.set_rules(&rules.base).map(Into::into)
    }

    /// Voids a number of a ledger, and gives its line. It is never issued again, nor is its key answered.
    fn void(&self, _name: &Name, _number: &str, _reason: &str) -> Result<LedgerLine> {
        Err(no_ledgers())
    }

    /// One page of a sequence's ledger.
    fn ledger(&self, _name: &Name, _: &LedgerQuery) -> Result<LedgerPage> {
        Err(no_ledgers())
    }

    /// Gives `each` every line of a ledger in order, without holding them all.
    fn each_ledger_line(&self, name: &Name, each: &mut dyn FnMut(LedgerLine) -> Result<()>) -> Result<()> {
        let mut query = LedgerQuery { limit: Some(1_000), ..LedgerQuery::default() };
        loop {
            let page = self.ledger(name, &query)?;
            page.lines.into_iter().try_for_each(&mut *each)?;
            let Some(next) = page.next else { return Ok(()) };
            query.after = Some(next);
        }
    }

    /// Raises the store to the newest format, and says whether it was in an older one. Programs of
    /// an earlier release refuse it from then on. It can be run again after a crash.
    fn upgrade(&self) -> Result<bool> {
        Err(Code::Invalid.error("this store cannot be upgraded"))
    }

    /// Moves every sequence on by a margin and switches autocreate off, after the store has gone back.
    /// A margin of 0 says that nothing was lost, and moves nothing.
    fn recover(&self, _margin: u64) -> Result<Recovered> {
        Err(Code::Invalid.error("this store cannot be recovered"))
    }
}
