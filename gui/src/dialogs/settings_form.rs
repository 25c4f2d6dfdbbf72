//! A sequence's settings as they are typed, and as a command line.

use egui::Ui;
use seqmark_api::{parse_epoch, show_time};
use seqmark_core::{BlockSize, Definition, Kind, Layout, Options, Result, parse_number};

use super::counter_form::{self, CounterForm};
use crate::design::field::{Field, optional};
use crate::design::format::{block_size, grouped};
use crate::design::widgets::choice;

#[derive(Clone, Default)]
pub struct SettingsForm {
    kind: Kind,
    epoch: String,
    datacenter: String,
    worker: String,
    start: String,
    step: String,
    min: String,
    max: String,
    block_size: String,
    warn_at: String,
    description: String,
    cycle: bool,
    counter: CounterForm,
}

impl SettingsForm {
    pub fn of(definition: &Definition) -> SettingsForm {
        let timed = |show: fn(Layout) -> String| definition.layout.map(show).unwrap_or_default();
        SettingsForm {
            kind: definition.kind(),
            epoch: timed(|layout| show_time(layout.epoch_ms().cast_unsigned())),
            datacenter: timed(|layout| layout.datacenter().to_string()),
            worker: timed(|layout| layout.worker().to_string()),
            start: grouped(definition.start),
            step: grouped(definition.step),
            min: grouped(definition.min),
            max: grouped(definition.max),
            block_size: block_size(definition.block_size),
            warn_at: definition.warn_at.map(grouped).unwrap_or_default(),
            description: definition.description.clone(),
            cycle: definition.cycle,
            counter: CounterForm::of(definition.counter.as_deref()),
        }
    }

    /// The settings that are given, and that differ from `base` if there is one.
    pub fn options(&self, base: Option<&Definition>) -> Result<Options> {
        fn changed<T: PartialEq>(new: Option<T>, old: Option<T>) -> Option<T> {
            new.filter(|new| Some(new) != old.as_ref())
        }
        let number = |text: &str, old: fn(&Definition) -> i64| {
            optional(text, parse_number).map(|new| changed(new, base.map(old)))
        };
        let blank = Definition::default();
        let was = base.unwrap_or(&blank);
        let shared = Options {
            block_size: changed(
                optional(&self.block_size, BlockSize::parse)?,
                base.map(|old| old.block_size),
            ),
            warn_at: changed(Some(optional(&self.warn_at, parse_number)?), Some(was.warn_at)),
            description: changed(Some(&self.description), Some(&was.description)).cloned(),
            ..Options::default()
        };
        if self.kind == Kind::Time {
            return Ok(Options {
                kind: changed(Some(self.kind), Some(was.kind())),
                epoch_ms: changed(optional(&self.epoch, parse_epoch)?, was.layout.map(Layout::epoch_ms)),
                datacenter: changed(
                    optional(&self.datacenter, parse_number)?,
                    was.layout.map(Layout::datacenter),
                ),
                worker: changed(optional(&self.worker, parse_number)?, was.layout.map(Layout::worker)),
                ..shared
            });
        }
        Ok(Options {
            start: number(&self.start, |old| old.start)?,
            step: number(&self.step, |old| old.step)?,
            min: number(&self.min, |old| old.min)?,
            max: number(&self.max, |old| old.max)?,
            cycle: changed(Some(self.cycle), Some(was.cycle)),
            counter: changed(Some(self.counter.counter()), Some(was.counter.as_deref().cloned())),
            ..shared
        })
    }

    pub fn kind_ui(&mut self, ui: &mut Ui) {
        choice(ui, &mut self.kind, &[(Kind::Plain, "Plain numbers"), (Kind::Time, "Time-ordered")]);
    }

    /// `defaults` is what the empty fields come to.
    pub fn ui(&mut self, ui: &mut Ui, defaults: &Definition, focus: bool) {
        let number = |ui: &mut Ui, name: &str, text: &mut String, hint: &str| {
            let checked = parse_number(text);
            Field::number(name)
                .hint(hint)
                .problem(&checked)
                .focus(focus && ["Start", "Datacenter"].contains(&name))
                .show(ui, text);
        };
        let size = |ui: &mut Ui, text: &mut String| {
            let checked = BlockSize::parse(text);
            Field::number("Block size")
                .hint(&block_size(defaults.block_size))
                .problem(&checked)
                .show(ui, text);
        };
        if self.kind == Kind::Time {
            ui.columns_const(|[left, right]| {
                number(left, "Datacenter", &mut self.datacenter, "0; only separate stores need one");
                number(right, "Worker", &mut self.worker, "0");
            });
            ui.columns_const(|[left, right]| {
                let (checked, hint) =
                    (parse_epoch(&self.epoch), show_time(Layout::default().epoch_ms().cast_unsigned()));
                Field::number("Epoch").hint(&hint).problem(&checked).show(left, &mut self.epoch);
                size(right, &mut self.block_size);
            });
            Field::text("Description").hint("Optional").show(ui, &mut self.description);
            return;
        }
        ui.columns_const(|[left, right]| {
            number(left, "Start", &mut self.start, &grouped(defaults.start));
            size(right, &mut self.block_size);
        });
        ui.columns_const(|[left, right]| {
            number(left, "Step", &mut self.step, &grouped(defaults.step));
            number(right, "Warn at", &mut self.warn_at, "2,147,483,647 for an INT column");
        });
        ui.columns_const(|[left, right]| {
            number(left, "Min", &mut self.min, &grouped(defaults.min));
            number(right, "Max", &mut self.max, &grouped(defaults.max));
        });
        Field::text("Description").hint("Optional").show(ui, &mut self.description);
        ui.checkbox(&mut self.cycle, "Cycle: go round again at the end, repeating IDs");
        self.counter.ui(ui);
    }
}

/// The `seqmark` options that say the same.
pub fn flags(options: &Options) -> Vec<String> {
    let numbers = [
        ("start", options.start),
        ("step", options.step),
        ("min", options.min),
        ("max", options.max),
        ("epoch", options.epoch_ms),
        ("datacenter", options.datacenter),
        ("worker", options.worker),
    ];
    let mut flags: Vec<_> =
        numbers.into_iter().filter_map(|(flag, value)| Some(format!("--{flag}={}", value?))).collect();
    flags.extend(options.kind.map(|kind| format!("--kind={}", kind.as_str())));
    flags.extend(options.cycle.map(|cycle| if cycle { "--cycle" } else { "--no-cycle" }.into()));
    flags.extend(options.block_size.map(|size| format!("--block-size={size}")));
    flags.extend(options.warn_at.map(|ceiling| {
        format!("--warn-at={}", ceiling.map_or("none".into(), |ceiling| ceiling.to_string()))
    }));
    flags.extend(options.description.as_ref().map(|text| format!("--description={text}")));
    flags.extend(options.counter.iter().flat_map(|counter| counter_form::flags(counter.as_ref())));
    flags.extend(options.allow_reuse.then(|| "--allow-reuse".into()));
    flags
}
