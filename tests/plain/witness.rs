//! What a machine's witness notices, and what it brings back. `tools` has the same for database servers.

use std::fs;

use seqmark_core::{Code, Count, Request, Reserve};
use seqmark_embed::Seqmark;
use seqmark_tests::{Ran, Sandbox, eventually, name};

pub fn run_all(home: &Sandbox, lines: &[&str]) {
    lines.iter().for_each(|line| drop(home.run(line).ok()));
}

/// Runs `lose`, and then writes the file as it was before over itself, so that no sign changes.
fn losing(home: &Sandbox, lose: impl FnOnce()) {
    fs::copy(home.store(), home.path("old")).unwrap();
    lose();
    fs::copy(home.path("old"), home.store()).unwrap();
}

/// Runs a command on a home's store, as another machine.
pub fn from(machine: &Sandbox, home: &Sandbox, line: &str) -> Ran {
    machine.run(&format!("{line} --store {}", home.store().display()))
}

fn witness_bytes(home: &Sandbox) -> Vec<u8> {
    let files = fs::read_dir(home.witness()).unwrap().map(|file| file.unwrap().path());
    files.flat_map(|file| fs::read(file).unwrap()).collect()
}

#[test]
fn a_rewind_is_noticed_for_every_kind() {
    for (settings, draw) in [
        ("", "next a"),
        ("--step -1 --start -1", "next a"),
        ("--cycle --max 2", "next a"),
        ("--kind time", "next a"),
        ("--kind scattered --max 1000", "next a"),
        ("--format {year}-{n} --reset yearly", "next a"),
        ("--ledger", "next a --key k"),
    ] {
        let (home, other) = (Sandbox::default(), Sandbox::default());
        home.run(&format!("create a {settings}")).ok();
        losing(&home, || run_all(&home, &[draw; 3]));
        // Its change hides the loss from the head's stamp.
        from(&other, &home, "create b").ok();
        for line in ["next b", draw] {
            home.run(line).fails(1, "a machine's witness remembers of \"a\"");
        }
        from(&other, &home, "next b").fails(1, "store-rewound");
        from(&other, &home, "recover").ok();
        home.run(draw).ok();
    }
}

#[test]
fn a_recovery_brings_back_what_this_machine_committed() {
    let home = Sandbox::default();
    run_all(&home, &["create orders", "create doomed", "create inv --ledger --format INV-{n:4}"]);
    run_all(&home, &["token create leaked --role admin", "next inv --key first"]);
    let mut scattered = String::new();
    losing(&home, || {
        run_all(
            &home,
            &["next orders -n 5000", "alter orders --step 10", "delete doomed", "token revoke leaked"],
        );
        run_all(&home, &["next inv --key second", "next inv --key third", "void inv INV-0003 --reason typo"]);
        home.run("create codes --kind scattered --max 100").ok();
        scattered = home.run("next codes -n 50").ok();
    });
    let preview = home.run("recover --margin 1 --dry-run").ok();
    let rows: Vec<Vec<_>> = preview.lines().skip(1).map(|row| row.split_whitespace().collect()).collect();
    assert_eq!(
        rows,
        [["codes", "1", "missing", "52"], ["inv", "1", "INV-0002", "INV-0005"], ["orders", "1", "1", "5020"]]
    );
    let recovery = home.run("recover --margin 1");
    assert!(recovery.err.contains("Sequences: 4. Ledger entries: 3. Tokens and rules: 1."), "{recovery:?}");
    assert_eq!(home.run("next orders -n 2").ok(), "5020\n5030");
    assert_eq!(
        ["second", "new"].map(|key| home.run(&format!("next inv --key {key}")).ok()),
        ["INV-0002", "INV-0005"]
    );
    home.run("next inv --key third").fails(1, "is voided");
    let ledger = home.run("ledger inv").ok();
    let fates: Vec<_> = ledger.lines().skip(1).filter_map(|line| line.split_whitespace().nth(1)).collect();
    assert_eq!(fates, ["issued", "issued", "voided", "in-doubt", "issued"]);
    home.run("next doomed").fails(1, "not-found");
    assert!(!home.run("token list").ok().contains("leaked"));
    let rest = home.run("next codes -n 49").ok();
    assert!(rest.lines().all(|id| scattered.lines().all(|earlier| earlier != id)));
}

#[test]
fn a_machine_that_meets_the_store_gives_its_witness_to_a_recovery_from_elsewhere() {
    for is_a_server in [false, true] {
        let (home, laptop) = (Sandbox::default(), Sandbox::default());
        home.run("init").ok();
        losing(&home, || run_all(&home, &["next made --create -n 700"]));
        let _server = is_a_server.then(|| home.serve(""));
        if !is_a_server {
            home.run("next made").fails(1, "store-rewound");
        }
        eventually("it is back", || from(&laptop, &home, "list").ok().contains("made").then_some(()));
        from(&laptop, &home, "recover --margin 10").ok();
        assert_eq!(home.run("next made").ok(), "711");
    }
}

#[test]
fn a_margin_that_was_too_small_stops_the_store_again() {
    let (home, laptop) = (Sandbox::default(), Sandbox::default());
    home.run("create a").ok();
    losing(&home, || run_all(&home, &["next a -n 700"]));
    from(&laptop, &home, "recover --margin 10").ok();
    home.run("next a").fails(1, "witness remembers of \"a\"");
    from(&laptop, &home, "recover --margin 10").ok();
    assert_eq!(home.run("next a").ok(), "711");
}

#[test]
fn a_name_with_two_histories_is_paused_and_stops_nothing_else() {
    for settings in [["--kind scattered --max 100"; 2], ["--start 1", "--start 500 --step -1 --max 500"]] {
        let (home, other) = (Sandbox::default(), Sandbox::default());
        home.run("create b").ok();
        losing(&home, || run_all(&home, &[&format!("create a {}", settings[0]), "next a -n 9"]));
        from(&other, &home, &format!("create a {}", settings[1])).ok();
        from(&other, &home, "next a").ok();
        let recovery = home.run("recover --margin 1");
        assert!(recovery.err.contains("made again in another way"), "{recovery:?}");
        home.run("next a").fails(1, "paused");
        assert_eq!([home.run("next b").ok(), from(&other, &home, "next b").ok()], ["2", "3"]);
    }
}

#[test]
fn a_server_does_not_draw_from_memory_past_another_process_of_its_machine() {
    let home = Sandbox::default();
    home.run("create a --block-size 1").ok();
    let server = home.serve("");
    assert_eq!(server.next("a"), 1);
    server.await_vouching();
    server.process.freeze();
    let file = rusqlite::Connection::open(home.store()).unwrap();
    file.execute_batch("CREATE TEMP TABLE old AS SELECT * FROM seqmark_sequences").unwrap();
    assert_eq!(home.run("next a").ok(), "2");
    // The very row that the server last wrote, under a head that has not gone back.
    file.execute_batch("REPLACE INTO seqmark_sequences SELECT * FROM old").unwrap();
    server.process.signal("CONT");
    assert_eq!(server.next_once_healed("a"), 3);
}

#[test]
fn draws_from_other_sequences_hide_no_loss() {
    for others in [1, 30] {
        let home = Sandbox::default();
        home.fill(31);
        let store = home.database();
        let draw = |place: u32| store.reserve(&Request::exactly(name(&format!("s{place}")), Count::ONE));
        let file = rusqlite::Connection::open(home.store()).unwrap();
        draw(0).unwrap();
        file.execute_batch("CREATE TEMP TABLE old AS SELECT * FROM seqmark_sequences").unwrap();
        draw(0).unwrap();
        file.execute_batch("REPLACE INTO seqmark_sequences SELECT * FROM old").unwrap();
        let drawn = (1..=others).take_while(|place| draw(*place).is_ok()).count();
        assert!(drawn < 10, "{drawn} draws went by");
        home.run("next s1").fails(1, "witness remembers of \"s0\"");
    }
}

#[test]
fn no_new_store_is_made_where_one_was_deleted() {
    let home = Sandbox::default();
    run_all(&home, &["next a --create -n 40 --store data/ids.db"]);
    fs::remove_dir_all(home.path("data")).unwrap();
    home.write("rows.csv", "name,next\na,1\n");
    for line in ["init", "create a", "next a --create", "import csv rows.csv"] {
        home.run(&format!("{line} --store data/ids.db"))
            .fails(1, "which is gone, and a new one would repeat");
    }
    assert!(!home.path("data").exists());
    home.run("recover --store data/ids.db").ok();
    assert_eq!(home.run("next a --store data/ids.db").ok(), "41");
    fs::remove_dir_all(home.path("data")).unwrap();
    home.run("init --allow-reuse --store data/ids.db").ok();
    assert_eq!(home.run("next a --create --store data/ids.db").ok(), "1");
}

#[test]
fn a_store_that_gave_no_id_can_be_made_again() {
    let home = Sandbox::default();
    home.run("create a").ok();
    fs::remove_file(home.store()).unwrap();
    assert_eq!(home.run("next a --create").ok(), "1");
}

#[test]
fn a_program_that_embeds_it_makes_a_deleted_store_again_only_if_it_allows_reuse() {
    let home = Sandbox::default();
    let first = |ids: Seqmark| ids.create_if_missing_with("a", &[]).and_then(|_| ids.next_value("a"));
    assert_eq!(Seqmark::open_or_create(home.store()).and_then(first), Ok(1));
    fs::read_dir(home.path("")).unwrap().for_each(|file| fs::remove_file(file.unwrap().path()).unwrap());
    assert_eq!(Seqmark::open_or_create(home.store()).and_then(first).unwrap_err().code, Code::StoreRewound);
    assert_eq!(
        Seqmark::builder().create_store(true).allow_reuse(true).open(home.store()).and_then(first),
        Ok(1)
    );
}

#[test]
fn a_restore_counts_its_margin_from_the_witness_and_never_uses_one_twice() {
    let (home, other) = (Sandbox::default(), Sandbox::default());
    run_all(&home, &["create own", "create theirs", "create inv --ledger", "backup saved"]);
    run_all(&home, &["next own -n 30", "next late --create", "next inv --key k"]);
    let mut issued = Vec::new();
    for _ in 0..3 {
        fs::remove_file(home.store()).unwrap();
        home.run("restore saved --margin 10 --new-backup newer").ok();
        assert_eq!(home.run("next inv --key k").ok(), "1");
        let theirs = from(&other, &home, "next theirs").ok();
        issued.push([home.run("next own").ok(), home.run("next late").ok(), theirs].join(" "));
    }
    assert_eq!(issued, ["41 12 11", "52 23 21", "63 34 31"]);
}

#[test]
fn a_second_store_must_say_whether_it_is_a_copy() {
    let home = Sandbox::default();
    run_all(&home, &["next a --create", "backup saved"]);
    fs::copy(home.store(), home.path("staging.db")).unwrap();
    home.run("next a --store staging.db").fails(1, "is a copy");
    for line in ["recover --margin 0 --store staging.db", "restore saved --margin 9 --store test.db"] {
        home.run(line).fails(1, "add --moved");
    }
    home.run("recover --as-copy").fails(1, "this is no copy");
    run_all(
        &home,
        &["recover --as-copy --store staging.db", "restore saved --margin 9 --as-copy --store test.db"],
    );
    let next = |store| home.run(&format!("next a --store {store}.db")).ok();
    assert_eq!(["staging", "staging", "test", "seqmark"].map(next), ["2", "3", "11", "2"]);
    fs::copy(home.store(), home.path("new.db")).unwrap();
    home.run("recover --margin 0 --moved --store new.db").ok();
    assert_eq!(next("new"), "3");
    home.run("next a").fails(1, "witness remembers");
}

#[test]
fn a_witness_that_cannot_be_used_counts_as_missing() {
    let spoil: [fn(&Sandbox); 3] = [
        |home| {
            home.lose_witness();
            fs::write(home.witness().join("witness.db"), [7; 5_000]).unwrap();
        },
        |home| {
            let file = rusqlite::Connection::open(home.witness().join("witness.db")).unwrap();
            file.execute_batch(
                "UPDATE witness SET entry = replace(entry, '\"tidemark\":1', '\"tidemark\":9')",
            )
            .unwrap();
        },
        |home| {
            home.lose_witness();
            fs::create_dir(home.witness().join("witness.db")).unwrap();
        },
    ];
    for spoil in spoil {
        let home = Sandbox::default();
        home.run("next a --create").ok();
        spoil(&home);
        let drawn = home.run("next a");
        assert!(drawn.err.matches("witness counts as missing").count() == 1, "{drawn:?}");
        assert!(drawn.err.contains("witness.db"), "{drawn:?}");
        assert_eq!(drawn.ok(), "2");
        home.run("recover --margin 1").ok();
        assert_eq!(home.run("next a").ok(), "4");
    }
}

#[test]
fn it_is_private_has_no_password_and_does_not_grow_with_draws() {
    use std::os::unix::fs::PermissionsExt;
    let home = Sandbox::default();
    home.run("create a --feeds postgres://u:s3cret@127.0.0.1:1/db --feeds-column t.id").ok();
    let file = home.witness().join("witness.db");
    assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o077, 0);
    let text = String::from_utf8_lossy(&witness_bytes(&home)).into_owned();
    assert!(text.contains("127.0.0.1:1") && !text.contains("s3cret"));
    let size_after = |draws| {
        let store = home.database();
        (0..draws).for_each(|_| drop(store.reserve(&Request::exactly(name("a"), Count::ONE)).unwrap()));
        drop(store);
        witness_bytes(&home).len()
    };
    assert_eq!(size_after(50), size_after(500));
}

#[test]
fn it_is_in_the_folder_for_state_and_not_with_the_store() {
    for (variable, place) in [("HOME", "user/.local/state/seqmark"), ("XDG_STATE_HOME", "user/seqmark")] {
        let home = Sandbox::default();
        let mut command = home.seqmark("next a --create");
        command.env_remove("SEQMARK_WITNESS").env_remove("XDG_STATE_HOME").env(variable, home.path("user"));
        assert_eq!(Ran::of(&mut command).ok(), "1");
        assert!(home.path(place).join("witness.db").is_file());
    }
}
