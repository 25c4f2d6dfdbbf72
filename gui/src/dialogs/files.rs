//! Bringing sequences in: from another tool, or from a file of definitions.

use egui::Ui;
use seqmark_core::{Code, Pattern, Result, parse_margin};

use super::Form;
use super::batch::{BatchForm, Previewed};
use crate::design::field::{Field, optional};
use crate::design::widgets::{Tone, choice, note, notice};
use crate::import::{Import, SOURCES};
use crate::write::Batch;

fn given(text: &str) -> Result<String> {
    Some(text.trim().to_owned())
        .filter(|text| !text.is_empty())
        .ok_or_else(|| Code::Invalid.error("say what to read"))
}

#[derive(Default)]
pub struct Importing {
    /// A place in [`SOURCES`].
    source: usize,
    from: String,
    margin: String,
    pattern: String,
    prefix: String,
}

impl Importing {
    pub fn form() -> impl Form {
        Previewed::new(Importing::default())
    }
}

impl BatchForm for Importing {
    const TITLE: &str = "Import sequences";

    fn ui(&mut self, ui: &mut Ui, is_new: bool) {
        choice(ui, &mut self.source, &(0..).zip(SOURCES.map(|(_, label, _)| label)).collect::<Vec<_>>());
        let example = SOURCES[self.source].2;
        Field::url(if example.contains("://") { "Database URL" } else { "File" })
            .example(example)
            .focus(is_new)
            .show(ui, &mut self.from);
        ui.columns_const(|[left, right]| {
            Field::text("Only names that match").hint("All").show(left, &mut self.pattern);
            Field::text("Put before each name").hint("Nothing").show(right, &mut self.prefix);
        });
        Field::number("Margin: more IDs of each to skip").by_default("0").show_checked(
            ui,
            &mut self.margin,
            parse_margin,
        );
        notice(
            ui,
            Tone::Warn,
            "Stop the old issuer first. Any ID that it issues after the import will be repeated.",
        );
    }

    fn batch(&self) -> Result<Batch> {
        Ok(Batch::Import(Import {
            source: SOURCES[self.source].0,
            from: given(&self.from)?,
            margin: optional(&self.margin, parse_margin)?.unwrap_or(0),
            pattern: self.pattern.trim().into(),
            prefix: self.prefix.trim().into(),
        }))
    }

    fn file(&mut self) -> Option<&mut String> {
        Some(&mut self.from)
    }
}

#[derive(Default)]
pub struct Apply {
    file: String,
    delete_others: String,
}

impl Apply {
    pub fn form() -> impl Form {
        Previewed::new(Apply::default())
    }
}

impl BatchForm for Apply {
    const TITLE: &str = "Apply a file of definitions";

    fn ui(&mut self, ui: &mut Ui, is_new: bool) {
        Field::text("File").example("/data/sequences.toml").focus(is_new).show(ui, &mut self.file);
        Field::text("Also delete the names that match this and are not in the file")
            .hint("Delete nothing")
            .show_checked(ui, &mut self.delete_others, Pattern::parse);
        note(ui, "Export writes such a file. What it leaves out is left alone, and no sequence moves back.");
    }

    fn batch(&self) -> Result<Batch> {
        Ok(Batch::Apply {
            file: given(&self.file)?,
            delete_others: optional(self.delete_others.trim(), Pattern::parse)?,
        })
    }

    fn file(&mut self) -> Option<&mut String> {
        Some(&mut self.file)
    }
}
