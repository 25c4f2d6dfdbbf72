//! What release 1.1.0 has added to a store: putting it there, and finding it whole.

use std::collections::BTreeSet;

use anyhow::Result;
use seqmark_api::{AuditQuery, Operations, Role, Token, TokenChange};
use seqmark_core::{
    Admin, Change, Code, Count, Drawn, Fate, Feed, LedgerQuery, Name, Options, Pattern, Purpose, Reserve,
    Target,
};
use seqmark_drivers::Database;

use super::COUNTER_URL;
use crate::name;

/// What the names of these sequences start with.
pub const PREFIX: &str = "new.";
/// How many of them there are.
pub const COUNT: usize = 8;

const EXPIRY: &str = "2099-01-01T00:00:00Z";

pub(super) fn named(sequence: &str) -> Name {
    name(&format!("{PREFIX}{sequence}"))
}

pub(super) fn alter(
    store: &impl Admin,
    sequence: &str,
    settings: &[(&str, &str)],
) -> seqmark_core::Result<()> {
    let change = Change::alter(Options::read(settings)?);
    store.change(&named(sequence), &change).map(drop)
}

fn draw(store: &impl Reserve, sequence: &str, count: u64) -> seqmark_core::Result<Vec<String>> {
    let drawn = Drawn::reserve(store, &named(sequence), Purpose::Numbers, Count::nearest(count))?;
    Ok(drawn.numbers().map(|number| number.text).collect())
}

/// Adds a sequence for each feature. Where its numbers depend on the day or on a random key, its
/// description lists those that it has given.
pub fn add(store: &(impl Admin + Reserve)) -> Result<()> {
    let feeds = Feed::write_all(&[Feed::new(COUNTER_URL, "public.orders.id")?]);
    let all: [(_, &[_]); COUNT] = [
        ("scattered", &[("kind", "scattered"), ("max", "200"), ("format", "P-{n:3}")]),
        ("time53", &[("kind", "time"), ("bits", "53")]),
        ("daily", &[("format", "{year}{month}{day}-{n:4}"), ("reset", "daily"), ("time_zone", "Asia/Tokyo")]),
        ("ledger", &[("format", "INV-{year}-{n:6}"), ("reset", "yearly"), ("ledger", "true")]),
        ("reformatted", &[("format", "A{n}")]),
        ("paused", &[("paused", "true")]),
        ("fed", &[("feeds", &feeds)]),
        ("deleted", &[("start", "70"), ("step", "7"), ("format", "D-{n}")]),
    ];
    for (sequence, settings) in all {
        store.change(&named(sequence), &Change::Create(Options::read(settings)?))?;
    }
    for sequence in ["scattered", "time53", "daily"] {
        alter(store, sequence, &[("description", &draw(store, sequence, 5)?.join(" "))])?;
    }

    let keyed = |key| store.keyed_number(&named("ledger"), key).map(|number| number.text);
    let (kept, voided) = (keyed("order-1")?, keyed("order-2")?);
    store.void(&named("ledger"), &voided, "cancelled")?;
    store.change(&named("ledger"), &Change::Advance(Target::To(10)))?;
    alter(store, "ledger", &[("description", &kept)])?;

    draw(store, "reformatted", 15)?;
    alter(store, "reformatted", &[("format", "B-{n:3}")])?;
    draw(store, "deleted", 2)?;
    store.change(&named("deleted"), &Change::Delete)?;

    let (mut rules, pattern) = (store.rules()?, Pattern::parse("new.auto.*")?);
    rules.rule(&pattern).enabled = true;
    rules.rule(&pattern).max = Some(99);
    store.set_rules(&rules)?;
    Ok(())
}

/// Adds what a folder does not keep.
pub fn add_to_database(store: &Database) -> Result<()> {
    store.create_token(&Token::new("capped", Role::Issuer, &["new.*"]))?;
    let mut limits = TokenChange::default();
    (limits.suspended, limits.expires_at) = (Some(true), Some(Some(EXPIRY.parse()?)));
    (limits.max_per_request, limits.max_per_minute) = (Some(Some(10)), Some(Some(600)));
    store.alter_token(&name("capped"), &limits)?;
    Ok(())
}

/// Checks that each of those sequences carries on, after a restore or a recovery with a margin, or with 0 none.
pub fn check(store: &(impl Admin + Reserve), margin: u64) {
    let described = |sequence| store.describe(&named(sequence)).expect("it is there");
    let given = |sequence| described(sequence).definition.description;
    let next =
        |sequence| draw(store, sequence, 1).map(|numbers| numbers.concat()).map_err(|error| error.code);

    let rest = draw(store, "scattered", 195 - margin).expect("the rest of the range");
    let all: BTreeSet<_> = given("scattered").split(' ').map(String::from).chain(rest).collect();
    assert_eq!((all.len() as u64, next("scattered")), (200 - margin, Err(Code::Exhausted)));
    let id = |text: &str| text.parse::<i64>().expect("an ID");
    let (event, today) = (next("time53").expect("it draws"), next("daily").expect("it draws"));
    assert!(given("time53").split(' ').all(|old| id(old) < id(&event)) && id(&event) < 1 << 53, "{event}");
    assert!(given("daily").split(' ').all(|old| old != today), "{today} came twice");
    assert_eq!(described("daily").definition.time_zone.to_string(), "Asia/Tokyo");

    let keyed = |key| store.keyed_number(&named("ledger"), key).map(|number| number.text);
    assert_eq!(keyed("order-1"), Ok(given("ledger")));
    assert!(keyed("order-2").expect_err("it is void").message.contains("void"));
    let lines = store.ledger(&named("ledger"), &LedgerQuery::default()).expect("a ledger").lines;
    let fates: Vec<_> = lines.iter().map(|line| (line.fate, &*line.count)).collect();
    assert_eq!(fates[..3], [(Fate::Issued, "1"), (Fate::Voided, "1"), (Fate::Skipped, "7")]);
    assert_eq!(lines[1].reason.as_deref(), Some("cancelled"));

    assert_eq!(next("reformatted"), Ok(format!("B-{:03}", 16 + margin)));
    let refusal = alter(store, "reformatted", &[("format", "A1{n}")]).expect_err("A15 has been given");
    assert_eq!((refusal.code, next("paused")), (Code::WouldReissue, Err(Code::Denied)));
    assert_eq!(described("fed").definition.feeds[0].path(), "public.orders.id");
    store.change(&named("deleted"), &Change::Undelete).expect("it comes back");
    assert_eq!(next("deleted"), Ok(format!("D-{}", 84 + 7 * margin)));
    let pattern = Pattern::parse("new.auto.*").expect("a pattern");
    assert_eq!(store.rules().expect("rules").rule(&pattern).max, Some(99));
}

/// Checks the limits of a token, which a backup has too.
pub fn check_token(store: &Database) {
    let statuses = store.token_statuses().expect("tokens");
    let limits = statuses.iter().find(|status| status.token.name == "capped").expect("the token").limits;
    assert_eq!(
        (limits.suspended, limits.expires_at, limits.max_per_request, limits.max_per_minute),
        (true, EXPIRY.parse().ok(), Some(10), Some(600))
    );
}

/// Checks all that only a database keeps.
pub(super) fn check_database(store: &Database, is_synchronous: bool) {
    check_token(store);
    assert_eq!(store.status().expect("a status").synchronous, is_synchronous);
    // The database that it was loaded into has no replica.
    store.set_synchronous(false).expect("it is withdrawn");
    assert!(store.audit(&AuditQuery::default()).expect("a trail").iter().any(|entry| entry.action == "void"));
    let record = store.store().record(&named("fed")).expect("it is read").expect("it is there");
    assert_eq!(record.definition().expect("it is live").feeds[0].secret_url(), COUNTER_URL);
}
