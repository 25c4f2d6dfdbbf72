//! All that is failing or about to, each with its remedy.

use jiff::{SignedDuration, Timestamp};
use seqmark_api::{ColumnProblem, Overview, OverviewRow, RefusedDraws, SupplyState, SupplyStatus};
use seqmark_core::{Change, Code, Machine, Name};

use super::{columns, supplies};
use crate::command::{Action, Command};
use crate::design::format::{ago, counted, percent, sentence, span, time_of_day};
use crate::design::widgets::Tone;
use crate::dialogs::{Cure, Editor, Limit};
use crate::link::Snapshot;
use crate::write::Write;

/// For so long, a refused draw counts as one that is failing now.
pub const FAILING_FOR: SignedDuration = SignedDuration::from_secs(10);
/// And for so long as one that may come again.
const REFUSAL_SHOWN_FOR: SignedDuration = SignedDuration::from_mins(15);
const HEALING_SHOWN_FOR: SignedDuration = SignedDuration::from_hours(24);
const BACKUP_OLD_AFTER: SignedDuration = SignedDuration::from_hours(7 * 24);

/// The worst first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    StoreStopped,
    Repeats,
    Failing,
    AboutToFail,
    Unprotected,
    Past,
}

impl Rank {
    pub fn tone(self) -> Tone {
        match self {
            Rank::StoreStopped | Rank::Repeats | Rank::Failing => Tone::Bad,
            Rank::AboutToFail | Rank::Unprotected => Tone::Warn,
            Rank::Past => Tone::Accent,
        }
    }
}

pub struct Concern {
    pub rank: Rank,
    pub kind: &'static str,
    /// `None` for the whole store.
    pub sequence: Option<String>,
    pub text: String,
    pub remedy: Option<Remedy>,
}

pub struct Remedy {
    pub verb: &'static str,
    /// What tells its button from the others with that verb.
    pub object: String,
    pub command: Command,
}

/// What the concerns are found in.
pub struct Facts<'a> {
    pub data: &'a Snapshot,
    pub overview: &'a Overview,
    pub refused: &'a [RefusedDraws],
    pub supplies: &'a [SupplyStatus],
    pub machines: &'a [Machine],
    pub url: &'a str,
}

fn remedy(verb: &'static str, name: &str, command: impl FnOnce(Name) -> Command) -> Option<Remedy> {
    Some(Remedy { verb, object: name.into(), command: command(Name::parse(name).ok()?) })
}

fn go(verb: &'static str, object: &str, action: Action) -> Option<Remedy> {
    Some(Remedy { verb, object: object.into(), command: Command::Do(action) })
}

fn resume(name: &str) -> Option<Remedy> {
    remedy("Resume", name, |name| Command::Send(Write::Change(name, Change::pausing(false))))
}

fn make_room(name: &str) -> Option<Remedy> {
    remedy("Make room", name, |name| Command::OpenTo(name, Action::Edit))
}

fn of_store(rank: Rank, kind: &'static str, text: String, remedy: Option<Remedy>) -> Concern {
    Concern { rank, kind, sequence: None, text, remedy }
}

fn of_sequence(rank: Rank, kind: &'static str, name: &str, text: String, remedy: Option<Remedy>) -> Concern {
    Concern { rank, kind, sequence: Some(name.into()), text, remedy }
}

fn age(at: Timestamp) -> SignedDuration {
    Timestamp::now().duration_since(at)
}

impl Facts<'_> {
    /// The worst first.
    pub fn concerns(&self) -> Vec<Concern> {
        let mut all = self.of_the_store();
        all.extend(self.refused.iter().filter_map(|refused| self.of_refusal(refused)));
        all.extend(self.of_sequences());
        all.extend(self.of_databases());
        all.sort_by_key(|concern| concern.rank);
        all
    }

    fn of_the_store(&self) -> Vec<Concern> {
        let (store, mut all) = (&self.data.store, Vec::new());
        if store.gone_back.is_some() {
            let text = "It may have lost commits, so every draw that needs a new block fails.".into();
            all.push(of_store(Rank::StoreStopped, "Stopped", text, go("Recover", "now", Action::Recover)));
        }
        // A store that is stopped makes every server unready.
        let unwell = self.overview.servers.iter().filter(|server| server.silent || store.gone_back.is_none());
        for server in unwell.filter(|server| server.silent || server.problem.is_some()) {
            let cause = server.problem.as_deref().filter(|_| !server.silent);
            let cause = cause.unwrap_or("it has died, or cannot reach the store");
            let text = format!("The server {} is not ready: {cause}. Its log says more.", server.name);
            all.push(of_store(Rank::Failing, "Server", text, None));
        }
        for machine in self.machines.iter().filter(|machine| !machine.has_witness) {
            let text = format!("{} keeps no witness, so a recovery would need a margin.", machine.name);
            all.push(of_store(
                Rank::Unprotected,
                "No witness",
                text,
                go("Review", &machine.name, Action::Recover),
            ));
        }
        let backup = self.overview.last_backup.as_ref().map(|backup| backup.at);
        if self.overview.sequences > 0 && backup.is_none_or(|at| age(at) > BACKUP_OLD_AFTER) {
            let text = backup.map_or("It has never been backed up.".into(), |at| {
                format!("Its last backup was {}.", ago(at))
            });
            all.push(of_store(Rank::Unprotected, "Backup", text, go("Back up", "now", Action::BackUp)));
        }
        if let Some(healing) = store.healed.as_ref().filter(|healing| age(healing.at) < HEALING_SHOWN_FOR) {
            let text = format!("It went back, and the servers healed it at {}.", time_of_day(healing.at));
            all.push(of_store(Rank::Past, "Healed", text, go("Report", "of the healing", Action::Recover)));
        }
        all
    }

    fn of_refusal(&self, refused: &RefusedDraws) -> Option<Concern> {
        let RefusedDraws { sequence, token, code, count, last_at, address, detail } = refused;
        let (code, name) = (Code::parse(code), sequence.as_deref().unwrap_or_default());
        let is_paused = self.overview.paused.iter().any(|row| Name::fold(&row.name) == Name::fold(name));
        let is_stopped = self.data.store.gone_back.is_some() || self.data.server.rewound > 0;
        let remedy = match (code, token) {
            _ if age(*last_at) > REFUSAL_SHOWN_FOR => return None,
            (Code::StoreRewound, _) if !is_stopped => return None,
            (Code::StoreRewound, _) => go("Recover", name, Action::Recover),
            (Code::NotFound, _) => {
                remedy("Create", name, |_| Command::show(Editor::named(name, self.url.into())))
            }
            (Code::Exhausted, _) => make_room(name),
            (Code::Denied, None) => go("New token", &format!("for {address}"), Action::NewToken),
            (Code::Denied, Some(token)) if detail.starts_with("the token") => {
                remedy("Edit token", token, |name| Command::show(Limit::new(name)))
                    .filter(|_| !token.contains(':'))
            }
            (Code::Denied, _) if is_paused => resume(name),
            _ => remedy("Review", name, Command::Open),
        };
        let who = token.as_deref().unwrap_or("a caller with no valid token");
        let text = format!(
            "{} {} by {who} failed within the hour, the last at {} from {address}.",
            sentence(detail),
            counted(*count, "draw"),
            time_of_day(*last_at)
        );
        let (rank, kind, text) = match age(*last_at) > FAILING_FOR {
            true => (
                Rank::AboutToFail,
                "Was refused",
                format!("None has failed since {}. {text}", time_of_day(*last_at)),
            ),
            false => (Rank::Failing, "Refused", text),
        };
        Some(Concern { rank, kind, sequence: sequence.clone(), text, remedy })
    }

    fn of_sequences(&self) -> Vec<Concern> {
        let (Overview { rewound, running_out, paused, paused_count, .. }, mut all) =
            (self.overview, Vec::new());
        for OverviewRow { name, .. } in rewound {
            let text = "A holder has shown IDs that the store does not know of, so it issues nothing.".into();
            all.push(of_sequence(Rank::Repeats, "Rewound", name, text, go("Recover", name, Action::Recover)));
        }
        for OverviewRow { name, warning, used, runs_out_at, .. } in running_out {
            let lasts =
                runs_out_at.map(|at| format!(" The rest will last {}.", span(-age(at).as_secs_f64())));
            let (rank, kind, text) = match warning.as_deref() {
                None => continue,
                Some("exhausted") => {
                    (Rank::Failing, "Exhausted", "It has no IDs left. Raise its max.".into())
                }
                Some("past-ceiling") => {
                    (Rank::Failing, "Past ceiling", "Its IDs may no longer fit their column.".into())
                }
                _ => (
                    Rank::AboutToFail,
                    "Running out",
                    format!("{} is used.{}", percent(*used), lasts.unwrap_or_default()),
                ),
            };
            all.push(of_sequence(rank, kind, name, text, make_room(name)));
        }
        if let more @ 1.. = self.data.server.warned.saturating_sub(all.len() as u64) {
            let remedy =
                Remedy { verb: "List", object: "the warnings".into(), command: Command::ShowTroubled };
            let text = format!("With a warning as well: {}.", counted(more, "more sequence"));
            all.push(of_store(Rank::AboutToFail, "Warnings", text, Some(remedy)));
        }
        for OverviewRow { name, .. } in paused {
            let text = "It issues nothing until it is resumed.".into();
            all.push(of_sequence(Rank::AboutToFail, "Paused", name, text, resume(name)));
        }
        if let more @ 1.. = paused_count.saturating_sub(paused.len() as u64) {
            let text = format!("Paused as well: {}.", counted(more, "more sequence"));
            all.push(of_store(Rank::AboutToFail, "Paused", text, go("Resume", "many", Action::ChangeMany)));
        }
        all
    }

    fn of_databases(&self) -> Vec<Concern> {
        let mut all = Vec::new();
        for check in &self.overview.columns {
            let rank = match check.problem {
                Some(ColumnProblem::Narrow | ColumnProblem::Unreadable) => Rank::AboutToFail,
                _ => Rank::Repeats,
            };
            let fix =
                |cure| Remedy { verb: "Fix", object: check.column.clone(), command: Command::show(cure) };
            let remedy =
                Cure::of(check).map(fix).or_else(|| remedy("Review", &check.sequence, Command::Open));
            all.push(of_sequence(
                rank,
                columns::state(check.problem).1,
                &check.sequence,
                check.detail.clone(),
                remedy,
            ));
        }
        for status in self.supplies {
            let rank = match status.state {
                _ if status.doubted.as_ref().is_some_and(|doubted| age(doubted.at) < HEALING_SHOWN_FOR) => {
                    Rank::Repeats
                }
                SupplyState::Dry | SupplyState::Failing => Rank::Failing,
                SupplyState::Low => Rank::AboutToFail,
                SupplyState::Stocked => continue,
            };
            let text =
                [status.warnings(), vec![format!("{}: {}", status.column, supplies::lasts(status))]].concat();
            let remedy = remedy("Review", &status.sequence, Command::Open);
            all.push(of_sequence(rank, "Supply", &status.sequence, text.join(" "), remedy));
        }
        all
    }
}

impl Remedy {
    /// Whether it only leads somewhere, which needs no admin.
    pub fn only_shows(&self) -> bool {
        matches!(self.command, Command::Open(_) | Command::ShowTroubled | Command::Do(Action::Recover))
    }
}
