//! What else a database says of a table: its triggers, its foreign keys, and the columns that `*` leaves out.

use seqmark_core::Result;

use super::table::Table;
use crate::connectors::{Dialect, Driver};

/// One of a table's foreign keys.
pub(super) struct Reference {
    pub is_to_itself: bool,
    /// The table that it refers to, as SQL.
    pub parent: String,
    /// Each of its columns, with the parent's.
    pub columns: Vec<(String, String)>,
}

impl Table {
    /// Those that could change a new row, or drop it.
    pub fn triggers(&self, driver: &mut Box<dyn Driver>) -> Result<Vec<String>> {
        driver.column(&match driver.dialect() {
            Dialect::Postgres => {
                let own = format!("to_regclass({})", driver.literal(&self.quoted(Dialect::Postgres)));
                // The bits are for each row, on INSERT, and BEFORE or INSTEAD OF.
                format!(
                    "SELECT tgname FROM pg_trigger WHERE (tgrelid = {own} OR tgrelid IN (SELECT relid FROM pg_partition_tree({own}))) \
                     AND tgtype & 5 = 5 AND tgtype & 66 <> 0 AND tgenabled IN ('O', 'A')"
                )
            }
            Dialect::Mysql => format!(
                "SELECT trigger_name FROM information_schema.triggers WHERE event_object_schema = {} AND event_object_table = {} \
                 AND action_timing = 'BEFORE' AND event_manipulation = 'INSERT'",
                driver.schema_name(self.schema.as_deref()), driver.literal(&self.name)
            ),
            // Here only a later UPDATE can change one.
            Dialect::Sqlite => format!(
                "SELECT name FROM sqlite_schema WHERE type = 'trigger' AND tbl_name = {} COLLATE NOCASE \
                 AND substr(sql, 1, instr(upper(sql), 'BEGIN')) LIKE '%INSERT%'",
                driver.literal(&self.name)
            ),
        })
    }

    pub fn references(&self, driver: &mut Box<dyn Driver>) -> Result<Vec<Reference>> {
        let (dialect, name) = (driver.dialect(), driver.literal(&self.name));
        let rows = driver.rows(&match dialect {
            Dialect::Postgres => format!(
                "SELECT conname, (confrelid = conrelid)::int, NULL, confrelid::regclass, own.attname, theirs.attname \
                 FROM pg_constraint, unnest(conkey, confkey) pair (own_place, their_place), pg_attribute own, pg_attribute theirs \
                 WHERE contype = 'f' AND conrelid = to_regclass({}) AND (own.attrelid, own.attnum) = (conrelid, own_place) \
                 AND (theirs.attrelid, theirs.attnum) = (confrelid, their_place) ORDER BY 1",
                driver.literal(&self.quoted(dialect))
            ),
            Dialect::Mysql => format!(
                "SELECT constraint_name, referenced_table_schema = table_schema AND referenced_table_name = table_name, \
                 referenced_table_schema, referenced_table_name, column_name, referenced_column_name \
                 FROM information_schema.key_column_usage WHERE {} AND referenced_table_name IS NOT NULL ORDER BY 1",
                driver.is_table(self.schema.as_deref(), &self.name)
            ),
            Dialect::Sqlite => format!(
                "SELECT id, \"table\" = {name} COLLATE NOCASE, NULL, \"table\", \"from\", \
                 IFNULL(\"to\", (SELECT name FROM pragma_table_info(\"table\") WHERE pk = seq + 1)) FROM pragma_foreign_key_list({name}) ORDER BY 1"
            ),
        })?;
        let text = |cell: &Option<String>| cell.clone().unwrap_or_default();
        let reference = |rows: &[Vec<Option<String>>]| Reference {
            is_to_itself: text(&rows[0][1]) == "1",
            parent: dialect.qualified(rows[0][2].as_deref(), &text(&rows[0][3])),
            columns: rows.iter().map(|row| (text(&row[4]), text(&row[5]))).collect(),
        };
        Ok(rows.chunk_by(|one, other| one[0] == other[0]).map(reference).collect())
    }

    /// A query for all that it has.
    pub fn whole(&self, driver: &mut Box<dyn Driver>) -> Result<String> {
        let mut list = "*".to_owned();
        if driver.dialect() == Dialect::Mysql {
            let own = driver.is_table(self.schema.as_deref(), &self.name);
            let invisible = driver.column(&format!(
                "SELECT column_name FROM information_schema.columns WHERE {own} AND extra LIKE '%INVISIBLE%' \
                 AND extra NOT LIKE '%VIRTUAL GENERATED%' AND extra NOT LIKE '%STORED GENERATED%' ORDER BY ordinal_position"
            ))?;
            invisible.iter().for_each(|column| list += &format!(", {}", driver.identifier(column)));
        }
        Ok(format!("SELECT {list} FROM {}", self.quoted(driver.dialect())))
    }
}
