//! Mycat's `sequence_conf.properties` and `sequence_time_conf.properties`.

use std::collections::BTreeMap;

use java_properties::{LineContent, PropertiesIter};
use seqmark_core::{
    Import, KindName, Layout, Name, Options, Result, check_import_size, parse_number, refuse,
};

use crate::at_line;

/// Gives `each` every key and value, with its line.
fn pairs(bytes: &[u8], mut each: impl FnMut(usize, &str, &str) -> Result<()>) -> Result<()> {
    for line in PropertiesIter::new_with_encoding(crate::text(bytes)?.as_bytes(), encoding_rs::UTF_8) {
        let line = line.map_err(|error| at_line(error.line_number().unwrap_or(1), &error))?;
        if let LineContent::KVPair(key, value) = line.content() {
            each(line.line_number(), key, value)?;
        }
    }
    Ok(())
}

/// A name as SQL reads it. Mycat keeps the sequence of a table under `` `DATABASE`.`TABLE` ``.
pub fn without_backticks(name: &Name) -> Name {
    let bare = |part: &'_ str| {
        part.strip_prefix('`').and_then(|part| part.strip_suffix('`')).unwrap_or(part).to_owned()
    };
    let parts: Vec<_> = name.as_str().split('.').map(bare).collect();
    Name::parse(&parts.join(".")).unwrap_or_else(|_| name.clone())
}

/// The name `DATABASE.TABLE` as Mycat keeps it, and as release 1.0.0 imported it.
pub fn with_backticks(name: &Name) -> Option<Name> {
    let (database, table) = name.as_str().split_once('.').filter(|_| !name.as_str().contains('`'))?;
    Name::parse(&format!("`{database}`.`{table}`")).ok()
}

/// A time-ordered sequence with the numbers of the node that the file is from.
pub fn read_time(bytes: &[u8], name: Name) -> Result<Import> {
    let mut options = Options { kind: Some(KindName::Time), ..Options::default() };
    pairs(bytes, |line, key, value| {
        let field = match &*key.to_ascii_uppercase() {
            "WORKID" => &mut options.worker,
            // The double A is Mycat's own. Mycat would ignore the other spelling, but its author meant it.
            "DATAACENTERID" | "DATACENTERID" => &mut options.datacenter,
            _ => return Err(at_line(line, format!("{key:?} is not WORKID or DATAACENTERID"))),
        };
        let number = parse_number(value).map_err(|error| at_line(line, format!("{key}: {error}")))?;
        if field.replace(number).is_some_and(|earlier| earlier != number) {
            return Err(at_line(line, format!("{key} has a second value; keep one")));
        }
        Layout::default().with(&options).map(drop).map_err(|error| at_line(line, error))
    })?;
    if options.worker.and(options.datacenter).is_none() {
        refuse!(Invalid, "it needs both WORKID and DATAACENTERID");
    }
    // Whatever Mycat issued is behind the clock.
    Ok(Import { name, options, next: Some(1) })
}

/// The sequences in the file. `CURID` is the last ID issued, and `MAXID` is no ceiling.
/// What the user should be told is added to `notes`.
pub fn read(bytes: &[u8], notes: &mut Vec<String>) -> Result<Vec<Import>> {
    // By key: the line that first names it, its name, and its CURID.
    let mut found: BTreeMap<String, (usize, Name, Option<i64>)> = BTreeMap::new();
    pairs(bytes, |line, key, value| {
        let refuse = |cause: &dyn std::fmt::Display| at_line(line, cause);
        let (name, field) = key
            .rsplit_once('.')
            .map_or((key, String::new()), |(name, field)| (name, field.to_ascii_uppercase()));
        if !["CURID", "MINID", "MAXID", "HISIDS"].contains(&field.as_str()) {
            // With a value, it could be a misspelt CURID.
            if value.trim().is_empty() {
                notes.extend(
                    (notes.len() < 20).then(|| format!("Line {line}: {key:?} has no value, and is ignored.")),
                );
                return Ok(());
            }
            return Err(refuse(&format!("{key:?} is not NAME.CURID, NAME.MINID, NAME.MAXID or NAME.HISIDS")));
        }
        let name = without_backticks(&Name::parse(name).map_err(|error| refuse(&error))?);
        let (_, name, current) = found.entry(name.key().into()).or_insert((line, name, None));
        if field == "CURID"
            && current
                .replace(parse_number(value).map_err(|error| refuse(&format!("{key}: {error}")))?)
                .is_some()
        {
            return Err(refuse(&format!("{name} has a second CURID; keep the higher one")));
        }
        check_import_size(found.len())
    })?;
    let import = |(line, name, current): (usize, Name, Option<i64>)| {
        let current = current.ok_or_else(|| {
            at_line(line, format!("{name} has no CURID, so nothing says how far it has got"))
        })?;
        Ok(Import::counting_from(name, current.checked_add(1)))
    };
    found.into_values().map(import).collect()
}
