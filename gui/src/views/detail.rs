//! One sequence.

use egui::{RichText, ScrollArea, Sense, Ui, vec2};
use seqmark_api::{AuditEntry, AuditQuery, ColumnCheck, ColumnProblem, Usage};
use seqmark_client::Operations;
use seqmark_core::{Change, Layout, LedgerPage, Name, Sequence, Takes, parse_number};

use super::auditing::Auditing;
use super::callers::{self, By};
use super::plot::{self, Measure, Period};
use super::{Scene, audit, columns, ledger, supplies};
use crate::command::{Action, Command, Page};
use crate::design::field::Field;
use crate::design::format::{self, grouped};
use crate::design::theme::{self, SMALL};
use crate::design::widgets::{
    Tone, banner, button, card, choice, emptiness, note, notice, paint_meter, pill, placeholder, split, stat,
    subtitle, subtitle_row, title_row,
};
use crate::link::{Latest, Wants};
use crate::write::Write;

const HISTORY_ROWS: u64 = 20;

pub struct DetailView {
    pub name: Name,
    period: Period,
    callers_period: seqmark_api::Period,
    /// An ID to take apart.
    decoding: String,
    history: Latest<AuditQuery, Vec<AuditEntry>>,
    ledger: Latest<Name, LedgerPage>,
    /// Shown in place of the rest.
    auditing: Option<Auditing>,
    /// What to do once the sequence has been fetched.
    pub pending: Option<Action>,
}

impl DetailView {
    pub fn new(name: Name) -> DetailView {
        DetailView {
            name,
            period: Period::Hour,
            callers_period: Default::default(),
            decoding: String::new(),
            history: Latest::default(),
            ledger: Latest::default(),
            auditing: None,
            pending: None,
        }
    }

    pub fn at_ledger(name: Name) -> DetailView {
        DetailView { auditing: Some(Auditing::default()), ..DetailView::new(name) }
    }

    pub fn wants(&self) -> Wants {
        let name = || Some(self.name.clone());
        let callers = name().map(|name| (name, self.callers_period)).filter(|_| self.auditing.is_none());
        Wants { detail: name(), deleted: name(), callers, ..Wants::default() }
    }

    fn gone(&self, ui: &mut Ui, scene: &mut Scene) {
        let Some(deleted) = scene.data.deleted(&self.name) else {
            return emptiness(
                ui,
                "This sequence is gone",
                "Its tidemark is kept, in case the name is created again.",
            );
        };
        let next =
            deleted.next.map_or("is exhausted".into(), |next| format!("goes on from {}", grouped(next)));
        placeholder(
            ui,
            "This sequence is deleted",
            &format!("If it is undeleted, it has the settings that it last had, and {next}."),
            |ui| {
                if button(
                    ui,
                    "Undelete",
                    Tone::Accent,
                    scene.situation.role.and_then(crate::command::read_only),
                ) {
                    scene.commands.push(Command::Send(Write::Change(self.name.clone(), Change::Undelete)));
                }
            },
        );
    }

    pub fn ui(&mut self, ui: &mut Ui, scene: &mut Scene) {
        let detail = scene.data.detail.as_ref().filter(|detail| detail.name == self.name);
        let found = detail.and_then(|detail| detail.found.as_ref());
        if let Some((auditing, (sequence, _))) = self.auditing.as_mut().zip(found) {
            return auditing.ui(ui, scene, sequence, detail.map_or(&[], |detail| &detail.columns));
        }
        scene.commands.extend(self.pending.take_if(|_| found.is_some()).map(Command::Do));
        ui.horizontal(|ui| {
            scene.back(ui, "← Back", Command::Do(Action::Go(Page::Sequences)));
            let warning = found
                .and_then(|(sequence, _)| Some((Tone::of(sequence.warning()), format::warning(sequence)?)));
            title_row(ui, self.name.as_str(), |ui| warning.map(|(tone, text)| pill(ui, tone, &text)));
        });
        let Some((sequence, usage)) = found else {
            return match detail {
                None => scene.absent(ui, true, ""),
                Some(_) => self.gone(ui, scene),
            };
        };
        ui.horizontal_wrapped(|ui| {
            scene.button(ui, Action::Draw, Tone::Accent);
            let halt = if sequence.definition.paused { Action::Resume } else { Action::Pause };
            for action in [
                Action::Connect,
                Action::Edit,
                Action::Advance,
                halt,
                Action::Duplicate,
                Action::Restart,
                Action::Delete,
            ] {
                scene.button(ui, action, Tone::Plain);
            }
        });
        ScrollArea::vertical().id_salt(self.name.key()).auto_shrink(false).show(ui, |ui| {
            super::scroll_by_keys(ui);
            self.cards(ui, scene, sequence, usage, detail.map_or(&[], |detail| &detail.columns));
        });
    }

    fn decoder(&mut self, ui: &mut Ui, layout: Layout, tidemark: Option<i64>) {
        let decoded = parse_number(&self.decoding).and_then(|id| layout.decode(id));
        Field::number("Take an ID apart")
            .hint(&tidemark.map_or("Paste an ID".into(), grouped))
            .problem(&decoded)
            .show(ui, &mut self.decoding);
        let parts = if self.decoding.trim().is_empty() {
            tidemark.map(|id| layout.decode(id))
        } else {
            Some(decoded)
        };
        if let Some(Ok(parts)) = parts {
            ui.label(RichText::new(format::parts(parts)).font(theme::digits(13.0)));
        }
    }

    fn cards(
        &mut self,
        ui: &mut Ui,
        scene: &mut Scene,
        sequence: &Sequence,
        usage: &Usage,
        checks: &[ColumnCheck],
    ) {
        if !sequence.definition.description.is_empty() {
            ui.weak(&sequence.definition.description);
        }
        if let Some(counter) = &sequence.kind().counter() {
            let file = sequence
                .definition
                .defined_by
                .as_ref()
                .map(|file| format!("Defined by {file}, which wins at each start. "))
                .unwrap_or_default();
            notice(ui, Tone::Plain, &format!("{file}Its counter is {counter}."));
        }
        if let Some(ahead) = sequence.note_if_ahead(format::now_ms()) {
            notice(ui, Tone::Warn, &ahead);
        }
        ui.scope(|ui| {
            if sequence.definition.paused {
                notice(ui, Tone::Warn, "It is paused. Servers issue nothing from it, and other programs only the IDs that they already have.");
            }
            for check in checks.iter().filter(|check| check.problem == Some(ColumnProblem::Ahead)) {
                let is_asked = banner(ui, Tone::Bad, &check.detail, scene.is_admin().then_some("Fix it"));
                scene.commands.extend(crate::dialogs::Cure::of(check).filter(|_| is_asked).map(Command::show));
            }
        });
        stats(ui, sequence);
        if let Some(layout) = sequence.kind().layout() {
            card(ui, |ui| self.decoder(ui, layout, sequence.tidemark));
        }
        if sequence.kind().has_ledger() {
            card(ui, |ui| ledger::card(ui, scene, sequence, &self.ledger));
        }
        card(ui, |ui| range(ui, sequence));
        if scene.data.has_overview() {
            card(ui, |ui| {
                callers::ui(
                    ui,
                    scene,
                    By::Token,
                    (&self.name, &mut self.callers_period),
                    scene.data.callers.as_ref(),
                )
            });
        }
        if scene.data.has_overview() && sequence.definition.obstacle_to_supplying().is_none() {
            let supplied = scene.data.detail.as_ref().map_or(&[][..], |detail| &detail.supplies);
            card(ui, |ui| supplies::ui(ui, scene, &self.name, supplied));
        }
        if !sequence.definition.feeds.is_empty() {
            card(ui, |ui| columns::ui(ui, scene, sequence, checks));
        }
        card(ui, |ui| {
            ui.horizontal(|ui| {
                subtitle(ui, "IDs a second");
                choice(ui, &mut self.period, &Period::ALL);
            });
            let buckets = if self.period.is_by_minute() { &usage.minutes } else { &usage.hours };
            plot::ui(ui, Measure::Rate, buckets, self.period);
        });
        card(ui, |ui| {
            subtitle(ui, "History of changes");
            if !scene.data.has_overview() {
                return drop(note(ui, "An issuer token cannot see the audit trail."));
            }
            let sequence = Some(self.name.as_str().into());
            let query = AuditQuery { sequence, limit: Some(HISTORY_ROWS), ..AuditQuery::default() };
            let answer = scene.fetch(ui, &self.history, query, |client, query| client.audit(query));
            for entry in super::fetched(ui, &answer).into_iter().flatten() {
                audit::entry_ui(ui, entry, false);
            }
        });
    }
}

fn stats(ui: &mut Ui, sequence: &Sequence) {
    let (activity, (when, basis)) = (sequence.activity.unwrap_or_default(), format::runs_out(sequence));
    let (digits, words) = (
        |text: String| RichText::new(text).font(theme::digits(16.0)),
        |text: &str| RichText::new(text).font(theme::strong(16.0)),
    );
    let id = |id: Option<i64>, if_none| id.map_or(words(if_none), |id| digits(grouped(id)));
    let next = match sequence.next_number(format::now_ms()) {
        Some(number) if sequence.kind().has_ledger() => {
            ("Next number", digits(number), "for a document of today")
        }
        Some(number) => ("First unreserved number", digits(number), "blocks in use come first"),
        None if sequence.kind().is_scattered() => {
            ("IDs left", digits(grouped(sequence.left)), "in a scattered order")
        }
        None if sequence.kind().is_timed() => {
            ("First unreserved ID", words("By the clock"), "blocks in use come first")
        }
        None => ("First unreserved ID", id(sequence.next, "None left"), "blocks in use come first"),
    };
    let reserved = match sequence.kind() {
        kind if kind.is_scattered() => "the last position reserved",
        kind if kind.resets() => "reserved in this period",
        _ => "the last ID reserved",
    };
    let figures = [
        next,
        ("Current value", id(sequence.tidemark, "None yet"), reserved),
        ("Last from this server", id(activity.last_issued, "None yet"), "since it started"),
        (
            "Rate",
            if activity.rate > 0.0 { digits(format::rate(sequence)) } else { words("Idle") },
            "from all holders",
        ),
        ("Runs out", words(&when), &basis),
    ];
    // As many abreast as leave the IDs whole.
    let longest = figures[..3].iter().map(|(_, value, _)| value.text().len()).max().unwrap_or(0);
    let needs = (longest as f32 * 10.0 + 32.0).max(184.0);
    let abreast = [5, 3].into_iter().find(|count| ui.available_width() >= *count as f32 * needs).unwrap_or(2);
    for row in figures.chunks(abreast) {
        ui.columns(row.len(), |columns| {
            columns
                .iter_mut()
                .zip(row)
                .for_each(|(ui, (name, value, remark))| stat(ui, name, value.clone(), remark))
        });
    }
}

fn range(ui: &mut Ui, sequence: &Sequence) {
    let definition = &sequence.definition;
    ui.spacing_mut().item_spacing.y = SMALL;
    subtitle_row(ui, "Range", |ui| note(ui, format!("{} used", format::percent(sequence.used()))));
    let (bar, _) = ui.allocate_exact_size(vec2(ui.available_width(), 10.0), Sense::hover());
    paint_meter(ui, bar, sequence.used(), Tone::of(sequence.warning()));
    let labelled = |ui: &mut Ui, name: &str, value: String| {
        ui.label(RichText::new(format!("{name} {value}")).font(theme::digits(12.0)).weak())
    };
    let end = if definition.warn_at.is_some() { "ceiling" } else { "end" };
    split(
        ui,
        |ui| drop(labelled(ui, "start", grouped(definition.start))),
        |ui| labelled(ui, end, grouped(sequence.ceiling())),
    );
    ui.separator();
    ui.horizontal_wrapped(|ui| {
        ui.spacing_mut().interact_size.y = 20.0;
        let settings = match definition.kind.layout() {
            Some(layout) => [
                ("Kind", "time-ordered".into()),
                ("Epoch", seqmark_api::show_time(layout.epoch_ms().cast_unsigned())),
                ("Datacenter", grouped(layout.datacenter())),
                ("Worker", grouped(layout.worker())),
            ],
            None => [
                ("Step", grouped(definition.step)),
                ("Min", grouped(definition.min)),
                ("Max", grouped(definition.max)),
                match sequence.kind().is_scattered() {
                    true => ("Kind", "scattered".into()),
                    false => ("Cycle", if definition.kind.cycles() { "on" } else { "off" }.into()),
                },
            ],
        };
        let sparse =
            definition.sparse_values().into_iter().filter_map(|(setting, value)| match setting.takes {
                Takes::Feeds => None,
                Takes::Switch => Some((setting.label, "on".into())),
                _ => Some((setting.label, format::setting_value(setting, &value))),
            });
        let block_size = ("Block size", format::block_size(definition.block_size));
        for (name, value) in settings.into_iter().chain([block_size]).chain(sparse) {
            pill(ui, Tone::Plain, &format!("{name}  {value}"));
        }
    });
}
