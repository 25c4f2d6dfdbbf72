//! From the overview to the fix: a flood, a pause, and a column that is ahead.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use egui::Key;
use seqmark_tests::{ADMIN_TOKEN, Sandbox, SetOnDrop};

use crate::driver::*;

#[test]
fn one_token_of_five_floods_and_is_capped_in_two_clicks_while_the_others_see_no_error() {
    let home = Sandbox::default();
    let (server, other, is_over) = (home.serve(""), home.serve(""), AtomicBool::new(false));
    server.create(r#"{"name": "orders"}"#);
    let tokens = ["web", "till", "nightly", "mobile", "feed"].map(|name| (name, server.issuer(name)));
    let refused = std::thread::scope(|scope| {
        let callers = tokens.each_ref().map(|(name, secret)| {
            let (server, count) = if *name == "nightly" { (&other, 5_000) } else { (&server, 1) };
            let draw = move || {
                std::thread::sleep(Duration::from_millis(20));
                server.call_as(
                    secret,
                    "POST /v1/sequences/orders/blocks",
                    &format!(r#"{{"count": {count}}}"#),
                )
            };
            let answers = std::iter::repeat_with(draw).take_while(|_| !is_over.load(SeqCst));
            scope.spawn(|| answers.filter(|answer| answer.status != 200).count() > 0)
        });
        let stop = SetOnDrop(&is_over);
        let mut operator = Operator::start(with_token(&home, &server.url, ADMIN_TOKEN));
        operator.sees("% by nightly").clicks("Limit nightly").sees("In its busiest minute");
        operator.fills("Most IDs a minute", "6,000").clicks("Save limits").sees_no("Save limits");
        operator.clicks("Open orders").sees("Who draws").sees("Open till").sees("127.0.0.1");
        operator.clicks("Open nightly").sees("6,000 IDs a minute").sees("Open orders");
        std::thread::sleep(Duration::from_secs(2));
        drop(stop);
        callers.map(|caller| caller.join().unwrap())
    });
    assert_eq!(refused, [false, false, true, false, false]);
}

#[test]
fn rows_that_are_loaded_past_the_tidemark_are_warned_of_and_cured_in_one_step() {
    let (home, server, mut operator) = connected(&[]);
    let db = rusqlite::Connection::open(home.path("shop.db")).unwrap();
    db.execute_batch("CREATE TABLE orders (id INTEGER PRIMARY KEY)").unwrap();
    operator.clicks("New sequence").fills("Name", "orders").clicks("Add a column that it feeds");
    operator
        .fills("Column 1", "orders.id")
        .fills("Database of column 1", home.path("shop.db").to_str().unwrap());
    home.run("backup saved").ok();
    operator.clicks("Create").sees("Safe").clicks("Overview").sees("Last backup").sees_no("Needs attention");
    db.execute_batch("INSERT INTO orders VALUES (1), (70000)").unwrap();
    operator.sees("holds 70000, which \"orders\" could still issue");
    operator.clicks("Sequences").clicks("Only warnings (1)").sees("Warning Column ahead").clicks("Overview");
    operator.clicks("Fix orders.id").sees("70,001").clicks("Advance past it").sees_no("Needs attention");
    assert_eq!(server.next("orders"), 70_001);
}

#[test]
fn a_sequence_is_paused_and_a_token_suspended_from_the_keyboard() {
    let (_home, server, mut operator) = connected(&[r#"{"name": "a"}"#]);
    let shop = server.issuer("shop");
    let status = || server.call_as(&shop, "POST /v1/sequences/a/next", "").status;
    operator.hits(Key::ArrowDown).presses(CTRL, Key::P).sees("IDs that they already have");
    operator.tabs_to("Pause sequence").hits(Key::Enter).sees("Paused \"a\"");
    assert_eq!(status(), 403);
    operator
        .presses(CTRL, Key::Num1)
        .sees("Needs attention")
        .tabs_to("Resume a")
        .hits(Key::Space)
        .sees("Resumed");
    assert_eq!(status(), 200);
    operator.presses(CTRL, Key::Num4).tabs_to("Limit shop").hits(Key::Space);
    operator.tabs_to("Suspended: refuse its every request").hits(Key::Space);
    operator.tabs_to("Save limits").hits(Key::Space).sees_no("Save limits");
    assert_eq!(status(), 403);
}

#[test]
fn a_viewer_is_offered_no_fix_and_an_issuer_is_shown_nobody_else() {
    let home = Sandbox::default();
    let server = home.serve("");
    for line in ["create shop.a", "create secret --paused"] {
        home.run(line).ok();
    }
    server.call_as(&server.issuer("neighbour"), "POST /v1/sequences/shop.a/next", "").json(200);
    let start = |line| Operator::start(with_token(&home, &server.url, &home.run(line).ok()));
    let mut viewer = start("token create v --role viewer");
    viewer.sees("by neighbour");
    let offered = ["Resume secret", "Limit neighbour", "New sequence", "Import", "Back up"];
    assert_eq!(offered.map(|name| viewer.can(name)), [false; 5]);
    viewer.presses(CTRL, Key::M).sees_no("Change many sequences");

    let mut issuer = start("token create i --role issuer --pattern shop.*");
    issuer.sees("shop.a; ").hits(Key::ArrowDown).hits(Key::Enter).sees("First unreserved ID");
    for key in [Key::Escape, Key::Num1, Key::Num3, Key::Num4, Key::Num5] {
        let texts = issuer.frames(30).texts().concat();
        assert!(!texts.contains("neighbour") && !texts.contains("secret"), "{texts}");
        issuer.presses(CTRL, key);
    }
}
