//! Taking over from Kettle, Mycat and native sequences, on real databases.

use seqmark_tests::{DatabaseServer, MysqlServer, Ran, Sandbox, carte_xml, eventually};

use crate::databases::on_each_database;

on_each_database!(carte_is_replaced_with_no_change_to_its_file_or_tables);
on_each_database!(with_sequences: native_sequences_are_imported_with_their_definitions
);

fn carte_is_replaced_with_no_change_to_its_file_or_tables(database: &mut dyn DatabaseServer) {
    let home = Sandbox::default();
    database.sql(Sandbox::CARTE_TABLES);
    let kind = if database.scheme() == "postgres" { "POSTGRESQL" } else { "MARIADB" };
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
    database.sql("CREATE TABLE MYCAT_SEQUENCE (name VARCHAR(50), current_value BIGINT, increment INT); INSERT INTO MYCAT_SEQUENCE VALUES ('GLOBAL', 100000, 100)");
    home.run(&format!("import mycat-table {}", database.url())).ok();
    assert_eq!(home.run("next global").ok(), "100100");
}
