//! What Carte's files say of the server itself: where it listens, and who may log in.

use seqmark_core::Admin;
use seqmark_tests::{Sandbox, Served, free_port, name};

/// Carte's file and tables on SQLite, with some texts of the file replaced.
fn edited(edits: &[(&str, &str)]) -> Sandbox {
    let home = Sandbox::default();
    home.carte_on_sqlite();
    home.write(
        "carte.xml",
        edits.iter().fold(home.read("carte.xml"), |text, (old, new)| text.replace(old, new)),
    );
    home
}

fn serve(home: &Sandbox, more: &str) -> Served {
    home.serve_by(&mut home.seqmark(&format!("serve --kettle-config carte.xml {more}")))
}

/// A draw by the user `a`, whose password is `b`.
fn draw(server: &Served) -> String {
    server.send("GET /kettle/nextSequence/?name=orders", &[("authorization", "Basic YTpi")], "").text
}

#[test]
fn it_listens_where_carte_did_unless_told_otherwise() {
    let [port, other] = [free_port(), free_port()];
    let address = format!("<hostname>127.0.0.2</hostname><port>{port}</port>");
    for (more, options, expected) in [
        ("", String::new(), format!("127.0.0.2:{port}")),
        ("", format!("--listen 127.0.0.1:{other}"), format!("127.0.0.1:{other}")),
        ("<network_interface>lo</network_interface>", String::new(), format!("127.0.0.1:{port}")),
        ("<network_interface>none9</network_interface>", String::new(), format!("127.0.0.2:{port}")),
    ] {
        let home = edited(&[("<hostname>localhost</hostname><port>0</port>", &(address.clone() + more))]);
        assert_eq!(serve(&home, &options).address(), expected);
    }
    edited(&[("</port>", "</port><sslMode>Y</sslMode>")])
        .run("serve --kettle-config carte.xml")
        .fails(1, "--tls-cert");
}

#[test]
fn the_servers_own_login_comes_before_a_file_of_them() {
    let without = edited(&[("<password>Encrypted 2be98afc86aa7f2e4cb79ce10df90acde</password>", "")]);
    for (home, options, expected) in
        [(without, "", "570000"), (edited(&[]), "--kettle-passwords kettle.pwd", "password is wrong")]
    {
        home.write("kettle.pwd", "a: b\n");
        assert!(draw(&serve(&home, options)).contains(expected), "{expected}");
    }
}

#[test]
fn after_an_import_the_tables_are_left_behind() {
    // Carte's own place for the autosequence is outside `sequences`.
    let home = edited(&[("</sequences>", ""), ("<autosequence>", "</sequences><autosequence>")]);
    assert!(home.run("import kettle carte.xml").ok().contains("Lines"));
    home.write("logins", "a: b\n");
    assert!(draw(&home.serve("--kettle-passwords logins")).contains("<value>570000<"));
    assert!(home.run("import kettle carte.xml --dry-run --store new.db").ok().ends_with("570000"));
    edited(&[("SQLITE</type>", "MYSQL</type><access>JNDI</access>")])
        .run("import kettle carte.xml")
        .fails(1, "SELECT SEQ_NAME");
}

#[test]
fn a_row_that_the_file_no_longer_names_is_read_one_last_time() {
    let home = edited(&[]);
    drop(serve(&home, ""));
    let counter = home.database().describe(&name("orders")).unwrap().kind().counter().cloned().unwrap();
    let (table, column) = (&counter.table, counter.column.as_deref().unwrap());
    let script = format!("CREATE TABLE moved AS SELECT * FROM {table}; UPDATE {table} SET {column} = 900000");
    rusqlite::Connection::open(counter.url()).unwrap().execute_batch(&script).unwrap();
    home.write("carte.xml", home.read("carte.xml").replace(&format!(">{table}<"), ">moved<"));
    drop(serve(&home, ""));
    // The new row is behind the old one, and a row that is behind is never trusted.
    home.run("next orders").fails(1, "reserved through 899999, but its row holds 570000");
    home.run("advance orders --to 900000").ok();
    assert_eq!(home.run("next orders").ok(), "900000");
}

#[test]
fn its_encoding_and_its_nameless_rows_are_taken_as_carte_takes_them() {
    let home = edited(&[("UTF-8", "ISO-8859-1"), ("dwh.db", "entrepôt.db")]);
    home.write("carte.xml", home.read("carte.xml").chars().map(|c| c as u8).collect::<Vec<_>>());
    std::fs::rename(home.path("dwh.db"), home.path("entrepôt.db")).unwrap();
    let nameless = "INSERT INTO AUTO_TABLE VALUES (NULL, 1), ('', 2)";
    rusqlite::Connection::open(home.path("entrepôt.db")).unwrap().execute_batch(nameless).unwrap();
    let server = serve(&home, "");
    assert_eq!([server.log().contains("is passed over"), server.log().contains("refused")], [true, false]);
    assert_eq!([home.run("next orders").ok(), home.run("next lines").ok()], ["570000", "42"]);
    draw(&server);
    assert!(server.log().contains("password is wrong"), "{}", server.log());
}
