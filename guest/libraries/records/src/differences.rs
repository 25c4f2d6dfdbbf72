//! What the audit trail says about a change.

use std::borrow::Cow;
use std::collections::BTreeMap;

use seqmark_core::{Fence, Record, Rules, Supply};

use crate::{FieldChange, StoredToken};

/// Values by name, in the order in which to show them. An empty value counts as none.
pub(crate) type Fields = Vec<(Cow<'static, str>, String)>;

fn by_name(fields: &Fields) -> BTreeMap<&str, &String> {
    fields.iter().filter(|(_, value)| !value.is_empty()).map(|(field, value)| (&**field, value)).collect()
}

pub(crate) fn between(before: &Fields, after: &Fields) -> Vec<FieldChange> {
    let (mut from, mut to) = (by_name(before), by_name(after));
    let change = |(field, _): &(Cow<str>, String)| {
        let (from, to) = (from.remove(&**field), to.remove(&**field));
        (from != to).then(|| FieldChange { field: (**field).into(), from: from.cloned(), to: to.cloned() })
    };
    after.iter().chain(before).filter_map(change).collect()
}

pub(crate) fn of_record(record: Option<&Record>) -> Fields {
    let fields = record.and_then(Record::sequence).map(|sequence| sequence.fields()).unwrap_or_default();
    let supplies = record.iter().flat_map(|record| record.supplies()).flat_map(of_supply);
    fields.into_iter().map(|(field, value)| (field.into(), value)).chain(supplies).collect()
}

fn of_supply(Supply { column, url, fence, offer, doubted, .. }: &Supply) -> Fields {
    let kinds = [
        ("block", *fence),
        ("next block", offer.map(|(keys, _)| keys)),
        ("doubted keys", doubted.map(|(keys, _)| keys)),
    ];
    let field = |(kind, keys): (&str, Option<Fence>)| {
        keys.map(|keys| {
            (format!("{kind} of {column} in {url}").into(), format!("{} to {}", keys.first, keys.last))
        })
    };
    kinds.into_iter().filter_map(field).collect()
}

pub(crate) fn of_rules(rules: &Rules) -> Fields {
    let state = |enabled| if enabled { "on" } else { "off" };
    let field = |rule: &seqmark_core::Rule| {
        let max = rule.max.map(|max| format!(", max {max}")).unwrap_or_default();
        let value =
            format!("{}, start {}{max}, block size {}", state(rule.enabled), rule.start, rule.block_size);
        let settings =
            if rule.settings.is_empty() { String::new() } else { format!(", {}", rule.settings_in_words()) };
        (rule.pattern.as_str().to_owned().into(), value + &settings)
    };
    rules.list.iter().map(field).collect()
}

pub(crate) fn of_token(StoredToken { token, limits, .. }: &StoredToken) -> Fields {
    let role = token.role;
    let value = if token.patterns.is_empty() {
        role.to_string()
    } else {
        format!("{role} for {}", token.patterns.join(", "))
    };
    vec![(
        token.name.clone().into(),
        [value].into_iter().chain(limits.phrases()).collect::<Vec<_>>().join("; "),
    )]
}
