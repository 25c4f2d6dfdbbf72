//! What the door knows of a client's session in the database, and the statements by which it keeps that as
//! the client expects.

use seqmark_formats::sql::forwarding::Outline;

use super::relay::committed;
use super::survey::quoted;
use super::{Forwarder, Stop};
use crate::mysql::packets::Stream;

/// MySQL cannot be told to forget an `insert_id`, so a row takes it that is never stored.
const SPENT_TABLE: &str = "seqmark_spent";

#[derive(Default)]
pub(super) struct Session {
    /// The filler has the connection's settings as they are now.
    pub knows_settings: bool,
    pub has_locked_tables: bool,
    /// What `LAST_INSERT_ID()` must give, which the database has yet to be told.
    pub owed_last_id: Option<i64>,
    /// No row may have taken the last `insert_id`. The next to need a key would, in any table.
    pub lingering: Option<Lingering>,
    /// The database that has its temporary table already, as SQL.
    pub spent_in: Option<String>,
    /// What `ROW_COUNT()` must give, if the client's last command was a statement.
    pub row_count: Option<i64>,
    /// A statement of ours has followed that.
    pub has_interposed: bool,
    /// The packets that answer `SHOW WARNINGS`, if a statement of ours has made MySQL forget those.
    pub warnings: Vec<Vec<u8>>,
}

pub(super) enum Lingering {
    InMariadb,
    /// With a database in which a temporary table can be made, as SQL.
    InMysql(String),
}

impl Session {
    /// Whether a statement of ours has come after the client's last, or will come before its next.
    pub fn is_out_of_step(&self) -> bool {
        self.has_interposed || self.owed_last_id.is_some() || self.lingering.is_some()
    }

    /// What must go before a client's statement. It waits while the client asks how the last one went.
    pub fn preamble(&mut self, outline: Outline, insert_id: Option<i64>) -> Vec<String> {
        if !outline.looks_back {
            self.warnings.clear();
        }
        let mut statements = Vec::new();
        if !outline.looks_back || outline.reads_last_id {
            statements.extend(self.owed_last_id.take().map(|id| format!("DO LAST_INSERT_ID({id})")));
        }
        match (insert_id, self.lingering.take_if(|_| !outline.looks_back)) {
            (Some(id), _) => statements.push(format!("SET insert_id = {id}")),
            (None, Some(Lingering::InMariadb)) => statements.push("SET insert_id = 0".into()),
            (None, Some(Lingering::InMysql(database))) => {
                if self.spent_in.replace(database.clone()).is_none_or(|known| known != database) {
                    statements.push(spent_table(&database));
                }
                statements.push(format!(
                    "INSERT INTO {database}.{SPENT_TABLE} VALUES (1, 1), (NULL, 1) ON DUPLICATE KEY UPDATE one = 1"
                ));
            }
            (None, None) => {}
        }
        statements
    }
}

fn spent_table(database: &str) -> String {
    format!(
        "CREATE TEMPORARY TABLE IF NOT EXISTS {database}.{SPENT_TABLE} (id SERIAL, one INT UNIQUE) ENGINE = InnoDB"
    )
}

impl<S: Stream> Forwarder<'_, '_, S> {
    /// Makes a new session's temporary table. Made inside a transaction, it would add a warning to a ROLLBACK.
    pub(super) async fn begin_session(&mut self) -> Result<(), Stop> {
        let begin = async {
            let schema = self.schema().await?;
            if let Some(table) = schema.tables.first().filter(|_| !schema.is_mariadb) {
                let database = quoted(&table.database);
                let status = self.ask(spent_table(&database).as_bytes()).await?.status;
                if status != committed(status) {
                    self.ask(b"COMMIT AND NO CHAIN NO RELEASE").await?;
                }
                self.session.spent_in = Some(database);
            }
            Ok(())
        };
        match begin.await {
            // It is tried again if it is ever needed.
            Err(Stop::Refused(_)) => Ok(()),
            other => other,
        }
    }
}
