//! What a reservation tells its holder beside the block: how to scatter it, and how to write its numbers.
//!
//! There is no calendar here. The store has filled in the date, and says for how long that is right.

use std::fmt::Write;

use crate::scatter::Scatter;
use crate::{Layout, Name, Result, refuse};

/// Where a template's text has the counter.
pub(crate) const COUNTER_MARK: char = '\t';
/// Where it has the check digit.
pub(crate) const LUHN_MARK: char = '\n';
/// The digits of the largest counter.
pub(crate) const DIGITS_MAX: usize = 19;

/// What a holder wants a block for. Each takes more sequences than the one before.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(rename_all = "lowercase"))]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub enum Purpose {
    /// IDs that are evenly spaced. A scattered sequence refuses.
    #[default]
    Block,
    /// IDs in any order. A sequence that resets refuses.
    Ids,
    /// Numbers, as text. Only a ledger refuses.
    Numbers,
}

/// An ID as text, made from its sequence's format. With no format it is the ID's digits.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Number {
    /// The number.
    pub text: String,
    /// The ID in it. `None` if the sequence resets, since its integers repeat.
    pub value: Option<i64>,
}

/// How a holder makes IDs and numbers of a block.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Shape {
    /// The block has the IDs.
    #[default]
    Plain,
    /// It has the counters of time-ordered IDs.
    Time(Layout),
    /// It has positions to scatter, or IDs to write in a format, or both.
    Template(Box<Template>),
}

/// A scattered sequence's key, and a format with its date filled in.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Template {
    pub(crate) scatter: Option<Scatter>,
    /// Empty if there is no format.
    pub(crate) text: String,
    pub(crate) width: usize,
    /// The first day of the period that the block is from, if the sequence resets.
    pub(crate) period: Option<i64>,
    /// For how long the text is right.
    pub(crate) life_ms: Option<i64>,
}

impl Shape {
    pub(crate) fn template(&self) -> Option<&Template> {
        if let Shape::Template(template) = self { Some(template) } else { None }
    }

    pub(crate) fn period(&self) -> Option<i64> {
        self.template()?.period
    }

    pub(crate) fn scatter(&self) -> Option<Scatter> {
        self.template()?.scatter
    }

    #[inline]
    pub(crate) fn suits(&self, purpose: Purpose) -> bool {
        match purpose {
            Purpose::Block => self.scatter().is_none() && self.period().is_none(),
            Purpose::Ids => self.period().is_none(),
            Purpose::Numbers => true,
        }
    }

    /// Refuses if it cannot serve a purpose.
    pub fn check(&self, name: &Name, purpose: Purpose) -> Result<()> {
        match self.period() {
            _ if self.suits(purpose) => Ok(()),
            Some(_) => refuse!(
                Invalid,
                "{name} resets, so its integers repeat; draw its numbers, with `next-number` or `POST .../number`"
            ),
            None => refuse!(
                Invalid,
                "{name} is scattered, so it has no blocks of IDs; draw them singly, or with `next -n` or a handle"
            ),
        }
    }

    /// Whether its block is good only for a time, and so must go to its holder at once.
    pub fn expires(&self) -> bool {
        matches!(self, Shape::Time(_)) || self.template().is_some_and(|template| template.life_ms.is_some())
    }

    /// Whether what is left of a block can be issued under the shape of the next. Old timestamps would
    /// outlive their second, and old counters their period.
    pub(crate) fn carries_over_to(&self, next: &Shape) -> bool {
        match (self, next) {
            (Shape::Plain, Shape::Plain) => true,
            (Shape::Template(old), Shape::Template(new)) => {
                (old.scatter, &old.text, old.width, old.period)
                    == (new.scatter, &new.text, new.width, new.period)
            }
            _ => false,
        }
    }

    /// The tidemark that a counter of the block stands for. A scattered sequence's is a position.
    pub(crate) fn tidemark(&self, counter: i64) -> i64 {
        if let Shape::Time(layout) = self { layout.id(counter.cast_unsigned()) } else { counter }
    }

    /// The ID of a counter, in a block that a holder has checked.
    pub(crate) fn id(&self, counter: i64) -> i64 {
        self.scatter().map_or(self.tidemark(counter), |scatter| scatter.id(counter))
    }

    pub(crate) fn number(&self, id: i64) -> Number {
        self.template().unwrap_or(&Template::default()).number(id)
    }
}

impl Template {
    pub(crate) fn number(&self, id: i64) -> Number {
        let mut text = String::with_capacity(self.text.len() + DIGITS_MAX);
        for c in if self.text.is_empty() { "\t" } else { &self.text }.chars() {
            match c {
                COUNTER_MARK => _ = write!(text, "{id:0width$}", width = self.width),
                LUHN_MARK => text.push(luhn(&text)),
                c => text.push(c),
            }
        }
        Number { text, value: self.period.is_none().then_some(id) }
    }
}

/// The check digit of ISO/IEC 7812-1 for the digits in a text.
fn luhn(text: &str) -> char {
    let (mut sum, mut doubles) = (0, true);
    for digit in text.bytes().rev().filter(u8::is_ascii_digit).map(|digit| digit - b'0') {
        sum = (sum + if doubles { digit * 2 % 10 + digit / 5 } else { digit }) % 10;
        doubles = !doubles;
    }
    (b'0' + (10 - sum) % 10).into()
}
