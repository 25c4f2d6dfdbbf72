//! The table.

use egui::Key;
use seqmark_tests::{ADMIN_TOKEN, Sandbox};

use crate::driver::*;

#[test]
fn it_searches_sorts_warns_and_refreshes_by_itself() {
    let (_home, server, mut operator) = connected(&[
        r#"{"name": "b", "start": 5}"#,
        r#"{"name": "ab", "start": 9, "max": 12}"#,
        r#"{"name": "c", "block_size": 1000}"#,
    ]);
    let shows = |operator: &mut Operator, names: &[&str]| {
        _ = operator.until("the rows are right", |operator| operator.rows() == names)
    };
    shows(&mut operator, &["ab", "b", "c"]);
    shows(operator.clicks("Sort by start"), &["c", "b", "ab"]);
    shows(operator.clicks("Sort by start"), &["ab", "b", "c"]);
    shows(operator.fills("Search", "B"), &["ab", "b"]);
    operator.fills("Search", "zzz").sees("No sequence matches").fills("Search", "");
    server.next("c");
    server.call("POST /v1/sequences/ab/blocks", r#"{"count": 4}"#).json(200);
    operator
        .sees("c; Current value 1,000; Start 1; Block size 1,000; Rate ")
        .sees("Used 100%; Warning Exhausted");
    shows(operator.clicks("Only warnings (1)"), &["ab"]);
}

#[test]
fn the_keyboard_reaches_any_of_many_rows_and_only_those_in_view_are_drawn() {
    let home = Sandbox::default();
    home.fill(5_000);
    let server = home.serve("");
    let mut operator = Operator::at_the_table(with_token(&home, &server.url, ADMIN_TOKEN));
    operator
        .sees("5,000 sequences")
        .sees("s0; ")
        .hits(Key::ArrowDown)
        .hits(Key::ArrowDown)
        .hits(Key::ArrowDown)
        .hits(Key::ArrowUp);
    assert!(operator.focused().starts_with("s1; "), "{}", operator.focused());
    operator.hits(Key::PageDown).until("it is a page on", |operator| !operator.focused().starts_with("s1; "));
    operator.hits(Key::PageUp).until("it is back", |operator| operator.focused().starts_with("s1; "));
    operator.hits(Key::Home).until("it is at the top", |operator| operator.focused().starts_with("s0; "));
    operator
        .hits(Key::End)
        .until("the last row has the keyboard", |operator| operator.focused().starts_with("s999; "));
    assert!(operator.rows().len() < 30);
    operator.hits(Key::Enter).sees("History of changes").sees("s999");
    operator
        .hits(Key::Escape)
        .until("the cursor is back", |operator| operator.focused().starts_with("s999; "));
}

#[test]
fn an_idle_window_asks_for_no_frames() {
    let (_home, server, mut operator) = connected(&[r#"{"name": "a"}"#]);
    for (key, sign) in [(Key::Num1, "Ready."), (Key::Num2, "Sort by name")] {
        operator.presses(CTRL, key).sees(sign).frames(10);
        std::thread::sleep(std::time::Duration::from_millis(2_500));
        assert!(!operator.harness.ctx.has_requested_repaint(), "{:?}", operator.harness.ctx.repaint_causes());
    }
    server.next("a");
    seqmark_tests::eventually("a change wakes it", || {
        operator.harness.ctx.has_requested_repaint().then_some(())
    });
}

#[test]
fn an_export_is_safe_to_open_in_a_spreadsheet() {
    let (home, _server, mut operator) = connected(&[
        r#"{"name": "=1+1", "start": "9007199254740993", "description": "@SUM(A1)"}"#,
        r#"{"name": "订单, \"x\"", "step": -1, "min": -9}"#,
    ]);
    let file = home.write("out.csv", "precious");
    operator
        .clicks("Export")
        .fills("File", file.to_str().unwrap())
        .clicks("Write the file")
        .sees("already exists");
    operator.clicks("Replace the file if it exists").fills("File", home.store().to_str().unwrap());
    operator.clicks("Write the file").sees("is a database");
    operator.fills("File", file.to_str().unwrap()).clicks("Write the file").sees("Exported 2 sequences");
    let csv = home.read("out.csv");
    let lines: Vec<_> = csv.lines().collect();
    assert!(lines[0].starts_with("\u{FEFF}\"name\",\"next\",\"tidemark\""));
    assert!(
        lines[1].starts_with(r#""'=1+1","'9007199254740993","","#) && lines[1].contains(r#","'@SUM(A1)","#),
        "{csv}"
    );
    assert!(lines[2].starts_with(r#""订单, ""x""","-1","","-1","-1","-9""#), "{csv}");
}

#[test]
fn a_narrow_window_drops_columns_before_it_cuts_an_id_short() {
    let home = Sandbox::default();
    let server = home.serve("");
    home.run("create a --start 9,000,000,000,000,000,000").ok();
    server.next("a");
    let mut operator =
        Operator::sized(with_token(&home, &server.url, ADMIN_TOKEN), egui::vec2(800.0, 600.0), 1.0);
    operator.clicks("Sequences").sees("a; ").frames(3);
    assert!(operator.can("Sort by current value") && !operator.can("Sort by start"));
}
