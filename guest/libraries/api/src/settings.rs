//! A sequence's settings as members of a JSON object. They follow from the table of settings.

use std::fmt;

use seqmark_core::{Change, Code, Feed, Name, Options, Result, SETTINGS, Setting, Takes, refuse};
use serde::de::{DeserializeSeed, Error, MapAccess, Visitor};
use serde::ser::SerializeMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::{Value, json};

use crate::CounterJson;

/// The members of [`Settings`] that are not in the table.
const OTHER_MEMBERS: [&str; 4] = ["name", "counter", "allow_reuse", "version"];

/// Settings to create or alter a sequence with. What is left out takes its default, or stays.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Settings {
    /// Needed to create. A sequence cannot be renamed.
    pub name: Option<String>,
    /// For an edit: refuse with `conflict` unless the sequence is still at this version.
    pub version: Option<u64>,
    /// All else.
    pub options: Options,
}

impl From<Options> for Settings {
    fn from(options: Options) -> Settings {
        Settings { name: None, version: None, options }
    }
}

impl Settings {
    /// The change that alters a sequence to these settings.
    pub fn alteration(self, name: &Name) -> Result<Change> {
        if self.name.is_some_and(|given| Name::fold(&given) != name.key()) {
            refuse!(Invalid, "a sequence cannot be renamed; create another, and advance it");
        }
        Ok(Change::Alter { options: self.options, version: self.version })
    }
}

/// Settings that say only what a sequence is to be.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Settings", into = "Settings")]
pub(crate) struct Wanted(pub Options);

impl TryFrom<Settings> for Wanted {
    type Error = &'static str;

    fn try_from(Settings { name, version, options }: Settings) -> Result<Wanted, &'static str> {
        if name.is_some() || version.is_some() || options.allow_reuse {
            return Err("`name`, `version` and `allow_reuse` are only for a change to one sequence");
        }
        Ok(Wanted(options))
    }
}

impl From<Wanted> for Settings {
    fn from(Wanted(options): Wanted) -> Settings {
        options.into()
    }
}

/// A setting's text as JSON.
pub(crate) fn write_value(setting: &Setting, text: &str) -> Value {
    match setting.takes {
        Takes::Switch => Value::Bool(text == "true"),
        Takes::NumberOrNone if text.is_empty() => Value::Null,
        Takes::Feeds => {
            let member = |feed: &Feed| json!({"url": feed.secret_url(), "column": feed.path()});
            Feed::read_all(text).iter().flatten().map(member).collect()
        }
        _ => text.into(),
    }
}

/// A setting's JSON as text, unless it is as good as left out.
pub(crate) fn read_value(setting: &Setting, value: Value) -> Result<Option<String>> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct FeedJson {
        url: String,
        column: String,
    }

    Ok(Some(match (setting.takes, value) {
        (Takes::NumberOrNone, Value::Null) => String::new(),
        (_, Value::Null) => return Ok(None),
        (Takes::Feeds, list) => {
            let list =
                Vec::<FeedJson>::deserialize(list).map_err(|error| Code::Invalid.error(error.to_string()))?;
            let feeds = list.iter().map(|json| Feed::new(&json.url, &json.column));
            Feed::write_all(&feeds.collect::<Result<Vec<_>>>()?)
        }
        (Takes::Switch, Value::Bool(is_on)) => is_on.to_string(),
        (Takes::Switch, other) => {
            refuse!(Invalid, "it must be true or false, not {other}");
        }
        (_, Value::String(text)) => text,
        (Takes::Text(_), other) => {
            refuse!(Invalid, "it must be a string, not {other}");
        }
        // A float may have been rounded.
        (_, Value::Number(number)) if !number.is_f64() => number.to_string(),
        (_, other) => {
            refuse!(Invalid, "it must be a 64-bit integer or a string, not {other}");
        }
    }))
}

impl Serialize for Settings {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let (Settings { name, version, options }, mut map) = (self, to.serialize_map(None)?);
        if let Some(name) = name {
            map.serialize_entry("name", name)?;
        }
        for setting in SETTINGS {
            if let Some(text) = options.get(setting) {
                map.serialize_entry(setting.key, &write_value(setting, &text))?;
            }
        }
        if let Some(counter) = &options.counter {
            map.serialize_entry("counter", &counter.as_ref().map(CounterJson::from))?;
        }
        if options.allow_reuse {
            map.serialize_entry("allow_reuse", &true)?;
        }
        if let Some(version) = version {
            map.serialize_entry("version", version)?;
        }
        map.end()
    }
}

/// Reads the key of a member. This and [`Member`] fail inside the format's own calls, so that errors have their line.
struct Key;

impl<'de> DeserializeSeed<'de> for Key {
    type Value = &'static str;

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<&'static str, D::Error> {
        let (key, known) =
            (String::deserialize(from)?, SETTINGS.iter().map(|setting| setting.key).chain(OTHER_MEMBERS));
        known.clone().find(|known| *known == key).ok_or_else(|| {
            D::Error::custom(format!(
                "unknown field `{key}`, expected one of `{}`",
                Vec::from_iter(known).join("`, `")
            ))
        })
    }
}

/// Reads the value of a setting, and sets it.
struct Member<'a>(&'static Setting, &'a mut Options);

impl<'de> DeserializeSeed<'de> for Member<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<(), D::Error> {
        let Member(setting, options) = self;
        let text = read_value(setting, Value::deserialize(from)?);
        let set = text.and_then(|text| text.map_or(Ok(()), |text| options.set(setting, &text)));
        set.map_err(|error| D::Error::custom(error.about(setting.key)))
    }
}

impl<'de> Visitor<'de> for Settings {
    type Value = Settings;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Settings, A::Error> {
        let mut seen = Vec::new();
        while let Some(key) = map.next_key_seed(Key)? {
            if seen.contains(&key) {
                return Err(A::Error::duplicate_field(key));
            }
            seen.push(key);
            match (Setting::named(key), key) {
                (Some(setting), _) => map.next_value_seed(Member(setting, &mut self.options))?,
                (_, "name") => self.name = map.next_value()?,
                (_, "version") => self.version = map.next_value()?,
                (_, "allow_reuse") => self.options.allow_reuse = map.next_value()?,
                _ => {
                    let counter = map.next_value::<Option<CounterJson>>()?.map(TryInto::try_into);
                    self.options.counter = Some(counter.transpose().map_err(A::Error::custom)?);
                }
            }
        }
        Ok(self)
    }
}

impl<'de> Deserialize<'de> for Settings {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Settings, D::Error> {
        from.deserialize_map(Settings::default())
    }
}

#[cfg(feature = "openapi")]
pub(crate) use self::schema::add_sparse_members;

#[cfg(feature = "openapi")]
mod schema {
    use seqmark_core::{SETTINGS, Setting, Takes};
    use serde_json::{Value, json};
    use utoipa::openapi::{Components, RefOr, Schema};

    fn or_null(schema: &str, about: &str) -> Value {
        json!({"oneOf": [{"$ref": format!("#/components/schemas/{schema}")}, {"type": "null"}], "description": about})
    }

    fn member(setting: &Setting) -> Value {
        let default = if setting.default.is_empty() {
            String::new()
        } else {
            format!(" Default: {}.", setting.default)
        };
        let about = format!("{}.{default}", setting.help);
        match setting.takes {
            Takes::Number => or_null("Wide", &about),
            Takes::Time => or_null(
                "Wide",
                &format!("For time: when the timestamp is 0, in milliseconds since 1970.{default}"),
            ),
            Takes::NumberOrNone => or_null("Wide", &format!("{about} Null, or `none`, removes it.")),
            Takes::BlockSize => or_null("Size", &about),
            Takes::Switch => json!({"type": ["boolean", "null"], "description": about}),
            Takes::Text(_) | Takes::Choice(_) => json!({"type": ["string", "null"], "description": about}),
            Takes::Feeds => {
                let url =
                    "As for a counter. Replies leave out the password, and a request that does keeps it.";
                let feed = json!({"type": "object", "required": ["url", "column"], "properties": {
                    "url": {"type": "string", "description": url},
                    "column": {"type": "string", "description": "`[SCHEMA.]TABLE.COLUMN`."},
                }});
                json!({"type": ["array", "null"], "items": feed, "description": about})
            }
        }
    }

    fn read(schema: Value) -> RefOr<Schema> {
        serde_json::from_value(schema).expect("a valid schema")
    }

    impl utoipa::ToSchema for super::Settings {}
    impl utoipa::PartialSchema for super::Settings {
        fn schema() -> RefOr<Schema> {
            let mut members = json!({
                "name": {"type": ["string", "null"], "description": "Needed to create. A sequence cannot be renamed."},
                "counter": or_null("Counter", "A counter in the user's own database. Null brings it back to the store."),
                "allow_reuse": {"type": "boolean", "description": "Allows a change that could repeat IDs: switching `cycle` \
                    off after a wrap, a format that could give an earlier number, or giving up a counter that cannot be read."},
                "version": {"type": ["integer", "null"], "format": "int64", "minimum": 0,
                    "description": "For an edit: refuse with `conflict` unless the sequence is still at this version."},
            });
            for setting in SETTINGS {
                members[setting.key] = member(setting);
            }
            let about =
                "Settings to create or alter a sequence with. What is left out takes its default, or stays.";
            read(
                json!({"type": "object", "description": about, "properties": members, "additionalProperties": false}),
            )
        }
    }

    /// Completes the schema of a sequence.
    pub fn add_sparse_members(components: &mut Components) {
        if let Some(RefOr::T(Schema::Object(sequence))) = components.schemas.get_mut("Sequence") {
            sequence
                .properties
                .extend(Setting::all_sparse().map(|each| (each.key.into(), read(member(each)))));
            let layout = "`scattered`, or `time:epoch=E,bits=53`. Other sequences leave it out.";
            let needs = "The keys of its settings from after release 1.1.0, if it has any. Do not copy a sequence that has one which you do not know.";
            let needs = json!({"type": "array", "items": {"type": "string"}, "description": needs});
            sequence
                .properties
                .insert("layout".into(), read(json!({"type": "string", "description": layout})));
            sequence.properties.insert("needs".into(), read(needs));
        }
    }
}
