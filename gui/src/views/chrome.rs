//! What surrounds every screen: the side bar, the status bar, banners and toasts.

use std::time::{Duration, Instant};

use egui::{Align, Align2, Area, Button, Frame, Id, Label, Layout, Margin, Order, Panel, RichText, Ui, vec2};
use seqmark_api::StoreStatus;
use seqmark_core::Code;

use crate::command::{Action, Command, Page, Situation, read_only};
use crate::design::format::{counted, sentence, span};
use crate::design::theme::{self, LARGE, MEDIUM, SMALL, palette};
use crate::design::widgets::{Tone, banner, dot, focus_ring, note, pill, split};
use crate::link::{Known, Snapshot};
use crate::settings::Connection;

pub fn frame(
    ui: &mut Ui,
    connection: Option<&Connection>,
    known: &Known,
    page: Page,
    commands: &mut Vec<Command>,
) {
    let side = Frame::new().fill(palette(ui).side);
    if let Some(connection) = connection.filter(|connection| connection.production) {
        Panel::top("production")
            .exact_size(3.0)
            .resizable(false)
            .show_separator_line(false)
            .frame(Frame::new().fill(connection.mark()))
            .show(ui, |_| ());
    }
    Panel::bottom("status")
        .resizable(false)
        .frame(side.inner_margin(Margin::symmetric(12, 0)))
        .show(ui, |ui| status_bar(ui, connection, known));
    let width = if ui.available_width() < 1000.0 { 148.0 } else { 196.0 };
    Panel::left("side")
        .exact_size(width)
        .resizable(false)
        .frame(side.inner_margin(Margin::symmetric(10, 16)))
        .show(ui, |ui| {
            ui.spacing_mut().item_spacing.y = 2.0;
            ui.horizontal(|ui| {
                ui.add_space(10.0);
                dot(ui, connection.map_or(palette(ui).weak, Connection::mark));
                ui.add(
                    Label::new(
                        RichText::new(connection.map_or("Seqmark", |connection| &connection.name))
                            .font(theme::strong(14.5)),
                    )
                    .truncate(),
                );
            });
            if connection.is_some_and(|connection| connection.production) {
                ui.horizontal(|ui| {
                    ui.add_space(MEDIUM);
                    pill(ui, Tone::Bad, "Production");
                });
            }
            ui.add_space(LARGE);
            let mut item = |ui: &mut Ui, action: Action, enabled: bool| {
                let keys = action
                    .shortcut()
                    .filter(|_| width > 150.0 && action != Action::SwitchTheme)
                    .map(|keys| ui.ctx().format_shortcut(&keys));
                let button = Button::selectable(action == Action::Go(page), action.label())
                    .right_text(RichText::new(keys.unwrap_or_default()).small().weak());
                let response = ui
                    .add_enabled(enabled, button.min_size(vec2(ui.available_width(), 30.0)))
                    .accessible_name(action.label());
                focus_ring(ui, &response);
                commands.extend(response.clicked().then_some(Command::Do(action)));
            };
            for each in [
                Page::Overview,
                Page::Sequences,
                Page::Autocreate,
                Page::Tokens,
                Page::Audit,
                Page::Connections,
                Page::Recovery,
            ] {
                if each != Page::Overview || known.data().is_none_or(Snapshot::has_overview) {
                    item(
                        ui,
                        Action::Go(each),
                        connection.is_some() || matches!(each, Page::Connections | Page::Recovery),
                    );
                }
            }
            ui.with_layout(Layout::bottom_up(Align::Min), |ui| {
                [Action::SwitchTheme, Action::Palette].map(|action| item(ui, action, true))
            });
        });
}

fn status_bar(ui: &mut Ui, connection: Option<&Connection>, known: &Known) {
    let (tone, state) = match (connection, &known.problem, known.data()) {
        (None, ..) => (Tone::Plain, "Not connected"),
        (_, Some(_), _) => (Tone::Bad, "Reconnecting"),
        _ if known.is_slow() => (Tone::Warn, "Slow"),
        (_, _, None) => (Tone::Plain, "Connecting"),
        _ => (Tone::Good, "Connected"),
    };
    let left = |ui: &mut Ui| {
        dot(ui, tone.colour(ui));
        ui.label(RichText::new(state).small());
        ui.label(RichText::new(connection.map_or("", |connection| &connection.url)).small().weak());
    };
    split(ui, left, |ui| {
        let Some(data) = known.data() else { return };
        let token = &data.server.token;
        note(ui, format!("{:.24} ({})", token.name, token.role));
        if data.rules.as_ref().is_some_and(|rules| rules.list.iter().any(|rule| rule.enabled)) {
            match connection.is_some_and(|connection| connection.production) {
                true => pill(ui, Tone::Bad, "Autocreate is on in production"),
                false => pill(ui, Tone::Warn, "Autocreate is on"),
            }
        }
    });
}

pub fn banners(ui: &mut Ui, known: &Known, page: Page, situation: Situation, commands: &mut Vec<Command>) {
    // In a scope of their own, so that one appearing does not change the IDs of the widgets below.
    ui.scope(|ui| {
        let age = known
            .snapshot
            .as_ref()
            .map(|(_, at)| format!(" What you see is {} old.", span(at.elapsed().as_secs_f64())))
            .unwrap_or_default();
        let mut show = |tone, text: &str, button: Option<(&str, Action)>| {
            if banner(ui, tone, text, button.map(|(label, _)| label)) {
                commands.extend(button.map(|(_, action)| Command::Do(action)));
            }
        };
        match &known.problem {
            Some(error) if error.code == Code::Denied => {
                show(
                    Tone::Bad,
                    &format!("The server refuses the token: {error}.{age}"),
                    Some(("Change token", Action::Go(Page::Connections))),
                );
            }
            Some(error) => {
                let way_out = (page != Page::Recovery).then_some(("Is the store lost?", Action::Recover));
                show(Tone::Bad, &format!("{}{age} Trying again.", sentence(&error.message)), way_out)
            }
            None if known.is_slow() => show(Tone::Warn, &format!("The server is slow to answer.{age}"), None),
            None => {}
        }
        let offer = |action: Action| action.refusal(situation).is_none().then_some((action.label(), action));
        let store = known.data().map(|data| &data.store);
        match store {
            // That page says it all.
            Some(StoreStatus { gone_back: Some(_), .. }) if page == Page::Recovery => {}
            Some(StoreStatus { gone_back: Some(cause), .. }) => {
                let text = format!(
                    "The store may have lost commits: {cause}. It reserves nothing until it is recovered."
                );
                show(Tone::Bad, &text, offer(Action::Recover));
            }
            Some(StoreStatus { format: ..seqmark_api::FORMAT, .. }) if offer(Action::Upgrade).is_some() => {
                let text = "The store has the format of an earlier release, so a recovery would need a margin.";
                show(Tone::Plain, text, offer(Action::Upgrade));
            }
            _ => {}
        }
        // Recovering the store takes care of these too.
        let is_whole = store.is_none_or(|store| store.gone_back.is_none()) && page != Page::Recovery;
        if let Some(rewound @ 1..) = known.data().filter(|_| is_whole).map(|data| data.server.rewound) {
            let text = format!(
                "The store was rewound, as by an old copy. It refuses to issue from {} until it is recovered.",
                counted(rewound, "sequence")
            );
            show(Tone::Bad, &text, offer(Action::Recover));
        }
        if let Some(reason) = situation.role.and_then(read_only) {
            show(Tone::Plain, reason, None);
        }
    });
}

/// A message that goes away by itself, unless it is bad news. That stays until the operator moves on.
pub struct Toast {
    text: String,
    until: Option<Instant>,
}

impl Toast {
    pub fn good(text: &str) -> Toast {
        let reading = Duration::from_millis(2_500 + 50 * text.len() as u64);
        Toast { text: text.into(), until: Some(Instant::now() + reading) }
    }

    pub fn bad(text: impl Into<String>) -> Toast {
        Toast { text: text.into(), until: None }
    }

    pub fn is_bad(&self) -> bool {
        self.until.is_none()
    }

    /// Returns itself while it is to stay.
    pub fn ui(self, ui: &Ui) -> Option<Toast> {
        if let Some(until) = self.until {
            ui.ctx().request_repaint_after(until.checked_duration_since(Instant::now())?);
        }
        let area = Area::new(Id::unique(("toast", &self.text)))
            .order(Order::Tooltip)
            .anchor(Align2::RIGHT_BOTTOM, [-LARGE, -96.0]);
        let shown = area.default_width(400.0).show(ui.ctx(), |ui| {
            let (tone, action) =
                if self.until.is_some() { (Tone::Good, None) } else { (Tone::Bad, Some("Dismiss")) };
            ui.set_width(if self.text.len() < 20 { 140.0 } else { 400.0 });
            Frame::popup(ui.style())
                .inner_margin(SMALL)
                .show(ui, |ui| banner(ui, tone, &self.text, action))
                .inner
        });
        (!shown.inner).then_some(self)
    }
}
