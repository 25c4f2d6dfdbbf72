//! What a database's user sees and may do: schemas, grants and passwords.

use seqmark_tests::*;

use crate::databases::on_each_database;

on_each_database!(with_sequences: a_counter_is_refused_until_its_user_has_the_grants_that_the_manual_names);

#[test]
fn a_role_with_a_schema_of_its_own_makes_no_second_store() {
    let (home, database) = (Sandbox::default(), Postgres::start(Sandbox::default(), &[]));
    let [a, b] = ["a", "b"].map(|role| {
        database.sql(&format!("CREATE USER {role} PASSWORD 's3cret'; CREATE SCHEMA AUTHORIZATION {role}"));
        format!("--store {}", database.url().replace("seqmark:", &format!("{role}:")))
    });
    assert_eq!(home.run(&format!("next orders --create {a}")).ok(), "1");
    home.run(&format!("backup saved {a}")).ok();
    for line in ["next orders --create", "restore saved --margin 5 --moved", "list"] {
        home.run(&format!("{line} {b}")).fails(1, "there is one in the schema \"a\"");
    }
    database.sql("GRANT a TO b");
    assert_eq!(home.run(&format!("next orders --create {b}?options=-csearch_path%3Da")).ok(), "2");
    assert_eq!(home.run(&format!("next orders --create {b}?options=-csearch_path%3Db")).ok(), "1");
}

fn a_counter_is_refused_until_its_user_has_the_grants_that_the_manual_names(
    database: &mut dyn DatabaseServer,
) {
    let (home, is_postgres) = (Sandbox::default(), database.scheme() == "postgres");
    let (user, password, native) = match is_postgres {
        true => ("etl", "PASSWORD", ["USAGE", "SELECT"]),
        false => ("etl@'127.0.0.1'", "IDENTIFIED BY", ["SELECT", "INSERT"]),
    };
    database.sql(&format!(
        "CREATE USER {user} {password} 's3cret'; CREATE SEQUENCE q; CREATE TABLE t (k VARCHAR(9), v INT)"
    ));
    let url = database.url().replace("seqmark:", "etl:");
    for (table, options, grants) in [
        ("q", "native", &native[..]),
        ("t", "next --column v --key-column k", &["SELECT", "UPDATE", "INSERT"]),
    ] {
        let create =
            || home.run(&format!("create {table} --counter {url} --table {table} --holds {options}"));
        for grant in grants {
            let refused = create();
            assert!(
                refused.status == Some(1)
                    && (refused.err.contains("denied") || refused.err.contains("GRANT")),
                "{refused:?}"
            );
            database.sql(&format!("GRANT {grant} ON {table} TO {user}"));
        }
        create().ok();
        assert!(home.run(&format!("next {table} -n 1234")).ok().ends_with("\n1234"));
    }
}

#[test]
fn a_counters_password_can_come_from_the_environment_and_is_never_logged() {
    let (home, database) = (Sandbox::default(), Postgres::start(Sandbox::default(), &[]));
    database.sql("CREATE SEQUENCE q");
    let (store, bare) = (database.url(), database.url().replace(":s3cret", ""));
    let mut create = home.seqmark(&format!(
        "create q --counter {bare} --holds native --table q --keep-password --store {bare}"
    ));
    Ran::of(create.env("PGPASSWORD", "s3cret")).ok();
    let mut serve = home.seqmark(&format!("serve --listen 127.0.0.1:0 --store {store}"));
    let server = home.serve_by(serve.envs([
        ("SEQMARK_ADMIN_TOKEN", ADMIN_TOKEN),
        ("SEQMARK_LOG", "trace"),
        ("PGPASSWORD", "s3cret"),
    ]));
    assert_eq!(server.next("q"), 1);
    assert!(!server.log().contains("s3cret"), "{}", server.log());
    // The server's own password is not for any host that an admin may name.
    let body = serde_json::json!({"name": "b", "counter": {"url": bare, "kind": "native", "table": "q"}});
    assert!(server.call("POST /v1/sequences", &body.to_string()).refused(500, "other").contains("password"));
}

#[test]
fn an_import_stores_no_password_unless_it_is_told_to() {
    let (home, database) = (Sandbox::default(), Postgres::start(Sandbox::default(), &[]));
    database.sql("CREATE TABLE t (id serial)");
    let is_stored = || String::from_utf8_lossy(&std::fs::read(home.store()).unwrap()).contains("s3cret");
    let mut import = home.seqmark(&format!("import postgres {}", database.url().replace(":s3cret", "")));
    assert!(Ran::of(import.env("PGPASSWORD", "s3cret")).err.contains("--keep-password"));
    home.run(&format!("import postgres {}", database.url())).ok();
    assert!(!is_stored() && home.run("check").out.contains("unreadable"));
    Ran::of(import.arg("--keep-password")).ok();
    assert!(is_stored() && home.run("check").out.contains("counting"));
}
