//! Definitions as a file.

use seqmark_tests::{ADMIN_TOKEN, Ran, Sandbox};

const FILE: &str = r#"[sequences.orders]
start = 1000
block_size = 100

[autocreate."tenant.*"]
enabled = true
max = 2147483647
"#;

fn with_a_store() -> Sandbox {
    let home = Sandbox::default();
    home.run("create other").ok();
    home
}

#[test]
fn a_plan_is_read_checked_and_applied_directly_or_through_a_server() {
    for through_a_server in [false, true] {
        let home = with_a_store();
        let server = home.serve("");
        let store = if through_a_server { server.url.clone() } else { home.store().display().to_string() };
        let run = |line: &str| {
            Ran::of(home.seqmark(&format!("{line} --store {store}")).env("SEQMARK_TOKEN", ADMIN_TOKEN))
        };
        home.write("ids.toml", FILE);
        let (plan, check) = (run("apply ids.toml --dry-run").ok(), run("apply ids.toml --check"));
        assert!(plan.contains("start: 1000") && plan.contains("max 2147483647"), "{plan}");
        assert_eq!((check.status, check.out.trim_end()), (Some(1), &*plan));
        run("show orders").fails(1, "there is no sequence");
        run("apply ids.toml").ok();
        assert_eq!(["orders", "other", "tenant.a"].map(|name| server.next(name)), [1000, 1, 1]);
        assert!(run("show tenant.a").ok().contains("2147483647"));
        assert_eq!(run("apply ids.toml --check").ok(), "Sequences to change: 0. Unchanged: 1.");
    }
}

#[test]
fn it_moves_nothing_back_and_deletes_only_when_told() {
    let home = with_a_store();
    let apply = |text: &str, options: &str| home.pipe(text, &format!("apply - {options}"));
    apply(FILE, "").ok();
    home.run("next orders -n 10").ok();
    assert!(apply("[sequences.orders]\nstart = 1", "").err.contains("moves nothing"));
    apply("[sequences.new]\n[sequences.orders]\nmax = 1005", "").fails(1, "reserved through 1009");
    home.run("show new").fails(1, "there is no sequence");
    apply("[sequences.new]", "--delete-others or*").ok();
    home.run("show other").ok();
    home.run("show orders").fails(1, "there is no sequence");
    apply(FILE, "").ok();
    assert_eq!(home.run("next orders").ok(), "1010");
    Sandbox::default().pipe(FILE, "apply -").fails(1, "there is no store");
}

#[test]
fn a_mistake_is_named_with_its_line() {
    let home = with_a_store();
    for (text, cause) in [
        ("[sequences.a]\nstart = 1\nblocksize = 5", "line 3: unknown field `blocksize`"),
        ("[sequence.a]", "line 1: unknown field `sequence`"),
        ("[sequences.a]\n\nstart = 1.5", "line 3"),
        ("[sequences.a]\npaused = \"yes\"", "line 2"),
        ("[autocreate.\"*\"]\nenable = true", "line 2: unknown field `enable`"),
        ("[sequences.shop.orders]", "put quotes around"),
        ("[sequences.a]\n[sequences.A]", "is defined twice"),
        ("[sequences.a]\nallow_reuse = true", "only for a change to one"),
        ("# nothing", "defines nothing"),
    ] {
        home.pipe(text, "apply -").fails(1, cause);
    }
    assert_eq!(home.run("list").ok().lines().count(), 2);
}

#[test]
fn an_export_makes_the_same_definitions_however_it_was_saved() {
    let home = with_a_store();
    let server = home.serve("");
    server.create(
        r#"{"name": "订单 \"x\".y", "step": -2, "warn_at": -99, "description": "a\nb\\", "paused": true}"#,
    );
    server.create(r#"{"name": "events", "kind": "time", "worker": 3}"#);
    server
        .create(r#"{"name": "fed", "feeds": [{"url": "mysql://u:s3cret@127.0.0.1:1/d", "column": "t.id"}]}"#);
    home.run("autocreate on t.* --max 99").ok();
    let file = home.run("export --toml").ok();
    assert!(!file.contains("s3cret"));
    home.pipe(&file, "apply - --check").ok();
    let wide = format!("\u{FEFF}{file}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [format!("\u{FEFF}{}", file.replace('\n', "\r\n")).into_bytes(), wide] {
        let other = with_a_store();
        other.pipe(saved, "apply -").ok();
        assert_eq!(other.run("export --toml").ok(), file);
    }
}
