//! `check` on columns that have numbers.

use rusqlite::Connection;
use seqmark_tests::Sandbox;
use serde_json::json;

fn shop(home: &Sandbox, statements: &str) {
    Connection::open(home.path("shop.db")).unwrap().execute_batch(statements).unwrap();
}

#[test]
fn a_ledger_is_compared_with_its_columns() {
    let home = Sandbox::default();
    shop(&home, "CREATE TABLE invoices (number TEXT); CREATE TABLE credits (number TEXT)");
    home.run("create inv --ledger --format I-{year}-{n} --reset yearly --feeds shop.db --feeds-column invoices.number --feeds-column credits.number").ok();
    home.run("advance inv --past I-2021-2").ok();
    (3..=7).for_each(|key| drop(home.run(&format!("next inv --key {key} --date 2021-05-05")).ok()));
    shop(
        &home,
        "INSERT INTO invoices VALUES ('I-2021-1'), ('I-2021-3'), ('I-2021-4 '), (NULL), (''), ('old/7'); INSERT INTO credits VALUES ('I-2021-5')",
    );
    let fresh = home.run("check");
    assert!(fresh.err.contains("too new to expect in the table: 2") && fresh.ok().contains("old/7"));
    home.run("check --grace 0s").finds("2 issued, and not in the table");

    for line in [
        "void inv I-2021-7 --reason abandoned",
        "void inv I-2021-4 --reason wrong",
        "advance inv --to I-2021-10",
    ] {
        home.run(line).ok();
    }
    shop(&home, "INSERT INTO invoices VALUES ('I-2021-3'), ('I-2021-9'), ('I-2021-12')");
    let check = &home.serve("").call("GET /v1/check?grace_seconds=0", "").json(200)["columns"][0];
    let found = ["absent", "unissued", "voided", "duplicates", "foreign"]
        .map(|kind| check["ledger"][kind]["numbers"].clone());
    assert_eq!(
        json!(found),
        json!([["I-2021-6"], ["I-2021-9", "I-2021-12"], ["I-2021-4"], ["I-2021-3"], ["old/7"]])
    );
    home.run("check").finds("seqmark advance inv --past I-2021-12");
    shop(&home, "DROP TABLE credits");
    assert!(!home.run("check --grace 0s").out.contains("I-2021-6"));
}

#[test]
fn a_ledger_can_feed_a_column_with_its_ids() {
    let home = Sandbox::default();
    shop(&home, "CREATE TABLE t AS SELECT 1 AS id");
    home.run("create inv --ledger --format N{n:3} --feeds shop.db --feeds-column t.id").ok();
    home.run("check").finds("advance inv --past 1");
    home.run("next inv --key a").ok();
    home.run("check --grace 0s").ok();
    home.run("next inv --key b").ok();
    assert!(home.run("check --grace 0s").out.contains("N002"));
}

#[test]
fn a_column_of_digits_is_read_by_the_format() {
    for (kind, settings) in [("BIGINT", ""), ("TEXT", ""), ("BIGINT", "--reset yearly")] {
        let home = Sandbox::default();
        home.run(&format!("create a --format {{year}}{{n:4}} {settings}")).ok();
        let first: i64 = home.run("next a").ok().parse().unwrap();
        shop(&home, &format!("CREATE TABLE t (n {kind}); INSERT INTO t VALUES ({first})"));
        home.run("alter a --feeds shop.db --feeds-column t.n").ok();
        home.run("check").ok();
        shop(&home, &format!("INSERT INTO t VALUES ({})", first + 6));
        let cure = format!("advance a --past {} --as number", first + 6);
        home.run("check").finds(&cure);
        home.run(&cure).ok();
        assert!(
            home.run("check").ok().contains("safe") && home.run("next a").ok() == (first + 7).to_string()
        );
    }
    let home = Sandbox::default();
    shop(&home, "CREATE TABLE t AS SELECT 3015 AS n");
    home.run("create a --format {yy}{n} --feeds shop.db --feeds-column t.n").ok();
    home.run("check").finds("could be an ID");
}
