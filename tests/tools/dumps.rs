//! Real dumps through `seqmark sql`, and imports of what real tables have.

use std::fs::File;

use seqmark_core::Admin;
use seqmark_tests::{DatabaseServer, MysqlServer, Postgres, Ran, Sandbox, name};

const ADDED: &str = r"INSERT INTO t (v) VALUES ('new');";

/// A dump with one more INSERT, which is refused until the sequence is past what the dump counts from.
fn filled(dump: &str, advice: &str, added: &str) -> String {
    let (home, script) = (Sandbox::default(), format!("{dump}\n{added}"));
    assert_eq!(home.pipe(dump, "sql --create").ok(), dump.trim());
    home.pipe(&script, "sql --auto-increment t.id --create").fails(1, "seqmark advance t --past 2");
    home.run("advance t --past 2").ok();
    home.pipe(&script, "sql --auto-increment t.id").fails(1, advice);
    home.run("advance t --to 6000").ok();
    home.pipe(&script, "sql --auto-increment t.id").ok()
}

#[test]
fn of_postgres() {
    let database = Postgres::start(Sandbox::default(), &[]);
    database.sql(
        r#"CREATE TABLE t (v text, id serial PRIMARY KEY, "it's" int[] DEFAULT ARRAY[1]);
        INSERT INTO t (v) VALUES ('C:\'), (E'O''a; next value for t\n\\.'); SELECT setval('t_id_seq', 4999);
        CREATE FUNCTION f() RETURNS void LANGUAGE sql AS $$ INSERT INTO t (v) VALUES ('it''s # $x$'); $$;"#,
    );
    let rows = database.sql("SELECT id, v FROM t ORDER BY id");
    for options in [&["--clean"][..], &["--clean", "--inserts"], &["--clean", "--column-inserts"]] {
        let dump = Ran::of(database.tool("pg_dump").args(options)).ok();
        database.sql(&filled(&dump, "--to 5000", &ADDED.replace(" t ", " public.t ")));
        assert_eq!(database.sql("SELECT id, v FROM t ORDER BY id"), format!("{rows}\n6000\tnew"));
        database.sql("DELETE FROM t WHERE id = 6000");
    }
}

#[test]
fn of_sqlite() {
    let home = Sandbox::default();
    let run = |file: &str, statements: &str| {
        Ran::of(
            home.command("sqlite3").arg(file).stdin(File::open(home.write("in.sql", statements)).unwrap()),
        )
        .ok()
    };
    run(
        "a.db",
        r"CREATE TABLE [t] ([id] INTEGER PRIMARY KEY AUTOINCREMENT, [v] TEXT, [it's]); CREATE TABLE log (n);
        INSERT INTO t (v) VALUES ('C:\'), ('next value for t'); UPDATE sqlite_sequence SET seq = 4999;
        CREATE TRIGGER logs AFTER DELETE ON log BEGIN SELECT 1; INSERT INTO log VALUES (1); END;",
    );
    let added = "INSERT OR IGNORE INTO t VALUES (NULL, 'new', 0); INSERT INTO t DEFAULT VALUES; INSERT INTO log VALUES (last_insert_rowid());";
    run("b.db", &filled(&run("a.db", ".dump"), "--to 5000", added));
    assert_eq!(
        run("b.db", "SELECT id, v FROM t; SELECT n FROM log"),
        "1|C:\\\n2|next value for t\n6000|new\n6001|\n6001"
    );
}

#[test]
fn of_mariadb() {
    let (home, database) = (Sandbox::default(), MysqlServer::mariadb(Sandbox::default(), &[]));
    database.sql(
        r"CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, v TEXT); CREATE TABLE child (parent INT);
        INSERT INTO t (v) VALUES ('C:\\'), ('it''s, next value for t'); ALTER TABLE t AUTO_INCREMENT = 5000",
    );
    let dump = Ran::of(database.tool("mysqldump").arg("ids")).ok();
    let added = "INSERT INTO t (v) VALUES ('a'), ('b'); INSERT INTO child VALUES (LAST_INSERT_ID());
                 INSERT INTO t (v) VALUES (LAST_INSERT_ID()); INSERT INTO child VALUES (@@identity)";
    let script = File::open(home.write("filled.sql", filled(&dump, "--to 5000", added))).unwrap();
    Ran::of(database.tool("mariadb").arg("ids").stdin(script)).ok();
    assert_eq!(database.sql("SELECT v FROM t WHERE id = 6002; SELECT * FROM child"), "6000\n6000\n6002");
}

fn imports_auto_increments(database: &MysqlServer) {
    let home = Sandbox::default();
    database.sql(
        "CREATE TABLE orders (id INT AUTO_INCREMENT PRIMARY KEY); CREATE TABLE `o dd` (`k.ey` BIGINT UNSIGNED AUTO_INCREMENT PRIMARY KEY);
         CREATE TABLE skipped (id INT AUTO_INCREMENT PRIMARY KEY); CREATE TABLE keyless (id INT);
         SELECT auto_increment FROM information_schema.tables WHERE table_schema = 'ids';
         INSERT INTO orders VALUES (7), (2100000000); DELETE FROM orders WHERE id > 7",
    );
    home.run("create shop.orders").ok();
    home.run(&format!("import mysql {} --match o* --prefix shop. --keep-password", database.url())).ok();
    let all = home.database().list().unwrap();
    let found: Vec<_> = all.iter().map(|each| (each.name.as_str(), each.next)).collect();
    assert_eq!(found, [("shop.o dd", Some(1)), ("shop.orders", Some(2_100_000_001))]);
    assert_eq!(home.run("check").out.matches(" counting ").count(), 2);
    database.sql("INSERT INTO orders VALUES (2100000005); INSERT INTO `o dd` VALUES (5)");
    let check = home.run("check");
    assert!(
        check.out.matches(" ahead ").count() == 2
            && check.out.contains("orders.id")
            && check.out.contains("k.ey"),
        "{check:?}"
    );
    assert!(!home.run("show shop.orders").ok().contains("s3cret"));
    home.run(&format!("import mysql {} --match orders", database.url())).ok();
    assert_eq!(
        home.database().describe(&name("orders")).unwrap().warning().map(|it| it.to_string()).as_deref(),
        Some("running-out")
    );
}

#[test]
fn mariadbs_auto_increment_tables_are_imported_with_their_columns() {
    imports_auto_increments(&MysqlServer::mariadb(Sandbox::default(), &[]));
}

#[test]
#[cfg_attr(not(feature = "mysql"), ignore = "MySQL is not installed")]
fn so_are_mysqls() {
    imports_auto_increments(&crate::mysql(Sandbox::default(), &[]));
}

#[test]
fn an_imported_sequence_warns_at_the_limit_of_its_narrowest_column() {
    let (home, database) = (Sandbox::default(), Postgres::start(Sandbox::default(), &[]));
    database.sql("CREATE SEQUENCE wide; CREATE TABLE narrow (id int DEFAULT nextval('wide')); SELECT setval('wide', 2147483640)");
    home.run(&format!("import postgres {}", database.url())).ok();
    let wide = home.database().describe(&name("wide")).unwrap();
    assert_eq!(
        (wide.definition.warn_at, wide.warning().map(|it| it.to_string()).as_deref()),
        (Some(2_147_483_647), Some("running-out"))
    );
    assert_eq!(wide.definition.feeds[0].path(), "public.narrow.id");
}
