//! Mycat's `sequence_conf.properties`.

use std::collections::BTreeMap;

use java_properties::{LineContent, PropertiesIter};
use seqmark_core::{Import, Name, Result, parse_number};

use crate::at_line;

/// The sequences in the file. `CURID` is the last ID issued, and `MAXID` is no ceiling.
pub fn read(bytes: &[u8]) -> Result<Vec<Import>> {
    let text = crate::text(bytes)?;
    // By key: the line that first names it, its name, and its CURID.
    let mut found: BTreeMap<String, (usize, Name, Option<i64>)> = BTreeMap::new();
    for line in PropertiesIter::new_with_encoding(text.as_bytes(), encoding_rs::UTF_8) {
        let line = line.map_err(|error| at_line(error.line_number().unwrap_or(1), &error))?;
        let LineContent::KVPair(key, value) = line.content() else { continue };
        let refuse = |cause: &dyn std::fmt::Display| at_line(line.line_number(), cause);
        let (name, field) = key
            .rsplit_once('.')
            .map_or((&**key, String::new()), |(name, field)| (name, field.to_ascii_uppercase()));
        if !["CURID", "MINID", "MAXID", "HISIDS"].contains(&field.as_str()) {
            return Err(refuse(&format!("{key:?} is not NAME.CURID, NAME.MINID, NAME.MAXID or NAME.HISIDS")));
        }
        let name = Name::parse(name).map_err(|error| refuse(&error))?;
        let (_, name, current) = found.entry(name.key().into()).or_insert((line.line_number(), name, None));
        if field == "CURID"
            && current
                .replace(parse_number(value).map_err(|error| refuse(&format!("{key}: {error}")))?)
                .is_some()
        {
            return Err(refuse(&format!("{name} has a second CURID; keep the higher one")));
        }
    }
    let import = |(line, name, current): (usize, Name, Option<i64>)| {
        let current = current.ok_or_else(|| {
            at_line(line, format!("{name} has no CURID, so nothing says how far it has got"))
        })?;
        Ok(Import::counting_from(name, current.checked_add(1)))
    };
    found.into_values().map(import).collect()
}
