//! Operations that bring a sequence back, or change it along with others.

use seqmark_api::{Bulk, Definitions, Selection, Terms};
use seqmark_core::Change;
use seqmark_core::{Admin, Name, Options, Pattern};

use super::history::Fact;
use super::kinds::Trait::*;
use super::kinds::{Subject, sized};
use super::operations::{altered, created};
use super::settings::EXISTS;
use super::turn::Turn;
use crate::name;

/// More than one commit takes, and so a job.
const CROWD: usize = 510;

fn exists(is_so: bool) -> Fact {
    Fact::Set(EXISTS.into(), is_so.to_string())
}

impl Turn<'_> {
    /// The names to change beside this turn's own. Seldom any, since a job is slow.
    fn others(&mut self) -> Vec<Name> {
        let is_large = self.site.history.done(self.action) == 0 || self.rng.u8(..10) == 0;
        let (site, other) = (self.site, |place| name(&format!("other{place}")));
        // Only the store can tell, since those that were imported may have been lost with it.
        let is_there = is_large && self.prepare(|_| Ok(site.store().describe(&other(CROWD - 1))?)).is_some();
        (0..if is_there { CROWD } else { 0 }).map(other).collect()
    }

    /// Settings that any sequence of this kind can take at any time.
    fn new_settings(&mut self) -> Options {
        let options = Options { description: Some(self.rng.u64(..).to_string()), ..Options::default() };
        if !self.subject.is(Reshaped) {
            return options;
        }
        sized(
            self.rng.u64(..4).pow(3),
            Options { step: Some(self.subject.stride() * self.rng.i64(1..4)), ..options },
        )
    }
}

pub fn alter_many(turn: &mut Turn) -> Option<()> {
    let subject = Some(turn.subject).filter(|subject| subject.is(Served))?;
    let (names, options) = ([turn.others(), vec![name(subject.name)]].concat(), turn.new_settings());
    let is_previewed = turn.rng.bool();
    turn.operate(subject.name, |store, call| {
        (call.detail, call.facts) = (format!("with {} others", names.len() - 1), altered(&options));
        let bulk = Bulk { selection: Selection::Names(names), change: Change::alter(options) };
        let plan = is_previewed.then(|| store.change_many(&bulk, &Terms::DRY_RUN)).transpose()?;
        Ok(store.change_many(&bulk, &plan.as_ref().map(Terms::as_planned).unwrap_or_default()).map(drop)?)
    })
}

/// Each half is done to the one name, or by a pattern.
pub fn delete_and_undelete(turn: &mut Turn) -> Option<()> {
    let (sequence, pattern) = (name(turn.subject.name), Pattern::parse(turn.subject.name).ok()?);
    [Change::Delete, Change::Undelete].into_iter().try_for_each(|change| {
        let is_back = change == Change::Undelete;
        if turn.subject.is(Served) && turn.rng.bool() {
            return turn.operate(turn.subject.name, |store, call| {
                (call.detail, call.facts) = (format!("{change:?} by a pattern"), vec![exists(is_back)]);
                let bulk = Bulk { selection: Selection::Matching(pattern.clone()), change };
                Ok(store.change_many(&bulk, &Terms::default()).map(drop)?)
            });
        }
        if !is_back {
            return turn.change(&seqmark_core::Change::Delete, None);
        }
        turn.manage(|store, call| {
            (call.detail, call.facts) = ("undelete".into(), vec![exists(true)]);
            Ok(store.change(&sequence, &Change::Undelete).map(drop)?)
        })
    })
}

pub const APPLY: &str = "apply";

/// A counter comes and goes during a run, so no file could say what such a sequence is to be.
pub fn can_apply(subject: &Subject) -> bool {
    subject.is(Served) && !subject.has_counter()
}

/// A file of definitions creates the sequence, or sets what its first definition names.
pub fn apply(turn: &mut Turn) -> Option<()> {
    let subject = Some(turn.subject).filter(|subject| can_apply(subject))?;
    let (others, description) = (turn.others(), Some(turn.rng.u64(..).to_string()));
    let options = Options { description: description.clone(), ..subject.options.clone() };
    let other = |name| (name, Options { description: description.clone(), ..Options::default() });
    turn.operate(subject.name, |store, call| {
        call.detail = format!("with {} others", others.len());
        call.facts = [created(&options, Fact::MaySet), altered(&options), vec![exists(true)]].concat();
        let sequences = others.into_iter().map(other).chain([(name(subject.name), options)]).collect();
        let definitions = Definitions { sequences, ..Definitions::default() };
        Ok(store.apply(&definitions, &Terms::default()).map(drop)?)
    })
}
