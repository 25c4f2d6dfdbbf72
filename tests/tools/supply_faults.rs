//! What can happen to a supplied database, or to the store that supplies it.

use std::fs;

use seqmark_tests::{DatabaseServer, Failover, Fault, Postgres, Relay, Sandbox, eventually};

use crate::supply::{ORDERS, fence, insert, prepared, supply};

fn is_dry(database: &dyn DatabaseServer) -> bool {
    database.try_sql("INSERT INTO orders DEFAULT VALUES").err.contains("reached maximum value")
}

#[test]
fn it_fails_closed_and_is_moved_on_afterwards() {
    let (home, database) = prepared(ORDERS);
    let stock = || supply(&home, &database.url(), "");
    stock().ok();
    assert!(database.try_sql("SELECT setval('orders_id_seq', 100000001)").err.contains("out of bounds"));
    database.sql("TRUNCATE orders RESTART IDENTITY");
    assert!(insert(&database) == 100_000_000 && is_dry(&database));
    home.run("pause orders").ok();
    stock().fails(1, "paused");
    assert!(home.run("supplies").ok().contains(" dry "));
    home.run("resume orders").ok();
    stock().ok();
    assert_eq!([insert(&database), insert(&database)], [100_000_001, 100_000_002]);

    stock().ok();
    database.sql("DELETE FROM orders; SELECT setval('orders_id_seq', 100000001)");
    assert!(stock().err.contains("may have given keys from 100000001 to 100000001 twice"));
    assert_eq!(insert(&database), 200_000_001);

    database.sql("ALTER SEQUENCE orders_id_seq NO MAXVALUE RESTART 900000000");
    home.run("check").finds("still filled from elsewhere");
    stock().ok();
    assert_eq!(fence(&database), [900_000_000, 999_999_999]);
}

#[test]
fn a_key_that_is_loaded_into_a_supplys_block_is_found_and_passed() {
    let (home, database) = prepared(ORDERS);
    supply(&home, &database.url(), "").ok();
    insert(&database);
    home.run("check").ok();
    database.sql("INSERT INTO orders VALUES (70)");
    home.run("check").finds("advance orders --past 70");
    home.run("advance orders --past 70").ok();
    supply(&home, &database.url(), "").ok();
    assert!(insert(&database) > 70 && home.run("check").ok().contains("safe"));
}

#[test]
fn a_shard_that_fails_over_is_moved_at_once_and_its_doubtful_keys_are_told() {
    let (home, mut pair) = (Sandbox::default(), Failover::start(false));
    pair.sql(ORDERS);
    home.run("create orders").ok();
    supply(&home, &pair.url(), "").ok();
    insert(&pair);
    let caught_up = "SELECT replay_lsn = pg_current_wal_lsn() FROM pg_stat_replication";
    eventually("the standby has it", || (pair.sql(caught_up) == "t").then_some(()));
    pair.stall();
    pair.sql("INSERT INTO orders SELECT FROM generate_series(1, 500)");
    // It loses a whole move too.
    home.run("advance orders --past 600").ok();
    supply(&home, &pair.url(), "").ok();
    let lost = insert(&pair);
    pair.promote();
    let twice = insert(&pair);
    let server = home.serve("");
    eventually("it is moved", || (fence(&pair)[0] > lost).then_some(()));
    let told = eventually("it is told", || Some(home.run("supplies").err).filter(|told| !told.is_empty()));
    assert!(twice < lost && told.contains(&format!("keys from 1 to {twice} twice")), "{told}");
    eventually("it is in the metrics", || {
        server.call("GET /metrics", "").text.find("seqmark_supply_went_back_timestamp_seconds{")
    });
}

#[test]
fn a_full_copy_of_a_shard_gets_a_block_of_its_own() {
    let (home, original) = prepared(ORDERS);
    supply(&home, &original.url(), "").ok();
    insert(&original);
    let copy = Postgres::standby_of(original.port());
    supply(&home, &copy.url(), "").fails(1, "is a standby");
    copy.sql("SELECT pg_promote()");
    let copied = insert(&copy);
    supply(&home, &copy.url(), "").ok();
    let ([own, theirs], [_, last]) = ([insert(&original), insert(&copy)], fence(&copy));
    assert!(theirs > 100_000_000 && own > last, "{copied} {own} {theirs}");
}

#[test]
fn a_block_whose_move_was_not_confirmed_is_never_given_again() {
    let (home, database) = prepared(ORDERS);
    let relay = Relay::to(&database.address());
    let url = database.url_through(&relay.address) + "?sslmode=disable";
    supply(&home, &url, "").ok();
    database.sql("SELECT setval('orders_id_seq', 99999999)");
    relay.inject(|request| {
        if request.windows(6).any(|word| word == b"setval") { Fault::LoseReply } else { Fault::None }
    });
    assert_eq!(supply(&home, &url, "").status, Some(1));
    relay.inject(|_| Fault::None);
    eventually("it has been moved all the same", || (fence(&database)[0] == 100_000_001).then_some(()));
    supply(&home, &url, "").ok();
    assert_eq!(insert(&database), 200_000_001);
}

#[test]
fn a_store_that_goes_back_gives_no_supplys_block_again() {
    for has_witness in [true, false] {
        let (home, mut database) = prepared(ORDERS);
        let url = database.url();
        supply(&home, &url, "").ok();
        fs::copy(home.store(), home.path("old")).unwrap();
        database.sql("SELECT setval('orders_id_seq', 99999999)");
        supply(&home, &url, "").ok();
        fs::rename(home.path("old"), home.store()).unwrap();
        if has_witness {
            home.run("recover").ok();
            assert_eq!(home.run("next orders").ok(), "200000001");
        } else {
            home.lose_witness();
            database.kill();
            assert!(home.run("recover --margin 5").err.contains("whose supply could not be read"));
            home.run("resume orders").fails(1, "no margin covers it");
            database.revive();
            home.run("recover --margin 5").ok();
            home.run("resume orders").ok();
            assert_eq!(home.run("next orders").ok(), "200000006");
        }
        supply(&home, &url, "").ok();
        assert_eq!(insert(&database) == 100_000_001, has_witness);
    }
}

#[test]
fn a_database_that_cannot_be_handed_back_stays_supplied_unless_it_is_gone() {
    let (home, mut database) = prepared(ORDERS);
    let url = database.url();
    supply(&home, &url, "").ok();
    database.kill();
    supply(&home, &url, "--stop").fails(1, "is still supplied");
    assert!(home.run("supplies").ok().contains("orders.id"));
    supply(&home, &url, "--stop --gone").ok();
    assert!(!home.run("supplies").ok().contains("orders.id"));
    assert_eq!(home.run("next orders").ok(), "100000001");
}

#[test]
fn a_copy_for_staging_leaves_the_originals_supplies_alone() {
    let (home, database) = prepared(ORDERS);
    supply(&home, &database.url(), "").ok();
    fs::copy(home.store(), home.path("staging.db")).unwrap();
    home.run("recover --as-copy --store staging.db").ok();
    database.sql("SELECT setval('orders_id_seq', 100000000)");
    let _staging = home.serve("--store staging.db");
    std::thread::sleep(std::time::Duration::from_secs(3));
    assert!(is_dry(&database) && home.run("supplies --store staging.db").err.contains("another store's"));
    supply(&home, &database.url(), "--stop --store staging.db").ok();
    assert_eq!(fence(&database), [1, 100_000_000]);
}
