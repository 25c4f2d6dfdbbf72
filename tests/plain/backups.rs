//! `seqmark backup` and `seqmark restore`.

use seqmark_tests::{ADMIN_TOKEN, Ran, Sandbox};

#[test]
fn a_restore_over_the_live_store_brings_back_what_was_deleted_and_moves_nothing_back() {
    let home = Sandbox::default();
    let server = home.serve("");
    for line in [
        "create orders --block-size 1",
        "create gone --step 5",
        "token create old --role viewer",
        "backup saved",
    ] {
        home.run(line).ok();
    }
    assert_eq!([server.next("orders"), server.next("orders"), server.next("gone")], [1, 2, 1]);
    home.run("delete gone").ok();
    home.run("token revoke old").ok();
    assert_eq!(home.run("restore saved").ok(), "Sequences added: 1. Advanced: 0. As far on already: 1.");
    assert_eq!((server.next("orders"), home.run("next gone").ok()), (3, "6".into()));
    assert!(!home.run("token list").ok().contains("old"));
}

#[test]
fn a_lost_store_needs_a_margin_and_comes_back_with_autocreate_off() {
    let home = Sandbox::without_witness();
    for line in
        ["next orders --create -n 50", "autocreate on *", "token create etl --role viewer", "backup saved"]
    {
        home.run(line).ok();
    }
    home.run("restore saved --store new.db").fails(1, "--margin");
    home.run("next orders --store new.db").fails(1, "store-rewound");
    for _ in 0..2 {
        home.run("restore saved --store new.db --margin 1,000").ok();
    }
    assert_eq!(home.run("next orders --store new.db").ok(), "1051");
    home.run("next made-since --store new.db").fails(1, "error (not-found)");
    assert!(home.run("token list --store new.db").ok().contains("etl"));
    assert!(home.run("audit --store new.db").ok().contains("create-token"));

    // A server that was started on nothing has another store, which cannot vouch for the old one.
    let server = home.serve_new("fresh.db");
    let restore = |more: &str| {
        Ran::of(
            home.seqmark(&format!("restore saved --store {} {more}", server.url))
                .env("SEQMARK_TOKEN", ADMIN_TOKEN),
        )
    };
    server.create(r#"{"name": "orders", "block_size": 1000}"#);
    home.run("autocreate on mine.* --store fresh.db").ok();
    assert_eq!(server.next("orders"), 1);
    restore("").fails(1, "--margin");
    restore("--margin 10").ok();
    assert_eq!(server.next("orders"), 1_001, "the held block was behind the backup");
    let rules = home.run("autocreate --store fresh.db").ok();
    assert!(rules.contains("mine.*") && !rules.contains(" on "), "{rules}");
}

#[test]
fn a_store_that_is_behind_a_backup_of_itself_needs_a_margin_too() {
    for later in ["next new --create -n 3", "next old -n 500"] {
        let home = Sandbox::without_witness();
        for line in [
            "create old",
            "backup monday",
            later,
            "backup tuesday",
            later,
            "restore monday --margin 9 --store new.db",
        ] {
            home.run(line).ok();
        }
        home.run("autocreate on * --store new.db").ok();
        home.run("restore tuesday --store new.db").fails(1, "it is older than a backup");
        assert!(
            home.run("restore tuesday --store new.db --margin 900")
                .err
                .contains("The margin covers only draws")
        );
        home.run("next made-on-wednesday --store new.db").fails(1, "error (not-found)");
    }
}

#[test]
fn a_margin_switches_autocreate_off_where_the_store_cannot_tell_that_it_went_back() {
    let home = Sandbox::default();
    for line in ["create old", "autocreate on *", "backup saved", "restore saved"] {
        home.run(line).ok();
    }
    assert_eq!(home.run("next first").ok(), "1");
    assert!(home.run("restore saved --margin 9").err.contains("Autocreate is off"));
    home.run("next second").fails(1, "error (not-found)");
}

#[test]
fn a_damaged_backup_is_refused_and_a_backup_overwrites_only_backups() {
    let home = Sandbox::default();
    home.run("next orders --create -n 9000").ok();
    home.run("backup saved").ok();
    home.run("backup saved").ok();
    home.run("backup seqmark.db").fails(1, "not a backup");
    let whole = home.read("saved");
    for (contents, cause) in [
        (whole.replace(":9000", ":1000"), "checksum"),
        (whole[..whole.len() / 2].into(), "ends too soon"),
        (whole.replace("\"seqmark_backup\":3", "\"seqmark_backup\":99"), "newer Seqmark"),
    ] {
        home.write("bad", contents);
        home.run("restore bad --margin 5").fails(1, cause);
    }
    home.run("next orders --store saved").fails(1, "not a Seqmark store");
    assert_eq!(home.run("next orders").ok(), "9001");
}

#[test]
fn a_restore_with_a_margin_leaves_a_backup_that_covers_the_next_loss() {
    let home = Sandbox::without_witness();
    home.run("next orders --create").ok();
    home.run("backup saved").ok();
    let restored = home.run("restore saved --margin 100 --store second.db");
    assert!(restored.err.contains("Made a new store"), "{restored:?}");
    home.run("restore saved --margin 100 --store again.db").fails(1, "has been restored before");
    assert!(!home.path("again.db").exists());
    assert_eq!(home.run("next orders --store second.db").ok(), "102");
    let newer = restored.err.split_once("Wrote ").unwrap().1.lines().next().unwrap().trim_end_matches('.');
    home.run(&format!("restore {newer} --margin 100 --store third.db --new-backup newest")).ok();
    assert_eq!(home.run("next orders --store third.db").ok(), "202");
    let unwritten = home.run("restore newest --margin 100 --store fourth.db --new-backup no/such/folder");
    assert!(
        unwritten.status == Some(0) && unwritten.err.contains("Run `seqmark backup` before anyone draws"),
        "{unwritten:?}"
    );
    assert_eq!(home.run("next orders --store fourth.db").ok(), "302");
}

#[test]
fn a_restore_keeps_both_audit_trails_and_the_definitions_that_are_there() {
    let home = Sandbox::default();
    for line in [
        "next old --create",
        "token create boss --role admin",
        "token create twin --role admin",
        "backup saved",
    ] {
        home.run(line).ok();
    }
    let elsewhere = |line: &str| home.run(&format!("{line} --store new.db"));
    elsewhere("create old --step 5").ok();
    elsewhere("token create twin --role viewer").ok();
    for _ in 0..2 {
        assert!(elsewhere("restore saved --margin 9").err.contains("its own token \"twin\""));
    }
    let trail = elsewhere("audit").ok();
    let counts =
        ["  create  ", "  create-token  ", "  restore-token  "].map(|action| trail.matches(action).count());
    assert_eq!(counts, [2, 3, 1], "{trail}");
    assert_eq!(elsewhere("next old -n 2").ok(), "11\n16");
}

#[test]
fn a_backup_has_no_usage() {
    let home = Sandbox::default();
    for line in ["next a --create", "backup saved", "restore saved --margin 1 --as-copy --store new.db"] {
        home.run(line).ok();
    }
    let hours = |store: &str| {
        home.serve(store).call("GET /v1/sequences/a/usage", "").json(200)["hours"].as_array().unwrap().len()
    };
    assert_eq!([hours(""), hours("--store new.db")], [1, 0]);
}
