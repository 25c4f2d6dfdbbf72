//! Real applications, unchanged, through the MySQL door.

use seqmark_tests::*;

use crate::forwarding::{mariadb, serve};

fn php(home: &Sandbox, script: &str, arguments: [&str; 3]) -> String {
    Ran::of(home.command("php").arg(in_repository("tests/hosts/php").join(script)).args(arguments)).ok()
}

/// Runs an application directly, which shows its tables, and then in an empty database through the door.
fn does_the_same_through_the_door(
    database: &MysqlServer,
    run: impl Fn(&Sandbox, [&str; 3]) -> String,
) -> String {
    let home = Sandbox::default();
    let direct = run(&home, [&database.port().to_string(), "seqmark", "s3cret"]);
    let keys = database.sql(
        "SELECT CONCAT(table_name, '.', column_name) FROM information_schema.columns WHERE table_schema = 'ids' AND extra = 'auto_increment'",
    );
    database.sql("DROP DATABASE ids; CREATE DATABASE ids");
    for line in ["init", "autocreate on *"] {
        home.run(line).ok();
    }
    let server = serve(&home, &database.url(), &keys.replace('\n', " --auto-increment "));
    assert_eq!(run(&home, [&server.mysql_port().to_string(), "admin", ADMIN_TOKEN]), direct);
    assert!(
        keys.lines().count() > 5 && !server.log().contains("without passing through"),
        "{}",
        server.log()
    );
    for (table, column) in keys.lines().filter_map(|key| key.split_once('.')) {
        let highest: i64 =
            database.sql(&format!("SELECT IFNULL(MAX({column}), 0) FROM {table}")).parse().unwrap();
        assert!(server.next(table) > highest, "{table}");
    }
    direct
}

fn wordpress_and_django_run(database: &MysqlServer) {
    let blog = does_the_same_through_the_door(database, |home, [port, user, password]| {
        php(home, "wordpress.php", [&format!("127.0.0.1:{port}"), user, password])
    });
    assert!(blog.ends_with("Three; ada; every, only Three; 5; On Three\nThree; []"), "{blog}");
    database.sql("DROP DATABASE ids; CREATE DATABASE ids");
    let site = does_the_same_through_the_door(database, |home, login| {
        Ran::of(home.python_on("django_site.py").args(login)).ok()
    });
    assert_eq!(site, "loaded g1 g40\nmade new\n20 1");
}

#[test]
fn wordpress_and_django_run_on_mariadb() {
    wordpress_and_django_run(&mariadb());
}

#[test]
#[cfg_attr(not(feature = "mysql"), ignore = "MySQL is not installed")]
fn and_on_mysql() {
    wordpress_and_django_run(&crate::mysql(Sandbox::default(), &[]));
}

#[test]
fn pdo_draws_in_a_transaction_from_a_door_with_no_database() {
    let home = Sandbox::default();
    home.run("create orders").ok();
    let server = home.serve("--mysql-listen 127.0.0.1:0");
    let printed = php(&home, "pdo.php", [&server.mysql_port().to_string(), "admin", ADMIN_TOKEN]);
    assert_eq!(printed, "[1,true,true,false]\n[2,true,true,false]");
}
