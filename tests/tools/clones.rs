//! A database that was cloned or reloaded is noticed, and one that was only looked after is not stopped.

use std::fs::File;

use seqmark_tests::*;

/// A store in a database, with the sequence `a`, which has given 1.
struct Store(Sandbox, String);

impl Store {
    fn at(url: String) -> Store {
        let store = Store(Sandbox::default(), url);
        store.run("create a --block-size 1").ok();
        assert_eq!(store.next(), "1");
        store
    }

    fn run(&self, line: &str) -> Ran {
        self.0.run(&format!("{line} --store {}", self.1))
    }

    #[track_caller]
    fn next(&self) -> String {
        self.run("next a").ok()
    }

    /// Checks that it refuses, and gives its next ID after a recovery that moves nothing.
    #[track_caller]
    fn is_stopped(&self, cause: &str) -> String {
        self.run("next a").fails(1, cause);
        self.run("next a").fails(1, "run `seqmark recover`");
        self.run("recover --margin 0").ok();
        self.next()
    }
}

fn restart(database: &mut dyn DatabaseServer) {
    database.kill();
    database.revive();
}

#[test]
fn postgres_is_noticed_when_it_is_cloned_or_its_rows_are_loaded_back() {
    let database = Postgres::start(Sandbox::default(), &[]);
    let store = Store::at(database.url());
    database.sql("\\c postgres\nCREATE DATABASE clone TEMPLATE ids");
    let rows = Ran::of(database.tool("pg_dump").arg("--data-only")).ok();
    assert_eq!(store.next(), "2");
    let clone = Store(Sandbox::default(), database.url().replace("/ids", "/clone"));
    assert_eq!(clone.is_stopped("a copy in another database"), "2");
    database.sql(&format!("TRUNCATE {}; {rows}", seqmark_tables::TABLES.join(", ")));
    store.0.lose_witness();
    assert_eq!(store.is_stopped("its rows were loaded from a dump"), "2");
}

#[test]
fn postgres_goes_on_after_a_restart_and_any_upkeep() {
    let mut database = Postgres::start(Sandbox::default(), &[]);
    let store = Store::at(database.url());
    let upkeep = [
        "VACUUM FULL",
        "VACUUM FREEZE; VACUUM FULL",
        "CLUSTER seqmark_settings USING seqmark_settings_pkey",
        "REINDEX DATABASE ids; ANALYZE",
    ];
    for (statement, id) in upkeep.into_iter().zip(2..) {
        database.sql(statement);
        restart(&mut database);
        assert_eq!(store.next(), id.to_string(), "{statement}");
    }
}

/// A login that is no superuser, and may not call these functions.
fn without(database: &dyn DatabaseServer, functions: &str) -> String {
    database.sql(&format!(
        "CREATE USER hosted PASSWORD 's3cret'; GRANT ALL ON SCHEMA public TO hosted; REVOKE ALL ON FUNCTION {functions} FROM PUBLIC"
    ));
    database.url().replace("seqmark:", "hosted:")
}

#[test]
fn a_failover_is_noticed_whichever_functions_are_withheld() {
    for functions in ["pg_control_system", "pg_walfile_name", "pg_walfile_name, pg_control_checkpoint"] {
        let mut pair = Failover::start(false);
        let store = Store::at(without(&pair, functions));
        let caught_up = "SELECT replay_lsn = pg_current_wal_lsn() FROM pg_stat_replication";
        eventually("the standby has it", || (pair.sql(caught_up) == "t").then_some(()));
        pair.promote();
        assert_eq!(store.is_stopped("failed over"), "2", "{functions}");
    }
}

/// Neon shows its branch in this setting, and PostgreSQL lets anyone make one up.
#[test]
fn another_branch_is_noticed() {
    let database = Postgres::start(Sandbox::default(), &[]);
    let branch = |id| database.sql(&format!("ALTER DATABASE ids SET neon.timeline_id = '{id}'"));
    branch("main");
    let store = Store::at(database.url());
    branch("staging");
    assert_eq!(store.is_stopped("another branch"), "2");
}

#[test]
fn postgres_that_does_not_sync_is_stopped_by_a_restart() {
    let mut database = Postgres::start(Sandbox::default(), &["--fsync=off"]);
    let store = Store::at(database.url());
    assert_eq!(store.next(), "2");
    restart(&mut database);
    assert_eq!(store.is_stopped("fsync or full_page_writes off"), "3");
}

fn load(database: &MysqlServer, home: &Sandbox, dump: &str) {
    Ran::of(database.tool("mariadb").arg("ids").stdin(File::open(home.write("dump.sql", dump)).unwrap()))
        .ok();
}

fn is_noticed_when_a_dump_is_loaded_and_not_after_upkeep(mut database: MysqlServer) {
    let store = Store::at(database.url());
    let (tables, server) =
        (seqmark_tables::TABLES.join(", "), store.0.serve(&format!("--store {}", store.1)));
    server.await_vouching();
    let dump = Ran::of(database.tool("mariadb-dump").arg("ids")).ok();
    database
        .sql(&format!("OPTIMIZE TABLE {tables}; ANALYZE TABLE {tables}; ALTER TABLE seqmark_store FORCE"));
    assert_eq!((server.next("a"), store.next()), (2, "3".into()));
    load(&database, &store.0, &dump);
    assert_eq!(server.next_once_healed("a"), 4);
    drop(server);
    load(&database, &store.0, &dump);
    store.run("next a").fails(1, "loaded from a dump");
    load(&database, &store.0, &dump);
    store.run("recover --margin 0").ok();
    assert_eq!(store.next(), "5");
    load(&database, &store.0, &dump);
    store.0.lose_witness();
    assert_eq!(store.is_stopped("loaded from a dump"), "2");
    restart(&mut database);
    assert_eq!(store.next(), "3");
}

#[test]
fn mariadb_is_noticed_when_a_dump_is_loaded_and_not_after_upkeep() {
    is_noticed_when_a_dump_is_loaded_and_not_after_upkeep(MysqlServer::mariadb(Sandbox::default(), &[]));
}

#[test]
#[cfg_attr(not(feature = "mysql"), ignore = "MySQL is not installed")]
fn so_is_mysql() {
    is_noticed_when_a_dump_is_loaded_and_not_after_upkeep(crate::mysql(Sandbox::default(), &[]));
}

#[test]
fn a_dump_is_noticed_in_another_mariadb_with_the_same_server_id() {
    let [first, second] = [(); 2].map(|()| MysqlServer::mariadb(Sandbox::default(), &[]));
    let store = Store::at(first.url());
    load(&second, &store.0, &Ran::of(first.tool("mariadb-dump").arg("ids")).ok());
    assert_eq!(Store(Sandbox::default(), second.url()).is_stopped("loaded from a dump"), "2");
}

/// Has a database flush by itself only every so many seconds.
fn lax(database: &MysqlServer, seconds: u32) {
    database.sql(&format!(
        "SET GLOBAL innodb_flush_log_at_trx_commit = 0, GLOBAL innodb_flush_log_at_timeout = {seconds}"
    ));
}

/// Returns a store whose user may not flush the log.
fn keeps_what_was_shown_although_it_does_not_flush(database: &mut MysqlServer, seconds: u32) -> Store {
    let store = Store::at(database.url());
    database.sql("CREATE TABLE t (v INT); CREATE USER bare@'127.0.0.1' IDENTIFIED BY 's3cret'; GRANT ALL ON ids.* TO bare@'127.0.0.1'");
    store.0.run(&format!("create c --counter {} --holds next --table t --column v", store.1)).ok();
    lax(database, seconds);
    assert_eq!(["2", "3"], [store.next(), store.next()]);
    restart(database);
    lax(database, seconds);
    assert_eq!(["1", "2"], [(); 2].map(|()| store.0.run("next c").ok()));
    restart(database);
    assert_eq!([store.next(), store.0.run("next c").ok()], ["4", "3"]);
    Store(Sandbox::default(), store.1.replace("seqmark:", "bare:"))
}

#[test]
fn mariadb_keeps_what_was_shown_although_it_does_not_flush() {
    let mut database = MysqlServer::mariadb(Sandbox::default(), &[]);
    let bare = keeps_what_was_shown_although_it_does_not_flush(&mut database, 1);
    lax(&database, 1);
    assert_eq!(bare.next(), "5");
    restart(&mut database);
    assert_eq!(bare.next(), "6");
}

#[test]
#[cfg_attr(not(feature = "mysql"), ignore = "MySQL is not installed")]
fn so_does_mysql() {
    let mut database = crate::mysql(Sandbox::default(), &[]);
    let bare = keeps_what_was_shown_although_it_does_not_flush(&mut database, 2_700);
    lax(&database, 2_700);
    bare.run("next a").fails(1, "grant its user RELOAD");
}

#[test]
fn nothing_is_issued_while_semi_synchronous_replication_has_timed_out() {
    let primary = MysqlServer::mariadb(Sandbox::default(), &["--log-bin", "--sync-binlog=1"]);
    let store = Store::at(primary.url());
    store.run("replication synchronous").fails(1, "semi-synchronous replication is off");
    let replica =
        MysqlServer::mariadb(Sandbox::default(), &["--server-id=2", "--rpl-semi-sync-slave-enabled"]);
    let link = Relay::to(&primary.address());
    primary.sql("SET GLOBAL rpl_semi_sync_master_enabled = ON");
    replica.sql(&format!(
        "CHANGE MASTER TO MASTER_HOST = '127.0.0.1', MASTER_PORT = {}, MASTER_USER = 'seqmark', MASTER_PASSWORD = 's3cret'; START SLAVE IO_THREAD",
        link.port()
    ));
    eventually("it is declared", || (store.run("replication synchronous").status == Some(0)).then_some(()));
    let server = store.0.serve(&format!("--store {}", store.1));
    assert_eq!(server.next("a"), 2);
    link.inject(|_| Fault::Hang);
    primary.sql("SET GLOBAL rpl_semi_sync_master_timeout = 100");
    assert!(server.call("POST /v1/sequences/a/next", "").refused(503, "unavailable").contains("timed out"));
    store.run("next a").fails(1, "timed out");
    store.run("replication asynchronous").ok();
    assert!(store.next().parse::<i64>().unwrap() > 2);
}

#[test]
fn postgres_issues_nothing_once_its_synchronous_standby_is_given_up() {
    let pair = Failover::start(true);
    let store = Store::at(pair.url());
    store.run("replication synchronous").ok();
    assert_eq!(store.next(), "2");
    pair.sql("ALTER SYSTEM RESET synchronous_standby_names; SELECT pg_reload_conf()");
    eventually("it is given up", || pair.sql("SHOW synchronous_standby_names").is_empty().then_some(()));
    store.run("next a").fails(1, "synchronous_standby_names is empty");
}
