//! Formats such as `INV-{year}-{n:6}`: reading one, filling in its date, and telling whether two can meet.

use std::fmt;
use std::iter::repeat_n;
use std::ops::Range;
use std::sync::LazyLock;

use crate::calendar::Reset;
use crate::date::{Day, date_of};
use crate::name::is_hidden;
use crate::shape::{COUNTER_MARK, DIGITS_MAX, LUHN_MARK, Template};
use crate::{Code, Result, YearStart, refuse};

/// The longest format.
pub const FORMAT_CHARS_MAX: usize = 100;

/// Each part of the date, and its digits in a day's label: the year in which its own year starts, its month, its day, and
/// the year in which its own year ends.
const DATE_PARTS: [(&str, Range<u32>); 6] =
    [("year", 0..4), ("yy", 2..4), ("month", 4..6), ("day", 6..8), ("end-year", 8..12), ("end-yy", 10..12)];
/// How much later in a label the end's digits come than the start's.
const END: u32 = 8;

/// One character of a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Cell {
    Text(char),
    /// This digit of the label.
    Date(u32),
    /// The check digit, or one of the counter's.
    Digit,
    /// The first of a counter that has outgrown its padding.
    NonZero,
}

impl Cell {
    fn may_equal(self, other: Cell) -> bool {
        match (self, other) {
            (Cell::Text(a), Cell::Text(b)) => a == b,
            (Cell::Text(c), digit) | (digit, Cell::Text(c)) => {
                c.is_ascii_digit() && (c != '0' || digit != Cell::NonZero)
            }
            _ => true,
        }
    }
}

/// How a sequence's numbers are written. Only the counter varies in length, so no two counters or dates give the same number.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Format {
    text: Box<str>,
    before: Vec<Cell>,
    pub(crate) width: usize,
    after: Vec<Cell>,
    pub(crate) year_starts: YearStart,
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl Format {
    /// The counter alone, which is how a sequence with no format writes its numbers.
    pub(crate) fn bare() -> &'static Format {
        static BARE: LazyLock<Format> = LazyLock::new(|| Format { width: 1, ..Format::default() });
        &BARE
    }

    /// Reads a format such as `INV-{year}-{n:6}`. Empty text is the counter alone.
    pub fn parse(text: &str) -> Result<Format> {
        let (mut format, mut has_counter, mut rest) = (Format::default(), text.is_empty(), text);
        while let Some(c) = rest.chars().next() {
            let place = text[..text.len() - rest.len()].chars().count() + 1;
            let bad = |problem: &str| {
                Err(Code::Invalid.error(format!("at character {place} of the format, {problem}")))
            };
            let cells = if has_counter { &mut format.after } else { &mut format.before };
            rest = &rest[c.len_utf8()..];
            match c {
                '{' | '}' if rest.starts_with(c) => {
                    cells.push(Cell::Text(c));
                    rest = &rest[1..];
                }
                '}' => return bad("this } closes nothing; write }} for a brace"),
                '{' => {
                    let Some((part, after)) = rest.split_once('}').filter(|(part, _)| !part.contains('{'))
                    else {
                        return bad("this { is not closed; write {{ for a brace");
                    };
                    rest = after;
                    let date = DATE_PARTS.iter().find(|(name, _)| *name == part);
                    match (date, part.strip_prefix("n:").or((part == "n").then_some("1"))) {
                        (Some((_, digits)), _) => cells.extend(digits.clone().map(Cell::Date)),
                        (_, Some(_)) if has_counter => return bad("there is a second counter"),
                        (_, Some(width)) => match width.parse() {
                            Ok(width @ 1..=DIGITS_MAX) => (format.width, has_counter) = (width, true),
                            _ => return bad("the counter's width must be from 1 to 19, as in {n:6}"),
                        },
                        _ if part != "luhn" => {
                            return bad(&format!(
                                "{{{}}} is no part; they are {{n}}, {{n:WIDTH}}, {{year}}, {{yy}}, {{month}}, {{day}}, {{end-year}}, {{end-yy}} and {{luhn}}",
                                part.escape_debug()
                            ));
                        }
                        _ if !has_counter || cells.contains(&Cell::Digit) => {
                            return bad("{luhn} must come once, after the counter");
                        }
                        _ => cells.push(Cell::Digit),
                    }
                }
                c if is_hidden(c) => {
                    return bad(&format!("there is the control character U+{:04X}", u32::from(c)));
                }
                // A program that trims its input would make another number of it.
                c if c.is_whitespace() && (place == 1 || rest.is_empty()) => {
                    return bad("it starts or ends with a space");
                }
                '-' if place == 1 => return bad("a minus sign would pass for a negative ID"),
                c => cells.push(Cell::Text(c)),
            }
        }
        if !has_counter {
            refuse!(Invalid, "a format needs the counter: {{n}}, or {{n:6}} to pad it with zeros");
        }
        Ok(Format { text: text.into(), width: format.width.max(1), ..format })
    }

    /// As it was typed.
    pub fn as_str(&self) -> &str {
        &self.text
    }

    fn has(&self, digit: u32) -> bool {
        self.before.iter().chain(&self.after).any(|cell| *cell == Cell::Date(digit))
    }

    /// With the start of its year, which gives the same text another meaning. A record remembers it by this.
    pub(crate) fn key(&self) -> String {
        match self.year_starts == YearStart::default() {
            true => self.text.to_string(),
            false => format!("{}\t{}", self.text, self.year_starts),
        }
    }

    pub(crate) fn from_key(key: &str) -> Result<Format> {
        let (text, year_starts) = key.split_once('\t').unwrap_or((key, ""));
        Ok(Format::parse(text)?.with_year_from(YearStart::parse(year_starts)?))
    }

    /// One with no year in it has no use for that.
    pub(crate) fn with_year_from(self, year_starts: YearStart) -> Format {
        Format { year_starts: if self.shows(3) { year_starts } else { YearStart::default() }, ..self }
    }

    /// Whether it has a digit of the date. Either end of the year will do.
    fn shows(&self, digit: u32) -> bool {
        self.has(digit) || (digit < 4 && self.has(digit + END))
    }

    /// The periods at whose ends its text changes.
    pub(crate) fn changes(&self) -> impl Iterator<Item = Reset> {
        let parts = [(7, Reset::Daily), (5, Reset::Monthly), (3, Reset::Yearly)];
        parts.into_iter().filter_map(|(digit, reset)| self.shows(digit).then_some(reset))
    }

    pub(crate) fn is_dated(&self) -> bool {
        self.changes().next().is_some()
    }

    /// Whether it has more digits than the counter's and nothing else, so that its numbers look like other IDs.
    pub fn passes_for_ids(&self) -> bool {
        let mut fixed = self.before.iter().chain(&self.after).peekable();
        fixed.peek().is_some() && fixed.all(|cell| cell.may_equal(Cell::Digit))
    }

    pub(crate) fn has_whole_year(&self) -> bool {
        self.shows(0)
    }

    /// The part that it would need to tell periods apart, if it lacks any.
    pub(crate) fn lacks(&self, reset: Option<Reset>) -> Option<&'static str> {
        let digit = telling_digits(reset).find(|digit| !self.shows(*digit))?;
        DATE_PARTS.iter().find(|(_, digits)| digits.contains(&digit)).map(|(name, _)| *name)
    }

    pub(crate) fn check_tells_apart(&self, reset: Reset) -> Result<()> {
        if reset == Reset::Monthly && self.year_starts.splits_a_month() {
            refuse!(
                Invalid,
                "a year that starts on {} has that month twice, so it cannot reset monthly",
                self.year_starts
            );
        }
        let Some(part) = self.lacks(Some(reset)) else { return Ok(()) };
        refuse!(
            Invalid,
            "a sequence that resets needs a format that tells its periods apart; add {{{part}}} to it"
        )
    }

    /// Whether its numbers of this day differ from those of the same day in another century.
    pub(crate) fn tells_century(&self, day: Day) -> bool {
        self.has_whole_year() || self.year_starts.year_of(day) / 100 == 20
    }

    /// A template's text for a day.
    pub(crate) fn text_on(&self, day: Day) -> String {
        let year = self.year_starts.year_of(day);
        let label = [year, day % 10_000, year + self.year_starts.years_to_end()];
        let write = |cell: &Cell| match *cell {
            Cell::Text(c) => c,
            Cell::Date(digit) => {
                char::from_digit(label[digit as usize / 4] / 10u32.pow(3 - digit % 4) % 10, 10).unwrap_or('0')
            }
            _ => LUHN_MARK,
        };
        self.before.iter().map(write).chain([COUNTER_MARK]).chain(self.after.iter().map(write)).collect()
    }

    pub(crate) fn number_on(&self, day: Day, counter: i64) -> String {
        Template { text: self.text_on(day), width: self.width, ..Template::default() }.number(counter).text
    }

    /// The counter of a number that has this format, and the first day on which it could have been given.
    pub(crate) fn read(&self, number: &str) -> Option<(Day, i64)> {
        let chars: Vec<char> = number.chars().collect();
        let length = chars.len().checked_sub(self.before.len() + self.after.len())?;
        let mut label = [2, 0, 0, 0, 0, 0, 0, 0, 2, 0, 0, 0];
        for (cell, c) in self.cells(length).zip(&chars) {
            if let Cell::Date(digit) = cell {
                label[digit as usize] = c.to_digit(10)?;
            }
        }
        let part = |digits: Range<usize>| label[digits].iter().fold(0, |value, digit| value * 10 + digit);
        let year = match part(8..12).checked_sub(self.year_starts.years_to_end()) {
            // The year that ends in 00 starts in 2099.
            Some(1_999) if !self.has_whole_year() && !self.has(3) => 2_099,
            Some(year) if self.has(END + 3) && !self.has(0) && (self.has(END) || !self.has(3)) => year,
            _ => part(0..4),
        };
        let counter = chars[self.before.len()..][..length].iter().collect::<String>().parse().ok()?;
        let days = self.year_starts.days_of(year);
        let months = if self.has(5) { part(4..6)..=part(4..6) } else { 1..=12 };
        let in_year = |year| months.clone().map(move |month| year * 10_000 + month * 100);
        let day = in_year(year)
            .chain(in_year(year + 1))
            .map(|month| {
                if self.has(7) {
                    month + part(6..8)
                } else {
                    (month + 1).max((month + 31).min(*days.start()))
                }
            })
            .find(|day| days.contains(day) && date_of(*day).is_some())?;
        (counter >= 0 && self.number_on(day, counter) == number).then_some((day, counter))
    }

    /// Those of a number whose counter has this length.
    fn cells(&self, length: usize) -> impl Iterator<Item = Cell> + Clone {
        let outgrown = usize::from(length > self.width);
        let counter = repeat_n(Cell::NonZero, outgrown).chain(repeat_n(Cell::Digit, length - outgrown));
        self.before.iter().copied().chain(counter).chain(self.after.iter().copied())
    }

    /// Whether this could give a number that an earlier format has, with counters of so many digits.
    ///
    /// A counter never comes twice in a period. So two numbers that look alike are still safe if they have
    /// the counter, and the digits that tell this format's periods apart, in the same places.
    pub(crate) fn could_repeat(&self, reset: Option<Reset>, earlier: &Format, digits: usize) -> bool {
        let fixed = |format: &Format| format.before.len() + format.after.len();
        (earlier.width..=earlier.width.max(digits)).any(|theirs| {
            let ours = (fixed(earlier) + theirs).saturating_sub(fixed(self));
            let pairs = self.cells(ours).zip(earlier.cells(theirs));
            let in_both = |digit| pairs.clone().any(|pair| pair == (Cell::Date(digit), Cell::Date(digit)));
            let shares = |digit| match digit {
                ..4 => self.year_starts == earlier.year_starts && (in_both(digit) || in_both(digit + END)),
                _ => in_both(digit),
            };
            let is_aligned = (self.before.len(), ours) == (earlier.before.len(), theirs);
            (self.width..=DIGITS_MAX).contains(&ours)
                && pairs.clone().all(|(a, b)| a.may_equal(b))
                && !(is_aligned && telling_digits(reset).all(shares))
        })
    }
}

/// The digits of a label that tell periods apart.
fn telling_digits(reset: Option<Reset>) -> Range<u32> {
    2..match reset {
        None => 2,
        Some(Reset::Yearly) => 4,
        Some(Reset::Monthly) => 6,
        Some(Reset::Daily) => 8,
    }
}
