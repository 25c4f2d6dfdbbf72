//! The ways in to numbers and ledgers, and what operators do with a ledger.

use seqmark_core::{
    Admin, Advance, Change, Date, Dates, Held, Meaning, Options, Purpose, Reserve, Reset, Target,
};
use seqmark_embed::Seqmark;

use super::history::Fact;
use super::kinds::Trait::*;
use super::turn::Turn;
use super::ways::one;
use crate::{ADMIN_TOKEN, name};

trait Store: Reserve + Admin {}

impl<T: Reserve + Admin> Store for T {}

impl Turn<'_> {
    /// The folder, the store or the servers.
    fn any_reserver(&mut self) -> Box<dyn Store> {
        match self.rng.u8(..3) {
            _ if self.subject.is(InFolder) => Box::new(self.site.folder()),
            0 => Box::new(self.site.store()),
            _ => Box::new(self.site.client(&self.site.urls(&mut self.rng))),
        }
    }

    /// One of the keys of the last second or so, so that callers meet on them.
    fn any_key(&mut self) -> String {
        format!("{}/{}", self.site.history.now() / 1_000_000, self.rng.u8(..40))
    }
}

/// From a server's memory, from `seqmark.wasm`, or from a holder in this process.
pub fn draw(turn: &mut Turn) -> Option<()> {
    let (site, sequence, holder) = (turn.site, name(turn.subject.name), turn.newborn());
    match if turn.subject.is(InFolder) { 0 } else { turn.rng.u8(..12) } {
        0..4 => {
            let (store, mut held) = (turn.any_reserver(), Held::default());
            turn.draw(holder, |_| {
                let (ask, purpose, now_ms) =
                    (seqmark_core::Ask::ONE, Purpose::Numbers, seqmark_drivers::now_ms());
                let block = held.take_or_refill(
                    &sequence,
                    purpose,
                    ask,
                    || now_ms,
                    |request| store.reserve(request),
                )?;
                one(held.number(block.first()).text.parse()?)
            })
        }
        4 => {
            let ids =
                turn.prepare(|rng| Ok(Seqmark::builder().token(ADMIN_TOKEN).open(site.any_store(rng))?))?;
            turn.draw(holder, |_| one(ids.next_number(sequence.key())?.parse()?))
        }
        _ => {
            let (place, server) = turn.any_server();
            let client = site.client(&site.url(place));
            turn.draw(server, |_| one(client.next_number(&sequence)?.text.parse()?))
        }
    }
}

pub fn days_from_now(days: i64) -> Date {
    let then = jiff::Timestamp::now() + jiff::SignedDuration::from_hours(24 * days);
    Date::parse(&then.strftime("%F").to_string()).expect("a date")
}

impl Turn<'_> {
    /// Makes a change whose settings are not followed. No number may come twice, whatever becomes of it.
    fn renumber(&mut self, change: &Change) -> Option<()> {
        let sequence = name(self.subject.name);
        self.manage(|store, _| Ok(store.change(&sequence, change).map(drop)?))
    }
}

pub fn close_and_reopen(turn: &mut Turn) -> Option<()> {
    let close = |dates| Change::alter(Options { closed_through: Some(dates), ..Options::default() });
    turn.renumber(&close(Some(Dates::Day(days_from_now(-30)))))?;
    turn.renumber(&close(None))
}

pub fn change_reset(turn: &mut Turn) -> Option<()> {
    // If it had no number yet, a backup with a margin would rightly clash with it.
    let (store, sequence, key) = (turn.any_reserver(), name(turn.subject.name), turn.any_key());
    turn.prepare(|_| Ok(store.keyed_number(&sequence, &key)?))?;
    let reset = turn.rng.choice([Reset::Daily, Reset::Yearly]);
    turn.renumber(&Change::alter(Options { reset: Some(reset), ..Options::default() }))
}

pub fn advance_past_number(turn: &mut Turn) -> Option<()> {
    let number =
        format!("{}{:012}", &days_from_now(-400).to_string().replace('-', "")[2..], turn.rng.u16(..));
    turn.renumber(&Change::AdvanceBy(Advance::past_number(&number)))
}

pub fn draw_by_key(turn: &mut Turn) -> Option<()> {
    let (site, store, sequence) = (turn.site, turn.any_reserver(), name(turn.subject.name));
    (0..turn.rng.u8(1..10)).try_for_each(|_| {
        let key = turn.any_key();
        let date = turn.rng.choice([-400, -40, -2, 3]).filter(|_| turn.rng.u8(..4) == 0).map(days_from_now);
        turn.call(|call, _| {
            let entry = store.issue(&sequence, &key, date)?;
            call.facts = vec![
                Fact::Issued(vec![entry.number.text.parse()?]),
                Fact::Key(key.clone()),
                Fact::Dated(entry.date.expect("an entry has a date")),
            ];
            site.store_invoice(sequence.key(), &key, &entry.number.text)
        })
    })
}

pub fn void(turn: &mut Turn) -> Option<()> {
    let (sequence, key) = (name(turn.subject.name), turn.any_key());
    let store = turn.any_reserver();
    let number = turn.prepare(|_| Ok(store.keyed_number(&sequence, &key)?.text))?;
    turn.manage(|store, _| Ok(store.void(&sequence, &number, "a slip").map(drop)?))
}

pub fn advance_with_reason(turn: &mut Turn) -> Option<()> {
    let (sequence, reason) = (name(turn.subject.name), format!("pad {}", turn.rng.u64(..)));
    let target = Advance { meaning: Some(Meaning::Id), ..Target::To(turn.nearby()?).into() };
    let change = Change::AdvanceBy(Advance { reason: Some(reason.clone()), ..target });
    turn.manage(|store, call| {
        call.detail = format!("{change:?}");
        let notes = store.change(&sequence, &change)?.notes;
        let has_moved = !notes.iter().any(|note| note.contains("was there already"));
        call.facts.extend(has_moved.then_some(Fact::Reason(reason)));
        Ok(())
    })
}
