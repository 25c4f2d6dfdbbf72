//! A ledger, as an auditor reads it.

use egui::Key;
use seqmark_core::Date;
use seqmark_records::KeyedCall;
use seqmark_tests::{Sandbox, name};

use crate::driver::*;

/// 1,500 invoices in March 2021 and 3 in April, with one voided and a run skipped.
fn at_the_ledger() -> (Sandbox, seqmark_tests::Served, Operator) {
    let home = Sandbox::default();
    home.run("create inv --ledger --format INV-{n:4} --time-zone Asia/Kolkata").ok();
    let keys: Vec<_> = (1..=1_503).map(|order| format!("order-{order}")).collect();
    let date = |place| Date::parse(if place < 1_500 { "2021-03-31" } else { "2021-04-01" }).ok();
    let calls =
        keys.iter().enumerate().map(|(place, key)| KeyedCall { key, date: date(place), actor: "shop" });
    home.database().issue_all(&name("inv"), &calls.collect::<Vec<_>>()).unwrap();
    home.run("void inv INV-1200 --reason Refunded").ok();
    home.run("advance inv --to 1510 --reason Printed").ok();
    let (home, server, mut operator) = connected_in(home, &[r#"{"name": "other"}"#]);
    operator.hits(Key::ArrowDown).presses(CTRL, Key::L).sees("Ledger of inv");
    (home, server, operator)
}

#[test]
fn it_is_totalled_paged_and_narrowed_to_a_period_or_its_gaps() {
    let (_home, _server, mut operator) = at_the_ledger();
    operator
        .sees("1,502 issued")
        .sees("1 voided")
        .sees("6 skipped")
        .sees("INV-0001")
        .is_pictured("ledger-page");
    operator
        .clicks("Next page")
        .sees("INV-1001")
        .sees_no("INV-0001")
        .clicks("Previous page")
        .sees("INV-0001");
    operator.hits(Key::PageDown).hits(Key::PageDown).sees_no("INV-0001");
    operator.clicks("Gaps").sees("order-1200 · Refunded").sees("6 numbers: Printed").sees_no("Issued");
    operator.is_pictured("ledger-gaps");
    operator.clicks("Latest").sees("INV-1503").clicks("All").fills("Period", "2021-04").sees("INV-1501");
    operator
        .until("April is counted", |operator| operator.texts().contains(&"3 issued".into()))
        .sees_no("INV-1500");
    operator.fills("Period", "April").sees_no("INV-1501").hits(Key::Escape).sees("History of changes");
}

#[test]
fn one_invoice_is_found_by_its_number_or_its_key() {
    let (_home, _server, mut operator) = at_the_ledger();
    let search = "Find a number or key";
    operator
        .types("INV-1200")
        .sees("order-1200")
        .sees("Refunded")
        .sees("Voided at")
        .is_pictured("ledger-found");
    operator.fills(search, " order-7 ").sees("INV-0007").sees("2021-03-31").sees(" Asia/Kolkata");
    operator.clicks("Void it").fills("Reason", "Twice").clicks("Void number").sees("Voided by");
    operator.fills(search, "INV-1507").sees("Skipped").sees("Printed");
    operator.fills(search, "INV-9000").sees("Not in the ledger");
}

#[test]
fn the_export_has_what_is_shown_with_the_sequences_times() {
    let (home, _server, mut operator) = at_the_ledger();
    let export = |operator: &mut Operator, file: &str| {
        operator
            .clicks("Export what is shown")
            .fills("File", home.path(file).to_str().unwrap())
            .hits(Key::Enter);
        operator.sees(&format!("{file}."));
        home.read(file)
    };
    let march =
        export(operator.fills("Period", "2021-03").sees("1,499 issued").clicks("Next page"), "march.csv");
    assert_eq!([march.lines().count(), march.matches("+05:30").count()], [1_501, 1_501]);
    let gaps = export(operator.fills("Period", "").clicks("Gaps").sees("Printed"), "gaps.csv");
    assert_eq!(
        Vec::from_iter(gaps.lines().filter_map(|row| row.split('"').nth(3))),
        ["number", "INV-1200", "INV-1504"]
    );
}
