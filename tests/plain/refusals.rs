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
        ("POST /v1/sequences", r#"{"name": "b", "start": 1e3}"#, "start: invalid type: floating point"),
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
    ] {
        let reason = server.call(line, body).refused(400, "invalid");
        assert!(reason.contains(cause), "{line} {body}: {reason}");
    }
    server.call("GET /v1/sequences/a/next", "").refused(405, "invalid");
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
    assert!(raw(&server, &post(&format!("x: {}\r\n\r\n", "x".repeat(200_000)))).starts_with("HTTP/1.1 431"));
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
