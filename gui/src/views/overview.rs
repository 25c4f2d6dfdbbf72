//! The first screen: what needs an operator, what is busiest, what runs out first, and the servers.

use egui::{Label, RichText, ScrollArea, Sense, Ui, vec2};
use jiff::Timestamp;
use seqmark_api::{Overview, OverviewRow, ServerHealth};
use seqmark_core::Change;

use super::{Scene, columns};
use crate::command::{Action, Command};
use crate::design::format::{counted, grouped, minute, moment, per_second, percent, sentence, span};
use crate::design::names;
use crate::design::theme::{self, LARGE, SMALL, palette};
use crate::design::widgets::{
    Tone, card, cell, dot, figure, note, paint_meter, pill, right_cell, split, stat, subtitle, title_row,
};
use crate::dialogs::Question;
use crate::write::Write;

/// Narrower than this, two lists do not fit side by side.
const TWO_ABREAST_WIDTH: f32 = 900.0;

pub fn ui(ui: &mut Ui, scene: &mut Scene) {
    title_row(ui, "Overview", |ui| {
        scene.button(ui, Action::New, Tone::Accent);
        scene.button(ui, Action::Import, Tone::Plain);
        scene.button(ui, Action::BackUp, Tone::Plain);
    });
    let Some(overview) = &scene.data.overview else { return scene.absent(ui, true, "") };
    ScrollArea::vertical().id_salt("overview").auto_shrink(false).show(ui, |ui| {
        super::scroll_by_keys(ui);
        totals(ui, overview);
        if overview.sequences == 0 {
            card(ui, |ui| {
                super::table::no_sequences(ui);
                ui.add_space(LARGE);
            });
        } else {
            ui.scope(|ui| attention(ui, scene, overview));
            let lists = [busiest, running_out];
            if ui.available_width() < TWO_ABREAST_WIDTH {
                for list in lists {
                    card(ui, |ui| list(ui, scene, overview));
                }
            } else {
                ui.columns(2, |halves| {
                    halves
                        .iter_mut()
                        .zip(lists)
                        .for_each(|(ui, list)| card(ui, |ui| list(ui, scene, overview)))
                });
            }
        }
        card(ui, |ui| servers(ui, &overview.servers));
    });
}

fn is_well(server: &ServerHealth) -> bool {
    !server.silent && server.problem.is_none()
}

fn totals(ui: &mut Ui, overview: &Overview) {
    let (colours, big) = (palette(ui), |text: String| RichText::new(text).font(theme::strong(17.0)));
    let (well, all) =
        (overview.servers.iter().filter(|server| is_well(server)).count(), overview.servers.len());
    let backup = match &overview.last_backup {
        Some(backup) => (
            big(format!("{:.10}", minute(backup.at))),
            format!("at {} by {}", &minute(backup.at)[11..], backup.actor),
        ),
        None => (
            big("Never".into()).color(if overview.sequences > 0 { colours.warn } else { colours.text }),
            "is on record".into(),
        ),
    };
    let figures = [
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
    ui.columns(figures.len(), |columns| {
        columns
            .iter_mut()
            .zip(figures)
            .for_each(|(ui, (name, value, remark))| stat(ui, name, value, &remark));
    });
}

/// A line of what needs an operator: its kind, its sequence, a sentence, and the button that fixes it.
fn concern(
    ui: &mut Ui,
    scene: &mut Scene,
    (tone, kind): (Tone, &str),
    name: &str,
    text: &str,
    fix: impl FnOnce(&mut Ui, &mut Scene),
) {
    ui.separator();
    ui.horizontal_top(|ui| {
        cell(ui, 84.0, |ui| pill(ui, tone, kind));
        let width = (ui.available_width() * 0.22).min(220.0);
        cell(ui, width, |ui| scene.link(ui, name, width, Command::Open));
        let width = ui.available_width() - 100.0;
        ui.vertical(|ui| {
            ui.set_width(width);
            ui.add_space(6.0);
            ui.add(Label::new(RichText::new(text).font(theme::caption()).weak()).wrap());
        });
        right_cell(ui, ui.available_width(), |ui| fix(ui, scene));
    });
}

fn attention(
    ui: &mut Ui,
    scene: &mut Scene,
    Overview { rewound, columns, paused, paused_count, .. }: &Overview,
) {
    if rewound.is_empty() && columns.is_empty() && paused.is_empty() {
        return;
    }
    card(ui, |ui| {
        subtitle(ui, "Needs attention");
        ui.spacing_mut().item_spacing.y = SMALL / 2.0;
        for OverviewRow { name, .. } in rewound {
            let text = "A holder has shown IDs that the store does not know of, so it issues nothing.";
            concern(ui, scene, (Tone::Bad, "Rewound"), name, text, |ui, scene| {
                scene.row_action(ui, "Recover", name, |_| Command::Do(Action::Recover))
            });
        }
        for check in columns {
            concern(ui, scene, columns::state(check), &check.sequence, &check.detail, |ui, scene| {
                columns::fix_button(ui, scene, check)
                    .unwrap_or_else(|| scene.row_action(ui, "Review", &check.sequence, Command::Open));
            });
        }
        for OverviewRow { name, .. } in paused {
            let resume = |name| Command::Send(Write::Change(name, Change::pausing(false)));
            concern(
                ui,
                scene,
                (Tone::Warn, "Paused"),
                name,
                "It issues nothing until it is resumed.",
                |ui, scene| scene.row_action(ui, "Resume", name, resume),
            );
        }
        if let more @ 1.. = paused_count.saturating_sub(paused.len() as u64) {
            ui.separator();
            let text = format!("Paused as well: {}.", counted(more, "more sequence"));
            split(ui, |ui| drop(note(ui, text)), |ui| scene.button(ui, Action::ChangeMany, Tone::Plain));
        }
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

fn servers(ui: &mut Ui, servers: &[ServerHealth]) {
    subtitle(ui, "Servers");
    ui.spacing_mut().item_spacing.y = SMALL / 2.0;
    if servers.is_empty() {
        note(ui, "None has reported to the store yet.");
    }
    for server in servers {
        let state = match &server.problem {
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
