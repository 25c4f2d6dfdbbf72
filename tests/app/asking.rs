//! What cannot be undone asks first, and forms keep still and keep secrets.

use egui::Key;
use seqmark_tests::Sandbox;

use crate::driver::*;

const PHRASE: &str = "Type this to confirm";

#[test]
fn deleting_many_needs_their_count_to_be_typed() {
    let home = Sandbox::default();
    home.fill(304);
    let (_home, server, mut operator) = connected_in(home, &[r#"{"name": "kept"}"#]);
    operator.clicks("Change many").fills("Names that match", "s*").clicks("Delete").clicks("Preview");
    operator.clicks("Make these changes").sees("This will delete 304 sequences").is_pictured("confirm-many");
    assert!(!operator.fills(PHRASE, "delete 30").hits(Key::Enter).can("Confirm"));
    assert_eq!(server.next("s7"), 1);
    operator
        .fills(PHRASE, "delete 304")
        .hits(Key::Enter)
        .until("they go", |operator| operator.rows() == ["kept"]);
}

#[test]
fn an_edit_that_moves_a_sequence_asks_and_enter_is_no_answer() {
    let (_home, server, mut operator) = connected(&[r#"{"name": "a"}"#]);
    assert_eq!(server.next("a"), 1);
    operator
        .clicks("a")
        .clicks("Edit")
        .fills("Start", "5,000,000")
        .hits(Key::Enter)
        .sees("to 5,000,000. The IDs");
    operator.hits(Key::Enter).hits(Key::Enter).clicks("Go back");
    assert_eq!(server.next("a"), 2);
    operator.clicks("Save").clicks("Confirm").sees("Altered");
    assert_eq!(server.next("a"), 5_000_000);
}

#[test]
fn using_up_much_of_a_sequence_needs_its_name() {
    let (_home, server, mut operator) = connected(&[r#"{"name": "a", "max": 100000}"#]);
    operator.clicks("a").clicks("Draw IDs").fills("How many", "60,000").hits(Key::Enter);
    assert!(!operator.sees("uses up 60,000 IDs").can("Confirm"));
    operator.clicks("Go back").clicks("Close").clicks("Advance").fills("Value", "90,000").hits(Key::Enter);
    assert!(!operator.sees("This skips 90.0% of the range").can("Confirm"));
    operator.fills(PHRASE, "a").clicks("Confirm").sees("Advanced");
    assert_eq!(server.next("a"), 90_000);
}

#[test]
fn a_password_in_a_url_is_never_shown() {
    let (_home, _server, mut operator) = connected(&[r#"{"name": "a"}"#]);
    let check = |operator: &mut Operator, field: &str| {
        for (typed, shown) in [
            ("postgres://me:s3c", "postgres://me:•••"),
            ("postgres://me:s3c@é@db:5432/x", "postgres://me:•••••@db:5432/x"),
            ("postgres://db:5432/x", "postgres://db:5432/x"),
        ] {
            assert_eq!(operator.fills(field, typed).value_of(field), shown);
            assert!(!format!("{:?}", operator.harness.root()).contains("s3c"));
        }
    };
    check(operator.clicks("New sequence").clicks("Add a column that it feeds"), "Database of column 1");
    check(operator.clicks("Keep the counter in my own database"), "Database URL");
    check(operator.clicks("Cancel").clicks("Import").clicks("PostgreSQL"), "Database URL");
    check(operator.clicks("Cancel").clicks("a").clicks("Supply a column"), "Database");
    check(
        operator.clicks("Cancel").clicks("Recovery").clicks("With no server"),
        "Where the store is, or was",
    );
}

#[test]
fn a_dialog_that_grows_keeps_its_fields_in_place() {
    let (_home, _server, mut operator) = connected(&[r#"{"name": "a"}"#]);
    let field = "Names that match";
    let before = operator.clicks("Change many").fills(field, "*").fills("Block size", "5").place_of(field);
    assert_eq!(operator.clicks("Preview").sees("to change: 1").frames(5).place_of(field), before);
}
