//! Drawing numbers, and voiding them.

use seqmark_core::{Date, Entry, Number, Purpose};
use serde::{Deserialize, Serialize};

use crate::Wide;

/// A request for a number. It can be left out if it has no key.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct NumberRequest {
    /// For a ledger, which needs one: the same key always gets the same number. Up to 255 characters.
    pub key: Option<String>,
    /// With a key: the document's date, such as `2030-12-31`, whose period gives the number. Default: today.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "openapi", schema(value_type = Option<String>))]
    pub date: Option<Date>,
}

/// An ID as text, made from its sequence's format.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = Number))]
pub struct NumberJson {
    /// The number. With no format it is the ID's digits.
    pub number: String,
    /// The ID in it. Null if the sequence resets, since its integers repeat.
    pub value: Option<Wide>,
    /// For a ledger: the date that the key was first given with, or else the day on which it was issued.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "openapi", schema(value_type = Option<String>))]
    pub date: Option<Date>,
    /// A sentence that says so, if that is not the date in the request.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

impl From<Number> for NumberJson {
    fn from(number: Number) -> NumberJson {
        Entry { number, date: None, note: None }.into()
    }
}

impl From<Entry> for NumberJson {
    fn from(Entry { number, date, note }: Entry) -> NumberJson {
        NumberJson { number: number.text, value: number.value.map(Wide), date, note }
    }
}

impl From<NumberJson> for Entry {
    fn from(NumberJson { number, value, date, note }: NumberJson) -> Entry {
        Entry { number: Number { text: number, value: value.map(|value| value.0) }, date, note }
    }
}

/// A request to void a number of a ledger.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct VoidRequest {
    /// As it was issued.
    pub number: String,
    /// Why, in up to 1,000 characters.
    pub reason: String,
}

/// Options for a reservation.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::IntoParams), into_params(parameter_in = Query))]
pub struct ReserveQuery {
    /// Give it if your holder knows the layouts of `seqmark:hosting/numbers`. Without it, a format is left
    /// out of the reply, and sequences that are scattered or that reset refuse.
    #[cfg_attr(feature = "openapi", param(inline))]
    pub purpose: Option<Purpose>,
}
