//! Supplying PostgreSQL: starting, stocking and stopping. `supply_faults` has what can go wrong afterwards.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use seqmark_tests::{DatabaseServer, Postgres, Ran, Running, Sandbox, SetOnDrop, eventually, in_repository};

pub const ORDERS: &str = "CREATE TABLE orders (id bigserial PRIMARY KEY)";

/// A store with the sequence `orders`, and a database in which some statements have run.
pub fn prepared(statements: &str) -> (Sandbox, Postgres) {
    let (home, database) = (Sandbox::default(), Postgres::start(Sandbox::default(), &[]));
    home.run("create orders").ok();
    database.sql(statements);
    (home, database)
}

pub fn supply(home: &Sandbox, url: &str, more: &str) -> Ran {
    home.run(&format!("supply orders --to {url} --column orders.id {more}"))
}

pub fn insert(database: &dyn DatabaseServer) -> i64 {
    database.sql("INSERT INTO orders DEFAULT VALUES RETURNING id").parse().unwrap()
}

pub fn fence(database: &dyn DatabaseServer) -> [i64; 2] {
    let bound = |column| database.sql(&format!("SELECT {column} FROM pg_sequences")).parse().unwrap();
    ["min_value", "max_value"].map(bound)
}

/// Runs `work` while pgbench inserts into each database. None of its INSERTs may fail.
pub fn under_load(databases: &[&Postgres], work: impl FnOnce()) {
    let is_over = AtomicBool::new(false);
    std::thread::scope(|scope| {
        let _stop = SetOnDrop(&is_over);
        for database in databases {
            let (is_over, count) = (&is_over, || database.sql("SELECT count(*) FROM orders"));
            let before = count();
            scope.spawn(move || {
                while !is_over.load(SeqCst) {
                    let mut pgbench = database.tool("pgbench");
                    Ran::of(
                        pgbench
                            .args("-n -c 3 -R 600 -T 2 -f".split(' '))
                            .arg(in_repository("tests/peers/insert.sql")),
                    )
                    .ok();
                }
            });
            eventually("pgbench inserts", || (count() != before).then_some(()));
        }
        work();
    });
}

#[test]
fn live_shards_and_other_callers_share_a_sequence_and_no_insert_fails() {
    let (home, first) = prepared(&format!("{ORDERS}; ALTER SEQUENCE orders_id_seq CACHE 20"));
    let second = Postgres::start(Sandbox::default(), &[]);
    second.sql("CREATE TABLE orders (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY)");
    let (_pooler, pooled) = second.pooler();
    let (servers, mut drawn) = ([home.serve(""), home.serve("")], Vec::new());
    let mut unsupplied = 0;
    under_load(&[&first, &second], || {
        for url in [first.url(), pooled] {
            supply(&home, &url, "").ok();
        }
        // Until then each counted from 1.
        unsupplied = [&first, &second]
            .map(|shard| shard.sql("SELECT max(id) FROM orders WHERE id < 100000"))
            .map(|id| id.parse().unwrap_or(0))
            .into_iter()
            .max()
            .unwrap();
        for _ in 0..4 {
            let past: i64 = home.run("next orders").ok().parse().unwrap();
            home.run(&format!("advance orders --past {past}")).ok();
            for shard in [&first, &second] {
                eventually("it is moved", || (fence(shard)[0] > past).then_some(()));
                drawn.extend(servers.iter().map(|server| server.next("orders")));
            }
        }
        eventually("it has a rate", || {
            home.run("supplies --json").ok().matches("\"runs_dry_at\":\"").nth(1).map(drop)
        });
    });
    for shard in [&first, &second] {
        drawn.extend(
            shard
                .sql(&format!("SELECT id FROM orders WHERE id > {unsupplied}"))
                .lines()
                .map(|id| id.parse::<i64>().unwrap()),
        );
    }
    let count = drawn.len();
    assert!(count > 100 && std::collections::BTreeSet::from_iter(drawn).len() == count);
    assert_eq!(home.run("check orders").ok().matches(" safe ").count(), 2);
    let told = [
        home.run("show orders").ok(),
        servers[0].call("GET /metrics", "").text,
        servers[1].call("GET /v1/supplies", "").text,
    ];
    assert!(
        told[0].contains("stocked") && told[1].contains("seqmark_supply_seconds_left{sequence=\"orders\""),
        "{told:?}"
    );
    let all = told.concat()
        + &home.run("audit").ok()
        + &home.run("backup -").ok()
        + &servers[0].log()
        + &servers[1].log();
    assert!(!all.contains("s3cret"), "{all}");
}

#[test]
fn several_servers_move_a_supply_once() {
    let (home, database) = prepared(ORDERS);
    supply(&home, &database.url(), "").ok();
    let _servers = [(); 3].map(|()| home.serve(""));
    for block in 1..=3 {
        database.sql(&format!("SELECT setval('orders_id_seq', {})", block * 100_000_000 - 1));
        eventually("it is moved", || (fence(&database)[0] > block * 100_000_000).then_some(()));
        assert_eq!(fence(&database), [block * 100_000_000 + 1, (block + 1) * 100_000_000]);
    }
}

#[test]
fn a_sequence_that_tables_share_needs_only_the_privileges_in_the_manual() {
    let (home, database) = prepared(
        "CREATE ROLE shop; CREATE ROLE supplier LOGIN PASSWORD 'own'; CREATE TABLE orders (id serial); ALTER TABLE orders OWNER TO shop;
         CREATE TABLE \"odd'ones\" (\"the id\" int DEFAULT nextval('orders_id_seq')); INSERT INTO \"odd'ones\" VALUES (5000)",
    );
    let url = database.url().replace("seqmark:s3cret", "supplier:own");
    supply(&home, &url, "")
        .fails(1, "only the owner of \"public\".\"orders_id_seq\" can fence it, which is \"shop\"");
    let page = std::fs::read_to_string(in_repository("docs/supply.md")).unwrap();
    database.sql(page.split("```").find_map(|block| block.strip_prefix("sql\n")).unwrap());
    supply(&home, &url, "").fails(1, "odd'ones.the id cannot be read, which needs SELECT");
    database.sql("GRANT SELECT (\"the id\") ON \"odd'ones\" TO supplier");
    supply(&home, &url, "").ok();
    assert_eq!(database.sql("SET ROLE shop; INSERT INTO orders DEFAULT VALUES RETURNING id"), "5001");
    assert_eq!(fence(&database), [5_001, 5_000 + (i64::from(i32::MAX) - 5_000) / 1_000]);

    let other =
        Ran::of(home.seqmark(&format!("supply orders --to {url} --column")).arg("odd'ones.\"the id\""));
    assert!(other.err.contains("supplied as orders.id"), "{other:?}");
    assert_eq!(home.run("check").out.matches(" narrow ").count(), 2);
    database.sql("ALTER ROLE supplier PASSWORD 'new'; SELECT setval('orders_id_seq', 2000000)");
    supply(&home, &url, "").fails(1, "password authentication failed");
    assert!(home.run("supplies").ok().contains("failing"));
    supply(&home, &url.replace(":own", ":new"), "").ok();
    assert!(
        supply(&home, &url.replace(":own", ""), "").ok().contains("stocked") && insert(&database) > 2_000_000
    );
}

#[test]
fn a_refusal_names_its_cause_and_changes_nothing() {
    let (home, database) = prepared(&format!(
        "{ORDERS}; CREATE SEQUENCE down INCREMENT -1; CREATE UNLOGGED SEQUENCE fleeting; CREATE TABLE t (bare int, tenfold bigint \
         DEFAULT nextval('orders_id_seq') * 10, down bigint DEFAULT nextval('down'), fleeting bigint DEFAULT nextval('fleeting'), small smallserial);
         INSERT INTO t VALUES (1, 1, 1, 1, 32767)"
    ));
    let (url, dump) = (database.url(), || database.sql("SELECT * FROM pg_sequences ORDER BY 2"));
    let before = dump();
    for (settings, cause) in [
        ("--format A{n}", "has a format"),
        ("--ledger", "keeps a ledger"),
        ("--kind scattered", "is scattered"),
        ("--kind time", "is time-ordered"),
        ("--max 9 --cycle", "cycles"),
        ("--step 3", "has a step of 3"),
    ] {
        let name = cause.replace(' ', "-");
        home.run(&format!("create {name} {settings}")).ok();
        home.run(&format!("supply {name} --to {url} --column orders.id")).fails(1, cause);
    }
    for (url, column, cause) in [
        (&*url, "t.bare", "no sequence fills t.bare"),
        (&url, "t.tenfold", "does more than nextval"),
        (&url, "t.down", "descends"),
        (&url, "t.fleeting", "is unlogged"),
        (&url, "t.small", "no room for another block below 32767"),
        (&url, "Orders.id", "there is no column"),
        (&url, "id", "a column is TABLE.COLUMN"),
        (&url.replace("/ids", "/none"), "orders.id", "\"none\" does not exist"),
        (&url.replace("s3cret", "wrong"), "orders.id", "password authentication failed"),
        (&url.replace("postgres:", "mysql:"), "orders.id", "only PostgreSQL"),
    ] {
        home.run(&format!("supply orders --to {url} --column {column}")).fails(1, cause);
    }
    supply(&home, &url, "--stop").fails(1, "does not supply");
    assert_eq!((dump(), home.run("next orders").ok()), (before, "1".into()));

    supply(&home, &url, "").ok();
    for line in [
        "delete orders",
        "restart orders --allow-reuse",
        "alter orders --format A{n}",
        "alter orders --step 2",
        "alter orders --no-feeds",
    ] {
        home.run(line).fails(1, "supply --stop");
    }
    home.run("create other").ok();
    home.run(&format!("supply other --to {url} --column orders.id"))
        .fails(1, "is supplied from \"orders\" already");
}

#[test]
fn an_orm_that_takes_fifty_keys_on_either_side_of_a_value_stays_in_its_block() {
    for step in [1, 50] {
        let (home, database) =
            prepared(&format!("{ORDERS}; ALTER SEQUENCE orders_id_seq INCREMENT 50 RESTART 1001"));
        home.run(&format!("alter orders --step {step}")).ok();
        assert_eq!(insert(&database), 1_001);
        supply(&home, &database.url(), "").ok();
        let (first, [_, last]) = (insert(&database), fence(&database));
        let next: i64 = home.run("next orders").ok().parse().unwrap();
        assert!(first - 49 > 1_001 + 49 && last + 49 < next, "{first} {last} {next}");
    }
}

#[test]
fn an_open_transaction_keeps_no_insert_waiting_and_uses_up_no_block() {
    let (home, database) = prepared(ORDERS);
    let hold = "BEGIN; INSERT INTO orders DEFAULT VALUES; SELECT pg_sleep(600)";
    let _holder =
        Running::start(database.tool("psql").args(["-XqAt", "-c", hold]).stderr(std::process::Stdio::null()));
    let holder = eventually("it holds", || {
        Some(database.sql("SELECT pid FROM pg_stat_activity WHERE wait_event = 'PgSleep'"))
            .filter(|pid| !pid.is_empty())
    });
    under_load(&[&database], || {
        supply(&home, &database.url(), "").fails(1, "while a transaction that has drawn from it is open")
    });
    database.sql(&format!("SELECT pg_terminate_backend({holder})"));
    assert_eq!(home.run("next orders").ok(), "1");
    supply(&home, &database.url(), "").ok();
}

#[test]
fn the_only_user_is_handed_back_and_any_other_keeps_its_fence() {
    let (home, database) = prepared(ORDERS);
    let url = database.url();
    under_load(&[&database], || {
        supply(&home, &url, "").ok();
        assert!(supply(&home, &url, "--stop").err.contains("counts on by itself"));
    });
    assert!(fence(&database) == [1, i64::MAX] && insert(&database) > 100_000_000);
    home.run("next orders").fails(1, "paused");
    home.run("resume orders").fails(1, "counts on by itself");
    home.run("check orders").finds("still filled by its own sequence");

    supply(&home, &url, "").ok();
    let fenced = fence(&database);
    assert_eq!(home.run("next orders").ok(), (fenced[1] + 1).to_string());
    home.run("backup saved").ok();
    assert!(supply(&home, &url, "--stop").err.contains("keeps its block"));
    assert_eq!(fence(&database), fenced);
    home.run("delete orders").ok();
    home.run("restore saved").ok();
    assert!(!home.run("supplies orders").ok().contains("orders.id"));
}

#[test]
fn django_runs_on_it_unchanged() {
    let (home, database) = prepared("SELECT 1");
    let django = |prefix| {
        Ran::of(home.python_on("django_supplied.py").args([&*database.port().to_string(), prefix])).ok()
    };
    assert_eq!(django("before"), "1 2 3 4");
    home.run("next orders -n 1000").ok();
    home.run(&format!("supply orders --to {} --column auth_user.id", database.url())).ok();
    assert_eq!(django("after"), "1001 1002 1003 1004");
}
