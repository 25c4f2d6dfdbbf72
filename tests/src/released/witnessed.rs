//! A witness that is ahead of its store's backup, and a store that supplies a column.

use std::fs;
use std::path::Path;

use anyhow::Result;

use crate::{DatabaseServer, Postgres, Sandbox};

/// Leaves `witness.db` in a folder, with the `witnessed-backup.json` of its store.
pub fn save(folder: &Path) -> Result<()> {
    let home = Sandbox::default();
    for line in [
        "create orders",
        "create receipts --format R-{n} --ledger",
        "next receipts --key a",
        "backup saved",
        "next orders --count 70",
        "next receipts --key b",
        "create later --start 500",
        "next later",
    ] {
        home.run(line).ok();
    }
    fs::copy(home.path("saved"), folder.join("witnessed-backup.json"))?;
    let copy = folder.join("witness.db");
    rusqlite::Connection::open(home.witness().join("witness.db"))?
        .execute("VACUUM INTO ?", [copy.to_string_lossy()])?;
    Ok(())
}

/// Checks that a witness gives back all that came after the backup beside it.
pub fn check(witness: &Path) {
    let home = Sandbox::default();
    fs::copy(witness, home.witness().join("witness.db")).expect("a witness");
    fs::copy(witness.with_file_name("witnessed-backup.json"), home.path("saved")).expect("a backup");
    // A copy of a witness may be an old one, so it needs a margin. The backup alone would go on from 2.
    home.run("restore saved --margin 1 --moved").ok();
    let lines = ["next orders", "next later", "next receipts --key b", "next receipts --key c"];
    assert_eq!(lines.map(|line| home.run(line).ok()), ["72", "502", "R-2", "R-4"]);
}

/// Leaves `supplying-backup.json` in a folder.
pub fn save_supply(folder: &Path, database: &Postgres) -> Result<()> {
    let home = Sandbox::default();
    database.sql("CREATE TABLE orders (id bigserial PRIMARY KEY)");
    home.run("create orders").ok();
    home.run(&format!("supply orders --to {} --column orders.id", database.url())).ok();
    home.run("backup saved").ok();
    fs::copy(home.path("saved"), folder.join("supplying-backup.json"))?;
    Ok(())
}
