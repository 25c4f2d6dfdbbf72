//! Servers heal their store after a failover of PostgreSQL, or wait and say for whom.

use seqmark_tests::*;
use serde_json::Value;

struct Site {
    pair: Failover,
    /// A laptop, and the machines of the servers.
    machines: [Sandbox; 3],
}

impl Site {
    fn start() -> (Site, [Served; 2]) {
        let site = Site { pair: Failover::start(false), machines: Default::default() };
        for line in ["create a --block-size 1", "create inv --ledger"] {
            site.run(line).ok();
        }
        let servers = [1, 2].map(|machine| site.serve(machine));
        site.wait_for_roll(2);
        (site, servers)
    }

    fn serve(&self, machine: usize) -> Served {
        self.machines[machine].serve(&format!("--store {}", self.pair.url()))
    }

    fn run(&self, line: &str) -> Ran {
        self.machines[0].run(&format!("{line} --store {}", self.pair.url()))
    }

    /// Until it has only so many machines, and each has a server.
    fn wait_for_roll(&self, count: usize) {
        eventually("the others have been taken over", || {
            let roll: Value = serde_json::from_str(&self.run("witness list --json").ok()).unwrap();
            let machines = roll["machines"].as_array().unwrap();
            (machines.len() == count && machines.iter().all(|each| each["server"] == true)).then_some(())
        });
    }

    fn let_the_standby_catch_up(&self) {
        let caught_up = "SELECT replay_lsn = pg_current_wal_lsn() FROM pg_stat_replication";
        eventually("the standby has it", || (self.pair.sql(caught_up) == "t").then_some(()));
    }
}

fn number(server: &Served, key: &str) -> Value {
    server.call("POST /v1/sequences/inv/number", &format!(r#"{{"key": "{key}"}}"#)).json(200)["number"].take()
}

fn first_after_healing(server: &Served) -> i64 {
    let is_healed = |status: &Value| status["gone_back"].is_null() && !status["healed"].is_null();
    let status = || Some(server.call("GET /v1/store", "")).filter(|reply| reply.status == 200);
    eventually("it is healed", || status().map(|reply| reply.json(200)).filter(is_healed));
    server.next("a")
}

#[test]
fn a_lagging_standby_and_a_switchover_are_healed_with_nothing_lost_or_skipped() {
    for lags in [true, false] {
        let (mut site, servers) = Site::start();
        site.let_the_standby_catch_up();
        if lags {
            site.pair.stall();
        }
        assert_eq!([servers[0].next("a"), servers[1].next("a")], [1, 2]);
        assert_eq!([number(&servers[0], "x"), number(&servers[1], "y")], ["1", "2"]);
        assert_eq!(
            [site.run("next inv --key z").ok(), site.run("next made --create -n 2").ok()],
            ["3", "1\n2"]
        );
        site.wait_for_roll(2);
        if !lags {
            site.let_the_standby_catch_up();
        }
        site.pair.promote();
        assert_eq!(first_after_healing(&servers[1]), 3);
        assert_eq!(["x", "y", "z", "new"].map(|key| number(&servers[1], key)), ["1", "2", "3", "4"]);
        assert_eq!(site.run("next made").ok(), "3");
        assert!(site.run("audit --action heal").ok().contains("server"));
        assert!(site.run("status").ok().contains("since its database has failed over"));
        assert!(
            servers[0].call("GET /metrics", "").text.contains("\nseqmark_store_healed_timestamp_seconds 1")
        );
    }
}

#[test]
fn a_pod_that_was_replaced_holds_nothing_up() {
    let (mut site, [kept, mut replaced]) = Site::start();
    site.let_the_standby_catch_up();
    site.pair.stall();
    assert_eq!((replaced.next("a"), number(&replaced, "x")), (1, "1".into()));
    replaced.process.signal("TERM");
    replaced.process.0.wait().unwrap();
    site.machines[2].lose_witness();
    let new = site.serve(2);
    assert_eq!(new.next("a"), 2);
    site.wait_for_roll(2);
    site.pair.promote();
    assert_eq!(
        (first_after_healing(&kept), number(&new, "y"), number(&new, "x")),
        (3, "2".into(), "1".into())
    );
}

#[test]
fn a_server_waits_for_one_that_is_away_and_says_so() {
    let (mut site, [waiting, away]) = Site::start();
    site.let_the_standby_catch_up();
    site.pair.stall();
    assert_eq!(away.next("a"), 1);
    away.process.signal("STOP");
    site.pair.promote();
    eventually("it says for whom", || waiting.log().contains("is waiting for the witness of").then_some(()));
    waiting.call("POST /v1/sequences/a/next", "").refused(409, "store-rewound");
    away.process.signal("CONT");
    assert_eq!(first_after_healing(&waiting), 2);
}

#[test]
fn with_no_server_the_operator_vouches_for_the_list_of_machines() {
    let mut site = Site { pair: Failover::start(false), machines: Default::default() };
    site.run("create a").ok();
    site.let_the_standby_catch_up();
    site.pair.stall();
    site.run("next a -n 5").ok();
    site.pair.promote();
    site.run("recover").fails(1, "No server can vouch");
    site.run("recover --margin 0").ok();
    assert_eq!(site.run("next a").ok(), "6");
}

#[test]
fn a_deleted_store_is_remembered_at_each_address_by_which_it_was_used() {
    let (database, home) = (Postgres::start(Sandbox::default(), &[]), Sandbox::default());
    let urls = [database.url(), database.url().replace("127.0.0.1", "localhost")];
    let next = |url: &String| home.run(&format!("next a --create --store {url}"));
    assert_eq!(urls.each_ref().map(|url| next(url).ok()), ["1", "2"]);
    database.sql(&format!("DROP TABLE {}", seqmark_tables::TABLES.join(", ")));
    urls.iter().for_each(|url| next(url).fails(1, "which is gone"));
}
