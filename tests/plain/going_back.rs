//! A file that has gone back is noticed, and refuses until it is recovered. `tools` has the same for
//! database servers.

use seqmark_tests::InMemory;
use std::fs;

use seqmark_api::{ImportSource, Operations};
use seqmark_core::Import;
use seqmark_tests::{Sandbox, eventually, name, released};

/// Draws 1 and 2, and puts back the file from between them.
fn rewound(prepare: &str) -> Sandbox {
    let home = Sandbox::default();
    for line in ["create a", "create gone", "next gone", "delete gone", "autocreate on *"] {
        home.run(line).ok();
    }
    if !prepare.is_empty() {
        rusqlite::Connection::open(home.store()).unwrap().execute_batch(prepare).unwrap();
        home.lose_witness();
    }
    assert_eq!(home.run("next a").ok(), "1");
    fs::copy(home.store(), home.path("old")).unwrap();
    assert_eq!(home.run("next a").ok(), "2");
    fs::copy(home.path("old"), home.store()).unwrap();
    home
}

#[test]
fn a_new_process_refuses_an_old_copy_until_every_sequence_is_moved_on() {
    let home = rewound("");
    for line in ["next a", "next new"] {
        home.run(line).fails(1, "error (store-rewound): the store may have lost commits");
    }
    // It is the store that remembers now, and no change or declaration makes it forget.
    home.lose_witness();
    home.run("advance a --to 5").ok();
    home.run("replication synchronous").fails(1, "seqmark recover");
    home.run("next a").fails(1, "seqmark recover");
    assert!(home.run("status").ok().contains("witness remembers"));
    let recovery = home.run("recover --margin 100");
    assert!(
        ["The margin covers only draws", "Autocreate is off"].iter().all(|told| recovery.err.contains(told)),
        "{recovery:?}"
    );
    assert_eq!(recovery.ok(), "Sequences moved on: 1. The store serves again.");
    home.run("next new").fails(1, "no sequence");
    assert_eq!([home.run("next a").ok(), home.run("next gone --create").ok()], ["105", "102"]);
}

#[test]
fn a_record_that_is_damaged_and_a_counter_that_is_down_stop_only_themselves() {
    let home = rewound("");
    let own = rusqlite::Connection::open(home.path("own.db")).unwrap();
    own.execute_batch("CREATE TABLE t (v); INSERT INTO t VALUES (10)").unwrap();
    home.run(&format!(
        "create row --counter {} --holds next --table t --column v",
        home.path("own.db").display()
    ))
    .ok();
    own.execute_batch("UPDATE t SET v = 5000; ALTER TABLE t RENAME TO away").unwrap();
    let damage = "UPDATE seqmark_sequences SET checksum = checksum + 1 WHERE name_key = 'gone'";
    rusqlite::Connection::open(home.store()).unwrap().execute_batch(damage).unwrap();
    let recovery = home.run("recover --margin 100");
    assert!(
        ["\"gone\" was not moved on", "It is paused"].iter().all(|told| recovery.err.contains(told)),
        "{recovery:?}"
    );
    own.execute_batch("ALTER TABLE away RENAME TO t").unwrap();
    assert_eq!(home.run("next a").ok(), "103");
    home.run("next row").fails(1, "is paused");
    home.run("resume row").fails(1, "recover again");
    home.run("next gone --create").fails(1, "damaged");
    ["recover --margin 100", "alter row --no-paused"].into_iter().for_each(|line| drop(home.run(line).ok()));
    assert_eq!(home.run("next row").ok(), "5100");
}

#[test]
fn an_import_whose_end_is_lost_is_kept_and_can_be_run_again_before_the_recovery() {
    let home = Sandbox::default();
    let store = home.database();
    let imports: Vec<_> =
        (0..1_200).map(|place| Import::counting_from(name(&format!("s{place}")), Some(500))).collect();
    let source: ImportSource = &mut |take| {
        imports.iter().try_for_each(|import| take(import.clone()))?;
        let file = rusqlite::Connection::open(home.store()).unwrap();
        file.execute("VACUUM INTO ?", [home.path("old").to_str()]).map(drop).unwrap();
        Ok(())
    };
    store.import_from(source, 0, false, &mut |_| Ok(())).unwrap();
    drop(store);
    assert_eq!([home.run("next s0").ok(), home.run("next s1199").ok()], ["500"; 2]);
    fs::copy(home.path("old"), home.store()).unwrap();
    home.run("next s0").fails(1, "may have lost commits");
    assert!(home.run("status").ok().contains("an unfinished import was kept"));
    home.database().import(&imports, 0, false).unwrap();
    home.run("recover --margin 10").ok();
    assert_eq!([home.run("next s0").ok(), home.run("next s1199").ok()], ["511"; 2]);
}

#[test]
fn a_server_tells_of_it_and_recovers_by_its_route() {
    let home = rewound(released::LOWER_FORMAT);
    let server = home.serve("");
    server.call("POST /v1/sequences/a/next", "").refused(409, "store-rewound");
    let metrics = server.call("GET /metrics", "").text;
    assert!(
        metrics.contains("seqmark_store_gone_back 1") && metrics.contains("seqmark_store_up 1"),
        "{metrics}"
    );
    eventually("it is logged", || server.log().contains("may have lost commits").then_some(()));
    server.call("POST /v1/recover", r#"{"margin": 0}"#).refused(409, "would-reissue");
    assert_eq!(server.call("POST /v1/recover", r#"{"margin": "100"}"#).json(200)["moved"], 1);
    assert!(server.call("GET /v1/store", "").json(200)["gone_back"].is_null());
    assert_eq!(server.next("a"), 103);
}

#[test]
fn a_restore_recovers_it_too() {
    for (prepare, margin, next) in
        [("", "", "3"), ("", "--margin 100", "103"), (released::LOWER_FORMAT, "--margin 100", "103")]
    {
        let home = rewound(prepare);
        home.run("backup saved").ok();
        if !prepare.is_empty() {
            home.run("restore saved").fails(1, "from before format 3");
        }
        home.run(&format!("restore saved {margin}")).ok();
        assert_eq!(home.run("next a").ok(), next);
    }
}

#[test]
fn a_store_of_format_1_refuses_too() {
    rewound(released::LOWER_FORMAT).run("next a").fails(1, "seqmark recover");
}
