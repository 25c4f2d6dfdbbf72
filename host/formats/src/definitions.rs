//! Definitions as TOML: what `seqmark apply` reads, and `seqmark export --toml` writes.

use std::io::{self, Write};

use seqmark_api::{CounterJson, Definitions, DefinitionsJson};
use seqmark_core::{Feed, Options, Result, Rules, SETTINGS, Sequence, Setting, Takes, refuse};
use toml_writer::{ToTomlKey, ToTomlValue};

/// The parser takes some fifty times a file's size in memory.
const FILE_BYTES_MAX: usize = 32 << 20;

/// Reads a file of definitions.
pub fn read(bytes: &[u8]) -> Result<Definitions> {
    if bytes.len() > FILE_BYTES_MAX {
        refuse!(Invalid, "it is larger than the limit of {} MiB; split it", FILE_BYTES_MAX >> 20);
    }
    let text = crate::text(bytes)?.replace("\r\n", "\n");
    let json: DefinitionsJson = toml::from_str(&text).map_err(|error| {
        let before = &text.as_bytes()[..error.span().map_or(0, |span| span.start.min(text.len()))];
        let line = memchr::memchr_iter(b'\n', before).count();
        // `[sequences.shop.orders]` is a sequence `shop` with a setting `orders`.
        let is_heading = text
            .lines()
            .nth(line)
            .is_some_and(|line| line.trim_start().starts_with('[') && line.matches('.').count() > 1);
        let advice = if is_heading && error.message().starts_with("unknown field") {
            "; put quotes around a name that has a dot"
        } else {
            ""
        };
        crate::at_line(line + 1, format!("{}{advice}", error.message().trim_end()))
    })?;
    let definitions = Definitions::from(json);
    if definitions == Definitions::default() {
        refuse!(Invalid, "it defines nothing; a sequence begins with a line such as [sequences.orders]");
    }
    Ok(definitions)
}

/// A number as it is, and anything else as text.
fn number_or_word(value: &str) -> String {
    value.parse::<i64>().map_or_else(|_| value.to_toml_value(), |number| number.to_string())
}

fn inline_table<'a>(members: impl IntoIterator<Item = (&'a str, Option<String>)>) -> String {
    let member = |(key, value): (_, Option<String>)| Some(format!("{key} = {}", value?.to_toml_value()));
    format!("{{ {} }}", members.into_iter().filter_map(member).collect::<Vec<_>>().join(", "))
}

fn value_of(options: &Options, setting: &Setting) -> Option<String> {
    let value = options.get(setting)?;
    Some(match setting.takes {
        Takes::NumberOrNone if value.is_empty() => return None,
        Takes::Switch => value,
        Takes::Number | Takes::NumberOrNone | Takes::Time | Takes::BlockSize => number_or_word(&value),
        Takes::Feeds => {
            let line = |feed: &Feed| {
                format!(
                    "  {},\n",
                    inline_table([("url", Some(feed.url().into())), ("column", Some(feed.path()))])
                )
            };
            format!("[\n{}]", options.feeds.iter().flatten().map(line).collect::<String>())
        }
        Takes::Text(_) | Takes::Choice(_) => value.to_toml_value(),
    })
}

/// Writes a sequence's definition. It has no passwords, and does not say how far the sequence has got.
pub fn write_sequence(out: &mut dyn Write, sequence: &Sequence) -> io::Result<()> {
    let options = sequence.definition.options();
    writeln!(out, "[sequences.{}]", sequence.name.as_str().to_toml_key())?;
    for setting in SETTINGS.iter().filter(|each| each.suits(sequence.kind().name())) {
        if let Some(value) = value_of(&options, setting) {
            writeln!(out, "{} = {value}", setting.key)?;
        } else if setting.takes == Takes::NumberOrNone {
            writeln!(out, "{} = \"none\"", setting.key)?;
        }
    }
    if let Some(counter) = sequence.kind().counter() {
        let CounterJson { kind, schema, table, column, key_column, key, .. } = counter.into();
        let place = [
            ("url", Some(counter.url().into())),
            ("kind", Some(kind)),
            ("schema", schema),
            ("table", Some(table)),
        ];
        writeln!(
            out,
            "counter = {}",
            inline_table(place.into_iter().chain([
                ("column", column),
                ("key_column", key_column),
                ("key", key)
            ]))
        )?;
    }
    writeln!(out)
}

/// Writes the autocreate rules.
pub fn write_rules(out: &mut dyn Write, rules: &Rules) -> io::Result<()> {
    rules.list.iter().try_for_each(|rule| {
        let (max, size) = (rule.max.unwrap_or(i64::MAX), number_or_word(&rule.block_size.to_string()));
        writeln!(out, "[autocreate.{}]", rule.pattern.as_str().to_toml_key())?;
        writeln!(
            out,
            "enabled = {}\nstart = {}\nmax = {max}\nblock_size = {size}",
            rule.enabled, rule.start
        )?;
        let options = rule.other_options().map_err(io::Error::other)?;
        for (key, value) in
            SETTINGS.iter().filter_map(|setting| Some((setting.key, value_of(&options, setting)?)))
        {
            writeln!(out, "settings.{key} = {value}")?;
        }
        writeln!(out)
    })
}
