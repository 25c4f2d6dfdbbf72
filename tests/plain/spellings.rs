//! One name, spelled two ways, must not become two sequences.

use mysql::prelude::Queryable;
use seqmark_tests::{ADMIN_TOKEN, Sandbox, mysql_login};

use crate::mysql_protocol::{check, started};

const MYCATS_FILE: &str =
    "`shop`.`ORDERS`.MINID=1001\n`shop`.`ORDERS`.MAXID=9000\n`shop`.`ORDERS`.CURID=7000\n";
const INSERT: &str = "INSERT INTO t VALUES (next value for `shop`.`ORDERS`);";

#[test]
fn in_a_database_a_name_is_not_autocreated_beside_its_other_spelling() {
    let (home, server, mut first) = started(&[]);
    home.run("autocreate on *").ok();
    let mut second = mysql_login(server.mysql_port(), "admin", ADMIN_TOKEN).unwrap();
    first.select_db("shop").unwrap();
    second.query_drop("USE `SHOP`").unwrap();
    for connection in [&mut first, &mut second] {
        check(
            connection,
            &[
                (
                    "select nextval(o), nextval(shop.o)",
                    "4091 not-found: there is no sequence \"shop.o\", and here that is another spelling of \"o\"...",
                ),
                (
                    "select next value for shop.p, next value for MYCATSEQ_P",
                    "4091 not-found: there is no sequence \"P\"...",
                ),
                ("select mycat_seq_nextval('`shop`.`o`')", "4091..."),
            ],
        );
    }
    assert_eq!(home.run("list --json").ok().matches("\"name\"").count(), 2);
    home.run("create shop.o --start 500").ok();
    check(&mut first, &[("select nextval(shop.o), nextval(other.q), database()", "500 1 shop")]);
    // Nor does a twin come back once it is deleted, whatever database and token ask for it.
    server.call("DELETE /v1/sequences/shop.o", "").json(200);
    let narrow = home.run("token create narrow --role issuer --pattern shop.*").ok();
    let mut third = mysql_login(server.mysql_port(), "narrow", &narrow).unwrap();
    let refusal =
        "4091 not-found: there is no sequence \"shop.o\", and here that is another spelling of a sequence...";
    check(&mut third, &[("select nextval(shop.o)", refusal)]);
}

#[test]
fn mycats_backticks_come_off_in_an_import_and_in_its_calls() {
    let (home, _server, mut mycat) = started(&[]);
    home.write("mycat.properties", MYCATS_FILE);
    home.run("import mycat-file mycat.properties").ok();
    assert_eq!(home.pipe(INSERT, "sql --create").ok(), "INSERT INTO t VALUES (7001);");
    check(&mut mycat, &[("select mycat_seq_nextval('`shop`.`ORDERS`')", "7002,1000")]);
}

#[test]
fn a_name_that_was_stored_with_its_backticks_keeps_them_and_gets_no_twin() {
    let (home, server, mut mycat) = started(&[r#"{"name": "`shop`.`ORDERS`"}"#]);
    home.run("autocreate on *").ok();
    home.write("mycat.properties", MYCATS_FILE);
    assert!(home.run("import mycat-file mycat.properties").ok().contains("advanced"));
    home.pipe(INSERT, "sql --create").fails(1, "another spelling");
    check(
        &mut mycat,
        &[
            ("select nextval(shop.orders)", "4091..."),
            ("select mycat_seq_nextval('`shop`.`ORDERS`')", "7001,1000"),
        ],
    );
    server.call("DELETE /v1/sequences/%60shop%60.%60ORDERS%60", "").json(200);
    check(&mut mycat, &[("select mycat_seq_nextval('`shop`.`ORDERS`')", "8001,1000")]);
}

#[test]
fn a_pattern_matches_the_sources_spelling_of_a_name_that_was_stored_with_its_backticks() {
    let (home, _server, mut mycat) = started(&[r#"{"name": "`shop`.`ORDERS`"}"#]);
    home.write("mycat.properties", MYCATS_FILE);
    assert!(home.run("import mycat-file mycat.properties --match shop.*").ok().contains("advanced"));
    check(&mut mycat, &[("select mycat_seq_nextval('`shop`.`ORDERS`')", "7001,1000")]);
}

#[test]
fn a_script_creates_no_second_spelling() {
    for [one, other] in [["o", "shop.o"], ["shop.o", "`O`"]] {
        let home = Sandbox::default();
        home.pipe(format!("SELECT next value for {one}, next value for {other};"), "sql --create")
            .fails(1, "another spelling");
        assert_eq!(
            home.pipe("SELECT next value for a.x, next value for b.x;", "sql --create").ok(),
            "SELECT 1, 1;"
        );
    }
}
