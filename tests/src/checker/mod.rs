//! The checker: callers, operators and faults all at once, on real processes and stores, and then the
//! promises of docs/sequences.md held against everything that happened.
//!
//! A seed fixes the definitions and each thread's choices, but not how the threads interleave. So it
//! makes a failure likely to come again, and not certain.

mod auditing;
mod counters;
mod edits;
mod faults;
mod healing;
mod history;
mod kinds;
mod losses;
mod numbers;
mod operations;
mod promises;
mod settings;
mod site;
mod supplies;
mod turn;
mod ways;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::RwLock;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;
use std::time::{Duration, Instant};

use fastrand::Rng;
use seqmark_api::{Operations, Role, Token};
use seqmark_core::{Change, Options};

use self::faults::{
    FAULTS, KILL_DATABASE, LOSE_STORE, MOVE_CLOCK, PROMOTE, PROMOTE_LAGGING, STALL, STRADDLE,
};
use self::healing::{REWIND, TAKE_A_COPY};
use self::history::{Call, Ending, Fact};
use self::kinds::{KINDS, Subject, Trait};
use self::losses::{KILL_UNFLUSHED, PUT_A_COPY_BACK};
use self::operations::{OPERATIONS, READS, TOKENS};
use self::site::Site;
use self::turn::{Action, Turn};
use self::ways::{FORWARD, INTEGER_WAYS, WAYS};
use crate::{DatabaseServer, SetOnDrop, eventually};

const CALLERS: usize = 6;
const OPERATORS: usize = 2;
/// Most turns go to one sequence for this long, and then to another, so that calls meet.
const FOCUS_MICROS: u64 = 700_000;
/// How long a run may go on past its time, to do what it has not done yet. A busy machine needs minutes.
const OVERTIME_MAX: Duration = Duration::from_secs(900);

/// What to run. It goes on past its time until each of its actions has succeeded.
#[derive(Clone, Copy)]
pub struct Plan {
    /// An even one moves clocks too. With an odd one each server has a witness of its own, and no margin is ever needed.
    pub seed: u64,
    /// The least that it takes.
    pub time: Duration,
    /// Only the kinds of sequence whose names start with this.
    pub kinds: &'static str,
    /// Some actions, and how often they must succeed between them.
    pub quota: (&'static [&'static str], usize),
}

/// What runs that kept every promise have done.
#[derive(Default)]
pub struct Totals {
    /// The IDs issued.
    pub ids: usize,
    /// How often each way in, operation and fault succeeded.
    pub done: BTreeMap<&'static str, usize>,
}

impl Plan {
    /// Every kind of sequence.
    pub fn new(seed: u64, seconds: u64) -> Plan {
        Plan { seed, time: Duration::from_secs(seconds), kinds: "", quota: (&[], 0) }
    }

    /// Runs on a database server, or else on SQLite. The error has the seed, and the calls that matter.
    pub fn run(self, database: Option<Box<dyn DatabaseServer>>, totals: &mut Totals) -> Result<(), String> {
        let (site, mut rng) = (Site::new(database, self.seed % 2 == 1), Rng::with_seed(self.seed));
        let subjects: Vec<_> = KINDS
            .iter()
            .map(|(name, traits, define)| {
                Subject::new(name, traits, define(&mut rng), site.history.origin_ms)
            })
            .filter(|subject| subject.name.starts_with(self.kinds))
            .filter(|subject| site.has_native_sequences() || !subject.is(Trait::SharesNative))
            .collect();
        let run = Run { plan: self, site, subjects, world: RwLock::new(()), is_over: AtomicBool::new(false) };
        run.begin(&mut rng);
        let unmet = run.race(&mut rng);
        run.end(&mut rng);
        let calls = std::mem::take(&mut *run.site.history.calls.lock().expect("no panic"));
        let failed = |what: &str| format!("seed {}, on {}: {what}", self.seed, run.site.store().place());
        promises::check(&calls, &run.subjects, run.site.history.origin_ms).map_err(|breach| {
            breach.calls.iter().fold(failed(&breach.what), |text, call| format!("{text}\n{call}"))
        })?;
        if let Some(action) = unmet {
            // What keeps an action from being tried is in the calls that make its sequence ready.
            let is_shown = |call: &&Call| [action, "create"].contains(&call.action);
            let last: Vec<_> = calls.iter().filter(is_shown).rev().take(20).collect();
            let what = format!("{action:?} did not succeed often enough. The last calls:");
            return Err(last.iter().rfold(failed(&what), |text, call| format!("{text}\n{call}")));
        }
        totals.add(&calls);
        Ok(())
    }
}

struct Run {
    plan: Plan,
    site: Site,
    subjects: Vec<Subject>,
    /// Each turn shares it, but for one that must run alone.
    world: RwLock<()>,
    is_over: AtomicBool,
}

impl Run {
    fn turn<'a>(&'a self, action: &'static str, subject: &'a Subject, rng: &mut Rng) -> Turn<'a> {
        Turn { site: &self.site, subjects: &self.subjects, subject, action, rng: rng.fork() }
    }

    fn begin(&self, rng: &mut Rng) {
        let (site, history) = (&self.site, &self.site.history);
        site.make_tables().expect("new tables");
        if site.standby == Some(true) {
            site.store().set_synchronous(true).expect("a sound store");
        }
        let token =
            site.store().create_token(&Token::new(FORWARD, Role::Issuer, &["*"])).expect("a sound store");
        site.forwarded_secret.get_or_init(|| token.token);
        (0..2).for_each(|place| site.serve(place));
        for subject in &self.subjects {
            let counter = site.shared_counter(subject).expect("a new counter").map(Some);
            let create = Change::Create(Options { counter, ..subject.options.clone() });
            self.turn("set up", subject, rng).change(&create, None).expect("a new sequence");
            if subject.is(Trait::Supplied) {
                site.supply_both(subject.name).expect("two new tables");
            }
            if subject.is(Trait::Autocreated) {
                // In doubt for ever, since any draw may create it.
                history.record("set up", subject.name, |call| -> anyhow::Result<()> {
                    call.facts = operations::created(&subject.options, Fact::MaySet);
                    anyhow::bail!("autocreate")
                });
            }
        }
        history.record("set up", "tokens", |call| {
            call.facts = TOKENS.map(|token| Fact::Set(token.into(), "false".into())).into();
            Ok(())
        });
        let mut turn = self.turn("set up", &self.subjects[0], rng);
        operations::set_rules(&mut turn)
            .and_then(|()| operations::back_up(&mut turn))
            .expect("a sound store");
    }

    fn has_integers(&self) -> bool {
        !self.subjects.iter().all(|subject| subject.is(Trait::Daily))
    }

    /// The rows of a table that this run can use.
    fn usable(&self, table: &'static [Action]) -> Vec<&'static Action> {
        let is_usable = |action: &&Action| match action.name {
            KILL_DATABASE => self.site.database.is_some(),
            FORWARD => self.site.is_mysql(),
            PROMOTE => self.site.standby == Some(true),
            STALL | PROMOTE_LAGGING => self.site.standby == Some(false),
            KILL_UNFLUSHED => self.site.is_mysql() && self.site.has_native_sequences() && self.has_integers(),
            LOSE_STORE | PUT_A_COPY_BACK => self.site.standby.is_none() && !self.site.has_machines,
            TAKE_A_COPY | REWIND => {
                self.site.standby.is_none()
                    && (self.site.database.is_none() || self.site.has_native_sequences())
            }
            STRADDLE => !self.has_integers(),
            edits::APPLY => {
                self.subjects.iter().any(|subject| action.suits(subject) && edits::can_apply(subject))
            }
            MOVE_CLOCK => self.plan.seed.is_multiple_of(2),
            _ => self.subjects.iter().any(|subject| action.suits(subject)),
        };
        table.iter().filter(is_usable).collect()
    }

    /// Whether it has yet to succeed, and can.
    fn is_untried(&self, action: &Action) -> bool {
        self.site.history.done(action.name) == 0
            && (self.has_integers() || !INTEGER_WAYS.contains(&action.name))
    }

    /// An action that has yet to succeed as often as it must.
    fn unmet(&self) -> Option<&'static str> {
        let (history, (counted, least)) = (&self.site.history, self.plan.quota);
        let mut all = [WAYS, OPERATIONS, FAULTS].into_iter().flat_map(|table| self.usable(table));
        let is_short = counted.iter().map(|action| history.done(action)).sum::<usize>() < least;
        all.find(|action| self.is_untried(action)).map(|action| action.name).or(is_short.then(|| counted[0]))
    }

    fn race(&self, rng: &mut Rng) -> Option<&'static str> {
        let began = Instant::now();
        thread::scope(|scope| {
            let _stop = SetOnDrop(&self.is_over);
            for (table, threads, pause_ms) in
                [(WAYS, CALLERS, 10), (OPERATIONS, OPERATORS, 40), (FAULTS, 1, 1_000)]
            {
                for rng in (0..threads).map(|_| rng.fork()) {
                    scope.spawn(move || self.take_turns(&self.usable(table), pause_ms, rng));
                }
            }
            let is_owed = |time: Duration| self.unmet().is_some() && time < self.plan.time + OVERTIME_MAX;
            while !self.is_over.load(SeqCst) && (began.elapsed() < self.plan.time || is_owed(began.elapsed()))
            {
                thread::sleep(Duration::from_millis(200));
            }
        });
        self.unmet()
    }

    fn take_turns(&self, actions: &[&'static Action], pause_ms: u64, mut rng: Rng) {
        let _stop = SetOnDrop(&self.is_over);
        let history = &self.site.history;
        while !self.is_over.load(SeqCst) {
            let mut dice = Rng::with_seed(self.plan.seed ^ (history.now() / FOCUS_MICROS) << 32);
            let focus = &self.subjects[dice.usize(..self.subjects.len())];
            let is_late = u128::from(history.now()) > self.plan.time.as_micros() / 2;
            let untried = actions.iter().find(|action| is_late && rng.bool() && self.is_untried(action));
            let weighted =
                actions.iter().flat_map(|action| std::iter::repeat_n(action, action.weight as usize));
            // By weight alone, a quota would take minutes on a small machine.
            let counted = rng.choice(self.plan.quota.0).filter(|_| is_late && rng.u8(..4) > 0);
            let owed = actions.iter().find(|action| Some(&action.name) == counted);
            let action =
                untried.or(owed).or_else(|| rng.choice(weighted.collect::<Vec<_>>())).expect("an action");
            let suited: Vec<_> = self.subjects.iter().filter(|subject| action.suits(subject)).collect();
            let subject = if action.suits(focus) && rng.u8(..4) > 0 {
                focus
            } else {
                suited[rng.usize(..suited.len())]
            };
            let mut turn = self.turn(action.name, subject, &mut rng);
            if [LOSE_STORE, PROMOTE_LAGGING, PUT_A_COPY_BACK, KILL_UNFLUSHED, TAKE_A_COPY, REWIND]
                .contains(&action.name)
            {
                let _alone = self.world.write();
                (action.run)(&mut turn);
            } else {
                let _shared = self.world.read();
                (action.run)(&mut turn);
            }
            thread::sleep(Duration::from_millis(rng.u64(..pause_ms)));
        }
    }

    /// Reads everything once more, so that what was acknowledged last is checked too.
    fn end(&self, rng: &mut Rng) {
        for subject in &self.subjects {
            eventually("it is described", || operations::describe(&mut self.turn("describe", subject, rng)));
        }
        let mut turn = self.turn("read rules and tokens", &self.subjects[0], rng);
        eventually("the settings are read", || operations::read_settings(&mut turn));
        for place in 0..2 {
            self.site.history.record("shut down", "", |_| self.site.stop(place, "KILL"));
        }
    }
}

impl Totals {
    fn add(&mut self, calls: &[Call]) {
        self.ids += calls.iter().map(|call| call.ids().len()).sum::<usize>();
        for call in calls.iter().filter(|call| call.ending == Ending::Done) {
            *self.done.entry(call.action).or_default() += 1;
        }
    }

    fn of(&self, table: &[Action]) -> usize {
        let names = table.iter().map(|action| action.name).filter(|name| !READS.contains(name));
        names.filter_map(|name| self.done.get(name)).sum()
    }
}

impl fmt::Display for Totals {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let [draws, changes, faults] = [WAYS, OPERATIONS, FAULTS].map(|table| self.of(table));
        let changes = changes + self.done.get("create").unwrap_or(&0);
        write!(f, "{} IDs in {draws} draws, {changes} changes and {faults} faults: {:?}", self.ids, self.done)
    }
}
