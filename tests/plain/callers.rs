//! Who draws.

use seqmark_tests::{Sandbox, eventually};
use serde_json::{Value, json};

/// Each group's name, IDs, requests and refusals.
fn totals(callers: &Value) -> Value {
    let total = |group: &Value| {
        let drawn = &group["drawn"];
        json!([group["name"], drawn["ids"], drawn["requests"], drawn["refused"]])
    };
    callers["groups"].as_array().unwrap().iter().map(total).collect()
}

#[test]
fn draws_are_added_up_over_servers_by_token_and_by_sequence() {
    let home = Sandbox::default();
    let (mut first, second) = (home.serve(""), home.serve(""));
    for name in ["a", "b"] {
        home.run(&format!("create {name}")).ok();
    }
    let (shop, till) = (first.issuer("shop"), first.issuer("till"));
    first.issuer("idle");
    first.call("PATCH /v1/tokens/till", r#"{"max_per_request": 5}"#).json(200);
    for (server, secret, route, body) in [
        (&first, &shop, "a/blocks", r#"{"count": 100}"#),
        (&second, &shop, "A/next", ""),
        (&second, &shop, "b/reserve", r#"{"need": 7}"#),
        (&first, &till, "a/blocks", r#"{"count": 5}"#),
        (&first, &till, "a/blocks", r#"{"count": 6}"#),
    ] {
        server.call_as(secret, &format!("POST /v1/sequences/{route}"), body);
    }
    home.run("next a -n 20").ok();
    first.process.signal("TERM");
    first.process.0.wait().unwrap();
    let shows = |path: &str, expected: Value| {
        eventually(path, || {
            (totals(&second.call(&format!("GET /v1/{path}"), "").json(200)) == expected).then_some(())
        })
    };
    let of_a = json!([["shop", 101, 2, 0], [null, 20, 1, 0], ["till", 5, 1, 1]]);
    shows("sequences/a/callers", of_a.clone());
    shows("sequences/a/callers?period=day", of_a);
    shows("tokens/SHOP/usage", json!([["a", 101, 2, 0], ["b", 7, 1, 0]]));
    let table = home.run("usage a").ok();
    let cells: Vec<Vec<_>> = table.lines().map(|line| line.split_whitespace().take(3).collect()).collect();
    assert_eq!(cells[1..3], [["shop", "127.0.0.1", "101"], ["(direct", "holders)", "-"]], "{table}");
    let status = home.run("token status").ok();
    let is_unused = |name| status.lines().any(|line| line.starts_with(name) && line.contains("never"));
    assert_eq!(["idle", "shop", "till"].map(is_unused), [true, false, false], "{status}");
    home.run("token usage nobody").fails(1, "there is no token");
}

#[test]
fn the_overview_has_what_needs_an_operator() {
    let home = Sandbox::default();
    let (mut stopped, server) = (home.serve(""), home.serve(""));
    for line in ["create busy", "create small --max 100", "next small -n 90", "create still --paused"] {
        home.run(line).ok();
    }
    server.call_as(&server.issuer("shop"), "POST /v1/sequences/busy/blocks", r#"{"count": 50000}"#).json(200);
    let overview = || server.call("GET /v1/overview", "").json(200);
    assert_eq!(overview()["last_backup"], Value::Null);
    home.run("backup saved").ok();
    let shown = eventually("all have reported", || {
        Some(overview())
            .filter(|all| all["busiest"][0]["top_token"] == "shop" && all["servers"][1].is_object())
    });
    let firsts = ["running_out", "busiest", "paused"].map(|list| shown[list][0]["name"].clone());
    assert_eq!(firsts, ["small", "busy", "still"], "{shown}");
    assert!(shown["last_backup"]["actor"].as_str().unwrap().starts_with("local:"));
    stopped.process.signal("TERM");
    stopped.process.0.wait().unwrap();
    assert_eq!(home.run("overview").ok().matches("ready, version").count(), 1);
}
