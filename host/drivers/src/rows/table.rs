//! A table's name, and what its database says of its columns.

use std::fmt;

use seqmark_core::{Code, Result};

use super::Column;
use super::values::Pair;
use crate::connectors::{Dialect, Driver};

/// PostgreSQL's own types have lower numbers.
const FIRST_CUSTOM_OID: u32 = 16_384;

pub(super) struct Table {
    pub schema: Option<String>,
    pub name: String,
}

pub(super) struct Declared {
    pub column: Column,
    /// It is NOT NULL, and has no default.
    pub is_required: bool,
    pub is_generated: bool,
    /// The native sequence that gives it its default, as SQL.
    pub sequence: Option<String>,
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
        let schema = self.schema.as_deref();
        let refuse = |code: Code, cause: &str| Err(code.error(format!("{place}: {self} {cause}")));
        let query = match dialect {
            Dialect::Postgres => format!(
                "SELECT attname, CASE typtype WHEN 'd' THEN format_type(typbasetype, typtypmod) ELSE format_type(atttypid, atttypmod) END, \
                 (attnotnull AND NOT atthasdef AND attidentity = '' AND typdefault IS NULL)::int, (attgenerated <> '')::int, 0, \
                 (CASE typtype WHEN 'd' THEN typbasetype ELSE atttypid END >= {FIRST_CUSTOM_OID})::int, \
                 COALESCE((SELECT min(refobjid::regclass::text) FROM pg_attrdef d JOIN pg_depend ON classid = 'pg_attrdef'::regclass AND objid = d.oid \
                   JOIN pg_sequence ON seqrelid = refobjid WHERE adrelid = attrelid AND adnum = attnum \
                   AND pg_get_expr(adbin, adrelid) ~ '^nextval[(][^()]*[)]$'), \
                  CASE WHEN attidentity <> '' THEN pg_get_serial_sequence(attrelid::regclass::text, attname) END) \
                 FROM pg_attribute JOIN pg_type y ON y.oid = atttypid \
                 WHERE attrelid = to_regclass({}) AND attnum > 0 AND NOT attisdropped ORDER BY attnum",
                driver.literal(&self.quoted(dialect))
            ),
            Dialect::Mysql => {
                let own = driver.is_table(schema, &self.name);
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
                     extra LIKE '% GENERATED%', is_nullable = 'NO', 0, \
                     IF(column_default LIKE 'nextval(%)', SUBSTRING(column_default, 9, CHAR_LENGTH(column_default) - 9), NULL) FROM information_schema.columns WHERE {own} ORDER BY ordinal_position"
                )
            }
            Dialect::Sqlite => format!(
                "SELECT name, type, \"notnull\" AND dflt_value IS NULL AND NOT pk AND NOT hidden, hidden > 1, \"notnull\" OR pk AND type LIKE 'integer', 0, NULL FROM pragma_table_xinfo({name}, {})",
                driver.schema_name(schema)
            ),
        };
        let declared = |row: Vec<Option<String>>| {
            let text = |place: usize| row[place].as_deref().unwrap_or_default();
            let [is_required, is_generated, lacks_null, is_custom] =
                [2, 3, 4, 5].map(|place| text(place) == "1");
            let column = Column { lacks_null, is_custom, ..Column::new(text(0), text(1), dialect) };
            Declared { column, is_required, is_generated, sequence: row[6].clone() }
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
pub(super) fn column_list(columns: &[Pair], dialect: Dialect) -> String {
    columns.iter().map(|pair| dialect.identifier(&pair.to.name)).collect::<Vec<_>>().join(", ")
}
