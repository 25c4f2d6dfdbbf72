//! `serve --mysql-upstream`, before real databases.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;

use mysql::prelude::Queryable;
use mysql::{Conn, Params, Value};
use seqmark_tests::*;

const TABLE: &str = "CREATE TABLE t (nm VARCHAR(100) CHARACTER SET utf8mb4 UNIQUE, id BIGINT AUTO_INCREMENT PRIMARY KEY, n BIGINT, b LONGBLOB) AUTO_INCREMENT = 101";

pub fn arguments(url: &str, keys: &str) -> String {
    format!(
        "--mysql-listen 127.0.0.1:0 --mysql-upstream {url} --mysql-upstream-token admin --auto-increment {keys}"
    )
}

pub fn serve(home: &Sandbox, url: &str, keys: &str) -> Served {
    home.serve(&arguments(url, keys))
}

fn door(database: &MysqlServer) -> (Sandbox, Served, Conn) {
    let home = Sandbox::default();
    // Its own count is elsewhere, so a key that is not filled shows.
    database.sql(&TABLE.replace("101", "9000000"));
    home.run("create t --start 101").ok();
    home.run("create refs --start 500").ok();
    let server = serve(&home, &database.url(), "t.id");
    let connection = login(&server);
    (home, server, connection)
}

pub fn login(server: &Served) -> Conn {
    mysql_login(server.mysql_port(), "admin", ADMIN_TOKEN).unwrap()
}

pub fn mariadb() -> MysqlServer {
    MysqlServer::mariadb(Sandbox::default(), &["--max-allowed-packet=64M"])
}

/// Each result's rows, or else how many it changed and its generated key. With values, it is prepared.
pub fn told(connection: &mut Conn, statement: &str, values: Option<&[Value]>) -> String {
    fn all<P: mysql::prelude::Protocol>(
        results: mysql::Result<mysql::QueryResult<P>>,
    ) -> mysql::Result<Vec<String>> {
        let (mut results, mut told) = (results?, Vec::new());
        while let Some(set) = results.iter() {
            told.extend(
                set.columns()
                    .as_ref()
                    .is_empty()
                    .then(|| format!("{}#{}", set.affected_rows(), set.last_insert_id().unwrap_or(0))),
            );
            for row in set {
                told.push(
                    row?.unwrap()
                        .iter()
                        .map(|cell| cell.as_sql(true).replace('\'', ""))
                        .collect::<Vec<_>>()
                        .join(" "),
                );
            }
        }
        Ok(told)
    }
    let found = match values {
        None => all(connection.query_iter(statement)),
        Some(values) => all(connection.exec_iter(statement, Params::from(values.to_vec()))),
    };
    found.map_or_else(|error| error.to_string(), |told| told.join(", "))
}

fn gives_what_the_database_would(database: &MysqlServer) {
    let (_home, _server, mut ours) = door(database);
    let mut theirs = mysql_login(database.port(), "seqmark", "s3cret").unwrap();
    theirs.query_drop(format!("CREATE DATABASE plain; USE plain; {TABLE}")).unwrap();
    let text = |text: &str| Value::from(text);
    for (statement, values) in [
        ("insert into t (nm) values (99); select last_insert_id()", None),
        ("INSERT INTO t (nm) VALUES ('a'), ('b'), ('c')", None),
        ("INSERT INTO t (nm, n) VALUES ('d', LAST_INSERT_ID()), ('e', LAST_INSERT_ID())", None),
        ("INSERT INTO t VALUES ('f', NULL, 1, '')", None),
        ("INSERT t (id, nm) VALUE (0, 'g')", None),
        ("REPLACE `t` SET nm = 'g'", None),
        ("INSERT INTO t VALUES ()", None),
        ("INSERT INTO t () VALUES (), ()", None),
        ("INSERT INTO t (id, nm) VALUES (7, 'own')", None),
        ("BEGIN; INSERT INTO t (nm) VALUES ('undone'); ROLLBACK", None),
        ("INSERT INTO t (nm) VALUES ('h') ON DUPLICATE KEY UPDATE n = 5", None),
        ("INSERT INTO t (nm) VALUES ('h') ON DUPLICATE KEY UPDATE n = 6", None),
        ("INSERT INTO t (nm) VALUES ('a') ON DUPLICATE KEY UPDATE id = LAST_INSERT_ID(id), n = 7", None),
        ("INSERT IGNORE INTO t (nm) VALUES ('a')", None),
        ("INSERT INTO t (id, nm) VALUES (7, 'own') ON DUPLICATE KEY UPDATE id = t.id;;", None),
        (
            "/* tag */ UPDATE t a JOIN (SELECT 7 id) b USING (id) SET a.n = 1, a.id = a.id; SELECT ROW_COUNT() FROM t LIMIT 1",
            None,
        ),
        ("INSERT INTO t () VALUES ('nine', 9, 0, '')", None),
        ("INSERT INTO t (nm) VALUES ('a'); SELECT 'never'", None),
        (
            "INSERT INTO t (nm, n) VALUES (?, ?), (?, ?)",
            Some(&[text("i"), Value::NULL, text("j"), 2.into()][..]),
        ),
        ("INSERT INTO t (nm, id) VALUES (?, ?)", Some(&[text("k"), Value::NULL])),
        ("INSERT INTO t (nm, id) VALUES (?, ?)", Some(&[text("l"), 8.into()])),
        ("INSERT INTO t (nm) VALUES ('m')", Some(&[])),
        ("INSERT INTO t (b, nm) VALUES (?, ?)", Some(&[vec![7_u8; 17 << 20].into(), text("long")])),
        ("SELECT nm, id, n, LENGTH(b) FROM t WHERE id > ? ORDER BY id", Some(&[0.into()])),
        ("SELECT nonsense FROM (SELECT 1) x", None),
    ] {
        let [ours, theirs] = [&mut ours, &mut theirs].map(|connection| {
            let result = told(connection, statement, values);
            // After a failure it is undefined.
            ((!result.contains("ERROR")).then(|| told(connection, "SELECT LAST_INSERT_ID()", None)), result)
        });
        assert_eq!(ours, theirs, "{statement}");
    }
    let long: Vec<u8> = ours.query_first("SELECT b FROM t WHERE nm = 'long'").unwrap().unwrap();
    assert!(long == vec![7; 17 << 20]);
    let skipping = "INSERT IGNORE INTO t (nm) VALUES ('a'), ('new'); SELECT id = LAST_INSERT_ID() FROM t WHERE nm = 'new'";
    assert_eq!(told(&mut ours, skipping, None), "1#124, 1");
}

#[test]
fn mariadb_gives_the_same_keys_and_results_as_by_itself() {
    gives_what_the_database_would(&mariadb());
}

#[test]
#[cfg_attr(not(feature = "mysql"), ignore = "MySQL is not installed")]
fn so_does_mysql_with_and_without_tls() {
    let database = crate::mysql(Sandbox::default(), &[]);
    gives_what_the_database_would(&database);
    database.sql("FLUSH PRIVILEGES");
    let home = Sandbox::default();
    let server = serve(&home, &format!("{}?ssl-mode=REQUIRED", database.url()), "t.id");
    assert!(told(&mut login(&server), "SHOW STATUS LIKE 'Ssl_version'", None).contains("TLS"));
}

#[test]
fn strings_and_comments_are_left_alone_in_every_mode() {
    let database = mariadb();
    let (_home, server, mut ours) = door(&database);
    let mut next = 500..;
    for (mode, statement, expected) in [
        (
            "",
            r#"SELECT 'a\' next value for refs', "next value for refs" /* next value for refs */, next value for refs # next value for refs"#,
            r"a next value for refs next value for refs",
        ),
        (
            "NO_BACKSLASH_ESCAPES",
            r"SELECT 'a\', ' next value for refs ', next value for refs",
            r"a\  next value for refs ",
        ),
        (
            "ANSI_QUOTES",
            r#"SELECT 1 "a\", '" next value for refs', next value for refs"#,
            "1 \" next value for refs",
        ),
        ("MSSQL", "SELECT 1 [next value for refs], next value for refs", "1"),
        ("ORACLE", "SELECT 1 -- a\r next value for refs\n, next value for refs", "1"),
    ] {
        let said = told(&mut ours, &format!("SET sql_mode = '{mode}'; {statement}"), None);
        assert_eq!(said, format!("0#0, {expected} {}", next.next().unwrap()), "{mode}");
    }
    assert_eq!(told(&mut ours, "SET sql_mode = ''; SELECT PREVIOUS VALUE FOR refs", None), "0#0, 504");
    // In GBK the second byte of this character is a backslash.
    let script =
        b"INSERT INTO t (nm, n) VALUES ('\x95\x5c', next value for refs), (' next value for refs', 0)";
    let (home, mut client) = (Sandbox::default(), std::process::Command::new("mariadb"));
    client.args(
        format!(
            "--no-defaults -h127.0.0.1 -P{} -uadmin -p{ADMIN_TOKEN} --default-character-set=gbk",
            server.mysql_port()
        )
        .split(' '),
    );
    Ran::of(client.stdin(std::fs::File::open(home.write("gbk.sql", script)).unwrap())).ok();
    assert_eq!(
        database.sql("SELECT nm, id, n FROM t ORDER BY id"),
        "昞\t101\t505\n next value for refs\t102\t0"
    );
}

#[test]
fn what_cannot_be_filled_safely_is_refused_and_only_one_token_gets_through() {
    let database = mariadb();
    let (home, server, mut ours) = door(&database);
    for (statement, cause) in [
        ("INSERT INTO t (nm) SELECT nm FROM t RETURNING id", "cannot be counted"),
        ("INSERT INTO t (id) VALUES (next value for refs)", "could repeat"),
        ("UPDATE t SET n = next value for refs WHERE n > 0", "same ID to every row"),
        ("CREATE PROCEDURE p() BEGIN DO 1; INSERT INTO t (nm) VALUES ('a'); END", "in a routine"),
        ("/*!50000 INSERT INTO t (nm) VALUES ('a') */", "/*! comment"),
        ("PREPARE s FROM 'INSERT INTO t (nm) VALUES (1)'", "in PREPARE"),
        ("SET STATEMENT sql_mode = '' FOR INSERT INTO t (nm) VALUES (1)", "inside another"),
        ("LOAD DATA LOCAL INFILE 'x' INTO TABLE t (nm)", "leaves out"),
    ] {
        let said = told(&mut ours, statement, None);
        assert!(said.contains("ERROR") && said.contains(cause), "{statement}: {said}");
    }
    assert_eq!(database.sql("SELECT COUNT(*) FROM t"), "0");
    let spaced = "SET auto_increment_increment = 10, auto_increment_offset = 3; INSERT INTO t (n) VALUES (1), (2); SELECT id FROM t";
    assert_eq!(told(&mut ours, spaced, None), "0#0, 2#103, 103, 113");
    home.run("alter t --step 2").ok();
    let two = "INSERT INTO t (n) VALUES (1), (2)";
    eventually("it is refused", || told(&mut ours, two, None).contains("counts by 10 from 3").then_some(()));
    assert_eq!(
        told(&mut ours, "CREATE PROCEDURE p() BEGIN SELECT 1; SELECT 'next value'; END; CALL p()", None),
        "0#0, 1, next value, 0#0"
    );
    let mut other = mysql_login(server.mysql_port(), "other", &server.issuer("other")).unwrap();
    assert!(told(&mut other, "SELECT * FROM t", None).contains("not a database"));
    assert_eq!(told(&mut other, "SELECT NEXT VALUE FOR refs", None), "500");
}

#[test]
fn a_file_a_kill_and_a_reset_pass_through_and_a_database_that_dies_ends_the_connection() {
    let mut database = mariadb();
    let (_home, server, mut ours) = door(&database);
    ours.set_local_infile_handler(Some(mysql::LocalInfileHandler::new(|_, file| {
        std::io::Write::write_all(file, b"1\n2\n")
    })));
    assert_eq!(
        told(&mut ours, "CREATE TABLE u (n INT); LOAD DATA LOCAL INFILE 'x' INTO TABLE u", None),
        "0#0, 2#0"
    );
    let mut victim = login(&server);
    ours.query_drop(format!("KILL {}", victim.connection_id())).unwrap();
    assert!(victim.query_drop("SELECT 1").is_err());
    ours.query_drop("SET @a = 1").and_then(|()| ours.reset()).unwrap();
    ours.query_drop("SET @b = 1").and_then(|()| ours.change_user(Default::default())).unwrap();
    assert_eq!(told(&mut ours, "SELECT @a, @b, DATABASE()", None), "NULL NULL ids");
    ours.query_drop("BEGIN; INSERT INTO t (nm) VALUES ('lost')").unwrap();
    database.kill();
    database.revive();
    assert!(ours.query_drop("COMMIT").is_err());
    assert_eq!(told(&mut login(&server), "SELECT COUNT(*) FROM t", None), "0");
}

#[test]
fn real_drivers_get_their_generated_keys() {
    let database = mariadb();
    let (home, server, _) = door(&database);
    let port = server.mysql_port().to_string();
    let mut client = home.command("mariadb");
    client.args(format!("--no-defaults -N -h127.0.0.1 -P{port} -uadmin -p{ADMIN_TOKEN}").split(' '));
    assert_eq!(
        Ran::of(client.args(["-e", "insert into t (nm) values (99); select last_insert_id()"])).ok(),
        "101"
    );
    for (first, options) in
        (102..).step_by(5).zip(["", "?useServerPrepStmts=true", "?rewriteBatchedStatements=true"])
    {
        let mut java = home.command("java");
        java.arg("-cp")
            .arg(prepared("SEQMARK_TEST_CLASSPATH"))
            .arg(in_repository("tests/hosts/java/JdbcInserts.java"));
        let printed =
            Ran::of(java.args([&format!("jdbc:mariadb://127.0.0.1:{port}/{options}"), "admin", ADMIN_TOKEN]))
                .ok();
        let keys = format!("{first} {} {} {}", first + 1, first + 2, first + 3);
        assert_eq!(printed, format!("{keys}\n{keys}"), "{options}");
    }
    assert_eq!(
        Ran::of(home.python_on("sqlalchemy_inserts.py").args([&port, "admin", ADMIN_TOKEN])).ok(),
        "[117, 118]\n[117, 118]"
    );
    assert_eq!(
        Ran::of(home.node("mysql2.js").args([&port, "admin", ADMIN_TOKEN])).ok(),
        "120 122\n120 121 122"
    );
}

#[test]
fn sysbench_runs_through_it_with_no_error() {
    let (database, home) = (mariadb(), Sandbox::default());
    home.run("create sbtest1").ok();
    let server = serve(&home, &database.url(), "sbtest1.id");
    let login = format!(
        "--mysql-host=127.0.0.1 --mysql-port={} --mysql-user=admin --mysql-password={ADMIN_TOKEN}",
        server.mysql_port()
    );
    for step in ["prepare", "--threads=4 run", "--db-ps-mode=disable run"] {
        let line =
            format!("oltp_read_write {login} --mysql-db=ids --table-size=20000 --events=200 --time=0 {step}");
        let printed = Ran::of(home.command("sysbench").args(line.split(' '))).ok();
        assert!(
            !printed.contains("FATAL") && (step == "prepare" || printed.contains("transactions:")),
            "{printed}"
        );
    }
    assert_eq!(database.sql("SELECT COUNT(*), MAX(id) FROM sbtest1"), "20000\t20000");
    assert!(home.run("next sbtest1").ok().parse::<i64>().unwrap() > 20_000);
}

#[test]
fn two_doors_before_two_databases_give_no_key_twice_under_kills() {
    let (home, databases, is_over) = (Sandbox::default(), [mariadb(), mariadb()], AtomicBool::new(false));
    home.run("create t --start 101").ok();
    databases.iter().for_each(|database| drop(database.sql(TABLE)));
    let mut doors = databases.each_ref().map(|database| serve(&home, &database.url(), "t.id"));
    let links = doors.each_ref().map(|door| Relay::to(&format!("127.0.0.1:{}", door.mysql_port())));
    let insert = |link: &Relay| {
        while !is_over.load(SeqCst) {
            let Ok(mut connection) = mysql_login(link.port(), "admin", ADMIN_TOKEN) else {
                thread::sleep(std::time::Duration::from_millis(20));
                continue;
            };
            while connection.exec_drop("INSERT INTO t (n) VALUES (?), (2)", (1,)).is_ok()
                && !is_over.load(SeqCst)
            {}
        }
    };
    thread::scope(|scope| {
        let _stop = SetOnDrop(&is_over);
        links.iter().chain(&links).for_each(|link| drop(scope.spawn(|| insert(link))));
        for turn in 0..12 {
            let (place, rows) = (turn % 2, || databases[turn % 2].sql("SELECT COUNT(*) FROM t"));
            let before = rows();
            eventually("it inserts", || (rows() != before).then_some(()));
            doors[place].process.signal("KILL");
            doors[place] = serve(&home, &databases[place].url(), "t.id");
            links[place].retarget(&format!("127.0.0.1:{}", doors[place].mysql_port()));
        }
    });
    let keys = |database: &MysqlServer| {
        database.sql("SELECT id FROM t ORDER BY id").lines().map(|id| id.parse().unwrap()).collect()
    };
    assert!(assert_rising_and_unique(databases.iter().map(keys)).len() > 24);
}
