//! The one way in which a draw is committed: past the store's guards, and then on condition.

use seqmark_core::{Name, Record};

use crate::roll::{IN_FLIGHT_MS, Seat};
use crate::stored::Used;
use crate::witness::Made;
use crate::world::Moment;
use crate::{Attempt, Found, Head, Hold, LedgerRow, Records, Setback, Store, Stored, World, Write};

/// A name's record, which has passed the store's guards. Only such a record can be committed by a draw. Taking
/// IDs from it needs a [`Drawable`](seqmark_core::Drawable) too, which has the guards of the record itself.
pub(crate) struct Admitted(Write, Option<Seat>);

/// Why a record is not admitted.
pub(crate) enum Barred {
    /// The store has gone back, or its head has to be written first.
    ByHead,
    /// This machine has to enter the roll first.
    Unseated,
    /// A job that has staged it is decided or undone, so it has to be given its final form first.
    Stale,
    /// A job is to change what its counters become. That was checked against the position, which must stay.
    Renumbering,
}

/// What became of one draw's commit.
pub(crate) enum Commitment {
    /// Its blocks may be issued. The next draw can start from this.
    Committed(Box<Admitted>),
    /// They must not be.
    LostRace,
}

impl Barred {
    /// The guards.
    pub fn find(head: &Head, stored: &Stored) -> Option<Barred> {
        match () {
            () if head.stops_draws() => Some(Barred::ByHead),
            () if stored.is_stale(head) => Some(Barred::Stale),
            () => stored.is_renumbering().then_some(Barred::Renumbering),
        }
    }
}

impl Admitted {
    pub fn check(head: &Head, key: &str, found: Found) -> Result<Admitted, Barred> {
        let admitted = Admitted::under(head, Write::over(key, found), None)?;
        head.check_seat().map(|seat| Admitted(admitted.0, seat)).map_err(|_| Barred::Unseated)
    }

    fn under(head: &Head, mut write: Write, seat: Option<Seat>) -> Result<Admitted, Barred> {
        write.stored.marks.tidy(&head.state.roll);
        Barred::find(head, &write.stored).map_or(Ok(Admitted(write, seat)), Err)
    }

    pub fn write(&self) -> &Write {
        &self.0
    }

    pub fn leaves_mark(&self) -> bool {
        self.1.is_some_and(|seat| seat.member.is_some())
    }

    pub fn record(&self) -> Option<&Record> {
        self.0.stored.record.as_ref()
    }

    /// The same, with the rows that draws add to its ledger, and those whose numbers they give again.
    pub fn with_rows(mut self, added: Vec<LedgerRow>, shown: Vec<LedgerRow>) -> Admitted {
        (self.0.ledger, self.0.shown) = (added, shown);
        self
    }

    /// The same, with what draws have made of its record, and what they have used.
    pub fn drawn(mut self, record: Record, used: Used, now_ms: u64) -> Admitted {
        let version = self.record().map(Record::version);
        seqmark_core::invariant!(
            version == Some(record.version()),
            "a draw from {} changes no setting",
            record.name()
        );
        self.0.replace_record(record);
        self.0.count(used, now_ms);
        self.0.sign(self.1);
        self
    }
}

impl<R: Records, W: World> Store<R, W> {
    /// Reads a name's record for a draw. If it is barred in a way that a write can mend, this mends that and loses
    /// the race. `None`: a job is renumbering it.
    pub(crate) fn admit(&mut self, name: &Name, hold: Hold) -> Attempt<Option<Admitted>> {
        let (head, found) = self.read_one(name, hold)?;
        match Admitted::check(&head, name.key(), found) {
            Ok(admitted) => Ok(Some(admitted)),
            Err(Barred::ByHead) => Err(self.stopped_by(&head)),
            Err(Barred::Unseated) => Err(Setback::Unseated),
            Err(Barred::Renumbering) => Ok(None),
            Err(Barred::Stale) => {
                self.records.release();
                self.transact(&[name], |_| Ok(()))?;
                Err(Setback::changed(name))
            }
        }
    }

    /// Refuses if the store has gone back. Any news that the head has is committed, and counts as a lost race.
    pub(crate) fn stopped_by(&mut self, head: &Head) -> Setback {
        self.records.release();
        let kept = if head.has_news() { self.touch() } else { Ok(()) };
        if head.gone_back().is_some() {
            // The refusal is what matters here. What is not given now is given later, or by the recovery.
            let _ = self.offer_witness();
        }
        head.check_serving().and(kept).map_or_else(Setback::Failed, |()| Setback::head_changed())
    }

    /// Makes draws durable, each on condition that nobody else has written its record. They must pass the
    /// guards once more, under the head that comes back with the commit.
    pub(crate) fn commit_draws(&mut self, draws: Vec<Admitted>) -> Attempt<Vec<Commitment>> {
        let seat = draws.first().and_then(|draw| draw.1);
        if draws.iter().any(|draw| draw.1 != seat) {
            return Err(Setback::head_changed());
        }
        let writes: Vec<Write> = draws.into_iter().map(|draw| draw.0).collect();
        let began = if self.records.held().is_some() { self.read_at } else { Moment::now(&self.world) };
        let (mut head, revisions) = self.ask(|records| records.commit_each(&writes))?;
        seqmark_core::invariant!(revisions.len() == writes.len(), "a backend answers for every write");
        if seat.is_some() && !head.evidence.is_file && began.elapsed_ms(&self.world) > IN_FLIGHT_MS {
            // The term may have been taken over meanwhile, without this commit.
            head = self.read(&[], Hold::Nothing)?.0;
        }
        if head.stops_draws() {
            return Err(self.stopped_by(&head));
        } else if !head.honours(seat) {
            return Err(Setback::head_changed());
        }
        let made = writes.iter().zip(&revisions).filter(|(_, revision)| revision.is_some());
        let made: Vec<_> = made.map(|(write, &revision)| Made { write, revision }).collect();
        if !made.is_empty() {
            self.witness_commit(&head, seat, &made, None)?;
        }
        let commitment = |(Write { key, stored, .. }, revision): (Write, Option<_>)| {
            let Some(revision) = revision else { return Commitment::LostRace };
            match Admitted::under(&head, Write::over(&key, Some((stored, revision))), seat) {
                Ok(admitted) => Commitment::Committed(Box::new(admitted)),
                Err(_) => Commitment::LostRace,
            }
        };
        Ok(writes.into_iter().zip(revisions).map(commitment).collect())
    }

    /// The same for one draw.
    pub(crate) fn commit_draw(&mut self, name: &Name, draw: Admitted) -> Attempt<()> {
        match self.commit_draws(vec![draw])?[..] {
            [Commitment::Committed(_)] => Ok(()),
            _ => Err(Setback::changed(name)),
        }
    }
}
