//! A dry run of a recovery with a backup, or with no store.

use std::fs;

use seqmark_tests::Sandbox;

use crate::witness::run_all;

fn rows(home: &Sandbox, line: &str) -> Vec<String> {
    let table = home.run(&format!("recover --dry-run {line}")).ok();
    table.lines().skip(1).map(|row| Vec::from_iter(row.split_whitespace()).join(" ")).collect()
}

fn witness_rows(home: &Sandbox) -> Vec<(String, String)> {
    let file = rusqlite::Connection::open(home.witness().join("witness.db")).unwrap();
    let mut all = file.prepare("SELECT key, entry FROM witness ORDER BY key").unwrap();
    all.query_map([], |row| Ok((row.get(0)?, row.get(1)?))).unwrap().map(Result::unwrap).collect()
}

#[test]
fn with_the_store_lost_it_shows_what_the_restore_then_does_and_writes_nothing() {
    let home = Sandbox::default();
    run_all(&home, &["create a", "next a -n 5", "backup nightly", "next a -n 5", "create b"]);
    fs::remove_file(home.store()).unwrap();
    let before = witness_rows(&home);
    for line in ["--backup nightly", "--margin 0"] {
        assert_eq!(rows(&home, line), ["a 0 missing 11", "b 0 missing 1"]);
    }
    assert_eq!(rows(&home, "--backup nightly --margin 7"), ["a 7 missing 18", "b 7 missing 8"]);
    assert!(!home.store().exists() && witness_rows(&home) == before);
    home.run("restore nightly --margin 7").ok();
    assert_eq!(["next a", "next b"].map(|line| home.run(line).ok()), ["18", "8"]);
}

#[test]
fn a_backup_that_is_ahead_of_the_store_counts_even_with_no_witness() {
    let home = Sandbox::default();
    run_all(&home, &["create a"]);
    fs::copy(home.store(), home.path("old")).unwrap();
    run_all(&home, &["next a -n 5", "backup nightly"]);
    fs::rename(home.path("old"), home.store()).unwrap();
    home.lose_witness();
    assert_eq!(rows(&home, "--backup nightly --margin 10"), ["a 10 1 16"]);
    home.run("restore nightly --margin 10").ok();
    assert_eq!(home.run("next a").ok(), "16");
}

#[test]
fn a_backup_that_is_cut_short_or_is_given_to_a_real_recovery_is_refused() {
    let home = Sandbox::default();
    run_all(&home, &["create a", "backup nightly"]);
    let text = home.read("nightly");
    home.write("half", &text[..text.len() / 2]);
    home.run("recover --dry-run --backup half").fails(1, "backup");
    home.run("recover --backup nightly").fails(2, "--dry-run");
    let request = serde_json::json!({"backup": text}).to_string();
    assert!(
        home.serve("").call("POST /v1/recover", &request).refused(400, "invalid").contains("only a dry run")
    );
    Sandbox::default().run("recover --dry-run").fails(1, "there is no store");
}
