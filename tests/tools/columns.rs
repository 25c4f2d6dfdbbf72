//! Checking columns, and an operator's other jobs, on each database.

use std::time::Duration;

use seqmark_tests::{DatabaseServer, Relay, Sandbox, eventually};

use crate::databases::on_each_database;

on_each_database!(
    a_columns_ids_and_type_are_checked_and_its_password_is_kept,
    a_distant_store_does_an_operators_jobs
);

fn a_columns_ids_and_type_are_checked_and_its_password_is_kept(database: &mut dyn DatabaseServer) {
    let (home, url) = (Sandbox::default(), database.url());
    database.sql(
        "CREATE TABLE t (big BIGINT, plain INT, small SMALLINT, exact NUMERIC(7, 2), words VARCHAR(9)); \
         INSERT INTO t (big) VALUES (9007199254740993), (9007199254740994), (-7)",
    );
    let create = |name: &str, settings: &str, column: &str| {
        home.run(&format!("create {name} {settings} --feeds {url} --feeds-column t.{column}")).err
    };
    for (name, settings, column, expected) in [
        ("odd", "--step 2", "big", "advance odd --past 9007199254740993"),
        ("down", "--step -3", "big", "advance down --past -7"),
        ("int", "", "plain", "--warn-at 2147483647"),
        ("small", "--step -1", "small", "--warn-at -32768"),
        ("exact", "", "exact", "--warn-at 99999"),
        ("words", "", "words", "is not one of numbers"),
        ("missing", "", "missing", "no such column"),
    ] {
        let told = create(name, settings, column);
        assert!(told.contains(expected), "{name}: {told}");
    }
    assert_eq!(create("fits", "--warn-at 2147483647", "plain"), "");
    assert_eq!(
        ["odd", "int", "fits"].map(|name| home.run(&format!("check {name}")).status),
        [1, 0, 0].map(Some)
    );

    let server = home.serve("");
    home.pipe(home.run("export --toml").ok(), "apply -").ok();
    let checked = server.call("GET /v1/check?sequence=odd", "").json(200);
    assert_eq!(checked["columns"][0]["ahead"], "9007199254740993", "{checked}");
    database.kill();
    let routes = ["sequences", "check", "overview", "audit", "backup", "sequences/odd/columns"];
    let replies = routes.map(|route| server.call(&format!("GET /v1/{route}"), "").text).concat();
    let printed =
        ["show odd", "export", "export --toml", "check"].map(|line| format!("{:?}", home.run(line)));
    let all = replies + &printed.concat() + &server.log();
    assert!(all.contains("unreadable") && !all.contains("s3cret"), "{all}");
}

fn a_distant_store_does_an_operators_jobs(database: &mut dyn DatabaseServer) {
    let (home, relay) = (Sandbox::default(), Relay::distant(&database.address(), Duration::from_millis(3)));
    let store = format!("--store {}", database.url_through(&relay.address));
    home.run(&format!("init {store}")).ok();
    let (first, second) = (home.serve(&store), home.serve(&store));
    let run = |line: &str| home.run(&format!("{line} {store}")).ok();
    home.write("ids.toml", (0..600).map(|place| format!("[sequences.s{place}]\n")).collect::<String>());
    run("apply ids.toml");
    let shop = first.issuer("shop");
    let draw = |server: &seqmark_tests::Served| server.call_as(&shop, "POST /v1/sequences/s1/next", "");
    assert_eq!([&first, &second].map(|server| draw(server).json(200)["value"].clone()), ["1", "2"]);
    eventually("both are counted", || {
        run("usage s1").split_whitespace().any(|cell| cell == "2").then_some(())
    });
    for line in ["pause --match s*", "delete --match s*", "undelete --match s*"] {
        run(line);
    }
    std::thread::sleep(Duration::from_secs(2));
    draw(&second).refused(403, "denied");
    run("resume --match s*");
    assert_eq!(second.next("s1"), 3);
    assert_eq!(run("overview").matches("ready, version").count(), 2);
}
