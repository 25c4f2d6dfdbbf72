//! Starting to supply a PostgreSQL column, and stopping.

use egui::Ui;
use seqmark_api::{SupplyRequest, SupplyStatus};
use seqmark_core::{Feed, Name};

use super::{Form, Submit};
use crate::command::Command;
use crate::design::field::Field;
use crate::design::widgets::{Tone, check, note};
use crate::write::Write;

pub struct Supply {
    name: Name,
    request: SupplyRequest,
}

impl Supply {
    pub fn start(name: &Name) -> Supply {
        Supply { name: name.clone(), request: SupplyRequest::default() }
    }

    pub fn stop(name: &Name, SupplyStatus { url, column, .. }: &SupplyStatus) -> Supply {
        let request = SupplyRequest {
            url: url.clone(),
            column: column.clone(),
            stop: true,
            ..SupplyRequest::default()
        };
        Supply { name: name.clone(), request }
    }
}

impl Form for Supply {
    fn title(&self) -> String {
        if self.request.stop {
            "Stop supplying".into()
        } else {
            format!("Supply a column from {}", self.name)
        }
    }

    fn width(&self) -> f32 {
        480.0
    }

    fn ui(&mut self, ui: &mut Ui, is_new: bool, _: &mut Vec<Command>) {
        let SupplyRequest { url, column, stop, gone, .. } = &mut self.request;
        if *stop {
            ui.label(format!("{column} in {url}"));
            note(
                ui,
                "If it is the sequence's only user, it counts on by itself, and the sequence is paused. Otherwise it keeps its block, and its INSERTs fail when that is used up.",
            );
            check(ui, gone, "Its database is gone for good");
            return;
        }
        Field::url("Database").example("postgres://user:password@host/database").focus(is_new).show(ui, url);
        Field::text("Column").example("public.orders.id").show(ui, column);
        note(
            ui,
            "The column's own sequence will count through blocks of this one, which first moves past all that the table has. The user must own that sequence. The store keeps the password.",
        );
    }

    fn submit(&self) -> Option<Submit> {
        let write = Feed::new(&self.request.url, &self.request.column);
        let write = write.map(|_| Write::Supply(self.name.clone(), self.request.clone()));
        let (label, tone) =
            if self.request.stop { ("Stop supplying it", Tone::Bad) } else { ("Supply it", Tone::Accent) };
        Some(Submit { label, tone, write })
    }
}
