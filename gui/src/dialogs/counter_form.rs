//! Where a sequence's counter is, as it is typed.

use egui::Ui;
use seqmark_core::{Counter, CounterKind};

use crate::design::field::Field;
use crate::design::widgets::{check, choice, note};

#[derive(Clone, Default)]
pub struct CounterForm {
    is_on: bool,
    kind: CounterKind,
    url: String,
    schema: String,
    table: String,
    column: String,
    key_column: String,
    key: String,
}

impl CounterForm {
    pub fn of(counter: Option<&Counter>) -> CounterForm {
        let Some(counter) = counter else { return CounterForm::default() };
        let [schema, column, key_column, key] =
            [&counter.schema, &counter.column, &counter.key_column, &counter.key]
                .map(|name| name.clone().unwrap_or_default());
        CounterForm {
            is_on: true,
            kind: counter.kind,
            url: counter.secret_url(),
            schema,
            table: counter.table.clone(),
            column,
            key_column,
            key,
        }
    }

    pub fn counter(&self) -> Option<Counter> {
        let given = |text: &String| Some(text.trim().to_owned()).filter(|text| !text.is_empty());
        let mut counter = Counter::at(self.url.trim(), self.kind, self.table.trim());
        counter.schema = given(&self.schema);
        if !self.kind.is_native() {
            // A key is the table's own text, spaces and all.
            (counter.column, counter.key_column, counter.key) = (
                given(&self.column),
                given(&self.key_column),
                Some(self.key.clone()).filter(|key| !key.is_empty()),
            );
        }
        self.is_on.then_some(counter)
    }

    pub fn ui(&mut self, ui: &mut Ui) {
        check(ui, &mut self.is_on, "Keep the counter in my own database");
        if !self.is_on {
            return;
        }
        let kinds = [
            (CounterKind::Next, "Cell: next free ID"),
            (CounterKind::Last, "Cell: last used ID"),
            (CounterKind::Native, "Native sequence"),
        ];
        choice(ui, &mut self.kind, &kinds);
        let blocks = [
            (CounterKind::NativeBlockStarts, "Native: a value starts a block"),
            (CounterKind::NativeBlockEnds, "Native: a value ends a block"),
        ];
        choice(ui, &mut self.kind, &blocks);
        if self.kind.owns_blocks() {
            note(
                ui,
                "All its users must agree. In Hibernate a value ends its block, unless the optimiser is pooled-lo.",
            );
        }
        Field::url("Database URL").example("postgres://user:password@host/database").show(ui, &mut self.url);
        note(ui, "The server never gives the password back. To change anything here, type it again.");
        ui.columns_const(|[left, right]| {
            Field::text(if self.kind.is_native() { "Sequence" } else { "Table" }).show(left, &mut self.table);
            Field::text("Schema").hint("Optional").show(right, &mut self.schema);
        });
        if !self.kind.is_native() {
            ui.columns_const(|[left, middle, right]| {
                Field::text("Value column").show(left, &mut self.column);
                Field::text("Key column").hint("None if it has one row").show(middle, &mut self.key_column);
                Field::text("Key").hint("The sequence's name").show(right, &mut self.key);
            });
        }
    }
}

/// The `seqmark` options that say the same, but for the password.
pub fn flags(counter: Option<&Counter>) -> Vec<String> {
    let Some(counter) = counter else { return vec!["--no-counter".into()] };
    let optional = [
        ("schema", &counter.schema),
        ("column", &counter.column),
        ("key-column", &counter.key_column),
        ("key", &counter.key),
    ];
    let optional = optional.into_iter().filter_map(|(flag, value)| Some((flag, value.as_deref()?)));
    let all = [("counter", counter.url()), ("holds", counter.kind.as_ref()), ("table", &counter.table)]
        .into_iter()
        .chain(optional);
    all.map(|(flag, value)| format!("--{flag}={value}")).collect()
}
