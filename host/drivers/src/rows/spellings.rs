//! The text that a column gives back as it was given.

use std::net::IpAddr;

use serde_json::Value;

use super::types::{Column, Family, Spelling};

/// MySQL reads a number with more digits, or a larger exponent, only roughly.
const FLOAT_DIGITS_MAX: usize = 15;

impl Spelling {
    pub fn keeps(&self, text: &str, from: &Column, to: &Column) -> bool {
        match self {
            Spelling::Any => true,
            Spelling::Padded => !text.ends_with(' ') || from.family == Family::Text(Spelling::Padded),
            Spelling::Uuid => {
                let is_hex =
                    |group: &str| group.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
                text.split('-').map(str::len).eq([8, 4, 4, 4, 12]) && text.split('-').all(is_hex)
            }
            _ if from.family == to.family
                && from.is_postgres == to.is_postgres
                && from.type_name == to.type_name =>
            {
                true
            }
            Spelling::Address => {
                let is_own = |address: IpAddr| {
                    address.is_ipv4() == (to.type_name == "inet4") && address.to_string() == text
                };
                // MariaDB shortens even one group of zeros.
                text.parse().is_ok_and(is_own)
                    && (text.contains("::") || !text.split(':').any(|group| group == "0"))
            }
            Spelling::Document => keeps_document(text, to.is_postgres),
            Spelling::OneOf(members) => members.iter().any(|member| member == text),
            Spelling::SomeOf(members) => {
                let places = text.split(',').map(|given| members.iter().position(|member| member == given));
                text.is_empty() || [None].into_iter().chain(places).is_sorted_by(|a, b| a < b)
            }
        }
    }
}

fn members_of(value: &Value) -> usize {
    match value {
        Value::Object(object) => object.len() + object.values().map(members_of).sum::<usize>(),
        Value::Array(items) => items.iter().map(members_of).sum(),
        _ => 0,
    }
}

/// Both databases keep only one of two members with a name, and MySQL keeps numbers in 64 bits.
fn keeps_document(text: &str, has_decimals: bool) -> bool {
    let Ok(document) = serde_json::from_str::<Value>(text) else { return false };
    let unescaped = text.replace("\\\\", "").replace("\\\"", "");
    let outside_strings = || unescaped.split('"').step_by(2);
    let is_exact = |number: &str| {
        let is_whole = number.parse::<i64>().is_ok() || number.parse::<u64>().is_ok();
        let digits = number.trim_start_matches(['-', '0', '.']).bytes().filter(u8::is_ascii_digit).count();
        is_whole || !number.contains(['e', 'E']) && digits <= FLOAT_DIGITS_MAX && number.len() <= 22
    };
    let words =
        outside_strings().flat_map(|part| part.split(|c: char| c.is_whitespace() || "[]{},:".contains(c)));
    outside_strings().map(|part| part.matches(':').count()).sum::<usize>() == members_of(&document)
        && (has_decimals || words.filter(|word| word.contains(|c: char| c.is_ascii_digit())).all(is_exact))
}
