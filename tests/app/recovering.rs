//! The page that recovers a store, and restores one.

use std::fs;

use egui::Key;
use seqmark_tests::{ADMIN_TOKEN, Sandbox};
use serde_json::json;

use crate::driver::*;

const FILE: &str = "Add a backup to restore, or a witness's file";

/// Runs `lose`, and then puts a copy of the store from before in its place.
fn losing(home: &Sandbox, lose: impl FnOnce()) {
    fs::copy(home.store(), home.path("old")).unwrap();
    lose();
    fs::rename(home.path("old"), home.store()).unwrap();
}

/// A store that has lost what another machine drew: 70 of `orders`, the invoice for `lost`, and 5 of `small`.
pub fn awaiting_a_laptop() -> (Sandbox, Sandbox) {
    let (home, laptop) = (Sandbox::default(), Sandbox::default());
    for line in
        ["create orders", "create inv --ledger --format INV-{n:3}", "create small --max 50", "create unused"]
    {
        home.run(line).ok();
    }
    let there = |line: &str| laptop.run(&format!("{line} --store {}", home.store().display())).ok();
    for line in ["next orders", "next inv --key first", "next small"] {
        there(line);
    }
    losing(&home, || {
        ["next orders -n 69", "next inv --key lost", "next small -n 4"]
            .into_iter()
            .for_each(|line| drop(there(line)))
    });
    (home, laptop)
}

fn delete_store(home: &Sandbox) {
    fs::remove_file(home.store()).unwrap();
}

impl Operator {
    fn adds(&mut self, file: std::path::PathBuf) -> &mut Operator {
        self.fills(FILE, file.to_str().unwrap()).hits(Key::Enter)
    }
}

#[test]
fn a_missing_witness_is_named_and_its_file_brings_back_the_very_next_id() {
    let (home, laptop) = awaiting_a_laptop();
    let server = home.serve("");
    let mut operator = Operator::start(with_token(&home, &server.url, ADMIN_TOKEN));
    operator.clicks("Recover the store").sees("That was noticed at").sees("Awaited").sees("Witness is in");
    assert!(!operator.sees("A machine's witness is missing").sees("Add what is missing").can("Recover now"));
    let line = operator.clicks("Copy the command").clipboard.replace("seqmark ", "");
    laptop.run(&line).ok();
    operator.adds(home.path("none")).sees("There is no file at");
    let junk = home.write("junk", "name,next");
    operator.adds(junk.clone()).sees("not a whole file from").clicks(&format!("Remove {}", junk.display()));
    operator
        .adds(laptop.path("witness.json"))
        .sees_no("Awaited")
        .sees("INV-003")
        .is_pictured("recovery-exact");
    assert!(operator.has_in_order(&["orders", "0", "2", "71"]));
    operator
        .clicks("Recover now")
        .sees("The store serves again, and no IDs were skipped.")
        .sees("The store is sound");
    assert_eq!([server.next("orders"), server.next("small")], [71, 6]);
    assert_eq!(home.run("next inv --key lost").ok(), "INV-002");
}

#[test]
fn with_a_machine_gone_the_margins_are_shown_with_those_that_would_be_exhausted_first() {
    let (home, _laptop) = awaiting_a_laptop();
    let server = home.serve("");
    let mut operator = Operator::start(with_token(&home, &server.url, ADMIN_TOKEN));
    operator.clicks("Recover the store").clicks("Suggested margins").sees("never used: 1 sequence");
    operator
        .clicks("My own margin")
        .fills("Margin, in IDs", "1,000")
        .sees("would leave 1 sequence with no IDs");
    assert!(
        operator.has_in_order(&["small", "exhausted", "inv", "orders", "1,002"])
            && !operator.can("Recover now")
    );
    operator.fills("Margins by name", "small=20; inv*=3").sees("INV-005").clicks("Recover now");
    operator.sees("Move 4 sequences on?").clicks("Confirm").sees("The margin covers only draws");
    assert_eq!([server.next("orders"), server.next("small")], [1_002, 22]);
    operator.clicks("Audit trail").sees("4 changes at once: recover 4");
}

#[test]
fn a_lost_store_is_restored_with_no_server_after_a_preview_that_changes_nothing() {
    let home = Sandbox::default();
    for line in ["create orders", "next orders -n 5", "backup nightly", "next orders -n 65", "create later"] {
        home.run(line).ok();
    }
    delete_store(&home);
    let mut operator = Operator::start(surroundings(&home));
    operator
        .sees("The store is lost")
        .clicks("Connections")
        .clicks("Start a local server")
        .clicks("Make the store");
    operator.sees("The store is lost").adds(home.path("nightly"));
    operator.sees("This one was made just now").sees("no IDs are skipped").is_pictured("recovery-lost");
    assert!(
        operator.has_in_order(&["later", "missing", "orders", "missing", "71"]) && !home.store().exists()
    );
    operator
        .clicks("Restore now")
        .sees("Sequences added: 1.")
        .clicks("Start a local server")
        .sees("Last backup")
        .sees("Just now");
    assert_eq!(["orders", "later"].map(|name| home.run(&format!("next {name}")).ok()), ["71", "1"]);
    operator
        .closes_the_window()
        .clicks("Stop it and quit")
        .until("it has quit", |operator| operator.has_quit);
}

#[test]
fn on_a_new_machine_a_backup_waits_for_the_old_ones_witness_or_a_margin() {
    let (old, new) = (Sandbox::default(), Sandbox::default());
    for line in ["create orders", "next orders -n 5", "backup nightly", "next orders -n 65"] {
        old.run(line).ok();
    }
    let mut operator = Operator::start(surroundings(&new));
    operator.clicks("Start a local server").clicks("Restore a backup").sees("Add a backup, to make it again");
    let place = new.path("elsewhere.db").display().to_string();
    operator.fills("Where the store is, or was", &place).clicks("Look there").adds(old.path("nightly"));
    operator.sees("Awaited").clicks("Restore now").sees("It stays stopped").sees("seqmark witness export");
    new.run(&format!("next orders --store {place}")).fails(1, "store-rewound");
    operator.clicks("My own margin").fills("Margin, in IDs", "100").sees("106").clicks("Recover now");
    operator.clicks("Confirm").sees("The store serves again");
    assert_eq!(new.run(&format!("next orders --store {place}")).ok(), "106");
}

#[test]
fn another_stores_backup_is_previewed_and_needs_a_margin() {
    let other = Sandbox::default();
    for line in ["create orders", "next orders -n 5", "backup nightly"] {
        other.run(line).ok();
    }
    let (_home, server, mut operator) = connected(&[]);
    operator.clicks("Recovery").sees("The store knows of no backup").adds(other.path("nightly"));
    assert!(!operator.sees("The backup is of another store").can("Restore now"));
    operator.clicks("My own margin").fills("Margin, in IDs", "100").sees("106");
    server.call("GET /v1/sequences/orders", "").refused(404, "not-found");
    operator.clicks("Restore now").clicks("Confirm").sees("Sequences added: 1.");
    assert_eq!(server.next("orders"), 106);
}

#[test]
fn a_healing_shows_with_its_report() {
    let (home, server, mut operator) = connected(&[r#"{"name": "a", "block_size": 1}"#]);
    server.await_vouching();
    rusqlite::Connection::open(home.store())
        .unwrap()
        .execute_batch("UPDATE seqmark_store SET stamp = 1")
        .unwrap();
    assert_eq!(server.next_once_healed("a"), 1);
    operator.clicks("Overview").clicks("Report of the healing").sees("after it had stopped for");
    operator.sees("It had gone back: it is older").sees("The witnesses of ").is_pictured("recovery-healed");
}

#[test]
fn a_reported_rewind_gets_a_banner_and_is_recovered_past_the_report() {
    let (_home, server, mut operator) = connected(&[r#"{"name": "a", "step": 10}"#, r#"{"name": "b"}"#]);
    let request = json!({"need": 1, "seen": {"generation": 0, "tidemark": 9_001}});
    server.call("POST /v1/sequences/a/reserve", &request.to_string()).refused(409, "store-rewound");
    operator
        .sees("The store was rewound")
        .clicks("Recover the store")
        .sees("reported more IDs than any witness");
    operator.clicks("My own margin").fills("Margin, in IDs", "100").sees("10,011").clicks("Recover now");
    operator.clicks("Confirm").sees("its margin counts from that").clicks("Overview").sees_no("was rewound");
    assert_eq!([server.next("a"), server.next("b")], [10_011, 101]);
}

#[test]
fn a_store_of_an_earlier_release_is_recovered_by_a_margin_and_upgraded() {
    let (home, server, mut operator) = connected_in(Sandbox::of_first_format(), &[r#"{"name": "a"}"#]);
    home.run("create small --max 50").ok();
    rusqlite::Connection::open(home.store())
        .unwrap()
        .execute_batch("UPDATE seqmark_store SET stamp = 1")
        .unwrap();
    operator.sees("It reserves nothing").clicks("Recover the store").sees("from before format 3");
    operator.clicks("My own margin").fills("Margin, in IDs", "100");
    operator.clicks("Allow a margin to leave a sequence with no IDs").clicks("Recover now");
    operator.fills("Type this to confirm", "exhaust 1").hits(Key::Enter).sees("The margin covers only draws");
    assert_eq!(server.next("a"), 101);
    operator.sees("format of an earlier release").clicks("Upgrade the store").is_pictured("upgrade");
    operator.clicks("Upgrade").sees("Raised the store");
}

#[test]
fn a_false_report_of_a_rewind_names_its_token_and_is_dismissed() {
    let (home, server, mut operator) = connected(&[r#"{"name": "a"}"#]);
    let rogue = home.run("token create rogue --role issuer --pattern *").ok();
    for name in ["a", "unknown"] {
        let request = json!({"need": 1, "seen": {"generation": 0, "tidemark": 9_000}}).to_string();
        server
            .call_as(&rogue, &format!("POST /v1/sequences/{name}/reserve"), &request)
            .refused(409, "store-rewound");
    }
    operator
        .sees("from 2 sequences")
        .clicks("Recover the store")
        .sees("\"a\" reached 9,000, and 1 other report");
    operator.clicks("Dismiss the reports of rogue").clicks("Confirm").sees("Reports dismissed: 2.");
    operator.sees("The store is sound");
    assert_eq!(server.next("a"), 1);
}
