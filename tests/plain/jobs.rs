//! Imports and restores that take many commits, and pruning.

use seqmark_tests::InMemory;
use std::sync::mpsc;
use std::thread;

use seqmark_api::{ImportSource, Operations};
use seqmark_core::{Admin, Code, Import};
use seqmark_tests::{Sandbox, eventually, name};

const NAMES: usize = 1_200;

fn import(place: usize) -> Import {
    Import::counting_from(name(&format!("s{place}")), Some(500))
}

fn count(home: &Sandbox, table: &str) -> i64 {
    let file = rusqlite::Connection::open(home.store()).unwrap();
    let but_memos = if table == "settings" { "WHERE name_key NOT LIKE '%/%'" } else { "" };
    file.query_row(&format!("SELECT COUNT(*) FROM seqmark_{table} {but_memos}"), [], |row| row.get(0))
        .unwrap()
}

#[test]
fn draws_go_on_while_an_import_is_unseen_and_then_it_is_all_there_or_none() {
    for succeeds in [true, false] {
        let home = Sandbox::default();
        home.fill(2);
        home.run("autocreate on *").ok();
        let (server, store) = (home.serve(""), home.database());
        let ((tell, halfway), (go_on, told)) = (mpsc::channel(), mpsc::channel());
        let importer = thread::spawn(move || {
            let source: ImportSource = &mut |take| {
                (0..NAMES).try_for_each(|place| take(import(place)))?;
                tell.send(()).unwrap();
                told.recv().unwrap()
            };
            store.import_from(source, 0, false, &mut |_| Ok(()))
        });
        halfway.recv().unwrap();
        assert_eq!(
            (server.next("s0"), server.next("other"), home.database().list().unwrap().len()),
            (1, 1, 3)
        );
        home.run("next s1 -n 600").ok();
        for line in ["next s2", "delete s0"] {
            home.run(line).fails(1, "part of an unfinished import");
        }
        go_on.send(if succeeds { Ok(()) } else { Err(Code::Invalid.error("a bad last row")) }).unwrap();
        assert_eq!(importer.join().unwrap().is_ok(), succeeds);
        let total = if succeeds { NAMES + 1 } else { 3 };
        assert_eq!(server.call("GET /v1/sequences?limit=1", "").json(200)["total"], total);
        assert_eq!(
            (home.database().list().unwrap().len(), count(&home, "names"), count(&home, "settings")),
            (total, total.try_into().unwrap(), 3)
        );
        assert_eq!((server.next("s0"), server.next("s1")), (if succeeds { 500 } else { 2 }, 601));
    }
}

#[test]
fn an_import_that_is_killed_is_all_or_nothing_and_a_server_clears_up() {
    let homes = [("sequences", 0), ("audit", 10_000)].map(|(table, expected)| {
        let home = Sandbox::default();
        home.database();
        home.write(
            "many.csv",
            (0..10_000).fold("name,next\n".to_owned(), |text, place| text + &format!("s{place},500\n")),
        );
        let importer = home.start("import csv many.csv");
        eventually("it has got that far", || (count(&home, table) > 0).then_some(()));
        drop(importer);
        assert_eq!(home.database().list().unwrap().len(), expected);
        (home.serve(""), home, expected)
    });
    for (server, home, expected) in homes {
        eventually("the job is ended", || (count(&home, "settings") == 3).then_some(()));
        assert_eq!([count(&home, "sequences"), count(&home, "audit")], [i64::try_from(expected).unwrap(); 2]);
        assert_eq!(server.call("GET /v1/sequences?limit=1", "").json(200)["total"], expected);
    }
}

#[test]
fn a_large_backup_goes_through_a_server_both_ways_and_adds_its_trail_once() {
    let (from, to) = (Sandbox::default(), Sandbox::default());
    from.database().import(&(0..NAMES).map(import).collect::<Vec<_>>(), 0, false).unwrap();
    let (source, target, mut backup) = (from.serve(""), to.serve(""), Vec::new());
    source.client().backup_to(&mut backup).unwrap();
    for _ in 0..2 {
        target.client().restore(&backup, Some(7)).unwrap();
    }
    assert_eq!(
        (target.next("s1199"), to.run("audit --limit 9000").ok().matches("  import  ").count()),
        (507, NAMES)
    );
}

#[test]
fn pruning_removes_only_what_is_older() {
    let home = Sandbox::default();
    std::fs::copy(&seqmark_tests::released::each("sqlite.db")[0], home.store()).unwrap();
    let before = jiff::Timestamp::now();
    home.run("next orders").ok();
    home.run("alter orders --description kept").ok();
    let old = "INSERT INTO seqmark_usage VALUES ('deleted', 60000, 0, 5)";
    rusqlite::Connection::open(home.store()).unwrap().execute_batch(old).unwrap();
    assert_eq!(
        home.run("prune --before 2001-01-01").ok(),
        "Audit entries removed: 0. Minutes and hours of usage: 1."
    );
    assert!(home.run(&format!("prune --before {before}")).ok().starts_with("Audit entries removed: 14."));
    let actions: Vec<_> =
        home.database().audit(&Default::default()).unwrap().into_iter().map(|entry| entry.action).collect();
    assert_eq!(
        (actions, home.run("next orders").ok()),
        (["prune", "prune", "alter", "upgrade"].map(String::from).into(), "1040".into())
    );
}
