//! The columns that a native sequence fills. Rows that were loaded with their keys leave one ahead of it.

use seqmark_core::{IdSet, Result};
use seqmark_records::NativeSequence;

use crate::columns::POSTGRES_TYPE;
use crate::connectors::{Dialect, Driver};

/// The column that has the furthest ID which the sequence could still give, and that ID. Columns that
/// cannot be read are added to `notes`. No transaction may be open.
pub(super) fn furthest(
    driver: &mut Box<dyn Driver>,
    schema: Option<&str>,
    sequence: &str,
    NativeSequence { options, next, .. }: &NativeSequence,
    notes: &mut Vec<String>,
) -> Result<Option<(String, i64)>> {
    // A cycle is meant to come to its old IDs again.
    let Some(next) = next.filter(|_| options.cycle != Some(true)) else { return Ok(None) };
    let descends = options.step.is_some_and(|step| step < 0);
    let ahead = match descends {
        true => IdSet::stepping(next, -1, options.min.unwrap_or(i64::MIN)),
        false => IdSet::stepping(next, 1, options.max.unwrap_or(i64::MAX)),
    };
    let mut found = Vec::new();
    let listing = listing(&**driver, schema, sequence);
    for row in driver.rows(&listing)? {
        let [schema, table, column] = [0, 1, 2].map(|place| row[place].clone().unwrap_or_default());
        let shown = format!("{schema}.{table}.{column}");
        match crate::columns::furthest(driver, (Some(&schema), &table, &column), descends, &ahead) {
            Ok(id) => found.extend(id.map(|id| (shown, id))),
            Err(error) => notes.push(format!(
                "The column {shown} cannot be read ({error}). If it is ahead of {sequence:?}, advance that past its furthest value."
            )),
        }
    }
    Ok(found.into_iter().max_by_key(|(_, id)| id.abs_diff(next)))
}

/// Lists the numeric columns that own a sequence, or have it in their default. PostgreSQL gives their types too.
pub(super) fn listing(driver: &(dyn Driver + 'static), schema: Option<&str>, sequence: &str) -> String {
    if driver.dialect() != Dialect::Postgres {
        let schema = driver.schema_name(schema);
        let name = driver.literal(&driver.identifier(sequence));
        return format!(
            "SELECT table_schema, table_name, column_name FROM information_schema.columns \
             WHERE numeric_precision IS NOT NULL \
             AND LOCATE(BINARY CONCAT('nextval(`', REPLACE({schema}, '`', '``'), '`.', {name}, ')'), column_default)"
        );
    }
    let sequence = format!("{}::regclass", driver.literal(&driver.qualified(schema, sequence)));
    format!(
        "SELECT nspname, relname, attname, {POSTGRES_TYPE} FROM pg_attribute JOIN pg_class t ON t.oid = attrelid \
         JOIN pg_namespace n ON n.oid = relnamespace JOIN pg_type y ON y.oid = atttypid \
         WHERE typcategory = 'N' AND relkind IN ('r', 'p') AND (attrelid, attnum) IN ( \
           SELECT refobjid, refobjsubid FROM pg_depend \
           WHERE classid = 'pg_class'::regclass AND objid = {sequence} AND refclassid = classid \
           UNION SELECT adrelid, adnum FROM pg_attrdef d JOIN pg_depend ON objid = d.oid \
           WHERE classid = 'pg_attrdef'::regclass AND refclassid = 'pg_class'::regclass AND refobjid = {sequence})"
    )
}
