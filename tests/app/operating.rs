//! Rules, tokens, the audit trail, keys and supplies.

use egui::{Key, Modifiers};
use seqmark_tests::{DatabaseServer, Postgres, Sandbox};

use crate::driver::*;

#[test]
fn autocreate_is_switched_for_each_pattern_and_shown_everywhere() {
    let (_home, server, mut operator) = connected(&[]);
    operator
        .clicks("Autocreate")
        .clicks("Add a rule")
        .fills("Pattern of rule 2", "tmp.*")
        .fills("Start of rule 2", "9,007,199,254,740,993");
    operator
        .fills("Block size of rule 2", "0")
        .sees("A block size must be")
        .fills("Block size of rule 2", "10");
    server.call("PUT /v1/autocreate", r#"{"rules": []}"#).json(200);
    assert!(!operator.sees("Someone else has changed the rules").can("Save rules"));
    operator
        .clicks("Keep my rules")
        .clicks("Save rules")
        .sees("Saved")
        .clicks("Sequences")
        .sees("Autocreate is on");
    assert_eq!(server.next("tmp.a"), 9_007_199_254_740_993);
    operator.clicks("Autocreate").clicks("Remove rule 2").clicks("Save rules").sees_no("Autocreate is on");
    server.call("POST /v1/sequences/tmp.b/next", "").refused(404, "not-found");
}

#[test]
fn a_token_is_made_copied_revoked_and_audited() {
    let (_home, server, mut operator) = connected(&[r#"{"name": "shop.a"}"#, r#"{"name": "other"}"#]);
    operator
        .clicks("Tokens")
        .clicks("New token")
        .fills("Token name", "shop")
        .fills("Patterns", "shop.*, x")
        .clicks("Create token");
    let secret = operator.clicks("Copy token").clicks("Close").sees("Draws from shop.*, x").clipboard.clone();
    let status = |name| server.call_as(&secret, &format!("POST /v1/sequences/{name}/next"), "").status;
    assert_eq!([status("shop.a"), status("other")], [200, 403]);
    operator.clicks("Revoke shop").clicks("Revoke token").sees("No stored tokens");
    assert_eq!(status("shop.a"), 401);
    operator
        .clicks("Audit trail")
        .sees("shop: issuer for shop.*, x → none")
        .fills("Sequence", "OTHER")
        .sees_no("shop")
        .sees("create");
}

#[test]
fn the_audit_trail_is_paged_and_filtered() {
    let (home, _server, mut operator) = connected(&[r#"{"name": "the first"}"#]);
    home.fill(120);
    operator
        .clicks("Audit trail")
        .sees("s119")
        .sees_no("the first")
        .clicks("Older")
        .sees("the first")
        .clicks("Newer")
        .sees("s119");
    operator.fills("Who", "ENV:").sees("the first").sees_no("s119");
    operator.fills("Before", "2020-01-01").sees_no("the first");
}

#[test]
fn each_shortcut_leads_to_its_page_or_dialog() {
    let (_home, _server, mut operator) = connected(&[r#"{"name": "a"}"#]);
    let (plain, shifted) = (Modifiers::COMMAND, Modifiers::COMMAND | Modifiers::SHIFT);
    for (key, sign) in [
        (Key::Num1, "Last backup"),
        (Key::Num3, "Add a rule"),
        (Key::Num4, "New token"),
        (Key::Num5, "env:admin"),
        (Key::Num6, "Server URL"),
        (Key::Num7, "What happened"),
        (Key::Num2, "Sort by name"),
    ] {
        operator.presses(plain, key).sees(sign);
    }
    operator.clicks("a").hits(Key::Enter).sees("History of changes");
    for (modifiers, key, sign) in [
        (plain, Key::E, "Edit \"a\""),
        (shifted, Key::N, "Cancel"),
        (shifted, Key::A, "Advance \"a\""),
        (shifted, Key::R, "Restart \"a\""),
        (shifted, Key::D, "Delete \"a\""),
        (plain, Key::P, "Pause \"a\""),
        (plain, Key::M, "Change many sequences"),
        (plain, Key::I, "Import sequences"),
        (shifted, Key::I, "Apply a file of"),
        (shifted, Key::B, "Export to a file"),
        (shifted, Key::E, "Export to a file"),
    ] {
        operator.presses(modifiers, key).sees(sign).clicks("Cancel").sees_no(sign);
    }
    operator.presses(plain, Key::G).sees("Copy the snippet").hits(Key::Escape);
    let theme = operator.harness.ctx.theme();
    operator
        .presses(shifted, Key::L)
        .until("the theme is switched", |operator| operator.harness.ctx.theme() != theme);
}

#[test]
fn tab_reaches_each_control_of_a_sequences_page() {
    let (_home, _server, mut operator) = connected(&[r#"{"name": "a"}"#]);
    operator.clicks("a").hits(Key::Enter).sees("History of changes");
    let reached: Vec<_> = (0..40).map(|_| operator.hits(Key::Tab).focused()).collect();
    for control in [
        "Sequences",
        "Tokens",
        "Connections",
        "← Back",
        "Draw IDs",
        "Edit",
        "Pause",
        "Advance",
        "Duplicate",
        "Restart",
        "Delete",
    ] {
        assert!(reached.iter().any(|name| name.starts_with(control)), "{control}: {reached:?}");
    }
}

#[test]
fn a_token_is_rotated_and_its_old_secret_goes_on_working() {
    let (_home, server, mut operator) = connected(&[r#"{"name": "a"}"#]);
    let old = server.issuer("shop");
    operator
        .clicks("Tokens")
        .clicks("Open shop")
        .clicks("Rotate shop")
        .clicks("An hour")
        .clicks("Rotate token");
    let new = operator.clicks("Copy token").clipboard.clone();
    assert_ne!(old, new);
    assert_eq!(
        [old, new].map(|secret| server.call_as(&secret, "POST /v1/sequences/a/next", "").status),
        [200; 2]
    );
}

#[test]
#[cfg_attr(not(feature = "tools"), ignore = "it needs PostgreSQL; use tests/run")]
fn a_column_is_supplied_watched_and_handed_back() {
    let (_home, _server, mut operator) = connected(&[r#"{"name": "a"}"#]);
    let database = Postgres::start(Sandbox::default(), &[]);
    database.sql("CREATE TABLE t (id bigserial)");
    operator
        .clicks("a")
        .clicks("Supply a column")
        .fills("Database", &database.url())
        .fills("Column", "t.none");
    operator
        .clicks("Supply it")
        .sees("There is no column")
        .fills("Column", "t.id")
        .is_pictured("supply-start");
    operator.clicks("Supply it").sees("Stocked").sees("It has 100,000,000 keys left.").is_pictured("supply");
    let shown = format!("t.id in {}", database.url().replace(":s3cret", ""));
    operator.clicks("Overview").sees("Would last").sees(&shown).sees("100,000,000").is_pictured("supplies");
    database.sql("ALTER TABLE t RENAME TO u");
    operator.sees("is failing").clicks("Review a");
    database.sql("ALTER TABLE u RENAME TO t");
    operator.sees("Stocked").clicks(&format!("Stop {shown}")).is_pictured("supply-stop");
    operator.clicks("Stop supplying it").sees("counts on by itself from 100000001");
    assert_eq!(database.sql("INSERT INTO t DEFAULT VALUES RETURNING id"), "100000001");
}
