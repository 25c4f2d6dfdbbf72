//! A reply waits for the disk, and for any synchronous replica, on every path. Seqmark says which
//! settings make that slow, or make it stop after a crash.

use std::process::Stdio;

use seqmark_tests::*;

/// A sequence on each path that ends in a PostgreSQL database, with the options that reach it.
fn on_each_path(home: &Sandbox, database: &Postgres, url: &str) -> [String; 3] {
    database.sql("CREATE TABLE cell (v BIGINT); CREATE SEQUENCE native");
    home.run(&format!("create stored --store {url}")).ok();
    home.run(&format!("create cell --counter {url} --holds next --table cell --column v")).ok();
    home.run(&format!("create native --counter {url} --holds native --table native")).ok();
    [format!("stored --store {url}"), "cell".into(), "native".into()]
}

/// Draws from a sequence in a transaction that stays open, so that its log record is not flushed.
fn hold_a_nextval(database: &Postgres) -> Running {
    let script = ["-c", "BEGIN", "-c", "SELECT nextval('native')", "-c", "SELECT pg_sleep(600)"];
    let holder =
        Running::start(database.tool("psql").args(script).stdout(Stdio::null()).stderr(Stdio::null()));
    eventually("it holds one", || (waiting_for(database, "PgSleep") == 1).then_some(()));
    holder
}

fn waiting_for(database: &Postgres, event: &str) -> usize {
    database
        .sql(&format!("SELECT count(*) FROM pg_stat_activity WHERE wait_event = '{event}'"))
        .parse()
        .unwrap()
}

fn require_a_standby(database: &Postgres) {
    database.sql("ALTER SYSTEM SET synchronous_standby_names = '*'; SELECT pg_reload_conf()");
    eventually("it is required", || (database.sql("SHOW synchronous_standby_names") == "*").then_some(()));
}

/// Starts a draw on each path, and returns once each waits for the standby or has ended.
fn stalled_draws(home: &Sandbox, database: &Postgres, paths: &[String; 3]) -> [Running; 3] {
    let mut draws = paths.each_ref().map(|path| home.start(&format!("next {path} -n 5")));
    eventually("they wait", || {
        let ended = draws.iter_mut().filter_map(|draw| draw.0.try_wait().unwrap()).count();
        (ended + waiting_for(database, "SyncRep") >= paths.len()).then_some(())
    });
    draws
}

#[test]
fn no_id_is_shown_that_a_promoted_standby_lacks() {
    let (home, mut primary) =
        (Sandbox::default(), Postgres::start(Sandbox::default(), &["--synchronous-commit=local"]));
    let (replication, front) = (Relay::to(&primary.address()), Relay::to(&primary.address()));
    let standby = Postgres::standby_of(replication.port());
    let paths = on_each_path(&home, &primary, &primary.url_through(&front.address));
    let warned = home.run(&format!("alter native --counter {} --holds native --table native", primary.url()));
    assert!(warned.err.contains("synchronous_standby_names is empty"), "{warned:?}");
    require_a_standby(&primary);
    home.run(&format!("replication synchronous --store {}", primary.url())).ok();
    assert_eq!(paths.each_ref().map(|path| home.run(&format!("next {path}")).ok()), ["1", "1", "1"]);
    let standby_first = primary.url_through(&format!("{},{}", standby.address(), primary.address()));
    home.run(&format!("create written --store {standby_first}")).ok();

    replication.inject(|_| Fault::LoseRequest);
    primary.sql("SELECT pg_terminate_backend(pid) FROM pg_stat_replication; CHECKPOINT");
    let _holder = hold_a_nextval(&primary);
    let draws = stalled_draws(&home, &primary, &paths);
    primary.kill();
    draws.into_iter().for_each(|draw| draw.finish().fails(1, "error (unavailable)"));

    // With both hosts in its URL, a program finds the one that can be written.
    standby.sql("SELECT pg_promote()");
    let both = primary.url_through(&format!("{},{}", primary.address(), standby.address()));
    home.run(&format!("next stored --store {both}")).fails(1, "synchronous_standby_names is empty");
    home.run(&format!("replication asynchronous --store {both}")).ok();
    assert_eq!(home.run(&format!("next stored --store {both}")).ok(), "2");
    assert_eq!(standby.sql("SELECT v FROM cell; SELECT nextval('native') > 1"), "2\nt");
}

#[test]
fn a_wait_for_the_standby_that_is_cancelled_shows_no_id() {
    let options = ["--synchronous-commit=local", "--client-min-messages=error"];
    let (home, database) = (Sandbox::default(), Postgres::start(Sandbox::default(), &options));
    let paths = on_each_path(&home, &database, &database.url());
    require_a_standby(&database);
    let mut draws = stalled_draws(&home, &database, &paths);
    // A native counter's draw commits twice, and each commit waits.
    eventually("they end", || {
        database.sql("SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'SyncRep'");
        draws.iter_mut().all(|draw| draw.0.try_wait().unwrap().is_some()).then_some(())
    });
    draws.into_iter().for_each(|draw| draw.finish().fails(1, "standby was cancelled"));
}

#[test]
fn a_crash_of_postgres_loses_nothing_that_was_shown() {
    let options = ["--synchronous-commit=off", "--wal-writer-delay=10s", "--bgwriter-delay=10s"];
    let (home, mut database) = (Sandbox::default(), Postgres::start(Sandbox::default(), &options));
    let paths = on_each_path(&home, &database, &database.url());
    let readings = [
        "SELECT substring(entry, 'tidemark.:([0-9]+)') FROM seqmark_sequences",
        "SELECT v - 1 FROM cell",
        "SELECT nextval('native') - 1",
    ];
    for (path, reading) in paths.iter().zip(readings) {
        database.sql("CHECKPOINT");
        let _holder = hold_a_nextval(&database);
        let shown: i64 = home.run(&format!("next {path}")).ok().parse().unwrap();
        database.kill();
        database.revive();
        assert!(database.sql(reading).parse::<i64>().unwrap() >= shown, "{path}");
    }
}

#[test]
fn through_pgbouncer_each_transaction_is_durable_and_leaves_nothing_behind() {
    let (home, database) =
        (Sandbox::default(), Postgres::start(Sandbox::default(), &["--synchronous-commit=off"]));
    let (_pooler, url) = database.pooler();
    let neighbour =
        |statement: &str| Ran::of(database.tool("psql").args(["-XqAt", &url, "-c", statement])).ok();
    let paths = on_each_path(&home, &database, &url);
    let left = "SELECT current_setting('synchronous_commit'), current_setting('lock_timeout'), count(*) FROM pg_locks WHERE locktype = 'advisory'";
    assert_eq!(neighbour(left), "off|0|0");
    database.sql(
        "CREATE FUNCTION insist() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
           IF current_setting('synchronous_commit') <> 'on' THEN RAISE 'not durable'; END IF; RETURN NULL; END $$;
         CREATE TRIGGER insist AFTER INSERT OR UPDATE ON seqmark_sequences EXECUTE FUNCTION insist();
         CREATE TRIGGER insist AFTER INSERT OR UPDATE ON cell EXECUTE FUNCTION insist()",
    );
    let servers = [home.serve(&format!("--store {url}")), home.serve("")];
    for round in 1..=3 {
        let drawn = [(0, "stored"), (1, "cell"), (1, "native")].map(|(place, sequence)| {
            neighbour("RESET ALL");
            servers[place].call(&format!("POST /v1/sequences/{sequence}/reserve"), r#"{"need": 1}"#).json(200)
                ["block"]["first"]
                .take()
        });
        assert_eq!(drawn, [(); 3].map(|()| round.to_string()), "{paths:?}");
    }
}

#[test]
fn a_crash_of_mariadb_loses_no_nextval_whatever_its_user_may_do() {
    let home = Sandbox::default();
    let mut database = MysqlServer::mariadb(Sandbox::default(), &["--innodb-flush-log-at-timeout=2700"]);
    for (user, grant) in [
        ("flusher", "RELOAD ON *.*"),
        ("writer", "CREATE, SELECT, INSERT, UPDATE ON ids.seqmark_flush"),
        ("bare", "USAGE ON *.*"),
    ] {
        let login = format!("{user}@'127.0.0.1'");
        database.sql(&format!(
            "CREATE SEQUENCE {user}; CREATE USER {login} IDENTIFIED BY 's3cret'; GRANT SELECT, INSERT ON {user} TO {login}; GRANT {grant} TO {login}"
        ));
        let url = database.url().replace("seqmark:", &format!("{user}:"));
        if user == "bare" {
            database.sql("SET GLOBAL innodb_flush_log_at_timeout = 1");
        }
        home.run(&format!("create {user} --counter {url} --holds native --table {user}")).ok();
        assert_eq!(home.run(&format!("next {user} -n 3")).ok(), "1\n2\n3");
        database.kill();
        database.revive();
        assert_eq!(database.sql(&format!("SELECT NEXTVAL({user}) > 3")), "1", "{user}");
    }
}

#[test]
fn a_cached_nextval_waits_for_a_semi_synchronous_replica() {
    let (home, database) =
        (Sandbox::default(), MysqlServer::mariadb(Sandbox::default(), &["--log-bin", "--sync-binlog=1"]));
    database.sql("CREATE SEQUENCE s; SELECT NEXTVAL(s)");
    let attach = format!("--counter {} --holds native --table s", database.url());
    database.sql("SET GLOBAL rpl_semi_sync_master_timeout = 1, GLOBAL rpl_semi_sync_master_enabled = ON");
    assert!(home.run(&format!("create s {attach}")).err.contains("rpl_semi_sync_master_timeout is under"));
    database.sql(
        "SET GLOBAL rpl_semi_sync_master_enabled = OFF, GLOBAL rpl_semi_sync_master_timeout = 4294967295",
    );
    database.sql("SET GLOBAL rpl_semi_sync_master_enabled = ON");
    let mut draw = home.start("next s");
    eventually("it waits", || {
        assert_eq!(draw.0.try_wait().unwrap(), None, "it did not wait");
        (database
            .sql("SELECT count(*) FROM information_schema.processlist WHERE state LIKE '%semi-sync ACK%'")
            == "1")
            .then_some(())
    });
    database.sql("SET GLOBAL rpl_semi_sync_master_enabled = OFF");
    assert_eq!(draw.finish().ok(), "2");
}

/// Each counter's risk is told to whoever attaches it, and at a server's start.
fn check_warnings(database: &dyn DatabaseServer, cases: &[(&str, &str)]) {
    let home = Sandbox::default();
    for (place, (counter, risk)) in cases.iter().enumerate() {
        let created = home.run(&format!("create s{place} --counter {} {counter}", database.url()));
        assert!(created.status == Some(0) && created.err.contains(risk), "{risk}: {created:?}");
    }
    let server = home.serve("");
    eventually("each is logged", || cases.iter().all(|(_, risk)| server.log().contains(risk)).then_some(()));
}

#[test]
fn a_counter_on_postgres_that_can_lose_commits_is_warned_of() {
    let database = Postgres::start(Sandbox::default(), &["--full-page-writes=off"]);
    database.sql("CREATE UNLOGGED SEQUENCE q; CREATE SCHEMA s; CREATE UNLOGGED TABLE s.t (v INT); CREATE TABLE u (v INT)");
    check_warnings(
        &database,
        &[
            ("--holds native --table q", "q is UNLOGGED"),
            ("--holds next --schema s --table t --column v", "t is UNLOGGED"),
            ("--holds next --table u --column v", "full_page_writes is off"),
        ],
    );
    let (home, store) = (Sandbox::default(), format!("--store {}", database.url()));
    assert!(home.run(&format!("create a {store}")).err.contains("full_page_writes is off"));
    database.sql("ALTER TABLE seqmark_sequences SET UNLOGGED");
    assert!(home.serve(&store).log().contains("seqmark_sequences is UNLOGGED"));
}

#[test]
fn a_counter_on_mariadb_that_can_lose_commits_is_warned_of() {
    let database = MysqlServer::mariadb(Sandbox::default(), &["--innodb-flush-log-at-trx-commit=0"]);
    database.sql("CREATE SEQUENCE q ENGINE = Aria; CREATE TABLE t (v INT)");
    let attach = format!("create q --counter {} --holds native --table q", database.url());
    Sandbox::default().run(&attach).fails(1, "ENGINE = InnoDB");
    check_warnings(
        &database,
        &[("--holds next --table t --column v", "innodb_flush_log_at_trx_commit is not 1")],
    );
}

#[test]
fn a_store_on_mariadb_is_warned_of_an_asynchronous_replica_and_refuses_another_engine() {
    let primary = MysqlServer::mariadb(Sandbox::default(), &["--log-bin", "--sync-binlog=1"]);
    let (home, store) = (Sandbox::default(), format!("--store {}", primary.url()));
    assert!(!home.run(&format!("create a {store}")).err.contains("asynchronous"));
    let replica = MysqlServer::mariadb(Sandbox::default(), &["--server-id=2"]);
    replica.sql(&format!(
        "CHANGE MASTER TO MASTER_HOST = '127.0.0.1', MASTER_PORT = {}, MASTER_USER = 'seqmark', MASTER_PASSWORD = 's3cret'; START SLAVE IO_THREAD",
        primary.port()
    ));
    eventually("it is connected", || (!primary.sql("SHOW SLAVE HOSTS").is_empty()).then_some(()));
    assert!(home.serve(&store).log().contains("rpl_semi_sync_master_enabled is off"));
    primary.sql("ALTER TABLE seqmark_sequences ENGINE = Aria");
    home.run(&format!("next a {store}")).fails(1, "ALTER TABLE seqmark_sequences ENGINE = InnoDB");
}

#[test]
#[cfg_attr(not(feature = "mysql"), ignore = "MySQL is not installed")]
fn a_counter_on_mysql_is_warned_of_a_semi_synchronous_time_out() {
    let database = crate::mysql(Sandbox::default(), &[]);
    database.sql(
        "CREATE TABLE t (v INT); INSTALL PLUGIN rpl_semi_sync_source SONAME 'semisync_source.so';
         SET GLOBAL rpl_semi_sync_source_timeout = 1, GLOBAL rpl_semi_sync_source_enabled = ON",
    );
    check_warnings(
        &database,
        &[("--holds next --table t --column v", "rpl_semi_sync_source_timeout is under")],
    );
}

/// A kill keeps what is in the system's cache, so only the calls themselves show that a file is synced.
#[test]
fn a_file_is_synced_after_its_last_write_and_before_an_id_is_printed() {
    let home = Sandbox::default();
    let counter = home.path("counter.db");
    rusqlite::Connection::open(&counter)
        .unwrap()
        .execute_batch("PRAGMA journal_mode = WAL; CREATE TABLE t (v)")
        .unwrap();
    home.run(&format!("create counted --counter {} --holds next --table t --column v", counter.display()))
        .ok();
    home.run("create stored").ok();
    // Held open, since the last to close a file would sync it anyway.
    let (_store, held) = (home.database(), rusqlite::Connection::open(&counter).unwrap());
    held.execute_batch("SELECT * FROM t").unwrap();
    std::fs::create_dir(home.path("ids")).unwrap();
    let (seqmark, component) = (program("seqmark"), in_repository("guest/dist/seqmark-file.wasm"));
    for (line, file, written) in [
        (format!("{} next stored", seqmark.display()), "seqmark.db-wal", "pwrite64"),
        (format!("{} next counted", seqmark.display()), "counter.db-wal", "pwrite64"),
        (format!("wasmtime run --dir ids {} next a --create", component.display()), "/seq-", "rename"),
    ] {
        let trace = ["-f", "-y", "-o", "trace", "-e", "trace=/write|sync|rename"];
        assert_eq!(Ran::of(home.command("strace").args(trace).args(line.split(' '))).ok(), "1");
        let trace = home.read("trace");
        let before: Vec<_> = trace
            .lines()
            .take_while(|call| !call.contains("write(1<"))
            .filter(|call| call.contains(file))
            .collect();
        let last = |name: &str| before.iter().rposition(|call| call.contains(name));
        assert!(last(written).is_some() && last("sync(") > last(written), "{line}: {before:#?}");
    }
}
