//! Under which term of the roll this process may commit.

use crate::roll::{Epoch, Seat, Stage, Term};
use crate::{Attempt, Head, Setback};

/// What a witness that can be used says of itself, as a head is read.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Standing {
    /// `None` until it has been written in this file and this boot.
    pub member: Option<u64>,
    pub epoch: Epoch,
    pub is_merged: bool,
    /// It has used the store at this path or URL, in that epoch.
    pub knows_place: bool,
}

impl Head {
    /// `None` if there is no witness, or if the store may be a copy that must not disturb it.
    pub(crate) fn standing(&self) -> Option<Standing> {
        let may_be_copy = self.state.gone_back.is_some() && !self.state.call.is_claimed;
        self.evidence.standing.filter(|own| own.knows_place || !may_be_copy)
    }

    /// This process's term, at whatever stage.
    pub(crate) fn own_term(&self) -> Option<&Term> {
        let roll = Some(&self.state.roll).filter(|_| self.has_roll())?;
        match self.standing() {
            Some(own) if own.epoch == roll.epoch => roll.term_of(Some(own.member?)),
            Some(_) => None,
            None => roll.term_of(None),
        }
    }

    /// That term, if commits may be made under it. Nothing is drawn from a store that has gone back, so there
    /// any stage will do.
    pub(crate) fn seat(&self) -> Option<Seat> {
        let is_merged = self.standing().is_none_or(|own| own.is_merged);
        let is_ready =
            |term: &&Term| self.state.gone_back.is_some() || (term.stage == Stage::Open && is_merged);
        self.own_term().filter(is_ready).map(|term| self.state.roll.seat_in(term))
    }

    /// The same, or `None` for a store with no roll.
    pub(crate) fn check_seat(&self) -> Attempt<Option<Seat>> {
        if self.has_roll() { self.seat().map(Some).ok_or(Setback::Unseated) } else { Ok(None) }
    }

    /// Counts a write of the head as that of this process's term, at whatever stage, and gives its seat.
    /// `is_wide`: it adds rows to ledgers that leave no mark.
    pub(crate) fn count_commit(&mut self, is_wide: bool) -> Option<Seat> {
        let seat = self.own_term().map(|term| self.state.roll.seat_in(term))?;
        let term = self.state.roll.term_mut(seat.term)?;
        (term.commits, term.is_wide) = (term.commits + 1, term.is_wide || is_wide);
        Some(seat)
    }

    /// Whether IDs may be issued that were reserved under a seat, or with none.
    pub(crate) fn honours(&self, seat: Option<Seat>) -> bool {
        match seat {
            Some(seat) => self.state.roll.term(seat.term).is_some_and(Term::is_open),
            None => !self.has_roll(),
        }
    }
}
