//! `seqmark import`, `seqmark export` and Carte's files, as far as they need no database server.

use seqmark_core::{Admin, Change, Options};
use seqmark_folder::{Folder, NativeFiles};
use seqmark_tests::{ADMIN_TOKEN, Ran, Sandbox, carte_xml, name};

/// What a dry run says of a file, on one line.
fn planned(home: &Sandbox, source: &str, contents: impl AsRef<[u8]>) -> Ran {
    home.write("file", contents);
    let ran = home.run(&format!("import {source} file --dry-run"));
    Ran { out: ran.out.split_whitespace().skip(3).collect::<Vec<_>>().join(" "), ..ran }
}

#[test]
fn csv_as_people_save_it_gives_the_same_sequences() {
    let home = Sandbox::default();
    let utf16: Vec<u8> =
        "\u{FEFF}name\tnext\r\nÉ\t1000\r\nb\t7\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for contents in [
        "name,next\nÉ,1000\nb,7".as_bytes(),
        "\u{FEFF}\r\nSequences, as of Monday\r\n\r\nSEQUENCE_NAME;Owner;Next Value;\r\n É ;me;1 000;\r\n;;;\r\n\"b\";;7;\r\n".as_bytes(),
        "last|Name\n999.0|É\n6.00|b\n".as_bytes(),
        "name,last_value,increment_by\nÉ,990,10\nb,9,-2\n".as_bytes(),
        "sep=,\nname,next\nÉ,\"1,000\"\nb,7\n".as_bytes(),
        &utf16,
    ] {
        assert_eq!(planned(&home, "csv", contents).ok(), "É created 1000 b created 7");
    }
    assert!(!home.store().exists());
}

#[test]
fn a_malformed_file_gets_its_line_and_its_cause() {
    let home = Sandbox::default();
    for (source, contents, cause) in [
        ("csv", &b"name,value\na,1"[..], "could be either"),
        (
            "csv",
            b"name,next\r\n\r\na,1\r\n\r\nb,1.2E+15\r\n",
            "line 5: next: \"1.2E+15\" is not a whole number",
        ),
        ("csv", b"name,next\na,1,000", "line 2: there are more cells"),
        ("csv", b"name,next\na,1\nA,2", "line 3: \"A\" is on line 2 too"),
        ("csv", b"name,next\ra,1\rb,1\rA,2", "too; keep the one that is further on"),
        ("csv", b"name,next\na,", "line 2: a: it has no next"),
        ("csv", b"name,next,step\na,1,0", "line 2: the step cannot be 0"),
        ("csv", b"name,next\n\xC9,1", "line 2: this is not UTF-8"),
        ("csv", b"name,next\na,5\nb,6\nTotal,11", "line 4: this looks like a row of totals"),
        ("csv", b"name,next\na,5.000", "line 2: next"),
        ("csv", b"name,next\n", "no sequences"),
        ("mycat-file", b"A.CURID=1\nB.MINID=5", "line 2: \"B\" has no CURID"),
        ("mycat-file", b"#\nA.CURID=x", "line 2: A.CURID"),
        ("mycat-file", b"A.CURID=9\nA.CURID=1", "line 2: \"A\" has a second CURID"),
        ("kettle", b"\n<slave_config>\n<a></b>", "line 3: this is not well-formed"),
        ("kettle", b"<slave_config><masters/></slave_config>", "no <sequence>"),
        (
            "kettle",
            carte_xml("<type>MYSQL</type><username>${NOT_SET}</username>", "N").as_bytes(),
            "line 8: the variable NOT_SET",
        ),
        (
            "kettle",
            carte_xml("<type>ORACLE</type>", "N").as_bytes(),
            "type ORACLE with Native access. Stop Carte, save the result of `SELECT SEQ_NAME AS name",
        ),
    ] {
        planned(&home, source, contents).fails(1, cause);
    }
}

#[test]
fn an_import_is_whole_only_goes_forward_and_can_be_run_twice() {
    let home = Sandbox::default();
    let server = home.serve("");
    let run = |line: &str| {
        Ran::of(home.seqmark(&format!("{line} --store {}", server.url)).env("SEQMARK_TOKEN", ADMIN_TOKEN))
    };
    home.write("conf", "\u{FEFF}\r\n# ours\r\nGLOBAL.HISIDS=\r\nGLOBAL.MAXID=20000\r\n global.curid = 10000 \r\nORDER.CURID:5\r\n");
    server.create(r#"{"name": "order", "step": -1}"#);
    run("import mycat-file conf").fails(1, "other direction");
    run("show global").fails(1, "not-found");

    home.write("conf", home.read("conf").replace("ORDER", "HELD"));
    server.create(r#"{"name": "held", "block_size": 50}"#);
    assert_eq!(server.next("held"), 1);
    let first = run("import mycat-file conf --margin 10");
    assert!(first.err.contains("old issuer must be stopped") && first.ok().contains("created"));
    assert_eq!(
        [server.next("global"), server.next("held")],
        [10_011, 51],
        "the held block was behind the import"
    );
    assert_eq!(run("import mycat-file conf --margin 10").ok().matches("unchanged").count(), 2);
    run("alter global --start 1").ok();
    assert!(server.next("global") > 10_011);
}

#[test]
fn what_export_writes_import_reads() {
    let (home, other) = (Sandbox::default(), Sandbox::default());
    for line in [
        "create =1+1 --start 9007199254740993 --step -7 --min 5 --block-size 9 --description @x,\"y\" --warn-at 77",
        "create 'quoted --max 2",
        "create \"x\" --max 5 --cycle",
        "next 'quoted -n 2",
        "next \"x\" -n 3",
    ] {
        home.run(line).ok();
    }
    other.write("all.csv", home.run("export").ok());
    other.run("import csv all.csv").ok();
    let list = |home: &Sandbox| {
        home.database()
            .list()
            .unwrap()
            .into_iter()
            .map(|each| (each.name, each.definition, each.next))
            .collect::<Vec<_>>()
    };
    assert_eq!(list(&other), list(&home));
}

#[test]
fn a_folder_is_imported() {
    let home = Sandbox::default();
    std::fs::create_dir(home.path("ids")).unwrap();
    home.run("import folder ids").fails(1, "no sequences");
    let folder = Folder(NativeFiles(home.path("ids")));
    folder.change(&name("orders"), &Change::Create(Options { step: Some(3), ..Options::default() })).unwrap();
    folder.change(&name("orders"), &Change::Advance(seqmark_core::Target::To(99))).unwrap();
    for change in [Change::Create(Options::default()), Change::Delete] {
        folder.change(&name("gone"), &change).unwrap();
    }
    assert!(home.run("import folder ids").err.contains("\"gone\" was deleted there, and is left out"));
    home.run("show gone").fails(1, "not-found");
    assert_eq!(home.run("next orders -n 2").ok(), "100\n103");
}

#[test]
fn cartes_file_wins_at_each_start_and_its_logins_can_only_issue() {
    let home = Sandbox::default();
    let option = home.carte_on_sqlite();
    let server = home.serve(&option);
    // etl:abcd, and the masters' other:other.
    let (etl, other) =
        ([("authorization", "Basic ZXRsOmFiY2Q=")], [("authorization", "Basic b3RoZXI6b3RoZXI=")]);
    let status = |line: &str, login: &[_]| server.send(line, login, "").status;
    assert_eq!(
        [
            status("GET /kettle/status/", &etl),
            status("GET /kettle/status/", &other),
            status("GET /v1/sequences", &etl)
        ],
        [200, 401, 401]
    );
    assert_eq!(status("GET /kettle/nextSequence/?name=later", &etl), 404);
    let dwh = rusqlite::Connection::open(home.path("dwh.db")).unwrap();
    dwh.execute_batch("INSERT INTO AUTO_TABLE VALUES ('Later', 77)").unwrap();
    assert!(server.send("GET /kettle/nextSequence/?name=later", &etl, "").text.contains("<value>77<"));

    server.create(r#"{"name": "own", "block_size": 1}"#);
    dwh.execute_batch("BEGIN IMMEDIATE").unwrap();
    std::thread::scope(|scope| {
        let waiting = scope.spawn(|| server.next("orders"));
        assert!(
            (1..30).all(|id| server.next("own") == id) && !waiting.is_finished(),
            "a locked table stalls only its own"
        );
        dwh.execute_batch("COMMIT").unwrap();
        assert_eq!(waiting.join().unwrap(), 570_000);
    });
    home.run("alter orders --no-counter --step 5").ok();
    drop(server);
    home.write("carte.xml", format!("\u{FEFF}\r\n{}", home.read("carte.xml").replace('\n', "\r\n")));
    let server = home.serve(&option);
    let shown = server.call("GET /v1/sequences/orders", "").json(200);
    assert_eq!(
        (&shown["step"], &shown["defined_by"], &shown["counter"]["table"]),
        (&"1".into(), &"carte.xml".into(), &"SEQ_TABLE".into())
    );
    assert!(server.next("orders") > 570_000);
}

#[test]
fn kettle_passwords_work_alone() {
    let home = Sandbox::default();
    home.write("logins", "etl: abcd\n");
    home.run("create orders").ok();
    let answer = home.serve("--kettle-passwords logins").send(
        "GET /kettle/nextSequence?name=orders",
        &[("authorization", "Basic ZXRsOmFiY2Q=")],
        "",
    );
    assert!(answer.text.contains("<value>1<"), "{answer:?}");
}

#[test]
fn a_dry_run_changes_nothing_and_an_import_keeps_the_definitions_that_are_there() {
    let home = Sandbox::default();
    let server = home.serve("");
    for line in ["create a --step 5", "create gone", "delete gone"] {
        home.run(line).ok();
    }
    assert_eq!(
        planned(&home, "csv", "name,last,step,block_size\na,499,7,\nb,9,,50").ok(),
        "a advanced 506 b created 10"
    );
    Ran::of(
        home.seqmark(&format!("import csv file --dry-run --store {}", server.url))
            .env("SEQMARK_TOKEN", ADMIN_TOKEN),
    )
    .ok();
    assert_eq!(home.run("next a").ok(), "1");
    home.run("show b").fails(1, "not-found");
    home.run("import csv file").ok();
    assert_eq!(home.run("next a -n 2").ok(), "506\n511");
    let exported = home.run("export").ok();
    assert!(exported.contains(r#""false","50""#) && !exported.contains("gone"), "{exported}");
}
