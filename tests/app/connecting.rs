//! Getting connected, and staying so.

use egui::Key;
use seqmark_admin::Surroundings;
use seqmark_tests::{ADMIN_TOKEN, Fault, Ran, Relay, Sandbox, free_port, program};

use crate::driver::*;

#[test]
fn it_finds_this_accounts_server() {
    let home = Sandbox::default();
    home.run("create orders").ok();
    let _server = home.serve_by(&mut home.seqmark("serve --listen 127.0.0.1:0"));
    Operator::at_the_table(surroundings(&home)).sees("This computer").sees("orders; ").sees("admin (admin)");
}

#[test]
fn with_no_server_it_starts_one_and_asks_on_exit_whether_to_stop_it() {
    let home = Sandbox::default();
    let mut operator = Operator::start(surroundings(&home));
    operator
        .clicks("Start a local server")
        .sees(&format!("There is no store at {}.", home.store().display()));
    operator.clicks("Do not make it").clicks("Start a local server").sees("Make a new store?");
    assert!(!home.store().exists());
    operator.clicks("Make the store").sees("No sequences yet");
    let url = &seqmark_client::local::servers_in(&home.path(""))[0].url;
    home.run(&format!("next orders --create --store {url}")).ok();
    operator.closes_the_window().sees("Stop the server too?").clicks("Cancel").sees("Open orders");
    operator.closes_the_window().clicks("Stop it and quit").until("it quits", |operator| operator.has_quit);
    assert!(home.read("serve.log").contains("stopped"));
}

#[test]
fn it_can_quit_and_leave_its_server_running() {
    let home = Sandbox::default();
    let shell = |line: &str| Ran::of(home.command("sh").args(["-c", line]));
    // It notes the server's process, so that the test can end it.
    let (pid, seqmark) = (home.path("pid"), program("seqmark"));
    home.write("script", format!("#!/bin/sh\necho $$ >{pid:?}\nexec {seqmark:?} \"$@\"\n"));
    // Copied by another process: a file cannot be run while a fork of this one has it open to write.
    shell("install script noting").ok();
    home.run("init").ok();
    let mut operator =
        Operator::start(Surroundings { server_program: Some(home.path("noting")), ..surroundings(&home) });
    operator.clicks("Start a local server").sees("No sequences yet");
    operator.closes_the_window().clicks("Leave it running").until("it quits", |operator| operator.has_quit);
    drop(operator);
    let url = &seqmark_client::local::servers_in(&home.path(""))[0].url;
    let drawn = home.run(&format!("next orders --create --store {url}"));
    shell("kill -s KILL $(cat pid)").ok();
    assert_eq!(drawn.ok(), "1");
}

#[test]
fn a_server_that_cannot_start_says_why() {
    let home = Sandbox::default();
    home.write("seqmark.db", "");
    Operator::start(surroundings(&home)).clicks("Start a local server").sees("is empty");
    let mut operator = Operator::start(Surroundings { server_program: None, ..surroundings(&home) });
    assert!(!operator.sees("nor on the PATH").can("Start a local server"));
}

#[test]
fn a_connection_is_saved_with_its_authority_and_without_its_token() {
    let home = Sandbox::default();
    let server = home.serve(&home.certificate());
    let mut operator = Operator::start(surroundings(&home));
    operator
        .sees_no("Looking for")
        .fills("Server URL", &server.url)
        .fills("Token", "wrong")
        .clicks("Save and connect")
        .sees("private authority");
    operator
        .fills("Private CA certificate", home.path("cert.pem").to_str().unwrap())
        .hits(Key::Enter)
        .sees("token is not known");
    operator
        .fills("Token", ADMIN_TOKEN)
        .fills("Connection name", "Live")
        .clicks("Red")
        .clicks("Production: confirm every write");
    operator.clicks("Save and connect").sees("No sequences yet").sees("kept only until you quit");
    operator.clicks("Connections").clicks("Open Live").sees("No sequences yet");
    let saved = home.read("admin.json");
    assert!(
        saved.contains(r#""colour": "Red""#) && saved.contains("cert.pem") && !saved.contains(ADMIN_TOKEN),
        "{saved}"
    );

    let mut again = Operator::start(surroundings(&home));
    again
        .sees("Enter a token for")
        .fills("Token", ADMIN_TOKEN)
        .hits(Key::Enter)
        .sees("No sequences yet")
        .sees("Production");
    again.clicks("Connections").clicks("Forget Live").clicks("Confirm").sees_no("Open Live");
    assert!(!home.read("admin.json").contains("cert.pem"));
}

#[test]
fn a_viewers_connection_to_this_accounts_server_never_becomes_an_admins() {
    let home = Sandbox::default();
    let server = home.serve_by(&mut home.seqmark("serve --listen 127.0.0.1:0"));
    let viewer = home.run("token create v --role viewer").ok();
    Operator::start(surroundings(&home))
        .sees("admin (admin)")
        .clicks("Connections")
        .fills("Server URL", &server.url)
        .fills("Token", &viewer)
        .fills("Connection name", "Looking")
        .clicks("Save and connect")
        .sees("v (viewer)");
    Operator::start(surroundings(&home)).sees("Enter a token for").sees_no("admin (admin)");
}

#[test]
fn production_confirms_every_write_and_warns_of_autocreate() {
    let home = Sandbox::default();
    let server = home.serve("");
    home.write(
        "admin.json",
        format!(r#"{{"connections": [{{"name": "Live", "url": "{}", "production": true}}]}}"#, server.url),
    );
    let mut operator = Operator::start(with_token(&home, &server.url, ADMIN_TOKEN));
    operator
        .clicks("New sequence")
        .fills("Name", "orders")
        .clicks("Create")
        .sees("Create \"orders\"?")
        .clicks("Go back");
    server.call("GET /v1/sequences/orders", "").refused(404, "not-found");
    operator
        .clicks("Create")
        .clicks("Confirm")
        .clicks("Draw IDs")
        .clicks("Draw")
        .sees("Draw 1 ID from")
        .hits(Key::Escape)
        .clicks("Close");
    assert_eq!(server.next("orders"), 1);
    operator
        .clicks("Delete")
        .types("orders")
        .clicks("Delete sequence")
        .sees("Delete \"orders\"?")
        .clicks("Go back")
        .clicks("Cancel");
    operator
        .clicks("Advance")
        .types("500")
        .clicks("Advance sequence")
        .sees("Advance \"orders\" to 500?")
        .clicks("Go back")
        .clicks("Cancel");
    assert_eq!(server.next("orders"), 2);
    let declines = |operator: &mut Operator, button: &str, question: &str| {
        operator.clicks(button).sees(question).clicks("Go back");
    };
    operator.clicks("Restart").fills("Type its name to confirm", "orders");
    declines(&mut operator, "Restart and allow reuse", "Restart \"orders\"?");
    let report = r#"{"need": 1, "seen": {"generation": 0, "tidemark": 9000000}}"#;
    server.call("POST /v1/sequences/orders/reserve", report).refused(409, "store-rewound");
    home.run("token create old --role viewer").ok();
    let trail = home.run("audit").ok();
    operator
        .clicks("Cancel")
        .clicks("Recover the store")
        .clicks("My own margin")
        .fills("Margin, in IDs", "100");
    declines(&mut operator, "Recover now", "Move 1 sequence on?");
    declines(&mut operator, "Dismiss the reports of env:admin", "Dismiss the report?");
    operator.clicks("Tokens").clicks("New token").fills("Token name", "new").fills("Patterns", "*");
    declines(&mut operator, "Create token", "token \"new\"?");
    operator.clicks("Cancel").clicks("Revoke old");
    declines(&mut operator, "Revoke token", "Revoke the token \"old\"?");
    assert!(home.run("audit").ok() == trail && !trail.contains("restart"), "{trail}");
    operator
        .clicks("Cancel")
        .clicks("Autocreate")
        .clicks("Autocreate for *")
        .sees("This is production")
        .clicks("Save rules")
        .clicks("Confirm");
    operator.clicks("Tokens").sees("Autocreate is on in production");
}

#[test]
fn with_the_server_gone_it_keeps_its_data_and_what_was_typed_and_reconnects() {
    let (home, listen) = (Sandbox::default(), format!("--listen 127.0.0.1:{}", free_port()));
    let server = home.serve(&listen);
    server.create(r#"{"name": "orders"}"#);
    let mut operator = Operator::at_the_table(with_token(&home, &server.url, ADMIN_TOKEN));
    operator.sees("orders; ").clicks("New sequence").fills("Name", "invoices");
    drop(server);
    operator
        .sees("connection refused. What you see is")
        .sees("orders; ")
        .clicks("Create")
        .sees_no("Waiting for the server");
    assert_eq!(operator.value_of("Name"), "invoices");
    let server = home.serve(&listen);
    operator
        .sees_no("What you see is")
        .sees_no("connection refused")
        .hits(Key::Enter)
        .sees("Created \"invoices\"");
    assert_eq!(server.next("invoices"), 1);
}

#[test]
fn with_the_server_hanging_the_window_stays_live_and_says_so() {
    let home = Sandbox::default();
    let server = home.serve("");
    let relay = Relay::to(server.address());
    let mut operator = Operator::start(with_token(&home, &format!("http://{}", relay.address), ADMIN_TOKEN));
    operator.sees("No sequences yet");
    relay.inject(|_| Fault::Hang);
    operator
        .clicks("New sequence")
        .fills("Name", "a")
        .clicks("Create")
        .sees("Waiting for the server")
        .sees("slow to answer. What you see is");
}

#[test]
fn a_viewer_sees_why_it_cannot_edit_and_a_revoked_token_is_reported() {
    let home = Sandbox::default();
    let server = home.serve("");
    server.create(r#"{"name": "orders"}"#);
    let mut operator = Operator::at_the_table(with_token(
        &home,
        &server.url,
        &home.run("token create v --role viewer").ok(),
    ));
    operator.sees("Read only: this is a viewer token").clicks("orders").sees("History of changes");
    assert!(
        ["Draw IDs", "Edit", "Pause", "Advance", "Duplicate", "Restart", "Delete"]
            .iter()
            .all(|action| !operator.can(action))
    );
    operator.presses(CTRL, Key::E).clicks("Dismiss").clicks("Tokens").sees("Not for this token");
    home.run("token revoke v").ok();
    operator.sees("The server refuses the token").clicks("Change token").sees("Save and connect");
}

#[test]
fn unreadable_settings_are_set_aside_and_not_overwritten() {
    let home = Sandbox::default();
    home.write("admin.json", "{ broken");
    Operator::start(surroundings(&home)).sees("settings cannot be read").clicks("Switch theme");
    let files = std::fs::read_dir(home.path(""))
        .unwrap()
        .map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap());
    assert_eq!(files.filter(|text| text == "{ broken" || text.contains(r#""dark": "#)).count(), 2);
}

#[test]
fn a_server_that_is_down_is_told_from_a_missing_token() {
    let home = Sandbox::default();
    let url = Some(format!("http://127.0.0.1:{}", free_port()));
    Operator::start(Surroundings { url, ..surroundings(&home) }).sees("connection refused");
}
