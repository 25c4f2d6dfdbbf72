//! Telling the store of this server's health and callers, and hearing what tokens have spent elsewhere.

use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use seqmark_core::{Name, Result};
use seqmark_records::{Memos, ServerReport, Tallies, Tally};

use crate::state::State;

/// A server with nothing new to tell reports this often.
const IDLE_EVERY: Duration = Duration::from_secs(8);

pub(crate) struct Reporter {
    report: ServerReport,
    tallies: Tallies,
    /// The store lacks some of the tallies.
    has_new_tallies: bool,
    /// What the store has, and when it was saved.
    saved: Option<(ServerReport, Instant)>,
    counted: Instant,
    /// By server, what each token had spent there. `None` before the first look, which is all old news.
    heard: Option<HashMap<String, BTreeMap<String, u64>>>,
}

fn this_second() -> Timestamp {
    Timestamp::from_second(Timestamp::now().as_second()).unwrap_or_default()
}

impl Reporter {
    pub fn new(state: &State, port: u16) -> Reporter {
        let mut report = ServerReport { id: state.id.clone(), ..ServerReport::default() };
        report.health.name = format!("{}:{port}", whoami::hostname().unwrap_or_default());
        (report.health.version, report.health.started_at) =
            (env!("CARGO_PKG_VERSION").into(), Timestamp::now());
        Reporter {
            report,
            tallies: Tallies::default(),
            has_new_tallies: false,
            saved: None,
            counted: Instant::now(),
            heard: None,
        }
    }

    pub fn report(&mut self, state: &State) {
        self.gather(state);
        if let Err(error) = self.exchange(state) {
            tracing::debug!(error = error.message, "the server cannot report just now");
        }
    }

    fn gather(&mut self, state: &State) {
        let (now_ms, mut drawn) = (Timestamp::now().as_millisecond(), Tally::default());
        state.issuer.drain_callers(|name, token, address, tally| {
            self.tallies.add(name, token, Some(address), tally, now_ms);
            self.has_new_tallies = true;
            drawn.add(tally);
        });
        if drawn.requests > 0 {
            state.traffic.lock().drew(drawn, now_ms);
        }
        let elapsed = std::mem::replace(&mut self.counted, Instant::now()).elapsed();
        let report = &mut self.report;
        (report.health.rate, report.health.problem) =
            ((drawn.ids as f64 / elapsed.as_secs_f64().max(1.0)), state.problem().map(Into::into));
        report.has_stopped = state.is_stopping.load(Relaxed);
        let mut last_used = std::mem::take(&mut report.last_used);
        report.spent.clear();
        for caller in state.access.callers() {
            let key = Name::fold(&caller.actor);
            let last = caller.uses.was_seen.swap(false, Relaxed).then(this_second).or(last_used.remove(&key));
            report.last_used.extend(last.map(|at| (key.clone(), at)));
            report.spent.extend(Some((key, caller.uses.allowance.lock().own())).filter(|(_, own)| *own > 0));
        }
    }

    fn exchange(&mut self, state: &State) -> Result<()> {
        let (mut store, mut memos) = (state.database.store(), Memos::default());
        let all = store.server_reports()?;
        self.hear(state, &all);
        let traffic = state.traffic.lock().save(&mut memos)?;
        self.has_new_tallies |= traffic.is_some();
        if !self.has_new_tallies
            && self
                .saved
                .as_ref()
                .is_some_and(|(saved, at)| *saved == self.report && at.elapsed() < IDLE_EVERY)
        {
            return Ok(());
        }
        self.report.health.seen_at = Timestamp::now();
        self.report.inherit(&all, &mut memos);
        self.report.save(&mut memos)?;
        if self.has_new_tallies {
            self.tallies.save(&self.report.id, &mut memos, self.report.health.seen_at.as_millisecond())?;
        }
        store.write_memos(&memos)?;
        traffic.into_iter().for_each(|events| state.traffic.lock().was_saved(events));
        (self.has_new_tallies, self.saved) = (false, Some((self.report.clone(), Instant::now())));
        Ok(())
    }

    fn hear(&mut self, state: &State, all: &[ServerReport]) {
        let others = || all.iter().filter(|other| other.id != self.report.id);
        let Some(heard) =
            self.heard.replace(others().map(|other| (other.id.clone(), other.spent.clone())).collect())
        else {
            return;
        };
        for caller in state.access.callers() {
            let (Some(cap), key) = (caller.limits.max_per_minute, Name::fold(&caller.actor)) else {
                continue;
            };
            for (other, spent) in others().filter_map(|other| Some((other, other.spent.get(&key)?))) {
                let before = heard.get(&other.id).and_then(|spent| spent.get(&key)).unwrap_or(&0);
                if spent > before {
                    caller.uses.allowance.lock().hear(cap, spent - before, seqmark_drivers::now_ms());
                }
            }
        }
    }
}
