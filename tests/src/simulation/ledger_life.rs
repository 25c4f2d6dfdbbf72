//! The life of one ledger, a step at a time: whatever an operator does to it, it lists nothing as missing,
//! its auditor gets true answers, and no restore takes its next number back.

use std::cell::Cell;
use std::io::Cursor;
use std::rc::Rc;

use fastrand::Rng;
use seqmark_core::{
    Advance, Change, Code, Fate, Import, LedgerLine, LedgerQuery, Name, Options, Recovery, Result, Target,
};
use seqmark_records::{Definitions, ImportSource, Terms};

use super::memory::{Disk, Machine, Process};
use super::witnesses::Host;
use super::{MIDNIGHT_MS, Store, auditor};
use crate::name;

const REASON: &str = "a spoilt pad";
const STEPS: usize = 25;
const DAY_MS: u64 = 86_400_000;
/// More days than a record keeps tidemarks for.
const MANY_DAYS: u64 = 34;
/// The clock stays near midnight in the first. The others are 26 hours apart.
const ZONES: [&str; 4] = ["America/Los_Angeles", "America/Los_Angeles", "Pacific/Kiritimati", "Etc/GMT+12"];
const SETTINGS: [(&str, &str); 11] = [
    ("start", "40"),
    ("ledger", "true"),
    ("ledger", "false"),
    ("reset", "daily"),
    ("reset", "yearly"),
    ("reset", "never"),
    ("reset", "monthly"),
    ("closed_through", "2027-11"),
    ("closed_through", "2027-12-31"),
    ("closed_through", "none"),
    ("format", "N{yy}{month}{day}-{n}"),
];

struct Life {
    machine: Rc<Machine>,
    rng: Rng,
    reset: &'static str,
    backups: Vec<Vec<u8>>,
}

impl Life {
    fn store(&self) -> Store {
        Process::start(&self.machine, &Host::new(0, false, 0), &Rc::new(Cell::new(true))).store()
    }

    fn replace_store(&mut self) -> Result<()> {
        self.machine.disk.replace(Disk::new(&self.rng.u64(..).to_string()));
        self.store().initialise()
    }

    fn options(&mut self, has_ledger: bool) -> Result<Options> {
        let reset = if has_ledger { self.reset } else { "never" };
        let ledger = if has_ledger { "true" } else { "false" };
        let zone = ZONES[self.rng.usize(..ZONES.len())];
        let format = "{year}{month}{day}-{n}";
        Options::read(&[
            ("format", format),
            ("reset", reset),
            ("time_zone", zone),
            ("ledger", ledger),
            auditor::FEEDS,
        ])
    }

    /// With enough of them, a change is a job.
    fn others(&mut self) -> impl Iterator<Item = Name> + use<> {
        (0..self.rng.u8(..5)).map(|place| name(&format!("other{place}")))
    }

    fn draw(&mut self) -> Result<()> {
        let key = self.rng.u64(..).to_string();
        let date = super::numbering::date_of(&key, 0);
        let number = self.store().issue(&name("inv"), &key, date)?.number.text;
        // The application loses some, stores some twice, and has some voided.
        let rows = if key.ends_with('0') {
            0
        } else if key.ends_with('1') {
            2
        } else {
            1
        };
        self.machine.invoices.borrow_mut().extend(vec![number.clone(); rows]);
        if key.ends_with(['2', '3']) {
            self.store().void(&name("inv"), &number, "a slip").map(drop)
        } else {
            Ok(())
        }
    }

    /// Does one thing, and says in `told` what.
    fn step(&mut self, told: &mut String) -> Result<()> {
        let (inv, mut store, value) = (name("inv"), self.store(), self.rng.i64(0..60));
        let (margin, backup) = (self.rng.u64(1..30), self.rng.choice(&self.backups).cloned());
        let alter = Change::alter;
        let with_reason = |advance| Change::AdvanceBy(Advance { reason: Some(REASON.into()), ..advance });
        let mut tell = |what: &str| *told = format!("{what} (value {value}, margin {margin})");
        let change = match (self.rng.u8(..23), backup) {
            (0..2, _) => alter(Options { start: Some(value), ..Options::default() }),
            (2, _) => alter(Options { start: Some(value), min: Some(value), ..Options::default() }),
            (3, _) if value % 2 == 0 => with_reason(Advance::past_number(&format!("20271130-{value}"))),
            (3, _) if value % 4 == 1 => with_reason(Target::To(value).into()),
            (3, _) => Change::Advance(Target::To(value)),
            (4, _) => Change::Delete,
            (5, _) => Change::Create(self.options(true)?),
            (6, _) => alter(self.options(true)?),
            (7, _) => {
                tell("undelete");
                return store.change(&inv, &Change::Undelete).map(drop);
            }
            (8, _) => {
                tell("import");
                let Options { format, reset, time_zone, ledger, .. } = self.options(true)?;
                let import = |name| Import::counting_from(name, Some(value));
                let mut own = import(inv);
                own.options = Options { format, reset, time_zone, ledger, ..own.options };
                let all: Vec<_> = self.others().map(import).chain([own]).collect();
                let source: ImportSource = &mut |take| all.iter().cloned().try_for_each(take);
                return store.import(source, 0, false, &mut |_| Ok(())).map(drop);
            }
            (9 | 10, _) => {
                tell("back up");
                let mut backup = Vec::new();
                return store.backup_to(&mut backup).map(|()| self.backups.push(backup));
            }
            (way @ 11..14, Some(backup)) => {
                tell(["restore", "restore with a margin", "restore to a new store"][usize::from(way - 11)]);
                if way == 13 {
                    self.replace_store()?;
                }
                return store.restore_from(&mut Cursor::new(backup), (way > 11).then_some(margin)).map(drop);
            }
            (14, _) => {
                tell("recover");
                return store
                    .recover(&Recovery { allows_exhaustion: true, ..margin.max(1).into() })
                    .map(drop);
            }
            (15 | 16, _) => {
                let day = self.rng.u64(..5);
                tell(&format!("set the clock near midnight {day}"));
                self.machine
                    .now_ms
                    .set(MIDNIGHT_MS + day * DAY_MS + self.rng.u64(..12_000) - 2 * DAY_MS - 6_000);
                return Ok(());
            }
            (17, _) if self.rng.u8(..8) == 0 => {
                tell("draw on many days");
                return (0..MANY_DAYS).try_for_each(|_| {
                    self.machine.now_ms.update(|now_ms| now_ms + DAY_MS);
                    self.store().issue(&name("inv"), &self.rng.u64(..).to_string(), None).map(drop)
                });
            }
            (18, _) => alter(Options { max: Some(3 * value), ..Options::default() }),
            (19, _) => {
                let setting = SETTINGS[self.rng.usize(..SETTINGS.len())];
                tell(&format!("apply {setting:?}"));
                let sequences = self.others().map(|name| (name, Options::default())).collect();
                let mut definitions = Definitions { sequences, ..Definitions::default() };
                definitions.sequences.push((inv, Options::read(&[setting])?));
                return store.apply(&definitions, &Terms::default()).map(drop);
            }
            _ => {
                tell("draw");
                return self.draw();
            }
        };
        tell(&format!("{} {:?}", change.verb(), change));
        store.change(&inv, &change).map(drop)
    }

    /// Its start and its next counter. The time is given, since a step that waits may pass midnight.
    fn position_at(&self, at_ms: u64) -> Option<(i64, i64)> {
        let sequence = self.store().record(&name("inv")).ok()??.sequence_at(at_ms)?;
        Some((sequence.definition.start, sequence.next?))
    }

    /// Its lines.
    fn audit(&mut self) -> Result<Vec<LedgerLine>> {
        let query = LedgerQuery { limit: Some(self.rng.u64(1..30)), ..LedgerQuery::default() };
        let lines = auditor::list(&mut self.store(), &name("inv"), query)?;
        if let Some(line) = lines.iter().find(|line| line.fate == Fate::Missing) {
            return Err(Code::Other.error(format!("{} is missing", line.numbers())));
        }
        match auditor::examine(&self.machine, &mut self.store(), &name("inv"), &lines) {
            Err(error) if error.code != Code::NotFound => Err(Code::Other.error(error.message)),
            // It is deleted, and so has no columns.
            _ => Ok(lines),
        }
    }
}

/// An advance lists its reason beside all that it passes over.
fn check_reason(before: &[LedgerLine], after: &[LedgerLine]) -> Result<()> {
    let unexplained = |lines: &[LedgerLine]| {
        auditor::count(lines.iter().filter(|line| line.reason.as_deref() != Some(REASON)))
    };
    if unexplained(after) > unexplained(before) {
        return Err(Code::Other.error(format!(
            "the reason is lost in {:?}",
            Vec::from_iter(after.iter().map(|line| (line.fate, line.numbers(), &line.reason)))
        )));
    }
    Ok(())
}

/// Gives how many lines were listed in all and how often it was reconciled, or the steps that broke a promise.
pub fn live_a_ledger(seed: u64) -> Result<(usize, usize), String> {
    let mut rng = Rng::with_seed(seed);
    let reset = ["never", "daily", "daily", "monthly"][rng.usize(..4)];
    let (machine, has_ledger) = (Rc::new(Machine::new(&mut rng, None, 0)), rng.u8(..4) > 0);
    let (mut life, mut story, mut lines) = (Life { machine, rng, reset, backups: Vec::new() }, Vec::new(), 0);
    let create = life.options(has_ledger).map(Change::Create);
    let created =
        life.replace_store().and(create).and_then(|create| life.store().change(&name("inv"), &create));
    created.map_err(|error| error.message)?;
    let mut listed = Vec::new();
    for _ in 0..STEPS {
        let (mut told, began_ms) = (String::new(), life.machine.now_ms.get());
        let before = life.position_at(began_ms);
        life.machine.failing.set(if life.rng.u8(..8) == 0 { 3 } else { 0 });
        let result = life.step(&mut told);
        life.machine.failing.set(0);
        story.push(format!("{told}: {:?}", result.map_err(|error| error.code)));
        let is_merge = told.starts_with("restore") && !told.contains("new store");
        let audit = match before.zip(life.position_at(began_ms)) {
            // With another start, the two have clashed and the backup's definition is the one that is kept.
            Some(((start, next), (kept, now))) if is_merge && kept == start && now < next => {
                Err(Code::Other.error(format!("the next counter went from {next} to {now}")))
            }
            _ => life.audit(),
        };
        let has_reason = told.contains(REASON);
        match audit
            .and_then(|now| if has_reason { check_reason(&listed, &now).map(|()| now) } else { Ok(now) })
        {
            Ok(now) => (lines, listed) = (lines + now.len(), now),
            // It may keep no ledger yet, or be gone with its store.
            Err(error) if matches!(error.code, Code::Invalid | Code::NotFound) => {}
            Err(error) => {
                return Err(format!("seed {seed}, reset {reset}: {error} after\n{}", story.join("\n")));
            }
        }
    }
    Ok((lines, life.machine.reconcilings.get()))
}
