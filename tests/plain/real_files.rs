//! Files and queries as other programs really write them. Each gives the right result, or says why not.

use mysql::prelude::Queryable;
use seqmark_core::Admin;
use seqmark_tests::{Sandbox, name};

#[test]
fn rows_get_ids_and_what_is_doubtful_is_told() {
    for (options, input, expected, warning) in [
        (
            "",
            "Owner,A,\nBalance,1.00,\n,,\nday,text,sum\n1/2,x,3\n",
            "Owner,A,\nBalance,1.00,\n,,\nid,day,text,sum\n1,1/2,x,3",
            "Line 4 is taken for the header",
        ),
        (
            "",
            "Owner;A\nday;text;sum\n1.2.;x;3\n",
            "Owner;A\nid;day;text;sum\n1;1.2.;x;3",
            "Line 2 is taken for the header",
        ),
        ("", "a,b,c\nx,\"-1\"\t,y\nx,\t\"1,2\",y\n", "id,a,b,c\n1,x,\"-1\"\t,y\n2,x,\t\"1,2\",y", ""),
        ("", "a,b,c\nx,1,\ny,2\n", "id,a,b,c\n1,x,1,\n2,y,2", "Line 3 has fewer cells"),
        ("--only-missing", "id,a\nNULL,x\n\\N,y\n-5,z\n", "id,a\n1,x\n2,y\n-5,z", ""),
    ] {
        let home = Sandbox::default();
        home.run("create s").ok();
        let ran = home.pipe(input, &format!("stamp --sequence s {options}"));
        assert!(ran.err.contains(warning) && ran.err.is_empty() == warning.is_empty(), "{ran:?}");
        assert_eq!(ran.ok(), expected);
    }
    for (input, way_out) in [
        ("Owner,A\n\nday,sum\n1/2,3\n", "line 1 or line 3; say which with --header-line"),
        ("a@example.org\nb@example.org\n", "--no-header"),
        ("SKU-1a,red\nSKU-22,blue\n", "--no-header"),
    ] {
        Sandbox::default().pipe(input, "stamp --sequence s --create").fails(1, way_out);
    }
}

#[test]
fn a_script_loads_as_the_database_would_have_it_or_is_refused() {
    const NEXT: &str = "INSERT INTO p VALUES (next value for s);";
    for (options, script, expected) in [
        ("", format!("{NEXT} INSERT INTO c VALUES (PREVIOUS VALUE FOR s);"), Err("last value")),
        ("", format!("{NEXT} SELECT LASTVAL(db.s);"), Err("last value")),
        ("", format!("{NEXT} SELECT s.currval;"), Err("last value")),
        ("", format!("INSERT INTO p VALUES (NEXTVAL(s)); {NEXT}"), Err("write `next value for` in both")),
        ("", format!("{NEXT} SELECT NEXTVAL(other), LASTVAL(other);"), Ok("(1); SELECT NEXTVAL(other)")),
        ("", r"INSERT INTO t (v) VALUES ('C:\');".into(), Err("--no-backslash-escapes")),
        (
            "--dialect postgres",
            format!(r"SELECT 'C:\', E'\'' /* /* */ ' */ #'{{}}'; {NEXT}"),
            Ok("VALUES (1)"),
        ),
        (
            "",
            format!("COPY t (id, v) FROM stdin;\n1\tO'a next value for s\n\\.\n{NEXT}"),
            Ok("for s\n\\.\nINSERT INTO p VALUES (1)"),
        ),
        ("", format!("COPY t FROM stdin;\r1\r\\.\r{NEXT}"), Ok("VALUES (1)")),
        ("--auto-increment t.id", "COPY t (v) FROM stdin;\na\n\\.\n".into(), Err("COPY leaves out")),
        (
            "--auto-increment t.id",
            "CREATE TABLE [t] ([id] INTEGER, [v]); INSERT INTO t VALUES(NULL,'a');".into(),
            Ok("VALUES(1,'a')"),
        ),
        (
            "--auto-increment t.id",
            "INSERT INTO t (v) VALUES (1); SELECT currval('t_id_seq');".into(),
            Err("last value"),
        ),
        (
            "--auto-increment t.id",
            "INSERT IGNORE t (v) VALUES (1); SELECT LAST_INSERT_ID();".into(),
            Err("which of these rows"),
        ),
        (
            "--auto-increment t.id",
            "ALTER TABLE t AUTO_INCREMENT 50; INSERT t SET v = 1;".into(),
            Err("advance t --to 50"),
        ),
        (
            "--auto-increment t.id",
            "CREATE TRIGGER x AFTER DELETE ON u BEGIN SELECT 1; INSERT INTO t (v) VALUES (1); END;".into(),
            Ok("(v) VALUES (1)"),
        ),
    ] {
        let ran = Sandbox::default().pipe(&script, &format!("sql --create {options}"));
        match expected {
            Ok(filled) => assert!(ran.ok().contains(filled), "{script}"),
            Err(cause) => ran.fails(1, cause),
        }
    }
    for (script, warning) in [
        (r"SELECT 'C:\', 'D:\';", "--dialect"),
        ("CREATE SEQUENCE s START WITH 50; SELECT next value for s;", "advance it"),
    ] {
        assert!(Sandbox::default().pipe(script, "sql --create").err.contains(warning), "{script}");
    }
}

#[test]
fn an_import_says_what_it_ignored_and_what_differs() {
    let home = Sandbox::default();
    let stray = home.pipe("ORDERS.MINID=1001\nORDERS=\nORDERS.CURID=1500\n", "import mycat-file -");
    assert!(stray.err.contains("Line 2") && stray.ok().contains("1501"));
    let misspelt = home
        .pipe("name,next,max,maxx\nt,2100000000,2147483647,5\nu,5,,\n", "import csv - --match t --prefix a.");
    assert!(misspelt.err.contains("\"maxx\""), "{misspelt:?}");
    let narrow = home.database().describe(&name("a.t")).unwrap();
    assert_eq!(format!("{:.3} {}", narrow.used(), narrow.warning().unwrap()), "0.978 running-out");
    home.run("show a.u").fails(1, "not-found");
    let changed = home.pipe("name,next,block_size,step\na.t,5,50,1\n", "import csv -").err;
    assert!(
        changed.contains("keeps its block_size of \"auto\", where the source has \"50\"")
            && !changed.contains("step"),
        "{changed}"
    );
    let again = home.pipe(home.run("export").ok(), "import csv -").err;
    assert!(!again.contains("keeps") && !again.contains("ignored"), "{again}");
}

#[test]
fn what_drivers_send_on_connecting_is_answered() {
    let (_home, _server, mut admin) = crate::mysql_protocol::started(&[r#"{"name": "a"}"#]);
    let year = format!("{}-...", jiff::Timestamp::now().strftime("%Y"));
    crate::mysql_protocol::check(
        &mut admin,
        &[
            ("SELECT TIMEDIFF(NOW(), UTC_TIMESTAMP())", "00:00:00"),
            ("SELECT now()", &year),
            ("SET @@session.sql_mode = CONCAT(@@global.sql_mode, ',ANSI')", ""),
            ("SET @@global.sql_mode = ''", "1235..."),
            ("SAVEPOINT a; ROLLBACK TO a; RELEASE SAVEPOINT a", ""),
        ],
    );
    assert_eq!(admin.exec_first("SELECT NEXT ? VALUES FROM a", (5.0_f64,)).unwrap(), Some(1));
    assert!(admin.exec_drop("SELECT NEXT ? VALUES FROM a", (1.5_f64,)).is_err());
}
