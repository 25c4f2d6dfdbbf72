//! `seqmark copy`, and what a table has besides its columns' types.

use seqmark_tests::{DatabaseServer, MysqlServer, Postgres, Sandbox};

use crate::copy::{copy, sqlite};

fn both() -> (Sandbox, Postgres, MysqlServer) {
    (
        Sandbox::default(),
        Postgres::start(Sandbox::default(), &[]),
        MysqlServer::mariadb(Sandbox::default(), &[]),
    )
}

#[test]
fn a_value_that_would_change_is_refused() {
    let (home, postgres, mariadb) = both();
    postgres.sql("CREATE DOMAIN cents AS numeric(9,2); CREATE DOMAIN price AS cents; CREATE TABLE t (hundreds numeric(7,-2), cash money, big bigint, price price, document jsonb)");
    mariadb.sql(
        "CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, at TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP)",
    );
    sqlite(&home, "a.db", "CREATE TABLE t (id INTEGER PRIMARY KEY)");
    let line = |to: &str| format!("--from {} --to {to} --to-table t", postgres.url());
    for (to, value, cause) in [
        (postgres.url(), "12345 hundreds", "cannot hold \"12345\" exactly"),
        (postgres.url(), "'1.239' cash", "cannot hold \"1.239\" exactly"),
        (postgres.url(), "'1.239' price", "cannot hold \"1.239\" exactly"),
        (postgres.url(), r#"'{"a": 1, "a": 2}'::json document"#, "exactly"),
        (mariadb.url(), "NULL::timestamptz at", "cannot hold NULL"),
        (mariadb.url(), "NULL::int id", "cannot hold NULL"),
        ("a.db".into(), "NULL::int id", "cannot hold NULL"),
    ] {
        copy(&home, &line(&to), &format!("SELECT {value}")).fails(1, cause);
    }
    copy(
        &home,
        &line(&postgres.url()),
        "SELECT 12300 hundreds, '$1.24' cash, 2::float8 ^ 60 big, '1.23' price",
    )
    .ok();
    assert_eq!(
        postgres.sql("SELECT hundreds, cash, big, price FROM t"),
        "12300\t$1.24\t1152921504606846976\t1.23"
    );
}

#[test]
fn no_row_or_column_is_left_out_in_silence() {
    let (home, postgres, mariadb) = both();
    sqlite(&home, "a.db", "CREATE TABLE t (n, hidden)");
    postgres.sql(
        "CREATE TABLE t (n int); INSERT INTO t VALUES (1), (2); ALTER TABLE t ENABLE ROW LEVEL SECURITY; CREATE POLICY odd ON t USING (n = 1);
         CREATE USER tenant PASSWORD 's3cret'; GRANT SELECT ON t TO tenant",
    );
    mariadb.sql("CREATE TABLE t (n INT, hidden INT INVISIBLE); INSERT INTO t (n, hidden) VALUES (3, 4)");
    let from = |url: &str| copy(&home, &format!("--from {url} --table t --to a.db --to-table t"), "");
    let tenant = postgres.url().replace("seqmark:", "tenant:");
    from(&tenant).fails(1, "row-level security");
    from(&format!("{tenant}?options=-crow_security%3Don")).ok();
    from(&mariadb.url()).ok();
    assert_eq!(sqlite(&home, "a.db", "SELECT * FROM t"), "1\t\n3\t4");

    postgres.sql("CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END'; CREATE TRIGGER own BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION f()");
    mariadb.sql("CREATE TRIGGER own BEFORE INSERT ON t FOR EACH ROW SET NEW.n = 0");
    sqlite(&home, "a.db", "CREATE TRIGGER own BEFORE INSERT ON t BEGIN SELECT RAISE(IGNORE); END");
    for to in [postgres.url(), mariadb.url(), "a.db".into()] {
        let line = format!("--from {} --to {to} --to-table t", postgres.url());
        copy(&home, &line, "SELECT 5 n").fails(1, "the trigger \"own\"");
        copy(&home, &format!("{line} --allow-triggers"), "SELECT 5 n").ok();
    }
}

#[test]
fn a_columns_own_counter_is_moved_past_its_rows_and_never_back() {
    let (home, postgres, mariadb) = both();
    postgres.sql(
        "CREATE SEQUENCE down INCREMENT -10; CREATE SEQUENCE ahead START 9000000; CREATE TABLE \"T\" (a serial, \
         b bigint GENERATED ALWAYS AS IDENTITY, c int DEFAULT nextval('down'), d int DEFAULT nextval('ahead'), e serial)",
    );
    mariadb.sql("CREATE SEQUENCE own; CREATE TABLE T (a INT AUTO_INCREMENT PRIMARY KEY, b BIGINT DEFAULT NEXTVAL(own), c INT, d INT)");
    for to in [postgres.url(), mariadb.url()] {
        let line = format!("--from {} --to {to} --to-table T", postgres.url());
        copy(&home, &line, "SELECT i a, i * 1000000000000 b, i * -7 c, i d FROM generate_series(1, 3) i")
            .ok();
    }
    assert_eq!(
        postgres.sql("INSERT INTO \"T\" DEFAULT VALUES RETURNING *"),
        "4\t3000000000001\t-31\t9000000\t4"
    );
    assert_eq!(mariadb.sql("INSERT INTO T () VALUES () RETURNING a, b"), "4\t3000000000001");
}

#[test]
fn a_zone_is_named_between_times_with_one_and_without() {
    let (home, postgres, mariadb) = both();
    postgres.sql("CREATE TABLE t (at timestamptz)");
    mariadb.sql("CREATE TABLE t (at DATETIME(6))");
    let line =
        |to: &str, zone: &str| format!("--from {} --to {to} --to-table t --time-zone {zone}", postgres.url());
    let berlin =
        |to: &str, value: &str| copy(&home, &line(to, "Europe/Berlin"), &format!("SELECT {value} at"));
    berlin(&postgres.url(), "'2031-07-01 12:00:00.5'::timestamp").ok();
    berlin(&mariadb.url(), "'2031-01-01 12:00:00+00'::timestamptz").ok();
    for (to, value) in [
        (postgres.url(), "'2031-03-30 02:30:00'::timestamp"),
        (postgres.url(), "'2031-10-26 02:30:00'::timestamp"),
        (mariadb.url(), "'2031-10-26 00:30:00+00'::timestamptz"),
    ] {
        berlin(&to, value).fails(1, "twice or never");
    }
    copy(&home, &line(&mariadb.url(), "Mars/Olympus"), "SELECT now() at").fails(2, "Europe/Berlin");
    assert_eq!(postgres.sql("SELECT at AT TIME ZONE 'UTC' FROM t"), "2031-07-01 10:00:00.5");
    assert_eq!(mariadb.sql("SELECT at FROM t"), "2031-01-01 13:00:00.000000");
}

#[test]
fn a_table_that_refers_to_itself_arrives_whole_or_not_at_all() {
    let (home, postgres, mariadb) = both();
    let table = "CREATE TABLE t (id INTEGER PRIMARY KEY, parent INTEGER, note TEXT, FOREIGN KEY (parent) REFERENCES t (id))";
    let runs: [&dyn Fn(&str) -> String; 3] =
        [&|sql| postgres.sql(sql), &|sql| mariadb.sql(sql), &|sql| sqlite(&home, "a.db", sql)];
    home.run("create s --start 5000").ok();
    for (to, run) in [postgres.url(), mariadb.url(), "a.db".into()].iter().zip(runs) {
        run(table);
        let line = format!("--from {} --to {to} --to-table t", postgres.url());
        let refusal = copy(&home, &line, "SELECT 1 id, 2 parent");
        assert!(
            refusal.status == Some(1)
                && (refusal.err.contains("refers to no row") || refusal.err.contains("foreign key")),
            "{refusal:?}"
        );
        copy(&home, &format!("{line} --sequence s --replace"), "SELECT 1 id, 1 parent")
            .fails(1, "\"parent\" refers to the IDs");
        // Each row's parent is the last, which is more than one COPY away.
        copy(&home, &line, "SELECT i id, 600 parent, repeat('x', 60000) note FROM generate_series(1, 600) i")
            .ok();
        assert_eq!(run("SELECT COUNT(*), MIN(parent) FROM t"), "600\t600");
    }
    sqlite(&home, "b.db", "CREATE TABLE t (id VARCHAR(5), parent, note)");
    copy(&home, "--from a.db --table t --to b.db --to-table t --sequence s --replace", "")
        .fails(1, "\"parent\" refers to the IDs");
}

#[test]
fn a_number_that_is_too_long_for_its_column_is_refused_before_one_is_drawn() {
    let (home, postgres) = (Sandbox::default(), Postgres::start(Sandbox::default(), &[]));
    postgres.sql("CREATE TABLE t (id varchar(5), n int)");
    home.run("create s --format INV-{n:6}").ok();
    copy(&home, &format!("--from {0} --to {0} --to-table t --sequence s", postgres.url()), "SELECT 1 n")
        .fails(1, "cannot hold \"INV-000001\"");
    assert_eq!(home.run("next s").ok(), "INV-000001");
}
