//! `serve --mysql-listen`, through a Rust driver. `tools` has the other clients.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpStream};

use mysql::Conn;
use mysql::prelude::Queryable;
use seqmark_tests::{ADMIN_TOKEN, Sandbox, Served, eventually, mysql_login};

pub fn started(sequences: &[&str]) -> (Sandbox, Served, Conn) {
    let home = Sandbox::default();
    let server = home.serve("--mysql-listen 127.0.0.1:0");
    sequences.iter().for_each(|json| drop(server.create(json)));
    let admin = mysql_login(server.mysql_port(), "admin", ADMIN_TOKEN).unwrap();
    (home, server, admin)
}

/// The row that a query gives, or its error.
fn answer(connection: &mut Conn, query: &str) -> String {
    match connection.query_first::<mysql::Row, _>(query) {
        Ok(row) => {
            let cells = row.map(mysql::Row::unwrap).unwrap_or_default().into_iter();
            cells.map(|cell| cell.as_sql(true).trim_matches('\'').to_owned()).collect::<Vec<_>>().join(" ")
        }
        Err(mysql::Error::MySqlError(error)) => format!("{} {}", error.code, error.message),
        Err(error) => panic!("{query}: {error}"),
    }
}

/// Each query's answer must be as given, or start so if that ends in `...`.
pub fn check(connection: &mut Conn, cases: &[(&str, &str)]) {
    for (query, expected) in cases {
        let found = answer(connection, query);
        let is_right =
            expected.strip_suffix("...").map_or(found == *expected, |start| found.starts_with(start));
        assert!(is_right, "{query} gave {found}");
    }
}

#[test]
fn each_way_of_asking_draws_and_each_connection_has_its_own_last_id() {
    let (_home, server, mut one) =
        started(&[r#"{"name": "x", "start": "9007199254740993"}"#, r#"{"name": "订单 a", "step": 2}"#]);
    let mut two = mysql_login(server.mysql_port(), "admin", ADMIN_TOKEN).unwrap();
    check(&mut one, &[("SELECT PREVIOUS VALUE FOR x, LAST_INSERT_ID()", "NULL 0")]);
    check(&mut one, &[("select next value for MYCATSEQ_X;", "9007199254740993")]);
    check(
        &mut two,
        &[("/* app */ SELECT NEXT VALUE FOR `订单 a` AS id, nextval(`订单 A`) FROM dual", "1 3")],
    );
    check(
        &mut one,
        &[
            ("SELECT PREVIOUS VALUE FOR x, LAST_INSERT_ID()", "9007199254740993 9007199254740993"),
            ("SELECT NEXT 10 VALUES FROM x", "9007199254740994"),
            ("SELECT NEXT VALUE FOR x", "9007199254741004"),
            ("SELECT NEXT 2 VALUES FROM `订单 a`", "1210 invalid..."),
            ("SELECT NEXT 0 VALUES FROM x", "1064 a count must be..."),
            ("SELECT NEXT VALUE FOR nope", "4091 not-found..."),
        ],
    );
    check(&mut two, &[("SELECT LAST_INSERT_ID()", "3")]);
    two.reset().unwrap();
    check(&mut two, &[("SELECT LAST_INSERT_ID()", "0")]);
    let prepared: Option<(i64, String)> =
        one.exec_first("SELECT NEXT ? VALUES FROM x, ?", (5, "it's")).unwrap();
    assert_eq!(prepared, Some((9_007_199_254_741_005, "it's".into())));
}

#[test]
fn mycat_nodes_get_whole_blocks_that_never_start_at_zero() {
    let (_home, _server, mut node) = started(&[
        r#"{"name": "GLOBAL"}"#,
        r#"{"name": "zero", "start": 0, "block_size": 100}"#,
        r#"{"name": "odd", "step": 2}"#,
    ]);
    check(
        &mut node,
        &[
            ("SELECT mycat_seq_nextval('GLOBAL')", "1,1000"),
            ("SELECT mycat_seq_nextval('global')", "1001,1000"),
            ("SELECT mycat_seq_nextval('zero')", "100,100"),
            ("SELECT mycat_seq_currval('zero')", "199,100"),
            ("SELECT mycat_seq_setval('zero', 5000)", "5000,100"),
            ("SELECT mycat_seq_setval('zero', 10)", "5000,100"),
            ("SELECT mycat_seq_nextval('zero')", "5001,100"),
            ("SELECT mycat_seq_nextval('odd')", "1210 invalid..."),
            ("SELECT mycat_seq_nextval('nope')", "4091 not-found..."),
        ],
    );
}

#[test]
fn heartbeats_are_answered_and_anything_else_is_refused_whole() {
    let (_home, _server, mut pool) = started(&[r#"{"name": "x"}"#]);
    pool.ping().unwrap();
    let refused = "1235 Seqmark is not a database or a proxy...";
    check(
        &mut pool,
        &[
            ("SELECT 1", "1"),
            ("select user()", "env:admin@%"),
            ("SELECT 'x'", "x"),
            ("SET NAMES utf8mb4, autocommit = 0", ""),
            ("SELECT @@session.autocommit", "0"),
            ("SHOW VARIABLES LIKE 'lower_case%'", "lower_case_table_names 2"),
            ("show slave status", ""),
            ("ROLLBACK", ""),
            ("SELECT * FROM orders", refused),
            ("INSERT INTO t VALUES (NEXT VALUE FOR x)", refused),
            ("SET @id = NEXT VALUE FOR x", refused),
            ("SELECT NEXT VALUE FOR x FROM orders", refused),
            ("SELECT NEXT VALUE FOR x; DROP TABLE t", refused),
            ("SELECT NEXT VALUE FOR x", "1"),
        ],
    );
}

#[test]
fn a_token_logs_in_by_its_own_name_and_keeps_to_its_rights_until_it_is_revoked() {
    let (home, server, _) = started(&[r#"{"name": "shop.a"}"#, r#"{"name": "pay"}"#]);
    let secret = home.run("token create shop --role issuer --pattern shop.*").ok();
    let login = |user, password| mysql_login(server.mysql_port(), user, password);
    for (user, password) in [("shop", "wrong"), ("shop", ""), ("admin", &secret), ("shop", ADMIN_TOKEN)] {
        assert!(login(user, password).unwrap_err().to_string().contains("Access denied"), "{user}");
    }
    let mut shop = eventually("the server has the token", || login("shop", &secret).ok());
    check(
        &mut shop,
        &[
            ("SELECT NEXT VALUE FOR shop.a", "1"),
            ("SELECT NEXT VALUE FOR pay", "1142 denied..."),
            ("SELECT PREVIOUS VALUE FOR nope", "1142 denied..."),
            ("SELECT mycat_seq_currval('pay')", "1142 denied..."),
            ("SELECT mycat_seq_setval('shop.a', 50)", "1142 denied..."),
        ],
    );
    server.call("DELETE /v1/tokens/shop", "");
    check(&mut shop, &[("SELECT 1", "1045 Access denied: the token was revoked")]);
    assert!(!server.log().contains(&secret));
}

#[test]
fn damaged_and_oversized_handshakes_are_refused_and_harm_nothing() {
    let (_home, server, mut admin) = started(&[r#"{"name": "x"}"#]);
    let send = |packet: &[u8]| {
        let (mut socket, mut reply) =
            (TcpStream::connect(("127.0.0.1", server.mysql_port())).unwrap(), Vec::new());
        socket.write_all(packet).and_then(|()| socket.shutdown(Shutdown::Write)).unwrap();
        socket.read_to_end(&mut reply).unwrap();
        String::from_utf8_lossy(&reply).into_owned()
    };
    assert!(send(&[0xFF, 0xFF, 0xF0, 1, 0]).contains("cannot be larger than 1 MiB"));
    let whole = [
        &[0x0D, 0xA2, 0x0B, 0, 0, 0, 0, 1, 45][..],
        &[0; 23],
        b"admin\0\x14",
        &[7; 20],
        b"ids\0mysql_native_password\0",
    ]
    .concat();
    let mut rng = fastrand::Rng::with_seed(3);
    for _ in 0..1_000 {
        let mut body = whole[..rng.usize(1..whole.len() * 2).min(whole.len())].to_vec();
        for _ in 0..rng.usize(..3) {
            let place = rng.usize(..body.len());
            body[place] = *rng.choice(&[0, 1, 0x80, 0xFB, 0xFC, 0xFE, 0xFF]).unwrap();
        }
        send(&[&[body.len().try_into().unwrap(), 0, 0, 1], &body[..]].concat());
    }
    assert!(!server.log().contains("panicked"), "{}", server.log());
    check(&mut admin, &[("SELECT NEXT VALUE FOR x", "1")]);
}

#[test]
fn a_databases_name_is_short_however_it_is_given() {
    let (_home, server, mut connection) = started(&[]);
    let (longest, long) = ("é".repeat(64), "x".repeat(65));
    assert!(connection.select_db(&long).is_err());
    check(
        &mut connection,
        &[
            (&format!("USE {long}"), "1210..."),
            (&format!("USE {longest}"), ""),
            ("SELECT DATABASE()", &longest),
        ],
    );
    let login = mysql::Opts::from_url(&format!(
        "mysql://admin:{ADMIN_TOKEN}@127.0.0.1:{}/{long}?prefer_socket=false",
        server.mysql_port()
    ));
    assert!(Conn::new(login.unwrap()).unwrap_err().to_string().contains("64 characters"));
}

#[test]
fn a_rollback_gives_nothing_back_and_a_connection_may_idle() {
    let (_home, _server, mut connection) = started(&[r#"{"name": "x"}"#]);
    check(
        &mut connection,
        &[("START TRANSACTION", ""), ("SELECT NEXT 10 VALUES FROM x", "1"), ("ROLLBACK", "")],
    );
    // Longer than HTTP's connections may.
    std::thread::sleep(std::time::Duration::from_secs(11));
    check(
        &mut connection,
        &[("SELECT LASTVAL(x), LAST_INSERT_ID(), NEXTVAL(x), @@wait_timeout", "10 1 11 28800")],
    );
}

#[test]
fn the_token_never_crosses_the_wire() {
    let (_home, server, _) = started(&[]);
    let (relay, (sender, sent)) =
        (seqmark_tests::Relay::to(&format!("127.0.0.1:{}", server.mysql_port())), std::sync::mpsc::channel());
    relay.inject(move |piece| {
        let _ = sender.send(String::from_utf8_lossy(piece).into_owned());
        seqmark_tests::Fault::None
    });
    mysql_login(relay.port(), "admin", ADMIN_TOKEN).unwrap();
    let sent: String = sent.try_iter().collect();
    assert!(sent.contains("admin") && !sent.contains(ADMIN_TOKEN));
}
