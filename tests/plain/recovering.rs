//! Recovering a SQLite store with no margin, and the roll that tells when that is safe. `tools` has servers that heal.

use std::fs;

use seqmark_api::Operations;
use seqmark_core::Admin;
use seqmark_tests::{Sandbox, copy_folder, eventually, name, released};

use crate::witness::{from, run_all};

/// Runs `lose`, and then puts a copy of the file from before in its place.
fn losing(home: &Sandbox, lose: impl FnOnce()) {
    fs::copy(home.store(), home.path("old")).unwrap();
    lose();
    fs::rename(home.path("old"), home.store()).unwrap();
}

fn machines(home: &Sandbox) -> Vec<String> {
    home.database().machines().unwrap().machines.into_iter().map(|machine| machine.name).collect()
}

fn edit_witness(home: &Sandbox, edit: impl Fn(&str) -> String) {
    let file = rusqlite::Connection::open(home.witness().join("witness.db")).unwrap();
    let sql = "SELECT key, entry FROM witness WHERE key LIKE 'store/%'";
    let (key, entry): (String, String) =
        file.query_row(sql, [], |row| Ok((row.get(0)?, row.get(1)?))).unwrap();
    let entry = edit(&entry);
    let sum = format!("{:08x}", crc32fast::hash(format!("{key}{entry}").as_bytes()));
    file.execute("REPLACE INTO witness VALUES (?, ?, ?)", [key, entry, sum]).unwrap();
}

/// `is_clean`: the witness was synced.
fn reboot(home: &Sandbox, is_clean: bool) {
    edit_witness(home, |entry| {
        let mut summary: serde_json::Value = serde_json::from_str(entry).unwrap();
        (summary["boot"], summary["is_loose"], summary["is_temporary"]) =
            ("earlier".into(), (!is_clean).into(), false.into());
        summary.to_string()
    });
}

#[test]
fn after_a_data_folder_is_copied_back_the_next_id_is_the_very_next_one() {
    let (home, nightly) = (Sandbox::default(), Sandbox::default());
    run_all(&home, &["create orders", "create inv --ledger --format INV-{n:4}", "next inv --key first"]);
    run_all(&home, &["token create leaked --role admin", "token create busy --role viewer"]);
    copy_folder(&home.path(""), &nightly.path(""));
    run_all(
        &home,
        &["next orders -n 70", "next inv --key second", "autocreate on shop.*", "next shop.carts -n 3"],
    );
    run_all(&home, &["token revoke leaked", "token create new --role viewer", "token alter busy --suspend"]);
    let tokens = home.run("token list").ok();
    fs::remove_file(home.store()).unwrap();
    copy_folder(&nightly.path(""), &home.path(""));

    let preview = home.run("recover --dry-run");
    assert!(preview.err.contains("needs no margin"), "{preview:?}");
    assert!(preview.ok().lines().any(|row| row.split_whitespace().eq(["orders", "0", "1", "71"])));
    assert_eq!(home.run("recover").ok(), "The store serves again, and no IDs were skipped.");
    let next = |line| home.run(&format!("next {line}")).ok();
    assert_eq!(
        ["orders", "shop.carts", "shop.lists", "inv --key third", "inv --key second", "inv --key first"]
            .map(next),
        ["71", "4", "1", "INV-0003", "INV-0002", "INV-0001"]
    );
    assert_eq!(home.run("token list").ok(), tokens);
    assert!(!home.run("ledger inv").ok().contains("doubt"));
}

#[test]
fn a_missing_machine_is_named_and_can_be_heard_there_or_by_a_file() {
    for by_file in [false, true] {
        let (home, laptop) = (Sandbox::default(), Sandbox::default());
        home.run("create inv --ledger").ok();
        let own = machines(&home);
        losing(&home, || {
            for (machine, key) in [(&home, "a"), (&laptop, "b"), (&home, "c"), (&laptop, "d")] {
                from(machine, &home, &format!("next inv --key {key}")).ok();
            }
        });
        let refusal = home.run("recover");
        let awaited =
            home.run("witness list").ok().lines().find(|row| row.contains("awaited")).unwrap().to_owned();
        let awaited = awaited.split(' ').next().unwrap();
        assert_ne!(own, [awaited]);
        let code = refusal.err.split("--for ").nth(1).unwrap().split('`').next().unwrap().to_owned();
        refusal.fails(1, &format!("waiting for the witness of {awaited}."));
        home.run("recover --margin 0").fails(1, "a margin of 0 would repeat IDs");
        home.run(&format!("witness forget {awaited}")).fails(1, "recover with a margin first");
        if by_file {
            laptop.run(&format!("witness export mine --for {code}")).ok();
            let line = format!("recover --witness {}", laptop.path("mine").display());
            assert!(home.run(&format!("{line} --dry-run")).err.contains("needs no margin"));
            home.run(&line).ok();
        } else {
            from(&laptop, &home, "recover").ok();
        }
        let number = |key| from(&laptop, &home, &format!("next inv --key {key}")).ok();
        assert_eq!(["a", "b", "c", "d", "e"].map(number), ["1", "2", "3", "4", "5"]);
    }
}

#[test]
fn a_change_that_is_made_before_a_witness_is_given_hides_none_of_its_numbers() {
    let (home, laptop) = (Sandbox::default(), Sandbox::default());
    home.run("create a --format A-{n}").ok();
    from(&laptop, &home, "alter a --block-size 1").ok();
    losing(&home, || {
        from(&laptop, &home, "alter a --format A-1{n}").ok();
        assert_eq!(from(&laptop, &home, "next a").ok(), "A-11");
    });
    run_all(&home, &["advance a --past 10", "alter a --block-size 2"]);
    let recovery = from(&laptop, &home, "recover");
    assert!(recovery.err.contains("\"a\" is paused"), "{recovery:?}");
    home.run("next a").fails(1, "paused");
}

#[test]
fn one_witnesss_draws_hide_no_change_that_a_later_one_has() {
    let (home, laptop) = (Sandbox::default(), Sandbox::default());
    home.run("create a").ok();
    from(&laptop, &home, "next a").ok();
    losing(&home, || {
        home.run("next a").ok();
        from(&laptop, &home, "pause a").ok();
    });
    home.run("recover").fails(1, "waiting for the witness");
    from(&laptop, &home, "recover").ok();
    home.run("next a").fails(1, "paused");
}

#[test]
fn an_import_that_moves_nothing_is_witnessed_too() {
    let (home, gone) = (Sandbox::default(), Sandbox::default());
    home.run("create a").ok();
    home.write("rows.csv", "name,next\na,500\n");
    losing(&home, || {
        from(&gone, &home, "advance a --to 900").ok();
        home.run("import csv rows.csv").ok();
    });
    home.run("recover --margin 1").ok();
    assert_eq!(home.run("next a").ok(), "901");
}

#[test]
fn a_witnesss_file_serves_one_recovery_of_one_store_and_seals_its_machine() {
    let (home, laptop, stranger) = (Sandbox::default(), Sandbox::default(), Sandbox::default());
    home.run("create a").ok();
    from(&laptop, &home, "next a").ok();
    from(&laptop, &home, "witness export early").fails(1, "has not called for the witnesses");
    losing(&home, || {
        run_all(&home, &["next a"]);
        fs::hard_link(home.store(), home.path("primary.db")).unwrap();
    });
    from(&laptop, &home, "witness export mine").ok();
    laptop.run("witness export other --for nonsense").fails(1, "is not a code");
    from(&laptop, &home, "witness export mine").fails(1, "is there already");
    laptop.run(&format!("next a --store {}", home.path("primary.db").display())).fails(1, "store-rewound");
    let text = laptop.read("mine");
    stranger.run("init").ok();
    stranger.write("file", &text);
    stranger.run("recover --witness file").fails(1, "is of another store");
    for (spoilt, cause) in
        [(text.replace("tidemark\\\":1", "tidemark\\\":0"), "checksum"), (text[..99].into(), "EOF")]
    {
        home.write("file", spoilt);
        home.run("recover --witness file").fails(1, cause);
    }
    home.write("file", format!("\u{feff}{}", text.replace('\n', "\r\n")));
    home.run("recover --witness file").ok();
    losing(&home, || assert_eq!(from(&laptop, &home, "next a").ok(), "3"));
    home.run("next a").fails(1, "store-rewound");
    home.run("recover --witness file").fails(1, "made for another recovery");
}

#[test]
fn a_loss_is_noticed_although_another_machine_has_drawn_past_it() {
    let (home, other) = (Sandbox::default(), Sandbox::default());
    home.run("next a --create").ok();
    from(&other, &home, "next a").ok();
    fs::copy(home.store(), home.path("old")).unwrap();
    home.run("next a").ok();
    fs::copy(home.path("old"), home.store()).unwrap();
    for line in ["next a -n 9", "create b"] {
        from(&other, &home, line).ok();
    }
    home.run("next b").fails(1, "witness remembers of \"a\"");
}

#[test]
fn a_witness_that_may_have_been_put_back_too_needs_the_operators_word_or_a_margin() {
    let (home, saved) = (Sandbox::default(), Sandbox::default());
    home.run("next a --create").ok();
    home.run("recover").fails(1, "nothing shows that the store has gone back");
    losing(&home, || {});
    home.run("recover").fails(1, "No witness is ahead");
    home.run("recover --margin 0").ok();

    losing(&home, || run_all(&home, &["next a"]));
    reboot(&home, true);
    home.run("recover").fails(1, "may have restarted");
    home.run("recover --margin 0").ok();
    assert_eq!((home.run("next a").ok(), machines(&home).len()), ("3".into(), 1));

    losing(&home, || run_all(&home, &["next a"]));
    reboot(&home, false);
    home.run("recover --margin 0").fails(1, "was busy at a power cut");
    home.run("recover --margin 10").ok();

    losing(&home, || {
        home.run("next a").ok();
        copy_folder(home.witness(), saved.witness());
        assert_eq!(home.run("next a").ok(), "16");
    });
    from(&saved, &home, "recover --margin 0").fails(1, "is waiting for the witness");
}

#[test]
fn a_reboot_and_a_machine_that_is_forgotten_hold_up_no_later_recovery() {
    let (home, gone) = (Sandbox::default(), Sandbox::default());
    run_all(&home, &["create a", "create inv --ledger"]);
    losing(&home, || {
        let own = machines(&home);
        for line in ["next a -n 40", "next inv --key theirs", "next made --create"] {
            from(&gone, &home, line).ok();
        }
        let theirs = machines(&home).into_iter().find(|name| *name != own[0]).unwrap();
        home.run("witness forget nobody").fails(1, "has no machine");
        home.run(&format!("witness forget {}", own[0])).fails(1, "forget it from another");
        home.run(&format!("witness forget {theirs}")).ok();
        reboot(&home, false);
        home.run("next a").ok();
        assert_eq!(machines(&home).len(), 1);
    });
    home.run("recover").ok();
    let next = |line| home.run(&format!("next {line}")).ok();
    assert_eq!(["a", "made", "inv --key new", "inv --key theirs"].map(next), ["42", "2", "2", "1"]);
}

#[test]
fn the_roll_stays_small_however_many_machines_come_and_go() {
    let home = Sandbox::default();
    home.run("create a").ok();
    for _ in 0..70 {
        from(&Sandbox::default(), &home, "next a").ok();
    }
    assert!(machines(&home).len() <= 66 && home.run("witness list").ok().contains("had no room"));
    losing(&home, || assert_eq!(home.run("next a").ok(), "71"));
    home.run("recover").fails(1, "is waiting for the witness");
}

#[test]
fn a_restore_brings_back_what_came_after_the_backup_and_can_be_run_again() {
    let home = Sandbox::default();
    run_all(
        &home,
        &["create a", "create inv --ledger", "token create x --role viewer", "token create y --role viewer"],
    );
    fs::copy(home.store(), home.path("old")).unwrap();
    run_all(&home, &["token revoke x", "backup saved", "token revoke y", "next late --create"]);
    for (round, is_deleted) in [false, true, true].into_iter().enumerate() {
        assert_eq!(home.run("next a").ok(), (round + 1).to_string());
        assert_eq!(home.run(&format!("next inv --key k{round}")).ok(), (round + 1).to_string());
        if is_deleted { fs::remove_file(home.store()) } else { fs::rename(home.path("old"), home.store()) }
            .unwrap();
        let restored = home.run("restore saved");
        assert!(restored.status == Some(0) && restored.err.lines().count() <= 3, "{restored:?}");
        assert_eq!(home.run("token list --json").ok().matches("viewer").count(), 0);
    }
    assert_eq!([home.run("next late").ok(), home.run("next inv --key k0").ok()], ["2", "1"]);
}

#[test]
fn a_restore_says_so_before_it_exhausts_a_sequence() {
    let (home, elsewhere) = (Sandbox::default(), Sandbox::default());
    run_all(&home, &["create small --max 100", "backup saved"]);
    let line = format!("restore {} --margin 500", home.path("saved").display());
    elsewhere.run(&line).fails(1, "would leave \"small\" with no IDs");
    elsewhere.run("recover --margin 500 --margin-for small=9").ok();
    assert_eq!(elsewhere.run("next small").ok(), "10");
}

#[test]
fn a_witness_drops_the_entries_that_backups_have_and_names_the_one_that_is_needed() {
    let home = Sandbox::default();
    home.run("create inv --ledger").ok();
    let entries = || {
        let file = rusqlite::Connection::open(home.witness().join("witness.db")).unwrap();
        file.query_row("SELECT COUNT(*) FROM witness", [], |row| row.get::<_, i64>(0)).unwrap()
    };
    losing(&home, || {
        let store = home.database();
        (0..1_100).for_each(|key| drop(store.keyed_number(&name("inv"), &key.to_string()).unwrap()));
        let before = entries();
        (0..50).for_each(|_| drop(store.keyed_number(&name("inv"), "7").unwrap()));
        assert!(before > 1_100 && entries() == before);
        store.close().unwrap();
        run_all(&home, &["backup first", "backup second", "next inv --key last"]);
        assert!(entries() < 20);
    });
    home.run("recover").fails(1, "are now only in backups");
    home.run("restore first").fails(1, "are now only in backups");
    home.run("restore second").ok();
    assert_eq!(
        ["7", "last", "new"].map(|key| home.run(&format!("next inv --key {key}")).ok()),
        ["8", "1101", "1102"]
    );
}

/// Each has many ledgers, since rows that end at one number are kept in a random order.
#[test]
fn numbers_that_were_skipped_in_the_lost_time_keep_their_reason() {
    for lost_keys in [&[][..], &["b"]] {
        let (home, ledgers) = (Sandbox::default(), || (0..12).map(|each| format!("inv{each}")));
        let shop = rusqlite::Connection::open(home.path("shop.db")).unwrap();
        shop.execute_batch("CREATE TABLE t AS SELECT 5 AS n").unwrap();
        for ledger in ledgers() {
            home.run(&format!("create {ledger} --ledger --feeds shop.db --feeds-column t.n")).ok();
            home.run(&format!("next {ledger} --key a")).ok();
        }
        losing(&home, || {
            for ledger in ledgers() {
                lost_keys.iter().for_each(|key| drop(home.run(&format!("next {ledger} --key {key}")).ok()));
                home.run(&format!("advance {ledger} --to 10 --reason misprinted")).ok();
            }
        });
        home.run("recover").ok();
        for ledger in ledgers() {
            let listed = home.run(&format!("ledger {ledger}")).ok();
            assert!(listed.contains("misprinted") && !listed.contains("in-doubt"), "{listed}");
            home.run(&format!("check {ledger}")).finds("1 in the table, and never issued");
        }
    }
}

#[test]
fn a_counter_waits_for_a_margin_of_its_own() {
    let home = Sandbox::default();
    let own = rusqlite::Connection::open(home.path("own.db")).unwrap();
    own.execute_batch("CREATE TABLE t (v); INSERT INTO t VALUES (10)").unwrap();
    let create =
        format!("create row --counter {} --holds next --table t --column v", home.path("own.db").display());
    run_all(&home, &[&create, "autocreate on *"]);
    losing(&home, || run_all(&home, &["next a"]));
    assert!(home.run("recover").err.contains("--margin-for row=N"));
    home.run("resume row").fails(1, "recover again");
    run_all(&home, &["recover --margin 0 --margin-for row=50", "resume row"]);
    assert_eq!(["row", "a", "b"].map(|name| home.run(&format!("next {name}")).ok()), ["60", "2", "1"]);
}

#[test]
fn a_holders_report_that_no_witness_bears_out_needs_a_margin_which_counts_from_it() {
    let home = Sandbox::default();
    home.run("create a").ok();
    let server = home.serve("");
    server.await_vouching();
    let report = r#"{"need": 1, "seen": {"generation": 0, "tidemark": 9000}}"#;
    server.call("POST /v1/sequences/a/reserve", report).refused(409, "store-rewound");
    rusqlite::Connection::open(home.store())
        .unwrap()
        .execute_batch("UPDATE seqmark_store SET stamp = 1")
        .unwrap();
    eventually("the log says why", || server.log().contains("a holder has reported more").then_some(()));
    home.run("recover").fails(1, "a holder has reported more IDs of \"a\"");
    home.run("recover --margin 100").ok();
    assert_eq!(server.next("a"), 9_101);
}

#[test]
fn a_false_report_keeps_a_server_from_healing_until_it_is_dismissed() {
    let home = Sandbox::default();
    run_all(&home, &["create a --block-size 1", "create b"]);
    let server = home.serve("");
    server
        .call("POST /v1/sequences/b/reserve", r#"{"need": 1, "seen": {"generation": 0, "tidemark": 9000}}"#)
        .refused(409, "store-rewound");
    server.await_vouching();
    let file = rusqlite::Connection::open(home.store()).unwrap();
    file.execute_batch("CREATE TEMP TABLE old AS SELECT * FROM seqmark_sequences").unwrap();
    assert_eq!(server.next("a"), 1);
    file.execute_batch("REPLACE INTO seqmark_sequences SELECT * FROM old").unwrap();
    eventually("it says why", || server.log().find("a holder has reported more IDs of \"b\""));
    assert!(
        home.run("status").err.contains("cannot heal by itself: a holder has reported more IDs of \"b\"")
    );
    home.run("advance b --dismiss-rewind").ok();
    assert_eq!(server.next_once_healed("a"), 2);
}

#[test]
fn a_store_needs_a_margin_until_it_is_upgraded_and_if_it_goes_back_to_before_that() {
    for file in released::each("sqlite.db").into_iter().filter(|file| !released::has_format_3(file)) {
        let home = Sandbox::default();
        fs::copy(file, home.store()).unwrap();
        run_all(&home, &["create a"]);
        losing(&home, || run_all(&home, &["next a"]));
        home.run("recover").fails(1, "from before format 3");
        home.run("recover --margin 1").ok();
        losing(&home, || run_all(&home, &["upgrade", "next a"]));
        home.run("recover").fails(1, "from before format 3");
        home.run("recover --margin 1").ok();
        assert!(home.run("status --json").ok().starts_with(r#"{"format":3,"#));
        losing(&home, || assert_eq!(home.run("next a").ok(), "5"));
        home.run("recover").ok();
        assert_eq!(home.run("next a").ok(), "6");
    }
}

#[test]
fn an_upgraded_store_that_is_deleted_comes_back_whole_from_the_witness() {
    for file in released::each("sqlite.db").into_iter().filter(|file| !released::has_format_3(file)) {
        let home = Sandbox::default();
        fs::copy(file, home.store()).unwrap();
        home.run("upgrade").ok();
        let exported = home.run("export --toml").ok().replace("paused = true\n", "");
        fs::remove_file(home.store()).unwrap();
        home.run("recover").ok();
        assert_eq!(home.run("export --toml").ok().replace("paused = true\n", ""), exported);
    }
}

#[test]
fn a_store_that_another_machine_has_made_in_the_place_of_a_lost_one_is_refused() {
    for (init, is_refused) in [("init", true), ("init --allow-reuse", false)] {
        let (home, other) = (Sandbox::default(), Sandbox::default());
        home.run("next a --create").ok();
        fs::remove_file(home.store()).unwrap();
        from(&other, &home, init).ok();
        if is_refused {
            home.run("next a --create").fails(1, "has drawn from another store");
            home.run("init --allow-reuse").ok();
        }
        assert_eq!(home.run("next a --create").ok(), "1");
    }
}

#[test]
fn a_copy_that_a_stranger_has_recovered_does_not_stop_the_original() {
    let (home, staging) = (Sandbox::default(), Sandbox::default());
    home.run("next a --create").ok();
    fs::copy(home.store(), staging.store()).unwrap();
    staging.run("recover --margin 100").ok();
    from(&home, &staging, "next a").fails(1, "--as-copy");
    assert_eq!(home.run("next a").ok(), "2");
    from(&home, &staging, "recover --moved").ok();
    assert_eq!(from(&home, &staging, "next a").ok(), "102");
}

#[test]
fn a_server_whose_witness_fails_goes_on_drawing_and_says_so() {
    let home = Sandbox::default();
    home.run("create a --block-size 1").ok();
    let server = home.serve("");
    let first = server.next("a");
    server.await_vouching();
    let file = rusqlite::Connection::open(home.witness().join("witness.db")).unwrap();
    file.execute_batch("UPDATE witness SET checksum = ''").unwrap();
    eventually("it draws", || (server.call("POST /v1/sequences/a/next", "").status == 200).then_some(()));
    assert!(server.next("a") > first);
    assert!(server.call("GET /metrics", "").text.contains("seqmark_machines_without_witness 1"));
}
