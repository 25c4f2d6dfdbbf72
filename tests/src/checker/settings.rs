//! Which values a setting can have had at a time, given changes that overlap or are in doubt.

use std::collections::{BTreeMap, BTreeSet};

use super::history::{Call, Ending, Fact, Time};

/// The setting that is `true` unless a sequence is deleted.
pub const EXISTS: &str = "exists";
/// The setting that is `true` while a sequence is paused.
pub const PAUSED: &str = "paused";

struct Write<'a> {
    call: &'a Call,
    value: &'a str,
    is_certain: bool,
    /// The first change that certainly came after it.
    replaced_by: Option<&'a Call>,
}

/// Every write to one subject's settings, by setting.
pub struct Settings<'a>(BTreeMap<&'a str, Vec<Write<'a>>>);

impl<'a> Settings<'a> {
    pub fn of(calls: &[&'a Call], has_counter: bool) -> Settings<'a> {
        let mut settings = Settings(BTreeMap::new());
        for call in calls.iter().filter(|call| !matches!(call.ending, Ending::Refused(_))) {
            for fact in &call.facts {
                if let Fact::Set(setting, value) | Fact::MaySet(setting, value) = fact {
                    let is_certain = call.ending == Ending::Done && matches!(fact, Fact::Set(..));
                    let write = Write { call, value, is_certain, replaced_by: None };
                    settings.0.entry(setting).or_default().push(write);
                }
            }
        }
        // A recovery pauses a sequence whose counter it cannot read.
        let recovers = |call: &&&Call| {
            has_counter && [Fact::Recovery, Fact::Loss].iter().any(|fact| call.may_have(fact))
        };
        for call in calls.iter().filter(recovers) {
            let write = Write { call, value: "true", is_certain: false, replaced_by: None };
            settings.0.entry(PAUSED).or_default().push(write);
        }
        calls.iter().filter(|call| call.may_have(&Fact::Loss)).for_each(|loss| settings.bring_back(loss));
        settings.link();
        // A restore leaves alone the definition of a sequence that is there.
        let revives = |call: &&&Call| {
            call.may_have(&Fact::Restore)
                && (!settings.0.contains_key(EXISTS)
                    || settings.possible(EXISTS, call.began, call.settled()).any(|value| value == "false"))
        };
        let restores: Vec<_> = calls.iter().filter(revives).collect();
        restores.into_iter().for_each(|restore| settings.bring_back(restore));
        settings.link();
        settings
    }

    fn bring_back(&mut self, call: &'a Call) {
        for writes in self.0.values_mut() {
            let earlier: BTreeSet<_> = writes
                .iter()
                .filter(|write| write.call.began <= call.began)
                .map(|write| write.value)
                .collect();
            writes.extend(earlier.into_iter().map(|value| Write {
                call,
                value,
                is_certain: false,
                replaced_by: None,
            }));
        }
    }

    fn link(&mut self) {
        for writes in self.0.values_mut() {
            let certain: Vec<_> =
                writes.iter().filter(|write| write.is_certain).map(|write| write.call).collect();
            for write in writes {
                let later = certain.iter().filter(|later| later.began > write.call.settled());
                write.replaced_by = later.min_by_key(|later| later.ended).copied();
            }
        }
    }

    /// The values that can have been in force at some moment between two times.
    pub fn possible(&self, setting: &str, from: Time, to: Time) -> impl Iterator<Item = &'a str> {
        let stands = move |write: &&Write| {
            write.call.began <= to && write.replaced_by.is_none_or(|later| later.ended >= from)
        };
        self.0.get(setting).into_iter().flatten().filter(stands).map(|write| write.value)
    }

    /// The last change of a setting that was acknowledged before a time.
    pub fn last_before(&self, setting: &str, time: Time) -> Option<&'a Call> {
        let certain = self.0.get(setting)?.iter().filter(|write| write.is_certain).map(|write| write.call);
        certain.filter(|call| call.ended < time).max_by_key(|call| call.began)
    }
}
