//! A program written against what 1.1.0 has added to the Rust APIs. It must compile and pass as it is.

use seqmark_client as client;
use seqmark_client::{Admin, Operations};
use seqmark_embed::*;
use seqmark_tests::Sandbox;

#[test]
fn it_embeds_numbers_ledgers_and_scattered_ids() -> Result<()> {
    let home = Sandbox::default();
    let ids = Seqmark::open_or_create(home.store())?;
    ids.create_if_missing_with("tickets", &[("format", "T-{n:3}")])?;
    assert_eq!(ids.next_number("tickets")?, "T-001");
    let paused: Extended<Outcome> = ids.change_extended("tickets", &Extended::pausing(true))?;
    assert!(paused.extras.is_paused());
    assert_eq!(ids.next_number("tickets").map_err(|error| error.code), Err(Code::Denied));

    ids.create_if_missing_with("receipts", &[("format", "R-{n}"), ("ledger", "true")])?;
    assert_eq!([ids.keyed_number("receipts", "a")?, ids.keyed_number("receipts", "a")?], ["R-1", "R-1"]);
    let voided: LedgerLine = ids.void("receipts", "R-1", "cancelled")?;
    let page: LedgerPage = ids.ledger("receipts", &LedgerQuery::default())?;
    assert_eq!((voided.fate, page.lines.len(), page.lines[0].key.as_deref()), (Fate::Voided, 1, Some("a")));

    ids.create_if_missing_with("pickups", &[("kind", "scattered"), ("min", "10"), ("max", "19")])?;
    let mut pickups = ids.handle("pickups")?;
    let mut all = (0..10).map(|_| pickups.next_value()).collect::<Result<Vec<_>>>()?;
    all.sort_unstable();
    assert!(all.into_iter().eq(10..=19));
    Ok(())
}

#[test]
fn it_operates_a_server() -> Result<()> {
    let home = Sandbox::default();
    let served = home.serve("");
    let server: client::Client = served.client();
    let (name, terms) = (client::Name::parse("tenant.a")?, client::Terms::default());

    let mut definitions = client::Definitions::default();
    definitions.sequences.push((name.clone(), client::Extended::read(&[("format", "A-{n}")])?));
    let plan: client::ChangePlan = server.apply(&definitions, &terms)?;
    assert!(!plan.is_empty() && server.apply(&definitions, &terms)?.is_empty());
    let number: client::Number = server.next_number(&name)?;
    assert_eq!((&*number.text, number.value), ("A-1", Some(1)));

    let tenants = client::Selection::Matching(client::Pattern::parse("tenant.*")?);
    server.change_many(&client::Bulk::new(tenants, client::BulkChange::Delete), &terms)?;
    assert_eq!(server.describe_deleted(&name)?.extras.format(), Some("A-{n}"));
    assert_eq!(server.undelete(&name)?.sequence.next, Some(2));

    server.create_token(&client::Token::new("shop", client::Role::Issuer, &["tenant.*"]))?;
    let mut change = client::TokenChange::default();
    change.max_per_minute = Some(Some(60));
    let status: client::TokenStatus = server.alter_token(&client::Name::parse("shop")?, &change)?;
    assert_eq!(status.limits.max_per_minute, Some(60));

    let mut query = client::HistoryQuery::default();
    query.action = Some("undelete".into());
    assert_eq!(server.history(&query)?.len(), 1);
    assert!(server.overview()?.paused.is_empty());
    assert_eq!(server.recover(100)?.moved, 1);
    assert_eq!(server.describe_extended(&name)?.next, Some(102));
    let status: client::StoreStatus = server.status()?;
    assert!(status.format >= 2 && status.gone_back.is_none());
    Ok(())
}
