//! Reading a table of sequences to import.

use super::{EXHAUSTED, HEADER, unguarded};
use crate::{at_line, whole};
use csv::StringRecord;
use seqmark_core::{Code, Each, Import, Name, Options, Result, SETTINGS, Setting, Takes, check_import_size};
use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};

/// How far down the header is looked for.
const TITLE_ROWS_MAX: usize = 20;

/// The field that a heading stands for.
fn field(heading: &str) -> Option<&'static str> {
    Some(match &*heading.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "") {
        "name" | "sequence" | "sequencename" | "seqname" => "name",
        "next" | "nextvalue" | "nextval" | "nextid" => "next",
        "last" | "lastvalue" | "lastid" => "last",
        "startvalue" => "start",
        "incrementby" => "step",
        "minvalue" => "min",
        "maxvalue" => "max",
        bare => SETTINGS.iter().find(|setting| setting.key.replace('_', "") == bare)?.key,
    })
}

/// Where each field is in a row.
struct Columns {
    name: Option<usize>,
    next: Option<usize>,
    last: Option<usize>,
    settings: Vec<(&'static Setting, usize)>,
}

impl Columns {
    fn of(header: &StringRecord, line: u64) -> Result<Columns> {
        let mut places = HashMap::new();
        for (place, name) in
            header.iter().enumerate().filter_map(|(place, heading)| Some((place, field(heading)?)))
        {
            if places.insert(name, place).is_some() {
                return Err(at_line(line, format!("two columns are both `{name}`")));
            }
        }
        let place = |name| places.get(name).copied();
        let settings = SETTINGS.iter().filter_map(|setting| Some((setting, place(setting.key)?))).collect();
        Ok(Columns { name: place("name"), next: place("next"), last: place("last"), settings })
    }
}

/// The reader could trim them, but it would copy each row twice to do so.
fn cells(row: &StringRecord) -> impl Iterator<Item = &str> {
    row.iter().map(str::trim)
}

/// The rows that are not blank, each with its line.
fn rows(text: &str, separator: u8) -> impl Iterator<Item = (u64, StringRecord)> {
    let reader = csv::ReaderBuilder::new()
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes());
    // Text in memory with rows of any length gives no errors. A row's position is that of the blank lines before it.
    let line = move |row: &StringRecord| {
        let (line, byte) =
            row.position().map_or((1, 0), |at| (at.line(), usize::try_from(at.byte()).unwrap_or(0)));
        line + text.as_bytes()[byte..]
            .iter()
            .take_while(|byte| b"\r\n".contains(byte))
            .filter(|byte| **byte == b'\n')
            .count() as u64
    };
    reader
        .into_records()
        .flatten()
        .filter(|row| cells(row).any(|cell| !cell.is_empty()))
        .map(move |row| (line(&row), row))
}

/// The separator, and the place and cells of the header: the first row that names what we need.
fn find_header(text: &str) -> Option<(u8, usize, StringRecord)> {
    let is_header = |row: &StringRecord| {
        let has = |wanted| row.iter().any(|heading| field(heading) == Some(wanted));
        has("name") && (has("next") || has("last"))
    };
    let search = |separator| {
        rows(text, separator)
            .take(TITLE_ROWS_MAX)
            .enumerate()
            .find(|(_, (_, row))| is_header(row))
            .map(|(place, (_, row))| (separator, place, row))
    };
    b",;\t|".iter().copied().filter_map(search).min_by_key(|(_, place, _)| *place)
}

/// The headings that [`read_each`] passes over, but for those that an export has only to be looked at.
pub fn ignored_headings(bytes: &[u8]) -> Result<Vec<String>> {
    let header = find_header(&crate::text(bytes)?).map(|(.., header)| header).unwrap_or_default();
    let is_ignored =
        |heading: &&str| !heading.is_empty() && field(heading).is_none() && !HEADER.contains(heading);
    Ok(cells(&header).filter(is_ignored).map(Into::into).collect())
}

/// Reads a table with the columns `name`, and `next` or `last`. Other settings are optional. What `each` is given counts only if this then succeeds.
pub fn read_each(bytes: &[u8], each: Each<Import>) -> Result<()> {
    let text = crate::text(bytes)?;
    let (separator, place, header) = find_header(&text).ok_or_else(|| {
        Code::Invalid.error("there is no header row with the columns `name` and `next` (the next free ID) or `last` (the last one used); a column called `value` or `current` could be either, so rename it")
    })?;
    let body = || rows(&text, separator).skip(place + 1);
    // Before any row is kept. Counting the line endings first spares most files a second reading.
    if check_import_size(memchr::memchr2_iter(b'\n', b'\r', text.as_bytes()).count()).is_err() {
        body().zip(1..).try_for_each(|(_, count)| check_import_size(count))?;
    }
    let header_line = rows(&text, separator).nth(place).map_or(1, |(line, _)| line);
    let columns = Columns::of(&header, header_line)?;
    // Only the hashes of names are kept. When one comes twice, a second reading looks for the twin.
    let twin_among = |earlier: usize, name: &Name| {
        body()
            .take(earlier)
            .find_map(|(line, row)| (import(&row, &columns).ok()?.name.key() == name.key()).then_some(line))
    };
    let (mut hashes, hasher) = (HashSet::new(), RandomState::new());
    let mut read = |earlier: usize, line: u64, row: StringRecord| {
        if cells(&row).skip(header.len()).any(|cell| !cell.is_empty()) {
            return Err(at_line(
                line,
                "there are more cells than headings; does a name or a number hold the separator?",
            ));
        }
        let import = import(&row, &columns).map_err(|error| at_line(line, error))?;
        let name = &import.name;
        if !hashes.insert(hasher.hash_one(name.key()))
            && let Some(first) = twin_among(earlier, name)
        {
            return Err(at_line(
                line,
                format!("{name} is on line {first} too; keep the one that is further on"),
            ));
        }
        Ok(import)
    };
    let (mut totals, mut sum) = (None, 0i128);
    for (others, (line, row)) in body().enumerate() {
        let import = read(others, line, row)?;
        // A spreadsheet's row of totals would otherwise become a sequence.
        let is_sum = import.next.is_some_and(|next| (sum - i128::from(next)).unsigned_abs() < others as u128);
        totals = (is_sum && crate::is_label_of_totals(import.name.as_str())).then_some(line);
        sum += i128::from(import.next.unwrap_or(0));
        each(import)?;
    }
    totals.map_or(Ok(()), |line| {
        Err(at_line(line, "this looks like a row of totals; remove it, or if it is a sequence, move it up"))
    })
}

fn import(row: &StringRecord, columns: &Columns) -> Result<Import> {
    let cell =
        |place: Option<usize>| Some(unguarded(row.get(place?)?.trim())).filter(|cell| !cell.is_empty());
    let refuse = |name: &str, cause: &dyn std::fmt::Display| Code::Invalid.error(format!("{name}: {cause}"));
    let number = |name, text| whole(text).map_err(|error| refuse(name, &error));
    let mut options = Options::default();
    for (setting, text) in
        columns.settings.iter().filter_map(|&(setting, place)| Some((setting, cell(Some(place))?)))
    {
        let is_number = matches!(setting.takes, Takes::Number | Takes::NumberOrNone | Takes::Time);
        let text = if is_number { number(setting.key, text)?.to_string() } else { text.into() };
        options.set(setting, &text).map_err(|error| refuse(setting.key, &error))?;
    }
    let name = cell(columns.name).unwrap_or_default();
    if name.starts_with('"') && name.ends_with('"') && !cells(row).any(|cell| cell.starts_with("'\"")) {
        return Err(refuse("name", &format!("{name} has a space before its quotes; remove it")));
    }
    let next = match cell(columns.next) {
        Some(next) if next.eq_ignore_ascii_case(EXHAUSTED) => None,
        Some(next) => Some(number("next", next)?),
        None => {
            let last = cell(columns.last).ok_or_else(|| refuse(name, &"it has no next or last value"))?;
            number("last", last)?.checked_add(options.step.unwrap_or(1))
        }
    };
    let import = Import { name: Name::parse(name)?, options, next };
    // What its other settings make of a definition is for the store to check.
    if Setting::all_sparse().all(|setting| import.options.get(setting).is_none()) {
        seqmark_core::Definition::new(&import.creation())?;
    }
    Ok(import)
}
