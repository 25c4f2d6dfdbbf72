//! Formats, ledgers and scattered IDs.

use egui::Key;

use crate::driver::*;

pub const LEDGER: &str = "Ledger: record each number with its caller's key, and leave no gaps";

#[test]
fn the_form_previews_numbers_as_the_format_is_typed_and_the_ledger_is_kept_in_the_app() {
    let (home, _server, mut operator) = connected(&[]);
    operator.clicks("New sequence").fills("Name", "inv").fills("Format", "N-{n:3").sees("At character 3");
    assert!(!operator.can("Create"));
    operator
        .fills("Format", "N-{n:3}")
        .sees("N-001   N-002")
        .clicks("Yearly")
        .sees("add {year}")
        .clicks("Never");
    operator.clicks(LEDGER).clicks("Create");
    operator
        .sees("No number has been issued yet")
        .clicks("Draw IDs")
        .fills("Key", "order-7")
        .hits(Key::Enter);
    operator.sees("Yours").hits(Key::Escape).sees("order-7");
    assert_eq!(
        ["order-7", "order-8"].map(|key| home.run(&format!("next inv --key {key}")).ok()),
        ["N-001", "N-002"]
    );
    operator.sees("order-8").clicks("Void N-001");
    operator.fills("Reason", "cancelled").clicks("Void number").sees("Voided N-001");
    assert!(home.run("ledger inv").ok().contains("cancelled"));
    let file = home.path("ledger.csv");
    operator
        .clicks("Open the ledger")
        .clicks("Export what is shown")
        .fills("File", file.to_str().unwrap())
        .hits(Key::Enter);
    operator.sees("Exported the ledger");
    assert_eq!(home.read("ledger.csv").trim(), home.run("ledger inv --csv").ok());
}

#[test]
fn a_scattered_sequence_is_made_and_drawn_from() {
    let (_home, _server, mut operator) = connected(&[]);
    operator
        .clicks("New sequence")
        .fills("Name", "pins")
        .clicks("Scattered")
        .fills("Min", "10")
        .fills("Max", "19");
    operator.sees("Examples").clicks("Create").sees("in a scattered order");
    operator.clicks("Draw IDs").fills("How many", "10").hits(Key::Enter).clicks("Copy all");
    let mut drawn: Vec<u8> = operator.clipboard.lines().map(|id| id.parse().unwrap()).collect();
    drawn.sort_unstable();
    assert_eq!(drawn, (10..20).collect::<Vec<_>>());
}

#[test]
fn a_tenants_invoices_carry_on_are_dated_closed_and_reconciled() {
    let (home, _server, mut operator) = connected(&[]);
    operator
        .clicks("Autocreate")
        .clicks("Add a rule")
        .fills("Pattern of rule 2", "inv.*")
        .clicks("More settings of rule 2");
    operator
        .fills("Format", "{year}-{end-yy}/{n}")
        .clicks("Yearly")
        .fills("Year starts", "04-01")
        .clicks(LEDGER)
        .is_pictured("rule");
    operator.clicks("Save rules").sees("Saved the autocreate rules");
    assert_eq!(home.run("next inv.a --key new --date 2021-04-01").ok(), "2021-22/1");

    operator.clicks("Sequences").clicks("inv.a").clicks("Advance").clicks("Past the last one used");
    operator.fills("Value", "2020-21/30").fills("Reason", "From Odoo").is_pictured("advance-number");
    operator.clicks("Advance sequence").sees("30 numbers: From Odoo");
    operator
        .clicks("Draw IDs")
        .fills("Key", "late")
        .fills("Date of the document", "2021-03-31")
        .hits(Key::Enter)
        .clicks("Copy");
    assert_eq!(operator.clipboard, "2020-21/31");
    operator
        .fills("Date of the document", "2021-04-02")
        .hits(Key::Enter)
        .sees("and not 2021-04-02")
        .is_pictured("draw-dated");
    operator.hits(Key::Escape).clicks("Edit").fills("Closed through", "2020").clicks("Save").sees_no("Save");
    home.run("next inv.a --key later --date 2021-03-31").fails(1, "closed through 2021-03-31");

    let shop = rusqlite::Connection::open(home.path("shop.db")).unwrap();
    shop.execute_batch(
        "CREATE TABLE t (n TEXT); INSERT INTO t VALUES ('2021-22/1'), ('2021-22/1'), ('2021-22/4')",
    )
    .unwrap();
    home.run("alter inv.a --feeds shop.db --feeds-column t.n").ok();
    operator
        .sees("In the table more than once: 2021-22/1")
        .clicks("Fix t.n")
        .sees("The column holds")
        .clicks("Advance past it");
    operator
        .sees("Mismatch")
        .clicks("Open the ledger")
        .fills("To", "2020")
        .sees("30 earlier")
        .sees("1 issued")
        .sees("Not reconciled")
        .clicks("Reconciling")
        .sees("In the table more than once: 2021-22/1")
        .is_pictured("reconciled");
}
