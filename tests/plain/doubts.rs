//! Where `sql` and `stamp` cannot be sure, they refuse and say what would settle it.

use std::fs;

use seqmark_tests::{Sandbox, in_repository};

fn case(name: &str) -> String {
    fs::read_to_string(in_repository("tests/cases").join(name)).unwrap()
}

#[test]
fn an_id_is_written_only_where_it_provably_goes_to_one_row() {
    let home = Sandbox::default();
    home.run("create s").ok();
    let fill = |dialect: &str, statement: &str| {
        home.pipe(statement.replace("ID", "next value for s"), &format!("sql --create --dialect {dialect}"))
    };
    for statement in case("sql-many-rows.sql").lines().skip(1) {
        ["postgres", "mysql"]
            .iter()
            .for_each(|dialect| fill(dialect, statement).fails(1, "the same ID to every row"));
    }
    for (dialect, statement, way_out) in [
        ("postgres", "INSERT INTO t VALUES (ID, own_function(3))", "(SELECT own_function(...))"),
        ("postgres", "INSERT INTO t (SELECT ID, 1 + s.jsonb_each(x))", "jsonb_each"),
        ("postgres", "INSERT INTO t SELECT ID FROM dual", "LIMIT 1"),
        ("postgres", "INSERT INTO t SELECT * FROM (SELECT ID) one, many", "LIMIT 1"),
        ("postgres", "INSERT INTO t WITH one AS (SELECT ID) TABLE one UNION ALL TABLE one", "LIMIT 1"),
        (
            "postgres",
            "INSERT INTO t VALUES (1), (2) ON CONFLICT (a) DO UPDATE SET id = ID",
            "an INSERT for each row",
        ),
        ("postgres", "UPDATE t SET id = ID WHERE ctid = '(0,1)'", "UPDATE ONLY"),
        ("mysql", "INSERT INTO t VALUES (1), (2) ON DUPLICATE KEY UPDATE id = ID", "an INSERT for each row"),
        ("mysql", "INSERT INTO t SELECT ID FROM DUAL, many", "LIMIT 1"),
        ("mysql", "SELECT ID FROM t", "LIMIT 1"),
        ("mysql", "SELECT ID FROM t LIMIT 1, 5", "LIMIT 1"),
        ("mysql", "UPDATE t SET id = ID LIMIT 2", "end it with LIMIT 1"),
        ("mysql", "SELECT ID FROM t UNION ALL SELECT 1 LIMIT 10", "LIMIT 1"),
        ("mysql", "UPDATE t SET id = ID WHERE a = (SELECT 1 LIMIT 1)", "end it with LIMIT 1"),
        ("mysql", "SET STATEMENT sql_mode = '' FOR UPDATE t SET id = ID", "end it with LIMIT 1"),
        ("sqlite", "UPDATE t SET id = ID WHERE rowid = 1 OR a", "WHERE rowid"),
    ] {
        fill(dialect, statement).fails(1, way_out);
    }
    for (dialect, statement) in [
        (
            "postgres",
            "INSERT INTO t (a, b) VALUES (ID, lower('A')::varchar(5)) ON CONFLICT (b) DO UPDATE SET a = ID",
        ),
        ("postgres", "INSERT INTO t VALUES (ID, (SELECT own_function(3)), extract(year FROM now()))"),
        ("postgres", "INSERT INTO t VALUES (ID, own_function(3)), (ID, 4)"),
        ("postgres", "UPDATE ONLY t SET id = ID WHERE ctid = (SELECT ctid FROM t WHERE id IS NULL LIMIT 1)"),
        ("mysql", "INSERT INTO t SELECT ID FROM DUAL WHERE NOT EXISTS (SELECT 1 FROM t)"),
        ("mysql", "INSERT INTO t SELECT ID, a FROM many ORDER BY a LIMIT 1"),
        ("mysql", "INSERT INTO t SELECT ID UNION ALL SELECT ID"),
        ("mysql", "INSERT x SET a = 1 ON DUPLICATE KEY UPDATE a = ID"),
        ("mysql", "INSERT x SET a = ID ON DUPLICATE KEY UPDATE a = 1"),
        ("mysql", "SELECT ID FROM DUAL"),
        ("mysql", "UPDATE t SET id = ID WHERE id IS NULL LIMIT 1"),
        ("sqlite", "UPDATE t SET id = ID WHERE rowid = (SELECT rowid FROM t WHERE id IS NULL)"),
    ] {
        let filled = fill(dialect, statement);
        assert!(filled.err.is_empty() && !filled.ok().contains("next value"), "{statement}");
    }
}

#[test]
fn only_the_table_of_the_database_that_is_named_is_filled() {
    let filled = |script: &str, options: &str| {
        let filled =
            Sandbox::default().pipe(script, &format!("sql --create --auto-increment a.t.id {options}")).ok();
        filled
            .lines()
            .filter(|line| line.starts_with("INSERT"))
            .map(|line| line.contains("id"))
            .collect::<Vec<_>>()
    };
    assert_eq!(filled(&case("sql-use.sql"), ""), [true, false]);
    for (away, back, options) in [
        ("use `b`", "\\u A", ""),
        ("SET search_path = b, public;", "SET LOCAL search_path TO \"$user\", a;", "--dialect postgres"),
    ] {
        let script = format!(
            "{away}\nINSERT INTO t (v) VALUES (1);\nINSERT INTO a.t (v) VALUES (2);\n{back}\nINSERT INTO t (v) VALUES (3);"
        );
        assert_eq!(filled(&script, options), [false, true, true], "{away}");
    }
    Sandbox::default()
        .pipe("SET search_path = b, a;", "sql --create --auto-increment a.t.id --dialect postgres")
        .fails(1, "its own schema first");
}

#[test]
fn a_key_that_means_no_value_is_no_key() {
    let home = Sandbox::default();
    home.run("create invoices --ledger").ok();
    let stamp = |input: String| home.pipe(input, "stamp --sequence invoices --key-column order");
    stamp(case("stamp-null-key.csv")).fails(1, "line 3: it has no key");
    for key in ["\"null\"", "\\N", " N/A ", "#REF!", "-", "undefined", "NaT"] {
        stamp(format!("order,total\nA-1,5\n{key},6\n")).fails(1, "line 3: it has no key");
        stamp(format!("{{\"order\": {}}}\n", serde_json::Value::from(key.trim_matches('"'))))
            .fails(1, "line 1: it has no key");
    }
    stamp("{\"order\": false}\n".into()).fails(1, "line 1: it has no key");
    stamp("order,total\n1.23457E+15,5\n".into()).fails(1, "rounded by a spreadsheet");
    assert_eq!(stamp("order,total\nNULL-1,5\n".into()).ok(), "id,order,total\n1,NULL-1,5");
}

#[test]
fn json_gets_strings_wherever_javascript_could_round_a_number() {
    for (settings, option, is_text) in [
        ("--kind time", "", true),
        ("--kind time", "--as-number", false),
        ("--kind time --bits 53", "", false),
        ("--kind scattered", "", true),
        ("--kind scattered --max 9007199254740991", "", false),
        ("--start 9007199254740000", "", true),
        ("--start -9007199254740993 --step -1", "", true),
        ("--step 1000000", "", true),
        ("", "", false),
    ] {
        let home = Sandbox::default();
        home.run(&format!("create s {settings}")).ok();
        let stamped = home.pipe("{}\n", &format!("stamp --sequence s {option}")).ok();
        assert_eq!(stamped.starts_with("{\"id\":\""), is_text, "{settings}: {stamped}");
    }
}

#[test]
fn the_header_is_found_or_its_line_is_asked_for() {
    let home = Sandbox::default();
    home.run("create s").ok();
    let stamp = |input: &str, options: &str| home.pipe(input, &format!("stamp --sequence s {options}"));
    for (input, line) in [
        (&*case("stamp-title-second-column.csv"), 2),
        (&case("stamp-tabs-in-quotes.csv"), 1),
        (",total\nAda,5\nBo,6\n", 1),
        ("country,2029,2030,2031\nPeru,1,5,2\n", 1),
        ("name,age\nAda,NA\nBo,30\nCy,31\n", 1),
    ] {
        let stamped = stamp(input, "").ok();
        assert_eq!(stamped.lines().position(|row| row.starts_with("id,")), Some(line - 1), "{stamped}");
    }
    for (input, line) in [
        (&*case("stamp-wide-preamble.csv"), 3),
        (",Our people\nname,town\nAda,London\n", 2),
        ("Report,2024\na,b\nx,y\n", 2),
        ("a,b\n,kg\nx,1\ny,2\n", 2),
        ("Account,Current\n\nDate,Amount\n2031-03-01,5\n", 3),
    ] {
        stamp(input, "").fails(1, "--header-line");
        let stamped = stamp(input, &format!("--header-line {line}")).ok();
        assert_eq!(stamped.lines().position(|row| row.starts_with("id,")), Some(line - 1), "{stamped}");
    }
}
