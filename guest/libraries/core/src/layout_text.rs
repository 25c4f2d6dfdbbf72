//! The text in which a reservation tells its holder of a layout or a shape.

use crate::Shaped;
use crate::scatter::Scatter;
use crate::shape::{COUNTER_MARK, DIGITS_MAX, Shape};
use crate::{Block, Code, Layout, Options, Reservation, Result};

/// Reads what a store sends with a block.
pub(crate) fn read_layout(layout: &str) -> Result<(Option<Layout>, Option<Box<Shape>>)> {
    const KEYS: [&str; 12] = [
        "epoch",
        "datacenter",
        "worker",
        "bits",
        "width",
        "period",
        "life",
        "key0",
        "key1",
        "min",
        "step",
        "max",
    ];
    let read = || {
        let (head, text) = layout.split_once(';').unwrap_or((layout, ""));
        let (kind, settings) = head.split_once(':').unwrap_or((head, ""));
        let known = match kind {
            "time" if text.is_empty() => 0..4,
            "plain" if text.contains(COUNTER_MARK) => 4..7,
            "scattered" if text.is_empty() || text.contains(COUNTER_MARK) => 4..12,
            _ => return None,
        };
        let mut values = [None; KEYS.len()];
        for setting in settings.split(',').filter(|setting| !setting.is_empty()) {
            let (key, value) = setting.split_once('=')?;
            let place = KEYS.iter().position(|each| *each == key.trim_ascii())?;
            values[place] = Some(value.trim_ascii().parse::<i64>().ok().filter(|_| known.contains(&place))?);
        }
        let [epoch_ms, datacenter, worker, bits, width, period, life_ms, key0, key1, min, step, max] = values;
        if kind == "time" {
            let layout =
                Layout::default().with(&Options { epoch_ms, datacenter, worker, ..Options::default() });
            return Some((Some(layout.ok()?.with_bits(bits.unwrap_or(63))?), None));
        }
        let scatter = match kind {
            "plain" => None,
            _ => Some(Scatter { key: [key0?, key1?], min: min?, step: step?, max: max? }),
        };
        let width = usize::try_from(width.unwrap_or(0)).ok().filter(|width| *width <= DIGITS_MAX)?;
        Some((None, Some(Box::new(Shape { scatter, text: text.into(), width, period, life_ms }))))
    };
    read().ok_or_else(unknown_layout)
}

pub(crate) fn unknown_layout() -> crate::Error {
    Code::Other.error("the sequence has a layout that this holder does not know; use a newer Seqmark")
}

impl Shaped {
    /// A reservation as WIT and JSON have it.
    pub fn read(block: Block, generation: u64, auto: bool, layout: Option<&str>) -> Result<Shaped> {
        let (layout, shape) = layout.map(read_layout).transpose()?.unwrap_or_default();
        Ok(Shaped { base: Reservation { block, generation, auto, layout }, shape })
    }

    /// Its `layout`, as WIT and JSON have it.
    pub fn layout_text(&self) -> Option<String> {
        let Some(shape) = &self.shape else { return self.base.layout.map(|layout| layout.to_string()) };
        let scatter = shape.scatter.into_iter().flat_map(|Scatter { key, min, step, max }| {
            [("key0", key[0]), ("key1", key[1]), ("min", min), ("step", step), ("max", max)]
        });
        let others =
            [("width", shape.width.try_into().ok()), ("period", shape.period), ("life", shape.life_ms)];
        let given = others.into_iter().filter_map(|(key, value)| Some((key, value?)));
        let settings: Vec<_> = scatter.chain(given).map(|(key, value)| format!("{key}={value}")).collect();
        let kind = if shape.scatter.is_some() { "scattered" } else { "plain" };
        Some(format!("{kind}:{};{}", settings.join(","), shape.text))
    }
}
