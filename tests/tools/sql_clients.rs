//! SQL's two ways in, with real clients and a real database.

use std::fs::File;

use seqmark_tests::{ADMIN_TOKEN, DatabaseServer, MysqlServer, Ran, Sandbox, Served, in_repository};

use crate::prepared;

fn started(home: &Sandbox, more: &str) -> Served {
    home.run("create orders --start 9007199254740993").ok();
    home.serve(&format!("--mysql-listen 127.0.0.1:0 {more}"))
}

#[test]
fn the_mariadb_client_logs_in_each_way_and_draws() {
    let home = Sandbox::default();
    let server = started(&home, &home.certificate());
    let client = |options: &str, query: &str| {
        let login = format!(
            "--no-defaults -N -h127.0.0.1 -P{} -uadmin -p{ADMIN_TOKEN} {options}",
            server.mysql_port()
        );
        Ran::of(home.command("mariadb").args(login.split_whitespace()).args(["-e", query]))
    };
    let ways = [
        "--skip-ssl",
        "--skip-ssl --default-auth=caching_sha2_password ids",
        "--ssl-ca=cert.pem --ssl-verify-server-cert",
    ];
    for (id, options) in (9_007_199_254_740_993_i64..).zip(ways) {
        let both = "SELECT NEXT VALUE FOR MYCATSEQ_ORDERS; USE other; SELECT LAST_INSERT_ID()";
        assert_eq!(client(options, both).ok(), format!("{id}\n{id}"));
    }
    assert!(client(ways[2], "status").ok().contains("Cipher in use"));
    client("", "SELECT * FROM orders").fails(1, "not a database or a proxy");
    client("-pwrong", "SELECT 1").fails(1, "Access denied");
}

#[test]
#[cfg_attr(not(feature = "mysql"), ignore = "MySQL is not installed")]
fn mysqls_own_client_draws_with_and_without_tls() {
    let home = Sandbox::default();
    let server = started(&home, &home.certificate());
    for (id, mode) in (9_007_199_254_740_993_i64..).zip(["DISABLED", "REQUIRED"]) {
        let login = format!(
            "--no-defaults -N -h127.0.0.1 -P{} -uadmin -p{ADMIN_TOKEN} --ssl-mode={mode}",
            server.mysql_port()
        );
        let mut client = home.command(prepared("SEQMARK_TEST_MYSQL").join("mysql"));
        client.args(login.split(' ')).args(["-e", "SELECT NEXT VALUE FOR orders"]);
        assert_eq!(Ran::of(&mut client).ok(), id.to_string());
    }
}

#[test]
fn a_jdbc_driver_draws_with_either_kind_of_prepared_statement() {
    for options in ["", "?useServerPrepStmts=true"] {
        let home = Sandbox::default();
        let server = started(&home, "");
        let mut java = home.command("java");
        java.arg("-cp")
            .arg(prepared("SEQMARK_TEST_CLASSPATH"))
            .arg(in_repository("tests/hosts/java/JdbcClient.java"));
        let url = format!("jdbc:mariadb://127.0.0.1:{}/ids{options}", server.mysql_port());
        assert_eq!(
            Ran::of(java.args([&url, "admin", ADMIN_TOKEN])).ok(),
            "true\nLong 9007199254740993\nString 9007199254740994,1000\n1235"
        );
    }
}

#[test]
fn pymysql_draws() {
    let home = Sandbox::default();
    let server = started(&home, "");
    let mut python = home.command(prepared("SEQMARK_TEST_PYTHON").join("bin/python"));
    python.arg(in_repository("tests/hosts/python/pymysql_client.py"));
    assert_eq!(
        Ran::of(python.args([&server.mysql_port().to_string(), "admin", ADMIN_TOKEN])).ok(),
        "(9007199254740993, '9007199254740994,1000')\n1235"
    );
}

#[test]
fn a_filled_script_runs_in_mariadb_and_so_does_its_dump() {
    let (home, database) = (Sandbox::default(), MysqlServer::mariadb(Sandbox::default(), &[]));
    home.run("create refs --start 500").ok();
    home.run("create orders --start 100").ok();
    let load = |script: &str| {
        let filled = home.pipe(script, "sql --auto-increment orders.id").ok();
        Ran::of(
            database.tool("mariadb").arg("ids").stdin(File::open(home.write("filled.sql", filled)).unwrap()),
        )
        .ok();
        database.sql("SELECT * FROM orders ORDER BY id").replace('\t', " ")
    };
    let rows = load(
        "CREATE TABLE orders (note TEXT, id BIGINT PRIMARY KEY, ref BIGINT UNIQUE);
         -- it's next value for nothing
         INSERT INTO orders (note, ref) VALUES ('a\\'; b', next value for MYCATSEQ_REFS), ('next value for x', next value for refs);
         INSERT INTO orders VALUES ('c', NULL, NULL), ('d', 77, next value for refs);
         INSERT INTO orders SET note = 'e' ON DUPLICATE KEY UPDATE id = NULL;",
    );
    assert_eq!(rows, "d 77 502\na'; b 100 500\nnext value for x 101 501\nc 102 NULL\ne 103 NULL");
    assert_eq!(load(&Ran::of(database.tool("mariadb-dump").arg("ids")).ok()), rows);
}
