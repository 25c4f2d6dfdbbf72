//! A SQLite file that is moved is the same store, and one that is copied or linked is not.

use std::fs;

use seqmark_tests::{Sandbox, Served};

fn serving_one_id(home: &Sandbox) -> Served {
    let server = home.serve("");
    server.create(r#"{"name": "a", "block_size": 1}"#);
    assert_eq!(server.next("a"), 1);
    server
}

#[test]
fn a_clean_stop_leaves_one_whole_file_which_can_be_moved() {
    for has_company in [false, true] {
        let home = Sandbox::default();
        let mut server = serving_one_id(&home);
        let other = has_company.then(|| home.serve(""));
        server.process.signal("TERM");
        assert!(server.process.0.wait().unwrap().success());
        assert_eq!(home.path("seqmark.db-wal").exists(), has_company);
        drop(other);
        fs::create_dir(home.path("new")).unwrap();
        fs::rename(home.store(), home.path("new/ids.db")).unwrap();
        assert_eq!(home.run("next a --store new/ids.db").ok(), "2");
    }
}

#[test]
fn a_file_that_is_moved_without_its_log_has_gone_back() {
    let home = Sandbox::default();
    home.run("create a --block-size 1").ok();
    assert_eq!(home.serve("").next("a"), 1);
    fs::rename(home.store(), home.path("moved.db")).unwrap();
    home.run("next a --store moved.db").fails(1, "witness remembers");
    home.run("recover --store moved.db").ok();
    assert_eq!(home.run("next a --store moved.db").ok(), "2");
}

#[test]
fn a_folder_that_is_renamed_and_a_symbolic_link_stop_nothing() {
    let home = Sandbox::default();
    assert_eq!(home.run("next a --create --store old/ids.db").ok(), "1");
    fs::rename(home.path("old"), home.path("new")).unwrap();
    std::os::unix::fs::symlink("new/ids.db", home.path("link.db")).unwrap();
    assert_eq!(
        ["new/ids.db", "link.db"].map(|store| home.run(&format!("next a --store {store}")).ok()),
        ["2", "3"]
    );
}

#[test]
fn a_second_hard_link_is_refused_and_the_first_goes_on() {
    let home = Sandbox::default();
    let server = serving_one_id(&home);
    fs::create_dir(home.path("other")).unwrap();
    for link in ["second.db", "other/seqmark.db"] {
        fs::hard_link(home.store(), home.path(link)).unwrap();
        home.run(&format!("next a --create --store {link}")).fails(1, "is a hard link");
    }
    assert_eq!((server.next("a"), home.run("next a").ok()), (2, "3".into()));
}

#[test]
fn a_copy_is_refused_until_it_is_recovered() {
    for (margin, next) in [(0, "2"), (100, "102")] {
        let (home, elsewhere) = (Sandbox::default(), Sandbox::default());
        home.run("next a --create").ok();
        fs::copy(home.store(), elsewhere.store()).unwrap();
        let server = elsewhere.serve("");
        assert!(
            server.call("POST /v1/sequences/a/next", "").refused(409, "store-rewound").contains("is a copy")
        );
        elsewhere.run("next a").fails(1, "run `seqmark recover`");
        elsewhere.run("recover").fails(1, "is waiting for the witness of");
        elsewhere.run(&format!("recover --margin {margin}")).ok();
        assert_eq!([elsewhere.run("next a").ok(), home.run("next a").ok()], [next, "2"]);
    }
}

/// The new file may well get the old one's inode.
#[test]
fn a_data_folder_that_is_removed_and_copied_back_is_refused() {
    let (home, nightly) = (Sandbox::default(), Sandbox::default());
    home.run("create a").ok();
    seqmark_tests::copy_folder(&home.path(""), &nightly.path(""));
    home.run("next a").ok();
    fs::read_dir(home.path("")).unwrap().for_each(|file| fs::remove_file(file.unwrap().path()).unwrap());
    seqmark_tests::copy_folder(&nightly.path(""), &home.path(""));
    home.run("next a").fails(1, "its file is a copy");
}
