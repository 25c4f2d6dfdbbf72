//! What operators do. A new operation is a row of [`OPERATIONS`], and a function that makes the
//! call and says what it promises.

use crate::in_memory::InMemory;
use anyhow::Result;
use fastrand::Rng;
use seqmark_api::{Dismissal, ImportSource, Operations, Role, Token};
use seqmark_core::{
    Admin, Change, Code, Count, Counter, Definition, Import, MarginFor, Options, Pattern, Position, Recovery,
    Request, Reserve, Rule, Rules, Target,
};

use super::history::{Call, Fact, Holder};
use super::kinds::Trait::*;
use super::kinds::{FAR, sized};
use super::settings::{EXISTS, PAUSED};
use super::site::Site;
use super::turn::{Action, Turn, action};
use super::{auditing, edits, numbers, supplies};
use crate::{eventually, name};

pub const OPERATIONS: &[Action] = &[
    action("describe", 20, &[], describe),
    action("alter", 6, &[], alter),
    action("reshape", 6, &[Reshaped], reshape),
    action("move a bound", 6, &[Bounded], move_bound),
    action("advance", 12, &[Advanced], advance),
    action("pause and resume", 2, &[Removed], pause_and_resume),
    action("restart", 1, &[Restarted], restart),
    action("attach a counter", 12, &[Roams], attach),
    action("give up a counter", 8, &[Roams], give_up),
    action("set a counter again", 3, &[Roams], set_again),
    action("delete", 4, &[Removed], delete),
    action("delete and undelete", 3, &[Removed], edits::delete_and_undelete),
    action("alter many", 4, &[Served], edits::alter_many),
    action(edits::APPLY, 3, &[Removed], edits::apply),
    action("stock a supply", 8, &[Supplied], supplies::stock),
    action("void", 3, &[Keyed], numbers::void),
    action("read a ledger", 3, &[Keyed], auditing::read_ledger),
    action("list by date", 3, &[Keyed], auditing::list_by_date),
    action("reconcile", 3, &[Keyed], auditing::reconcile),
    action("advance with a reason", 3, &[Keyed], numbers::advance_with_reason),
    action("close and reopen", 2, &[Keyed], numbers::close_and_reopen),
    action("change a reset", 1, &[Fiscal], numbers::change_reset),
    action("advance past a number", 2, &[Fiscal], numbers::advance_past_number),
    action("import", 4, &[Advanced], import),
    action("import many", 1, &[Advanced], import_many),
    action("recover", 1, &[Served], recover),
    action("prune", 1, &[Served], prune),
    action("dismiss a false rewind", 4, &[Misreported], dismiss_false_rewind),
    action("back up", 1, &[Served], back_up),
    action("restore", 1, &[Served], restore),
    action("set rules", 2, &[Served], set_rules),
    action("make or revoke a token", 2, &[Served], change_token),
    action("read rules and tokens", 2, &[Served], read_settings),
];

/// Those that change nothing.
pub const READS: [&str; 6] =
    ["describe", "read a ledger", "list by date", "reconcile", "back up", "read rules and tokens"];

pub const TOKENS: [&str; 3] = ["red", "green", "blue"];

/// The settings that are followed. The start is not, since a native counter brings its own.
const FOLLOWED: [&str; 6] = ["step", "min", "max", "block_size", "description", "counter"];

fn followed(definition: &Definition, fact: fn(String, String) -> Fact) -> Vec<Fact> {
    let fields = definition.fields(&[]).into_iter().filter(|(setting, _)| FOLLOWED.contains(setting));
    fields
        .chain([(EXISTS, "true".into()), (PAUSED, definition.paused.to_string())])
        .map(|(setting, value)| fact(setting.into(), value))
        .collect()
}

/// What creating a sequence with these options sets.
pub fn created(options: &Options, fact: fn(String, String) -> Fact) -> Vec<Fact> {
    // An import can ask for what its kind cannot have, and then creates nothing.
    Definition::new(options).map(|definition| followed(&definition, fact)).unwrap_or_default()
}

pub fn altered(options: &Options) -> Vec<Fact> {
    let number = |number: Option<i64>| number.map(|number| number.to_string());
    let values = [
        number(options.step),
        number(options.min),
        number(options.max),
        options.block_size.map(|size| size.to_string()),
        options.description.clone(),
        options.counter.as_ref().map(|counter| counter.as_ref().map(ToString::to_string).unwrap_or_default()),
    ];
    FOLLOWED
        .into_iter()
        .zip(values)
        .filter_map(|(setting, value)| Some(Fact::Set(setting.into(), value?)))
        .collect()
}

/// The store itself, or one of the servers.
fn any_door(site: &Site, call: &mut Call, rng: &mut Rng) -> Box<dyn Operations> {
    match rng.usize(..3) {
        2 => Box::new(site.store()),
        place => {
            call.holder = Some(Holder::Server(place));
            Box::new(site.client(&site.url(place)))
        }
    }
}

impl Turn<'_> {
    pub fn manage<T>(&mut self, work: impl FnOnce(&dyn Admin, &mut Call) -> Result<T>) -> Option<T> {
        let (site, is_in_folder) = (self.site, self.subject.is(InFolder));
        self.call(|call, rng| {
            if is_in_folder { work(&site.folder(), call) } else { work(&*any_door(site, call, rng), call) }
        })
    }

    pub fn operate<T>(
        &mut self,
        subject: &str,
        work: impl FnOnce(&dyn Operations, &mut Call) -> Result<T>,
    ) -> Option<T> {
        let site = self.site;
        self.call_about(subject, |call, rng| work(&*any_door(site, call, rng), call))
    }

    /// Makes a change that promises these facts, beside the settings that it gives.
    pub fn change(&mut self, change: &Change, promised: Option<Fact>) -> Option<()> {
        let sequence = name(self.subject.name);
        self.manage(|store, call| {
            call.facts = match change {
                Change::Create(options) => created(options, Fact::Set),
                Change::Alter { options, .. } => altered(options),
                Change::Delete => vec![Fact::Set(EXISTS.into(), "false".into())],
                _ => Vec::new(),
            };
            call.facts.extend(promised);
            call.detail = format!("{} {:?}", change.verb(), call.facts);
            Ok(store.change(&sequence, change).map(drop)?)
        })
    }

    pub fn alter(&mut self, options: Options) -> Option<()> {
        self.change(&Change::Alter { options, version: None }, None)
    }

    fn pause(&mut self, is_paused: bool) -> Option<()> {
        let (sequence, is_forced) = (name(self.subject.name), self.action == RESUME);
        self.manage(|store, call| {
            call.detail = format!("paused={is_paused}");
            call.facts = vec![Fact::Set(PAUSED.into(), is_paused.to_string())];
            let change = if is_forced { resuming_anyway() } else { Change::pausing(is_paused) };
            Ok(store.change(&sequence, &change).map(drop)?)
        })
    }

    /// A value on the sequence's progression, from a little behind its next ID to some way ahead.
    /// One that is missing is created again first.
    pub fn nearby(&mut self) -> Option<i64> {
        let (site, subject) = (self.site, self.subject);
        let found = self.prepare(|_| {
            let store: &dyn Admin = if subject.is(InFolder) { &site.folder() } else { &site.store() };
            Ok(store.describe(&name(subject.name)).map(Some).or_else(|error| match error.code {
                Code::NotFound => Ok(None),
                _ => Err(error),
            })?)
        })?;
        let Some(sequence) = found else { return self.create().and(None) };
        let (start, stride) = (subject.start(), subject.stride());
        let reached = sequence.next.or(sequence.tidemark).unwrap_or(start);
        Some(start + ((reached - start) / stride + self.rng.i64(-100..400)) * stride)
    }

    fn create(&mut self) -> Option<()> {
        let mut turn = Turn { action: "create", rng: self.rng.fork(), ..*self };
        // One that was deleted before it was resumed still has the mark of a recovery that could not read its counter.
        let allow_reuse = self.subject.has_counter();
        turn.change(&Change::Create(Options { allow_reuse, ..self.subject.options.clone() }), None)
    }
}

pub fn describe(turn: &mut Turn) -> Option<()> {
    let sequence = name(turn.subject.name);
    turn.manage(|store, call| {
        call.facts = match store.describe(&sequence) {
            Err(error) if error.code == Code::NotFound => vec![Fact::Saw(EXISTS.into(), "false".into())],
            Err(error) => return Err(error.into()),
            Ok(found) => {
                call.detail = format!("with the tidemark at {:?}", found.tidemark);
                followed(&found.definition, Fact::Saw)
                    .into_iter()
                    .chain(found.tidemark.map(Fact::Tidemark))
                    .collect()
            }
        };
        Ok(())
    })
}

fn alter(turn: &mut Turn) -> Option<()> {
    let nearby = turn.nearby()?;
    // A start below 1 would widen a default min.
    let is_inside = nearby > 0 || turn.subject.options.min.is_some();
    let start = (turn.subject.is(Advanced) && is_inside && turn.rng.bool()).then_some(nearby);
    let description = Some(turn.rng.u64(..).to_string());
    turn.alter(Options { start, description, ..Options::default() })
}

fn reshape(turn: &mut Turn) -> Option<()> {
    let step = turn.rng.bool().then(|| turn.subject.stride() * turn.rng.i64(1..4));
    let size = turn.rng.u64(..4).pow(3);
    turn.alter(sized(size, Options { step, ..Options::default() }))
}

fn move_bound(turn: &mut Turn) -> Option<()> {
    let direction = turn.subject.stride().signum();
    let end = if turn.rng.u8(..3) == 0 { FAR * direction } else { turn.nearby()? };
    let (min, max) = if direction > 0 { (None, Some(end)) } else { (Some(end), None) };
    turn.alter(Options { min, max, ..Options::default() })
}

fn advance(turn: &mut Turn) -> Option<()> {
    let (value, direction) = (turn.nearby()? + turn.rng.i64(0..3), turn.subject.stride().signum());
    let (target, floor) =
        if turn.rng.bool() { (Target::To(value), value) } else { (Target::Past(value), value + direction) };
    turn.change(&Change::Advance(target), Some(Fact::Floor(floor)))
}

/// Nothing is reserved in between, unless someone else resumes it or makes it anew.
fn pause_and_resume(turn: &mut Turn) -> Option<()> {
    let sequence = name(Some(turn.subject).filter(|subject| subject.is(Served))?.name);
    turn.pause(true);
    let site = turn.site;
    site.history.record("draw while paused", turn.subject.name, |call| {
        call.holder = Some(Holder::Turn(u64::MAX - call.began));
        let drawn = site.store().reserve(&Request::exactly(sequence.clone(), Count::ONE))?;
        call.facts =
            vec![Fact::Issued(vec![drawn.position().tidemark]), Fact::Saw(PAUSED.into(), "false".into())];
        Ok(())
    });
    turn.pause(false)
}

fn restart(turn: &mut Turn) -> Option<()> {
    let at = turn.nearby()? - 500 * turn.subject.stride();
    turn.change(&Change::Restart { at: Some(at), allow_reuse: true }, Some(Fact::Reuse))
}

/// Gives the sequence a counter, or moves it to another.
fn attach(turn: &mut Turn) -> Option<()> {
    let (site, subject, next) = (turn.site, turn.subject, turn.nearby()?);
    let counter = turn.prepare(|rng| site.any_counter(subject, next, rng))?;
    let block_size = subject.options.block_size;
    turn.alter(Options { counter: Some(Some(counter)), block_size, ..Options::default() })
}

fn give_up(turn: &mut Turn) -> Option<()> {
    turn.alter(Options { counter: Some(None), ..Options::default() })
}

/// Gives a counter its password. One that came from a backup has none, and until it can be read
/// again it can be neither moved nor given up.
fn set_again(turn: &mut Turn) -> Option<()> {
    let (site, subject) = (turn.site, turn.subject);
    let found = turn.prepare(|_| Ok(site.store().describe(&name(subject.name))?))?;
    let counter = found.definition.kind.counter()?.clone();
    let mut whole =
        Counter::at(&counter.url().replace("//seqmark@", "//seqmark:s3cret@"), counter.kind, &counter.table);
    (whole.column, whole.key_column, whole.key) = (counter.column, counter.key_column, counter.key);
    let (counter, block_size) = (Some(Some(whole)), subject.options.block_size);
    let options = Options { counter, block_size, ..Options::default() };
    turn.change(&Change::Alter { options, version: Some(found.version) }, None)
}

/// Deletes the sequence, and as a rule creates it again at once.
fn delete(turn: &mut Turn) -> Option<()> {
    turn.change(&Change::Delete, None)?;
    if turn.rng.u8(..3) > 0 { turn.create() } else { Some(()) }
}

fn import(turn: &mut Turn) -> Option<()> {
    import_with(turn, 0)
}

/// More than one commit takes, and so a job.
fn import_many(turn: &mut Turn) -> Option<()> {
    // Seldom, since each is slow.
    (turn.site.history.done(turn.action) == 0 || turn.rng.u8(..8) == 0).then(|| import_with(turn, 510))?
}

fn import_with(turn: &mut Turn, others: usize) -> Option<()> {
    let subject = Some(turn.subject).filter(|subject| subject.is(Served))?;
    let next = if turn.rng.u8(..4) == 0 { subject.start() } else { turn.nearby()? };
    let margin = turn.rng.i64(0..3) * 25;
    let import = Import { name: name(subject.name), options: subject.options.clone(), next: Some(next) };
    turn.operate(subject.name, |store, call| {
        call.detail = format!("at {next}, with a margin of {margin}");
        call.facts = if subject.is(Removed) { created(&import.creation(), Fact::MaySet) } else { Vec::new() };
        call.facts
            .extend([Fact::Set(EXISTS.into(), "true".into()), Fact::Floor(next + margin * subject.stride())]);
        let other = |place| Import::counting_from(name(&format!("other{place}")), Some(1));
        let imports: Vec<_> = [import].into_iter().chain((0..others).map(other)).collect();
        let source: ImportSource = &mut |take| imports.iter().cloned().try_for_each(take);
        Ok(store.import_from(source, margin.unsigned_abs(), false, &mut |_| Ok(()))?)
    })
}

/// A holder claims IDs that nobody has had, and an admin takes back its token's reports. Those include
/// any that an earlier turn failed to dismiss.
fn dismiss_false_rewind(turn: &mut Turn) -> Option<()> {
    let (site, sequence) = (turn.site, name(turn.subject.name));
    let seen = Some(Position { generation: 0, tidemark: turn.nearby()? + 100_000 * turn.subject.stride() });
    let request = Request { seen, ..Request::exactly(sequence.clone(), Count::ONE) };
    turn.prepare(|rng| Ok(site.client(&site.urls(rng)).reserve(&request)?));
    turn.operate(turn.subject.name, |store, call| {
        call.detail = format!("at {seen:?}");
        Ok(store.dismiss_rewinds(&Dismissal::new(Some(&sequence), Some(&name("env:admin")))).map(drop)?)
    })
}

pub fn back_up(turn: &mut Turn) -> Option<()> {
    let backup = turn.operate("", |store, _| Ok(store.backup()?))?;
    turn.site.backups.lock().ok().map(|mut backups| backups.push(backup))
}

fn restore(turn: &mut Turn) -> Option<()> {
    let backup = turn.rng.choice(turn.site.backups.lock().ok()?.iter())?.clone();
    // With a margin, it would take a recovery that is under way for a store that needs one.
    let alone = turn.site.recovering.try_lock().ok().filter(|_| turn.rng.bool());
    let margin = alone.as_ref().map(|_| turn.rng.u64(1..30));
    turn.operate("", |store, call| {
        (call.detail, call.facts) = (format!("with the margin {margin:?}"), vec![Fact::Restore]);
        Ok(store.restore(&backup, margin).map(drop)?)
    })
}

/// The operator's step after a recovery that could not read a counter.
const RESUME: &str = "resume";

pub fn resuming_anyway() -> Change {
    Change::alter(Options { paused: Some(false), allow_reuse: true, ..Options::default() })
}

/// Until it succeeds, since the store refuses every draw after one that fails. Two at once would each
/// end the other.
fn recover(turn: &mut Turn) -> Option<()> {
    (turn.site.history.done(turn.action) == 0 || turn.rng.u8(..8) == 0).then_some(())?;
    let (site, mut margin) = (turn.site, || turn.rng.u64(1..30));
    let margins_for = vec![MarginFor { pattern: Pattern::parse("*").ok()?, margin: margin() }];
    let recovery = Recovery { margins_for, allows_exhaustion: true, ..margin().into() };
    let _alone = site.recovering.try_lock().ok()?;
    turn.call_about("", |call, rng| {
        (call.detail, call.facts) =
            (format!("with the margins {}", recovery.margins()), vec![Fact::Recovery]);
        let tell = |error: &_| eprintln!("not recovered yet: {error}");
        eventually("the store is recovered", || {
            any_door(site, call, rng).recover(&recovery).inspect_err(tell).ok()
        });
        Ok(())
    })?;
    // Nothing was lost, so those whose counters it could not read can just go on.
    for subject in turn.subjects.iter().filter(|subject| subject.has_counter()) {
        Turn { action: RESUME, subject, rng: turn.rng.fork(), ..*turn }.pause(false);
    }
    Some(())
}

fn prune(turn: &mut Turn) -> Option<()> {
    turn.operate("", |store, _| Ok(store.prune(jiff::Timestamp::now()).map(drop)?))
}

/// The rule's start tells one change from another.
pub fn set_rules(turn: &mut Turn) -> Option<()> {
    let rule = Rule::new(Pattern::parse("made").ok()?, turn.rng.u8(..4) > 0).with(
        Some(turn.rng.i64(1..5_000)),
        None,
        None,
    );
    let ledgers = turn.subjects.iter().filter(|subject| subject.is(Autocreated) && subject.is(Keyed));
    let ledgers = ledgers
        .filter_map(|each| Rule::new(Pattern::parse(each.name).ok()?, true).with_options(&each.options).ok());
    turn.operate("rules", |store, call| {
        call.facts = vec![Fact::Set("start".into(), rule.start.to_string())];
        Ok(store
            .set_rules(&Rules { list: [rule].into_iter().chain(ledgers).collect(), version: None })
            .map(drop)?)
    })
}

fn change_token(turn: &mut Turn) -> Option<()> {
    let (token, is_made) = (turn.rng.choice(TOKENS)?, turn.rng.bool());
    turn.operate("tokens", |store, call| {
        call.facts = vec![Fact::Set(token.into(), is_made.to_string())];
        let made = || store.create_token(&Token::new(token, Role::Viewer, &[])).map(drop);
        Ok(if is_made { made() } else { store.revoke_token(&name(token)) }?)
    })
}

pub fn read_settings(turn: &mut Turn) -> Option<()> {
    turn.operate("rules", |store, call| {
        let ours = store.rules()?.list.into_iter().find(|rule| rule.pattern.as_str() == "made");
        call.facts =
            vec![Fact::Saw("start".into(), ours.map(|rule| rule.start.to_string()).unwrap_or_default())];
        Ok(())
    })?;
    turn.operate("tokens", |store, call| {
        let listed = store.tokens()?;
        let saw =
            |token: &str| Fact::Saw(token.into(), listed.iter().any(|each| each.name == token).to_string());
        call.facts = TOKENS.map(saw).into();
        Ok(())
    })
}
