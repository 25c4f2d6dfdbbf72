//! The door beside all that takes keys without it: routines, triggers, other connections and native sequences.

use std::fs;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use mysql::prelude::Queryable;
use seqmark_tests::*;

use crate::forwarding::{arguments, login, mariadb, serve, told};

const ORDERS: &str = "CREATE TABLE orders (id BIGINT AUTO_INCREMENT PRIMARY KEY, note TEXT)";

/// What is run directly, and what the application then runs.
fn case(name: &str) -> (String, String) {
    let text = fs::read_to_string(in_repository(&format!("tests/cases/door-{name}.sql"))).unwrap();
    text.split_once("\n-- application\n").map(|(first, rest)| (first.into(), rest.into())).unwrap()
}

fn refusal_to_start(home: &Sandbox, database: &MysqlServer, keys: &str) -> String {
    let ran = unserved(
        &mut home.seqmark(&format!("serve --listen 127.0.0.1:0 {}", arguments(&database.url(), keys))),
    );
    assert_eq!(ran.status, Some(1), "{ran:?}");
    ran.err
}

fn each_case_prints_the_same(database: &MysqlServer) {
    for name in ["trigger", "ignore", "own-keys", "one-row"] {
        let (setup, application) = case(name);
        let printed = [false, true].map(|is_through| {
            database.sql(&format!("DROP DATABASE ids; CREATE DATABASE ids; USE ids; {setup}"));
            let home = Sandbox::default();
            home.run("create orders").ok();
            let server = serve(&home, &database.url(), "orders.id");
            let mut connection = if is_through {
                login(&server)
            } else {
                mysql_login(database.port(), "seqmark", "s3cret").unwrap()
            };
            connection.select_db("ids").unwrap();
            let statements = application.lines().filter(|line| !line.starts_with("--"));
            let printed: Vec<_> =
                statements.map(|statement| told(&mut connection, statement, None)).collect();
            assert_eq!(server.next("orders") > 1, is_through);
            printed
        });
        assert!(printed[0] == printed[1] && !printed[0].concat().contains("ERROR"), "{name}: {printed:#?}");
    }
}

#[test]
fn each_case_prints_the_same_on_mariadb() {
    each_case_prints_the_same(&mariadb());
}

#[test]
#[cfg_attr(not(feature = "mysql"), ignore = "MySQL is not installed")]
fn and_on_mysql() {
    each_case_prints_the_same(&crate::mysql(Sandbox::default(), &[]));
}

#[test]
fn what_takes_keys_by_itself_is_named_at_the_start_until_the_two_are_kept_apart() {
    let (home, database, (setup, application)) = (Sandbox::default(), mariadb(), case("procedure"));
    home.run("create orders").ok();
    database.sql(&format!("{ORDERS}; CREATE TABLE other (n INT)"));
    for (kind, rest) in [
        ("trigger", "AFTER INSERT ON other FOR EACH ROW REPLACE ids.orders SET note = 'x'"),
        ("event", "ON SCHEDULE EVERY 1 YEAR DO INSERT INTO `orders` VALUES (NULL, 'x')"),
        ("procedure", "() EXECUTE IMMEDIATE 'INSERT INTO orders (note) VALUES (1)'"),
    ] {
        database.sql(&format!("CREATE {kind} rival {rest}"));
        assert!(
            refusal_to_start(&home, &database, "orders.id")
                .contains(&format!("the {kind} `ids`.`rival` inserts into"))
        );
        database.sql(&format!("DROP {kind} rival"));
    }
    database.sql("CREATE PROCEDURE keyed(k BIGINT) INSERT INTO orders (id) VALUES (k)");
    let server = serve(&home, &database.url(), "orders.id");
    database.sql(&format!("DROP TABLE orders; {setup}"));
    assert!(
        told(&mut login(&server), "CALL add_order('b')", None).contains("the procedure `ids`.`add_order`")
    );

    let refusal = refusal_to_start(&home, &database, "orders.id");
    let (command, statement) =
        refusal.split_once("run `seqmark ").unwrap().1.split_once("`, and then ").unwrap();
    home.run(command).ok();
    database.sql(statement);
    let server = serve(&home, &database.url(), "orders.id");
    assert!(told(&mut login(&server), &application, None).ends_with("a, b, c, d, e"));
    assert_eq!(database.sql("SELECT note FROM orders WHERE id < 1000 ORDER BY id"), "a\nd\ne");
}

#[test]
fn a_native_sequence_is_left_to_the_database_and_never_counts_in_two_places() {
    let (home, database, (setup, application)) = (Sandbox::default(), mariadb(), case("native-sequence"));
    database.sql(&setup);
    home.run("create orders").ok();
    let counts_once = || {
        assert!(
            told(&mut login(&serve(&home, &database.url(), "orders.id")), &application, None)
                .ends_with(", 1")
        )
    };
    counts_once();
    let server = serve(&home, &database.url(), "orders.id");
    home.run(&format!("import mariadb {}", database.url())).ok();
    for draw in ["NEXTVAL(refs)", "NEXT VALUE FOR ids.refs"] {
        eventually("it is refused", || {
            told(&mut login(&server), &format!("SELECT {draw}"), None)
                .contains("in Seqmark too")
                .then_some(())
        });
    }
    assert!(
        refusal_to_start(&home, &database, "orders.id")
            .contains("the sequence `ids`.`refs` counts in the database")
    );
    home.run(&format!("alter refs --counter {} --holds native --table refs", database.url())).ok();
    counts_once();
}

#[test]
fn a_misspelt_table_or_column_stops_the_start() {
    let (home, database) = (Sandbox::default(), mariadb());
    for line in ["init", "autocreate on *"] {
        home.run(line).ok();
    }
    assert!(
        serve(&home, &database.url(), "orders.id")
            .log()
            .contains("no table for --auto-increment orders.id yet")
    );
    database.sql(ORDERS);
    assert!(
        refusal_to_start(&home, &database, "ordres.id").contains("no such table, but there is orders.id")
    );
    assert!(refusal_to_start(&home, &database, "shop.orders.id").contains("no such table"));
    assert!(refusal_to_start(&home, &database, "orders.key").contains("no such column"));
    let server = serve(&home, &database.url(), "later.id --await-tables");
    home.run("create later --start 70").ok();
    let script = "CREATE TABLE later LIKE orders; INSERT INTO later (note) VALUES ('a')";
    assert_eq!(told(&mut login(&server), script, None), "0#0, 1#70");
}

#[test]
fn a_table_is_followed_when_it_is_renamed_swapped_or_told_where_to_count_from() {
    let (home, database) = (Sandbox::default(), mariadb());
    database.sql(&format!("{ORDERS} AUTO_INCREMENT = 9000000"));
    home.run("create orders").ok();
    let server = serve(&home, &database.url(), "orders.id");
    let mut ours = login(&server);
    for (script, table, expected) in [
        ("RENAME TABLE orders TO old", "old", 1),
        ("ALTER TABLE old RENAME TO older", "older", 2),
        (
            "CREATE TABLE new LIKE older; INSERT INTO new VALUES (50, ''); RENAME TABLE new TO orders",
            "orders",
            51,
        ),
        ("ALTER TABLE orders AUTO_INCREMENT = 700000", "orders", 700_000),
        ("UPDATE orders SET id = id + 5", "orders", 700_006),
        ("LOCK TABLES orders WRITE", "orders", 700_007),
    ] {
        ours.query_drop(script).unwrap();
        assert_eq!(
            told(&mut ours, &format!("REPLACE {table} (note) VALUES ('a')"), None),
            format!("1#{expected}"),
            "{script}"
        );
    }
}

#[test]
fn another_connections_rows_are_neither_overwritten_nor_in_the_way() {
    const WAYS: [&str; 4] = [
        "INSERT INTO orders (note) VALUES ('ours')",
        "REPLACE INTO orders (note) VALUES ('ours')",
        "INSERT IGNORE INTO orders (note) VALUES ('ours')",
        "INSERT INTO orders (note) VALUES ('ours') ON DUPLICATE KEY UPDATE note = 'lost'",
    ];
    let database = mariadb();
    for first in WAYS {
        let (home, is_over) = (Sandbox::default(), AtomicBool::new(false));
        database.sql(&format!("DROP TABLE IF EXISTS orders; {ORDERS}"));
        home.run("create orders").ok();
        let server = serve(&home, &database.url(), "orders.id");
        let (mut ours, mut theirs) =
            (login(&server), mysql_login(database.port(), "seqmark", "s3cret").unwrap());
        let mut rival = || theirs.query_drop("REPLACE INTO ids.orders (note) VALUES ('theirs')").unwrap();
        ours.query_drop(WAYS[0]).unwrap();
        (0..3).for_each(|_| rival());
        ours.query_drop(first).unwrap();
        assert!(server.log().contains("without passing through here"));
        let rivals = std::thread::scope(|scope| {
            let _stop = SetOnDrop(&is_over);
            let rivals = scope.spawn(|| {
                std::iter::repeat_with(&mut rival).take_while(|()| !is_over.load(SeqCst)).count() + 1
            });
            for way in WAYS.iter().cycle().take(200) {
                ours.exec_drop(way, ()).unwrap();
            }
            is_over.store(true, SeqCst);
            rivals.join().unwrap()
        });
        assert_eq!(
            database.sql("SELECT note, COUNT(*) FROM orders GROUP BY 1"),
            format!("ours\t202\ntheirs\t{}", rivals + 3)
        );
    }
}

/// Each statement waits at a gate, after the door has looked at the table. The first rival ever arrives then.
fn a_row_that_arrives_at_the_last_moment_is_kept(database: &MysqlServer, more: &[&str]) {
    const NOTE: &str = "IF(GET_LOCK('gate', 60) AND RELEASE_LOCK('gate'), 'ours', '')";
    let ways = [
        "REPLACE INTO orders (note) VALUES (NOTE)",
        "INSERT IGNORE INTO orders (note) VALUES (NOTE)",
        "INSERT INTO orders (note) VALUES (NOTE) ON DUPLICATE KEY UPDATE note = 'lost'",
        "REPLACE INTO orders VALUES (NULL, NOTE), (-1, NULL)",
        "REPLACE INTO orders (note) SELECT NOTE FROM one",
    ];
    database.sql("CREATE TABLE one (n INT PRIMARY KEY); INSERT INTO one VALUES (1)");
    let settings = [
        "DO 0",
        "BEGIN",
        "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED; SET autocommit = 0",
        "LOCK TABLES orders WRITE; BEGIN",
    ];
    for (way, setting) in ways.iter().chain(more).flat_map(|way| settings.map(|setting| (way, setting))) {
        let home = Sandbox::default();
        database.sql(&format!("DROP TABLE IF EXISTS orders; {ORDERS}"));
        home.run("create orders").ok();
        let server = serve(&home, &database.url(), "orders.id");
        let (mut ours, mut theirs) =
            (login(&server), mysql_login(database.port(), "seqmark", "s3cret").unwrap());
        ours.query_drop(setting).unwrap();
        theirs.query_drop("DO GET_LOCK('gate', 60)").unwrap();
        let mut reply = std::thread::scope(|scope| {
            let reply = scope.spawn(|| told(&mut ours, &way.replace("NOTE", NOTE), None));
            let waiting = "SELECT 1 FROM information_schema.processlist WHERE state = 'User lock'";
            eventually("it waits", || theirs.query_first::<i32, _>(waiting).unwrap());
            theirs
                .query_drop("INSERT INTO ids.orders (note) VALUES ('theirs'); DO RELEASE_LOCK('gate')")
                .unwrap();
            reply.join().unwrap()
        });
        // One that cannot be run twice is left to its client.
        if way.contains("RETURNING") {
            assert!(reply.contains("try again"), "{reply}");
            reply = told(&mut ours, &way.replace("NOTE", NOTE), None);
        }
        ours.query_drop("COMMIT").unwrap();
        let key = database.sql("SELECT id FROM orders WHERE note = 'ours'");
        assert!(!key.is_empty() && reply.ends_with(&key), "{setting}; {way}: {reply}, and the key {key}");
        assert_eq!(database.sql("SELECT note FROM orders WHERE id = 1"), "theirs", "{setting}; {way}");
    }
}

#[test]
fn a_row_that_arrives_at_the_last_moment_is_kept_on_mariadb() {
    a_row_that_arrives_at_the_last_moment_is_kept(
        &mariadb(),
        &["INSERT INTO orders (note) VALUES (NOTE) ON DUPLICATE KEY UPDATE note = 0 RETURNING id"],
    );
}

#[test]
#[cfg_attr(not(feature = "mysql"), ignore = "MySQL is not installed")]
fn and_at_the_last_moment_on_mysql() {
    a_row_that_arrives_at_the_last_moment_is_kept(&crate::mysql(Sandbox::default(), &[]), &[]);
}

#[test]
fn what_could_lose_a_row_is_refused_where_it_cannot_be_undone() {
    let (home, database) = (Sandbox::default(), mariadb());
    database.sql(&format!("{ORDERS} ENGINE = MyISAM"));
    home.run("create orders").ok();
    let server = serve(&home, &database.url(), "orders.id");
    let (mut ours, replace) = (login(&server), "REPLACE orders (note) VALUES ('a')");
    assert_eq!(told(&mut ours, "INSERT INTO orders (note) VALUES ('a')", None), "1#1");
    ours.query_drop("LOCK TABLES orders WRITE").unwrap();
    assert_eq!(told(&mut ours, replace, None), "1#2");
    ours.query_drop("UNLOCK TABLES").unwrap();
    let refusal = told(&mut ours, replace, None);
    ours.query_drop(refusal.split_once("run: ").expect(&refusal).1.trim_end_matches('}')).unwrap();
    assert_eq!(told(&mut ours, replace, None), "1#3");
}

#[test]
fn an_own_key_in_another_servers_block_is_not_overwritten() {
    let (home, database) = (Sandbox::default(), mariadb());
    database.sql(ORDERS);
    home.run("create orders --block-size 100").ok();
    let servers = [(); 2].map(|()| serve(&home, &database.url(), "orders.id"));
    let [mut first, mut second] = servers.each_ref().map(login);
    assert_eq!(told(&mut first, "INSERT INTO orders (note) VALUES ('a')", None), "1#1");
    assert_eq!(told(&mut second, "INSERT INTO orders VALUES (2, 'b')", None), "1#2");
    first.query_drop("REPLACE INTO orders (note) VALUES ('c')").unwrap();
    second.query_drop("REPLACE INTO orders (note) VALUES ('d')").unwrap();
    assert_eq!(database.sql("SELECT GROUP_CONCAT(note ORDER BY note) FROM orders"), "a,b,c,d");
}

#[test]
fn a_narrow_column_loses_no_row_and_no_ids() {
    let (home, database) = (Sandbox::default(), mariadb());
    database.sql(&ORDERS.replace("BIGINT", "INT"));
    home.run("create orders").ok();
    let server = serve(&home, &database.url(), "orders.id");
    let mut ours = login(&server);
    assert_eq!(told(&mut ours, "REPLACE orders (note) VALUES ('a')", None), "1#1");
    database.sql("INSERT INTO orders (note) VALUES ('b')");
    assert_eq!(told(&mut ours, "REPLACE orders (note) VALUES ('c')", None), "1#3");
    assert!(
        told(&mut ours, "INSERT INTO orders VALUES (3000000000, 'too large')", None).contains("Out of range")
    );
    assert_eq!(
        told(&mut ours, "INSERT INTO orders (note) VALUES ('d'); SELECT note FROM orders", None),
        "1#4, a, b, c, d"
    );
}

#[test]
fn a_column_without_auto_increment_is_filled_and_keeps_all_others_out() {
    let (home, database) = (Sandbox::default(), mariadb());
    database.sql("CREATE TABLE orders (id BIGINT PRIMARY KEY, note CHAR UNIQUE); CREATE PROCEDURE p() INSERT INTO orders (note) VALUES ('p')");
    home.run("create orders --start 101").ok();
    let server = serve(&home, &database.url(), "orders.id");
    let script = "INSERT INTO orders (note) VALUES ('a'), ('b'); INSERT IGNORE INTO orders (note) VALUES ('a'), ('c'); SELECT ROW_COUNT(), LAST_INSERT_ID()";
    assert_eq!(told(&mut login(&server), script, None), "2#101, 1#104, 1 104");
    assert!(told(&mut login(&server), "CALL p()", None).contains("doesn't have a default value"));
}

#[test]
fn a_temporary_table_is_filled_too() {
    let (home, database) = (Sandbox::default(), mariadb());
    home.run("create orders --start 101").ok();
    let server = serve(&home, &database.url(), "orders.id");
    let insert = "INSERT INTO orders (note) VALUES ('a'), ('b')";
    assert!(told(&mut login(&server), insert, None).contains("1146"));
    for (definition, expected) in [(ORDERS, "2#101, a, b"), ("CREATE TABLE orders (note TEXT)", "2#0, a, b")]
    {
        let mut ours = login(&server);
        ours.query_drop(definition.replace("TABLE", "TEMPORARY TABLE")).unwrap();
        assert_eq!(told(&mut ours, &format!("{insert}; SELECT note FROM orders"), None), expected);
    }
}

/// Its user cannot see the trigger, which would take a key that is forced.
#[test]
fn a_user_with_few_grants_gets_the_same_keys() {
    let (home, database) = (Sandbox::default(), mariadb());
    database.sql(&format!(
        "{ORDERS}; CREATE TABLE log LIKE orders; CREATE TRIGGER first BEFORE INSERT ON orders FOR EACH ROW INSERT INTO log () VALUES ();
         GRANT SELECT, INSERT ON ids.* TO app@'127.0.0.1' IDENTIFIED BY 's3cret'"
    ));
    home.run("create orders --start 101").ok();
    let server = serve(&home, &database.url().replace("seqmark:", "app:"), "orders.id");
    assert_eq!(
        told(&mut login(&server), "INSERT INTO orders (note) VALUES ('a'); SELECT id FROM log", None),
        "1#101, 1"
    );
}

#[test]
fn a_connection_that_the_database_closes_is_closed_at_once() {
    let (home, database) = (Sandbox::default(), mariadb());
    let server = serve(&home, &database.url(), "orders.id");
    let mut ours = login(&server);
    ours.query_drop("SET wait_timeout = 3").unwrap();
    let is_open = || {
        Ran::of(home.command("ss").args([
            "-Htn",
            "state",
            "established",
            &format!("sport = :{}", server.mysql_port()),
        ]))
        .ok()
    };
    assert!(!is_open().is_empty());
    eventually("it is closed", || is_open().is_empty().then_some(()));
    assert!(!matches!(ours.query_drop("SELECT 1"), Ok(()) | Err(mysql::Error::MySqlError(_))));
}
