//! Readiness, the log, certificates and latencies.

use seqmark_tests::{ADMIN_TOKEN, Ran, Sandbox, eventually};
use serde_json::Value;

#[test]
fn a_server_is_ready_only_while_it_can_reserve() {
    let home = Sandbox::of_first_format();
    let server = home.serve("");
    let status = |path| server.send(&format!("GET {path}"), &[], "").status;
    home.run("create a").ok();
    assert_eq!(status("/readyz"), 200);
    rusqlite::Connection::open(home.store())
        .unwrap()
        .execute_batch("UPDATE seqmark_store SET stamp = 1")
        .unwrap();
    eventually("it is not ready", || (status("/readyz") == 503).then_some(()));
    assert!(server.send("GET /readyz", &[], "").refused(503, "unavailable").contains("must be recovered"));
    assert!(
        status("/healthz") == 200 && server.call("GET /metrics", "").text.contains("\nseqmark_ready 0\n")
    );
    home.run("recover --margin 1").ok();
    eventually("it is ready", || (status("/readyz") == 200).then_some(()));
}

#[test]
fn each_line_of_a_json_log_is_an_object_and_so_is_a_failure_to_start() {
    let home = Sandbox::default();
    let mut server = home.serve("--log-format json");
    server.create(r#"{"name": "a\"}, {"}"#);
    let failed = home.run(&format!("serve --log-format json --listen {}", server.address()));
    server.process.signal("TERM");
    server.process.0.wait().unwrap();
    let lines: Vec<Value> =
        (server.log() + &failed.err).lines().map(|line| serde_json::from_str(line).expect(line)).collect();
    assert!(
        lines.iter().any(|line| line["message"] == "create" && line["sequence"] == "a\"}, {"),
        "{lines:?}"
    );
    assert_eq!((failed.status, &lines[lines.len() - 1]["level"]), (Some(1), &"ERROR".into()));
}

#[test]
fn sighup_takes_up_a_new_certificate_and_keeps_the_old_over_a_broken_one() {
    let home = Sandbox::default();
    let server = home.serve(&home.certificate());
    let trusts = |file: &str| {
        let mut list = home.seqmark(&format!("list --store {} --ca-cert {file}", server.url));
        Ran::of(list.env("SEQMARK_TOKEN", ADMIN_TOKEN)).status == Some(0)
    };
    home.write("old.pem", home.read("cert.pem"));
    let old_key = home.read("key.pem");
    home.certificate();
    let new_key = home.read("key.pem");
    home.write("key.pem", old_key);
    server.process.signal("HUP");
    eventually("it complains", || server.log().contains("as the TLS key").then_some(()));
    assert!(trusts("old.pem"));
    home.write("key.pem", new_key);
    server.process.signal("HUP");
    eventually("the new one is served", || trusts("cert.pem").then_some(()));
    assert!(!trusts("old.pem"));
}

#[test]
fn waits_are_counted_in_histograms() {
    let home = Sandbox::default();
    let server = home.serve("");
    server.create(r#"{"name": "a", "block_size": 10}"#);
    (0..3).for_each(|_| _ = server.next("a"));
    server.call("POST /v1/sequences/a/reserve", r#"{"need": 1}"#).json(200);
    let metrics = server.call("GET /metrics", "").text;
    for line in [
        "seqmark_draw_wait_seconds_count 3",
        "seqmark_draw_wait_seconds_bucket{le=\"+Inf\"} 3",
        "seqmark_reserve_wait_seconds_count 1",
        "# TYPE seqmark_request_seconds histogram",
    ] {
        assert!(metrics.lines().any(|found| found == line), "{line} is not in:\n{metrics}");
    }
}
