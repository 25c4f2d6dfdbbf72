//! The settings that release 1.0.0's JSON has no member for. They follow from the table of settings.

use std::fmt;
use std::marker::PhantomData;

use jiff::Timestamp;
use seqmark_core::{Extended, Extras, Feed, Outcome, Sequence, Setting, Takes};
use serde::de::value::{self, MapAccessDeserializer, StringDeserializer};
use serde::de::{DeserializeSeed, Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::{Value, json};

use crate::SequenceJson;

/// The member that has the true kind of a sequence that shows as `plain`.
const LAYOUT: &str = "layout";
/// The member that names a sequence's settings from after release 1.1.0. By it a client tells a setting
/// that it does not know, and so must not export without, from a member that it may ignore.
const NEEDS: &str = "needs";
/// What every client that reads [`NEEDS`] knows. This list never grows.
const KNOWN_TO_ALL: [&str; 9] =
    [LAYOUT, "kind", "bits", "format", "reset", "time_zone", "ledger", "paused", "feeds"];

/// An object, with a further member for each extra setting that has a value.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ExtendedJson<T>(pub Extended<T>);

/// [`SequencePage`](crate::SequencePage), with every setting.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ExtendedPage {
    /// The rows.
    pub sequences: Vec<ExtendedJson<SequenceJson>>,
    /// How many sequences match, on all pages.
    pub total: u64,
}

impl ExtendedJson<SequenceJson> {
    /// A sequence as it stands at `now`.
    pub fn of(sequence: &Extended<Sequence>, now: Timestamp) -> Self {
        Self::with_extras(SequenceJson::new(sequence, now), sequence)
    }

    /// The result of a change made at `now`.
    pub fn changed(outcome: &Extended<Outcome>, now: Timestamp) -> Self {
        Self::with_extras(
            SequenceJson::changed(outcome, now),
            &outcome.clone().map(|outcome| outcome.sequence),
        )
    }

    fn with_extras(json: SequenceJson, sequence: &Extended<Sequence>) -> Self {
        let mut extras = sequence.extras.clone();
        extras.swap(LAYOUT, sequence.layout().filter(|_| json.kind == "plain"));
        ExtendedJson(Extended::new(json, extras))
    }

    /// The sequence that it tells of.
    pub fn sequence(self) -> seqmark_core::Result<Extended<Sequence>> {
        Ok(self.outcome()?.map(|outcome| outcome.sequence))
    }

    /// Like [`sequence`](Self::sequence), with its notes.
    pub fn outcome(mut self) -> seqmark_core::Result<Extended<Outcome>> {
        let (layout, Outcome { sequence, notes }) =
            (self.0.extras.swap(LAYOUT, None), self.0.base.try_into()?);
        let sequence = Extended::new(sequence, self.0.extras);
        let sequence = match layout {
            Some(layout) => sequence.with_layout(&layout)?,
            None => sequence,
        };
        Ok(sequence.map(|sequence| Outcome { sequence, notes }))
    }
}

impl<T: Serialize> Serialize for ExtendedJson<T> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Both<'a, T> {
            #[serde(flatten)]
            base: &'a T,
            #[serde(flatten)]
            extras: serde_json::Map<String, Value>,
        }
        let member = |setting: &Setting| {
            let value = match (self.0.extras.get(setting.key)?, setting.takes) {
                (text, Takes::Switch) => Value::Bool(text == "true"),
                ("", Takes::NumberOrNone) => Value::Null,
                (text, Takes::Feeds) => {
                    let member = |feed: &Feed| json!({"url": feed.secret_url(), "column": feed.path()});
                    Feed::read_all(text).ok()?.iter().map(member).collect()
                }
                (text, _) => text.into(),
            };
            Some((setting.key.into(), value))
        };
        let layout = self.0.extras.get(LAYOUT).map(|layout| (LAYOUT.into(), layout.into()));
        let later: Vec<_> = self.0.extras.keys().filter(|key| !KNOWN_TO_ALL.contains(key)).collect();
        let needs = (!later.is_empty()).then(|| (NEEDS.into(), later.into()));
        let extras = Setting::extras().filter_map(member).chain(layout).chain(needs).collect();
        Both { base: &self.0.base, extras }.serialize(to)
    }
}

/// A member that release 1.0.0's types have no field for.
enum Member {
    Setting(&'static Setting),
    Layout,
    Needs,
}

/// An object's members, but for the extra settings, which it keeps.
struct Sieve<'a, A>(A, &'a mut Extras);

/// Reads a key, and keeps its seed if the key is a [`Member`]'s. Errors come from inside the format's own
/// calls, so that they have their line.
struct Key<K>(K);

impl<'de, K: DeserializeSeed<'de>> DeserializeSeed<'de> for Key<K> {
    type Value = Result<K::Value, (Member, K)>;

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<Self::Value, D::Error> {
        let key = String::deserialize(from)?;
        match Setting::extras().find(|setting| setting.key == key) {
            Some(setting) => Ok(Err((Member::Setting(setting), self.0))),
            None if key == LAYOUT => Ok(Err((Member::Layout, self.0))),
            None if key == NEEDS => Ok(Err((Member::Needs, self.0))),
            None => {
                self.0.deserialize(StringDeserializer::<value::Error>::new(key)).map(Ok).map_err(|error| {
                    // The list of fields that it expects has only those of release 1.0.0.
                    let extras: Vec<_> =
                        Setting::extras().map(|setting| format!("`{}`", setting.key)).collect();
                    D::Error::custom(format!("{error}, {}", extras.join(", ")))
                })
            }
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct FeedJson {
    url: String,
    column: String,
}

/// Reads the value of an extra setting, and sets it.
struct Extra<'a>(&'static Setting, &'a mut Extras);

impl<'de> DeserializeSeed<'de> for Extra<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<(), D::Error> {
        let Extra(setting @ Setting { key, takes, .. }, extras) = self;
        let refuse = |error| D::Error::custom(format!("{key}: {error}"));
        if *takes == Takes::Feeds {
            let Some(list) = Option::<Vec<FeedJson>>::deserialize(from)? else { return Ok(()) };
            let feeds: Result<Vec<_>, _> =
                list.iter().map(|json| Feed::new(&json.url, &json.column)).collect();
            return feeds.and_then(|feeds| extras.set(setting, &Feed::write_all(&feeds))).map_err(refuse);
        }
        let text = match (Value::deserialize(from)?, *takes) {
            (Value::Null, Takes::NumberOrNone) => String::new(),
            (Value::Null, _) => return Ok(()),
            (Value::Bool(on), Takes::Switch) => on.to_string(),
            (Value::String(text), takes) if takes != Takes::Switch => text,
            (Value::Number(number), takes) if !number.is_f64() && takes != Takes::Switch => {
                number.to_string()
            }
            (other, _) => return Err(D::Error::custom(format!("{key}: it cannot be {other}"))),
        };
        extras.set(setting, &text).map_err(refuse)
    }
}

impl<'de, A: MapAccess<'de>> MapAccess<'de> for Sieve<'_, A> {
    type Error = A::Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, mut seed: K) -> Result<Option<K::Value>, A::Error> {
        loop {
            let (member, unused) = match self.0.next_key_seed(Key(seed))?.transpose() {
                Ok(key) => return Ok(key),
                Err(extra) => extra,
            };
            match member {
                Member::Setting(setting) => self.0.next_value_seed(Extra(setting, self.1))?,
                Member::Layout => drop(self.1.swap(LAYOUT, self.0.next_value()?)),
                Member::Needs => {
                    for key in self.0.next_value::<Vec<String>>()? {
                        if Setting::named(&key).is_none() {
                            self.1.swap(&key, Some(String::new()));
                        }
                    }
                }
            }
            seed = unused;
        }
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, A::Error> {
        self.0.next_value_seed(seed)
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for ExtendedJson<T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        struct Object<T>(PhantomData<T>);

        impl<'de, T: Deserialize<'de>> Visitor<'de> for Object<T> {
            type Value = ExtendedJson<T>;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("an object")
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
                let mut extras = Extras::default();
                let base = T::deserialize(MapAccessDeserializer::new(Sieve(map, &mut extras)))?;
                Ok(ExtendedJson(Extended::new(base, extras)))
            }
        }

        from.deserialize_map(Object(PhantomData))
    }
}

/// Adds the extra settings to the schemas of a sequence and of its settings.
#[cfg(feature = "openapi")]
pub fn document_extras(components: &mut utoipa::openapi::Components) {
    use utoipa::openapi::RefOr;
    use utoipa::openapi::schema::{ArrayBuilder, ObjectBuilder, Schema, SchemaType, Type};

    for (name, setting) in
        ["Sequence", "Settings"].into_iter().flat_map(|name| Setting::extras().map(move |each| (name, each)))
    {
        let description = Some(format!("{}. A reply leaves it out if it has its default.", setting.help));
        let or_null = |types: &[Type]| SchemaType::Array([types, &[Type::Null]].concat());
        let of =
            |types| ObjectBuilder::new().schema_type(or_null(types)).description(description.clone()).into();
        let member = match setting.takes {
            Takes::Switch => of(&[Type::Boolean]),
            Takes::Text(_) | Takes::Choice(_) => of(&[Type::String]),
            Takes::Feeds => {
                let text = |about| ObjectBuilder::new().schema_type(Type::String).description(Some(about));
                let feed = ObjectBuilder::new()
                    .property("url", text("As for a counter. Replies leave out the password, and a request that does keeps it."))
                    .required("url")
                    .property("column", text("`[SCHEMA.]TABLE.COLUMN`."))
                    .required("column");
                ArrayBuilder::new()
                    .schema_type(or_null(&[Type::Array]))
                    .items(feed)
                    .description(description.clone())
                    .into()
            }
            _ => of(&[Type::String, Type::Integer]),
        };
        if let Some(RefOr::T(Schema::Object(object))) = components.schemas.get_mut(name) {
            object.properties.insert(setting.key.into(), member);
        }
    }
    if let Some(RefOr::T(Schema::Object(object))) = components.schemas.get_mut("Sequence") {
        let about = "The true kind of one that shows as `plain`: `scattered`, or `time:epoch=E,bits=53`. Others leave it out.";
        object.properties.insert(
            LAYOUT.into(),
            ObjectBuilder::new().schema_type(Type::String).description(Some(about)).into(),
        );
        let about = "The keys of its settings from after release 1.1.0, if it has any. Do not copy a sequence that has one which you do not know.";
        let keys = ArrayBuilder::new().items(ObjectBuilder::new().schema_type(Type::String));
        object.properties.insert(NEEDS.into(), keys.description(Some(about)).into());
    }
}
