//! The audit trail.

use egui::{ComboBox, RichText, ScrollArea, Ui};
use seqmark_api::{AuditEntry, AuditQuery, Folded, PAGE_ROWS_DEFAULT};
use seqmark_client::Operations;
use seqmark_core::Name;

use super::Scene;
use crate::design::field::{Field, optional};
use crate::design::format::{self, counted, grouped, moment, parse_moment};
use crate::design::names;
use crate::design::theme::{self, SMALL, palette};
use crate::design::widgets::{Tone, button, cell, emptiness, note, pill, title_row};
use crate::link::Latest;

const ANY_ACTION: &str = "any action";
const ACTIONS: [&str; 23] = [
    ANY_ACTION,
    "create",
    "autocreate",
    "alter",
    "pause",
    "resume",
    "advance",
    "restart",
    "delete",
    "undelete",
    "void",
    "import",
    "restore",
    "rewound",
    "dismiss-rewind",
    "recover",
    "heal",
    "supply",
    "upgrade",
    "prune",
    "set-replication",
    "set-autocreate",
    "token",
];

#[derive(Default)]
pub struct AuditView {
    sequence: String,
    actor: String,
    /// A place in [`ACTIONS`].
    action: usize,
    since: String,
    until: String,
    /// Where each page after the first begins, up to the one shown.
    pages: Vec<u64>,
    opened: Option<Opened>,
    entries: Latest<AuditQuery, Vec<AuditEntry>>,
}

/// A change of many, whose entries are shown in place of the trail.
struct Opened {
    batch: u64,
    folded: Folded,
    newest: u64,
    pages: Vec<u64>,
}

impl AuditView {
    /// What every page asks for.
    fn filter(&self) -> AuditQuery {
        AuditQuery {
            sequence: Name::parse(self.sequence.trim()).ok().map(Into::into),
            actor: Some(self.actor.trim().to_owned()).filter(|actor| !actor.is_empty()),
            action: (self.action > 0).then(|| ACTIONS[self.action].into()),
            since: parse_moment(&self.since).ok(),
            until: parse_moment(&self.until).ok(),
            ..AuditQuery::default()
        }
    }

    fn query(&self) -> AuditQuery {
        let Some(Opened { batch, folded, newest, pages }) = &self.opened else {
            return AuditQuery { before: self.pages.last().copied(), fold: Some(true), ..self.filter() };
        };
        // No more than there are, or the server would search all that is older.
        let left =
            folded.actions.values().sum::<u64>().saturating_sub(pages.len() as u64 * PAGE_ROWS_DEFAULT);
        let before = pages.last().copied().or(Some(newest + 1));
        AuditQuery {
            before,
            batch: Some(*batch),
            limit: Some(left.clamp(1, PAGE_ROWS_DEFAULT)),
            ..self.filter()
        }
    }

    fn filters_ui(&mut self, ui: &mut Ui) {
        ui.columns_const(|[sequence, who, what, since, until]| {
            let checked = optional(self.sequence.trim(), Name::parse);
            Field::text("Sequence").hint("Any").problem(&checked).show(sequence, &mut self.sequence);
            Field::text("Who").hint("Anyone").show(who, &mut self.actor);
            what.spacing_mut().item_spacing.y = SMALL;
            note(what, "What");
            let menu = ComboBox::from_id_salt("what").width(what.available_width()).height(420.0).truncate();
            menu.show_index(what, &mut self.action, ACTIONS.len(), |place| ACTIONS[place])
                .accessible_name("What");
            let today = format!("{:.10}", moment(jiff::Timestamp::now()));
            for (ui, name, text) in [(since, "From", &mut self.since), (until, "Before", &mut self.until)] {
                let checked = parse_moment(text);
                Field::text(name).example(&today).problem(&checked).show(ui, text);
            }
        });
    }

    fn title_ui(&mut self, ui: &mut Ui, older: Option<u64>) {
        let title = self.opened.as_ref().map_or("Audit trail".into(), |opened| summary(&opened.folded));
        let pages = self.opened.as_mut().map_or(&mut self.pages, |opened| &mut opened.pages);
        title_row(ui, &title, |ui| {
            if button(ui, "Older", Tone::Plain, older.is_none().then_some("There is nothing older.")) {
                pages.extend(older);
            }
            if button(ui, "Newer", Tone::Plain, pages.is_empty().then_some("There is nothing newer.")) {
                pages.pop();
            }
        });
    }

    pub fn ui(&mut self, ui: &mut Ui, scene: &mut Scene) {
        if !scene.data.has_overview() {
            self.title_ui(ui, None);
            return scene.absent(ui, false, "the audit trail");
        }
        let query = self.query();
        let answer = scene.fetch(ui, &self.entries, query.clone(), |client, query| client.audit(query));
        let entries = super::found(&answer);
        let full = entries.filter(|entries| entries.len() as u64 == PAGE_ROWS_DEFAULT);
        let older = full.and_then(|entries| entries.iter().map(AuditEntry::oldest).min());
        let older = older.filter(|id| self.opened.as_ref().is_none_or(|opened| *id > opened.folded.oldest));
        ui.horizontal(|ui| {
            self.opened.take_if(|_| super::goes_back(ui, "← Back"));
            self.title_ui(ui, older);
        });
        let filter = self.filter();
        if self.opened.is_none() {
            self.filters_ui(ui);
        }
        if self.filter() != filter {
            self.pages.clear();
        }
        super::as_of(ui, &answer);
        match super::fetched(ui, &answer) {
            None => {}
            Some(entries) if entries.is_empty() && filter != AuditQuery::default() => emptiness(
                ui,
                "No change matches",
                "A sequence's name must be whole. Times are this computer's.",
            ),
            Some(entries) if entries.is_empty() => {
                emptiness(ui, "No changes", "Every change to a sequence, a rule or a token is recorded here.")
            }
            Some(entries) => {
                ScrollArea::vertical().id_salt(query.before).auto_shrink(false).show(ui, |ui| {
                    super::scroll_by_keys(ui);
                    for entry in entries {
                        if entry_ui(ui, entry, true) {
                            let opened = |(batch, folded)| Opened {
                                batch,
                                folded,
                                newest: entry.id,
                                pages: Vec::new(),
                            };
                            self.opened = entry.batch.zip(entry.folded.clone()).map(opened);
                        }
                    }
                });
            }
        }
        if self.query() != query {
            ui.ctx().request_repaint();
        }
    }
}

fn summary(Folded { actions, .. }: &Folded) -> String {
    let each = actions.iter().map(|(action, count)| format!("{action} {}", grouped(*count)));
    format!("{} at once: {}", counted(actions.values().sum(), "change"), Vec::from_iter(each).join(", "))
}

/// Says whether a change of many is to be opened.
pub fn entry_ui(ui: &mut Ui, entry: &AuditEntry, with_name: bool) -> bool {
    let mut is_opened = false;
    let tone = match entry.action.as_str() {
        "create" | "create-token" | "undelete" | "resume" => Tone::Good,
        "restart" | "delete" | "rewound" | "revoke-token" => Tone::Bad,
        "pause" | "autocreate" | "set-autocreate" | "restore" | "restore-token" | "dismiss-rewind" => {
            Tone::Warn
        }
        _ => Tone::Accent,
    };
    ui.scope(|ui| {
        (ui.spacing_mut().item_spacing.y, ui.spacing_mut().interact_size.y) = (SMALL, 20.0);
        ui.separator();
        ui.horizontal_top(|ui| {
            cell(ui, 142.0, |ui| ui.label(RichText::new(moment(entry.at)).font(theme::digits(12.0)).weak()));
            cell(ui, 104.0, |ui| names::label(ui, &entry.actor, theme::body(), palette(ui).text));
            cell(ui, 108.0, |ui| pill(ui, tone, &entry.action));
            ui.vertical(|ui| {
                if let Some(folded) = &entry.folded {
                    return is_opened = names::link(ui, &summary(folded), ui.available_width());
                }
                ui.add_space(2.0);
                if let Some(name) = entry.sequence.as_ref().filter(|_| with_name) {
                    names::label(ui, name, theme::body(), palette(ui).text);
                }
                // All that a delete takes away, and the tidemark that moves with the next ID, go without saying.
                let has_next = entry.changes.iter().any(|change| change.field == "next");
                let told = entry.changes.iter().filter(|change| match &*change.field {
                    field if entry.action == "delete" => field == "next",
                    "tidemark" => !has_next,
                    _ => !change.is_default(),
                });
                told.for_each(|change| drop(note(ui, format::change(change))));
            });
        });
    });
    is_opened
}
