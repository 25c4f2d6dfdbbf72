//! What servers count for an operator: the draws that they refuse, and sequences by prefix.

use mysql::prelude::Queryable;
use seqmark_tests::{Sandbox, Served, eventually, mysql_login};
use serde_json::Value;

/// Each kind as its sequence, token, code and count, in order.
fn refused(server: &Served, period: &str) -> Vec<String> {
    let traffic = server.call(&format!("GET /v1/traffic?period={period}"), "").json(200);
    let kind = |each: &Value| {
        let [sequence, token, code] =
            ["sequence", "token", "code"].map(|field| each[field].as_str().unwrap_or("-"));
        format!("{sequence} {token} {code} {}", each["count"])
    };
    let mut kinds: Vec<_> = traffic["refused"].as_array().unwrap().iter().map(kind).collect();
    kinds.sort();
    kinds
}

fn total(server: &Served, field: &str) -> u64 {
    let traffic = server.call("GET /v1/traffic", "").json(200);
    traffic["windows"].as_array().unwrap().iter().map(|window| window[field].as_u64().unwrap()).sum()
}

#[test]
fn each_door_counts_its_refusals_and_every_server_has_them_all() {
    let home = Sandbox::default();
    let (one, two) = (home.serve("--mysql-listen 127.0.0.1:0"), home.serve(""));
    one.create(r#"{"name": "a", "max": 3}"#);
    let (shop, viewer) = (one.issuer("shop"), home.run("token create view --role viewer").ok());
    one.call_as(&shop, "POST /v1/sequences/a/blocks", r#"{"count": 3}"#).json(200);
    for (server, token, line, body) in [
        (&one, &*shop, "POST /v1/sequences/a/next", ""),
        (&two, &shop, "POST /v1/sequences/a/number?fresh=true", ""),
        (&two, &shop, "POST /v1/sequences/a/reserve", r#"{"need": 1}"#),
        (&one, &shop, "GET /kettle/nextSequence/?name=a", ""),
        (&one, &shop, "POST /v1/sequences/a/blocks", "no JSON"),
        (&one, &shop, "POST /v1/sequences/x%22%5C/next", ""),
        (&one, &viewer, "POST /v1/sequences/a/next", ""),
        (&one, "wrong", "POST /v1/sequences/a/next", ""),
        // These are no draws.
        (&one, &shop, "GET /v1/sequences/none", ""),
        (&one, &shop, "GET /v1/traffic", ""),
    ] {
        assert!(server.call_as(token, line, body).status >= 400, "{line}");
    }
    let mut connection = mysql_login(one.mysql_port(), "shop", &shop).unwrap();
    assert!(connection.query_drop("SELECT NEXT VALUE FOR a").is_err());
    assert!(mysql_login(one.mysql_port(), "shop", "wrong").is_err());
    let expected = [
        "- - denied 1",
        "a - denied 1",
        "a shop exhausted 5",
        "a shop invalid 1",
        "a view denied 1",
        "x\"\\ shop not-found 1",
    ];
    for (server, period) in [(&one, "hour"), (&two, "day")] {
        eventually("both have reported", || {
            (total(server, "refused") == 10 && total(server, "ids") == 3).then_some(())
        });
        assert_eq!(refused(server, period), expected);
    }
    let metrics = one.call("GET /metrics", "").text;
    for series in [
        r#"{sequence="a",token="shop",code="exhausted"} 3"#,
        r#"{sequence="x\"\\",token="shop",code="not-found"} 1"#,
    ] {
        assert!(metrics.contains(&format!("seqmark_refused_total{series}\n")), "{metrics}");
    }
    drop(one);
    assert_eq!(refused(&home.serve(""), "hour"), expected);
}

#[test]
fn a_caller_that_tries_endless_names_takes_little_room_and_hides_no_other() {
    let home = Sandbox::default();
    let server = home.serve("");
    let [flood, shop] = ["flood", "shop"].map(|name| server.issuer(name));
    for place in 0..500 {
        server.call_as(&flood, &format!("POST /v1/sequences/n{place}/next"), "").refused(404, "not-found");
    }
    server.call_as(&shop, "POST /v1/sequences/ordres/next", "").refused(404, "not-found");
    let kinds = refused(&server, "hour");
    assert_eq!((kinds.len(), total(&server, "refused")), (22, 501), "{kinds:?}");
    assert_eq!(kinds[21], "ordres shop not-found 1");
    assert_eq!(server.call("GET /metrics", "").text.matches("seqmark_refused_total{").count(), 22);
}

#[test]
fn the_tree_has_only_what_a_token_may_see_and_keeps_the_prefixes_with_trouble() {
    let home = Sandbox::default();
    let rows = (0..150).flat_map(|shop| ["a", "b"].map(|kind| format!("t.{shop:03}.{kind},1\n")));
    home.write("in.csv", format!("name,next\n{}", String::from_iter(rows)));
    for line in ["init", "import csv in.csv", "alter t.149.a --max 2", "next t.149.a -n 2"] {
        home.run(line).ok();
    }
    let (server, own) = (home.serve(""), home.run("token create own --role issuer --pattern t.007.*").ok());
    let branch = server.call("GET /v1/prefixes?under=T.", "").json(200);
    assert_eq!(branch["more"], 50);
    assert_eq!(
        branch["prefixes"][99],
        serde_json::json!({"prefix": "t.149.", "sequences": 2, "troubled": 1})
    );
    let top = server.call_as(&own, "GET /v1/prefixes", "").json(200);
    assert_eq!(top["prefixes"], serde_json::json!([{"prefix": "t.", "sequences": 2, "troubled": 0}]));
}
