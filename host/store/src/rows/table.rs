//! A table's name, and what its database says of its columns.

use std::fmt;

use seqmark_core::{Code, Result};

use super::Column;
use crate::drivers::{Dialect, Driver};

pub(super) struct Table {
    pub schema: Option<String>,
    pub name: String,
}

pub(super) struct Declared {
    pub column: Column,
    /// It is NOT NULL, and has no default.
    pub is_required: bool,
    pub is_generated: bool,
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "the table {:?}", self.name)
    }
}

impl Table {
    pub fn quoted(&self, dialect: Dialect) -> String {
        dialect.qualified(self.schema.as_deref(), &self.name)
    }

    pub fn columns(&self, driver: &mut Box<dyn Driver>, place: &str) -> Result<Vec<Declared>> {
        let (dialect, name) = (driver.dialect(), driver.literal(&self.name));
        let schema = self.schema.as_ref().map(|schema| driver.literal(schema));
        let refuse = |code: Code, cause: &str| Err(code.error(format!("{place}: {self} {cause}")));
        let query = match dialect {
            Dialect::Postgres => format!(
                "SELECT attname, CASE typtype WHEN 'd' THEN format_type(typbasetype, typtypmod) ELSE format_type(atttypid, atttypmod) END, \
                 (attnotnull AND NOT atthasdef AND attidentity = '' AND typdefault IS NULL)::int, (attgenerated <> '')::int \
                 FROM pg_attribute JOIN pg_type y ON y.oid = atttypid \
                 WHERE attrelid = to_regclass({}) AND attnum > 0 AND NOT attisdropped ORDER BY attnum",
                driver.literal(&self.quoted(dialect))
            ),
            Dialect::Mysql => {
                let own = format!(
                    "table_schema = {} AND table_name = {name}",
                    schema.unwrap_or("DATABASE()".into())
                );
                let engines = "information_schema.tables JOIN information_schema.engines USING (engine)";
                if let [engine] = &driver
                    .column(&format!("SELECT engine FROM {engines} WHERE {own} AND transactions <> 'YES'"))?[..]
                {
                    return refuse(
                        Code::Invalid,
                        &format!("is {engine}, so a failure could not be undone; make it InnoDB"),
                    );
                }
                format!(
                    "SELECT column_name, column_type, is_nullable = 'NO' AND column_default IS NULL AND extra = '' AND data_type <> 'enum', \
                     extra LIKE '% GENERATED%' FROM information_schema.columns WHERE {own} ORDER BY ordinal_position"
                )
            }
            Dialect::Sqlite => format!(
                "SELECT name, type, \"notnull\" AND dflt_value IS NULL AND NOT pk AND NOT hidden, hidden > 1 FROM pragma_table_xinfo({name}, {})",
                schema.unwrap_or("'main'".into())
            ),
        };
        let declared = |row: Vec<Option<String>>| {
            let [name, type_name, is_required, is_generated] =
                [0, 1, 2, 3].map(|place| row[place].as_deref().unwrap_or_default());
            Declared {
                column: Column::new(name, type_name, dialect),
                is_required: is_required == "1",
                is_generated: is_generated == "1",
            }
        };
        match driver.rows(&query)? {
            rows if rows.is_empty() => {
                refuse(Code::NotFound, "is not there, or its user cannot see it; create it first")
            }
            rows => Ok(rows.into_iter().map(declared).collect()),
        }
    }
}

/// The names of the table's columns, as an INSERT lists them.
pub(super) fn column_list(columns: &[(Column, Column)], dialect: Dialect) -> String {
    columns.iter().map(|(_, own)| dialect.identifier(&own.name)).collect::<Vec<_>>().join(", ")
}
