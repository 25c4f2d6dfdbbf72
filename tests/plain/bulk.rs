//! Changing many sequences at once, and bringing back what was deleted.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use seqmark_tests::{Sandbox, SetOnDrop, assert_rising_and_unique};
use serde_json::json;

#[test]
fn a_pattern_is_previewed_and_then_changed_all_or_nothing() {
    let home = Sandbox::default();
    for line in ["create t.a", "create T.b", "create other", "next t.b -n 50"] {
        home.run(line).ok();
    }
    let before = home.run("export").ok();
    let plan = home.run("alter --match t.* --block-size 7 --dry-run");
    assert_eq!(plan.out.matches("block_size: auto → 7").count(), 2, "{plan:?}");
    home.run("alter --match t.* --max 10").fails(1, "\"T.b\" is reserved through 50");
    home.run("pause --match nothing*").fails(1, "no sequence matches");
    assert_eq!(home.run("export").ok(), before);
    let id = plan.err.rsplit_once("--if-plan ").unwrap().1.trim_end_matches(['.', '\n']);
    home.run("next t.a").ok();
    home.run(&format!("alter --match t.* --block-size 7 --if-plan {id}")).ok();
    assert_eq!(home.run("export --toml").ok().matches("block_size = 7").count(), 2);
    home.run("pause --match t.*").ok();
    home.run("next t.a").fails(1, "is paused");
    home.run("delete --match t.*").ok();
    assert_eq!(
        [home.run("list").ok(), home.run("list --deleted").ok()].map(|list| list.lines().count()),
        [2, 3]
    );
    home.run("undelete --match *").ok();
    home.run("resume --match t.*").ok();
    assert_eq!(home.run("next t.b").ok(), "51");
}

#[test]
fn undelete_brings_back_the_definition_and_goes_on_from_the_tidemark() {
    let home = Sandbox::default();
    let (first, second) = (home.serve(""), home.serve(""));
    first.create(
        r#"{"name": "a", "start": 5, "step": 10, "max": 9999, "block_size": 10, "description": "kept"}"#,
    );
    assert_eq!(second.next("a"), 5);
    first.call("POST /v1/sequences/a/undelete", "").refused(409, "already-exists");
    first.call("DELETE /v1/sequences/a", "").json(200);
    let back = first.call("POST /v1/sequences/A/undelete", "").json(200);
    assert_eq!(json!([back["next"], back["max"], back["description"]]), json!(["105", "9999", "kept"]));
    assert_eq!(first.next("a"), 105);
    home.run("undelete never").fails(1, "there is no deleted sequence");
}

#[test]
fn ten_thousand_change_while_draws_go_on_and_a_conflict_changes_none() {
    let home = Sandbox::default();
    home.fill(10_000);
    let (server, other, is_over) = (home.serve(""), home.serve(""), AtomicBool::new(false));
    let bulk = |terms: (&str, serde_json::Value)| {
        let body = json!({"action": "alter", "match": "s*", "settings": {"step": 3}, terms.0: terms.1});
        server.call("POST /v1/bulk", &body.to_string())
    };
    let changed = || home.run("audit --action alter --limit 20000").ok().matches("step: 1 → 3").count();
    let drawn = std::thread::scope(|scope| {
        let drawers = [&server, &other].map(|server| {
            scope.spawn(|| {
                let draws = std::iter::repeat_with(|| server.next("s9999"));
                draws.take_while(|_| !is_over.load(SeqCst)).collect()
            })
        });
        let stop = SetOnDrop(&is_over);
        let plan = bulk(("dry_run", true.into())).json(200);
        other.call("PATCH /v1/sequences/s7777", r#"{"description": "theirs"}"#).json(200);
        assert!(bulk(("if_plan", plan["id"].clone())).refused(409, "conflict").contains("nothing was done"));
        assert_eq!(changed(), 0);
        let plan = bulk(("dry_run", true.into())).json(200);
        bulk(("if_plan", plan["id"].clone())).json(200);
        drop(stop);
        drawers.map(|drawer| drawer.join().unwrap())
    });
    assert_rising_and_unique(drawn);
    assert_eq!(changed(), 10_000);
    assert_eq!([server.next("s5"), server.next("s5")], [1, 4]);
}
