//! An ordinary mistake is refused, and neither repeats an ID nor loses data.

use seqmark_core::Definition;
use std::fs;

use seqmark_core::{Admin, Import};
use seqmark_tests::{ADMIN_TOKEN, Ran, Sandbox, name, unserved};

#[test]
fn a_server_makes_only_the_default_store_and_only_on_loopback() {
    let home = Sandbox::default();
    let tls = home.certificate();
    for options in ["--listen 127.0.0.1:0 --store ids.db", &format!("--listen 0.0.0.0:0 {tls}")] {
        unserved(&mut home.seqmark(&format!("serve {options}"))).fails(1, "run `seqmark init`");
    }
    unserved(home.seqmark("serve --listen 127.0.0.1:0").env("SEQMARK_STORE", home.store()))
        .fails(1, "run `seqmark init`");
    assert!(!home.store().exists() && !home.path("ids.db").exists());
    assert!(home.serve("").log().contains("new store") && home.store().exists());
}

#[test]
fn init_makes_a_store_and_leaves_one_that_is_there() {
    let home = Sandbox::default();
    assert!(home.run("init --store ids.db").err.contains("new store"));
    let server = home.serve("--store ids.db");
    server.create(r#"{"name": "a", "block_size": 1}"#);
    assert_eq!(server.next("a"), 1);
    assert!(home.run("init --store ids.db").err.contains("already"));
    assert_eq!(server.next("a"), 2);
    home.run(&format!("init --store {}", server.url)).fails(1, "has its store already");
}

#[test]
fn a_store_that_was_mistyped_is_no_new_file() {
    let home = Sandbox::default();
    let create = |store: &str| Ran::of(home.seqmark("next a --create").arg(format!("--store={store}")));
    for (store, meant) in [
        ("127.0.0.1:8282", "write http://"),
        ("ids.example:8282,other.example:8282", "write http://"),
        ("localhost", "write http://"),
        ("http:/127.0.0.1:8282", "a server's URL"),
        ("postgres:/me:s3cret@db/ids", "a database's URL"),
        ("jdbc:postgresql://db/ids?password=s3cret", "a database's URL"),
        ("host=db password=s3cret", "a connection string"),
        ("me:s3cret@tcp(db:3306)/ids", "a connection string"),
        ("~/ids.db", "a ~ that was not expanded"),
        ("$DATA/ids.db", "not expanded"),
        ("/var/lib/${APP}/ids.db", "not expanded"),
        ("%APPDATA%/ids.db", "not expanded"),
        ("-", "standard input"),
        (":memory:", "in memory"),
        ("sqlite:ids.db", "its path alone"),
        ("\"ids.db\"", "in quotes"),
        ("ids.db\r", "line break"),
    ] {
        let ran = create(store);
        assert!(!ran.err.contains("s3cret"), "{ran:?}");
        ran.fails(1, meant);
        assert_eq!(fs::read_dir(home.path("")).unwrap().count(), 0, "{store}");
    }
    for store in ["./127.0.0.1:8282", "./-", "./$DATA", "my ids (2).db", "100%.db", "a/b=c.db", "€5$.db"] {
        assert_eq!(create(store).ok(), "1", "{store}");
        assert!(home.path(store).is_file(), "{store}");
    }
}

#[test]
fn a_backup_replaces_only_one_of_the_same_store() {
    let home = Sandbox::default();
    for line in ["next a --create", "backup nightly", "next a", "backup nightly", "create b --store empty.db"]
    {
        home.run(line).ok();
    }
    let good = home.read("nightly");
    home.run("backup nightly --store empty.db").fails(1, "a backup of another store");
    home.pipe("x,y\n1,2\n", "stamp --sequence a --output nightly").fails(1, "is a backup");
    fs::copy(home.store(), home.path("old")).unwrap();
    home.run("next a").ok();
    fs::copy(home.path("old"), home.store()).unwrap();
    home.run("backup nightly").fails(1, "commits that the store has lost");
    assert_eq!(home.read("nightly"), good);
}

#[test]
fn a_dash_is_stdout_for_a_backup_and_stdin_for_a_restore() {
    let (home, other) = (Sandbox::default(), Sandbox::default());
    home.run("next a --create").ok();
    let backup = home.run("backup -").out;
    assert!(!home.path("-").exists());
    other.pipe(backup, "restore - --margin 10").ok();
    assert_eq!(other.run("next a").ok(), "12");
}

#[test]
fn only_allow_reuse_lifts_the_pause_of_a_restore() {
    for (theirs, ours) in [
        ("--kind scattered --max 3000", "--kind scattered --max 3000"),
        ("--start 1000 --step -1 --min 1 --max 1000", "--start 1"),
    ] {
        let home = Sandbox::default();
        for line in [
            &format!("create s {theirs} --store lost.db"),
            "next s -n 100 --store lost.db",
            "backup saved --store lost.db",
            &format!("create s {ours}"),
            "next s",
            "restore saved --margin 10",
        ] {
            home.run(line).ok();
        }
        home.write("all.toml", "[sequences.s]\npaused = false\n");
        for line in ["resume s", "resume --match *", "alter s --no-paused", "apply all.toml"] {
            home.run(line).fails(1, "--allow-reuse");
        }
        home.serve("").call("POST /v1/sequences/s/resume", "").refused(409, "would-reissue");
        home.run("next s").fails(1, "is paused");
        home.run("resume s --allow-reuse").ok();
        home.run("next s").ok();
    }
}

#[test]
fn a_deleted_sequence_comes_back_as_it_was_or_not_at_all() {
    let home = Sandbox::default();
    let server = home.serve("");
    home.run("autocreate on *").ok();
    let deleted = |sequence: &str, settings: &str| {
        home.run(&format!("create {sequence} {settings}")).ok();
        home.run(&format!("next {sequence}"));
        home.run(&format!("delete {sequence}")).ok();
    };
    deleted("small", "--max 2 --block-size 1");
    assert_eq!(server.next("small"), 2);
    home.run("next small").fails(1, "exhausted");
    for (sequence, settings) in
        [("stripe", "--start 2 --step 3"), ("shaped", "--format A-{n}"), ("still", "--paused")]
    {
        deleted(sequence, settings);
        home.run(&format!("next {sequence}")).fails(1, "undelete it");
        server.call(&format!("POST /v1/sequences/{sequence}/number"), "").refused(404, "not-found");
    }
    home.run("create stripe").fails(1, "may be another shard's");
    assert_eq!(home.run("next stripe --create -n 2").ok(), "5\n8");
    assert_eq!(home.pipe("x,y\n1,2\n", "stamp --sequence shaped --create").ok(), "id,x,y\nA-2,1,2");
    home.run("next still --create").fails(1, "is paused");
}

#[test]
fn an_id_that_a_running_holder_may_have_is_not_kept() {
    let home = Sandbox::default();
    let server = home.serve("");
    home.run("create t --block-size 100").ok();
    assert_eq!(home.run("next t -n 5").ok(), "1\n2\n3\n4\n5");
    assert_eq!(server.next("t"), 6);
    for (file, rows) in [("old.db", "INSERT INTO t VALUES (50, 'a'), (NULL, 'b')"), ("new.db", "")] {
        let database = rusqlite::Connection::open(home.path(file)).unwrap();
        database.execute_batch(&format!("CREATE TABLE t (id INTEGER, v TEXT); {rows}")).unwrap();
    }
    home.write("rows.csv", "id,v\n50,a\n,b\n");
    home.write("rows.sql", "INSERT INTO t (id, v) VALUES (50, 'a'), (NULL, 'b');");
    for store in ["seqmark.db", &server.url] {
        for (line, option) in [
            ("stamp rows.csv --sequence t --only-missing", "--trust-ids"),
            (
                "copy --from old.db --table t --to new.db --to-table t --sequence t --only-missing",
                "--trust-ids",
            ),
            ("sql rows.sql --auto-increment t.id", "--trust-keys"),
        ] {
            let run = |more: &str| {
                Ran::of(
                    home.seqmark(&format!("{line} --store {store} {more}")).env("SEQMARK_TOKEN", ADMIN_TOKEN),
                )
            };
            run("").fails(1, "has the ID 50, which a running server or program may have reserved");
            run(option).ok();
        }
    }
    // The command holds no block, so what it gave is in nobody's.
    home.pipe("id,v\n5,a\n,b\n", "stamp --sequence t --only-missing").ok();
}

#[test]
fn a_sequence_that_is_made_into_an_import_keeps_all_its_settings() {
    let home = Sandbox::default();
    home.run("create a --format A-{n} --paused").ok();
    let sequence = home.database().describe(&name("a")).unwrap();
    let import = Import::from(sequence.clone());
    assert_eq!(Definition::new(&import.options), Ok(sequence.definition));
}
