//! Formats, resets and scattered IDs, through the command, the API and the library.

use seqmark_core::{Admin, Code, Count, Request, Reserve};
use seqmark_embed::Seqmark;
use seqmark_tests::{ADMIN_TOKEN, Sandbox, name};
use serde_json::json;

#[test]
fn a_format_is_the_same_by_every_way_and_its_ids_can_still_be_drawn() {
    let home = Sandbox::default();
    let server = home.serve("");
    let created = home.run("create a --format A-{n:3} --block-size 1");
    assert!(format!("{created:?}").contains("Its next number is A-001"), "{created:?}");
    assert_eq!(home.run("next a -n 2").ok(), "A-001\nA-002");
    assert_eq!(
        server.call("POST /v1/sequences/a/number", "").json(200),
        json!({"number": "A-003", "value": "3"})
    );
    assert_eq!(server.next("a"), 4);
    assert_eq!(home.run(&format!("next a --store {}", home.store().display())).ok(), "A-005");
    let (direct, served) =
        (Seqmark::open(home.store()), Seqmark::builder().token(ADMIN_TOKEN).open(&server.url));
    assert_eq!([direct, served].map(|ids| ids.unwrap().next_number("a").unwrap()), ["A-006", "A-007"]);
    assert_eq!(home.pipe("x\n1\n", "stamp --sequence a").ok(), "id,x\nA-008,1");
    assert_eq!(home.pipe("{}\n", "stamp --sequence a").ok(), r#"{"id":"A-009"}"#);
    home.run("create plain").ok();
    assert_eq!(server.client().next_number(&name("plain")).unwrap().text, "1");
    home.run("next a --key k").fails(1, "keeps no ledger");
    home.run("alter a --format A-{n").fails(1, "at character 3 of the format");
}

#[test]
fn a_server_that_holds_a_block_takes_up_a_new_format_at_once() {
    let home = Sandbox::default();
    let server = home.serve("");
    server.create(r#"{"name": "a", "format": "A{n}", "block_size": 100}"#);
    let next = || server.client().next_number(&name("a")).unwrap().text;
    assert_eq!(next(), "A1");
    server.call("PATCH /v1/sequences/a", r#"{"format": "A1{n}"}"#).refused(409, "would-reissue");
    server.call("PATCH /v1/sequences/a", r#"{"format": "B{n}"}"#).json(200);
    assert_eq!(next(), "B101");
}

#[test]
fn a_format_stays_text_in_files_and_through_an_export() {
    const FORMAT: &str = r#"=cmd|"a,b";'--\{n}"#;
    let (home, other) = (Sandbox::default(), Sandbox::default());
    home.serve("").create(&json!({"name": "a", "format": FORMAT}).to_string());
    assert_eq!(home.pipe("x,y\n1,2\n", "stamp --sequence a").ok(), "id,x,y\n\"=cmd|\"\"a,b\"\";'--\\1\",1,2");
    let line: serde_json::Value = serde_json::from_str(&home.pipe("{}", "stamp --sequence a").ok()).unwrap();
    assert_eq!(line["id"], FORMAT.replace("{n}", "2"));
    let exported = home.run("export").ok();
    assert!(exported.contains("\"'=cmd"), "{exported}");
    other.write("all.csv", exported);
    other.run("import csv all.csv").ok();
    assert_eq!(other.run("next a").ok(), FORMAT.replace("{n}", "3"));
}

#[test]
fn the_id_routes_refuse_what_they_would_draw_wrongly_and_name_the_right_call() {
    let home = Sandbox::default();
    let server = home.serve("");
    home.run("create yearly --format {year}-{n} --reset yearly").ok();
    home.run("create hidden --kind scattered --min 1000 --max 9999").ok();
    home.run("create books --ledger").ok();
    for (sequence, hint) in [("yearly", "next-number"), ("hidden", "next -n"), ("books", "--key")] {
        // Blocks that the server holds for numbers must not serve these.
        let _ = server.client().next_number(&name(sequence));
        let blocks = server.call(&format!("POST /v1/sequences/{sequence}/blocks"), r#"{"count": 1}"#);
        assert!(blocks.refused(400, "invalid").contains(hint), "{sequence}");
        let kettle = server.call(&format!("GET /kettle/nextSequence/?name={sequence}&increment=1"), "");
        assert_eq!(kettle.status, 400, "{sequence}");
        // As a holder of release 1.0.0 asks.
        let request = Request::exactly(name(sequence), Count::ONE);
        let refusals = [server.client().reserve(&request), home.database().reserve(&request)];
        assert_eq!(refusals.map(|refusal| refusal.unwrap_err().code), [Code::Invalid; 2], "{sequence}");
        assert!(Seqmark::open(home.store()).unwrap().next_block(sequence, 2).is_err(), "{sequence}");
        let one = server.call(&format!("POST /v1/sequences/{sequence}/next"), "");
        assert_eq!(one.status == 200, sequence == "hidden");
    }
    home.run("advance hidden --past 5000").fails(1, "scattered");
    home.run("check hidden").fails(1, "scattered");
}

#[test]
fn a_list_tells_each_true_kind() {
    let home = Sandbox::default();
    let server = home.serve("");
    home.run("create hidden --kind scattered").ok();
    home.run("create narrow --kind time --bits 53").ok();
    let listed = server.call("GET /v1/sequences", "").json(200);
    let kinds = [0, 1].map(|place| listed["sequences"][place]["kind"].clone());
    assert_eq!((kinds, server.client().list().unwrap().len()), ([json!("scattered"), json!("time")], 2));
    let shown = home.run("list").ok();
    assert!(shown.contains("scattered"), "{shown}");
    let (began_ms, id) = (seqmark_drivers::now_ms(), server.next("narrow"));
    assert!(id < 1 << 53 && (id >> 12).cast_unsigned() + 1_288_834_974_657 + 2_000 > began_ms, "{id}");
}

#[test]
fn a_scattered_range_is_drawn_whole_across_ways_and_a_restore_and_no_viewer_sees_its_key() {
    let home = Sandbox::default();
    let server = home.serve("");
    home.run("create pins --kind scattered --min 1000 --max 9999 --block-size 50").ok();
    let read = |text: String| -> Vec<i64> {
        text.lines().filter_map(|id| id.split(',').next()?.parse().ok()).collect()
    };
    let mut ids = read(home.run("next pins -n 3000").ok());
    ids.extend(read(home.pipe(format!("x\n{}", "y\n".repeat(1_000)), "stamp --sequence pins").ok()));
    let mut handle = Seqmark::open(home.store()).unwrap().handle("pins").unwrap();
    ids.extend((0..10).flat_map(|_| [handle.next_value().unwrap(), server.next("pins")]));
    let reserved = server.call("POST /v1/sequences/pins/reserve?purpose=ids", r#"{"need": 1}"#).json(200);
    let key = reserved["layout"].as_str().unwrap().split(['=', ',']).nth(1).unwrap().trim_start_matches('-');
    let viewer = home.run("token create eyes --role viewer").ok();
    for path in ["sequences", "sequences/pins", "audit", "overview"] {
        assert!(!server.call_as(&viewer, &format!("GET /v1/{path}"), "").json(200).to_string().contains(key));
    }
    assert!(["export", "show pins", "audit"].iter().all(|line| !home.run(line).ok().contains(key)));
    home.run("backup saved").ok();
    home.run("restore saved --margin 10 --as-copy --store new.db").ok();
    let restored =
        seqmark_tests::open_afresh(home.path("new.db").to_str().unwrap(), seqmark_drivers::IfMissing::Fail);
    let left = restored.unwrap().describe(&name("pins")).unwrap().left;
    ids.extend(read(home.run(&format!("next pins -n {left} --store new.db")).ok()));
    home.run("next pins --store new.db").fails(1, "exhausted");
    let count = ids.len();
    ids.sort_unstable();
    ids.dedup();
    assert!(count > 8_500 && ids.len() == count && ids[0] >= 1_000 && ids[count - 1] <= 9_999, "{count}");
}

#[test]
fn a_store_of_format_1_takes_each_of_them() {
    let home = Sandbox::default();
    std::fs::copy(seqmark_tests::in_repository("tests/released/1.0.0/sqlite.db"), home.store()).unwrap();
    let all = ["--format A{n}", "--kind scattered", "--ledger", "--kind time --bits 53"];
    (0..).zip(all).for_each(|(place, flags)| drop(home.run(&format!("create new{place} {flags}")).ok()));
}

#[test]
fn a_restore_pauses_a_sequence_that_has_been_used_with_another_key() {
    for (others, is_deleted) in [(0, false), (600, false), (0, true)] {
        let homes = [Sandbox::default(), Sandbox::default()];
        for home in &homes {
            home.run("create p --kind scattered --max 100").ok();
            home.run("next p").ok();
            is_deleted.then(|| home.run("delete p").ok());
        }
        let [old, new] = homes;
        old.fill(others);
        old.run(&format!("backup {}", new.path("saved").display())).ok();
        assert!(format!("{:?}", new.run("restore saved --margin 5")).contains("is paused, because"));
        if is_deleted {
            new.run("create p --kind scattered --max 100").fails(1, "use another name");
            new.run("undelete p").ok();
        }
        new.run("next p").fails(1, "is paused");
    }
}

#[test]
fn an_import_refuses_what_would_repeat() {
    let home = Sandbox::default();
    home.run("create x --format A{n}").ok();
    home.write("in.csv", "name,next,format\nx,6,A1{n}\n");
    home.run("import csv in.csv").fails(1, "could give the numbers");
    std::fs::create_dir(home.path("ids")).unwrap();
    let create = seqmark_core::Change::Create(seqmark_core::Options::read(&[("kind", "scattered")]).unwrap());
    let folder = seqmark_folder::Folder(seqmark_folder::NativeFiles(home.path("ids")));
    folder.change(&name("p"), &create).unwrap();
    home.run("import folder ids").fails(1, "move it with a backup");
}
