//! Commands that show and change sequences.

use anyhow::Result;
use jiff::Timestamp;
use seqmark_api::{AuditEntry, AuditPage, AuditQuery, ExtendedJson, PAGE_ROWS_MAX, SequenceJson, Wide};
use seqmark_core::{Change, Extended, Name, Options};
use seqmark_store::IfMissing;

use crate::output::{Listing, Output, say, table};
use crate::store::{Location, Store};

pub fn create(at: &Location, output: Output, name: &Name, options: Extended<Options>) -> Result<()> {
    let change = options.map(Change::Create);
    // First, so that a bad definition does not leave a new store behind.
    change.apply(&mut None, name, seqmark_store::now_ms())?;
    apply(&at.open(IfMissing::Create)?, output, name, &change)
}

pub fn change(at: &Location, output: Output, name: &Name, change: Extended<Change>) -> Result<()> {
    apply(&at.existing()?, output, name, &change)
}

fn apply(store: &Store, output: Output, name: &Name, change: &Extended<Change>) -> Result<()> {
    let outcome = store.change_extended(name, change)?;
    let json = ExtendedJson::changed(&outcome, Timestamp::now());
    output.either(&json, || {
        crate::output::lines([outcome.summary(change)])?;
        json.0.notes.iter().for_each(say);
        Ok(())
    })
}

fn id(id: Option<Wide>) -> String {
    id.map_or("-".into(), |Wide(id)| id.to_string())
}

fn percent(share: f64) -> String {
    format!("{:.1}%", share * 100.0)
}

pub fn list(at: &Location, output: Output, search: Option<&str>) -> Result<()> {
    let (search, now) = (Name::fold(search.unwrap_or_default()), Timestamp::now());
    let row = |each: &SequenceJson| {
        let (size, warning) = (each.block_size.0.to_string(), each.warning.clone().unwrap_or_default());
        [
            each.name.clone(),
            id(each.tidemark),
            id(each.next),
            each.step.0.to_string(),
            size,
            percent(each.used),
            warning,
        ]
    };
    let mut listing =
        Listing::new(output, ["NAME", ">TIDEMARK", ">NEXT", ">STEP", ">BLOCK SIZE", ">USED", "WARNING"])?;
    at.existing()?.each_sequence(&mut |sequence| {
        let json = sequence.name.key().contains(&search).then(|| ExtendedJson::of(&sequence, now));
        json.map_or(Ok(()), |json| listing.push(&json, || row(&json.0)))
    })?;
    listing.print(true)
}

pub fn show(at: &Location, output: Output, name: &Name) -> Result<()> {
    let sequence = at.existing()?.describe_extended(name)?;
    let whole = ExtendedJson::of(&sequence, Timestamp::now());
    let json = &whole.0;
    let forecast = [
        ("left", json.left.clone()),
        ("used", percent(json.used)),
        ("last_issued", json.last_issued.map(|Wide(id)| id.to_string()).unwrap_or_default()),
        ("rate", format!("{:.1} a second", json.rate)),
        ("runs_out_at", json.runs_out_at.map(|at| at.to_string()).unwrap_or_default()),
        ("warning", json.warning.clone().unwrap_or_default()),
        ("version", json.version.to_string()),
    ];
    let fields = [("name", json.name.clone())].into_iter().chain(sequence.fields()).chain(forecast);
    let rows =
        fields.filter(|(_, value)| !value.is_empty()).map(|(field, value)| [field.replace('_', " "), value]);
    output.either(&whole, || table(["", ""], rows).inspect(|()| json.notes.iter().for_each(say)))
}

pub fn audit(at: &Location, output: Output, name: Option<Name>, limit: usize) -> Result<()> {
    let store = at.existing()?;
    let mut entries: Vec<AuditEntry> = Vec::new();
    while entries.len() < limit {
        let rows = ((limit - entries.len()) as u64).min(PAGE_ROWS_MAX);
        let before = entries.last().map(|entry| entry.id);
        let page =
            store.audit(&AuditQuery { sequence: name.clone().map(Into::into), before, limit: Some(rows) })?;
        if page.is_empty() {
            break;
        }
        entries.extend(page);
    }
    let row = |entry: &AuditEntry| {
        let changes: Vec<_> = entry.changes.iter().map(ToString::to_string).collect();
        let sequence = entry.sequence.clone().unwrap_or_default();
        [format!("{:.0}", entry.at), entry.actor.clone(), entry.action.clone(), sequence, changes.join("; ")]
    };
    let page = AuditPage { entries };
    output.either(&page, || {
        table(["WHEN", "WHO", "ACTION", "SEQUENCE", "CHANGES"], page.entries.iter().map(row))
    })
}
