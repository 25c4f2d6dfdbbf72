//! The columns that a sequence feeds, as they are typed.

use egui::Ui;
use seqmark_core::{Feed, Result};

use crate::design::field::Field;
use crate::design::widgets::{Tone, button, cell, note, row_button};

/// Each one's path and URL.
#[derive(Clone, Default)]
pub struct FeedsForm(Vec<[String; 2]>);

impl FeedsForm {
    pub fn of(feeds: &[Feed]) -> FeedsForm {
        FeedsForm(feeds.iter().map(|feed| [feed.path(), feed.secret_url()]).collect())
    }

    /// The setting's value.
    pub fn text(&self) -> Result<String> {
        let filled = self.0.iter().filter(|[path, _]| !path.trim().is_empty());
        Ok(Feed::write_all(&filled.map(|[path, url]| Feed::new(url, path)).collect::<Result<Vec<_>>>()?))
    }

    pub fn ui(&mut self, ui: &mut Ui) {
        if !self.0.is_empty() {
            note(ui, "Columns that get its IDs. The server keeps a URL's password, and never gives it back.");
        }
        let (free, mut place) = (ui.available_width() - 100.0, 0);
        self.0.retain_mut(|[path, url]| {
            place += 1;
            let (names, checked) = (
                ["Column", "Database of column"].map(|name| format!("{name} {place}")),
                Feed::new(url, path),
            );
            let row = ui.horizontal_top(|ui| {
                cell(ui, free * 0.36, |ui| Field::text(&names[0]).bare().example("orders.id").show(ui, path));
                cell(ui, free * 0.64, |ui| {
                    Field::url(&names[1])
                        .bare()
                        .example("postgres://user:password@host/database")
                        .problem(&checked)
                        .show(ui, url)
                });
                row_button(ui, "Remove", &format!("column {place}"), true)
            });
            !row.inner
        });
        if button(ui, "Add a column that it feeds", Tone::Plain, None) {
            self.0.push([String::new(), self.0.last().map(|[_, url]| url.clone()).unwrap_or_default()]);
        }
    }
}

/// The `seqmark` options that say the same, but for the passwords.
pub fn flags(feeds: &[Feed]) -> Vec<String> {
    let both = |feed: &Feed| [format!("--feeds={}", feed.url()), format!("--feeds-column={}", feed.path())];
    ["--no-feeds".into()].into_iter().chain(feeds.iter().flat_map(both)).collect()
}
