//! Ledgers: keys, voids, and accounting for every number.

use seqmark_core::{Admin, Change, Code};
use seqmark_embed::Seqmark;
use seqmark_folder::{Folder, NativeFiles};
use seqmark_tests::{Sandbox, name};
use serde_json::json;

/// Each line's fate, numbers and key.
fn account(store: &dyn Admin) -> String {
    let mut lines = Vec::new();
    let mut add = |line: seqmark_core::LedgerLine| {
        lines.push(format!("{} {} {}", line.fate, line.numbers(), line.key.unwrap_or_default()));
        Ok(())
    };
    store.each_ledger_line(&name("inv"), &Default::default(), &mut add).unwrap();
    lines.iter().map(|line| line.trim()).collect::<Vec<_>>().join(", ")
}

#[test]
fn a_key_has_one_number_by_every_way_and_every_number_is_accounted_for() {
    let home = Sandbox::default();
    let server = home.serve("");
    home.run("create inv --format N{n}").ok();
    home.run("next inv -n 2").ok();
    home.run("alter inv --ledger").ok();
    home.run("next inv").fails(1, "--key");
    let (till, ids) = (server.issuer("till"), Seqmark::open(home.store()).unwrap());
    let ask =
        |key: &str| server.call_as(&till, "POST /v1/sequences/inv/number", &json!({"key": key}).to_string());
    assert_eq!(ask("a").json(200)["number"], "N3");
    assert_eq!([home.run("next inv --key a").ok(), ids.keyed_number("inv", "a").unwrap()], ["N3"; 2]);
    assert_eq!([home.run("next inv --key A").ok(), ids.keyed_number("inv", "b").unwrap()], ["N4", "N5"]);
    for key in ["", " a", "a\nb", &"k".repeat(256)] {
        ask(key).refused(400, "invalid");
    }
    server
        .call_as(&till, "POST /v1/sequences/inv/void", r#"{"number": "N4", "reason": "x"}"#)
        .refused(403, "denied");
    server.call_as(&till, "GET /v1/sequences/inv/ledger", "").refused(403, "denied");
    home.run("void inv N4 --reason cancelled").ok();
    home.run("void inv N4 --reason twice").fails(1, "voided already");
    home.run("void inv N9 --reason early").fails(1, "has issued no number");
    assert!(ask("A").refused(409, "would-reissue").contains("voided"));
    for line in ["advance inv --to 10", "delete inv", "undelete inv", "alter inv --format M{n}"] {
        home.run(line).ok();
    }
    home.run("alter inv --no-ledger").fails(1, "must keep that");
    home.run("restart inv --allow-reuse").fails(1, "ledger");
    assert_eq!([ask("c"), ask("b")].map(|answer| answer.json(200)["number"].clone()), ["M10", "N5"]);
    let expected = "earlier N1 to N2, issued N3 a, voided N4 A, issued N5 b, skipped N6 to N9, issued M10 c";
    assert_eq!([account(&server.client()), account(&home.database())], [expected; 2]);
    let line = &server.call("GET /v1/sequences/inv/ledger?key=a", "").json(200)["lines"][0];
    assert!(line["actor"] == "till" && line["at"].is_string(), "{line}");
    assert!(home.run("ledger inv").ok().contains("cancelled") && home.run("audit inv").ok().contains("void"));
}

#[test]
fn a_backup_carries_it_and_a_margin_is_shown_as_in_doubt() {
    let (home, new) = (Sandbox::default(), Sandbox::default());
    let backup = new.path("saved");
    for line in ["create inv --ledger", "next inv --key a", "next inv --key b", "void inv 2 --reason slip"] {
        home.run(line).ok();
    }
    home.run(&format!("backup {}", backup.display())).ok();
    home.run("next inv --key lost").ok();
    home.run(&format!("restore {}", backup.display())).ok();
    assert_eq!(account(&home.database()), "issued 1 a, voided 2 b, issued 3 lost");
    new.run("restore saved --margin 10").ok();
    assert_eq!(["a", "lost"].map(|key| new.run(&format!("next inv --key {key}")).ok()), ["1", "13"]);
    new.run("recover --margin 5").ok();
    let expected = "issued 1 a, voided 2 b, in-doubt 3 to 12, issued 13 lost, in-doubt 14 to 18";
    assert_eq!(account(&new.database()), expected);
}

#[test]
fn a_row_that_is_removed_from_the_store_is_shown_as_missing() {
    for (settings, lost) in ["", "--reset yearly --format {year}-{n}"]
        .into_iter()
        .flat_map(|each| [0, 1, 2].map(|lost| (each, lost)))
    {
        let home = Sandbox::default();
        home.run(&format!("create inv --ledger {settings}")).ok();
        let numbers = [0, 1, 2].map(|key| home.run(&format!("next inv --key k{key}")).ok());
        let db = rusqlite::Connection::open(home.store()).unwrap();
        let removal = format!("DELETE FROM seqmark_settings WHERE entry LIKE '%\"k{lost}\"%'");
        assert_eq!(db.execute(&removal, []).unwrap(), 1);
        let mut expected = [0, 1, 2].map(|key| format!("issued {} k{key}", numbers[key]));
        expected[lost] = format!("missing {}", numbers[lost]);
        assert_eq!(account(&home.database()), expected.join(", "));
    }
}

#[test]
fn a_margin_that_passed_the_max_is_in_doubt_when_that_is_raised() {
    let home = Sandbox::default();
    for line in [
        "create inv --ledger --max 10",
        "recover --margin 100 --allow-exhaustion",
        "alter inv --max 1000",
        "next inv --key b",
    ] {
        home.run(line).ok();
    }
    assert_eq!(account(&home.database()), "in-doubt 1 to 100, issued 101 b");
}

#[test]
fn lowering_the_start_of_an_imported_one_makes_nothing_missing() {
    let (lower, draw) = ("alter inv --start 1", "next inv --key a");
    for lines in [[lower, draw], [draw, lower]] {
        let home = Sandbox::default();
        home.write("old.csv", "name,next,ledger\ninv,100,true\n");
        home.run("import csv old.csv").ok();
        home.run(lines[0]).ok();
        assert!(!account(&home.database()).contains("missing"));
        home.run(lines[1]).ok();
        assert_eq!(account(&home.database()), "issued 100 a");
    }
}

#[test]
fn entries_that_are_past_the_tidemark_stop_it_until_the_restore_is_run_again() {
    let home = Sandbox::without_witness();
    home.run("create inv --ledger").ok();
    let db = rusqlite::Connection::open(home.store()).unwrap();
    db.execute_batch("CREATE TEMP TABLE old AS SELECT * FROM seqmark_sequences").unwrap();
    home.run("next inv --key a").ok();
    home.run("backup saved").ok();
    db.execute_batch("DELETE FROM seqmark_sequences; INSERT INTO seqmark_sequences SELECT * FROM old")
        .unwrap();
    home.run("next inv --key b").fails(1, "run it again");
    home.run("restore saved --margin 1").ok();
    assert_eq!(home.run("next inv --key b").ok(), "3");
}

#[test]
fn keys_stay_text_in_sql_and_in_csv() {
    let home = Sandbox::default();
    let server = home.serve("");
    home.run("create inv --ledger").ok();
    let keys = ["=1+1", "'; DROP TABLE seqmark_settings; --", "a,\"b\"", "é%_\\", "007"];
    for (number, key) in (1..).zip(keys).cycle().take(10) {
        assert_eq!(server.client().keyed_number(&name("inv"), key).unwrap().value, Some(number));
    }
    let csv = home.run("ledger inv --csv").ok();
    for cell in [r#""'=1+1""#, r#""a,""b""""#, r#""é%_\""#, r#""'007""#] {
        assert!(csv.contains(cell), "{cell} in {csv}");
    }
}

#[test]
fn stamping_a_file_again_gives_its_keys_the_same_numbers() {
    let home = Sandbox::default();
    home.run("create inv --ledger --format N{n}").ok();
    home.pipe("order,x\na,1\n", "stamp --sequence inv").fails(1, "--key-column");
    let stamp = |rows| home.pipe(rows, "stamp --sequence inv --key-column order");
    assert_eq!(stamp("order,x\na,1\nb,2\n").ok(), "id,order,x\nN1,a,1\nN2,b,2");
    assert_eq!(stamp("order,x\n\"b\",1\nc,2\n").ok(), "id,order,x\nN2,\"b\",1\nN3,c,2");
    assert_eq!(stamp("{\"order\":\"a\"}").ok(), r#"{"id":"N1","order":"a"}"#);
    stamp("order,x\n,1\n").fails(1, "key");
    for rows in ["id,order\nN1,a\n,a\n", "id,order\n,a\nN1,a\n"] {
        home.pipe(rows, "stamp --sequence inv --key-column order --only-missing").fails(1, "has the key");
    }
}

#[test]
fn a_folder_keeps_one_too_and_it_is_listed_in_pages() {
    let home = Sandbox::default();
    let folder = Folder(NativeFiles(home.path("")));
    let create = Change::Create(seqmark_core::Options::read(&[("ledger", "true")]).unwrap());
    folder.change(&name("inv"), &create).unwrap();
    for number in (1..=1_100).chain([1, 700]) {
        assert_eq!(folder.keyed_number(&name("inv"), &format!("k{number}")).unwrap().value, Some(number));
    }
    folder.void(&name("inv"), "1100", "a slip").unwrap();
    assert_eq!(folder.keyed_number(&name("inv"), "k1100").unwrap_err().code, Code::WouldReissue);
    let issued: String = (1..1_100).map(|number| format!("issued {number} k{number}, ")).collect();
    assert_eq!(account(&folder), issued + "voided 1100 k1100");
}
