//! The first screen: what needs an operator, what is busiest, what runs out first, and the servers.

use egui::{Label, RichText, ScrollArea, Sense, Ui, vec2};
use jiff::Timestamp;
use seqmark_api::{
    Machines, Overview, OverviewRow, Period, PeriodQuery, ServerHealth, SupplyStatus, Traffic,
};
use seqmark_client::{Client, Operations, routes};
use seqmark_core::Result;

use super::concerns::Facts;
use super::{Scene, attention, found, supplies, traffic};
use crate::command::{Action, Command};
use crate::design::format::{ago, grouped, minute, moment, per_second, percent, sentence, span};
use crate::design::names;
use crate::design::theme::{self, LARGE, SMALL, palette};
use crate::design::widgets::{
    Tone, card, cell, choice, dot, figure, halves, note, paint_meter, pill, right_cell, split, stat,
    subtitle, title_row,
};
use crate::dialogs::Question;
use crate::link::{Latest, steady};

#[derive(Default)]
pub struct OverviewView {
    period: Period,
    shows_all: bool,
    /// One for each period.
    traffic: [Latest<Period, Traffic>; 2],
    supplies: Latest<(), Vec<SupplyStatus>>,
    machines: Latest<(), Machines>,
}

fn fetch_traffic(client: &Client, period: &Period) -> Result<Traffic> {
    client.get(routes::TRAFFIC, None, &PeriodQuery { period: Some(*period) })
}

fn fetch_supplies(client: &Client, (): &()) -> Result<Vec<SupplyStatus>> {
    let mut all = steady::supplies(client.supplies(None)?.supplies);
    all.sort_by_key(|status| (status.state, status.runs_dry_at.is_none(), status.runs_dry_at));
    Ok(all)
}

impl OverviewView {
    pub fn ui(&mut self, ui: &mut Ui, scene: &mut Scene) {
        title_row(ui, "Overview", |ui| {
            scene.button(ui, Action::New, Tone::Accent);
            scene.button(ui, Action::Import, Tone::Plain);
            scene.button(ui, Action::BackUp, Tone::Plain);
        });
        let Some(overview) = &scene.data.overview else { return scene.absent(ui, true, "") };
        let supplied = scene.fetch(ui, &self.supplies, (), fetch_supplies);
        let hour = scene.fetch(ui, &self.traffic[0], Period::Hour, fetch_traffic);
        let roll = scene.fetch(ui, &self.machines, (), |client, ()| client.machines());
        let facts = Facts {
            data: scene.data,
            overview,
            refused: found(&hour).map_or(&[], |traffic| &traffic.refused),
            supplies: found(&supplied).map_or(&[], Vec::as_slice),
            machines: found(&roll).map_or(&[], |roll| &roll.machines),
            url: &scene.connection.url,
        };
        ScrollArea::vertical().id_salt("overview").auto_shrink(false).show(ui, |ui| {
            super::scroll_by_keys(ui);
            totals(ui, overview, scene.is_stale);
            ui.push_id("attention", |ui| attention::ui(ui, scene, facts.concerns(), &mut self.shows_all));
            if overview.sequences == 0 {
                card(ui, |ui| {
                    super::table::no_sequences(ui);
                    ui.add_space(LARGE);
                });
            } else {
                card(ui, |ui| self.traffic_ui(ui, scene));
                halves(ui, |ui, is_first| {
                    card(ui, |ui| {
                        if is_first { busiest(ui, scene, overview) } else { running_out(ui, scene, overview) }
                    })
                });
            }
            if !facts.supplies.is_empty() {
                card(ui, |ui| supplies::list(ui, scene, facts.supplies));
            }
            card(ui, |ui| servers(ui, &overview.servers, scene.is_stale));
        });
    }

    fn traffic_ui(&mut self, ui: &mut Ui, scene: &mut Scene) {
        ui.horizontal(|ui| {
            subtitle(ui, "Traffic and errors");
            choice(ui, &mut self.period, &[(Period::Hour, "Last hour"), (Period::Day, "Last day")]);
        });
        let answer = scene.fetch(ui, &self.traffic[self.period as usize], self.period, fetch_traffic);
        super::fetched(ui, &answer).into_iter().for_each(|found| traffic::ui(ui, scene, found, self.period));
    }
}

fn is_well(server: &ServerHealth) -> bool {
    !server.silent && server.problem.is_none()
}

fn totals(ui: &mut Ui, overview: &Overview, is_stale: bool) {
    let (colours, big) = (palette(ui), |text: String| RichText::new(text).font(theme::strong(17.0)));
    let (well, all) =
        (overview.servers.iter().filter(|server| is_well(server)).count(), overview.servers.len());
    let backup = match &overview.last_backup {
        Some(backup) => (
            big(sentence(&ago(backup.at)).replace('.', "")),
            format!("by {}, {}", backup.actor, minute(backup.at)),
        ),
        None => (
            big("Never".into()).color(if overview.sequences > 0 { colours.warn } else { colours.text }),
            "as far as is known".into(),
        ),
    };
    let mut figures = [
        ("Sequences", big(grouped(overview.sequences)), format!("{} paused", grouped(overview.paused_count))),
        (
            "Rate",
            big(if overview.rate > 0.0 { per_second(overview.rate) } else { "Idle".into() }),
            "from all holders".into(),
        ),
        (
            "Servers",
            big(format!("{well} of {all}")).color(if well < all { colours.bad } else { colours.text }),
            "are ready".into(),
        ),
        ("Last backup", backup.0, backup.1),
    ];
    for (_, value, remark) in figures[1..3].iter_mut().filter(|_| is_stale) {
        (*value, *remark) = (big("Not known".into()), "no server answers".into());
    }
    ui.columns(figures.len(), |columns| {
        columns
            .iter_mut()
            .zip(figures)
            .for_each(|(ui, (name, value, remark))| stat(ui, name, value, &remark));
    });
}

/// Five lines, each with a link and then whatever `rest` puts in its `width`.
fn list(
    ui: &mut Ui,
    scene: &mut Scene,
    [heading, if_empty]: [&str; 2],
    glances: &[OverviewRow],
    width: f32,
    rest: fn(&mut Ui, &mut Scene, &OverviewRow),
) {
    subtitle(ui, heading);
    ui.spacing_mut().item_spacing.y = SMALL / 2.0;
    if glances.is_empty() {
        note(ui, if_empty);
    }
    for glance in glances {
        ui.separator();
        ui.horizontal(|ui| {
            let free = ui.available_width() - width;
            cell(ui, free, |ui| scene.link(ui, &glance.name, free, Command::Open));
            rest(ui, scene, glance);
        });
    }
}

fn busiest(ui: &mut Ui, scene: &mut Scene, overview: &Overview) {
    list(
        ui,
        scene,
        ["Busiest", "Nothing has been drawn in the last minute."],
        &overview.busiest,
        316.0,
        |ui, scene, glance| {
            figure(ui, 68.0, per_second(glance.rate), palette(ui).text);
            let caller = glance.top_token.as_deref().unwrap_or("direct holders");
            let text = glance
                .top_share
                .map(|share| format!("{:.0}% by {caller}", share * 100.0))
                .unwrap_or_default();
            cell(ui, 156.0, |ui| names::label(ui, &text, theme::caption(), palette(ui).weak));
            right_cell(ui, 68.0, |ui| {
                match glance.top_token.as_deref().filter(|token| !token.contains(':')) {
                    Some(token) => scene.limit_button(ui, token),
                    None if glance.top_share.is_some() => {
                        scene.row_action(ui, "Pause", &glance.name, |name| {
                            Command::show(Question::pause(name))
                        })
                    }
                    None => {}
                }
            });
        },
    );
}

fn running_out(ui: &mut Ui, scene: &mut Scene, overview: &Overview) {
    list(
        ui,
        scene,
        ["Runs out first", "Nothing will run out within a century."],
        &overview.running_out,
        252.0,
        |ui, _, glance| {
            let left = glance
                .runs_out_at
                .map(|at| format!("{} left", span(at.duration_since(Timestamp::now()).as_secs_f64())));
            let (tone, text) = match glance.warning.as_deref() {
                None => (Tone::Plain, left.unwrap_or_default()),
                Some("running-out") => (Tone::Warn, left.unwrap_or("Running out".into())),
                Some("past-ceiling") => (Tone::Bad, "Past ceiling".into()),
                Some(_) => (Tone::Bad, "Exhausted".into()),
            };
            let (bar, _) = ui.allocate_exact_size(vec2(64.0, 5.0), Sense::hover());
            paint_meter(ui, bar, glance.used, if tone == Tone::Plain { Tone::Accent } else { tone });
            figure(ui, 48.0, percent(glance.used), palette(ui).weak);
            right_cell(ui, 116.0, |ui| pill(ui, tone, &text));
        },
    );
}

fn servers(ui: &mut Ui, servers: &[ServerHealth], is_stale: bool) {
    subtitle(ui, "Servers");
    ui.spacing_mut().item_spacing.y = SMALL / 2.0;
    if servers.is_empty() {
        note(ui, "None has reported to the store yet.");
    }
    for server in servers {
        let state = match &server.problem {
            _ if is_stale => "Not known, since no server answers.".into(),
            _ if server.silent => format!(
                "Silent since {}. It has died, or cannot reach the store: see its log.",
                moment(server.seen_at)
            ),
            Some(problem) => sentence(&format!("not ready: {problem}")),
            None => format!("Ready. Version {}, up since {}.", server.version, minute(server.started_at)),
        };
        ui.separator();
        let left = |ui: &mut Ui| {
            let tone = if is_well(server) { Tone::Good } else { Tone::Bad };
            dot(ui, tone.colour(ui));
            cell(ui, (ui.available_width() * 0.3).min(260.0), |ui| {
                names::label(ui, &server.name, theme::body(), palette(ui).text)
            });
            ui.add(
                Label::new(RichText::new(state).font(theme::caption()).color(if is_well(server) {
                    palette(ui).weak
                } else {
                    tone.colour(ui)
                }))
                .truncate(),
            );
        };
        split(ui, left, |ui| {
            figure(ui, 68.0, per_second(if server.silent { 0.0 } else { server.rate }), palette(ui).weak)
        });
    }
}
