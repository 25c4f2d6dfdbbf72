//! `seqmark sql`. `tools` pipes its output into a real MariaDB.

use seqmark_tests::Sandbox;

fn home() -> Sandbox {
    let home = Sandbox::default();
    for line in
        ["create t --start 100 --block-size 1000", "create other --start 500", "create down --step -1"]
    {
        home.run(line).ok();
    }
    home
}

/// Each case is a script, and what it becomes if that is not the same. They run as one.
fn check(options: &str, cases: &[(&str, &str)]) {
    let script: Vec<_> = cases.iter().map(|(script, _)| *script).collect();
    let expected: Vec<_> = cases.iter().map(|(old, new)| if new.is_empty() { *old } else { new }).collect();
    assert_eq!(home().pipe(script.join("\n"), &format!("sql {options}")).ok(), expected.join("\n"));
}

#[test]
fn each_place_gets_its_own_id_and_strings_and_comments_are_left_alone() {
    check(
        "",
        &[
            (
                "\u{FEFF}INSERT INTO t VALUES (next value for MYCATSEQ_T, NEXT\r\n VALUE /**/ FOR `other`), (next value for t, 0);",
                "\u{FEFF}INSERT INTO t VALUES (100, 500), (101, 0);",
            ),
            (
                r#"SELECT 'next value for t', "it\"s next value for t", 'it''s next value for t', `next value for t`;"#,
                "",
            ),
            ("-- next value for t\n# next value for t\n/* next value for t; */", ""),
            ("SELECT 1--next value for t, 1-next value for down;", "SELECT 1--102, 1-(-1);"),
            (
                "DELIMITER $$\nSELECT next value for t$$\nDELIMITER ;",
                "DELIMITER $$\nSELECT 103$$\nDELIMITER ;",
            ),
            ("SELECT mynext value for t, next value for t", "SELECT mynext value for t, 104"),
        ],
    );
    check("--no-backslash-escapes", &[(r"SELECT 'C:\', next value for t;", r"SELECT 'C:\', 100;")]);
}

#[test]
fn a_key_is_filled_where_an_insert_leaves_it_out_or_gives_null() {
    check(
        "--auto-increment t.id --auto-increment u.key=other",
        &[
            (
                "INSERT INTO t (a) VALUES ('),('), (f(1, 2));",
                "INSERT INTO t (`id`, a) VALUES (100, '),('), (101, f(1, 2));",
            ),
            (
                "insert db.`T` (a, ID) value (1, null), (2, 7), (3, DEFAULT);",
                "insert db.`T` (a, ID) value (1, 102), (2, 7), (3, 103);",
            ),
            ("REPLACE INTO t SET a = NULL;", "REPLACE INTO t SET `id` = 104, a = NULL;"),
            ("INSERT INTO t () VALUES ();", "INSERT INTO t (`id`) VALUES (105);"),
            ("INSERT INTO t (id) VALUES (next value for t);", "INSERT INTO t (id) VALUES (106);"),
            ("INSERT INTO tt (a) VALUES (NULL);", ""),
            ("CREATE TABLE u (a DECIMAL(5, 2), `key` BIGINT, PRIMARY KEY (`key`));", ""),
            ("INSERT INTO u VALUES (NULL, NULL);", "INSERT INTO u VALUES (NULL, 500);"),
            ("use shop\nINSERT\u{A0}t SET id = NULL\\G", "use shop\nINSERT\u{A0}t SET id = 107\\G"),
            (
                "DELIMITER //\nINSERT t SET id = NULL; INSERT t SET id = NULL//",
                "DELIMITER //\nINSERT t SET id = 108; INSERT t SET id = 109//",
            ),
        ],
    );
}

#[test]
fn what_would_repeat_an_id_or_cannot_be_read_gets_its_line_and_draws_nothing() {
    let home = home();
    for (script, cause) in [
        (
            "UPDATE t SET id = next value for t",
            "line 2: `next value for` would give the same ID to every row",
        ),
        ("INSERT INTO x SELECT next value for t FROM y", "line 2: `next value for` would give the same ID"),
        ("CREATE TABLE x (id INT DEFAULT next value for t)", "line 2: `next value for` in a definition"),
        (
            "INSERT x SELECT next value for t, CAST(a AS CHAR CHARACTER SET utf8) FROM y",
            "the same ID to every row",
        ),
        ("UPDATE t SET id = next value for t, a = (SELECT 1 FROM y WHERE b)", "the same ID to every row"),
        ("use shop\nUPDATE t SET id = next value for t", "line 3: `next value for` would give the same ID"),
        ("LOAD DATA INFILE 'f' INTO TABLE t SET id = next value for t", "can be filled only in INSERT"),
        (
            "DELIMITER //\nWHILE a DO SET a = 0; INSERT x SET b = next value for t; END WHILE//",
            "line 3: `next value for` in a definition or a block",
        ),
        ("SELECT next value for t-1", "line 2: the hyphen after \"t\""),
        ("INSERT INTO t (a, id) SELECT a, NULL FROM y", "line 2: this INSERT has no VALUES"),
        (
            "INSERT INTO t (id) VALUES (NULL), ('250'), (102)",
            "line 2 has the ID 250, which \"t\" could still issue; first run: seqmark advance t --past 250",
        ),
        ("INSERT INTO t (a) SELECT a FROM y", "line 2: this INSERT has no VALUES"),
        ("INSERT INTO t VALUES (NULL)", "line 2: this INSERT names no columns"),
        (
            "CREATE TABLE t (id INT); ALTER TABLE t ADD a INT FIRST;\nINSERT INTO t VALUES (NULL, NULL)",
            "line 3: this INSERT names no columns",
        ),
        ("\nSELECT 'open", "line 3: the quoted text that begins here is never closed"),
        ("SELECT next value for", "line 2: a sequence's name is missing"),
    ] {
        home.pipe(format!("SELECT next value for t;\n{script}"), "sql --auto-increment t.id").fails(1, cause);
    }
    home.pipe("SELECT next value for nope", "sql").fails(1, "there is no sequence \"nope\"");
    assert_eq!(home.run("next t").ok(), "100");
}

#[test]
fn a_key_that_cannot_be_checked_is_not_also_filled_unless_it_is_trusted() {
    let (home, fill) = (home(), "INSERT INTO t (a) VALUES (1);");
    let run = |script: &str, more| home.pipe(script, &format!("sql --auto-increment t.id {more}"));
    let unchecked = [
        "INSERT INTO t (id, a) SELECT id, a FROM y;",
        "INSERT INTO t (id) VALUES (1) UNION SELECT id FROM y;",
        "INSERT INTO t (id) VALUES (7), (50 + 50);",
        "INSERT INTO t (id) VALUES (1e2);",
        "INSERT INTO t (id) VALUES (0x64);",
        "INSERT INTO t SET a = 1, id = @id;",
        "INSERT INTO t SET id = 1 ON DUPLICATE KEY UPDATE a = 1, id = id + 99;",
        "UPDATE t JOIN y USING (a) SET t.id = y.id;",
        "LOAD DATA INFILE 'f' INTO TABLE t;",
        "CREATE TABLE IF NOT EXISTS t AS SELECT * FROM y;",
        "BEGIN NOT ATOMIC INSERT t SET id = 100;",
    ];
    for statement in unchecked {
        let cause = "line 2: t.id is computed or copied, so the ID filled in on line 1 could be the same";
        run(&format!("{fill}\n{statement}"), "").fails(1, cause);
        let alone = run(statement, "");
        assert!(alone.err.contains("Line 1: a key is not a plain number"), "{statement}: {}", alone.err);
        assert_eq!(alone.ok(), statement);
    }
    run("INSERT INTO t (id) VALUES (next value for other), (NULL)", "")
        .fails(1, "t.id is drawn from \"other\"");
    run("INSERT INTO t (id) VALUES (next value for t), (@id)", "").fails(1, "--trust-keys");
    run("UPDATE t SET returning = 1, id = (+100) WHERE id = 1", "--trust-keys")
        .fails(1, "advance t --past 100");
    assert_eq!(
        run("INSERT INTO t (id) VALUES (NULL), (@id)", "--trust-keys").ok(),
        "INSERT INTO t (id) VALUES (100), (@id)"
    );
}

#[test]
fn a_statement_that_gives_no_new_key_is_no_doubt() {
    let script = "INSERT INTO t (id) VALUES ((NULL)) ON DUPLICATE KEY UPDATE id = LAST_INSERT_ID(id), a = 1;
        INSERT INTO t SET id = '7' ON DUPLICATE KEY UPDATE id = id, id = VALUES(id) RETURNING id;
        UPDATE t SET a = id + 1 WHERE id = 900; UPDATE y SET id = (SELECT MAX(id) FROM t);
        CREATE TABLE y AS SELECT * FROM t; LOAD DATA INFILE 't' INTO TABLE y;";
    let ran = home().pipe(script, "sql --auto-increment t.id");
    assert_eq!(ran.err, "");
    assert_eq!(ran.ok(), script.replace("(NULL)", "100"));
}

#[test]
fn of_equal_keys_the_first_is_named_in_either_direction() {
    for (sequence, id) in [("t", 200), ("down", -200)] {
        let script = format!("INSERT t SET id = {id};\n").repeat(2);
        home().pipe(script, &format!("sql --auto-increment t.id={sequence}")).fails(1, "line 1 has the ID");
    }
}

#[test]
fn each_doubtful_statement_is_named() {
    let script = "UPDATE x SET id = next value for t LIMIT 1;\nINSERT t SET id = 0;\nDO 1;\n\
        DELIMITER //\nCREATE PROCEDURE p() BEGIN DO 1; INSERT t SET a = 1; END//";
    let ran = home().pipe(script, "sql --auto-increment t.id --auto-increment none.id");
    for warning in ["Line 2: a key of 0", "Line 5: an INSERT is inside a routine", "no INSERT for none.id"] {
        assert!(ran.err.contains(warning), "{}", ran.err);
    }
    assert!(ran.ok().ends_with("INSERT t SET a = 1; END//"));
}

/// So many rows that an INSERT of them is read in several slices.
fn many(row: impl Fn(u32) -> String) -> String {
    Vec::from_iter((0..40_000).map(row)).join(",\n")
}

#[test]
fn a_long_insert_is_filled_as_a_short_one_is() {
    let key = "--auto-increment t.id";
    let (rows, filled) = (many(|n| format!("({n}, 'a,(')")), many(|n| format!("({}, {n}, 'a,(')", n + 100)));
    let (old, new) = (
        "AS new (x, y) ON DUPLICATE KEY UPDATE a = x;",
        "AS new (seqmark_key, x, y) ON DUPLICATE KEY UPDATE a = x;",
    );
    check(
        key,
        &[(
            &format!("INSERT t (a, b) VALUES {rows} {old}"),
            &format!("INSERT t (`id`, a, b) VALUES {filled} {new}"),
        )],
    );

    // The first key that is filled comes late, and another sequence's IDs come before it.
    let own = |n: u32| if n < 30_000 { format!("-{}", n + 1) } else { "NULL".into() };
    let drawn = |n: u32| if n < 30_000 { own(n) } else { (n - 29_900).to_string() };
    let rows = many(|n| format!("ROW(next value for other, {})", own(n)));
    let filled = many(|n| format!("ROW({}, {})", n + 500, drawn(n)));
    check(
        key,
        &[
            (
                &format!("INSERT INTO t (a, id) VALUES {rows}; INSERT INTO t () VALUES ();"),
                &format!(
                    "INSERT INTO t (a, id) VALUES {filled}; DO LAST_INSERT_ID(100); INSERT INTO t (`id`) VALUES (10100); DO LAST_INSERT_ID(10100);"
                ),
            ),
            ("SELECT LAST_INSERT_ID();", ""),
        ],
    );
}

#[test]
fn an_insert_of_several_chunks_ends_at_its_own_semicolon() {
    let note = "E'\\'; ),".to_owned() + &"x".repeat(230) + "'";
    let (rows, filled) = (many(|_| format!("({note}, 1)")), many(|n| format!("({}, {note}, 1)", n + 100)));
    let cases = [
        ("SELECT 1;", ""),
        (
            &*format!("INSERT INTO t (a, b) VALUES {rows};"),
            &*format!("INSERT INTO t (\"id\", a, b) VALUES {filled};"),
        ),
        ("SELECT next value for t;", "SELECT 40100;"),
    ];
    check("--auto-increment t.id --dialect postgres", &cases);
}

#[test]
fn a_long_insert_is_refused_as_a_short_one_is_and_takes_no_ids() {
    let (home, rows) = (home(), many(|n| format!("(NULL, {n})")));
    for (end, cause) in [
        (" ON DUPLICATE KEY UPDATE a = next value for other;", "the same ID to each of them"),
        (", (150, 0);", "150"),
        (", (NULL, 'open);", "line 40000: the quoted text"),
        (", 5;", "not in parentheses"),
    ] {
        home.pipe(format!("INSERT INTO t (id, a) VALUES {rows}{end}"), "sql --auto-increment t.id")
            .fails(1, cause);
    }
    assert_eq!(home.run("next t").ok(), "100");
}
