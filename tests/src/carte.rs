//! Carte configurations to test with.

use crate::Sandbox;

/// A file with the login `etl:abcd`, the sequences `Orders` and `fresh` in `SEQ_TABLE`, and an
/// autosequence in `AUTO_TABLE`. `connection` is the inside of its one `<connection>`.
pub fn carte_xml(connection: &str, autocreate: &str) -> String {
    let place = |table| {
        format!(
            "<connection>dwh</connection><schema/><table>{table}</table><sequence_field>SEQ_NAME</sequence_field><value_field>SEQ_VALUE</value_field>"
        )
    };
    format!(
        r#"<?xml version="1.0" encoding="UTF-8"?>
<slave_config>
  <masters><slaveserver><username>other</username><password>other</password></slaveserver></masters>
  <slaveserver>
    <hostname>localhost</hostname><port>0</port><webAppName>pdi</webAppName>
    <username>etl</username><password>Encrypted 2be98afc86aa7f2e4cb79ce10df90acde</password>
  </slaveserver>
  <connection><name>DWH</name>{connection}</connection>
  <sequences>
    <sequence><name>Orders</name><start>1000000</start>{0}</sequence>
    <SEQUENCE><Name> fresh </Name>{0}</SEQUENCE>
    <autosequence><start>5000000000</start><autocreate>{autocreate}</autocreate>{1}</autosequence>
  </sequences>
</slave_config>
"#,
        place("SEQ_TABLE"),
        place("AUTO_TABLE")
    )
}

impl Sandbox {
    /// The tables for [`carte_xml`], in which `Orders` holds 570000 and `Lines` 42.
    pub const CARTE_TABLES: &str = "CREATE TABLE SEQ_TABLE (SEQ_NAME VARCHAR(50), SEQ_VALUE DECIMAL(20)); INSERT INTO SEQ_TABLE VALUES ('Orders', 570000); \
        CREATE TABLE AUTO_TABLE (SEQ_NAME VARCHAR(50), SEQ_VALUE BIGINT); INSERT INTO AUTO_TABLE VALUES ('Lines', 42);";

    /// Writes `carte.xml` and its tables in `dwh.db`, and returns the option that serves them.
    pub fn carte_on_sqlite(&self) -> String {
        let tables = rusqlite::Connection::open(self.path("dwh.db"))
            .and_then(|db| db.execute_batch(Sandbox::CARTE_TABLES));
        tables.expect("a new database");
        self.write("carte.xml", carte_xml("<type>SQLITE</type><database>dwh.db</database>", "N"));
        "--kettle-config carte.xml".into()
    }
}
