//! The admin and issuing API.

use std::io::{Read, Write};
use std::thread;

use seqmark_tests::{ADMIN_TOKEN, Sandbox, assert_rising_and_unique, eventually, in_repository};
use serde_json::{Value, json};

#[test]
fn a_sequence_lives_its_whole_life_over_http() {
    let home = Sandbox::default();
    let server = home.serve("");
    let created = server.create(r#"{"name": "orders", "start": "100", "block_size": 50}"#);
    assert_eq!(
        (&created["next"], &created["tidemark"], &created["block_size"]),
        (&json!("100"), &Value::Null, &json!(50))
    );
    server.call("POST /v1/sequences", r#"{"name": "ORDERS"}"#).refused(409, "already-exists");
    let call = |line: &str, body| server.call(&line.replace('~', "/v1/sequences/orders"), body);
    assert_eq!(call("POST ~/next", "").json(200), json!({"value": "100"}));
    assert_eq!(
        call("POST ~/blocks", r#"{"count": 50}"#).json(200),
        json!({"first": "101", "step": "1", "count": 50})
    );
    let bearer = format!("Bearer {ADMIN_TOKEN}");
    assert_eq!(
        server
            .send(
                "POST /v1/sequences/orders/next",
                &[("authorization", &bearer), ("accept", "text/plain")],
                ""
            )
            .text,
        "151\n"
    );
    assert_eq!(
        call("POST ~/reserve", r#"{"need": 2}"#).json(200)["block"],
        json!({"first": "200", "step": "1", "count": 2})
    );
    let shown = call("GET ~", "").json(200);
    assert_eq!((&shown["tidemark"], &shown["last_issued"]), (&json!("201"), &json!("151")));
    assert_eq!(call("PATCH ~", r#"{"step": 2, "warn_at": 5000, "version": 1}"#).json(200)["next"], "203");
    call("PATCH ~", r#"{"step": 3, "version": 1}"#).refused(409, "conflict");
    assert_eq!(call("PATCH ~", r#"{"warn_at": null}"#).json(200)["warn_at"], Value::Null);
    assert_eq!(call("POST ~/advance", r#"{"to": 9007199254740993}"#).json(200)["next"], "9007199254740993");
    assert_eq!(server.next("orders"), 9_007_199_254_740_993);
    call("POST ~/restart", r#"{"at": "100"}"#).refused(409, "would-reissue");
    call("POST ~/restart", r#"{"at": "100", "allow_reuse": true}"#).json(200);
    assert_eq!(server.next("orders"), 100);
    call("DELETE ~", "").json(200);
    call("POST ~/next", "").refused(404, "not-found");
}

#[test]
fn an_advance_inside_the_held_block_reaches_this_server_at_once_and_others_soon() {
    let home = Sandbox::default();
    let (a, b) = (home.serve(""), home.serve(""));
    a.create(r#"{"name": "orders", "block_size": 1000000}"#);
    assert_eq!((a.next("orders"), b.next("orders")), (1, 1_000_001));
    assert_eq!(
        a.call("POST /v1/sequences/orders/advance", r#"{"to": "1500000"}"#).json(200)["next"],
        "2000001"
    );
    assert_eq!(a.next("orders"), 2_000_001);
    thread::sleep(std::time::Duration::from_secs(2));
    assert_eq!(b.next("orders"), 3_000_001);
}

#[test]
fn no_draw_that_begins_after_an_advance_is_behind_it() {
    let home = Sandbox::default();
    let server = home.serve("");
    server.create(r#"{"name": "orders"}"#);
    thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| {
                (0..600)
                    .for_each(|_| drop(server.call("POST /v1/sequences/orders/blocks", r#"{"count": 40}"#)))
            });
        }
        for _ in 0..100 {
            let to = server.next("orders") + 500;
            server.call("POST /v1/sequences/orders/advance", &format!(r#"{{"to": {to}}}"#)).json(200);
            assert!(server.next("orders") >= to);
        }
    });
}

#[test]
fn racing_clients_autocreate_one_sequence_and_block_size_1_leaves_no_gap() {
    let home = Sandbox::default();
    let servers = [home.serve(""), home.serve("")];
    let rules = json!({"rules": [{"pattern": "*", "enabled": true, "start": "1234", "block_size": 1}]});
    assert_eq!(servers[0].call("PUT /v1/autocreate", &rules.to_string()).json(200)["rules"], rules["rules"]);
    let drawn: Vec<_> = thread::scope(|scope| {
        let clients: Vec<_> = servers
            .iter()
            .cycle()
            .take(16)
            .map(|server| scope.spawn(|| (0..50).map(|_| server.next("New")).collect()))
            .collect();
        clients.into_iter().map(|client| client.join().unwrap()).collect()
    });
    assert_eq!(assert_rising_and_unique(drawn), (1_234..2_034).collect::<Vec<_>>());
    assert_eq!(servers[1].call("GET /v1/sequences/new", "").json(200)["tidemark"], "2033");
}

#[test]
fn lists_are_searched_sorted_and_paged() {
    let home = Sandbox::default();
    let server = home.serve("");
    for (name, start) in [("b", 30), ("Ab", 10), ("c", 20), ("abc", 20)] {
        server.create(&json!({"name": name, "start": start, "max": 31}).to_string());
    }
    home.run("next b -n 2").ok();
    let names = |query: &str| {
        let page = server.call(&format!("GET /v1/sequences?{query}"), "").json(200);
        let names: Vec<_> =
            page["sequences"].as_array().unwrap().iter().map(|row| row["name"].as_str().unwrap()).collect();
        format!("{} of {}", names.join(" "), page["total"])
    };
    assert_eq!(names(""), "Ab abc b c of 4");
    assert_eq!(names("search=AB"), "Ab abc of 2");
    assert_eq!(names("sort=start&offset=1&limit=2"), "abc c of 4");
    assert_eq!(names("sort=start&descending=true"), "b abc c Ab of 4");
    for key in ["tidemark", "used", "warning", "rate"] {
        assert_eq!(names(&format!("sort={key}&descending=true&limit=1")), "b of 4", "{key}");
    }
    home.run("alter c --block-size 5").ok();
    assert_eq!(names("sort=block_size&descending=true&limit=1"), "c of 4");
    assert_eq!(names("after=ABC&limit=1"), "b of 2");
    assert_eq!(names("warned=true"), "b of 1");
    assert_eq!(names("offset=18446744073709551615"), " of 4");
}

#[test]
fn a_locked_store_stalls_only_those_who_need_it_and_then_recovers() {
    let home = Sandbox::default();
    let server = home.serve("");
    server.create(r#"{"name": "held", "block_size": 1000000}"#);
    server.create(r#"{"name": "durable", "block_size": 1}"#);
    assert_eq!((server.next("held"), server.next("durable")), (1, 1));
    let lock = rusqlite::Connection::open(home.store()).unwrap();
    lock.execute_batch("BEGIN IMMEDIATE").unwrap();
    thread::scope(|scope| {
        let waiting = scope.spawn(|| server.call("POST /v1/sequences/durable/next", ""));
        assert!((2..200).all(|id| server.next("held") == id));
        server.call("GET /v1/sequences", "").json(200);
        assert!(!waiting.is_finished(), "the others were served while it waited");
        waiting.join().unwrap().refused(503, "unavailable");
    });
    drop(lock);
    assert_eq!((server.next("durable"), server.next("held")), (2, 200));
}

#[test]
fn the_openapi_document_in_the_docs_is_the_one_served_and_describes_the_code() {
    let home = Sandbox::default();
    let served = home.serve("").call("GET /openapi.json", "");
    assert!(std::fs::read_to_string(in_repository("docs/openapi.json")).unwrap() == served.text);
    let (file, generated) =
        (in_repository("host/server/openapi.json"), seqmark_api::routes::generate_openapi());
    if std::env::var_os("SEQMARK_BLESS").is_some() {
        std::fs::write(&file, &generated).unwrap();
    }
    assert!(
        std::fs::read_to_string(file).unwrap() == generated,
        "if the change is meant, run the tests with SEQMARK_BLESS=1"
    );
    let schemas = &served.json(200)["components"]["schemas"];
    for reference in served.text.split("\"#/components/schemas/").skip(1) {
        assert!(schemas[reference.split('"').next().unwrap()].is_object(), "{reference:.30} is not defined");
    }
}

#[test]
fn a_connections_first_draws_are_answered_just_as_its_later_ones() {
    let home = Sandbox::default();
    let server = home.serve("");
    server.create(r#"{"name": "a/b", "min": 1, "max": 2, "step": 5, "cycle": true}"#);
    let viewer =
        server.call("POST /v1/tokens", r#"{"name": "v", "role": "viewer"}"#).json(201)["token"].take();
    for (name, token, more) in [
        ("A%2Fb", ADMIN_TOKEN, ""),
        ("a%2Fb", ADMIN_TOKEN, "accept: text/plain\r\n"),
        ("a%2Fb", ADMIN_TOKEN, "seqmark-store: another\r\n"),
        ("a%2Fb", viewer.as_str().unwrap(), ""),
        ("a%2Fb", "wrong", ""),
        ("a/b", ADMIN_TOKEN, ""),
        ("unknown", ADMIN_TOKEN, ""),
    ] {
        let draw =
            format!("POST /v1/sequences/{name}/next HTTP/1.1\r\nAuthorization: bearer {token}\r\n{more}");
        // `Connection: close` keeps a request off the short cut.
        let replies =
            [format!("{draw}\r\nGET /healthz HTTP/1.0\r\n\r\n"), format!("{draw}connection: close\r\n\r\n")];
        let [short, long] = replies.map(|requests| {
            let reply = crate::refusals::raw(&server, &requests);
            let lines = reply.split("HTTP/1.0").next().unwrap().lines();
            let mut lines: Vec<_> = lines
                .filter(|line| !line.starts_with("date") && !line.starts_with("connection"))
                .map(String::from)
                .collect();
            lines.sort();
            lines
        });
        assert_eq!(short, long);
    }
}

#[test]
fn a_busy_server_fetches_its_next_block_ahead() {
    let home = Sandbox::default();
    let server = home.serve("");
    server.create(r#"{"name": "a"}"#);
    let tidemark = || {
        server.call("GET /v1/sequences/a", "").json(200)["tidemark"].as_str().unwrap().parse::<i64>().unwrap()
    };
    while server.next("a") + 64 > tidemark() {}
    // The block in hand has IDs left, so only a fetch ahead can move the tidemark.
    let held = tidemark();
    while server.next("a") < held - 1 {}
    eventually("it has fetched", || (tidemark() > held).then_some(()));
}

#[test]
fn a_stop_finishes_the_requests_under_way() {
    let home = Sandbox::default();
    let mut server = home.serve("");
    server.create(r#"{"name": "a"}"#);
    let lock = rusqlite::Connection::open(home.store()).unwrap();
    lock.execute_batch("BEGIN IMMEDIATE").unwrap();
    thread::scope(|scope| {
        let draw = scope.spawn(|| server.next("a"));
        thread::sleep(std::time::Duration::from_secs(1));
        server.process.signal("INT");
        eventually("it is stopping", || server.log().contains("stopping").then_some(()));
        drop(lock);
        assert_eq!(draw.join().unwrap(), 1);
    });
    assert!(server.process.0.wait().unwrap().success());
}

#[test]
fn a_stop_cuts_off_a_request_that_goes_on() {
    let home = Sandbox::default();
    let mut server = home.serve("");
    let mut stream = std::net::TcpStream::connect(server.address()).unwrap();
    let head =
        format!("authorization: Bearer {ADMIN_TOKEN}\r\ncontent-length: 200000000\r\nexpect: 100-continue");
    write!(stream, "POST /v1/import HTTP/1.1\r\n{head}\r\n\r\n").unwrap();
    // The go-ahead shows that the request is under way.
    stream.read_exact(&mut [0; 12]).unwrap();
    server.process.signal("TERM");
    let ended = eventually("it stops", || {
        let _ = stream.write_all(&[b' '; 16 * 1024]);
        server.process.0.try_wait().unwrap()
    });
    assert!(ended.success() && server.log().contains("were cut off"), "{}", server.log());
}
