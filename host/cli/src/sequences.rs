//! Commands that show and change sequences.

use anyhow::Result;
use jiff::Timestamp;
use seqmark_api::{SequenceJson, Wide};
use seqmark_core::{Change, Name, Options, Sequence};
use seqmark_drivers::IfMissing;

use crate::output::{Listing, Output, cells, id, say, table};
use crate::store::{Location, Store};

pub fn create(at: &Location, output: Output, name: &Name, options: Options) -> Result<()> {
    let change = Change::Create(options);
    // First, so that a bad definition does not leave a new store behind.
    change.apply(&mut None, name, seqmark_drivers::now_ms())?;
    apply(&at.open(IfMissing::Create)?, output, name, &change)
}

pub fn change(at: &Location, output: Output, name: &Name, change: Change) -> Result<()> {
    apply(&at.existing()?, output, name, &change)
}

fn apply(store: &Store, output: Output, name: &Name, change: &Change) -> Result<()> {
    let outcome = store.change(name, change)?;
    let json = SequenceJson::changed(&outcome, Timestamp::now());
    output.either(&json, || {
        crate::output::lines([outcome.summary(change)]).inspect(|()| json.notes.iter().for_each(say))
    })?;
    if change.options().and_then(|options| options.feeds.as_ref()).is_some_and(|feeds| !feeds.is_empty()) {
        crate::columns::warn(store, name);
    }
    Ok(())
}

pub fn percent(share: f64) -> String {
    format!("{:.1}%", share * 100.0)
}

pub fn list(at: &Location, output: Output, search: Option<&str>, deleted: bool) -> Result<()> {
    let (search, now) = (Name::fold(search.unwrap_or_default()), Timestamp::now());
    let row = |sequence: &Sequence, each: &SequenceJson| {
        let next = match sequence.next_number(seqmark_drivers::now_ms()) {
            None if sequence.kind().is_scattered() && each.next.is_some() => "scattered".into(),
            number => number.unwrap_or_else(|| id(each.next)),
        };
        let warnings: Vec<_> = each
            .warning
            .as_deref()
            .into_iter()
            .chain(sequence.definition.paused.then_some("paused"))
            .collect();
        let (size, warning) = (each.block_size.0.to_string(), warnings.join(", "));
        cells![each.name, id(each.tidemark), next, each.step.0, size, percent(each.used), warning]
    };
    let mut listing =
        Listing::new(output, ["NAME", ">TIDEMARK", ">NEXT", ">STEP", ">BLOCK SIZE", ">USED", "WARNING"])?;
    let mut add = |sequence: Sequence| {
        let json = sequence.name.key().contains(&search).then(|| SequenceJson::new(&sequence, now));
        json.map_or(Ok(()), |json| listing.push(&json, || row(&sequence, &json)))
    };
    if deleted { at.existing()?.each_deleted(&mut add) } else { at.existing()?.each_sequence(&mut add) }?;
    listing.print(true)
}

pub fn show(at: &Location, output: Output, name: &Name) -> Result<()> {
    let store = at.existing()?;
    let sequence = store.describe(name)?;
    let supplies = match sequence.definition.feeds.first().map(|_| store.supplies(Some(name))) {
        // An issuer's token may not see them.
        Some(Err(error)) if error.code == seqmark_core::Code::Denied => Vec::new(),
        found => found.transpose()?.unwrap_or_default().supplies,
    };
    let json = SequenceJson::new(&sequence, Timestamp::now());
    let forecast = [
        ("next_number", sequence.next_number(seqmark_drivers::now_ms()).unwrap_or_default()),
        ("left", json.left.clone()),
        ("used", percent(json.used)),
        ("last_issued", json.last_issued.map(|Wide(id)| id.to_string()).unwrap_or_default()),
        ("rate", format!("{:.1} a second", json.rate)),
        ("runs_out_at", json.runs_out_at.map(|at| at.to_string()).unwrap_or_default()),
        ("warning", json.warning.clone().unwrap_or_default()),
        ("version", json.version.to_string()),
    ];
    let fields = [("name", json.name.clone())].into_iter().chain(sequence.fields()).chain(forecast);
    let fields = fields.chain(supplies.iter().map(|supply| ("supplies", crate::supply::line(supply))));
    let rows = fields.filter(|(_, value)| !value.is_empty()).map(|(field, value)| {
        [field.replace('_', " "), if field == "feeds" { value.replace('\n', "; ") } else { value }]
    });
    let notes =
        json.notes.iter().cloned().chain(supplies.iter().flat_map(seqmark_api::SupplyStatus::warnings));
    output.either(&json, || table(["", ""], rows).inspect(|()| notes.for_each(say)))
}
