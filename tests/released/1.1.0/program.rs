//! A program that uses the Rust names that the manual of 1.1.0 added. It must compile and pass as it is.

use seqmark_embed::*;
use seqmark_tests::Sandbox;

#[test]
fn it_embeds_numbers_ledgers_and_scattered_ids() -> Result<()> {
    let home = Sandbox::default();
    let ids = Seqmark::open_or_create(home.store())?;
    ids.create_if_missing_with("tickets", &[("format", "T-{n:3}")])?;
    assert_eq!(ids.next_number("tickets")?, "T-001");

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
