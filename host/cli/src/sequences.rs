//! Commands that show and change sequences.

use anyhow::Result;
use jiff::Timestamp;
use seqmark_api::{ExtendedJson, SequenceJson, Wide};
use seqmark_core::{Change, Extended, FEEDS, Name, Options, Outcome, Sequence};
use seqmark_drivers::IfMissing;

use crate::output::{Listing, Output, say, table};
use crate::store::{Location, Store};

pub fn create(at: &Location, output: Output, name: &Name, options: Extended<Options>) -> Result<()> {
    let change = options.map(Change::Create);
    // First, so that a bad definition does not leave a new store behind.
    change.apply(&mut None, name, seqmark_drivers::now_ms())?;
    apply(&at.open(IfMissing::Create)?, output, name, &change)
}

pub fn change(at: &Location, output: Output, name: &Name, change: Extended<Change>) -> Result<()> {
    apply(&at.existing()?, output, name, &change)
}

fn apply(store: &Store, output: Output, name: &Name, change: &Extended<Change>) -> Result<()> {
    let outcome = store.change_extended(name, change)?;
    tell(output, &outcome, outcome.summary(change))?;
    if change.extras.get(FEEDS).is_some_and(|feeds| !feeds.is_empty()) {
        crate::columns::warn(store, name);
    }
    Ok(())
}

pub fn undelete(at: &Location, output: Output, name: &Name) -> Result<()> {
    let outcome = at.existing()?.undelete(name)?;
    tell(output, &outcome, outcome.summary_for("Undeleted"))
}

fn tell(output: Output, outcome: &Extended<Outcome>, summary: String) -> Result<()> {
    let json = ExtendedJson::changed(outcome, Timestamp::now());
    output.either(&json, || crate::output::lines([summary]).inspect(|()| json.0.notes.iter().for_each(say)))
}

pub fn id(id: Option<Wide>) -> String {
    id.map_or("-".into(), |Wide(id)| id.to_string())
}

pub fn percent(share: f64) -> String {
    format!("{:.1}%", share * 100.0)
}

fn next_number(sequence: &Extended<Sequence>) -> Option<String> {
    sequence.extras.format().and_then(|_| sequence.next_number(seqmark_drivers::now_ms()))
}

pub fn list(at: &Location, output: Output, search: Option<&str>, deleted: bool) -> Result<()> {
    let (search, now) = (Name::fold(search.unwrap_or_default()), Timestamp::now());
    let row = |sequence: &Extended<Sequence>, each: &Extended<SequenceJson>| {
        let next = match next_number(sequence) {
            None if each.extras.is_scattered() && each.next.is_some() => "scattered".into(),
            number => number.unwrap_or_else(|| id(each.next)),
        };
        let warnings: Vec<_> =
            each.warning.as_deref().into_iter().chain(each.extras.is_paused().then_some("paused")).collect();
        let (size, warning) = (each.block_size.0.to_string(), warnings.join(", "));
        [
            each.name.clone(),
            id(each.tidemark),
            next,
            each.step.0.to_string(),
            size,
            percent(each.used),
            warning,
        ]
    };
    let mut listing =
        Listing::new(output, ["NAME", ">TIDEMARK", ">NEXT", ">STEP", ">BLOCK SIZE", ">USED", "WARNING"])?;
    let mut add = |sequence: Extended<Sequence>| {
        let json = sequence.name.key().contains(&search).then(|| ExtendedJson::of(&sequence, now));
        json.map_or(Ok(()), |json| listing.push(&json, || row(&sequence, &json.0)))
    };
    if deleted { at.existing()?.each_deleted(&mut add) } else { at.existing()?.each_sequence(&mut add) }?;
    listing.print(true)
}

pub fn show(at: &Location, output: Output, name: &Name) -> Result<()> {
    let sequence = at.existing()?.describe_extended(name)?;
    let whole = ExtendedJson::of(&sequence, Timestamp::now());
    let json = &whole.0;
    let forecast = [
        ("next_number", next_number(&sequence).unwrap_or_default()),
        ("left", json.left.clone()),
        ("used", percent(json.used)),
        ("last_issued", json.last_issued.map(|Wide(id)| id.to_string()).unwrap_or_default()),
        ("rate", format!("{:.1} a second", json.rate)),
        ("runs_out_at", json.runs_out_at.map(|at| at.to_string()).unwrap_or_default()),
        ("warning", json.warning.clone().unwrap_or_default()),
        ("version", json.version.to_string()),
    ];
    let fields = [("name", json.name.clone())].into_iter().chain(sequence.fields()).chain(forecast);
    let rows = fields.filter(|(_, value)| !value.is_empty()).map(|(field, value)| {
        [field.replace('_', " "), if field == FEEDS { value.replace('\n', "; ") } else { value }]
    });
    output.either(&whole, || table(["", ""], rows).inspect(|()| json.notes.iter().for_each(say)))
}
