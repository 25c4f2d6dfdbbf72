//! How values read. IDs never pass through a float.

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use seqmark_api::FieldChange;
use seqmark_core::{BlockSize, Parts, Sequence, Setting, Takes, Warning};

pub const NONE: &str = "–";

pub fn grouped(number: impl Into<i128>) -> String {
    let number = number.into();
    let digits = number.unsigned_abs().to_string();
    let mut text = String::from(if number < 0 { "-" } else { "" });
    for (place, digit) in digits.chars().enumerate() {
        if place > 0 && (digits.len() - place).is_multiple_of(3) {
            text.push(',');
        }
        text.push(digit);
    }
    text
}

pub fn id(id: Option<i64>) -> String {
    id.map_or(NONE.into(), grouped)
}

/// A count with its noun, as in "1 sequence" and "2 sequences".
pub fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", grouped(count), if count == 1 { "" } else { "s" })
}

/// A setting's value in its one spelling, as people read it.
pub fn setting_value(setting: &Setting, value: &str) -> String {
    match (setting.takes, value.parse::<i64>()) {
        (Takes::Time, Ok(ms)) => seqmark_api::show_time(ms.cast_unsigned()),
        (Takes::Number | Takes::NumberOrNone | Takes::BlockSize, Ok(number)) => grouped(number),
        _ => value.into(),
    }
}

pub fn block_size(size: BlockSize) -> String {
    match size {
        BlockSize::Auto => "auto".into(),
        BlockSize::Fixed(count) => grouped(count.get()),
    }
}

/// Three digits or so, for amounts that are estimates.
pub fn rough(amount: f64) -> String {
    let units = [(1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")];
    let (size, unit) = units.into_iter().find(|(size, _)| amount >= *size).unwrap_or((1.0, ""));
    let scaled = amount / size;
    format!("{scaled:.*}{unit}", usize::from(scaled < 99.95 && scaled.fract() != 0.0))
}

pub fn rate(sequence: &Sequence) -> String {
    per_second(sequence.activity.unwrap_or_default().rate)
}

pub fn per_second(rate: f64) -> String {
    match rate {
        0.0 => NONE.into(),
        ..0.1 => "<0.1/s".into(),
        rate => format!("{}/s", rough(rate)),
    }
}

/// Never 0% or 100% unless it is so.
pub fn percent(share: f64) -> String {
    match share * 100.0 {
        0.0 => "0%".into(),
        ..0.1 => "<0.1%".into(),
        100.0 => "100%".into(),
        percent => format!("{:.1}%", percent.min(99.9)),
    }
}

pub fn span(seconds: f64) -> String {
    let units = [
        (31_557_600.0, "years"),
        (2_629_800.0, "months"),
        (86_400.0, "days"),
        (3_600.0, "hours"),
        (60.0, "minutes"),
    ];
    let (size, unit) = units.into_iter().find(|(size, _)| seconds >= 2.0 * size).unwrap_or((1.0, "seconds"));
    if seconds < 1.5 { "a second".into() } else { format!("{:.0} {unit}", seconds / size) }
}

pub fn moment(at: Timestamp) -> String {
    at.to_zoned_datetime(TimeZone::system()).strftime("%Y-%m-%d %H:%M:%S").to_string()
}

/// The same, to the minute.
pub fn minute(at: Timestamp) -> String {
    at.to_zoned_datetime(TimeZone::system()).strftime("%Y-%m-%d %H:%M").to_string()
}

pub fn time_of_day(at: Timestamp) -> String {
    at.to_zoned_datetime(TimeZone::system()).strftime("%H:%M:%S").to_string()
}

/// Reads a date, or a date and a time, in this computer's zone, as all times are shown.
pub fn parse_moment(text: &str) -> seqmark_core::Result<Timestamp> {
    let text = text.trim();
    let local = || text.parse::<jiff::civil::DateTime>()?.to_zoned_datetime(TimeZone::system());
    let parsed = text.parse().or_else(|_| local().map(|local| local.timestamp()));
    parsed.map_err(|_| seqmark_core::Code::Invalid.error("give a date, or a date and a time"))
}

/// A change, with its IDs grouped.
pub fn change(change: &FieldChange) -> String {
    let value = |text: &Option<String>| {
        let number =
            text.as_ref().filter(|_| change.field != "description").and_then(|text| text.parse::<i64>().ok());
        number.map(grouped).or_else(|| text.as_ref().map(|text| text.replace('\n', "; ")))
    };
    let field =
        Setting::named(&change.field).map_or(change.field.clone(), |setting| setting.label.to_lowercase());
    FieldChange { field, from: value(&change.from), to: value(&change.to) }.to_string()
}

pub fn now_ms() -> u64 {
    Timestamp::now().as_millisecond().try_into().unwrap_or(0)
}

/// What a time-ordered ID says.
pub fn parts(Parts { at_ms, datacenter, worker, counter }: Parts) -> String {
    format!("{}, datacenter {datacenter}, worker {worker}, counter {counter}", seqmark_api::show_time(at_ms))
}

/// When a sequence will reach its ceiling: a headline, and what it rests on.
pub fn runs_out(sequence: &Sequence) -> (String, String) {
    const CENTURY: f64 = 3.15576e9;
    let trend = match sequence.kind().layout() {
        Some(_) => "by the clock".into(),
        None => format!("at {}/s", rough(sequence.activity.unwrap_or_default().pace())),
    };
    match (sequence.seconds_left(), sequence.warning()) {
        (_, Some(Warning::Exhausted)) => ("Exhausted".into(), "no IDs are left".into()),
        (_, Some(Warning::PastCeiling)) => ("Past its ceiling".into(), "it still issues".into()),
        (None, _) if sequence.kind().cycles() => ("Never".into(), "it cycles".into()),
        (None, _) => ("No forecast".into(), "it has not been used lately".into()),
        (Some(CENTURY..), _) => ("Not in 100 years".into(), trend),
        (Some(seconds), _) => {
            let at = Timestamp::now() + SignedDuration::from_secs_f64(seconds);
            (
                format!("In {}", span(seconds)),
                format!("{}, {trend}", at.to_zoned_datetime(TimeZone::system()).strftime("%-d %b %Y")),
            )
        }
    }
}

pub fn warning(sequence: &Sequence) -> Option<String> {
    Some(match sequence.warning()? {
        Warning::RunningOut => match sequence.seconds_left() {
            Some(seconds @ ..3.0e8) => format!("{} left", span(seconds)),
            _ => "Running out".into(),
        },
        Warning::PastCeiling => "Past ceiling".into(),
        Warning::Exhausted => "Exhausted".into(),
        Warning::StoreRewound => "Rewound".into(),
    })
}

/// A message from the library, which starts in lower case, as a sentence.
pub fn sentence(message: &str) -> String {
    let mut letters = message.chars();
    let text: String = letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect();
    if text.ends_with(['.', '?']) { text } else { text + "." }
}

/// How long ago something was, to the minute.
pub fn ago(at: Timestamp) -> String {
    match Timestamp::now().duration_since(at).as_secs_f64() {
        ..120.0 => "just now".into(),
        seconds => format!("{} ago", span(seconds)),
    }
}
