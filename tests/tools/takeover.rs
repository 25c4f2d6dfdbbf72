//! Taking over from Kettle, Mycat and native sequences, on real databases.

use seqmark_tests::{DatabaseServer, MysqlServer, Postgres, Ran, Sandbox, carte_xml, eventually};

use crate::databases::on_each_database;

on_each_database!(carte_is_replaced_with_no_change_to_its_file_or_tables);
on_each_database!(with_sequences: an_import_starts_past_the_columns_that_a_sequence_fills);
on_each_database!(with_sequences: native_sequences_are_imported_with_their_definitions
);

fn carte_is_replaced_with_no_change_to_its_file_or_tables(database: &mut dyn DatabaseServer) {
    let home = Sandbox::default();
    database.sql(Sandbox::CARTE_TABLES);
    let kind = match database.scheme() {
        "postgres" => "POSTGRESQL",
        _ if database.sql("SELECT VERSION()").contains("MariaDB") => "MARIADB",
        _ => "MYSQL",
    };
    let connection = format!(
        "<server>127.0.0.1</server><type>{kind}</type><access>Native</access><database>ids</database><port>{}</port><username>%%DB_USER%%</username><password>${{DB_PASSWORD}}</password>",
        database.port()
    );
    home.write("carte.xml", carte_xml(&connection, "Y"));
    let command = |line: &str| {
        let mut command = home.seqmark(line);
        command.envs([("DB_USER", "seqmark"), ("DB_PASSWORD", "s3cret")]);
        command
    };
    let imported = Ran::of(&mut command("import kettle carte.xml --store other.db")).ok();
    assert_eq!(
        imported.split_whitespace().skip(3).collect::<Vec<_>>().join(" "),
        "fresh created 0 Lines created 42 Orders created 570000"
    );

    // As etl:abcd.
    let get = |server: &seqmark_tests::Served, query: &str| {
        let answer = server.send(
            &format!("GET /pdi/kettle/nextSequence/?name={query}"),
            &[("authorization", "Basic ZXRsOmFiY2Q=")],
            "",
        );
        answer
            .text
            .split_once("<value>")
            .map_or(format!("status {}", answer.status), |(_, rest)| rest.split('<').next().unwrap().into())
    };
    let server = home.serve_by(&mut command("serve --kettle-config carte.xml"));
    assert_eq!(
        ["orders", "fresh&increment=5", "LINES&increment=1", "made"].map(|query| get(&server, query)),
        ["570000", "0", "42", "5000000000"]
    );
    assert_eq!(database.sql("SELECT * FROM SEQ_TABLE ORDER BY 2"), "fresh\t5\nOrders\t580000");
    assert_eq!(database.sql("SELECT * FROM AUTO_TABLE ORDER BY 2"), "Lines\t43\nmade\t5000010000");
    drop(server);

    database.kill();
    let server = home.serve_by(&mut command("serve --kettle-config carte.xml"));
    assert_eq!([get(&server, "orders"), get(&server, "unknown")], ["status 503", "status 503"]);
    database.revive();
    assert_eq!(
        eventually("it recovers", || Some(get(&server, "orders")).filter(|reply| reply != "status 503")),
        "580000"
    );
}

fn native_sequences_are_imported_with_their_definitions(database: &mut dyn DatabaseServer) {
    let home = Sandbox::default();
    database.sql("CREATE SEQUENCE used INCREMENT BY 10 CACHE 5; CREATE SEQUENCE down INCREMENT BY -1 MINVALUE -9; CREATE SEQUENCE spent MAXVALUE 2 CACHE 1");
    let (source, draws) = match database.scheme() {
        "postgres" => ("postgres", "SELECT nextval('used'), nextval('spent'), nextval('spent')"),
        _ => ("mariadb", "SELECT NEXTVAL(used); SELECT NEXTVAL(spent); SELECT NEXTVAL(spent)"),
    };
    database.sql(draws);
    home.run(&format!("import {source} {}", database.url())).ok();
    assert_eq!([home.run("next used -n 2").ok(), home.run("next down").ok()], ["51\n61", "-1"]);
    home.run("next spent").fails(1, "exhausted");
}

#[test]
fn mycats_table_is_imported_past_either_version_of_its_function() {
    let (home, database) = (Sandbox::default(), MysqlServer::mariadb(Sandbox::default(), &[]));
    database.sql("CREATE TABLE MYCAT_SEQUENCE (name VARCHAR(50), current_value BIGINT, increment INT); INSERT INTO MYCAT_SEQUENCE VALUES ('GLOBAL', 100000, 100), ('`shop`.`T`', 5, 5)");
    home.run(&format!("import mycat-table {}", database.url())).ok();
    assert_eq!([home.run("next global").ok(), home.run("next shop.t").ok()], ["100100", "10"]);
    assert!(home.run("show global --json").ok().contains(r#""block_size":100,"#));
}

fn an_import_starts_past_the_columns_that_a_sequence_fills(database: &mut dyn DatabaseServer) {
    let (home, url) = (Sandbox::default(), database.url());
    let (source, quote) = if database.scheme() == "postgres" { ("postgres", "'") } else { ("mariadb", "") };
    database.sql(&format!(
        "CREATE SEQUENCE up INCREMENT BY 10; CREATE SEQUENCE down INCREMENT BY -1; CREATE SEQUENCE up2 START WITH 50;
         CREATE TABLE a (id BIGINT DEFAULT nextval({quote}up{quote}), low INT DEFAULT nextval({quote}down{quote}));
         CREATE TABLE b (id DECIMAL(20) DEFAULT nextval({quote}up{quote}), other INT DEFAULT nextval({quote}up2{quote}));
         INSERT INTO a VALUES (3, -7), (9007199254740993, -2); INSERT INTO b VALUES (500, 49)"
    ));
    let imported = home.run(&format!("import {source} {url}"));
    assert!(imported.err.contains(".a.id is ahead of its sequence"), "{imported:?}");
    assert_eq!(
        ["up", "down", "up2"].map(|name| home.run(&format!("next {name}")).ok()),
        ["9007199254741001", "-8", "50"]
    );
    assert!(
        home.run(&format!("create c --counter {url} --holds native --table down"))
            .err
            .contains("has the ID -7")
    );
}

#[test]
fn an_import_follows_serial_and_identity_columns_and_says_which_it_cannot_read() {
    let (home, database) = (Sandbox::default(), Postgres::start(Sandbox::default(), &[]));
    database.sql(
        "CREATE TABLE users (id serial PRIMARY KEY, name text); INSERT INTO users VALUES (1,'a'),(2,'b'),(3,'c');
         CREATE SCHEMA s; CREATE TABLE s.t (id int GENERATED BY DEFAULT AS IDENTITY); INSERT INTO s.t VALUES (41);
         CREATE TABLE hidden (id serial); INSERT INTO hidden VALUES (9); ALTER TABLE hidden ENABLE ROW LEVEL SECURITY;
         CREATE USER reader PASSWORD 's3cret' IN ROLE pg_read_all_data",
    );
    let imported = home.run(&format!("import postgres {}", database.url().replace("seqmark:", "reader:")));
    assert!(imported.err.contains("public.hidden.id cannot be read"), "{imported:?}");
    assert_eq!(
        ["users_id_seq", "s.t_id_seq"].map(|name| home.run(&format!("next {name}")).ok()),
        ["4", "42"]
    );
}

/// Imports `Orders` by way of a connection with one more attribute. Returns its next ID, or the error.
fn found_through(database: &dyn DatabaseServer, kind: &str, name: &str, attribute: &str) -> String {
    let (home, (code, value)) = (Sandbox::default(), attribute.split_once('=').unwrap_or_default());
    let connection = format!(
        "<server>127.0.0.1</server><type>{kind}</type><database>{name}</database><port>{}</port><username>seqmark</username><password>s3cret</password>
         <attributes><attribute><code>{code}</code><attribute>{value}</attribute></attribute></attributes>",
        database.port()
    );
    home.write("carte.xml", carte_xml(&connection, "N"));
    let ran = home.run("import kettle carte.xml --dry-run");
    ran.out.split_whitespace().last().map_or(ran.err, Into::into)
}

const ELSEWHERE: &str = "CREATE SCHEMA etl; CREATE TABLE etl.AUTO_TABLE AS SELECT * FROM AUTO_TABLE;
    CREATE TABLE etl.SEQ_TABLE AS SELECT * FROM SEQ_TABLE; UPDATE SEQ_TABLE SET SEQ_VALUE = 1";

#[test]
fn cartes_table_is_found_in_the_schema_that_its_connection_picks() {
    let postgres = Postgres::start(Sandbox::default(), &[]);
    postgres.sql(&format!("{} {ELSEWHERE}", Sandbox::CARTE_TABLES));
    for attribute in [
        "PREFERRED_SCHEMA_NAME=ETL",
        "PREFERRED_SCHEMA_NAME=\"etl\"",
        "EXTRA_OPTION_POSTGRESQL.currentSchema=etl",
        "EXTRA_OPTION_POSTGRESQL.currentSchema=empty, etl,public",
        "EXTRA_OPTION_POSTGRESQL.options=-c search_path=etl",
        "SQL_CONNECT=-- don't use the default\nSET TIME ZONE 'UTC';\nset search_path to \"$user\", \"a b\", etl;",
        "SQL_CONNECT=SET search_path=public; SET SESSION SCHEMA 'etl'",
    ] {
        assert_eq!(found_through(&postgres, "POSTGRESQL", "ids", attribute), "570000", "{attribute}");
    }
    assert_eq!(
        ["ids?currentSchema=etl", "ids"].map(|name| found_through(&postgres, "POSTGRESQL", name, "")),
        ["570000", "1"]
    );
    for statement in ["SELECT set_config('search_path', 'etl', false)", "SET ROLE etl"] {
        assert!(
            found_through(&postgres, "POSTGRESQL", "ids", &format!("SQL_CONNECT={statement}"))
                .contains("give each sequence a <schema>")
        );
    }

    let mariadb = MysqlServer::mariadb(Sandbox::default(), &[]);
    mariadb.sql(&format!("{} {ELSEWHERE}", Sandbox::CARTE_TABLES));
    for attribute in [
        "PREFERRED_SCHEMA_NAME=etl",
        "SQL_CONNECT=SET NAMES utf8; USE `etl`",
        "EXTRA_OPTION_MARIADB.initSql=use etl",
    ] {
        assert_eq!(found_through(&mariadb, "MARIADB", "ids", attribute), "570000", "{attribute}");
    }
    assert!(
        found_through(&mariadb, "MARIADB", "ids", "FORCE_IDENTIFIERS_TO_LOWERCASE=Y").contains("auto_table")
    );
}
