//! Hosts and clients in other languages.

use seqmark_tests::{ADMIN_TOKEN, Ran, Sandbox, in_repository};

use crate::prepared;

#[test]
fn node_creates_a_sequence_in_a_folder_and_carries_on_after_a_restart() {
    let home = Sandbox::default();
    let run = || Ran::of(home.node("folder.js").arg(home.path(""))).ok();
    assert_eq!([run(), run()], ["9007199254740993 9007199254740994", "9007199254741093 9007199254741094"]);
}

#[test]
fn python_gives_the_component_a_store_of_its_own() {
    let home = Sandbox::default();
    let component = in_repository("guest/dist/seqmark.wasm");
    let run = |name| Ran::of(home.python_on("own_store.py").arg(&component).args(["counters.db", name]));
    assert_eq!([run("orders").ok(), run("ORDERS").ok()], ["1 2 3", "6 7 8"]);
    run("").fails(1, "invalid: a name cannot be empty");
    let db = rusqlite::Connection::open(home.path("counters.db")).unwrap();
    db.execute("UPDATE counters SET tidemark = ?", [i64::MAX]).unwrap();
    run("orders").fails(1, "unavailable");
}

#[test]
fn apache_httpclient_gets_ranges_as_pdi_does() {
    let home = Sandbox::default();
    let server = home.serve("");
    server.create(r#"{"name": "ETL orders & more", "start": 570000}"#);
    let step = |password: &str, arguments: &[&str]| {
        let mut java = home.command("java");
        java.arg("-cp")
            .arg(prepared("SEQMARK_TEST_CLASSPATH"))
            .arg(in_repository("tests/hosts/java/KettleStep.java"));
        Ran::of(java.args([&server.url, password]).args(arguments)).ok()
    };
    assert_eq!(
        step(ADMIN_TOKEN, &["etl orders & more", "10000", "5", "0", "1"]),
        "570000\n580000\nfailed 400\n580005"
    );
    assert_eq!(step(ADMIN_TOKEN, &["<unknown>", "1"]), "failed 404");
    assert_eq!(step("cluster", &["etl orders & more", "1"]), "failed 401");
}
