//! One open connection, and the state of the screens that show it.

use egui::Ui;
use seqmark_core::{Name, Sequence};

use crate::command::{Command, Page, Situation};
use crate::design::theme::STALE_OPACITY;
use crate::design::widgets::emptiness;
use crate::link::{Known, Link, Wants};
use crate::settings::Connection;
use crate::views::Scene;
use crate::views::audit::AuditView;
use crate::views::autocreate::AutocreateView;
use crate::views::detail::DetailView;
use crate::views::overview::OverviewView;
use crate::views::table::TableView;
use crate::views::tokens::TokensView;

pub struct Workspace {
    pub connection: Connection,
    pub link: Link,
    pub table: TableView,
    /// Shown in place of the table.
    pub detail: Option<DetailView>,
    pub autocreate: AutocreateView,
    pub tokens: TokensView,
    audit: AuditView,
    overview: OverviewView,
}

impl Workspace {
    pub fn new(connection: Connection, link: Link) -> Workspace {
        Workspace {
            connection,
            link,
            table: TableView::default(),
            detail: None,
            autocreate: AutocreateView::default(),
            tokens: TokensView::default(),
            audit: AuditView::default(),
            overview: OverviewView::default(),
        }
    }

    pub fn open(&mut self, name: Name) {
        self.detail = Some(DetailView::new(name));
    }

    /// The sequence that an action would be about: the open one, or the one under the table's cursor.
    pub fn subject<'a>(&self, page: Page, known: &'a Known) -> Option<&'a Sequence> {
        let data = known.data().filter(|_| page == Page::Sequences)?;
        match &self.detail {
            Some(view) => data.sequence(&view.name),
            None => self.table.selected(data.rows.as_ref()?),
        }
    }

    pub fn situation(&self, page: Page, known: &Known) -> Situation {
        Situation {
            role: known.data().map(|data| data.server.token.role),
            has_sequence: self.subject(page, known).is_some(),
            is_paused: self.subject(page, known).is_some_and(|sequence| sequence.definition.paused),
            has_ledger: self.subject(page, known).is_some_and(|sequence| sequence.kind().has_ledger()),
        }
    }

    pub fn wants(&self, page: Page) -> Wants {
        match (page, &self.detail) {
            (Page::Overview | Page::Recovery, _) => Wants { overview: true, ..Wants::default() },
            (Page::Sequences, None) => self.table.wants(),
            (Page::Sequences, Some(detail)) => detail.wants(),
            (Page::Tokens, _) => self.tokens.wants(),
            (Page::Audit | Page::Autocreate | Page::Connections, _) => Wants::default(),
        }
    }

    pub fn ui(&mut self, ui: &mut Ui, page: Page, known: &Known, is_busy: bool, commands: &mut Vec<Command>) {
        let Some(data) = known.data() else {
            let headline = if known.problem.is_some() { "No data yet" } else { "Connecting…" };
            return emptiness(ui, headline, &format!("Waiting for {}.", self.connection.url));
        };
        let scene = &mut Scene {
            data,
            situation: self.situation(page, known),
            connection: &self.connection,
            server: &self.link,
            is_stale: known.is_stale(),
            is_busy,
            commands,
        };
        if scene.is_stale {
            ui.multiply_opacity(STALE_OPACITY);
        }
        match (page, &mut self.detail) {
            (Page::Sequences, None) => self.table.ui(ui, scene),
            (Page::Sequences, Some(detail)) => detail.ui(ui, scene),
            (Page::Autocreate, _) => self.autocreate.ui(ui, scene),
            (Page::Overview, _) => self.overview.ui(ui, scene),
            (Page::Tokens, _) => self.tokens.ui(ui, scene),
            (Page::Audit, _) => self.audit.ui(ui, scene),
            (Page::Connections | Page::Recovery, _) => {}
        }
    }
}
