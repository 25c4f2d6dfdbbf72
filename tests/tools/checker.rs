//! Short runs of the checker, with fixed seeds. `tests/check` makes long ones.

use seqmark_tests::checker::{Plan, Totals};
use seqmark_tests::{DatabaseServer, Failover, Galera, MysqlServer, Postgres, Sandbox};

fn check(plan: Plan, database: Option<Box<dyn DatabaseServer>>) {
    let mut totals = Totals::default();
    plan.run(database, &mut totals).unwrap_or_else(|breach| panic!("{breach}"));
    println!("{totals}");
}

fn postgres() -> Option<Box<dyn DatabaseServer>> {
    Some(Box::new(Postgres::start(Sandbox::default(), &[])))
}

#[test]
fn on_sqlite() {
    [1, 2].into_iter().for_each(|seed| check(Plan::new(seed, 15), None));
}

#[test]
fn on_postgres() {
    [3, 6].into_iter().for_each(|seed| check(Plan::new(seed, 15), postgres()));
}

#[test]
fn on_mariadb() {
    for seed in [4, 13] {
        check(Plan::new(seed, 15), Some(Box::new(MysqlServer::mariadb(Sandbox::default(), &[]))));
    }
}

#[test]
fn on_galera() {
    check(Plan::new(8, 20), Some(Box::new(Galera::start())));
}

#[test]
fn across_the_promotion_of_a_synchronous_and_of_a_lagging_standby() {
    [true, false]
        .into_iter()
        .for_each(|is_synchronous| check(Plan::new(9, 15), Some(Box::new(Failover::start(is_synchronous)))));
}

#[test]
fn five_hundred_changes_to_counters_under_load_repeat_nothing() {
    let quota = (&["attach a counter", "give up a counter"][..], 500);
    check(Plan { kinds: "roaming", quota, ..Plan::new(5, 20) }, postgres());
}

#[test]
fn servers_whose_clocks_straddle_midnight_repeat_no_number() {
    check(Plan { kinds: "daily", quota: (&["straddle midnight"], 12), ..Plan::new(11, 20) }, postgres());
}
