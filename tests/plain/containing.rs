//! Pausing a sequence, and holding a token back.

use std::time::Duration;

use mysql::prelude::Queryable;
use seqmark_tests::{Sandbox, Served, eventually, mysql_login};

const FOLLOWED_WITHIN: Duration = Duration::from_secs(2);

/// What each door says to a request for one ID of `a`: nothing, or why it refuses.
fn refusals(server: &Served, secret: &str) -> Vec<String> {
    let http = [
        ("POST /v1/sequences/a/next", ""),
        ("POST /v1/sequences/a/blocks", r#"{"count": 1}"#),
        ("POST /v1/sequences/a/reserve", r#"{"need": 1}"#),
        ("GET /kettle/nextSequence/?name=a&increment=1", ""),
    ];
    let answers = http.map(|(line, body)| server.call_as(secret, line, body));
    let mysql = mysql_login(server.mysql_port(), "shop", secret)
        .and_then(|mut connection| connection.query_drop("SELECT NEXT VALUE FOR a"));
    let refused = answers.into_iter().filter(|answer| answer.status != 200).map(|answer| answer.text);
    refused.chain(mysql.err().map(|error| error.to_string())).collect()
}

#[test]
fn each_restraint_reaches_every_door_of_every_server_and_says_why() {
    let home = Sandbox::default();
    let servers = [(); 2].map(|()| home.serve("--mysql-listen 127.0.0.1:0"));
    home.run("create a --block-size 1000").ok();
    let (shop, other) = (servers[0].issuer("shop"), servers[0].issuer("other"));
    for (restrain, why, lift) in [
        ("pause a", "is paused; try again once", "resume a"),
        ("token alter shop --suspend", "is suspended; try again once", "token alter shop --resume"),
        ("token alter shop --expires 2020-01-01", "expired at 2020", "token alter shop --expires never"),
        ("token alter shop --pattern b", "may not use", "token alter shop --pattern a"),
    ] {
        servers.iter().for_each(|server| assert_eq!(refusals(server, &shop), [""; 0]));
        home.run(restrain).ok();
        std::thread::sleep(FOLLOWED_WITHIN);
        for server in &servers {
            let told = refusals(server, &shop);
            assert!(told.len() == 5 && told.iter().all(|text| text.contains(why)), "{restrain}: {told:?}");
            let status = server.call_as(&other, "POST /v1/sequences/a/next", "").status;
            assert_eq!(status == 200, restrain != "pause a");
        }
        home.run(lift).ok();
        std::thread::sleep(FOLLOWED_WITHIN);
    }
    assert_eq!(home.run("audit --action token --actor LOCAL").ok().matches("alter-token").count(), 6);
}

#[test]
fn a_connection_that_is_open_is_held_back_too() {
    let home = Sandbox::default();
    let server = home.serve("--mysql-listen 127.0.0.1:0");
    home.run("create a").ok();
    let mut connection = mysql_login(server.mysql_port(), "shop", &server.issuer("shop")).unwrap();
    connection.query_drop("SELECT NEXT VALUE FOR a").unwrap();
    server.call("PATCH /v1/tokens/shop", r#"{"suspended": true}"#).json(200);
    assert!(connection.query_drop("SELECT NEXT VALUE FOR a").unwrap_err().to_string().contains("suspended"));
}

#[test]
fn caps_count_every_door_and_a_refusal_says_when_to_try_again() {
    let home = Sandbox::default();
    let server = home.serve("--mysql-listen 127.0.0.1:0");
    home.run("create a").ok();
    home.run("create fixed --block-size 1000").ok();
    let line = "token create shop --role issuer --pattern * --max-per-request 10 --max-per-minute 30";
    let shop = home.run(line).ok();
    let call = |route, body| server.call_as(&shop, &format!("POST /v1/sequences/{route}"), body);
    assert!(call("a/blocks", r#"{"count": 11}"#).refused(403, "denied").contains("10 IDs a request"));
    call("missing/blocks", r#"{"count": 10}"#).refused(404, "not-found");
    // A holder's surplus is cut down to the cap, even where the block size is fixed.
    assert_eq!(call("a/reserve", r#"{"need": 1, "want": 500}"#).json(200)["block"]["count"], 10);
    assert_eq!(call("fixed/reserve", r#"{"need": 1, "want": 1}"#).json(200)["block"]["count"], 10);
    assert_eq!([refusals(&server, &shop), refusals(&server, &shop)].concat(), [""; 0]);
    let told = refusals(&server, &shop);
    assert!(told.len() == 5 && told.iter().all(|text| text.contains("a minute; try again in")), "{told:?}");
    let refusal = call("a/next", "");
    refusal.refused(429, "denied");
    assert!((1..=60).contains(&refusal.headers["retry-after"].to_str().unwrap().parse::<u32>().unwrap()));
    server.call("PATCH /v1/tokens/shop", r#"{"max_per_minute": null}"#).json(200);
    call("a/next", "").json(200);
    server.call("PATCH /v1/tokens/shop", r#"{"max_per_minute": 0}"#).refused(400, "invalid");
}

#[test]
fn what_one_server_has_given_counts_at_the_others() {
    let home = Sandbox::default();
    let (first, second) = (home.serve(""), home.serve(""));
    home.run("create a").ok();
    let shop = home.run("token create shop --role issuer --pattern * --max-per-minute 100000").ok();
    second.call_as(&shop, "POST /v1/sequences/a/next", "").json(200);
    first.call_as(&shop, "POST /v1/sequences/a/blocks", r#"{"count": 99999}"#).json(200);
    // By itself, this would not use up the cap before it gave up.
    eventually("the second refuses", || {
        (second.call_as(&shop, "POST /v1/sequences/a/next", "").status == 429).then_some(())
    });
}

#[test]
fn limits_are_in_a_backup() {
    let (home, other) = (Sandbox::default(), Sandbox::default());
    home.run("create a").ok();
    home.run("token create shop --role issuer --pattern a --max-per-minute 5").ok();
    home.run("token alter shop --suspend").ok();
    home.run(&format!("backup {}", other.path("saved").display())).ok();
    other.run("restore saved --margin 10").ok();
    assert!(other.run("token status").ok().ends_with("suspended, 5 IDs a minute"));
}
