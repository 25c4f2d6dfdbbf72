//! Rows from and to MySQL and MariaDB.

use std::fmt::Write as _;
use std::io::Write as _;

use mysql::consts::{ColumnFlags, ColumnType};
use mysql::prelude::Queryable;
use mysql::{Conn, Statement};
use seqmark_core::{Code, Result, refuse};

use super::catalog::Reference;
use super::table::column_list;
use super::types::Family;
use super::values::{self, Pair, Value};
use super::{BATCH_BYTES, Batches, Column, Counted, EachBatch, Reader, Writer, cells};
use crate::connectors::mysql::{open, translate};
use crate::connectors::{Address, Dialect};

/// A connection waits while the others have their turns.
const SETTINGS: &str = "SET NAMES utf8mb4; SET SESSION time_zone = '+00:00', wait_timeout = 86400, net_write_timeout = 86400, \
    sql_select_limit = DEFAULT";
const BINARY: u16 = 63;
/// Warnings that say nothing of a value: of the binary log's format, and of what is deprecated.
const HARMLESS_WARNINGS: [u32; 3] = [1_592, 1_287, 1_681];

fn connect(address: &Address, statements: &str) -> Result<Conn> {
    let mut connection = open(address, None)?;
    for statement in SETTINGS.split(';').chain(statements.split(';')) {
        connection.query_drop(statement).map_err(|error| translate(address, &error))?;
    }
    Ok(connection)
}

struct Reading {
    address: Address,
    connection: Conn,
    /// Prepared, since only then do floats come with all their digits.
    statement: Statement,
    columns: Vec<Column>,
}

fn column_of(column: &mysql::Column) -> Column {
    use ColumnType::*;
    let type_name = match column.column_type() {
        MYSQL_TYPE_TINY | MYSQL_TYPE_SHORT | MYSQL_TYPE_INT24 | MYSQL_TYPE_LONG | MYSQL_TYPE_LONGLONG
        | MYSQL_TYPE_YEAR => "integer",
        MYSQL_TYPE_BIT => "bit",
        MYSQL_TYPE_DECIMAL | MYSQL_TYPE_NEWDECIMAL => "decimal",
        MYSQL_TYPE_FLOAT => "float",
        MYSQL_TYPE_DOUBLE => "double",
        MYSQL_TYPE_DATE | MYSQL_TYPE_NEWDATE => "date",
        MYSQL_TYPE_TIME => "time",
        MYSQL_TYPE_DATETIME => "datetime",
        MYSQL_TYPE_TIMESTAMP => "timestamp",
        MYSQL_TYPE_JSON => "json",
        // It has nothing but NULLs, which suit any column.
        MYSQL_TYPE_NULL => return Column::new(&column.name_str(), "", Dialect::Sqlite),
        _ if column.character_set() == BINARY && !column.flags().contains(ColumnFlags::ENUM_FLAG) => "blob",
        _ => "text",
    };
    Column::new(&column.name_str(), type_name, Dialect::Mysql)
}

pub(super) fn reader(address: &Address, query: &str) -> Result<(Vec<Column>, Box<dyn Reader>)> {
    let begin = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; START TRANSACTION READ ONLY";
    let mut connection = connect(address, begin)?;
    let statement = connection.prep(query).map_err(|error| translate(address, &error))?;
    let columns: Vec<_> = statement.columns().iter().map(column_of).collect();
    Ok((columns.clone(), Box::new(Reading { address: address.clone(), connection, statement, columns })))
}

fn write_cell(value: &mysql::Value, column: &Column, row: &mut Vec<u8>) -> std::io::Result<()> {
    use mysql::Value::*;
    let fraction =
        |micros: u32| format!(".{micros:06}").trim_end_matches('0').trim_end_matches('.').to_owned();
    match (value, &column.family) {
        (NULL, _) => row.extend(cells::NULL),
        (Bytes(bytes), Family::Bytes) => cells::write_bytes(bytes, row),
        (Bytes(bits), _) if column.type_name == "bit" => {
            write!(row, "{}", bits.iter().fold(0, |all, byte| all << 8 | u64::from(*byte)))?;
        }
        (Bytes(text), _) => cells::write(text, row),
        (Int(number), _) => write!(row, "{number}")?,
        (UInt(number), _) => write!(row, "{number}")?,
        (Float(number), _) => write!(row, "{number:?}")?,
        (Double(number), _) => write!(row, "{number:?}")?,
        (Date(year, month, day, ..), Family::Date) => write!(row, "{year:04}-{month:02}-{day:02}")?,
        (Date(year, month, day, hour, minute, second, micros), family) => {
            let (fraction, zone) = (fraction(*micros), if *family == Family::Instant { "+00" } else { "" });
            write!(row, "{year:04}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}{fraction}{zone}")?;
        }
        (Time(is_negative, days, hours, minute, second, micros), _) => {
            let (sign, hours) = (if *is_negative { "-" } else { "" }, days * 24 + u32::from(*hours));
            write!(row, "{sign}{hours:02}:{minute:02}:{second:02}{}", fraction(*micros))?;
        }
    }
    row.write_all(b"\t")
}

impl Reader for Reading {
    fn read(&mut self, each: EachBatch) -> Result<()> {
        let (mut batches, failed) = (Batches::new(each), |error| translate(&self.address, &error));
        for row in self.connection.exec_iter(&self.statement, ()).map_err(failed)? {
            for (value, column) in row.map_err(failed)?.unwrap().iter().zip(&self.columns) {
                write_cell(value, column, &mut batches.rows).expect("it is in memory");
            }
            batches.end_row()?;
        }
        batches.flush()
    }
}

struct Writing {
    address: Address,
    connection: Conn,
    table: String,
    /// A query for each foreign key that is checked only at the end, which finds a row that breaks it.
    orphans: Vec<String>,
}

/// MySQL checks a foreign key at each row, or not at all. So the `deferred` ones are checked here.
pub(super) fn writer(address: &Address, table: String, deferred: &[Reference]) -> Result<Box<dyn Writer>> {
    let orphan = |Reference { parent, columns, .. }: &Reference| {
        let (mut is_set, mut is_parent) = (Vec::new(), Vec::new());
        for [own, theirs] in
            columns.iter().map(|(own, theirs)| [own, theirs].map(|name| Dialect::Mysql.identifier(name)))
        {
            is_set.push(format!("child.{own} IS NOT NULL"));
            is_parent.push(format!("child.{own} = parent.{theirs}"));
        }
        let [own, theirs] = [&columns[0].0, &columns[0].1].map(|name| Dialect::Mysql.identifier(name));
        format!(
            "SELECT CONCAT('{}', child.{own}) FROM {table} child LEFT JOIN {parent} parent ON {} WHERE {} AND parent.{theirs} IS NULL LIMIT 1 LOCK IN SHARE MODE",
            format!("{} ", columns[0].0).replace('\'', "''"),
            is_parent.join(" AND "),
            is_set.join(" AND ")
        )
    };
    let orphans: Vec<_> = deferred.iter().map(orphan).collect();
    // The mode also decides what a backslash in a string means.
    let begin = "SET SESSION sql_mode = 'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,NO_BACKSLASH_ESCAPES', sql_notes = 1; BEGIN";
    let connection =
        connect(address, &format!("SET foreign_key_checks = {}; {begin}", u8::from(orphans.is_empty())))?;
    Ok(Box::new(Writing { address: address.clone(), connection, table, orphans }))
}

impl Writing {
    fn insert(&mut self, statement: &str) -> Result<()> {
        let failed = |error| translate(&self.address, &error);
        self.connection.query_drop(statement).map_err(failed)?;
        if self.connection.warnings() == 0 {
            return Ok(());
        }
        let warnings: Vec<(String, u32, String)> = self.connection.query("SHOW WARNINGS").map_err(failed)?;
        match warnings.iter().find(|(_, code, _)| !HARMLESS_WARNINGS.contains(code)) {
            Some((.., message)) => {
                Err(Code::Invalid.error(format!("a value would not arrive exactly: {message}")))
            }
            None => Ok(()),
        }
    }
}

impl Writer for Writing {
    fn write(&mut self, rows: Vec<u8>, columns: &[Pair]) -> Result<()> {
        let mut statement =
            format!("INSERT INTO {} ({}) VALUES ", self.table, column_list(columns, Dialect::Mysql));
        let (head, mut rows) = (statement.len(), cells::rows(&rows).peekable());
        while let Some(row) = rows.next() {
            statement.push('(');
            for value in values::of_row(row, columns) {
                match value? {
                    Value::Null => write!(statement, "NULL,"),
                    Value::Exact(digits) => write!(statement, "{digits},"),
                    Value::Float(float) => write!(statement, "{float:e},"),
                    Value::Text(text) => write!(statement, "'{}',", text.replace('\'', "''")),
                    Value::Bytes(bytes) => write!(statement, "X'{}',", hex::encode(bytes)),
                }
                .expect("it is in memory");
            }
            statement.pop();
            statement.push_str("),");
            if statement.len() >= BATCH_BYTES || rows.peek().is_none() {
                self.insert(&statement[..statement.len() - 1])?;
                statement.truncate(head);
            }
        }
        Ok(())
    }

    fn finish(&mut self, sequences: &[Counted]) -> Result<()> {
        let failed = |error| translate(&self.address, &error);
        for query in &self.orphans {
            if let Some(value) = self.connection.query_first::<Vec<u8>, _>(query).map_err(failed)? {
                refuse!(Invalid, "a row's {} refers to no row", String::from_utf8_lossy(&value));
            }
        }
        for Counted { column, sequence } in sequences {
            let query = format!(
                "SELECT CAST(IF(increment < 0, MIN({column}), MAX({column})) AS SIGNED) FROM {}, {sequence}",
                self.table
            );
            if let Some(furthest) =
                self.connection.query_first::<Option<i64>, _>(query).map_err(failed)?.flatten()
            {
                // That never takes a sequence back.
                self.connection.query_drop(format!("DO SETVAL({sequence}, {furthest})")).map_err(failed)?;
            }
        }
        self.connection.ping().map_err(failed)
    }

    fn commit(&mut self) -> Result<()> {
        self.connection.query_drop("COMMIT").map_err(|error| translate(&self.address, &error))
    }
}
