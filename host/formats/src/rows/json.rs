//! Finding members in a line of JSON.

use std::fmt;
use std::ops::Range;

use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

pub(super) struct Object {
    /// Where the value of each wanted member is.
    pub values: [Option<Range<usize>>; 2],
    pub is_empty: bool,
}

struct Finder<'a> {
    line: &'a [u8],
    wanted: [Option<&'a str>; 2],
}

impl<'de> Visitor<'de> for Finder<'_> {
    type Value = Object;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Object, A::Error> {
        let mut object = Object { values: [None, None], is_empty: true };
        let mut is_exact = [false; 2];
        while let Some((name, value)) = members.next_entry::<String, &RawValue>()? {
            object.is_empty = false;
            let start = value.get().as_ptr().addr() - self.line.as_ptr().addr();
            for (place, wanted) in self.wanted.iter().enumerate() {
                let Some(wanted) = wanted.filter(|wanted| wanted.eq_ignore_ascii_case(&name)) else {
                    continue;
                };
                if wanted == name && is_exact[place] {
                    return Err(serde::de::Error::custom(format!("{name:?} is there twice")));
                }
                if !is_exact[place] {
                    (object.values[place], is_exact[place]) =
                        (Some(start..start + value.get().len()), wanted == name);
                }
            }
        }
        Ok(object)
    }
}

/// Checks that a line is one object, and finds the `wanted` members, in any letter case.
pub(super) fn object(line: &[u8], wanted: [Option<&str>; 2]) -> Result<Object, String> {
    let mut json = serde_json::Deserializer::from_slice(line);
    let found = json.deserialize_map(Finder { line, wanted }).and_then(|object| json.end().map(|()| object));
    found.map_err(|error| {
        let cause = error.to_string().replace(" at line 1 column ", " at column ");
        format!("JSON Lines has one whole object on each line: {cause}")
    })
}
