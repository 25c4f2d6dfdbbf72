//! A program that uses the Rust names that the manual of 2.0.0 added. It must compile and pass as it is.

use seqmark_embed::*;

#[test]
fn it_dates_documents_in_a_forgetful_store() -> Result<()> {
    let ids = Seqmark::open_forgetful_for_tests()?;
    let settings =
        [("format", "{end-yy}/{n}"), ("ledger", "true"), ("reset", "yearly"), ("year_starts", "04-01")];
    ids.create_if_missing_with("bills", &settings)?;
    let date = Some(Date::parse("2025-03-31")?);
    let entry = ids.issue("bills", "a", date)?;
    assert_eq!((&*entry.number.text, entry.date, entry.note), ("25/1", date, None));
    assert_eq!(ids.issue("bills", "b", Some(Date::parse("2025-04-01")?))?.number.text, "26/1");
    let _: fn() -> Result<Seqmark> = Seqmark::open_default;
    Ok(())
}
