//! Managing sequences, whichever store they are in.

use crate::{
    Change, Code, Count, Date, Each, Entry, Kind, LedgerLine, LedgerPage, LedgerQuery, MILLISECOND_IDS, Name,
    Number, Recovered, Recovery, Result, Rules, Sequence,
};

/// What a change did.
#[derive(Clone, Debug, PartialEq)]
pub struct Outcome {
    /// The sequence afterwards. For a delete, as it last stood.
    pub sequence: Sequence,
    /// Sentences that the operator should read.
    pub notes: Vec<String>,
}

impl Outcome {
    /// A sentence that says what was done, and which ID really comes next. The notes have the next number of a
    /// sequence with a format.
    pub fn summary(&self, change: &Change) -> String {
        let Sequence { name, definition, next, left, .. } = &self.sequence;
        let then = match (next, &definition.kind) {
            _ if *change == Change::Delete => {
                " Its tidemark is kept, in case the name is created again.".into()
            }
            _ if *change == Change::pausing(true) => " It reserves nothing until it is resumed.".into(),
            (None, _) => " It has no IDs left.".into(),
            (Some(next), Kind::Time(_)) => format!(" Its IDs follow the clock, which is now at {next}."),
            (_, Kind::Scattered { .. }) => format!(" Scattered IDs left: {left}."),
            (_, kind) if kind.format().is_some() && *left > 0 => String::new(),
            (Some(next), _) => format!(" The next ID is {next}."),
        };
        format!("{} {name}.{then}", change.words().1)
    }
}

/// Sentences that say what [`Admin::upgrade`] did.
pub fn upgrade_summary(raised: bool) -> &'static str {
    match raised {
        true => {
            "Raised the store to its newest format. Stop any program of an earlier release that has it open: it can reserve no more, but it issues the IDs that it holds, and hears of no change."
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

    /// Gives `each` every sequence in order of key, without holding them all. It should be quick.
    fn each_sequence(&self, each: Each<Sequence>) -> Result<()>;

    /// Makes a change, atomically and durably.
    fn change(&self, name: &Name, change: &Change) -> Result<Outcome>;

    /// The autocreate rules.
    fn rules(&self) -> Result<Rules>;

    /// Replaces the autocreate rules. See [`Rules::replace`].
    fn set_rules(&self, rules: &Rules) -> Result<Rules>;

    /// What a ledger has for a key. If the key is new, it issues and records the next number of the date's period, or today's.
    fn issue(&self, name: &Name, key: &str, date: Option<Date>) -> Result<Entry>;

    /// The same with no date, and only the number.
    fn keyed_number(&self, name: &Name, key: &str) -> Result<Number> {
        self.issue(name, key, None).map(|entry| entry.number)
    }

    /// Voids a number of a ledger, and gives its line. It is never issued again, nor is its key answered.
    fn void(&self, name: &Name, number: &str, reason: &str) -> Result<LedgerLine>;

    /// One page of a sequence's ledger.
    fn ledger(&self, name: &Name, query: &LedgerQuery) -> Result<LedgerPage>;

    /// Raises the store to the newest format, and says whether it was in an older one. Programs of
    /// an earlier release refuse it from then on. It can be run again after a crash.
    fn upgrade(&self) -> Result<bool>;

    /// Moves each sequence on by its margin and switches autocreate off, after the store has gone back.
    /// A margin of 0 says that nothing was lost, and moves nothing.
    fn recover(&self, recovery: &Recovery) -> Result<Recovered>;

    /// Every sequence, in order of key.
    fn list(&self) -> Result<Vec<Sequence>> {
        let mut all = Vec::new();
        self.each_sequence(&mut |sequence| {
            all.push(sequence);
            Ok(())
        })?;
        Ok(all)
    }

    /// Replaces the autocreate rules, for a caller that has no place for their `max` and other settings. A pattern that stays keeps those.
    fn set_rules_keeping_maxima(&self, rules: &Rules) -> Result<Rules> {
        loop {
            let old = self.rules()?;
            let mut new = Rules { version: rules.version.or(old.version), ..rules.clone() };
            for rule in &mut new.list {
                (rule.max, rule.settings) =
                    old.find(&rule.pattern).map(|old| (old.max, old.settings.clone())).unwrap_or_default();
            }
            match self.set_rules(&new) {
                Err(error) if error.code == Code::Conflict && rules.version.is_none() => {}
                result => return result,
            }
        }
    }

    /// Gives `each` the lines of all the pages of a listing in order, without holding them all.
    fn each_ledger_line(&self, name: &Name, query: &LedgerQuery, each: Each<LedgerLine>) -> Result<()> {
        let mut query =
            LedgerQuery { limit: Some(1_000), after: None, latest: None, totals: None, ..query.clone() };
        loop {
            let page = self.ledger(name, &query)?;
            page.lines.into_iter().try_for_each(&mut *each)?;
            let Some(next) = page.next else { return Ok(()) };
            query.after = Some(next);
        }
    }
}

/// The sizes of the blocks in which to draw `count` IDs: one block, unless they are time-ordered.
pub fn portions<A: Admin + ?Sized>(
    store: &A,
    name: &Name,
    count: Count,
) -> impl Iterator<Item = Count> + use<A> {
    // If the sequence cannot be described, drawing will say why, or create a plain one.
    let is_timed = || store.describe(name).is_ok_and(|sequence| sequence.kind().is_timed());
    let count = count.get();
    let size = if count > MILLISECOND_IDS && is_timed() { MILLISECOND_IDS } else { count };
    (0..count.div_ceil(size)).map(move |done| Count::nearest(size.min(count - done * size)))
}
