//! Stores that are damaged, emptied, swapped or not stores at all.

use std::fs;

use seqmark_core::*;
use seqmark_drivers::IfMissing;
use seqmark_embed::Seqmark;
use seqmark_folder::{Folder, NativeFiles};
use seqmark_tests::{Sandbox, name};

/// Draws as `next --create` does, which is the way most likely to start again.
fn next_or_create(store: &(impl Reserve + Admin), count: u64) -> Result<i64> {
    let draw = || store.reserve(&Request::exactly(name("orders"), Count::nearest(count)));
    let create = || store.change(&name("orders"), &Change::Create(Options::default())).map(drop);
    Ok(creating_if_missing(draw, create)?.block.first())
}

#[test]
fn a_truncated_or_corrupted_file_gives_an_error_or_the_right_id() {
    let home = Sandbox::default();
    next_or_create(&home.database(), 9_000).unwrap();
    let whole = fs::read(home.store()).unwrap();
    let truncated = (0..whole.len()).step_by(1_021).map(|length| whole[..length].to_vec());
    // Each page's header, and its cells, which lie at its end.
    let in_use = |place: &usize| {
        place % 4_096 < 12
            || (*place < 112)
            || (*place > 4_096 && whole[*place] != 0 && place.is_multiple_of(2))
    };
    let flipped = (0..whole.len()).filter(in_use).map(|place| {
        let mut bytes = whole.clone();
        bytes[place] ^= 1;
        bytes
    });
    let mut refused = 0;
    for (case, bytes) in truncated.chain(flipped).enumerate() {
        let copy = home.write(&format!("{case}.db"), bytes);
        match seqmark_tests::open_afresh(&copy, IfMissing::Create).and_then(|store| next_or_create(&store, 1))
        {
            Ok(id) => assert_eq!(id, 9_001, "case {case}"),
            Err(_) => refused += 1,
        }
        fs::remove_file(copy).unwrap();
    }
    assert!(refused > 200, "only {refused} were refused");
}

#[test]
fn what_is_not_a_store_is_refused_and_left_alone() {
    let home = Sandbox::default();
    rusqlite::Connection::open(home.path("other.db"))
        .unwrap()
        .execute_batch("CREATE TABLE mine (x)")
        .unwrap();
    home.write("notes.txt", "These are my notes, and they are long enough to have a header.\n".repeat(9));
    home.write("empty.db", "");
    for (file, cause) in
        [("notes.txt", "not a Seqmark store"), ("other.db", "another program's"), ("empty.db", "is empty")]
    {
        let before = fs::read(home.path(file)).unwrap();
        home.run(&format!("next orders --create --store {file}")).fails(1, cause);
        assert_eq!(fs::read(home.path(file)).unwrap(), before);
    }
    home.run("next orders --create --store .").fails(1, "is a folder");
    home.write("lost.db-wal", "a log");
    home.run("next orders --create --store lost.db").fails(1, "its log is there");
}

#[test]
fn a_row_that_is_edited_or_removed_by_hand_is_noticed() {
    for (sql, cause) in [
        ("UPDATE seqmark_sequences SET entry = replace(entry, '9000', '10')", "checksum"),
        ("DELETE FROM seqmark_sequences", "is gone"),
        ("DELETE FROM seqmark_sequences; DELETE FROM seqmark_names", "none of its 1 names"),
        ("DELETE FROM seqmark_store", "identity is gone"),
        ("UPDATE seqmark_store SET format = 99", "newer Seqmark"),
    ] {
        let home = Sandbox::without_witness();
        next_or_create(&home.database(), 9_000).unwrap();
        rusqlite::Connection::open(home.store()).unwrap().execute_batch(sql).unwrap();
        home.run("next orders --create").fails(1, cause);
        home.run("list").fails(1, "error (other)");
    }
}

/// The operator wrongly says that nothing was lost, so that only a holder can tell.
fn put_the_copy_back(home: &Sandbox) {
    for file in ["seqmark.db", "seqmark.db-wal", "seqmark.db-shm"] {
        fs::remove_file(home.path(file)).unwrap();
    }
    fs::copy(home.path("copy"), home.store()).unwrap();
    home.run("recover --margin 0").ok();
}

#[test]
fn a_copy_put_back_under_a_running_holder_is_refused_until_advanced() {
    let home = Sandbox::without_witness();
    home.run("create orders --block-size 10").ok();
    fs::copy(home.store(), home.path("copy")).unwrap();
    let ids = Seqmark::builder().over(home.database()).unwrap();
    assert!((1..=20).all(|id| ids.next_value("orders") == Ok(id)));
    put_the_copy_back(&home);
    let error = ids.next_value("orders").unwrap_err();
    assert!(
        error.code == Code::StoreRewound
            && error.message.contains("through 20")
            && error.message.contains("seqmark recover"),
        "{error}"
    );
    home.run("next orders").fails(1, "error (store-rewound)");
    home.run("advance orders --past 1000").ok();
    assert_eq!(ids.next_value("orders"), Ok(1_001));
}

#[test]
fn a_server_notices_from_its_own_blocks_that_the_store_went_back() {
    let home = Sandbox::without_witness();
    home.run("create orders --block-size 1").ok();
    fs::copy(home.store(), home.path("copy")).unwrap();
    let server = home.serve("");
    assert!((1..=3).all(|id| server.next("orders") == id));
    // Frozen, so that it never finds half a file.
    server.process.freeze();
    put_the_copy_back(&home);
    server.process.signal("CONT");
    server.call("POST /v1/sequences/orders/next", "").refused(409, "store-rewound");
    let report = server.call("GET /v1/rewinds", "").json(200)["rewinds"][0].take();
    assert_eq!([&report["reported_by"], &report["tidemark"]], ["server", "3"]);
    home.run("advance orders --past 1000").ok();
    assert_eq!(server.next("orders"), 1_001);
}

#[test]
fn a_running_holder_refuses_a_new_store_in_its_stores_place() {
    let home = Sandbox::default();
    let store = home.database();
    next_or_create(&store, 5).unwrap();
    fs::read_dir(home.path("")).unwrap().for_each(|file| fs::remove_file(file.unwrap().path()).unwrap());
    assert!(next_or_create(&store, 1).unwrap_err().message.contains("is gone"));
    home.run("init --allow-reuse").ok();
    assert!(next_or_create(&store, 1).unwrap_err().message.contains("another store"));
}

#[test]
fn a_damaged_folder_is_an_error_and_never_a_fresh_start() {
    type Harm = fn(&std::path::Path, &std::path::Path);
    let harms: [(Harm, &str); 5] = [
        (|head, _| fs::remove_file(head).unwrap(), "no .head file"),
        (|_, value| fs::remove_file(value).unwrap(), "lost its .json"),
        (|_, value| fs::write(value, "").unwrap(), "cannot be read"),
        (
            |_, value| {
                fs::write(value, fs::read_to_string(value).unwrap().replace(":9000", ":1000")).unwrap()
            },
            "checksum",
        ),
        (|head, _| fs::write(head.with_file_name("1-0.head"), "").unwrap(), "several .head files"),
    ];
    for (harm, cause) in harms {
        let home = Sandbox::default();
        let store = Folder(NativeFiles(home.path("")));
        next_or_create(&store, 9_000).unwrap();
        let paths = |folder| fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
        let cell = paths(home.path("")).find(|path| !path.ends_with("seqmark-store")).unwrap();
        let head = paths(cell).find(|path| path.extension().unwrap() == "head").unwrap();
        harm(&head, &head.with_extension("json"));
        let result = next_or_create(&store, 1);
        assert!(result.as_ref().is_err_and(|error| error.message.contains(cause)), "{cause}: {result:?}");
    }
}
