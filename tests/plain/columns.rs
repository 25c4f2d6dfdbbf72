//! Checking the columns that a sequence feeds, in SQLite.

use seqmark_tests::{Sandbox, eventually};

fn shop(home: &Sandbox) -> impl Fn(&str) + use<> {
    let db = rusqlite::Connection::open(home.path("shop.db")).unwrap();
    db.execute_batch(r#"CREATE TABLE t (id INTEGER); CREATE TABLE "x""; --" ("a.b" REAL)"#).unwrap();
    move |sql| db.execute_batch(sql).unwrap()
}

#[test]
fn only_an_id_that_could_still_be_issued_fails_the_check() {
    let home = Sandbox::default();
    let sql = shop(&home);
    for (name, settings, safe, ahead) in [
        ("up", "", "(-5), (10), (NULL)", 11),
        ("down", "--step -1", "(5), (-10)", -11),
        ("stripe", "--step 4 --max 1000", "(500), (1001)", 501),
    ] {
        sql(&format!("DELETE FROM t; INSERT INTO t VALUES {safe}"));
        home.run(&format!("create {name} {settings} --feeds shop.db --feeds-column t.id")).ok();
        home.run(&format!("next {name} -n 10")).ok();
        assert!(home.run(&format!("check {name}")).ok().contains("safe"));
        sql(&format!("INSERT INTO t VALUES ({ahead})"));
        let checked = home.run(&format!("check {name}"));
        assert_eq!(checked.status, Some(1), "{checked:?}");
        home.run(checked.err.split_once("Run: seqmark ").unwrap().1.lines().next().unwrap()).ok();
        home.run(&format!("check {name}")).ok();
    }
}

#[test]
fn names_stay_text_and_a_column_that_cannot_be_read_is_not_safe() {
    let home = Sandbox::default();
    let sql = shop(&home);
    let mut create = home.seqmark("create a --feeds shop.db --feeds-column");
    let created = seqmark_tests::Ran::of(create.arg(r#""x""; --"."a.b""#));
    assert!(created.err.contains("--warn-at 9007199254740992"), "{created:?}");
    assert!(home.run("check").ok().contains("narrow"));
    home.run("alter a --feeds shop.db --feeds-column t.id").ok();
    sql("DROP TABLE t");
    let checked = home.run("check");
    assert!(checked.status == Some(1) && checked.out.lines().count() == 3, "{checked:?}");
    assert!(checked.err.contains("t.id cannot be read"), "{checked:?}");
    assert!(home.run("create b --feeds missing.db --feeds-column t.id").err.contains("cannot be read"));
    assert!(!home.path("missing.db").exists());
    home.run("alter a --no-feeds").ok();
    home.run("check a").ok();
}

#[test]
fn a_server_warns_unasked_even_of_an_id_in_its_own_block() {
    let home = Sandbox::default();
    let (sql, server) = (shop(&home), home.serve("--check-every 1"));
    home.run("create a --block-size 1000 --feeds shop.db --feeds-column t.id").ok();
    sql(&format!("INSERT INTO t VALUES ({}), (500)", server.next("a")));
    let is_warned = || {
        server
            .call("GET /metrics", "")
            .text
            .contains(r#"seqmark_column_problems{sequence="a",problem="ahead"} 1"#)
    };
    eventually("it warns", || (is_warned() && server.log().contains("column-ahead")).then_some(()));
    assert_eq!(server.call("GET /v1/overview", "").json(200)["columns"][0]["ahead"], "500");
    server.call("POST /v1/sequences/a/advance", r#"{"past": 500}"#).json(200);
    eventually("the warning passes", || (!is_warned()).then_some(()));
    assert!(server.next("a") > 500);
}
