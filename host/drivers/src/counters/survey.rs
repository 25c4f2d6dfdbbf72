//! Reading where another tool's sequences have got to.

use seqmark_core::{
    Code, Feed, IdSet, Import, Name, Options, Result, STORE_SEQUENCES_MAX, check_import_size, refuse,
};

use super::{columns, native};
use crate::connectors::{self, Dialect, Driver, whole};

/// Every row of a table, as its key and some numbers, any of which may be NULL. A key that is NULL is empty.
pub fn table_rows<const N: usize>(
    url: &str,
    schema: Option<&str>,
    table: &str,
    key: &str,
    numbers: [&str; N],
) -> Result<Vec<(String, [Option<i64>; N])>> {
    let mut driver = connectors::connect(url)?;
    let columns: Vec<_> = [key].into_iter().chain(numbers).map(|column| driver.identifier(column)).collect();
    let (columns, most) = (columns.join(", "), STORE_SEQUENCES_MAX + 1);
    let rows = driver.rows(&format!(
        "SELECT {columns} FROM {} ORDER BY 1 LIMIT {most}",
        driver.qualified(schema, table)
    ))?;
    check_import_size(rows.len())?;
    let read = |row: Vec<Option<String>>| {
        let key = row[0].clone().unwrap_or_default();
        let mut values = [None; N];
        for (value, cell) in values.iter_mut().zip(&row[1..]) {
            *value = cell
                .as_deref()
                .map(whole)
                .transpose()
                .map_err(|error| Code::Invalid.error(format!("the row {key:?} of {table}: {error}")))?;
        }
        Ok((key, values))
    };
    rows.into_iter().map(read).collect()
}

/// A database's native sequences.
pub struct Survey {
    /// Each starts past its own last value, and past the columns that it feeds.
    pub imports: Vec<Import>,
    /// Sentences on columns that were ahead, or could not be read.
    pub notes: Vec<String>,
}

/// The native sequences of a PostgreSQL or MariaDB database. Those outside the connection's own
/// schema are named `schema.name`.
pub fn survey_native_sequences(url: &str) -> Result<Survey> {
    let (mut driver, mut notes) = (connectors::connect(url)?, Vec::new());
    let found = driver.rows(match driver.dialect() {
        Dialect::Postgres => "SELECT schemaname, sequencename, current_schema() FROM pg_sequences WHERE schemaname !~ '^pg_' ORDER BY 1, 2",
        Dialect::Mysql => "SELECT table_schema, table_name, DATABASE() FROM information_schema.tables WHERE table_schema = DATABASE() AND table_type = 'SEQUENCE' ORDER BY 2",
        Dialect::Sqlite => refuse!(Invalid, "SQLite has no native sequences"),
    })?;
    let read = |row: Vec<Option<String>>| {
        let [schema, sequence, own] = [0, 1, 2].map(|column| row[column].clone().unwrap_or_default());
        let mut native = native::describe(&mut driver, Some(&schema), &sequence)?;
        let furthest = columns::furthest(&mut driver, Some(&schema), &sequence, &native, &mut notes)?;
        let name =
            Name::parse(&if schema == own { sequence.clone() } else { format!("{schema}.{sequence}") })?;
        if let Some((column, id)) = furthest {
            notes.push(format!("The column {column} is ahead of its sequence, so {name} starts past {id}."));
            native.next = id.checked_add(native.options.step.unwrap_or(1).signum());
        }
        let listing = columns::listing(&*driver, Some(&schema), &sequence);
        let feeds: Vec<_> = driver.rows(&listing)?.iter().filter_map(|path| feed(url, &path[..3])).collect();
        let import = Import { name, options: native.options, next: native.next };
        Ok(feeding(&mut driver, import, feeds, &mut notes))
    };
    let imports = found.into_iter().map(read).collect::<Result<_>>()?;
    Ok(Survey { imports, notes })
}

/// A column, from its schema, table and name.
fn feed(url: &str, path: &[Option<String>]) -> Option<Feed> {
    let quoted: Vec<_> =
        path.iter().flatten().map(|name| format!("\"{}\"", name.replace('"', "\"\""))).collect();
    Feed::new(url, &quoted.join(".")).ok()
}

/// Gives a sequence its columns. It warns where the narrowest is full, if that is before its own end.
fn feeding(
    driver: &mut Box<dyn Driver>,
    mut import: Import,
    feeds: Vec<Feed>,
    notes: &mut Vec<String>,
) -> Import {
    let types = feeds.iter().filter_map(|feed| crate::columns::describe(driver, feed).ok()?.fits);
    let Options { step, min, max, warn_at, .. } = &mut import.options;
    let (min, max) = (min.unwrap_or(1), max.unwrap_or(i64::MAX));
    let ceiling = match step.unwrap_or(1) {
        1.. => types.map(|fits| *fits.end()).min(),
        _ => types.map(|fits| *fits.start()).max(),
    };
    *warn_at = ceiling.filter(|ceiling| min < *ceiling && *ceiling < max).map(Some);
    match Feed::distinct(feeds) {
        Ok(feeds) => import.options.feeds = Some(feeds).filter(|feeds| !feeds.is_empty()),
        Err(_) => notes
            .push(format!("{} has too many columns to record; name some with `alter --feeds`.", import.name)),
    }
    import
}

/// The tables of a MySQL or MariaDB database that have an AUTO_INCREMENT column, as sequences of their names.
pub fn survey_auto_increments(url: &str) -> Result<Survey> {
    let (mut driver, mut notes) = (connectors::connect(url)?, Vec::new());
    if driver.dialect() != Dialect::Mysql {
        refuse!(Invalid, "only a mysql:// URL has AUTO_INCREMENT tables");
    }
    if driver.column("SELECT @@auto_increment_increment")? != ["1"] {
        notes.push("This server has an auto_increment_increment, as one of several primaries does. Import from each of them.".into());
    }
    // MySQL would otherwise answer from figures that are up to a day old.
    let found = driver.rows(
        "SET /*!80000 SESSION information_schema_stats_expiry = 0, */ @seqmark = NULL; \
         SELECT t.table_schema, t.table_name, column_name, auto_increment FROM information_schema.tables t \
         JOIN information_schema.columns c ON c.table_schema = DATABASE() AND BINARY c.table_name = BINARY t.table_name \
         WHERE t.table_schema = DATABASE() AND table_type <> 'VIEW' AND extra LIKE '%auto_increment%' ORDER BY 2",
    )?;
    let read = |row: Vec<Option<String>>| {
        let [schema, table, column] = [0, 1, 2].map(|place| row[place].as_deref().unwrap_or_default());
        let highest =
            crate::columns::furthest(&mut driver, (Some(schema), table, column), false, &IdSet::ALL)?;
        let past_rows = highest.unwrap_or(0).checked_add(1);
        // A counter past 63 bits leaves none.
        let counter = row[3].as_deref().map_or(Some(1), |next| whole(next).ok());
        let next = counter.zip(past_rows).map(|(counter, past_rows)| counter.max(past_rows).max(1));
        let options = Options { start: Some(1), ..Options::default() };
        let feeds: Vec<_> = feed(url, &row[..3]).into_iter().collect();
        Ok(feeding(&mut driver, Import { name: Name::parse(table)?, options, next }, feeds, &mut notes))
    };
    let imports = found.into_iter().map(read).collect::<Result<_>>()?;
    Ok(Survey { imports, notes })
}
