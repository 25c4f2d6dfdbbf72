//! One open connection, and the state of the screens that show it.

use egui::Ui;
use seqmark_core::{Name, Sequence};

use crate::command::{Command, Page, Situation};
use crate::design::widgets::emptiness;
use crate::link::{Known, Link, Wants};
use crate::settings::Connection;
use crate::views::audit::AuditView;
use crate::views::autocreate::AutocreateView;
use crate::views::detail::DetailView;
use crate::views::table::TableView;
use crate::views::tokens::TokensView;
use crate::views::{Scene, overview};

pub struct Workspace {
    pub connection: Connection,
    pub link: Link,
    pub table: TableView,
    /// Shown in place of the table.
    pub detail: Option<DetailView>,
    pub autocreate: AutocreateView,
    pub tokens: TokensView,
    audit: AuditView,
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
        }
    }

    pub fn wants(&self, page: Page) -> Wants {
        match (page, &self.detail) {
            (Page::Overview, _) => Wants { overview: true, ..Wants::default() },
            (Page::Sequences, None) => self.table.wants(),
            (Page::Sequences, Some(detail)) => detail.wants(),
            (Page::Tokens, _) => self.tokens.wants(),
            (Page::Audit, _) => self.audit.wants(),
            (Page::Autocreate | Page::Connections, _) => Wants::default(),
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
            production: self.connection.production,
            is_busy,
            commands,
        };
        match (page, &mut self.detail) {
            (Page::Sequences, None) => self.table.ui(ui, scene),
            (Page::Sequences, Some(detail)) => detail.ui(ui, scene),
            (Page::Autocreate, _) => self.autocreate.ui(ui, scene),
            (Page::Overview, _) => overview::ui(ui, scene),
            (Page::Tokens, _) => self.tokens.ui(ui, scene),
            (Page::Audit, _) => self.audit.ui(ui, scene),
            (Page::Connections, _) => {}
        }
    }
}
