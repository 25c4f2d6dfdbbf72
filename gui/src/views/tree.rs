//! The sequences by prefix. Choosing one searches for it, so the search says which branch is open.

use egui::{Button, Frame, Margin, Panel, RichText, ScrollArea, Ui, vec2};
use seqmark_api::{Prefix, PrefixQuery, Prefixes, SEPARATORS};
use seqmark_client::{Client, routes};
use seqmark_core::{Name, Result};

use super::Scene;
use crate::design::format::{counted, grouped};
use crate::design::names;
use crate::design::theme::{self, palette};
use crate::design::widgets::{check, focus_ring, note};
use crate::link::Latest;

/// With more sequences than this, a wide window has the tree unasked.
const FEW: u64 = 50;
const INDENT: f32 = 12.0;

#[derive(Default)]
pub struct Tree {
    is_wanted: Option<bool>,
    /// For each prefix on the way to the open one, its branch.
    branches: Latest<Vec<String>, Vec<Prefixes>>,
}

/// The top of the tree, and then each prefix of a search such as `tenant.eu.*`.
fn path_to(search: &str) -> Vec<String> {
    let open = Name::fold(search.trim().strip_suffix('*').unwrap_or_default());
    let prefixes = open.match_indices(SEPARATORS).map(|(at, _)| open[..=at].to_owned());
    [String::new()].into_iter().chain(prefixes).collect()
}

#[expect(clippy::ptr_arg, reason = "it is given the question as that is kept")]
fn fetch(client: &Client, path: &Vec<String>) -> Result<Vec<Prefixes>> {
    let branch =
        |under: &String| client.get(routes::PREFIXES, None, &PrefixQuery { under: Some(under.clone()) });
    path.iter().map(branch).collect()
}

impl Tree {
    pub fn is_shown(&self, ui: &Ui, scene: &Scene) -> bool {
        let has_any = || {
            self.branches.last().is_none_or(|last| last.result.iter().any(|all| !all[0].prefixes.is_empty()))
        };
        let is_useful =
            || scene.data.server.sequences > FEW && ui.ctx().content_rect().width() > 1_100.0 && has_any();
        self.is_wanted.unwrap_or_else(is_useful)
    }

    pub fn switch(&mut self, ui: &mut Ui, scene: &Scene) {
        let mut is_shown = self.is_shown(ui, scene);
        if check(ui, &mut is_shown, "Tree").changed() {
            self.is_wanted = Some(is_shown);
        }
    }

    pub fn ui(&self, ui: &mut Ui, scene: &Scene, search: &mut String) {
        let answer = scene.fetch(ui, &self.branches, path_to(search), fetch).or(self.branches.last());
        let frame = Frame::new().inner_margin(Margin { right: 8, ..Margin::ZERO });
        let panel = Panel::left("tree").exact_size((ui.available_width() * 0.24).clamp(170.0, 250.0));
        panel.resizable(false).frame(frame).show(ui, |ui| {
            ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
                ui.spacing_mut().item_spacing.y = 1.0;
                let server = &scene.data.server;
                let all =
                    Prefix { prefix: String::new(), sequences: server.sequences, troubled: server.troubled };
                node(ui, &all, "All", 0, search);
                if let Some((answer, branches)) = answer.as_ref().zip(super::fetched(ui, &answer)) {
                    branch(ui, &answer.question, branches, 0, search);
                }
            });
        });
    }
}

fn branch(ui: &mut Ui, path: &[String], branches: &[Prefixes], depth: usize, search: &mut String) {
    let Prefixes { prefixes, more } = &branches[depth];
    for each in prefixes {
        let own = each.prefix.split_inclusive(SEPARATORS).next_back().unwrap_or_default();
        node(ui, each, own, depth + 1, search);
        if path.get(depth + 1).is_some_and(|open| *open == Name::fold(&each.prefix)) {
            branch(ui, path, branches, depth + 1, search);
        }
    }
    if *more > 0 {
        note(ui, format!("And {} more: search for them.", grouped(*more)));
    } else if prefixes.is_empty() && depth == 0 {
        note(ui, "No two names share a prefix, as tenant.a and tenant.b do.");
    }
}

fn node(
    ui: &mut Ui,
    Prefix { prefix, sequences, troubled }: &Prefix,
    text: &str,
    depth: usize,
    search: &mut String,
) {
    let pattern = if prefix.is_empty() { String::new() } else { format!("{prefix}*") };
    ui.horizontal(|ui| {
        ui.spacing_mut().button_padding.x = 6.0;
        ui.add_space(depth as f32 * INDENT);
        let warned = if *troubled > 0 { format!("⚠ {}", grouped(*troubled)) } else { String::new() };
        let room = ui.available_width() - 32.0 - (warned.len() + grouped(*sequences).len()) as f32 * 7.0;
        let short = names::shortened(ui, text, &theme::body(), room);
        let counts = (
            RichText::new(warned).small().color(palette(ui).warn),
            RichText::new(grouped(*sequences)).small().weak(),
        );
        let button = Button::selectable(
            Name::fold(search.trim()) == Name::fold(&pattern),
            short.as_deref().unwrap_or(text),
        );
        let response = ui.add(button.right_text(counts).min_size(vec2(ui.available_width(), 26.0)));
        focus_ring(ui, &response);
        let name = if prefix.is_empty() { text } else { &pattern };
        let spoken = format!("{name}; {}, {troubled} with a warning", counted(*sequences, "sequence"));
        if response.accessible_name(spoken).clicked() {
            *search = pattern;
        }
    });
}
