//! What a server lets out, and lets its callers use up, unless it is told otherwise.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::{Duration, Instant};

use seqmark_tests::{ADMIN_TOKEN, Ran, Sandbox, mysql_login, program, unserved};

#[test]
fn beyond_loopback_tokens_need_tls_and_length() {
    let home = Sandbox::default();
    home.run("create a").ok();
    let (door, tls) = ("--listen 127.0.0.1:0 --mysql-listen 0.0.0.0:0", home.certificate());
    for options in ["--listen 0.0.0.0:0", door] {
        unserved(&mut home.seqmark(&format!("serve {options}"))).fails(1, "--no-tls");
    }
    unserved(home.seqmark(&format!("serve {door} {tls}")).env("SEQMARK_ADMIN_TOKEN", "admin"))
        .fails(1, "could guess");
    let logs_in = |option: &str| {
        let server = home.serve(&format!("{door} {option}"));
        mysql_login(server.mysql_port(), "admin", ADMIN_TOKEN).map(drop).map_err(|error| error.to_string())
    };
    assert!(logs_in(&tls).unwrap_err().contains("only connections with TLS"));
    assert_eq!(logs_in("--no-tls"), Ok(()));
    assert_eq!(home.serve("--listen 0.0.0.0:0 --no-tls").next("a"), 1);
}

#[test]
fn a_mistyped_url_of_a_column_or_a_counter_is_neither_kept_nor_repeated() {
    let home = Sandbox::default();
    let server = home.serve("");
    home.run("create a").ok();
    for url in [
        "app:s3cret@tcp(db:3306)/shop",
        "host=db password=s3cret",
        "Server=db;Pwd=s3cret",
        "postgres:/app:s3cret@db/shop",
        "postgres://db/shop?user=app&password=s3cret",
        "mysql://app:s3cret/db/shop",
        "jdbc:mysql://db/shop?password=s3cret",
    ] {
        for line in ["alter a --feeds-column t.id --feeds", "alter a --holds native --table t --counter"] {
            let ran = Ran::of(home.seqmark(line).arg(url));
            assert!(ran.status == Some(1) && !ran.err.contains("s3cret"), "{line} {url}: {ran:?}");
        }
        let body = serde_json::json!({"feeds": [{"url": url, "column": "t.id"}]}).to_string();
        let refusal = server.call("PATCH /v1/sequences/a", &body).refused(400, "invalid");
        assert!(!refusal.contains("s3cret"), "{refusal}");
    }
    assert!(!(home.run("backup -").ok() + &server.log()).contains("s3cret"));
}

#[test]
fn a_capped_token_uses_up_no_more_than_its_cap_by_asking_for_fresh_ids() {
    let home = Sandbox::default();
    let server = home.serve("");
    server.create(r#"{"name": "a", "block_size": 100000}"#);
    let capped = home.run("token create c --role issuer --pattern a --max-per-minute 5").ok();
    assert_eq!(server.next("a"), 1);
    let draw = |route: &str| server.call_as(&capped, &format!("POST /v1/sequences/a/{route}"), "");
    let drawn = ["next?fresh=true", "next?fresh=true", "next", "next?fresh=true", "next?fresh=true"]
        .map(|route| draw(route).json(200)["value"].take());
    assert_eq!(drawn, ["100001", "100002", "100003", "100004", "100005"]);
    draw("next?fresh=true").refused(429, "denied");
    assert_eq!(server.call("GET /v1/sequences/a", "").json(200)["tidemark"], "100005");
    assert_eq!(server.next("a"), 2);
}

#[test]
#[cfg(target_os = "linux")]
fn an_import_over_the_api_takes_memory_in_step_with_its_text() {
    let home = Sandbox::default();
    let server = home.serve("");
    let peak_kb = || -> usize {
        let status = std::fs::read_to_string(format!("/proc/{}/status", server.process.0.id())).unwrap();
        status.split_once("VmHWM:").unwrap().1.split_whitespace().next().unwrap().parse().unwrap()
    };
    let rows: Vec<_> =
        (0..100_000).map(|place| format!(r#"{{"name":"tenant.{place}","next":"5"}}"#)).collect();
    let (body, before_kb) = (format!(r#"{{"dry_run":true,"sequences":[{}]}}"#, rows.join(",")), peak_kb());
    assert_eq!(server.call("POST /v1/import", &body).text.matches("tenant.").count(), rows.len());
    let times = (peak_kb() - before_kb) * 1_000 / body.len();
    assert!(times < 12, "it took {times} times its size");
}

#[test]
#[cfg(target_os = "linux")]
fn a_server_raises_its_limit_on_open_files() {
    let home = Sandbox::default();
    let script = "ulimit -Sn 64 && exec \"$0\" serve --listen 127.0.0.1:0";
    let server = home.serve_by(home.command("sh").args(["-c", script]).arg(program("seqmark")));
    let limits = std::fs::read_to_string(format!("/proc/{}/limits", server.process.0.id())).unwrap();
    let words: Vec<_> = limits.split_once("Max open files").unwrap().1.split_whitespace().collect();
    assert_eq!(words[0], words[1], "{limits}");
}

/// A plain draw and any other request wait in different places.
#[test]
fn a_connection_may_idle_for_longer_than_a_request_may_stall() {
    let home = Sandbox::default();
    home.run("create a").ok();
    let (patient, hasty) = (home.serve(""), home.serve("--idle-timeout 1"));
    let ask = |connection: &mut TcpStream, line: &str| {
        let head = format!("{line} HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {ADMIN_TOKEN}\r\n\r\n");
        connection.write_all(head.as_bytes()).unwrap();
        let mut reply = Vec::new();
        while !reply.ends_with(b"}") {
            let mut byte = [0];
            connection.read_exact(&mut byte).unwrap();
            reply.extend(byte);
        }
        assert!(reply.starts_with(b"HTTP/1.1 200"), "{line}");
    };
    let used = |address: &str| {
        ["POST /v1/sequences/a/next", "GET /v1/store"].map(|line| {
            let mut connection = TcpStream::connect(address).unwrap();
            connection.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
            ask(&mut connection, line);
            (connection, line)
        })
    };
    let (kept, began) = (used(patient.address()), Instant::now());
    for (mut connection, _) in used(hasty.address()) {
        assert_eq!(connection.read(&mut [0]).unwrap(), 0);
    }
    std::thread::sleep(Duration::from_secs(12).saturating_sub(began.elapsed()));
    kept.into_iter().for_each(|(mut connection, line)| ask(&mut connection, line));
}

#[test]
fn accept_is_read_with_its_weights_and_backups_have_a_schema() {
    let home = Sandbox::default();
    let server = home.serve("");
    home.run("create a").ok();
    let bearer = format!("Bearer {ADMIN_TOKEN}");
    for (accept, is_text) in [
        ("text/plain;q=0.1, application/json", false),
        ("text/plain;q=0", false),
        ("application/json;q=0.2, text/plain;q=0.9", true),
        ("text/*", true),
        ("TEXT/PLAIN; charset=utf-8", true),
        ("application/json, text/plain, */*", false),
        ("nonsense", false),
    ] {
        for route in ["next", "next?fresh=false"] {
            let headers = [("authorization", &*bearer), ("accept", accept)];
            let reply = server.send(&format!("POST /v1/sequences/a/{route}"), &headers, "").text;
            assert_eq!(reply.trim().parse::<i64>().is_ok(), is_text, "{accept}: {reply}");
        }
    }
    let paths = server.call("GET /openapi.json", "").json(200)["paths"].take();
    for body in
        [&paths["/v1/backup"]["get"]["responses"]["200"], &paths["/v1/restore"]["post"]["requestBody"]]
    {
        assert!(body["content"]["application/octet-stream"]["schema"].is_object(), "{body}");
    }
}
