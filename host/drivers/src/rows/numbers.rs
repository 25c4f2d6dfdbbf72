//! Numbers, and the forms in which they are the same number.
//!
//! A float that is whole stands for all its digits. Any other stands for the shortest decimal that gives it back.

/// A number as it was read.
#[derive(Clone, Copy)]
pub(super) enum Number<'a> {
    /// Or PostgreSQL's `NaN` or `Infinity`.
    Decimal(&'a str),
    Single(f32),
    Double(f64),
}

/// Whether text is a decimal as a database would write it.
pub(super) fn is_decimal(text: &str) -> bool {
    let unsigned = text.strip_prefix('-').unwrap_or(text);
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, "0"));
    (whole == "0" || !whole.starts_with('0'))
        && [whole, fraction]
            .iter()
            .all(|part| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit()))
}

/// A decimal without the zeros that end its fraction.
pub(super) fn trimmed(decimal: &str) -> &str {
    let short =
        if decimal.contains('.') { decimal.trim_end_matches('0').trim_end_matches('.') } else { decimal };
    if short == "-0" { "0" } else { short }
}

/// Whether a number or a time needs no more than so many digits after its point. With -2, it ends in two zeros.
pub(super) fn fits_scale(text: &str, scale: Option<i64>) -> bool {
    let Some(scale) = scale else { return true };
    let (whole, rest) = text.split_once('.').unwrap_or((text, ""));
    let fraction = rest.split(|c: char| !c.is_ascii_digit()).next().unwrap_or_default().trim_end_matches('0');
    match usize::try_from(scale) {
        Ok(scale) => fraction.len() <= scale,
        Err(_) => {
            let mut last = whole
                .bytes()
                .rev()
                .filter(u8::is_ascii_digit)
                .take(scale.unsigned_abs().try_into().unwrap_or(usize::MAX));
            fraction.is_empty() && last.all(|digit| digit == b'0')
        }
    }
}

impl Number<'_> {
    /// With no exponent.
    pub fn digits(self) -> String {
        match self {
            Number::Decimal(text) => trimmed(text).into(),
            Number::Single(single) if single.fract() == 0.0 || !single.is_finite() => {
                Number::Double(single.into()).digits()
            }
            Number::Single(single) => single.to_string(),
            Number::Double(double) if double.is_infinite() => double.to_string().replace("inf", "Infinity"),
            Number::Double(double) if double.fract() == 0.0 => trimmed(&format!("{double:.0}")).into(),
            Number::Double(double) => double.to_string(),
        }
    }

    pub fn as_double(self) -> Option<f64> {
        if let Number::Double(double) = self {
            return Some(double);
        }
        let digits = self.digits();
        digits.parse().ok().filter(|double| Number::Double(*double).digits() == digits)
    }

    pub fn as_single(self) -> Option<f32> {
        if let Number::Single(single) = self {
            return Some(single);
        }
        let digits = self.digits();
        let is_same = |single: &f32| {
            [Number::Single(*single), Number::Double((*single).into())]
                .iter()
                .any(|own| own.digits() == digits)
        };
        digits.parse().ok().filter(is_same)
    }
}
