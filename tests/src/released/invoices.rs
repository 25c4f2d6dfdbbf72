//! What release 2.0.0 has added to a store: putting it there, and finding it whole.

use anyhow::Result;
use seqmark_api::{Operations, Role, Rotation, Token};
use seqmark_core::{Admin, Advance, Change, Code, Date, Fate, LedgerQuery, Options, Pattern, Rule};
use seqmark_drivers::Database;

use super::features::{alter, named};
use crate::name;

/// How many sequences it adds.
pub const COUNT: usize = 2;

const TENANTS: &str = "new.tenant.*";
const REASON: &str = "Printed forms were spoilt";

/// A number and its date.
fn issue(store: &impl Admin, sequence: &str, key: &str, date: &str) -> seqmark_core::Result<String> {
    let entry = store.issue(&named(sequence), key, Some(Date::parse(date)?))?;
    Ok(format!("{} of {}", entry.number.text, entry.date.expect("it is dated")))
}

/// Adds ledgers with documents of earlier periods, and a rule that makes ledgers.
pub fn add(store: &impl Admin) -> Result<()> {
    let ledger = |format, year_starts| {
        Options::read(&[
            ("ledger", "true"),
            ("reset", "yearly"),
            ("format", format),
            ("year_starts", year_starts),
        ])
    };
    store.change(&named("fiscal"), &Change::Create(ledger("{year}-{end-yy}/{n}", "04-01")?))?;
    issue(store, "fiscal", "a", "2025-03-31")?;
    issue(store, "fiscal", "b", "2025-04-01")?;
    let advance = Advance { value: "2025-26/10".into(), reason: Some(REASON.into()), ..Advance::default() };
    store.change(&named("fiscal"), &Change::AdvanceBy(advance))?;
    alter(store, "fiscal", &[("closed_through", "2025-03")])?;

    store.change(&named("monthly"), &Change::Create(ledger("{year}{month}-{n}", "01-01")?))?;
    issue(store, "monthly", "a", "2025-06-01")?;
    alter(store, "monthly", &[("reset", "monthly")])?;

    let mut rules = store.rules()?;
    rules
        .list
        .push(Rule::new(Pattern::parse(TENANTS)?, true).with_options(&ledger("T{year}-{n}", "07-01")?)?);
    store.set_rules(&rules)?;
    Ok(())
}

/// Adds a token with an old secret, and one that is revoked.
pub fn add_to_database(store: &Database) -> Result<()> {
    for token in ["rotated", "revoked"] {
        store.create_token(&Token::new(token, Role::Viewer, &[]))?;
    }
    store.rotate_token(&name("rotated"), &Rotation::default())?;
    store.revoke_token(&name("revoked"))?;
    Ok(())
}

/// Checks that each carries on, after a restore or a recovery with a margin, or with 0 none.
pub fn check(store: &impl Admin, margin: u64) {
    let issue = |sequence, key, date| issue(store, sequence, key, date).map_err(|error| error.code);
    assert_eq!(issue("fiscal", "a", "2025-05-01"), Ok("2024-25/1 of 2025-03-31".into()));
    assert_eq!(issue("fiscal", "c", "2025-03-31"), Err(Code::Invalid));
    assert_eq!(issue("fiscal", "c", "2025-05-01"), Ok(format!("2025-26/{} of 2025-05-01", 10 + margin)));
    let lines = store.ledger(&named("fiscal"), &LedgerQuery::default()).expect("a ledger").lines;
    let skipped = lines.iter().find(|line| line.fate == Fate::Skipped).expect("it was advanced");
    assert_eq!((&*skipped.number, skipped.reason.as_deref()), ("2025-26/2", Some(REASON)));

    // That year still counts as one period.
    assert_eq!(issue("monthly", "b", "2025-07-01"), Ok(format!("202507-{} of 2025-07-01", 2 + margin)));
    let mut rules = store.rules().expect("rules");
    let settings = &rules.rule(&Pattern::parse(TENANTS).expect("a pattern")).settings;
    assert_eq!([&settings["format"], &settings["year_starts"]], ["T{year}-{n}", "07-01"]);
}
