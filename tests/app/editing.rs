//! Creating and changing sequences.

use egui::Key;
use seqmark_tests::{ADMIN_TOKEN, Ran, Served};
use serde_json::{Value, json};

use crate::driver::*;

fn fields<const N: usize>(server: &Served, name: &str, fields: [&str; N]) -> Value {
    let sequence = server.call(&format!("GET /v1/sequences/{name}"), "").json(200);
    fields.iter().map(|field| sequence[field].clone()).collect()
}

#[test]
fn a_new_sequence_is_checked_and_previewed_as_it_is_typed() {
    let (_home, server, mut operator) = connected(&[]);
    operator.clicks("New sequence").fills("Name", "订单").fills("Step", "0").sees("step cannot be 0");
    assert!(!operator.can("Create"));
    operator
        .fills("Step", "1.5")
        .sees("is not a whole number")
        .fills("Step", "3")
        .fills("Start", "0")
        .fills("Max", "7");
    operator
        .sees("0   3   6   then exhausted")
        .clicks("Cycle: go round again at the end, repeating IDs")
        .sees("0   3   6   0   …");
    operator.fills("Block size", "1 000").sees("A crash skips at most 1,000 IDs");
    operator
        .fills("Start", "9,007,199,254,740,993")
        .sees("outside the bounds")
        .fills("Max", "9_223_372_036_854_775_807");
    operator
        .sees("9,007,199,254,740,993   9,007,199,254,740,996")
        .clicks("Create")
        .sees("History of changes");
    assert_eq!(
        fields(&server, "%E8%AE%A2%E5%8D%95", ["start", "step", "max", "cycle", "block_size"]),
        json!(["9007199254740993", "3", "9223372036854775807", true, 1000])
    );
    operator
        .clicks("Duplicate")
        .fills("Name", "订单")
        .clicks("Create")
        .sees("exists already")
        .fills("Name", "twin")
        .clicks("Create")
        .sees("Created \"twin\"");
    assert_eq!(server.next("twin"), 9_007_199_254_740_993);
}

#[test]
fn an_edit_shows_before_and_after_and_its_command_does_the_same() {
    let (home, server, mut operator) = connected(&[r#"{"name": "-it's; ls"}"#]);
    operator.clicks("-it's; ls").clicks("Edit");
    assert!(!operator.can("Save"));
    operator
        .fills("Block size", "50")
        .fills("Description", "$HOME \"x\"")
        .fills("Start", "-5")
        .sees("Before")
        .sees("After")
        .clicks("Copy as a command");
    let path =
        std::env::join_paths([seqmark_tests::program("seqmark").parent().unwrap(), "/bin".as_ref()]).unwrap();
    Ran::of(
        home.command("sh")
            .args(["-c", &operator.clipboard])
            .env("PATH", path)
            .env("SEQMARK_TOKEN", ADMIN_TOKEN),
    )
    .ok();
    assert_eq!(
        fields(&server, "-it's%3B%20ls", ["block_size", "description", "next"]),
        json!([50, "$HOME \"x\"", "-5"])
    );
}

#[test]
fn an_edit_that_someone_got_ahead_of_shows_both_versions() {
    let (_home, server, mut operator) = connected(&[r#"{"name": "orders"}"#]);
    operator.clicks("orders").clicks("Edit").fills("Block size", "777");
    server.call("PATCH /v1/sequences/orders", r#"{"block_size": 555, "step": 2}"#).json(200);
    operator.clicks("Save").sees("Someone else changed").sees("Theirs").sees("555").sees("777");
    assert_eq!(fields(&server, "orders", ["block_size"]), json!([555]));
    operator.clicks("Apply mine to theirs").clicks("Save").sees("Altered");
    assert_eq!(fields(&server, "orders", ["block_size", "step"]), json!([777, "2"]));
}

#[test]
fn ids_are_drawn_copied_and_shown_live_to_the_last_digit() {
    let (_home, server, mut operator) = connected(&[r#"{"name": "orders", "block_size": 100}"#]);
    operator
        .clicks("orders")
        .clicks("Advance")
        .fills("Value", "9 007 199 254 740 993")
        .clicks("Advance sequence")
        .sees("Advanced");
    operator.clicks("Draw IDs").clicks("Draw").clicks("Copy ID");
    assert_eq!(operator.clipboard, "9007199254740993");
    operator.fills("How many", "2").clicks("Draw").clicks("Copy IDs").clicks("Close");
    assert_eq!(operator.clipboard, "9007199254740994\n9007199254740995");
    server.next("orders");
    operator
        .sees("9,007,199,254,740,996")
        .sees("9,007,199,254,741,092")
        .sees("Plot of the rate")
        .sees("next: 1 → 9,007,199,254,740,993");
    operator
        .clicks("Advance")
        .clicks("Past a table's MAX(id)")
        .fills("Value", "9223372036854775807")
        .sees("outside the bounds");
    operator
        .fills("Value", "9223372036854775806")
        .clicks("Advance sequence")
        .fills("Type this to confirm", "orders")
        .clicks("Confirm")
        .sees("The next ID is 9223372036854775807");
    assert_eq!(server.next("orders"), i64::MAX);
    operator.sees("Exhausted");
}

#[test]
fn a_restart_or_a_delete_needs_the_name_typed() {
    let (_home, server, mut operator) = connected(&[r#"{"name": "orders"}"#]);
    server.next("orders");
    operator.clicks("orders").clicks("Restart").fills("Type its name to confirm", "order").hits(Key::Enter);
    assert!(!operator.can("Restart and allow reuse"));
    operator.fills("Type its name to confirm", "orders").clicks("Restart and allow reuse").sees("Restarted");
    assert_eq!(server.next("orders"), 1);
    assert!(!operator.clicks("Delete").can("Delete sequence"));
    operator.fills("Type its name to confirm", "orders").clicks("Delete sequence").sees("No sequences yet");
    server.call("GET /v1/sequences/orders", "").refused(404, "not-found");
}

#[test]
fn a_sequence_can_live_its_life_from_the_keyboard() {
    let (_home, server, mut operator) = connected(&[r#"{"name": "a"}"#]);
    operator
        .presses(CTRL, Key::N)
        .types("orders")
        .hits(Key::Tab)
        .types("500")
        .hits(Key::Enter)
        .sees("History of changes");
    operator.presses(CTRL, Key::D).hits(Key::Enter).sees("Copy ID");
    assert_eq!(operator.tabs_to("Copy ID").hits(Key::Space).clipboard, "500");
    operator
        .hits(Key::Escape)
        .presses(CTRL, Key::K)
        .types("adv")
        .hits(Key::Enter)
        .types("900")
        .hits(Key::Enter)
        .sees("The next ID is 900");
    operator
        .hits(Key::Escape)
        .sees("Sort by name")
        .presses(CTRL, Key::F)
        .types("ORD")
        .sees("1 of 2")
        .hits(Key::ArrowDown);
    operator.presses(CTRL_SHIFT, Key::D).types("orders").hits(Key::Enter).sees("Deleted");
    assert_eq!(server.call("GET /v1/sequences", "").json(200)["sequences"][0]["name"], "a");
}

#[test]
fn a_sequence_can_keep_its_counter_in_the_users_table() {
    let (home, server, mut operator) = connected(&[]);
    let db = rusqlite::Connection::open(home.path("mine.db")).unwrap();
    db.execute_batch("CREATE TABLE seq (name TEXT, value INT); INSERT INTO seq VALUES ('orders', 500)")
        .unwrap();
    operator
        .clicks("New sequence")
        .fills("Name", "orders")
        .clicks("Keep the counter in my own database")
        .clicks("Cell: last used ID");
    operator
        .fills("Database URL", home.path("mine.db").to_str().unwrap())
        .fills("Table", "seq")
        .fills("Value column", "wrong")
        .fills("Key column", "name");
    operator
        .clicks("Create")
        .sees("no such column")
        .fills("Value column", "value")
        .clicks("Create")
        .sees("The next ID is 501")
        .sees("Its counter is seq.value");
    operator.clicks("Edit").fills("Description", "ODI's").clicks("Save").sees("Altered");
    assert_eq!(
        (server.next("orders"), db.query_row("SELECT value FROM seq", [], |row| row.get(0))),
        (501, Ok(501))
    );
}

#[test]
fn what_a_kettle_file_defines_is_marked() {
    let home = seqmark_tests::Sandbox::default();
    let server = home.serve(&home.carte_on_sqlite());
    let mut operator = Operator::at_the_table(with_token(&home, &server.url, ADMIN_TOKEN));
    operator
        .sees("; from file")
        .clicks("Orders")
        .sees("Defined by carte.xml")
        .clicks("Edit")
        .sees("carte.xml sets the start");
}

#[test]
fn a_time_ordered_sequence_is_created_drawn_from_and_taken_apart() {
    let (_home, server, mut operator) = connected(&[]);
    operator.clicks("New sequence").fills("Name", "events").clicks("Time-ordered");
    operator.fills("Worker", "32").sees("from 0 to 31").fills("Worker", "7").fills("Datacenter", "2");
    operator.clicks("Create").sees("History of changes");
    assert_eq!(fields(&server, "events", ["kind", "datacenter", "worker"]), json!(["time", 2, 7]));
    operator.fills("Take an ID apart", "822,363,637,564,968,960").sees("2017-01-20T08:42:24.630Z");
    operator.clicks("Draw IDs").clicks("Draw").clicks("Copy ID").sees("worker 7");
    assert_eq!(operator.clipboard.parse::<i64>().unwrap() >> 12 & 1023, 2 << 5 | 7);
}

#[test]
fn a_deleted_name_is_previewed_as_it_will_be_and_can_be_brought_back() {
    let (home, server, mut operator) = connected(&[r#"{"name": "orders", "start": 5000, "step": 10}"#]);
    server.next("orders");
    home.run("autocreate on ord*").ok();
    operator.sees("Autocreate is on").clicks("orders").clicks("Delete");
    // A draw brings back only a sequence that counts up by 1.
    operator.frames(5).sees_no("the next draw can bring");
    operator.types("orders").hits(Key::Enter).sees("No sequences yet");
    operator.presses(CTRL, Key::N).types("ORDERS").sees("had a step of 10 before it was deleted");
    operator.fills("Step", "1").sees("5,001   5,002   5,003").clicks("Cancel");
    operator
        .clicks("Deleted")
        .clicks("orders")
        .clicks("Undelete")
        .sees("The next ID is 5010")
        .sees("First unreserved ID");
    assert_eq!(server.next("orders"), 5_010);
}

#[test]
fn deleting_warns_if_a_draw_would_bring_the_sequence_back() {
    let (home, _server, mut operator) = connected(&[r#"{"name": "orders"}"#]);
    home.run("autocreate on ord*").ok();
    operator.sees("Autocreate is on").clicks("orders").clicks("Delete").sees("the next draw can bring");
}
