//! What a reservation tells its holder beside the block: how to scatter it, and how to write its numbers.
//!
//! It travels as the text of WIT's `layout`, which `seqmark:hosting/numbers` describes. There is no calendar
//! here. The store has filled in the date, and says for how long that is right.

use std::fmt::Write;
use std::ops::Deref;

use crate::error::refuse;
use crate::scatter::Scatter;
use crate::{Name, Reservation, Result};

/// Where a shape's text has the counter.
pub(crate) const COUNTER_MARK: char = '\t';
/// Where it has the check digit.
pub(crate) const LUHN_MARK: char = '\n';
/// The digits of the largest counter.
pub(crate) const DIGITS_MAX: usize = 19;

/// What a holder wants a block for. Each takes more sequences than the one before.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(rename_all = "lowercase"))]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[non_exhaustive]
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
#[non_exhaustive]
pub struct Number {
    /// The number.
    pub text: String,
    /// The ID in it. `None` if the sequence resets, since its integers repeat.
    pub value: Option<i64>,
}

impl Number {
    /// A number from its text, and its ID if it has one.
    pub fn new(text: String, value: Option<i64>) -> Number {
        Number { text, value }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Shape {
    pub scatter: Option<Scatter>,
    /// Empty if there is no format.
    pub text: String,
    pub width: usize,
    /// The first day of the period that the block is from, if the sequence resets.
    pub period: Option<i64>,
    /// For how long the text is right.
    pub life_ms: Option<i64>,
}

impl Shape {
    #[inline]
    pub fn suits(&self, purpose: Purpose) -> bool {
        match purpose {
            Purpose::Block => self.scatter.is_none() && self.period.is_none(),
            Purpose::Ids => self.period.is_none(),
            Purpose::Numbers => true,
        }
    }

    pub fn check(&self, name: &Name, purpose: Purpose) -> Result<()> {
        match self.period {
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

    /// Whether IDs of the one can be issued under the other.
    pub fn is_like(&self, other: &Shape) -> bool {
        (self.scatter, &self.text, self.width, self.period)
            == (other.scatter, &other.text, other.width, other.period)
    }

    pub fn number(shape: Option<&Shape>, id: i64) -> Number {
        let (pattern, width) = shape.map_or(("", 0), |shape| (&*shape.text, shape.width));
        let mut text = String::with_capacity(pattern.len() + DIGITS_MAX);
        for c in if pattern.is_empty() { "\t" } else { pattern }.chars() {
            match c {
                COUNTER_MARK => _ = write!(text, "{id:0width$}"),
                LUHN_MARK => text.push(luhn(&text)),
                c => text.push(c),
            }
        }
        Number { text, value: shape.is_none_or(|shape| shape.period.is_none()).then_some(id) }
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

/// A [`Reservation`], with all that its holder needs to make IDs or numbers of it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Shaped {
    /// All that release 1.0.0 knows. If the sequence is scattered, its block has positions and not IDs.
    pub base: Reservation,
    pub(crate) shape: Option<Box<Shape>>,
}

impl From<Reservation> for Shaped {
    fn from(base: Reservation) -> Shaped {
        Shaped { base, shape: None }
    }
}

impl Deref for Shaped {
    type Target = Reservation;

    fn deref(&self) -> &Reservation {
        &self.base
    }
}

impl Shaped {
    /// Whether it is good only for a time, and so must go to its holder at once.
    pub fn expires(&self) -> bool {
        self.base.layout.is_some() || self.shape.as_ref().is_some_and(|shape| shape.life_ms.is_some())
    }

    /// Refuses one that cannot serve a purpose.
    pub fn check(&self, name: &Name, purpose: Purpose) -> Result<()> {
        self.shape.as_ref().map_or(Ok(()), |shape| shape.check(name, purpose))
    }

    /// Every ID of one that a holder has checked.
    pub(crate) fn ids(&self) -> impl Iterator<Item = i64> + use<> {
        let (base, scatter) = (self.base.clone(), self.shape.as_ref().and_then(|shape| shape.scatter));
        base.block
            .into_iter()
            .map(move |counter| scatter.map_or(base.id(counter), |scatter| scatter.id(counter)))
    }
}
