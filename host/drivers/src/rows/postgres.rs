//! Rows from and to PostgreSQL, by `COPY`.

use std::io::Write;
use std::pin::{Pin, pin};

use bytes::Bytes;
use futures_util::{SinkExt, StreamExt};
use seqmark_core::Result;
use tokio_postgres::CopyInSink;
use tokio_postgres::types::Type;

use super::table::column_list;
use super::types::Family;
use super::values::{Pair, Value};
use super::{BATCH_BYTES, Column, Counted, EachBatch, Reader, Writer, cells};
use crate::connectors::postgres::{Postgres, open};
use crate::connectors::{Address, Dialect};

/// So that values are written in one way, and nothing is cut short. A pooler keeps no other kind of setting.
const SETTINGS: &str = "SET LOCAL DateStyle = 'ISO, YMD'; SET LOCAL IntervalStyle = postgres; SET LOCAL TimeZone = 'UTC'; \
    SET LOCAL extra_float_digits = 3; SET LOCAL bytea_output = hex; SET LOCAL lc_monetary = 'C'; \
    SET LOCAL statement_timeout = 0; SET LOCAL idle_in_transaction_session_timeout = 0";
/// A sequence that is less far behind is drawn from, which cannot take it back past someone else's draw.
const DRAWN_STEPS_MAX: i64 = 100_000;
/// The driver tells of a bad row only when a `COPY` ends, so one is ended after this much.
const COPY_BYTES_MAX: usize = 32 << 20;

struct Reading(Postgres, String);

pub(super) fn reader(address: &Address, query: String) -> Result<(Vec<Column>, Box<dyn Reader>)> {
    let postgres = open(address)?;
    let columns = postgres.run(async |client| {
        client.batch_execute(&format!("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; {SETTINGS}")).await?;
        if !address.shown.contains("row_security") {
            // A policy that would hide rows is then an error.
            client.batch_execute("SET LOCAL row_security = off").await?;
        }
        let mut columns = Vec::new();
        for column in client.prepare(&query).await?.columns() {
            let named = client
                .query_one("SELECT format_type($1, $2)", &[&column.type_().oid(), &column.type_modifier()])
                .await?;
            columns.push(Column::new(column.name(), named.get(0), Dialect::Postgres));
        }
        Ok(columns)
    })?;
    Ok((columns, Box::new(Reading(postgres, query))))
}

impl Reader for Reading {
    fn read(&mut self, each: EachBatch) -> Result<()> {
        // The query may end in a comment.
        let copy = format!("COPY ({}\n) TO STDOUT", self.1);
        self.0.run(async |client| {
            let (mut rows, mut batch) = (pin!(client.copy_out(&copy).await?), Vec::new());
            // Each message is one row.
            while let Some(row) = rows.next().await {
                batch.extend_from_slice(&row?);
                if batch.len() >= BATCH_BYTES
                    && let Err(error) =
                        each(std::mem::replace(&mut batch, Vec::with_capacity(BATCH_BYTES + 4_096)))
                {
                    return Ok(Err(error));
                }
            }
            Ok(if batch.is_empty() { Ok(()) } else { each(batch) })
        })?
    }
}

type Sink = Pin<Box<CopyInSink<Bytes>>>;

struct Writing {
    /// The `COPY` that is under way, its columns, and how much it has had.
    copy: Option<(Sink, String, usize)>,
    postgres: Postgres,
    table: String,
    /// Its foreign keys are checked when a `COPY` ends, so there must be only one.
    is_one_copy: bool,
    address: Address,
    /// It is asked what some text would become.
    judge: Option<Postgres>,
}

pub(super) fn writer(address: &Address, table: String, is_one_copy: bool) -> Result<Box<dyn Writer>> {
    let postgres = open(address)?;
    postgres.run(async |client| client.batch_execute(&format!("BEGIN; {SETTINGS}")).await)?;
    Ok(Box::new(Writing { copy: None, postgres, table, is_one_copy, address: address.clone(), judge: None }))
}

fn converted(rows: &[u8], columns: &[Pair]) -> Result<Vec<u8>> {
    let mut output = Vec::with_capacity(rows.len());
    for row in cells::rows(rows) {
        for (cell, pair) in cells::split(row).zip(columns) {
            match (!pair.from.passes_to(&pair.to)).then(|| pair.convert(cell)).transpose()? {
                None => output.extend(cell),
                Some(Value::Null) => output.extend(cells::NULL),
                Some(Value::Exact(text) | Value::Text(text)) => cells::write(text.as_bytes(), &mut output),
                Some(Value::Float(float)) => write!(output, "{float:e}").expect("it is in memory"),
                Some(Value::Bytes(bytes)) => cells::write_bytes(&bytes, &mut output),
            }
            output.push(b'\t');
        }
        output.pop();
        output.push(b'\n');
    }
    Ok(output)
}

impl Writing {
    /// Refuses text for a type that is not known here, unless PostgreSQL would give the same text back.
    fn check_others(&mut self, rows: &[u8], columns: &[Pair]) -> Result<()> {
        let is_other =
            |(_, pair): &(usize, &Pair)| pair.to.family == Family::Other && !pair.from.passes_to(&pair.to);
        for (place, pair) in columns.iter().enumerate().filter(is_other) {
            let cells = cells::rows(rows).filter_map(|row| cells::read(cells::split(row).nth(place)?));
            let texts: Vec<String> = cells.map(|text| String::from_utf8_lossy(&text).into()).collect();
            let judge = match &mut self.judge {
                Some(judge) => judge,
                none => none.insert(open(&self.address)?),
            };
            let query = format!(
                "SELECT given FROM unnest($1::text[]) given WHERE format('%s', given::{}) <> given LIMIT 1",
                pair.to.type_name
            );
            let changed = judge.run(async |client| {
                client.batch_execute(&format!("BEGIN; {SETTINGS}")).await?;
                let changed = client.query_typed(&query, &[(&texts, Type::TEXT_ARRAY)]).await;
                client.batch_execute("ROLLBACK").await.and(changed)
            })?;
            changed
                .first()
                .map_or(Ok(()), |row| Err(pair.refuse(row.get::<_, &str>(0).as_bytes(), "exactly")))?;
        }
        Ok(())
    }

    fn move_past(&self, Counted { column, sequence }: &Counted) -> Result<()> {
        let query = format!(
            "SELECT CASE WHEN steps > {DRAWN_STEPS_MAX} THEN setval(seqrelid, (last_value + (steps - (NOT is_called)::int) * seqincrement)::bigint) \
               ELSE (SELECT count(id) FROM (SELECT nextval(seqrelid) FROM generate_series(1, steps)) drawn (id)) END \
             FROM pg_sequence, {sequence}, \
               LATERAL (SELECT CASE WHEN seqincrement > 0 THEN max(value) ELSE min(value) END::bigint FROM \
                 (SELECT {column} FROM {}) own (value) WHERE value BETWEEN seqmin AND seqmax) found (furthest), \
               LATERAL (SELECT floor((furthest::numeric - last_value) / seqincrement) + (NOT is_called)::int) behind (steps) \
             WHERE seqrelid = $1::text::regclass AND steps > 0",
            self.table
        );
        self.postgres
            .run(async |client| client.query_typed(&query, &[(sequence, Type::TEXT)]).await.map(drop))
    }

    fn end_copy(&mut self) -> Result<()> {
        let Some((mut sink, ..)) = self.copy.take() else { return Ok(()) };
        self.postgres.run(async |_| sink.as_mut().finish().await.map(drop))
    }
}

impl Writer for Writing {
    fn write(&mut self, rows: Vec<u8>, columns: &[Pair]) -> Result<()> {
        let rows = if columns.iter().all(|pair| pair.from.passes_to(&pair.to)) {
            rows
        } else {
            converted(&rows, columns)?
        };
        self.check_others(&rows, columns)?;
        let list = column_list(columns, Dialect::Postgres);
        if self
            .copy
            .as_ref()
            .is_some_and(|(_, own, sent)| *own != list || *sent > COPY_BYTES_MAX && !self.is_one_copy)
        {
            self.end_copy()?;
        }
        let (sink, _, sent) = match &mut self.copy {
            Some(copy) => copy,
            none => {
                let copy = format!("COPY {} ({list}) FROM STDIN", self.table);
                none.insert((
                    Box::pin(self.postgres.run(async |client| client.copy_in(&copy).await)?),
                    list,
                    0,
                ))
            }
        };
        *sent += rows.len();
        self.postgres.run(async |_| sink.send(rows.into()).await)
    }

    fn finish(&mut self, sequences: &[Counted]) -> Result<()> {
        self.end_copy()?;
        self.postgres.run(async |client| client.batch_execute("SET CONSTRAINTS ALL IMMEDIATE").await)?;
        sequences.iter().try_for_each(|counted| self.move_past(counted))
    }

    fn commit(&mut self) -> Result<()> {
        self.postgres.run(async |client| client.batch_execute("COMMIT").await)
    }
}
