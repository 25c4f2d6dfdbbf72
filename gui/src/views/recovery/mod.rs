//! The one way to get a store back: what happened, what there is to go on, what would come of it, and a button.

mod machines;
mod margins;
mod sequences;
mod sources;
mod story;

use std::sync::Arc;

use egui::{Frame, Key, Margin, Panel, ScrollArea, Ui};
use seqmark_api::{Machines, Role};
use seqmark_client::Operations;
use seqmark_core::{Code, Need, Result};

use self::margins::Margins;
use self::sources::Sources;
use crate::command::{Caution, Command};
use crate::design::field::Field;
use crate::design::format::sentence;
use crate::design::theme::STALE_OPACITY;
use crate::design::widgets::{
    Tone, banner, button, card, choice, emptiness, halves, note, notice, title_row,
};
use crate::link::{Answer, Known, Latest, Link, Snapshot};
use crate::recovery::{Order, Outcome, Plan, Reach, Rehearsed};
use crate::settings::Connection;
use crate::surroundings::Surroundings;

/// What the page is drawn from. It needs no server.
pub struct Setting<'a> {
    pub server: Option<(&'a Connection, &'a Link)>,
    pub known: &'a Known,
    pub around: &'a Surroundings,
    pub is_busy: bool,
}

/// The store's place unless it is reached through the server, and the plan.
type Question = (Option<String>, Plan);

#[derive(Default)]
pub struct RecoveryView {
    has_no_server: bool,
    /// Where the store is, as it is being typed. Half a URL must not be connected to.
    typed: String,
    store: String,
    /// The operator says that it has gone back, though nothing shows that.
    is_suspected: bool,
    sources: Sources,
    margins: Margins,
    roll: Latest<(), Machines>,
    rehearsed: Latest<Question, Rehearsed>,
    outcome: Option<Result<Outcome>>,
}

impl RecoveryView {
    pub fn with_no_server() -> RecoveryView {
        RecoveryView { has_no_server: true, ..RecoveryView::default() }
    }

    pub fn enter(&mut self, known: &Known, is_for_a_backup: bool) {
        let is_away = known.problem.as_ref().is_some_and(|error| error.code != Code::Denied);
        if self.has_no_server != (is_away || known.data().is_none()) {
            *self = RecoveryView { has_no_server: !self.has_no_server, ..RecoveryView::default() };
        }
        (self.outcome, self.sources.takes_focus) = (None, is_for_a_backup);
    }

    pub fn add_file(&mut self, path: &str) {
        self.sources.add(path);
    }

    pub fn finished(&mut self, outcome: Result<Outcome>) {
        match &outcome {
            Ok(Outcome { is_serving: true, .. }) => {
                (self.sources, self.margins, self.is_suspected) = Default::default()
            }
            Ok(_) => self.sources = Sources::default(),
            Err(_) => {}
        }
        (self.outcome, self.rehearsed) = (Some(outcome), Latest::default());
    }

    pub fn ui(&mut self, ui: &mut Ui, setting: Setting, commands: &mut Vec<Command>) {
        self.title_ui(ui, &setting);
        let server = setting.server.filter(|_| !self.has_no_server);
        let data = server.and(setting.known.data());
        let reach = match (server, data) {
            (None, _) => Reach::Itself(setting.around.clone(), self.store.clone()),
            (Some((connection, _)), None) => {
                return emptiness(ui, "No data yet", &format!("Waiting for {}.", connection.url));
            }
            (Some(_), Some(data)) if !data.has_overview() => {
                return emptiness(
                    ui,
                    "Not for this token",
                    "The role of your token, issuer, cannot see a recovery.",
                );
            }
            (Some((_, link)), _) => Reach::Server(link.client.clone()),
        };
        let is_due = data.is_none_or(|data| data.store.gone_back.is_some() || data.server.rewound > 0);
        let is_admin = data.is_none_or(|data| data.server.token.role == Role::Admin);
        let is_at_work = is_admin && (is_due || self.is_suspected || self.sources.backup.is_some());
        let turn = server.map_or(0, |(_, link)| link.turn);
        let plan = self.margins.recovery().map(|recovery| self.sources.plan(recovery));
        let current = plan.as_ref().ok().filter(|_| is_at_work && !setting.is_busy).and_then(|plan| {
            let (question, reach) =
                ((server.is_none().then(|| self.store.clone()), plan.clone()), reach.clone());
            self.rehearsed.ask(ui.ctx(), (question, turn), move |(_, plan)| reach.rehearse(plan))
        });
        // The last one stays in view while the next is worked out.
        let shown = self.rehearsed.last().filter(|_| is_at_work);
        let rehearsed = super::found(&shown);
        let is_sound = rehearsed.is_some_and(|found| found.rehearsal.need == Some(Need::NoSign));
        let has_work = is_at_work && (!is_sound || self.is_suspected || self.sources.backup.is_some());
        let roll = server.and_then(|(_, link)| {
            let client = link.client.clone();
            self.roll.ask(ui.ctx(), ((), turn), move |()| client.machines())
        });
        if server.is_some() && setting.known.is_stale() {
            ui.multiply_opacity(STALE_OPACITY);
        }
        if has_work {
            let is_production = server.is_some_and(|(connection, _)| connection.production);
            let bar =
                Panel::bottom("recover").frame(Frame::new().inner_margin(Margin { top: 12, ..Margin::ZERO }));
            bar.resizable(false).show(ui, |ui| {
                self.button_ui(ui, reach, current, (setting.is_busy, is_production), commands)
            });
        }
        ScrollArea::vertical().id_salt("recovery").auto_shrink(false).show(ui, |ui| {
            super::scroll_by_keys(ui);
            ui.push_id("outcome", |ui| self.outcome_ui(ui, commands));
            halves(ui, |ui, is_first| {
                if is_first {
                    card(ui, |ui| self.story_ui(ui, data, &shown, is_admin && !has_work));
                    let roll = super::found(&roll);
                    ui.push_id("machines", |ui| machines::ui(ui, rehearsed, roll, commands));
                    ui.push_id("reports", |ui| {
                        data.map(|data| story::reports_ui(ui, data, is_admin, commands))
                    });
                }
                // It makes way for the plan, once there is one.
                if is_first == has_work {
                    card(ui, |ui| self.sources.ui(ui, data, rehearsed, is_admin, commands));
                }
                if let Some(rehearsed) = rehearsed.filter(|_| has_work && !is_first) {
                    card(ui, |ui| self.margins.ui(ui, rehearsed));
                    card(ui, |ui| sequences::ui(ui, rehearsed, self.margins.is_unchosen(rehearsed)));
                }
            });
        });
    }

    fn title_ui(&mut self, ui: &mut Ui, setting: &Setting) {
        let mut has_no_server = self.has_no_server || setting.server.is_none();
        title_row(ui, "Recovery", |ui| {
            let ways = [(true, "With no server"), (false, "Through the server")];
            setting.server.map(|_| choice(ui, &mut has_no_server, &ways))
        });
        if has_no_server != self.has_no_server {
            *self = RecoveryView { has_no_server, ..RecoveryView::default() };
        }
    }

    fn story_ui(
        &mut self,
        ui: &mut Ui,
        data: Option<&Snapshot>,
        shown: &Option<Arc<Answer<Question, Rehearsed>>>,
        may_suspect: bool,
    ) {
        story::ui(ui, data, shown.as_ref().map(|answer| &answer.result));
        if self.has_no_server {
            let field = Field::url("Where the store is, or was")
                .hint("This account's own. Or a file, or a database's URL");
            let is_entered = field.show(ui, &mut self.typed).lost_focus()
                && ui.input(|input| input.key_pressed(Key::Enter));
            if self.typed.trim() != self.store && (button(ui, "Look there", Tone::Accent, None) || is_entered)
            {
                (self.store, self.rehearsed, self.outcome) =
                    (self.typed.trim().into(), Latest::default(), None);
            }
        }
        if may_suspect {
            note(ui, "A whole machine that is put back from a snapshot leaves no sign.");
            self.is_suspected |= button(ui, "Recover it anyway", Tone::Plain, None);
        }
    }

    fn outcome_ui(&self, ui: &mut Ui, commands: &mut Vec<Command>) {
        let Some(Ok(Outcome { is_serving, sentences })) = &self.outcome else { return };
        let can_start = *is_serving && self.has_no_server && self.store.is_empty();
        let tone = if *is_serving { Tone::Good } else { Tone::Warn };
        let next =
            if can_start { " Programs that draw through a server now need one to be started." } else { "" };
        if banner(ui, tone, &format!("{}{next}", sentences[0]), can_start.then_some("Start a local server")) {
            commands.push(Command::StartServer { makes_store: false });
        }
        if sentences.len() > 1 {
            card(ui, |ui| sentences[1..].iter().for_each(|text| drop(ui.label(text))));
        }
    }

    fn button_ui(
        &self,
        ui: &mut Ui,
        reach: Reach,
        current: Option<Arc<Answer<Question, Rehearsed>>>,
        (is_busy, is_production): (bool, bool),
        commands: &mut Vec<Command>,
    ) {
        ui.scope(|ui| {
            self.outcome
                .iter()
                .filter_map(|each| each.as_ref().err())
                .for_each(|error| notice(ui, Tone::Bad, &sentence(&error.message)))
        });
        let has_backup = self.sources.backup.is_some();
        let verdict = match (self.margins.recovery(), current.as_deref()) {
            _ if is_busy => Err("Working on the store…".into()),
            _ if self.typed.trim() != self.store => Err("Look at that place first.".into()),
            (Err(error), _) => Err(sentence(&error.message)),
            (_, None) => Err("Working out what it would do…".into()),
            (_, Some(Answer { result: Err(_), .. })) => Err("There is nothing to go on yet.".into()),
            (_, Some(Answer { result: Ok(found), question: (_, plan), .. })) => {
                self.margins.verdict(found, has_backup).map(|verdict| (verdict, plan.clone()))
            }
        };
        let (text, refusal) = match &verdict {
            Ok((verdict, _)) => (verdict.summary.as_str(), None),
            Err(refusal) => (refusal.as_str(), Some(refusal.as_str())),
        };
        let label = if has_backup { "Restore now" } else { "Recover now" };
        let sides = egui::Sides::new().shrink_left().wrap();
        if sides.show(ui, |ui| ui.label(text), |ui| button(ui, label, Tone::Accent, refusal)).1
            && let Ok((verdict, plan)) = verdict
        {
            let order =
                Order { reach, plan, is_one_step: verdict.is_one_step, is_first_step: verdict.is_first_step };
            commands.push(match verdict.caution.or(is_production.then(|| Caution::plain(verdict.summary))) {
                Some(caution) => Command::Recover(order).after(caution),
                None => Command::Recover(order),
            });
        }
    }
}
