//! What is asked before something that cannot be undone. The greater the harm, the more it takes to answer.

use seqmark_core::{Sequence, Warning};

use crate::design::format::{counted, id, percent};

/// A change that takes this share of a sequence's range needs its name to be typed.
const LARGE_SHARE: f64 = 0.25;
/// So does one that stops this many sequences need some words.
const MANY: u64 = 10;

#[derive(Clone)]
pub struct Caution {
    pub question: String,
    /// What must be typed.
    pub phrase: Option<String>,
}

impl Caution {
    pub fn plain(question: impl Into<String>) -> Caution {
        Caution { question: question.into(), phrase: None }
    }

    pub fn typed(question: impl Into<String>, phrase: impl Into<String>) -> Caution {
        Caution { question: question.into(), phrase: Some(phrase.into()) }
    }

    /// For a change that uses up much of a sequence.
    pub fn on_large_move(before: &Sequence, after: &Sequence) -> Option<Caution> {
        let (name, share) = (&before.name, after.used() - before.used());
        let harm = match after.warning().filter(|warning| Some(*warning) != before.warning()) {
            _ if before.next == after.next => return None,
            Some(Warning::Exhausted) => format!("This leaves {name} with no IDs"),
            Some(Warning::PastCeiling) => format!("This takes {name} past its ceiling"),
            _ if share >= LARGE_SHARE => format!("This skips {} of the range of {name}", percent(share)),
            _ => return None,
        };
        Some(Caution::typed(format!("{harm}. It cannot be undone."), name.as_str()))
    }

    /// For an edit, whose form does not look as if it moved anything.
    pub fn on_edit(before: &Sequence, after: &Sequence, allows_reuse: bool) -> Option<Caution> {
        let name = &before.name;
        if allows_reuse || (after.kind().cycles() && !before.kind().cycles()) {
            let question = format!("From now on, {name} can issue IDs a second time.");
            return Some(Caution::typed(question, name.as_str()));
        }
        let has_moved = before.next != after.next && before.next.is_some() && !before.kind().is_timed();
        let moves = has_moved.then(|| {
            let (from, to) = (id(before.next), id(after.next));
            Caution::plain(format!(
                "This moves {name} from {from} to {to}. The IDs in between are skipped for good."
            ))
        });
        let begins_ledger = (after.kind().has_ledger() && !before.kind().has_ledger())
            .then(|| Caution::plain(format!("From now on, {name} refuses every draw that has no key.")));
        Caution::on_large_move(before, after).filter(|_| has_moved).or(moves).or(begins_ledger)
    }

    /// For deleting or pausing some sequences.
    pub fn on_stopping(verb: &str, count: u64) -> Option<Caution> {
        let question = format!(
            "This will {verb} {}. Programs that draw from them will fail.",
            counted(count, "sequence")
        );
        (count > 0).then(|| Caution { question, phrase: (count >= MANY).then(|| format!("{verb} {count}")) })
    }
}
