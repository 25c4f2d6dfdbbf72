//! Malformed, oversized and slow requests.

use std::io::{Read, Write};
use std::net::TcpStream;

use seqmark_tests::{ADMIN_TOKEN, Sandbox, Served};

/// Sends bytes, and returns all that comes back before the server closes the connection.
pub fn raw(server: &Served, request: &str) -> String {
    let mut stream = TcpStream::connect(server.address()).unwrap();
    stream.set_read_timeout(Some(std::time::Duration::from_secs(60))).unwrap();
    stream.write_all(request.as_bytes()).unwrap();
    let mut reply = String::new();
    stream.read_to_string(&mut reply).unwrap();
    reply
}

fn post(rest: &str) -> String {
    format!("POST /v1/sequences HTTP/1.1\r\nhost: x\r\nauthorization: Bearer {ADMIN_TOKEN}\r\n{rest}")
}

#[test]
fn a_malformed_request_is_told_why_and_changes_nothing() {
    let home = Sandbox::default();
    let server = home.serve("");
    server.create(r#"{"name": "a"}"#);
    for (line, body, cause) in [
        ("POST /v1/sequences", "", "does not begin"),
        ("POST /v1/sequences", r#"{"name": "b""#, "EOF"),
        ("POST /v1/sequences", r#"{"name": "b"} x"#, "trailing"),
        ("POST /v1/sequences", "{}", "needs a `name`"),
        ("POST /v1/sequences", r#"{"name": "b", "strat": 5}"#, "strat"),
        ("POST /v1/sequences", r#"{"name": "b", "start": 1e3}"#, "takes: start: it must be a 64-bit integer"),
        ("POST /v1/sequences", r#"{"name": "b", "start": "9223372036854775808"}"#, "64-bit"),
        ("POST /v1/sequences", r#"{"name": "b", "step": 0}"#, "step cannot be 0"),
        ("POST /v1/sequences", r#"{"name": "b\u0000"}"#, "U+0000"),
        ("PATCH /v1/sequences/a", r#"{"name": "b"}"#, "renamed"),
        ("POST /v1/sequences/a/blocks", r#"{"count": 0}"#, "not 0"),
        ("POST /v1/sequences/a/blocks", r#"{"count": -1}"#, "negative"),
        ("POST /v1/sequences/a/blocks", r#"{"count": 1099511627777}"#, "2^40"),
        ("POST /v1/sequences/a/advance", "{}", "one of"),
        ("POST /v1/sequences/%FF/next", "", "UTF-8"),
        ("POST /v1/sequences/a%0Ab/next", "", "U+000A"),
        ("POST /v1/sequences/a/next?count=5", "", "count"),
        ("GET /v1/sequences?limit=1001", "", "limit"),
        ("GET /v1/sequences?sort=colour", "", "colour"),
        (
            "PUT /v1/autocreate",
            r#"{"rules": [{"pattern": "a", "enabled": true}, {"pattern": "A", "enabled": false}]}"#,
            "keep one",
        ),
        ("POST /v1/restore", "{}", "seqmark backup"),
        ("POST /v1/import", r#"{"sequences": [{"name": "b", "next": 5}], "margin": 1099511627777}"#, "2^40"),
    ] {
        let reason = server.call(line, body).refused(400, "invalid");
        assert!(reason.contains(cause), "{line} {body}: {reason}");
    }
    server.call("GET /v1/sequences/a/next", "").refused(405, "invalid");
    server.send("POST /v1/sequences/a/next", &[("seqmark-store", "another")], "").refused(421, "other");
    server.call("GET /v2/sequences", "").refused(404, "not-found");
    assert!(raw(&server, "NOT HTTP\r\n\r\n").starts_with("HTTP/1.1 400"));
    assert_eq!(server.call("GET /v1/audit", "").json(200)["entries"].as_array().unwrap().len(), 1);
    assert_eq!(server.next("a"), 1);
}

#[test]
fn an_oversized_request_is_refused_without_being_read() {
    let home = Sandbox::default();
    let server = home.serve("");
    let announced = raw(&server, &post("content-length: 99999999999\r\n\r\n"));
    assert!(announced.starts_with("HTTP/1.1 413") && announced.contains("1 MiB"), "{announced}");
    let chunk = format!("10000\r\n{}\r\n", " ".repeat(0x10000));
    assert!(
        raw(&server, &post(&format!("transfer-encoding: chunked\r\n\r\n{}", chunk.repeat(18))))
            .starts_with("HTTP/1.1 413")
    );
    server.call("POST /v1/sequences", &" ".repeat(3 << 20)).refused(413, "invalid");
    for (bytes, status) in [(60_000, "400"), (70_000, "431"), (200_000, "431")] {
        let reply = raw(&server, &post(&format!("connection: close\r\nx: {}\r\n\r\n", "x".repeat(bytes))));
        assert!(reply.starts_with(&format!("HTTP/1.1 {status}")), "{bytes}: {reply}");
    }
    server.call("POST /v1/import", &format!("{{\"sequences\": []{}}}", " ".repeat(2 << 20))).json(200);
    let bulk = raw(&server, &post("content-length: 1073741825\r\n\r\n").replace("sequences", "import"));
    assert!(bulk.starts_with("HTTP/1.1 413") && bulk.contains("1024 MiB"), "{bulk}");
}

#[test]
fn a_stalled_request_gets_408_and_holds_up_no_one() {
    let home = Sandbox::default();
    let server = &home.serve("");
    std::thread::scope(|scope| {
        let stalled = ["x-never: ends", "content-length: 50\r\n\r\n{"]
            .map(|rest| scope.spawn(move || raw(server, &post(rest))));
        server.create(r#"{"name": "a"}"#);
        for request in stalled {
            let reply = request.join().unwrap();
            assert!(reply.starts_with("HTTP/1.1 408") && reply.contains("stalled"), "{reply}");
        }
    });
}

fn draw_of(sequence: &str, query: &str) -> String {
    format!(
        "POST /v1/sequences/{sequence}/next{query} HTTP/1.1\r\nhost: x\r\nauthorization: Bearer {ADMIN_TOKEN}\r\n\r\n"
    )
}

/// Sends bytes and closes the client's half, and returns all that comes back.
fn half_closed(server: &Served, request: &str) -> String {
    let mut stream = TcpStream::connect(server.address()).unwrap();
    stream.write_all(request.as_bytes()).and_then(|()| stream.shutdown(std::net::Shutdown::Write)).unwrap();
    std::io::read_to_string(stream).unwrap()
}

#[test]
fn a_client_that_half_closes_gets_its_reply() {
    let home = Sandbox::default();
    let server = home.serve("");
    let created = half_closed(&server, &post("content-length: 13\r\n\r\n{\"name\": \"a\"}"));
    assert!(created.starts_with("HTTP/1.1 201"), "{created}");
    assert!(half_closed(&server, &draw_of("a", "")).ends_with(r#"{"value":"1"}"#));
    assert!(half_closed(&server, &draw_of("a", "?fresh=true")).ends_with(r#"{"value":"2"}"#));
}

#[test]
fn a_refusal_is_the_same_on_the_fast_path_and_keeps_the_connection() {
    let home = Sandbox::default();
    let server = home.serve("");
    server.create(r#"{"name": "a"}"#);
    // A query takes a request off the fast path.
    let [fast, routed] = ["", "?fresh=false"].map(|query| {
        let replies = half_closed(&server, &(draw_of("missing", query) + &draw_of("a", query)));
        let (refusal, _) = replies.split_once("HTTP/1.1 200").expect("a second reply");
        let mut lines: Vec<_> = refusal
            .lines()
            .map(|line| if line.starts_with("date: ") { "date" } else { line }.to_owned())
            .collect();
        lines.sort();
        lines
    });
    assert_eq!(fast, routed);
}

#[test]
fn a_client_that_never_reads_or_never_asks_is_cut_off() {
    let home = Sandbox::default();
    let server = &home.serve("--idle-timeout 10");
    server.create(r#"{"name": "a"}"#);
    let flood = |request: String| {
        let mut stream = TcpStream::connect(server.address()).unwrap();
        stream.set_write_timeout(Some(std::time::Duration::from_secs(120))).unwrap();
        // No count of writes is sure to be enough: the server discards input for a while before it closes.
        let requests = request.repeat(10_000);
        let error =
            seqmark_tests::eventually("it is cut off", || stream.write_all(requests.as_bytes()).err());
        assert_ne!(error.kind(), std::io::ErrorKind::WouldBlock, "{request}");
    };
    std::thread::scope(|scope| {
        for request in ["GET /healthz HTTP/1.1\r\nhost: x\r\n\r\n".into(), draw_of("a", "")] {
            scope.spawn(move || flood(request));
        }
        scope.spawn(|| assert_eq!(raw(server, ""), ""));
        scope.spawn(|| assert!(raw(server, "GET /healthz HTTP/1.1\r\nhost: x\r\n\r\n").ends_with("ok\n")));
    });
}
