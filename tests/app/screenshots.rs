//! A tour of every screen with realistic data, in both themes, at the usual size and the smallest. With
//! `SEQMARK_SCREENSHOTS` set to a folder, as `gui/screenshots` does, it saves a picture of each.

use egui::{Key, Vec2};
use seqmark_records::{Memos, Tally, TrafficLog};
use seqmark_tests::{ADMIN_TOKEN, Sandbox, Served};
use serde_json::json;

use crate::driver::*;

fn populate(home: &Sandbox, server: &Served) {
    let int = "2147483647";
    for (settings, used, drawn) in [
        (
            json!({"name": "orders", "start": 1000, "warn_at": int, "description": "Order numbers. The warehouse still keeps them in an INT column."}),
            1_688_402_117,
            61_000,
        ),
        (json!({"name": "order_lines"}), 9_214_880_452, 240_000),
        (json!({"name": "invoices", "start": 20_260_001, "block_size": 1}), 20_318_774, 40),
        (json!({"name": "customers", "block_size": 100}), 4_820_551, 900),
        (json!({"name": "events", "start": "9007199254740993"}), 9_007_203_118_220_417i64, 4_100_000),
        (json!({"name": "payments.eu", "step": 10}), 88_410_221, 7_000),
        (json!({"name": "payments.us", "start": 2, "step": 10}), 131_007_902, 11_000),
        (json!({"name": "gift_cards", "max": 999_999, "block_size": 50}), 412_906, 0),
        (json!({"name": "legacy_tickets", "max": 65_535}), 65_535, 1),
        (json!({"name": "shipments", "block_size": 1000}), 61_290_310, 5_000),
        (json!({"name": "订单号", "start": 100_000}), 7_731_905, 2_500),
        (
            json!({"name": "warehouse.dim_customer_address_history.surrogate_key_for_the_nightly_load", "block_size": 10_000}),
            310_570_000,
            0,
        ),
    ] {
        let name = seqmark_tests::name(server.create(&settings.to_string())["name"].as_str().unwrap());
        let client = server.client();
        seqmark_core::Admin::change(
            &client,
            &name,
            &seqmark_core::Change::Advance(seqmark_core::Target::To(used)),
        )
        .unwrap();
        if let Ok(count) = seqmark_core::Count::new(drawn) {
            client.next_block(&name, count).unwrap();
        }
    }
    let (db, minute) = (
        rusqlite::Connection::open(home.store()).unwrap(),
        std::time::UNIX_EPOCH.elapsed().unwrap().as_secs() / 60,
    );
    for ago in 1..60u32 {
        let ids = 70_000.0 + 30_000.0 * (f64::from(ago) / 7.0).sin() + 9_000.0 * (f64::from(ago) * 2.3).cos();
        let sql = "INSERT OR IGNORE INTO seqmark_usage VALUES ('orders', 60000, ?, CAST(? AS INT))";
        db.execute(sql, ((minute - u64::from(ago)) * 60_000, ids)).unwrap();
    }
    for line in [
        "token create ops --role admin",
        "token create grafana --role viewer",
        "token create shop --role issuer --pattern order* --pattern payments.*",
        "autocreate on tenant.* --start 1000",
    ] {
        home.run(line).ok();
    }
    let shop = rusqlite::Connection::open(home.path("shop.db")).unwrap();
    shop.execute_batch("CREATE TABLE orders (id INT); CREATE TABLE customers AS SELECT 5200000 AS id")
        .unwrap();
    for line in [
        "alter orders --block-size 5000 --feeds shop.db --feeds-column orders.id",
        "alter customers --feeds shop.db --feeds-column customers.id",
        "pause gift_cards",
        "create trial.2025",
        "delete trial.2025",
        "token alter grafana --expires 90d",
    ] {
        home.run(line).ok();
    }
    for (token, count) in [("nightly-load", 480_000), ("checkout", 2_400)] {
        let (body, secret) = (json!({"count": count}).to_string(), server.issuer(token));
        server.call_as(&secret, "POST /v1/sequences/orders/blocks", &body).json(200);
        for _ in 0..14 * usize::from(token == "checkout") {
            server.call_as(&secret, "POST /v1/sequences/legacy_tickets/next", "").refused(409, "exhausted");
        }
    }
    let (mut log, mut memos) = (TrafficLog::new("earlier".into()), Memos::default());
    for ago in (1..60u32).rev() {
        let ids =
            1_900_000.0 + 700_000.0 * (f64::from(ago) / 9.0).sin() + 150_000.0 * (f64::from(ago) * 1.7).cos();
        log.drew(
            Tally::of(format!("{ids:.0}").parse().unwrap()),
            ((minute - u64::from(ago)) * 60_000).cast_signed(),
        );
    }
    log.save(&mut memos).unwrap();
    home.database().store().write_memos(&memos).unwrap();
}

fn tour(variant: &str, dark: bool, size: Vec2) {
    let home = Sandbox::default();
    let server = home.serve("");
    let saved =
        [("Shop", &*server.url, "Purple", true), ("Staging", "https://staging.example:8282", "Green", false)];
    let saved = saved.map(|(name, url, colour, production)| json!({"name": name, "url": url, "colour": colour, "production": production}));
    home.write("admin.json", json!({"dark": dark, "connections": saved}).to_string());
    let shoot = |operator: &mut Operator, screen: &str| operator.is_pictured(&format!("{screen}-{variant}"));
    let operator = &mut Operator::sized(with_token(&home, &server.url, ADMIN_TOKEN), size, 1.5);
    shoot(operator.sees("No sequences yet").sees("Ready."), "overview-empty");
    shoot(operator.clicks("Tokens").sees("No stored tokens"), "tokens-empty");
    shoot(operator.clicks("Sequences").sees("No sequences yet"), "table-empty");
    populate(&home, &server);
    shoot(
        operator.clicks("Overview").sees("by nightly-load").sees("Ahead").sees("by checkout failed"),
        "overview",
    );
    shoot(operator.hits(Key::PageDown).frames(20), "overview-below");
    shoot(operator.clicks("Fix customers.id").sees("Next ID afterwards"), "fix");
    shoot(
        operator.clicks("Cancel").clicks("Limit nightly-load").sees("busiest minute").types("50,000"),
        "limit",
    );
    operator.clicks("Save limits").clicks("Confirm").sees_no("Save limits").clicks("Sequences");
    shoot(
        operator.until("rates arrive", |operator| {
            operator.texts().iter().any(|row| row.starts_with("orders; ") && row.contains(" left"))
        }),
        "table",
    );
    shoot(operator.clicks("Tree").sees("payments.*"), "tree");
    shoot(operator.clicks("Tree").clicks("Select payments.eu").clicks("Select payments.us"), "selected");
    shoot(
        operator.clicks("Change many").fills("Block size", "500").clicks("Preview").sees("to change: 2"),
        "many",
    );
    let file = home.write("in.csv", "name,next\norders,5\nrefunds,70001\n").display().to_string();
    shoot(
        operator
            .clicks("Cancel")
            .clicks("Import")
            .fills("File", &file)
            .clicks("Preview")
            .sees("2 sequences found"),
        "import",
    );
    shoot(
        operator.clicks("Cancel").presses(CTRL_SHIFT, Key::I).types(&file).clicks("Preview").sees("line 1"),
        "apply",
    );
    shoot(operator.clicks("Cancel").presses(CTRL_SHIFT, Key::B), "backup");
    shoot(
        operator.clicks("Cancel").clicks("Clear").clicks("Deleted").clicks("trial.2025").sees("Undelete"),
        "deleted",
    );
    operator.clicks("Sequences").clicks("Deleted");
    shoot(operator.clicks("orders").sees("Plot of the rate").sees("Open checkout"), "detail");
    shoot(operator.hits(Key::PageDown).frames(20), "detail-below");
    shoot(operator.clicks("Connect a program").clicks("Go"), "connect");
    shoot(operator.clicks("Close").clicks("Edit").fills("Block size", "20,000").sees("After"), "edit");
    server.call("PATCH /v1/sequences/orders", r#"{"block_size": 100}"#).json(200);
    shoot(operator.clicks("Save").sees("Confirm"), "confirm");
    shoot(operator.clicks("Confirm").sees("Theirs"), "conflict");
    shoot(
        operator
            .clicks("Cancel")
            .clicks("Draw IDs")
            .fills("How many", "50")
            .clicks("Draw")
            .clicks("Confirm")
            .sees("Copy IDs"),
        "draw",
    );
    shoot(operator.clicks("Close").clicks("Advance").fills("Value", "1,700,000,000"), "advance");
    shoot(operator.clicks("Cancel").clicks("Restart"), "restart");
    shoot(operator.clicks("Cancel").clicks("Commands"), "palette");
    shoot(
        operator.hits(Key::Escape).presses(CTRL, Key::N).fills("Name", "refunds").fills("Start", "1,5"),
        "new",
    );
    shoot(operator.clicks("Keep the counter in my own database").fills("Table", "counters"), "counter");
    shoot(operator.clicks("Time-ordered").fills("Worker", "7"), "new-time");
    shoot(
        operator.clicks("Create").clicks("Confirm").fills("Take an ID apart", "822363637564968960"),
        "time",
    );
    operator.presses(CTRL, Key::N).fills("Name", "receipts").fills("Format", "R-{year}-{n:6}");
    shoot(operator.clicks("Yearly").fills("Time zone", "Europe/Berlin").sees("Next numbers"), "new-format");
    operator
        .clicks(crate::numbers::LEDGER)
        .clicks("Create")
        .clicks("Confirm")
        .sees("No number has been issued");
    let number = home.run("next receipts --key order-1041").ok();
    for line in [
        "advance receipts --to 20",
        "next receipts --key order-1042",
        &format!("void receipts {number} --reason Cancelled"),
    ] {
        home.run(line).ok();
    }
    shoot(operator.sees("Voided"), "ledger");
    shoot(operator.clicks("Open the ledger").sees("1 voided").sees("order-1042"), "ledger-page");
    shoot(operator.types("order-1041").sees("Voided by"), "ledger-found");
    shoot(operator.clicks("Void a number"), "void");
    shoot(
        operator.clicks("Cancel").presses(CTRL, Key::N).clicks("Scattered").fills("Name", "pickups"),
        "new-scattered",
    );
    operator.clicks("Cancel");
    shoot(operator.clicks("Autocreate").sees("Add a rule"), "autocreate");
    shoot(operator.clicks("Tokens").sees("grafana"), "tokens");
    shoot(operator.clicks("Open nightly-load").sees("Open orders"), "token");
    shoot(operator.clicks("Rotate nightly-load"), "rotate");
    operator.clicks("Cancel");
    shoot(operator.clicks("Tokens").clicks("New token"), "new-token");
    shoot(operator.clicks("Cancel").clicks("Audit trail").sees("create-token"), "audit");
    shoot(operator.clicks("Connections"), "connections");
    server.call(
        "POST /v1/sequences/invoices/reserve",
        r#"{"need": 1, "seen": {"generation": 0, "tidemark": 20400000}}"#,
    );
    operator.clicks("Sequences").sees("was rewound").sees("Sort by name");
    shoot(operator.clicks("Recover the store").sees("Who reported it").sees("How to go on"), "recover");
    let run = |sql| rusqlite::Connection::open(home.store()).unwrap().execute_batch(sql).unwrap();
    // The report keeps the server from healing it.
    run("UPDATE seqmark_store SET stamp = 1");
    shoot(
        operator
            .sees("may have lost commits")
            .clicks("My own margin")
            .fills("Margin, in IDs", "1,000,000")
            .sees("with no IDs. Give"),
        "recover-store",
    );
    shoot(operator.hits(Key::PageDown).frames(20), "recover-below");
    shoot(operator.clicks("Overview").sees("must be recovered"), "overview-failing");
    operator.clicks("Sequences").sees("Sort by name");
    operator.clicks("Overview").sees("Traffic and errors");
    drop(server);
    shoot(operator.sees("What you see is"), "trouble");
}

#[test]
fn dark() {
    tour("dark", true, Vec2::new(1280.0, 800.0));
}

#[test]
fn light() {
    tour("light", false, Vec2::new(1280.0, 800.0));
}

#[test]
fn small_and_dark() {
    tour("small-dark", true, Vec2::new(800.0, 600.0));
}

#[test]
fn small_and_light() {
    tour("small-light", false, Vec2::new(800.0, 600.0));
}
