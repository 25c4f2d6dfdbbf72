//! A [`Shape`] as the text of a reservation's `layout`, which `seqmark:hosting/numbers` describes.

use crate::scatter::Scatter;
use crate::shape::{COUNTER_MARK, DIGITS_MAX, Template};
use crate::{Code, Layout, Result, Shape};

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

fn read(layout: &str) -> Option<Shape> {
    let (head, text) = layout.split_once(';').unwrap_or((layout, ""));
    let (kind, settings) = head.split_once(':').unwrap_or((head, ""));
    let own_keys = match kind {
        "time" if text.is_empty() => 0..4,
        "plain" if text.contains(COUNTER_MARK) => 4..7,
        "scattered" if text.is_empty() || text.contains(COUNTER_MARK) => 4..12,
        _ => return None,
    };
    let mut values = [None; KEYS.len()];
    for setting in settings.split(',').filter(|setting| !setting.is_empty()) {
        let (key, value) = setting.split_once('=')?;
        let mut own = KEYS.iter().zip(&mut values).take(own_keys.end).skip(own_keys.start);
        let (_, slot) = own.find(|(known, _)| **known == key.trim_ascii())?;
        *slot = Some(value.trim_ascii().parse::<i64>().ok()?);
    }
    let [epoch_ms, datacenter, worker, bits, width, period, life_ms, key0, key1, min, step, max] = values;
    let scatter = match kind {
        "time" => {
            return Layout::default()
                .with_numbers([epoch_ms, datacenter, worker, bits])
                .ok()
                .map(Shape::Time);
        }
        "plain" => None,
        _ => Some(Scatter { key: [key0?, key1?], min: min?, step: step?, max: max? }),
    };
    let width = usize::try_from(width.unwrap_or(0)).ok().filter(|width| *width <= DIGITS_MAX)?;
    Some(Shape::Template(Box::new(Template { scatter, text: text.into(), width, period, life_ms })))
}

impl Shape {
    /// Reads a `layout`.
    pub fn parse(layout: Option<&str>) -> Result<Shape> {
        let unknown = || {
            Code::Other.error("the sequence has a layout that this holder does not know; use a newer Seqmark")
        };
        layout.map_or(Some(Shape::Plain), read).ok_or_else(unknown)
    }

    /// Its `layout`.
    pub fn text(&self) -> Option<String> {
        let template = match self {
            Shape::Plain => return None,
            Shape::Time(layout) => return Some(layout.to_string()),
            Shape::Template(template) => template,
        };
        let mut settings = Vec::new();
        if let Some(Scatter { key: [key0, key1], min, step, max }) = template.scatter {
            settings.push(format!("key0={key0},key1={key1},min={min},step={step},max={max}"));
        }
        settings.push(format!("width={}", template.width));
        settings.extend(template.period.map(|day| format!("period={day}")));
        settings.extend(template.life_ms.map(|life_ms| format!("life={life_ms}")));
        let kind = if template.scatter.is_some() { "scattered" } else { "plain" };
        Some(format!("{kind}:{};{}", settings.join(","), template.text))
    }
}
