//! `seqmark copy`, between real databases.

use seqmark_tests::{DatabaseServer, MysqlServer, Postgres, Ran, Sandbox};

pub fn sqlite(home: &Sandbox, file: &str, statements: &str) -> String {
    Ran::of(home.command("sqlite3").args(["-tabs", file, statements])).ok()
}

pub fn copy(home: &Sandbox, line: &str, query: &str) -> Ran {
    let mut command = home.seqmark(&format!("copy {line}"));
    Ran::of(command.args((!query.is_empty()).then_some(["--query", query]).into_iter().flatten()))
}

/// A column's name, its types in PostgreSQL, MySQL and SQLite, and a value.
const TYPES: [(&str, [&str; 3], &str); 14] = [
    ("big", ["bigint", "BIGINT", "INTEGER"], "-9223372036854775808"),
    ("wide", ["numeric(30,10)", "DECIMAL(30,10)", "TEXT"], "12345678901234567890.0123456789"),
    ("price", ["numeric(9,2)", "DECIMAL(9,2)", "DECIMAL(9,2)"], "0.10"),
    ("single", ["real", "FLOAT", "REAL"], "1.2345678"),
    ("double", ["double precision", "DOUBLE", "REAL"], "0.30000000000000004"),
    ("yes", ["boolean", "BOOLEAN", "BOOLEAN"], "true"),
    ("a text", ["text", "TEXT CHARACTER SET utf8mb4", "TEXT"], "E'it''s\\t\\\\N\\r\\n\\\\.\\n😀 '"),
    ("bytes", ["bytea", "BLOB", "BLOB"], "'\\x005c0a27ff'"),
    ("day", ["date", "DATE", "DATE"], "'2032-02-29'"),
    ("time", ["time", "TIME(6)", "TIME"], "'23:59:59.000001'"),
    ("stamp", ["timestamp", "DATETIME(6)", "DATETIME"], "'2031-03-30 02:30:00.123456'"),
    ("instant", ["timestamptz", "TIMESTAMP(6) NULL", "DATETIME"], "'2031-10-26 02:30:00.5+05:45'"),
    ("document", ["jsonb", "JSON", "TEXT"], "'{\"a\": [1, null]}'"),
    ("uuid", ["uuid", "CHAR(36)", "TEXT"], "'0a1b2c3d-0000-4000-8000-00000000abcd'"),
];

fn every_type_survives(mysql: &MysqlServer) {
    let (home, postgres) = (Sandbox::default(), Postgres::start(Sandbox::default(), &[]));
    postgres.sql("ALTER DATABASE ids SET TimeZone = 'Asia/Tokyo'; ALTER DATABASE ids SET DateStyle = German");
    mysql.sql("SET GLOBAL time_zone = '-07:00'");
    let create = |place: usize, table: &str| {
        let columns = TYPES.map(|(name, types, _)| format!("\"{name}\" {}", types[place])).join(", ");
        let statement = format!("CREATE TABLE {table} ({columns})");
        match place {
            0 => postgres.sql(&statement),
            1 => mysql.sql(&statement.replace('"', "`")),
            _ => sqlite(&home, "a.db", &statement),
        }
    };
    create(0, "first");
    let values = TYPES.map(|(.., value)| value).join(", ");
    postgres.sql(&format!("INSERT INTO first VALUES ({values}); INSERT INTO first (\"a text\", bytes) VALUES ('', ''), (NULL, NULL)"));
    let urls = [postgres.url(), mysql.url(), "a.db".into()];
    let rows = |table: &str| postgres.sql(&format!("SELECT r::text FROM {table} r ORDER BY 1"));
    for (a, b) in (0..3).flat_map(|a| (0..3).map(move |b| (a, b))) {
        let mut from = (0, "first".to_owned());
        for (step, place) in [a, b, 0].into_iter().enumerate() {
            let table = format!("t{a}{b}{step}");
            create(place, &table);
            copy(
                &home,
                &format!(
                    "--from {} --table {} --to {} --to-table {table}",
                    urls[from.0], from.1, urls[place]
                ),
                "",
            )
            .ok();
            from = (place, table);
        }
        assert_eq!(rows(&from.1), rows("first"), "by way of {a} and {b}");
    }
    assert_eq!(
        mysql.sql("SELECT UNIX_TIMESTAMP(instant), HEX(bytes) FROM t110 WHERE yes"),
        "1950727500.500000\t005C0A27FF"
    );
}

#[test]
fn every_common_type_survives_between_each_pair_with_mariadb() {
    every_type_survives(&MysqlServer::mariadb(Sandbox::default(), &[]));
}

#[test]
#[cfg_attr(not(feature = "mysql"), ignore = "MySQL is not installed")]
fn and_with_mysql() {
    every_type_survives(&crate::mysql(Sandbox::default(), &[]));
}

#[test]
fn five_sources_go_into_three_targets_as_stamp_would_part_them() {
    let home = Sandbox::default();
    let (postgres, mysql) =
        (Postgres::start(Sandbox::default(), &[]), MysqlServer::mariadb(Sandbox::default(), &[]));
    let rows = "CREATE TABLE people (name TEXT); INSERT INTO people VALUES ('Ada'), ('é'), ('-41'), (NULL), (''); \
                CREATE TABLE parts (id BIGINT PRIMARY KEY, NAME TEXT)";
    postgres.sql(rows);
    mysql.sql(&format!("ALTER DATABASE ids CHARACTER SET utf8mb4; {rows}"));
    ["a.db", "b.db", "c.db"].iter().for_each(|file| drop(sqlite(&home, file, rows)));
    let servers = format!("{} {}", postgres.url(), mysql.url());
    let line = format!(
        "--from {servers} a.db b.db c.db --table people --to {servers} a.db --to-table parts --sequence s --create"
    );
    copy(&home, &line, "").fails(1, "--partition-by");
    assert_eq!(copy(&home, &format!("{line} --partition-by name"), "").err.matches("Committed").count(), 3);
    let all = format!("name,x\n{}", "Ada,1\né,1\n-41,1\n,1\n,1\n".repeat(5));
    home.pipe(all, "stamp --sequence files --create --partition-by name --partitions 3 -o {partition}.csv")
        .ok();
    let query = "SELECT id FROM parts ORDER BY id";
    for (place, ids) in
        [postgres.sql(query), mysql.sql(query), sqlite(&home, "a.db", query)].iter().enumerate()
    {
        let file = home.read(&format!("{place}.csv"));
        assert_eq!(
            ids.lines().collect::<Vec<_>>(),
            file.lines().skip(1).filter_map(|row| row.split(',').next()).collect::<Vec<_>>()
        );
    }
    assert_eq!(home.run("next s").ok(), "26");
}

#[test]
fn columns_are_checked_before_an_id_is_drawn_and_a_failure_leaves_nothing() {
    let (home, postgres) = (Sandbox::default(), Postgres::start(Sandbox::default(), &[]));
    postgres.sql("CREATE TABLE t (id int PRIMARY KEY, n numeric(9,1) NOT NULL, at timestamptz); INSERT INTO t VALUES (7, 0)");
    sqlite(&home, "a.db", "CREATE TABLE t (id INTEGER PRIMARY KEY, n, at)");
    home.run("create s").ok();
    let line =
        format!("--from {0} --to a.db {0} --to-table t --sequence s --partition-by id", postgres.url());
    for (query, cause) in [
        ("SELECT 1 n, 2 other", "has no column \"other\""),
        ("SELECT now() at", "\"n\" needs a value"),
        ("SELECT 1 n, now()::timestamp at", "--time-zone"),
        ("SELECT 1 n", "seqmark advance s --past 7"),
    ] {
        copy(&home, &line, query).fails(1, cause);
    }
    assert_eq!(home.run("next s -n 7").ok().lines().next(), Some("1"));
    copy(&home, &line, "SELECT 3 id, 1 n").fails(1, "--only-missing");
    copy(&home, &format!("{line} --only-missing"), "SELECT 99 id, 1 n").fails(1, "--past 99");
    copy(&home, &line, "SELECT (i / 200000) * 0.25 n FROM generate_series(1, 200001) i")
        .fails(1, "the column \"n\"");
    copy(&home, &line, "SELECT 1 / (200000 - i) n FROM generate_series(1, 200001) i")
        .fails(1, "division by zero");
    let counts = || [sqlite(&home, "a.db", "SELECT COUNT(*) FROM t"), postgres.sql("SELECT COUNT(*) FROM t")];
    assert_eq!(counts(), ["0", "1"]);
    copy(
        &home,
        &format!("{line} --only-missing"),
        "SELECT * FROM (VALUES (2, 1), (NULL, 1), (NULL, 1)) v (id, n)",
    )
    .ok();
    copy(&home, &format!("{line} --replace"), "SELECT 2 id, 1 n UNION ALL SELECT 2, 1").ok();
    assert_eq!(counts(), ["3", "3"]);
}

#[test]
fn when_only_some_commit_it_says_how_to_finish() {
    let home = Sandbox::default();
    let files = ["a.db", "b.db", "c.db"];
    files.iter().for_each(|file| drop(sqlite(&home, file, "CREATE TABLE t (id, run, x)")));
    let reader = rusqlite::Connection::open(home.path("c.db")).unwrap();
    reader.execute_batch("BEGIN; SELECT COUNT(*) FROM t").unwrap();
    let line = "--from a.db --to b.db c.db --to-table t --sequence s --create --partition-by id";
    let ran = copy(&home, line, "SELECT column1 x FROM (VALUES ('a'), (x'00'), (1.5))");
    assert!(
        ran.status == Some(1)
            && ran.err.contains("Committed 1 row to")
            && ran.err.contains("none of its 2 rows"),
        "{ran:?}"
    );
    drop(reader);
    let finish = ran.err.split_once("run: seqmark ").unwrap().1.lines().next().unwrap();
    home.run(finish).ok();
    std::fs::remove_file(finish.split(' ').nth(2).unwrap()).unwrap();
    assert_eq!(sqlite(&home, "c.db", "SELECT id, quote(x) FROM t"), "1\t'a'\n3\t1.5");
    copy(&home, "--from c.db --to a.db --to-table t --sequence s --column run --once --table t", "").ok();
    assert_eq!(sqlite(&home, "a.db", "SELECT id, run FROM t"), "1\t4\n3\t4");
}
