//! Rates, warnings and the audit trail.

use seqmark_tests::{Sandbox, eventually};
use serde_json::{Value, json};

#[test]
fn usage_from_every_holder_is_counted_and_survives_a_restart() {
    let home = Sandbox::default();
    let mut server = home.serve("");
    server.create(r#"{"name": "orders", "block_size": 1000}"#);
    server.call("POST /v1/sequences/orders/blocks", r#"{"count": 30}"#).json(200);
    server.call("POST /v1/sequences/orders/reserve", r#"{"need": 7}"#).json(200);
    home.run("next orders -n 5").ok();
    server.process.signal("TERM");
    server.process.0.wait().unwrap();
    let server = home.serve("");
    let usage = server.call("GET /v1/sequences/orders/usage", "").json(200);
    let total = |series: &Value| {
        series.as_array().unwrap().iter().map(|bucket| bucket["count"].as_u64().unwrap()).sum::<u64>()
    };
    assert_eq!((total(&usage["minutes"]), total(&usage["hours"])), (42, 42));
    assert!(server.call("GET /v1/sequences/orders", "").json(200)["trend"].as_f64().unwrap() > 0.0);
}

#[test]
fn a_coming_ceiling_shows_in_the_api_the_log_and_the_metrics() {
    let home = Sandbox::default();
    let server = home.serve("");
    server.create(&json!({"name": "a\"} 9 \\", "warn_at": "2147483647"}).to_string());
    server.create(r#"{"name": "roomy", "min": "-9223372036854775808", "start": 1}"#);
    let path = "/v1/sequences/a%22%7D%209%20%5C";
    server.call(&format!("POST {path}/blocks"), r#"{"count": 100000000}"#).json(200);
    server.next("roomy");
    let shown = eventually("it is warned of", || {
        Some(server.call(&format!("GET {path}"), "").json(200))
            .filter(|shown| shown["warning"] == "running-out")
    });
    assert!(
        shown["runs_out_at"].as_str().unwrap().ends_with('Z') && shown["used"].as_f64().unwrap() < 0.05,
        "{shown}"
    );
    let line = eventually("it is logged", || {
        server.log().lines().find(|line| line.contains("running-out")).map(String::from)
    });
    assert!(line.contains(r#"sequence="a\"} 9 \\""#) && line.contains("runs_out_at=2"), "{line}");
    let metrics = server.call("GET /metrics", "").text;
    for expected in [
        r#"seqmark_sequence_warning{sequence="a\"} 9 \\",warning="running-out"} 1"#,
        r#"seqmark_issued_total{sequence="roomy"} 1"#,
        "seqmark_sequences 2",
        r#"seqmark_sequence_tidemark{sequence="roomy"} 1.0"#,
        "seqmark_sequences_warned 1",
        "seqmark_store_up 1",
    ] {
        assert!(metrics.lines().any(|line| line == expected), "{expected} is not in:\n{metrics}");
    }
    assert!(
        ["used_ratio", "rate", "seconds_left"]
            .iter()
            .all(|gauge| metrics.contains(&format!("\nseqmark_sequence_{gauge}{{")))
    );
}

#[test]
fn the_audit_trail_says_who_changed_what_from_what_to_what() {
    let home = Sandbox::default();
    let server = home.serve("");
    let token = server.call("POST /v1/tokens", r#"{"name": "ops", "role": "admin"}"#).json(201)["token"]
        .as_str()
        .unwrap()
        .to_owned();
    server.create(r#"{"name": "orders"}"#);
    server.call_as(&token, "PATCH /v1/sequences/orders", r#"{"block_size": 50}"#).json(200);
    server.call_as(&token, "PATCH /v1/sequences/orders", r#"{"step": 0}"#).refused(400, "invalid");
    server
        .call_as(&token, "PUT /v1/autocreate", r#"{"rules": [{"pattern": "*", "enabled": true}]}"#)
        .json(200);
    server.next("made");
    let entries =
        |query: &str| server.call(&format!("GET /v1/audit?{query}"), "").json(200)["entries"].take();
    let all = entries("");
    let told: Vec<_> = all
        .as_array()
        .unwrap()
        .iter()
        .map(|entry| format!("{} {}", entry["actor"], entry["action"]).replace('"', ""))
        .collect();
    assert_eq!(
        told,
        [
            "env:admin autocreate",
            "ops set-autocreate",
            "ops alter",
            "env:admin create",
            "env:admin create-token"
        ]
    );
    assert_eq!(
        all[1]["changes"],
        json!([{"field": "*", "from": "off, start 1, block size auto", "to": "on, start 1, block size auto"}])
    );
    assert_eq!(
        entries("sequence=ORDERS&limit=1")[0]["changes"],
        json!([{"field": "block_size", "from": "auto", "to": "50"}])
    );
    assert_eq!(entries("before=2"), json!([all[4]]));
}

#[test]
fn a_change_that_cannot_be_audited_is_not_made() {
    let home = Sandbox::default();
    home.run("create orders").ok();
    let sql =
        "CREATE TRIGGER refuse BEFORE INSERT ON seqmark_audit BEGIN SELECT RAISE(FAIL, 'no audit'); END";
    rusqlite::Connection::open(home.store()).unwrap().execute_batch(sql).unwrap();
    home.run("advance orders --to 500").fails(1, "no audit");
    assert_eq!(home.run("next orders").ok(), "1");
}
