//! Tokens and TLS.

use std::os::unix::fs::PermissionsExt;

use base64::prelude::*;
use seqmark_tests::{ADMIN_TOKEN, Ran, Sandbox, Served, eventually};
use serde_json::json;

fn token(server: &Served, body: &str) -> String {
    server.call("POST /v1/tokens", body).json(201)["token"].as_str().unwrap().into()
}

/// Every route in the server's own document, for the sequence or token `name`.
fn routes(server: &Served, name: &str) -> Vec<String> {
    let document = server.call("GET /openapi.json", "").json(200);
    let paths = document["paths"].as_object().unwrap().iter();
    let line = |method: &String, path: &String| {
        format!("{} {}", method.to_uppercase(), path.replace("{name}", name))
    };
    paths
        .flat_map(|(path, methods)| methods.as_object().unwrap().keys().map(move |method| line(method, path)))
        .collect()
}

fn body_for(line: &str) -> &'static str {
    match line.rsplit('/').next() {
        Some("blocks") => r#"{"count": 1}"#,
        Some("number") => r#"{"key": "k"}"#,
        Some("bulk") => r#"{"action": "delete", "match": "*"}"#,
        Some("apply") => r#"{"definitions": {"sequences": {"new": {}}}}"#,
        _ => r#"{"need": 1}"#,
    }
}

#[test]
fn each_role_reaches_only_its_routes() {
    let home = Sandbox::default();
    let server = home.serve("");
    server.create(r#"{"name": "shop.a"}"#);
    let allowed = |token: &str, refusal| {
        let mut lines = routes(&server, "shop.a");
        lines.retain(|line| server.call_as(token, line, body_for(line)).status != refusal);
        lines.sort();
        lines.join(", ").replace("/v1/sequences/shop.a", "~")
    };
    assert_eq!(allowed("wrong", 401), "GET /healthz, GET /readyz");
    assert_eq!(allowed("", 401), "GET /healthz, GET /readyz");
    let (viewer, trail) = (token(&server, r#"{"name": "v", "role": "viewer"}"#), || home.run("audit").ok());
    let issuer = token(&server, r#"{"name": "i", "role": "issuer", "patterns": ["SHOP.*"]}"#);
    let before = trail();
    assert_eq!(
        allowed(&viewer, 403),
        "GET /healthz, GET /metrics, GET /openapi.json, GET /readyz, GET /v1/audit, GET /v1/autocreate, \
         GET /v1/autocreate/rules, GET /v1/check, GET /v1/deleted, GET /v1/deleted/shop.a, GET /v1/overview, \
         GET /v1/prefixes, GET /v1/rewinds, GET /v1/sequences, GET ~, GET ~/callers, GET ~/columns, \
         GET ~/ledger, GET ~/usage, GET /v1/server, GET /v1/store, GET /v1/store/machines, GET /v1/supplies, \
         GET /v1/tokens/shop.a/usage, GET /v1/traffic"
    );
    assert_eq!(
        allowed(&issuer, 403),
        "GET /healthz, GET /openapi.json, GET /readyz, GET /v1/prefixes, GET /v1/sequences, GET ~, \
         GET ~/usage, GET /v1/server, GET /v1/store, POST ~/blocks, POST ~/next, POST ~/number, POST ~/reserve"
    );
    let plan = r#"{"action": "delete", "match": "*", "dry_run": true}"#;
    assert_eq!(server.call_as(&viewer, "POST /v1/bulk", plan).json(200)["sequences"][0]["name"], "shop.a");
    server.call_as(&issuer, "POST /v1/bulk", plan).refused(403, "denied");
    assert_eq!(trail(), before);
}

#[test]
fn an_issuer_cannot_learn_that_other_names_exist() {
    let home = Sandbox::default();
    let server = home.serve("");
    server.create(r#"{"name": "shop.a"}"#);
    let issuer = token(&server, r#"{"name": "i", "role": "issuer", "patterns": ["shop.*"]}"#);
    let mut lines = routes(&server, "secret");
    lines.extend(["GET /v1/sequences?search=secret".into(), "GET /kettle/nextSequence/?name=secret".into()]);
    let look = || {
        lines
            .iter()
            .map(|line| server.call_as(&issuer, line, body_for(line)))
            .map(|answer| (answer.status, answer.text))
            .collect::<Vec<_>>()
    };
    let before = look();
    server.create(r#"{"name": "secret"}"#);
    assert_eq!(look(), before);
    assert_eq!(server.next("secret"), 1);
    server.call_as(&server.issuer("neighbour"), "POST /v1/sequences/shop.a/next", "").json(200);
    eventually("it is counted", || home.run("usage shop.a").ok().contains("neighbour").then_some(()));
    for line in routes(&server, "shop.a") {
        assert!(!server.call_as(&issuer, &line, body_for(&line)).text.contains("neighbour"), "{line}");
    }
}

#[test]
fn tokens_are_kept_hashed_and_can_be_revoked_anywhere() {
    let home = Sandbox::default();
    let (a, b) = (home.serve(""), home.serve(""));
    let secret = token(&a, r#"{"name": "ops", "role": "admin"}"#);
    assert_eq!(b.call_as(&secret, "GET /v1/server", "").json(200)["token"]["name"], "ops");
    let files: Vec<_> = std::fs::read_dir(home.path(""))
        .unwrap()
        .filter_map(|file| std::fs::read(file.unwrap().path()).ok())
        .collect();
    let everything =
        String::from_utf8_lossy(&files.concat()).into_owned() + &a.call("GET /v1/tokens", "").text;
    assert!(everything.contains("ops") && !everything.contains(&secret) && !everything.contains(ADMIN_TOKEN));
    assert_eq!(a.call("DELETE /v1/tokens/OPS", "").status, 204);
    a.call_as(&secret, "GET /v1/server", "").refused(401, "denied");
    std::thread::sleep(std::time::Duration::from_secs(2));
    b.call_as(&secret, "GET /v1/server", "").refused(401, "denied");
    for bad in [
        json!({"name": "x", "role": "issuer"}),
        json!({"name": "x", "role": "viewer", "patterns": ["a"]}),
        json!({"name": "x", "role": "root"}),
    ] {
        a.call("POST /v1/tokens", &bad.to_string()).refused(400, "invalid");
    }
}

#[test]
fn a_first_start_saves_an_admin_token_that_only_its_owner_can_read() {
    let home = Sandbox::default();
    let start = || home.serve_by(&mut home.seqmark("serve --listen 127.0.0.1:0"));
    let server = start();
    let secret = home.run("token local").ok();
    assert!(!server.log().contains(&secret));
    let file = home.path(&format!("servers/{}.token", home.database().identity()));
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    drop(server);
    let server = start();
    assert_eq!(
        server.call_as(&secret, "GET /v1/tokens", "").json(200)["tokens"].as_array().unwrap().len(),
        1
    );
    assert!(
        server.call_as(&secret, "DELETE /v1/tokens/admin", "").refused(400, "invalid").contains("last admin")
    );
    let stranger = Sandbox::default();
    let other = stranger.serve("");
    home.run(&format!("list --store {}", other.url)).fails(1, "needs a token");
}

#[test]
fn the_local_token_is_that_of_the_server_that_started_last() {
    let home = Sandbox::default();
    for store in ["a.db", "b.db", "a.db"] {
        home.run(&format!("init --store {store}")).ok();
        let server = home.serve_by(&mut home.seqmark(&format!("serve --listen 127.0.0.1:0 --store {store}")));
        server.call_as(&home.run("token local").ok(), "GET /v1/server", "").json(200);
    }
}

#[test]
fn tls_works_with_a_private_authority() {
    let home = Sandbox::default();
    let server = home.serve(&home.certificate());
    let next = |more: &str| {
        Ran::of(
            home.seqmark(&format!("next a --create --store {} {more}", server.url))
                .env("SEQMARK_TOKEN", ADMIN_TOKEN),
        )
    };
    next("").fails(1, "private authority");
    next("--ca-cert key.pem").fails(1, "no PEM certificate");
    assert_eq!(next("--ca-cert cert.pem").ok(), "1");
    let variables =
        [("SEQMARK_STORE", &*server.url), ("SEQMARK_TOKEN", ADMIN_TOKEN), ("SEQMARK_CA_CERT", "cert.pem")];
    assert_eq!(Ran::of(home.seqmark("next a").envs(variables)).ok(), "2");
    home.run("serve --listen 127.0.0.1:0 --tls-cert key.pem --tls-key key.pem").fails(1, "TLS certificate");
    home.write("other.pem", rcgen::KeyPair::generate().unwrap().serialize_pem());
    home.run("serve --listen 127.0.0.1:0 --tls-cert cert.pem --tls-key other.pem").fails(1, "TLS key");
}

#[test]
fn the_first_admin_token_is_made_even_if_its_name_is_taken() {
    let home = Sandbox::default();
    for line in ["create a", "token create Admin --role viewer"] {
        home.run(line).ok();
    }
    let server = home.serve_by(&mut home.seqmark("serve --listen 127.0.0.1:0"));
    let info = server.call_as(&home.run("token local").ok(), "GET /v1/server", "").json(200);
    let expected = [env!("CARGO_PKG_VERSION"), home.database().identity(), "admin"].map(|text| json!(text));
    assert_eq!([&info["version"], &info["store"], &info["token"]["role"]], expected.each_ref());
}

#[test]
fn an_issuers_token_is_any_kettle_users_password() {
    let home = Sandbox::default();
    let server = home.serve("");
    server.create(r#"{"name": "shop.a"}"#);
    let issuer = token(&server, r#"{"name": "i", "role": "issuer", "patterns": ["shop.*"]}"#);
    let basic = format!("Basic {}", BASE64_STANDARD.encode(format!("anyone:{issuer}")));
    let draw = |name| {
        server.send(&format!("GET /kettle/nextSequence/?name={name}"), &[("authorization", &basic)], "")
    };
    assert_eq!([draw("shop.a").status, draw("other").status], [200, 403]);
    assert!(draw("other").text.contains("<seq><error>"));
}
