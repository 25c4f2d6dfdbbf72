//! Format 1 stays as it is until the first write, or `upgrade`.

use std::fs;

use seqmark_core::Admin;
use seqmark_folder::{Folder, NativeFiles};
use seqmark_tests::released::{check_sequences, each};
use seqmark_tests::{Sandbox, copy_folder};

fn first_release() -> Sandbox {
    let home = Sandbox::default();
    fs::copy(&each("sqlite.db")[0], home.store()).unwrap();
    home
}

#[test]
fn reading_changes_no_byte_and_the_first_write_raises_the_format() {
    let home = first_release();
    for line in ["list", "show orders", "status", "audit", "overview", "export"] {
        home.run(line).ok();
    }
    assert!(fs::read(home.store()).unwrap() == fs::read(&each("sqlite.db")[0]).unwrap());
    home.run("backup saved").ok();
    assert!(home.read("saved").starts_with(r#"{"seqmark_backup":1,"#));
    home.run("next orders").ok();
    assert_eq!(home.run("status --json").ok(), r#"{"format":2,"gone_back":null,"synchronous":false}"#);
    assert!(home.run("audit --action upgrade").ok().contains("format"));
}

#[test]
fn an_upgrade_keeps_everything_and_can_be_run_again() {
    let home = first_release();
    assert!(home.run("upgrade").ok().starts_with("Raised the store to its newest format."));
    assert_eq!(home.run("upgrade").ok(), "The store has the newest format already.");
    check_sequences(&home.database());
    home.run("alter orders --paused").ok();
}

#[test]
fn a_folders_upgrade_finishes_what_a_crash_has_left() {
    let (home, released) = (Sandbox::default(), &each("folder")[0]);
    copy_folder(released, &home.path(""));
    let store = Folder(NativeFiles(home.path("")));
    let cells = || fs::read_dir(home.path("")).unwrap().map(|cell| cell.unwrap().path());
    let raised = || {
        let files = cells().flat_map(|cell| fs::read_dir(cell).unwrap());
        files
            .filter(|file| {
                fs::read_to_string(file.as_ref().unwrap().path()).unwrap().starts_with(r#"{"format":2,"#)
            })
            .count()
    };
    assert_eq!((store.list().is_ok(), raised(), store.upgrade()), (true, 0, Ok(true)));
    let last = cells().find(|cell| !cell.ends_with("seqmark-store")).unwrap();
    fs::remove_dir_all(&last).unwrap();
    copy_folder(&released.join(last.file_name().unwrap()), &last);
    assert_eq!((store.upgrade(), raised()), (Ok(false), cells().count()));
    check_sequences(&store);
}

#[test]
fn a_record_that_needs_a_later_feature_is_shown_and_never_written() {
    let home = Sandbox::default();
    home.run("create a").ok();
    let file = rusqlite::Connection::open(home.store()).unwrap();
    let read = || {
        file.query_row("SELECT entry FROM seqmark_sequences WHERE name_key = 'a'", [], |row| {
            row.get::<_, String>(0)
        })
        .unwrap()
    };
    let later = read()
        .replace(r#""rewound":null"#, r#""rewound":null,"needs":["teleport"],"extras":{"teleport":"there"}"#);
    let checksum = crc32fast::hash(format!("a{later}").as_bytes());
    file.execute("UPDATE seqmark_sequences SET entry = ?, checksum = ?", (&later, checksum)).unwrap();
    home.write("more.csv", "name,next\na,500\n");
    for line in ["next a", "alter a --step 2", "delete a", "import csv more.csv", "backup saved", "export"] {
        home.run(line).fails(1, "needs the feature `teleport`");
    }
    let server = home.serve("");
    for line in ["export", "export --toml"] {
        let mut export = home.seqmark(&format!("{line} --store {}", server.url));
        seqmark_tests::Ran::of(export.env("SEQMARK_TOKEN", seqmark_tests::ADMIN_TOKEN))
            .fails(1, "needs the feature `teleport`");
    }
    assert_eq!((home.run("next b --create").ok(), home.run("list").ok().lines().count()), ("1".into(), 3));
    assert_eq!(read(), later);
}
