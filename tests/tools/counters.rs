//! Sequences whose counter is in the user's own database.

use std::thread;

use seqmark_tests::{DatabaseServer, MysqlServer, Sandbox, assert_rising_and_unique};
use serde_json::json;

use crate::databases::on_each_database;

on_each_database!(a_row_shows_what_was_asked_for_and_is_never_trusted_to_go_back);
on_each_database!(with_sequences: a_native_sequence_is_shared_and_never_set);
on_each_database!(with_sequences: values_that_end_blocks_are_shared_with_hibernates_pooled_optimiser);

fn a_row_shows_what_was_asked_for_and_is_never_trusted_to_go_back(database: &mut dyn DatabaseServer) {
    let home = Sandbox::default();
    let servers = [home.serve(""), home.serve("")];
    let server = &servers[0];
    // Names that would break out of any quotes that were not doubled.
    let (table, key) = ("a\"b`c; --", "it's \\");
    let (quoted, key_literal) = if database.scheme() == "postgres" {
        ("\"a\"\"b`c; --\"", "'it''s \\'")
    } else {
        ("`a\"b``c; --`", "'it''s \\\\'")
    };
    let sql = |statement: &str| database.sql(&statement.replace("TBL", quoted).replace("KEY", key_literal));
    sql("CREATE TABLE TBL (k VARCHAR(20), v INT); INSERT INTO TBL VALUES (KEY, 570000), ('other', 7)");
    let counter = |kind, key| json!({"url": database.url(), "kind": kind, "table": table, "column": "v", "key_column": "k", "key": key});
    let created = server.create(&json!({"name": "a", "counter": counter("next", key)}).to_string());
    assert_eq!((&created["next"], &created["block_size"]), (&json!("570000"), &json!(1)));
    let row = || sql("SELECT v FROM TBL WHERE k = KEY");
    let block = |count: u64| server.call("POST /v1/sequences/a/blocks", &json!({"count": count}).to_string());
    assert_eq!((block(10_000).json(200)["first"].take(), row()), (json!("570000"), "580000".into()));
    sql("UPDATE TBL SET v = 600000 WHERE k = KEY");
    assert_eq!((home.run("next a").ok(), row()), ("600000".into(), "600001".into()));

    for (harm, status, cause) in [
        ("UPDATE TBL SET v = 5 WHERE k = KEY", 409, "holds 5"),
        ("UPDATE TBL SET v = NULL WHERE k = KEY", 409, "gone or NULL"),
        ("INSERT INTO TBL VALUES (KEY, 700000)", 500, "more than one row"),
        ("DELETE FROM TBL WHERE k = KEY", 409, "gone or NULL"),
    ] {
        sql(harm);
        assert!(block(1).json(status)["detail"].as_str().unwrap().contains(cause), "{harm}");
    }
    home.run("alter a --description x").ok();
    block(1).refused(409, "store-rewound");
    home.run("advance a --to 2147483640").ok();
    assert_eq!(row(), "2147483640");
    assert!(block(100).refused(500, "other").to_lowercase().contains("out of range"));
    home.run("restart a --at 9 --allow-reuse").ok();
    assert_eq!((row(), server.next("a")), ("9".into(), 9));

    // Many first users of a row that is not there, in a table with no unique key.
    server.create(&json!({"name": "b", "counter": counter("last", "new")}).to_string());
    let draw = |server: &seqmark_tests::Served| {
        let client = server.client();
        (0..20).map(|_| client.next_value(&seqmark_tests::name("b")).unwrap()).collect()
    };
    let drawn = thread::scope(|scope| {
        [0, 1, 0, 1]
            .map(|place| &servers[place])
            .map(|server| scope.spawn(move || draw(server)))
            .map(|racer| racer.join().unwrap())
    });
    assert_eq!(assert_rising_and_unique(drawn), (1..=80).collect::<Vec<_>>());
    assert_eq!(sql("SELECT v FROM TBL WHERE k <> KEY ORDER BY v"), "7\n80");

    let told = ["sequences", "sequences/a", "audit", "backup"]
        .map(|route| server.call(&format!("GET /v1/{route}"), "").text)
        .concat();
    assert!(
        told.contains("seqmark@127.0.0.1")
            && !(told + &server.log() + &home.run("show a").ok()).contains("s3cret")
    );
    sql("UPDATE TBL SET v = 500 WHERE k = 'new'");
    assert!(home.run("alter b --no-counter").ok().ends_with("is 501."));
}

fn a_native_sequence_is_shared_and_never_set(database: &mut dyn DatabaseServer) {
    let (home, url) = (Sandbox::default(), database.url());
    database.sql("CREATE SEQUENCE ones START WITH 100 INCREMENT BY 5 CACHE 1; CREATE SEQUENCE fifties INCREMENT BY 50 CACHE 1; CREATE SEQUENCE round MAXVALUE 9 CYCLE");
    let nextval = |sequence: &str| {
        if database.scheme() == "postgres" {
            format!("SELECT nextval('{sequence}');")
        } else {
            format!("SELECT NEXTVAL({sequence});")
        }
    };
    let create = |line: &str| home.run(&format!("create {line} --counter {url}"));
    create("x --holds native --table round").fails(1, "must not cycle");
    create("x --holds native --table missing").fails(1, "missing");
    for setting in ["--start 7", "--step 7", "--min 7", "--max 777"] {
        create(&format!("x --holds native --table ones {setting}")).fails(1, "those of its native sequence");
    }
    assert!(create("a --holds native --table ones").ok().ends_with("is 100."));
    assert_eq!(
        [home.run("next a -n 2").ok(), database.sql(&nextval("ones")), home.run("next a").ok()],
        ["100\n105", "110", "115"]
    );
    home.run("advance a --to 5000").fails(1, "never sets one");
    home.run("restart a --allow-reuse").fails(1, "never sets one");
    home.run("next a -n 100001").fails(1, "at most 100000");

    let server = home.serve("");
    let numbers = |text: String| text.lines().map(|id| id.parse().unwrap()).collect::<Vec<i64>>();
    assert_rising_and_unique(thread::scope(|scope| {
        let theirs = scope.spawn(|| numbers(database.sql(&nextval("ones").repeat(1_000))));
        let client = server.client().with_rounds(20);
        let block =
            |size| client.next_block(&seqmark_tests::name("a"), seqmark_core::Count::nearest(size)).unwrap();
        [(0..100).flat_map(|place| block(place % 4 * 5)).collect(), theirs.join().unwrap()]
    }));

    // Others have taken it past its record, and the margin counts from there.
    database.sql(&nextval("ones").repeat(20));
    home.run("recover --margin 3").ok();
    (0..3).for_each(|_| home.run("next a").fails(1, "move it forward in its database"));
    home.run("next a").ok();

    create("b --holds native-blocks --table fifties").fails(1, "say which end");
    create("b --holds native-block-starts --table fifties").ok();
    assert_eq!(
        ([server.next("b"), server.next("b")], database.sql(&nextval("fifties"))),
        ([1, 2], "51".into())
    );
    assert_eq!(server.call("POST /v1/sequences/b/blocks", r#"{"count": 70}"#).json(200)["first"], "101");
    assert_eq!(database.sql(&nextval("fifties")), "201");
    assert!(home.run("export").err.contains("\"b\" is as Seqmark last saw its counter"));
    assert!(home.run("alter b --no-counter").ok().ends_with("is 251."));
    create("c --holds native --table fifties").ok();
    home.run("delete c").ok();
    home.run("create c --step 1").ok();
    assert_eq!(home.run("next c").ok(), "251");
    database.sql("ALTER SEQUENCE ones RESTART");
    home.run("next a").fails(1, "error (store-rewound)");
    database.sql("ALTER SEQUENCE ones RESTART WITH 100000");
    assert_eq!(home.run("next a").ok(), "100000");
    home.run("backup saved").ok();
    assert!(home.run("restore saved --margin 100").err.contains("refuses until it is moved"));
    home.run("next a").fails(1, "error (store-rewound)");
    database.sql("ALTER SEQUENCE ones RESTART WITH 200000");
    assert_eq!(home.run("next a").ok(), "200000");
    database.sql("ALTER SEQUENCE ones INCREMENT BY 10");
    home.run("next a").fails(1, "has changed; alter");
    home.run("alter a --step 5").fails(1, "those of its native sequence");
    home.run("alter a --step 10").ok();
    home.run("next a -n 2").ok();

    database.sql("CREATE SEQUENCE small MAXVALUE 10000 CACHE 1");
    create("d --holds native --table small --block-size auto").ok();
    assert!((1..=100).all(|id| server.next("d") == id));
    assert!(
        database.sql(&nextval("small")).parse::<i64>().unwrap() <= 111,
        "`auto` took more than its share"
    );
}

/// To that optimiser the first value, 1, stands for itself, and each later one for the 50 IDs up to it.
fn values_that_end_blocks_are_shared_with_hibernates_pooled_optimiser(database: &mut dyn DatabaseServer) {
    let home = Sandbox::default();
    database.sql("CREATE SEQUENCE pooled INCREMENT BY 50 CACHE 1");
    let nextval = if database.scheme() == "postgres" { "nextval('pooled')" } else { "NEXTVAL(pooled)" };
    home.run(&format!("create p --counter {} --holds native-block-ends --table pooled", database.url())).ok();
    let (server, mut drawn) = (home.serve(""), Vec::new());
    for count in [1, 70, 3, 50] {
        let printed = home.run(&format!("next p -n {count}")).ok();
        drawn.push(printed.lines().map(|id| id.parse().unwrap()).collect());
        let end: i64 = database.sql(&format!("SELECT {nextval}")).parse().unwrap();
        drawn.extend([(end - 49..=end).collect(), vec![server.next("p")]]);
    }
    home.run("alter p --no-counter").ok();
    drawn.push(vec![home.run("next p").ok().parse().unwrap()]);
    assert_eq!(assert_rising_and_unique(drawn)[..3], [1, 2, 3]);
}

#[test]
fn a_table_that_cannot_be_locked_or_a_trigger_that_clamps_is_refused() {
    let (home, database) = (Sandbox::default(), MysqlServer::mariadb(Sandbox::default(), &[]));
    database.sql(
        "CREATE TABLE loose (v INT) ENGINE = MyISAM; CREATE TABLE clamped (v INT); INSERT INTO clamped VALUES (95);
         CREATE TRIGGER clamp BEFORE UPDATE ON clamped FOR EACH ROW SET NEW.v = LEAST(NEW.v, 100)",
    );
    let create = |table: &str| {
        home.run(&format!(
            "create {table} --counter {} --holds next --table {table} --column v",
            database.url()
        ))
    };
    create("loose").fails(1, "InnoDB");
    create("clamped").ok();
    home.run("next clamped -n 10").fails(1, "was set to 105 but holds 100");
    assert_eq!(database.sql("SELECT v FROM clamped"), "95");
}
