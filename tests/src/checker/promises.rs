//! The promises of docs/sequences.md, checked against a history.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use seqmark_core::{Layout, Options};

use super::history::{Call, Ending, Fact, Holder, Time};
use super::kinds::{Subject, Trait};
use super::settings::Settings;

/// How many of the changes that overlap a breach are shown with it.
const CONTEXT_CALLS_MAX: usize = 12;

/// A promise that was broken, and the calls that show it.
pub struct Breach<'a> {
    pub what: String,
    pub calls: Vec<&'a Call>,
}

type Verdict<'a> = Result<(), Breach<'a>>;

fn breach<'a>(what: impl Into<String>, calls: impl IntoIterator<Item = &'a Call>) -> Verdict<'a> {
    Err(Breach { what: what.into(), calls: calls.into_iter().collect() })
}

pub fn check<'a>(all: &'a [Call], subjects: &[Subject], origin_ms: u64) -> Verdict<'a> {
    for subject in subjects {
        let calls = concerning(all, subject.name, subject.is(Trait::Served));
        let trial =
            Trial { subject, settings: Settings::of(&calls, subject.has_counter()), calls, origin_ms };
        trial.check().map_err(|breach| breach.among(&trial.calls))?;
    }
    for subject in ["rules", "tokens"] {
        let calls = concerning(all, subject, true);
        no_change_is_lost(&calls, &Settings::of(&calls, false))?;
    }
    nothing_is_damaged(all, subjects)
}

fn concerning<'a>(all: &'a [Call], subject: &str, is_in_store: bool) -> Vec<&'a Call> {
    let is_general = |call: &Call| call.subject.is_empty() && (is_in_store || call.facts == [Fact::Skew]);
    all.iter().filter(|call| call.subject == subject || is_general(call)).collect()
}

/// Whether a call is a change or a fault, and so worth showing beside a breach.
fn is_change(call: &Call) -> bool {
    call.ids().is_empty() && !call.detail.is_empty()
}

impl<'a> Breach<'a> {
    /// Adds the last changes and faults that ran during or between its calls.
    fn among(mut self, calls: &[&'a Call]) -> Breach<'a> {
        let began = self.calls.iter().map(|call| call.began).min();
        let ended = self.calls.iter().map(|call| call.ended).max();
        let matters = |other: &&&Call| {
            let is_shown = self.calls.iter().any(|call| std::ptr::eq(*call, **other));
            let meets = Some(other.began) <= ended && began <= Some(other.ended);
            !is_shown && meets && is_change(other)
        };
        let context: Vec<_> = calls.iter().filter(matters).rev().take(CONTEXT_CALLS_MAX).copied().collect();
        self.calls.extend(context);
        self.calls.sort_by_key(|call| call.began);
        self
    }
}

/// Whatever is killed, cut or changed, no store is damaged or goes back.
fn nothing_is_damaged<'a>(all: &'a [Call], subjects: &[Subject]) -> Verdict<'a> {
    for call in all {
        let Some(failure) = call.ending.failure() else { continue };
        let has = |signs: &[&str]| signs.iter().any(|sign| failure.contains(sign));
        let subject = subjects.iter().find(|subject| subject.name == call.subject);
        // A counter that is attached or restored may be behind, a backup has no passwords, and a failover can lose
        // a table that a witness still names.
        let is_excused = (subject.is_some_and(Subject::has_counter)
            && has(&["its row", "is known to have reached", "password", "Access denied", "does not exist"]))
            || (subject.is_some_and(|subject| subject.is(Trait::Misreported)) && has(&["lost commits"]));
        let recovers = |other: &Call| {
            other.began <= call.ended && call.began <= other.ended && other.may_have(&Fact::Recovery)
        };
        let is_excused = is_excused || (has(&["seqmark recover"]) && all.iter().any(recovers));
        if has(&["damaged", "panicked", "lost commits", "store-rewound", "(other)", "other: "]) && !is_excused
        {
            let is_cause = |other: &&Call| other.began < call.began && is_change(other);
            let causes = concerning(all, &call.subject, true).into_iter().filter(is_cause).rev();
            let mut calls: Vec<_> = causes.take(CONTEXT_CALLS_MAX).chain([call]).collect();
            calls.sort_by_key(|call| call.began);
            return breach("a call failed in a way that no fault explains", calls);
        }
    }
    Ok(())
}

/// What a call found in force was the last acknowledged value, or one that may have followed it.
fn no_change_is_lost<'a>(calls: &[&'a Call], settings: &Settings<'a>) -> Verdict<'a> {
    for call in calls {
        for fact in &call.facts {
            if let Fact::Saw(setting, seen) = fact
                && !settings.possible(setting, call.since, call.ended).any(|value| value == seen)
            {
                let what = format!("a change was lost: {setting} was found to be {seen:?}");
                return breach(what, settings.last_before(setting, call.since).into_iter().chain([*call]));
            }
        }
    }
    Ok(())
}

/// A call, and how far on in its sequence a value of it was.
type Mark<'a> = (&'a Call, i128);

struct Trial<'a, 'b> {
    subject: &'b Subject,
    calls: Vec<&'a Call>,
    settings: Settings<'a>,
    origin_ms: u64,
}

impl<'a> Trial<'a, '_> {
    fn check(&self) -> Verdict<'a> {
        if !self.subject.is(Trait::Cycles) {
            self.no_id_is_issued_twice()?;
        }
        self.a_key_keeps_its_number()?;
        self.the_auditor_is_told_the_truth()?;
        if self.subject.is_ordered() && !self.subject.is(Trait::Keyed) {
            self.each_holder_moves_one_way()?;
            self.a_new_block_is_past_all_before_it()?;
            self.no_advance_is_lost()?;
            self.the_tidemark_covers_what_was_issued()?;
        }
        self.ids_keep_to_the_definition()?;
        no_change_is_lost(&self.calls, &self.settings)
    }

    fn draws(&self) -> impl Iterator<Item = &'a Call> {
        self.calls.iter().copied().filter(|call| !call.ids().is_empty())
    }

    fn mark(&self, call: &'a Call, id: i64) -> Mark<'a> {
        (call, self.subject.progress(id))
    }

    fn first(&self, call: &'a Call) -> Mark<'a> {
        self.mark(call, call.ids()[0])
    }

    fn last(&self, call: &'a Call) -> Mark<'a> {
        self.mark(call, call.ids()[call.ids().len() - 1])
    }

    fn marks(&self, value: fn(&Fact) -> Option<i64>) -> Vec<Mark<'a>> {
        let done = self.calls.iter().filter(|call| call.ending == Ending::Done);
        done.filter_map(|call| Some(self.mark(call, call.facts.iter().find_map(value)?))).collect()
    }

    /// Whether a call with one of these facts can have taken effect between two others.
    fn can_part(&self, facts: &[Fact], a: &Call, b: &Call) -> bool {
        let (from, to) = (a.since.min(b.since), a.ended.max(b.ended));
        let parts = |call: &&Call| call.began <= to && call.settled() >= from;
        self.calls.iter().any(|call| parts(call) && facts.iter().any(|fact| call.may_have(fact)))
    }

    /// Checks that each of `later` is past all of `earlier` that had ended by its time, unless one of
    /// the `excuses` came between.
    fn is_onward(
        &self,
        what: &str,
        mut earlier: Vec<Mark<'a>>,
        later: impl IntoIterator<Item = (Mark<'a>, Time)>,
        excuses: &[Fact],
    ) -> Verdict<'a> {
        earlier.sort_by_key(|(call, _)| call.ended);
        let mut furthest: Vec<Mark> = Vec::new();
        for mark in &earlier {
            furthest.push(furthest.last().copied().filter(|before| before.1 >= mark.1).unwrap_or(*mark));
        }
        for ((call, progress), time) in later {
            let ended = earlier.partition_point(|(call, _)| call.ended < time);
            if let Some((before, reached)) = furthest[..ended].last()
                && *reached >= progress
                && !self.can_part(excuses, before, call)
            {
                return breach(what, [before, call]);
            }
        }
        Ok(())
    }

    fn no_id_is_issued_twice(&self) -> Verdict<'a> {
        let mut all: Vec<_> =
            self.draws().flat_map(|call| call.ids().iter().map(move |id| (*id, call))).collect();
        all.sort_by_key(|(id, _)| *id);
        for pair in all.windows(2) {
            let [(id, a), (twin, b)] = [pair[0], pair[1]];
            let is_retry = a.key().is_some() && a.key() == b.key();
            if id == twin && !is_retry && !self.can_part(&[Fact::Reuse], a, b) {
                return breach(format!("the ID {id} was issued twice"), [a, b]);
            }
        }
        Ok(())
    }

    /// Each later answer to a key, and each later listing, has the number that it was given.
    fn a_key_keeps_its_number(&self) -> Verdict<'a> {
        let mut given: BTreeMap<&str, &Call> = BTreeMap::new();
        for (call, key) in self.draws().filter_map(|call| Some((call, call.key()?))) {
            if let Some(before) = given.insert(key, call)
                && before.ids() != call.ids()
                && !self.can_part(&[Fact::Loss], before, call)
            {
                return breach(format!("the key {key} got a second number"), [before, call]);
            }
        }
        for listing in &self.calls {
            let [Fact::Listed(listed, dates), ..] = &listing.facts[..] else { continue };
            let is_due = |call: &Call| {
                let is_within = |dates: &RangeInclusive<_>| matches!(call.facts.last(), Some(Fact::Dated(date)) if dates.contains(date));
                call.ended < listing.began && dates.as_ref().is_none_or(is_within)
            };
            for (key, call) in given.iter().filter(|(_, call)| is_due(call)) {
                if listed.get(*key) != call.ids().first() && !self.can_part(&[Fact::Loss], call, listing) {
                    return breach(format!("the ledger lacks the key {key}"), [*call, listing]);
                }
            }
        }
        Ok(())
    }

    /// Each later listing has an advance's reason, and reconciling knows each number that was given.
    fn the_auditor_is_told_the_truth(&self) -> Verdict<'a> {
        for audit in &self.calls {
            let is_denied = |call: &Call| match (audit.facts.last(), call.facts.first()) {
                (Some(Fact::Reasons(all)), Some(Fact::Reason(reason))) => {
                    call.ended < audit.began && !all.contains(reason)
                }
                (Some(Fact::Unknown(all)), Some(Fact::Issued(ids))) => ids.iter().any(|id| all.contains(id)),
                _ => false,
            };
            if matches!(audit.facts.last(), Some(Fact::Reasons(_) | Fact::Unknown(_)))
                && let Some(call) = self
                    .calls
                    .iter()
                    .find(|call| is_denied(call) && !self.can_part(&[Fact::Loss], call, audit))
            {
                return breach("the ledger denies what was done", [*call, audit]);
            }
        }
        Ok(())
    }

    fn each_holder_moves_one_way(&self) -> Verdict<'a> {
        const WHAT: &str = "a holder's IDs went back";
        let mut holders: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for call in self.draws() {
            let is_ordered = call.ids().iter().map(|id| self.subject.progress(*id)).is_sorted();
            if !is_ordered && !self.can_part(&[Fact::Reuse], call, call) {
                return breach(WHAT, [call]);
            }
            holders.entry(call.holder).or_default().push(call);
        }
        holders.values().try_for_each(|calls| {
            let later = calls.iter().map(|call| (self.first(call), call.began));
            self.is_onward(WHAT, calls.iter().map(|call| self.last(call)).collect(), later, &[Fact::Reuse])
        })
    }

    /// Each draw's first ID, with a time before which it cannot have been reserved. At block size 1
    /// nothing is held, so that is when the call began.
    fn reserved(&self) -> impl Iterator<Item = (Mark<'a>, Time)> {
        self.draws().map(|call| {
            let holds = matches!(call.holder, Some(Holder::Shard(_)))
                || self.settings.possible("block_size", call.since, call.ended).any(|size| size != "1");
            (self.first(call), if holds { call.since } else { call.began })
        })
    }

    fn a_new_block_is_past_all_before_it(&self) -> Verdict<'a> {
        let issued = self.draws().map(|call| self.last(call)).collect();
        self.is_onward("a later draw got an earlier ID", issued, self.reserved(), &[Fact::Reuse])
    }

    fn no_advance_is_lost(&self) -> Verdict<'a> {
        const WHAT: &str = "an advance was lost";
        let floors = self.marks(|fact| if let Fact::Floor(id) = fact { Some(*id) } else { None });
        let passed: Vec<_> = floors.into_iter().map(|(call, floor)| (call, floor - 1)).collect();
        let ours = self.reserved().filter(|((call, _), _)| call.holder != Some(Holder::Outsider));
        self.is_onward(WHAT, passed.clone(), ours, &[Fact::Reuse])?;
        // The server that takes a change drops its block at once.
        [0, 1].map(|place| Some(Holder::Server(place))).into_iter().try_for_each(|server| {
            let taken = passed.iter().filter(|(call, _)| call.holder == server).copied().collect();
            let served = self.draws().filter(|call| call.holder == server);
            self.is_onward(WHAT, taken, served.map(|call| (self.first(call), call.began)), &[Fact::Reuse])
        })
    }

    fn the_tidemark_covers_what_was_issued(&self) -> Verdict<'a> {
        let seen = self.marks(|fact| if let Fact::Tidemark(id) = fact { Some(*id) } else { None });
        let later = || seen.iter().map(|(call, tidemark)| ((*call, tidemark + 1), call.began));
        let issued =
            self.draws().filter(|call| call.holder != Some(Holder::Outsider)).map(|call| self.last(call));
        // A bound that a backup brings back caps the tidemark that is shown.
        let excuses =
            if self.subject.is(Trait::Bounded) { &[Fact::Reuse, Fact::Loss][..] } else { &[Fact::Reuse] };
        self.is_onward("an ID was issued that the store does not have", issued.collect(), later(), excuses)?;
        self.is_onward("the tidemark went back", seen.clone(), later(), excuses)
    }

    fn ids_keep_to_the_definition(&self) -> Verdict<'a> {
        let skews = self.calls.iter().filter(|call| call.may_have(&Fact::Skew));
        let clocks_were_right_until = skews.map(|call| call.began).min().unwrap_or(Time::MAX);
        let (start, stride) = (self.subject.start(), self.subject.stride());
        let bits = if self.subject.is(Trait::Narrow) { 53 } else { 63 };
        let layout = Layout::default()
            .with(&Options { bits: Some(bits), ..Options::default() })
            .expect("a known layout");
        for call in self.draws() {
            let bound = |setting| {
                self.settings
                    .possible(setting, call.since, call.ended)
                    .filter_map(|value| value.parse::<i64>().ok())
            };
            let bounds = bound("min").min().unwrap_or(i64::MAX)..=bound("max").max().unwrap_or(i64::MIN);
            // A block begins half a second back at most, and is held for one.
            let times = self.origin_ms + call.began / 1_000 - 2_000..=self.origin_ms + call.ended / 1_000 + 2;
            let is_timely = |id| layout.decode(id).is_ok_and(|parts| times.contains(&parts.at_ms));
            for id in call.ids() {
                let what = match () {
                    () if !bounds.contains(id) => "outside the bounds",
                    () if !self.subject.is(Trait::Cycles) && (id - start) % stride != 0 => "off the step",
                    () if self.subject.is(Trait::Timed)
                        && call.ended < clocks_were_right_until
                        && !is_timely(*id) =>
                    {
                        "not of its time"
                    }
                    () => continue,
                };
                return breach(format!("the ID {id} is {what}"), [call]);
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::checker::kinds::KINDS;

    /// The verdict on calls that each take one tick. `@N` says since when a draw's block can be held.
    fn verdict(lines: &str) -> String {
        let call = |(place, line): (u64, &str)| {
            let (line, since) =
                line.split_once(" @").map_or((line, place), |(line, at)| (line, at.parse().unwrap()));
            let (line, ending) = match line.strip_suffix('?') {
                Some(line) => (line, Ending::InDoubt("cut".into())),
                None => (line, Ending::Done),
            };
            let mut facts = Vec::new();
            let fact = match line.split(' ').collect::<Vec<_>>()[..] {
                ["draw", ref ids @ ..] => Fact::Issued(ids.iter().map(|id| id.parse().unwrap()).collect()),
                ["set", setting, value] => Fact::Set(setting.into(), value.into()),
                ["saw", setting, value] => Fact::Saw(setting.into(), value.into()),
                ["tidemark", id] => Fact::Tidemark(id.parse().unwrap()),
                ["advance", id] => Fact::Floor(id.parse().unwrap()),
                ["key", key, id] => {
                    facts.push(Fact::Key(key.into()));
                    Fact::Issued(vec![id.parse().unwrap()])
                }
                ["list", key, id] => Fact::Listed([(key.into(), id.parse().unwrap())].into(), None),
                ["reason", reason] => Fact::Reason(reason.into()),
                ["reasons", reason] => Fact::Reasons([reason.into()].into()),
                ["unknown", id] => Fact::Unknown([id.parse().unwrap()].into()),
                ["restart"] => Fact::Reuse,
                ["restore"] => Fact::Restore,
                _ => panic!("{line}"),
            };
            Call {
                action: "test",
                detail: String::new(),
                subject: "auto".into(),
                holder: Some(Holder::Turn(since)),
                since: 2 * since,
                began: 2 * place,
                ended: 2 * place + 1,
                facts: [facts, vec![fact]].concat(),
                ending,
            }
        };
        let lines = format!("set min 1, set max 99, set exists true, set block_size auto, {lines}");
        let calls: Vec<_> = (0..).zip(lines.split(", ")).map(call).collect();
        let (name, traits, _) = KINDS[0];
        let traits = if lines.contains("key") { &[Trait::Served, Trait::Keyed] } else { traits };
        let options = seqmark_core::Options { step: Some(2), ..Default::default() };
        check(&calls, &[Subject::new(name, traits, options, 0)], 10_000)
            .err()
            .map_or("ok".into(), |breach| breach.what)
    }

    #[test]
    fn each_promise_is_told_from_its_exceptions() {
        for (history, expected) in [
            ("draw 1 3, draw 3", "the ID 3 was issued twice"),
            ("draw 1 3, restart, draw 3", "ok"),
            ("restart, draw 1 3, draw 3", "the ID 3 was issued twice"),
            ("draw 5 @0, draw 3 @0", "a holder's IDs went back"),
            ("key a 1, key a 1, key b 3, list a 1", "the ledger lacks the key b"),
            ("key a 1, key a 1, list a 1, key b 3", "ok"),
            ("reason pad, reasons pad, draw 1, unknown 3", "ok"),
            ("reason pad, reasons other", "the ledger denies what was done"),
            ("draw 1, unknown 1", "the ledger denies what was done"),
            ("key a 1, key b 1", "the ID 1 was issued twice"),
            ("key a 1, key a 3", "the key a got a second number"),
            ("draw 5 3", "a holder's IDs went back"),
            ("draw 5, draw 3 @0", "ok"),
            ("draw 5, draw 3", "a later draw got an earlier ID"),
            ("draw 1, draw 7, draw 3 @4", "ok"),
            ("set block_size 1, draw 1, draw 7, draw 3 @5", "a later draw got an earlier ID"),
            ("advance 9, draw 7", "an advance was lost"),
            ("advance 9?, draw 7", "ok"),
            ("advance 9, draw 7 @0", "ok"),
            ("draw 5, tidemark 3", "an ID was issued that the store does not have"),
            ("draw 5, tidemark 5, tidemark 5", "ok"),
            ("tidemark 7, tidemark 5", "the tidemark went back"),
            ("draw 4", "the ID 4 is off the step"),
            ("set max 9, draw 11", "the ID 11 is outside the bounds"),
            ("set max 9, saw max 99", "a change was lost: max was found to be \"99\""),
            ("set max 9?, saw max 99, saw max 9", "ok"),
            ("set max 9, restore, saw max 99", "a change was lost: max was found to be \"99\""),
            ("set max 9, set exists false, restore, saw max 99", "ok"),
        ] {
            assert_eq!(verdict(history), expected, "{history}");
        }
    }
}
