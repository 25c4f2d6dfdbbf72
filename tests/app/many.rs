//! Many sequences at once: changing, importing, applying and backing up.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use egui::Key;
use seqmark_tests::{ADMIN_TOKEN, Sandbox, SetOnDrop, assert_rising_and_unique};

use crate::driver::*;

#[test]
fn ten_thousand_are_changed_while_draws_go_on_and_a_conflict_changes_nothing() {
    let home = Sandbox::default();
    home.fill(10_000);
    let (server, is_over) = (home.serve(""), AtomicBool::new(false));
    let changed = || home.run("export --toml").ok().matches("block_size = 250").count();
    let drawn = std::thread::scope(|scope| {
        let draws = std::iter::repeat_with(|| server.next("s5000")).take_while(|_| !is_over.load(SeqCst));
        let (drawer, stop) = (scope.spawn(|| draws.collect()), SetOnDrop(&is_over));
        let mut operator = Operator::at_the_table(with_token(&home, &server.url, ADMIN_TOKEN));
        operator.clicks("Change many").fills("Names that match", "s*").fills("Block size", "250");
        operator.clicks("Preview").sees("Sequences to change: 10000.");
        home.run("alter s9998 --description theirs").ok();
        operator.clicks("Make these changes").sees("changed by someone else");
        assert_eq!(changed(), 0);
        operator.clicks("Preview").clicks("Make these changes").sees("Sequences changed: 10000.");
        drop(stop);
        drawer.join().unwrap()
    });
    assert_rising_and_unique([drawn]);
    assert_eq!(changed(), 10_000);
}

#[test]
fn selected_rows_are_deleted_and_brought_back() {
    let (_home, _server, mut operator) =
        connected(&[r#"{"name": "a"}"#, r#"{"name": "b"}"#, r#"{"name": "c"}"#]);
    operator.hits(Key::ArrowDown).hits(Key::Space).clicks("Select c").presses(CTRL, Key::M);
    operator.sees("2 selected sequences").clicks("Delete").clicks("Preview").clicks("Make these changes");
    operator.sees("This will delete 2 sequences").clicks("Confirm");
    operator.until("only b is left", |operator| operator.rows() == ["b"]).clicks("Deleted");
    operator.clicks("Select a").clicks("Change many").clicks("Preview").clicks("Make these changes");
    operator
        .sees("changed: 1.")
        .clicks("Deleted")
        .until("a is back", |operator| operator.rows() == ["a", "b"]);
}

#[test]
fn files_are_previewed_before_they_are_imported_or_applied() {
    let (home, server, mut operator) = connected(&[]);
    let file = |name, text| home.write(name, text).display().to_string();
    operator.clicks("Import").fills("File", &file("in.csv", "name,next\norders,5000\n"));
    operator.fills("Margin: more IDs of each to skip", "10").clicks("Preview").sees("next: 5,010");
    server.call("GET /v1/sequences/orders", "").refused(404, "not-found");
    operator.clicks("Make these changes").sees("orders; ");
    operator.clicks("Import").clicks("Mycat's file");
    operator.fills("File", &file("mycat", "USERS.HISIDS=\nUSERS.MINID=1\nUSERS.MAXID=900\nUSERS.CURID=7\n"));
    operator.clicks("Preview").clicks("Make these changes").sees("USERS; ");
    operator.clicks("Apply a file").fills("File", &file("ids.toml", "[sequences.orders]\nstpe = 5"));
    operator.clicks("Preview").sees("line 2: unknown field `stpe`");
    file("ids.toml", "[sequences.orders]\nstep = 5");
    operator.clicks("Preview").sees("1 → 5").clicks("Make these changes").sees("Sequences changed: 1.");
    assert_eq!([server.next("orders"), server.next("orders")], [5_010, 5_015]);
}

#[test]
fn a_backup_is_downloaded_and_so_are_the_definitions() {
    let (home, _server, mut operator) = connected(&[r#"{"name": "orders"}"#]);
    let other = Sandbox::default();
    operator
        .clicks("Overview")
        .sees("Never")
        .clicks("Back up")
        .fills("File", other.path("saved").to_str().unwrap());
    operator.clicks("Write the file").sees("by env:admin");
    other.run("restore saved --margin 10").ok();
    assert_eq!(other.run("next orders").ok(), "11");
    operator
        .presses(CTRL_SHIFT, Key::E)
        .clicks("Definitions")
        .fills("File", home.path("ids.toml").to_str().unwrap());
    operator.clicks("Write the file").sees_no("Write the file");
    assert_eq!(home.read("ids.toml").trim_end(), home.run("export --toml").ok());
}
