//! Options from the environment, secrets from files, and rotating a token.

use std::fs;

use seqmark_tests::{ADMIN_TOKEN, Ran, Sandbox, eventually, free_port, mysql_login, unserved};

#[test]
fn every_option_of_serve_has_a_variable() {
    let home = Sandbox::default();
    let help = home.run("serve --help").ok();
    let flags = help.lines().filter_map(|line| line.trim().strip_prefix("--")?.split(' ').next());
    let flags: Vec<_> = flags.filter(|flag| *flag != "json").collect();
    assert!(flags.len() > 15, "{help}");
    for flag in flags {
        assert!(help.contains(&format!("env: SEQMARK_{}", flag.to_uppercase().replace('-', "_"))), "{flag}");
    }
    let mut serve = home.seqmark("serve");
    serve.env("SEQMARK_LISTEN", format!("127.0.0.1:{}", free_port())).env("SEQMARK_NO_CREATE", "1");
    unserved(&mut serve).fails(1, "there is no store");
    serve
        .env("SEQMARK_NO_CREATE", "false")
        .env("SEQMARK_ALLOW_ORIGIN", "https://a.example,https://b.example");
    let reply = home.serve_by(&mut serve).send("GET /healthz", &[("origin", "https://b.example")], "");
    assert_eq!(reply.headers["access-control-allow-origin"], "https://b.example");
}

#[test]
fn a_secret_can_be_in_a_file_however_that_was_saved() {
    let home = Sandbox::default();
    home.run("create a --store ids.db").ok();
    home.write("store", "ids.db\n");
    home.write("admin", format!("\u{feff}{ADMIN_TOKEN}\r\n"));
    let mut serve = home.seqmark(&format!("serve --listen 127.0.0.1:{}", free_port()));
    let server =
        home.serve_by(serve.envs([("SEQMARK_STORE_FILE", "store"), ("SEQMARK_ADMIN_TOKEN_FILE", "admin")]));
    let next = |file| {
        Ran::of(home.seqmark(&format!("next a --store {}", server.url)).env("SEQMARK_TOKEN_FILE", file))
    };
    home.write(
        "wide",
        format!("\u{feff}{ADMIN_TOKEN}\r\n").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
    );
    assert_eq!([next("admin").ok(), next("wide").ok()], ["1", "2"]);
    for (text, cause) in [(" \n", "one line"), ("one\ntwo\n", "one line")] {
        home.write("odd", text);
        next("odd").fails(1, cause);
    }
    next("missing").fails(1, "SEQMARK_TOKEN_FILE must name a file");
    Ran::of(home.seqmark("list").env("SEQMARK_STORE_FILE", "ids.db"))
        .fails(1, "has the value of SEQMARK_STORE");
    unserved(serve.env("SEQMARK_ADMIN_TOKEN", ADMIN_TOKEN)).fails(1, "keep one");
    home.write("upstream", "postgres://nowhere");
    let mut forward = home.seqmark("serve --mysql-listen 127.0.0.1:0 --mysql-upstream-token shop");
    unserved(&mut forward).fails(1, "forwarding needs all of");
    unserved(forward.env("SEQMARK_MYSQL_UPSTREAM_FILE", "upstream")).fails(1, "give a mysql:// URL");
}

#[test]
fn the_token_that_a_server_saved_follows_its_rotation() {
    let home = Sandbox::default();
    let server = home.serve_by(home.seqmark("serve --listen 127.0.0.1:0").env_remove("SEQMARK_ADMIN_TOKEN"));
    for store in [String::new(), format!("--store {}", server.url)] {
        let run = |line: &str| Ran::of(home.seqmark(&format!("{line} {store}")).env_remove("SEQMARK_TOKEN"));
        let secret = run("token rotate admin --overlap 0s").ok();
        assert_eq!(run("token local").ok(), secret);
        eventually("it is taken", || {
            (server.call_as(&secret, "GET /v1/tokens", "").status == 200).then_some(())
        });
    }
}

#[test]
fn a_rotated_tokens_old_secret_works_until_the_overlap_ends() {
    let home = Sandbox::default();
    home.run("create a").ok();
    let first = home.run("token create shop --role issuer --pattern a --max-per-request 5").ok();
    let server = home.serve("--mysql-listen 127.0.0.1:0");
    let draw = |secret: &str| server.call_as(secret, "POST /v1/sequences/a/next", "");
    let second = home.run("token rotate shop").ok();
    let third =
        server.call("POST /v1/tokens/shop/rotate", "{}").json(200)["token"].as_str().unwrap().to_owned();
    for secret in [&first, &second, &third] {
        draw(secret).json(200);
        mysql_login(server.mysql_port(), "shop", secret).unwrap();
        assert_ne!(server.call_as(secret, "POST /v1/sequences/a/blocks", r#"{"count": 6}"#).status, 200);
    }
    let last = home.run("token rotate shop --overlap 2s").ok();
    eventually("it ends", || (draw(&first).status != 200).then_some(()));
    assert!(draw(&third).refused(403, "denied").contains("has a new secret") && draw(&last).status == 200);
    let newest = home.run("token rotate shop").ok();
    home.run("token revoke shop").ok();
    eventually("both are refused", || {
        [&last, &newest].iter().all(|secret| draw(secret).status == 401).then_some(())
    });
    home.run("token rotate shop").fails(1, "there is no token");
}

#[test]
fn neither_a_rewind_nor_a_backup_brings_an_old_secret_back() {
    let home = Sandbox::default();
    home.run("next a --create").ok();
    let leaked = home.run("token create shop --role viewer").ok();
    home.run("backup saved").ok();
    fs::copy(home.store(), home.path("old")).unwrap();
    let new = home.run("token rotate shop --overlap 0s").ok();
    fs::rename(home.path("old"), home.store()).unwrap();
    home.run("recover").ok();
    home.run("restore saved").ok();
    let server = home.serve("");
    assert_eq!(
        [leaked, new].map(|secret| server.call_as(&secret, "GET /v1/sequences", "").status),
        [401, 200]
    );
}
