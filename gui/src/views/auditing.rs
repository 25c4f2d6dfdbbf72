//! A ledger as an auditor reads it. The server filters and counts, so the app holds one page.

use egui::{ScrollArea, Ui};
use seqmark_api::{ColumnCheck, PAGE_ROWS_MAX};
use seqmark_client::{Admin, Client};
use seqmark_core::{
    Dates, Fate, LedgerLine, LedgerPage, LedgerQuery, Name, Result, Sequence, Totals, check_key,
};

use super::ledger::{Table, fate, moment_in, zone_of};
use super::{Scene, columns};
use crate::command::{Command, read_only};
use crate::design::field::{Field, optional};
use crate::design::format::{grouped, sentence};
use crate::design::theme::{CONTROL_HEIGHT, SMALL};
use crate::design::widgets::{Tone, button, card, choice, emptiness, facts, note, pill, split, title_row};
use crate::dialogs::{Export, Void};
use crate::export::Contents;
use crate::link::Latest;

#[derive(Clone, Copy, Default, PartialEq)]
enum Part {
    #[default]
    All,
    Latest,
    Gaps,
    Reconciling,
}

#[derive(Default)]
pub struct Auditing {
    search: String,
    /// The period, and the first and the last date.
    dates: [String; 3],
    part: Part,
    /// Where each page after the first begins, up to the one shown.
    pages: Vec<String>,
    /// The page, and the query that found it.
    page: Latest<(Name, LedgerQuery), (LedgerQuery, LedgerPage)>,
    totals: Latest<(Name, LedgerQuery), Totals>,
    was_shown: bool,
}

/// What is no number of the ledger may be a key.
fn fetch_page(client: &Client, (name, query): &(Name, LedgerQuery)) -> Result<(LedgerQuery, LedgerPage)> {
    let page = client.ledger(name, query)?;
    match query.number.clone().filter(|text| page.lines.is_empty() && check_key(text).is_ok()) {
        Some(key) => {
            fetch_page(client, &(name.clone(), LedgerQuery { key: Some(key), ..LedgerQuery::default() }))
        }
        None => Ok((query.clone(), page)),
    }
}

fn fetch_totals(client: &Client, (name, query): &(Name, LedgerQuery)) -> Result<Totals> {
    let query = LedgerQuery { totals: Some(true), limit: Some(1), ..query.clone() };
    Ok(client.ledger(name, &query)?.totals.unwrap_or_default())
}

impl Auditing {
    /// `None` while a date cannot be read.
    fn by_dates(&self) -> Option<LedgerQuery> {
        let [period, from, to] = self.dates.each_ref().map(|text| optional(text, Dates::parse).ok());
        Some(LedgerQuery { period: period?, from: from?, to: to?, ..LedgerQuery::default() })
    }

    /// What every page asks for. A search goes through all dates.
    fn filter(&self) -> Option<LedgerQuery> {
        if !self.search.trim().is_empty() {
            return Some(LedgerQuery { number: Some(self.search.trim().into()), ..LedgerQuery::default() });
        }
        Some(LedgerQuery {
            gaps: (self.part == Part::Gaps).then_some(true),
            latest: (self.part == Part::Latest).then_some(true),
            limit: Some(PAGE_ROWS_MAX),
            ..self.by_dates()?
        })
    }

    pub fn ui(&mut self, ui: &mut Ui, scene: &mut Scene, sequence: &Sequence, checks: &[ColumnCheck]) {
        let (name, filter) = (&sequence.name, self.filter());
        let query = filter.clone().map(|filter| LedgerQuery { after: self.pages.last().cloned(), ..filter });
        let answer =
            query.clone().and_then(|query| scene.fetch(ui, &self.page, (name.clone(), query), fetch_page));
        let found = super::found(&answer);
        ui.horizontal(|ui| {
            scene.back(ui, "← Back", Command::Open(name.clone()));
            title_row(ui, &format!("Ledger of {}", name.as_str()), |ui| {
                if button(
                    ui,
                    "Export what is shown",
                    Tone::Plain,
                    found.is_none().then_some("Nothing is shown."),
                ) {
                    let contents = found
                        .map(|(query, _)| Contents::Ledger(name.clone(), query.clone(), zone_of(sequence)));
                    scene
                        .commands
                        .extend(contents.map(|each| Command::show(Export::new(each, Default::default()))));
                }
                if button(ui, "Void a number", Tone::Plain, scene.situation.role.and_then(read_only)) {
                    scene.commands.push(Command::show(Void::new(name, "")));
                }
            });
        });
        self.fields_ui(ui);
        if filter.as_ref().is_some_and(|filter| filter.number.is_some()) {
            super::fetched(ui, &answer)
                .into_iter()
                .for_each(|(_, page)| self.found_ui(ui, scene, sequence, page));
        } else {
            self.totals_ui(ui, scene, sequence, checks);
            self.parts_ui(ui, found.and_then(|(_, page)| page.next.as_ref()));
            if self.part == Part::Reconciling {
                reconciling_ui(ui, scene, sequence, checks);
            } else if let Some((_, page)) = filter.as_ref().and_then(|_| super::fetched(ui, &answer)) {
                self.lines_ui(ui, scene, sequence, page);
            }
        }
        if self.filter() != filter {
            self.pages.clear();
            ui.ctx().request_repaint();
        }
    }

    fn fields_ui(&mut self, ui: &mut Ui) {
        let is_new = !std::mem::replace(&mut self.was_shown, true);
        ui.columns_const(|[search, period, from, to]| {
            Field::text("Find a number or key")
                .example("order-1042")
                .focus(is_new)
                .show(search, &mut self.search);
            let fields =
                [(period, "Period", "2030-12"), (from, "From", "2030-12-01"), (to, "To", "2030-12-31")];
            for ((ui, name, example), text) in fields.into_iter().zip(&mut self.dates) {
                ui.add_enabled_ui(self.search.trim().is_empty(), |ui| {
                    Field::text(name).example(example).show_checked(ui, text, Dates::parse)
                });
            }
        });
    }

    fn totals_ui(&self, ui: &mut Ui, scene: &Scene, sequence: &Sequence, checks: &[ColumnCheck]) {
        let asked = self.by_dates().map(|query| (sequence.name.clone(), query));
        let answer = asked.and_then(|asked| scene.fetch(ui, &self.totals, asked, fetch_totals));
        ui.horizontal_wrapped(|ui| {
            ui.spacing_mut().interact_size.y = 20.0;
            match answer.as_ref().map(|answer| &answer.result) {
                Some(Ok(totals)) => {
                    for each in
                        Fate::ALL.into_iter().filter(|each| *each <= Fate::Voided || totals.of(*each) > 0)
                    {
                        let ((tone, text), count) =
                            (fate(each), totals.of(each).try_into().unwrap_or(i128::MAX));
                        pill(ui, tone, &format!("{} {}", grouped(count), text.to_lowercase()));
                    }
                }
                Some(Err(_)) => pill(ui, Tone::Plain, "Not counted"),
                None => pill(ui, Tone::Plain, "Counting…"),
            }
            match checks.iter().map(|check| check.problem).max_by_key(Option::is_some) {
                Some(None) => pill(ui, Tone::Good, "Agrees with its tables"),
                Some(Some(_)) => pill(ui, Tone::Bad, "Not reconciled"),
                None => {}
            }
            note(ui, format!("Dates and times are in {}.", sequence.definition.time_zone));
            super::as_of(ui, &answer);
        });
    }

    fn parts_ui(&mut self, ui: &mut Ui, next: Option<&String>) {
        let parts = [
            (Part::All, "All"),
            (Part::Latest, "Latest"),
            (Part::Gaps, "Gaps"),
            (Part::Reconciling, "Reconciling"),
        ];
        let has_pages = (next.is_some() || !self.pages.is_empty()) && self.part != Part::Reconciling;
        let paging = |ui: &mut Ui| {
            if button(ui, "Next page", Tone::Plain, next.is_none().then_some("This is the last page.")) {
                self.pages.extend(next.cloned());
            }
            if button(
                ui,
                "Previous page",
                Tone::Plain,
                self.pages.is_empty().then_some("This is the first page."),
            ) {
                self.pages.pop();
            }
            note(ui, format!("Page {}", self.pages.len() + 1));
        };
        split(ui, |ui| choice(ui, &mut self.part, &parts), |ui| has_pages.then_some(ui).map(paging));
    }

    fn lines_ui(
        &self,
        ui: &mut Ui,
        scene: &mut Scene,
        sequence: &Sequence,
        LedgerPage { lines, next, .. }: &LedgerPage,
    ) {
        match (lines.is_empty(), next, self.part) {
            (true, Some(_), _) => return emptiness(ui, "None so far", "The next page goes on from here."),
            (true, _, Part::Gaps) => {
                return emptiness(ui, "No gaps", "Every number here was issued, and still stands.");
            }
            (true, ..) => return emptiness(ui, "No numbers", "None has been issued with such a date."),
            _ => {}
        }
        ui.spacing_mut().item_spacing.y = SMALL;
        let table = Table::fit(ui, sequence, lines);
        table.header(ui);
        let area = ScrollArea::vertical()
            .id_salt((self.part as u8, self.pages.last(), &self.dates))
            .auto_shrink(false);
        area.show_rows(ui, CONTROL_HEIGHT, lines.len(), |ui, shown| {
            super::scroll_by_keys(ui);
            let place = |row| if self.part == Part::Latest { lines.len() - 1 - row } else { row };
            shown.for_each(|row| table.row(ui, scene, &lines[place(row)]));
        });
    }

    fn found_ui(&self, ui: &mut Ui, scene: &mut Scene, sequence: &Sequence, page: &LedgerPage) {
        let Some(line) = page.lines.first() else {
            let explanation =
                "The ledger has never given that number, nor had that key. Both must be whole, and exact.";
            return emptiness(ui, "Not in the ledger", explanation);
        };
        ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
            ui.set_max_width(ui.available_width().min(680.0));
            card(ui, |ui| {
                let (tone, text) = fate(line.fate);
                title_row(ui, &line.number, |ui| {
                    if line.fate == Fate::Issued
                        && scene.is_admin()
                        && button(ui, "Void it", Tone::Plain, None)
                    {
                        scene.commands.push(Command::show(Void::new(&sequence.name, &line.number)));
                    }
                    pill(ui, tone, text);
                });
                if !line.remark().is_empty() {
                    ui.label(sentence(&line.remark()));
                }
                facts(ui, history(line, sequence));
            });
        });
    }
}

/// All that is known of one number.
fn history(line: &LedgerLine, sequence: &Sequence) -> impl Iterator<Item = (&'static str, String)> {
    let when = |at| format!("{} {}", moment_in(&zone_of(sequence), at), sequence.definition.time_zone);
    let [at, by] =
        if line.key.is_some() { ["Issued at", "Issued by"] } else { ["Passed over at", "Passed over by"] };
    let all = [
        ("Key", line.key.clone()),
        ("Date of the document", line.date.map(String::from)),
        (at, line.at.map(when)),
        (by, line.actor.clone()),
        ("Voided at", line.voided_at.map(when)),
        ("Voided by", line.voided_by.clone()),
    ];
    all.into_iter().filter_map(|(name, value)| Some((name, value?)))
}

fn reconciling_ui(ui: &mut Ui, scene: &mut Scene, sequence: &Sequence, checks: &[ColumnCheck]) {
    if sequence.definition.feeds.is_empty() {
        let explanation =
            "Edit the sequence, and add the column that gets its numbers. The server then compares the two.";
        return emptiness(ui, "No table to compare it with", explanation);
    }
    ScrollArea::vertical()
        .auto_shrink(false)
        .show(ui, |ui| card(ui, |ui| columns::ui(ui, scene, sequence, checks)));
}
