//! A database that is down, silent, locked or short of connections.

use std::thread;
use std::time::Duration;

use seqmark_core::{Admin, Change, Code};
use seqmark_drivers::IfMissing;
use seqmark_tests::*;

use crate::databases::on_each_database;

on_each_database!(
    a_held_block_outlasts_the_database_and_an_idle_server_sees_it_return,
    a_writer_that_stalls_holds_up_the_others_for_a_while_only
);

fn a_held_block_outlasts_the_database_and_an_idle_server_sees_it_return(database: &mut dyn DatabaseServer) {
    let home = Sandbox::default();
    let server = home.serve_new(&database.url());
    server.create(r#"{"name": "a", "block_size": 3}"#);
    assert_eq!(server.next("a"), 1);
    database.kill();
    assert_eq!([server.next("a"), server.next("a")], [2, 3]);
    server.call("POST /v1/sequences/a/next", "").refused(503, "unavailable");
    assert_eq!(server.send("GET /healthz", &[], "").status, 200);
    let is_up = |value: u8| {
        server.call("GET /metrics", "").text.contains(&format!("seqmark_store_up {value}")).then_some(())
    };
    eventually("it is down", || is_up(0));
    database.revive();
    eventually("it is up", || is_up(1));
}

fn a_writer_that_stalls_holds_up_the_others_for_a_while_only(database: &mut dyn DatabaseServer) {
    let [stalled, other] =
        [(); 2].map(|()| seqmark_tests::open_afresh(database.url(), IfMissing::Create).unwrap());
    let create = || other.change(&name("a"), &Change::Create(Default::default()));
    let late = stalled.store().transact(&[], |transaction| {
        assert_eq!(create().unwrap_err().code, Code::Unavailable);
        eventually("the database ends the session", || create().ok());
        transaction.change(&name("b"), &Change::Create(Default::default()))
    });
    assert_eq!((late.unwrap_err().code, other.list().unwrap().len()), (Code::Unavailable, 1));
}

#[test]
fn a_database_that_accepts_and_says_nothing_is_given_up_on() {
    let (home, silent) = (Sandbox::default(), std::net::TcpListener::bind("127.0.0.1:0").unwrap());
    let address = silent.local_addr().unwrap();
    let attempts =
        ["postgres", "mysql"].map(|scheme| home.start(&format!("list --store {scheme}://a:b@{address}/c")));
    attempts.into_iter().for_each(|attempt| attempt.finish().fails(1, "error (unavailable)"));
}

#[test]
fn an_open_connection_that_falls_silent_is_given_up_on_and_replaced() {
    let check = |database: &dyn DatabaseServer| {
        let link = Relay::to(&database.address());
        let store =
            seqmark_tests::open_afresh(database.url_through(&link.address), IfMissing::Create).unwrap();
        let create = || store.change(&name("a"), &Change::Create(Default::default()));
        store.list().unwrap();
        link.inject(|_| Fault::Hang);
        assert_eq!(create().unwrap_err().code, Code::Unavailable);
        link.inject(|_| Fault::None);
        create().unwrap();
    };
    // Side by side, since each waits out the time-out.
    thread::scope(|scope| {
        scope.spawn(|| check(&Postgres::start(Sandbox::default(), &[])));
        check(&MysqlServer::mariadb(Sandbox::default(), &[]));
    });
}

#[test]
fn a_crowd_of_callers_shares_a_few_connections() {
    let (home, database) =
        (Sandbox::default(), Postgres::start(Sandbox::default(), &["--max-connections=25"]));
    let link = Relay::to(&database.address());
    let url = database.url_through(&link.address);
    database.sql("CREATE TABLE t (k TEXT PRIMARY KEY, v BIGINT)");
    let server = &home.serve_new(&url);
    let counter =
        serde_json::json!({"url": url, "kind": "next", "table": "t", "column": "v", "key_column": "k"});
    (0..50).for_each(|place| {
        drop(server.create(&serde_json::json!({"name": format!("s{place}"), "counter": counter}).to_string()))
    });
    link.inject(|_| Fault::Delay(Duration::from_millis(2)));
    let barrier = &std::sync::Barrier::new(200);
    let statuses: Vec<_> = thread::scope(|scope| {
        let call = |place: usize| {
            scope.spawn(move || {
                barrier.wait();
                let described = server.call(&format!("GET /v1/sequences/s{}", place % 50), "");
                barrier.wait();
                [
                    described,
                    server.call(&format!("POST /v1/sequences/s{}/reserve", place % 50), r#"{"need": 1}"#),
                ]
            })
        };
        (0..200).map(call).collect::<Vec<_>>().into_iter().flat_map(|caller| caller.join().unwrap()).collect()
    });
    assert_eq!(statuses.iter().find(|answer| answer.status != 200).map(|answer| &answer.text), None);
    assert_eq!(database.sql("SELECT min(v), max(v) FROM t"), "5\t5");
}
