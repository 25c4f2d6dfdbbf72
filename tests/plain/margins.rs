//! A recovery's margins: by name, suggested, rehearsed, and never exhausting a sequence unasked.

use std::fs;

use seqmark_tests::{ADMIN_TOKEN, Ran, Sandbox, eventually};
use serde_json::{Value, json};

/// Each sequence but `unused` has given its first ID, and the store has lost the second, which the witness has. The
/// witness of the machine that made them is missing.
fn rewound() -> Sandbox {
    let home = Sandbox::default();
    for line in ["orders", "small --max 5000", "invoices --format INV-{n:4}", "unused"] {
        Sandbox::default().run(&format!("create {line} --store {}", home.store().display())).ok();
    }
    let draw = || ["orders", "small", "invoices"].map(|name| home.run(&format!("next {name}")).ok());
    assert_eq!(draw(), ["1", "1", "INV-0001"]);
    fs::copy(home.store(), home.path("old")).unwrap();
    draw();
    fs::copy(home.path("old"), home.store()).unwrap();
    home
}

fn rehearsal(home: &Sandbox, arguments: &str) -> Value {
    serde_json::from_str(&home.run(&format!("recover --dry-run --json {arguments}")).ok()).unwrap()
}

#[test]
fn a_dry_run_changes_nothing_and_shows_what_the_recovery_then_does() {
    let (home, margins) = (rewound(), "--margin 1,000,000 --margin-for inv*=20 --margin-for SMALL=100");
    let before = home.run("audit").ok();
    let skip = |name, margin, before, after| json!({"name": name, "margin": margin, "before": before, "after": after});
    let expected = [
        skip("invoices", "20", "INV-0002", "INV-0023"),
        skip("orders", "1000000", "2", "1000003"),
        skip("small", "100", "2", "103"),
        skip("unused", "1000000", "1", "1000001"),
    ];
    let mut shown = rehearsal(&home, margins);
    let why = shown.as_object_mut().unwrap().remove("rehearsal").unwrap();
    assert_eq!(shown, json!({"moved": 0, "notes": [], "sequences": expected}));
    assert_eq!((&why["need"], &why["refusals"]), (&json!("witness"), &json!([])));
    assert_eq!(home.run("audit").ok(), before);
    home.run("next orders").fails(1, "store-rewound");

    home.run(&format!("recover {margins}")).ok();
    for skip in expected {
        assert_eq!(home.run(&format!("next {}", skip["name"].as_str().unwrap())).ok(), skip["after"]);
    }
    assert!(home.run("audit").ok().contains("inv*=20, SMALL=100, 1000000"));
}

#[test]
fn a_margin_that_would_do_harm_is_refused_before_anything_moves() {
    let home = rewound();
    home.run("recover").fails(1, "is waiting for the witness");
    home.run("recover --allow-exhaustion").fails(1, "recover --dry-run");
    for (margins, cause) in [
        ("--margin 5000 --margin-for invoices=9", "would leave \"small\" with no IDs"),
        ("--margin 9 --margin-for invoces=9", "no sequence matches \"invoces\""),
        ("--margin-for *s=9 --margin-for small=9", "there is no margin for \"unused\""),
        ("--suggested --allow-exhaustion", "there is no margin for \"unused\""),
        ("--margin 0 --margin-for orders=9", "a margin of 0 would repeat IDs"),
        ("--margin 9 --margin-for *=0", "a margin of 0 would repeat IDs"),
    ] {
        let ran = home.run(&format!("recover {margins}"));
        assert!(ran.status != Some(0) && ran.err.contains(cause), "{ran:?}");
        assert!(rehearsal(&home, margins)["notes"][0].as_str().unwrap().contains(cause), "{margins}");
    }
    home.run("recover --margin 5000 --margin-for unused=0 --allow-exhaustion").ok();
    assert_eq!(["orders", "unused"].map(|name| home.run(&format!("next {name}")).ok()), ["5003", "1"]);
    home.run("next small").fails(1, "exhausted");
    // One that has none left already is in nobody's way.
    home.run("recover --margin 1").ok();
}

#[test]
fn each_sequence_is_suggested_a_margin_from_its_own_rate() {
    let home = Sandbox::default();
    for line in ["busy --create --count 6000", "quiet --create"] {
        home.run(&format!("next {line}")).ok();
    }
    // In their first minute, so 100 a second and 1 a minute. That for an hour and a burst, ten times over.
    let suggested = rehearsal(&home, "")["sequences"].take();
    assert_eq!([&suggested[0]["margin"], &suggested[1]["margin"]], ["5000000", "800"]);
    home.run("recover --suggested").ok();
    assert_eq!(["busy", "quiet"].map(|name| home.run(&format!("next {name}")).ok()), ["5006001", "802"]);
}

#[test]
fn a_server_takes_the_same_options() {
    let (home, address) = (rewound(), format!("127.0.0.1:{}", seqmark_tests::free_port()));
    let server = home.serve(&format!("--listen {address}"));
    server.call("POST /v1/recover", r#"{"margin": 5000}"#).json(409);
    let run = |line: &str| {
        Ran::of(home.seqmark(&format!("{line} --store http://{address}")).env("SEQMARK_TOKEN", ADMIN_TOKEN))
    };
    let line = "recover --margin 50 --margin-for orders=700 --margin-for orders=7";
    let is_given = || server.call("GET /v1/sequences/orders", "").json(200)["next"] == "3";
    eventually("the server has given its witness", || is_given().then_some(()));
    let table = run(&format!("{line} --dry-run")).ok();
    assert!(table.lines().any(|row| row.split_whitespace().eq(["orders", "700", "3", "703"])), "{table}");
    run("next orders").fails(1, "store-rewound");
    run(line).ok();
    assert_eq!([server.next("orders"), server.next("small")], [703, 53]);
}
