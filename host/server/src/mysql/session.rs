//! What each statement does, and what a connection remembers.

use seqmark_api::routes::Needs;
use std::collections::HashMap;
use std::sync::Arc;

use mysql_common::Value;
use mysql_common::constants::ColumnType::*;
use mysql_common::constants::StatusFlags;
use seqmark_core::{
    Admin, Ask, Block, BlockSize, Change, Count, MILLISECOND_IDS, Name, Purpose, Result, Sequence, refuse,
};
use seqmark_formats::sql::{Expression, Query, Statement};

use super::drawer::Drawer;
use super::reply::{Heading, Table};
use super::{spelling, variables};
use crate::access::{Caller, Visitor};
use crate::state::State;
use seqmark_records::Draw;

/// What a Mycat node gets from a sequence with `auto` blocks.
const MYCAT_INCREMENT_DEFAULT: u64 = 1_000;
/// As in MySQL. A reply can have the name in each of its columns.
const DATABASE_CHARS_MAX: usize = 64;

#[derive(Default)]
pub(super) struct Session {
    database: Option<String>,
    connection: u32,
    /// It changes nothing, as a draw is never rolled back, but drivers read it back.
    autocommit: bool,
    /// So does this.
    is_in_transaction: bool,
    /// By key.
    previous: HashMap<Box<str>, i64>,
    last_insert_id: i64,
}

pub(super) fn headings(statement: &Statement) -> Vec<Heading<'_>> {
    let kind = |expression: &Expression| match expression {
        Expression::Variable(name) => match variables::value(name, true) {
            Some(Value::Int(_)) => MYSQL_TYPE_LONGLONG,
            Some(Value::Date(..)) => MYSQL_TYPE_DATETIME,
            Some(Value::Time(..)) => MYSQL_TYPE_TIME,
            _ => MYSQL_TYPE_VAR_STRING,
        },
        Expression::Next(_) | Expression::NextMany(..) | Expression::Previous(_) => MYSQL_TYPE_LONGLONG,
        Expression::LastInsertId | Expression::ConnectionId | Expression::Integer(_) => MYSQL_TYPE_LONGLONG,
        _ => MYSQL_TYPE_VAR_STRING,
    };
    match statement {
        Statement::Select(columns) => {
            columns.iter().map(|column| (&*column.label, kind(&column.expression))).collect()
        }
        Statement::Nothing(_) => Vec::new(),
        Statement::ShowVariables(_) | Statement::ShowNone => {
            ["Variable_name", "Value"].map(|label| (label, MYSQL_TYPE_VAR_STRING)).into()
        }
    }
}

impl Session {
    pub fn new(connection: u32) -> Session {
        Session { connection, autocommit: true, ..Session::default() }
    }

    pub fn reset(&mut self) {
        *self = Session { database: self.database.take(), ..Session::new(self.connection) };
    }

    pub fn choose_database(&mut self, name: &[u8]) -> Result<()> {
        let name = String::from_utf8_lossy(name);
        if name.chars().nth(DATABASE_CHARS_MAX).is_some() {
            refuse!(Invalid, "a database's name has {DATABASE_CHARS_MAX} characters at most");
        }
        self.database = Some(name.into_owned()).filter(|name| !name.is_empty());
        Ok(())
    }

    pub fn status(&self, is_more: bool) -> StatusFlags {
        let mut status = StatusFlags::empty();
        status.set(StatusFlags::SERVER_STATUS_AUTOCOMMIT, self.autocommit);
        status.set(StatusFlags::SERVER_STATUS_IN_TRANS, self.is_in_transaction);
        status.set(StatusFlags::SERVER_MORE_RESULTS_EXISTS, is_more);
        status
    }

    pub async fn run<'a>(
        &mut self,
        state: &Arc<State>,
        caller: &Visitor,
        Query { statement, database, is_in_transaction, .. }: &'a Query,
    ) -> Result<Option<Table<'a>>> {
        database.iter().try_for_each(|database| self.choose_database(database.as_bytes()))?;
        let rows = match statement {
            Statement::Nothing(autocommit) => {
                let commits = *autocommit == Some(true) && !self.autocommit;
                self.is_in_transaction = is_in_transaction.unwrap_or(self.is_in_transaction && !commits);
                self.autocommit = autocommit.unwrap_or(self.autocommit);
                return Ok(None);
            }
            Statement::ShowNone => Vec::new(),
            Statement::ShowVariables(patterns) => variables::rows(patterns, self.autocommit),
            Statement::Select(columns) => {
                let mut row = Vec::with_capacity(columns.len());
                for column in columns {
                    row.push(self.evaluate(state, caller, &column.expression).await?);
                }
                vec![row]
            }
        };
        Ok(Some(Table { headings: headings(statement), rows }))
    }

    async fn evaluate(
        &mut self,
        state: &Arc<State>,
        caller: &Visitor,
        expression: &Expression,
    ) -> Result<Value> {
        Ok(match expression {
            Expression::Next(name) => {
                self.draw(state, caller, name, Draw::one(Purpose::Ids)).await?.first().into()
            }
            Expression::NextMany(name, count) => {
                self.draw(state, caller, name, consecutive(*count)).await?.first().into()
            }
            Expression::Previous(name) => match self.previous.get(name.key()) {
                Some(id) => id.into(),
                None => describe(state, caller, name).await.map(|_| Value::NULL)?,
            },
            Expression::LastInsertId => self.last_insert_id.into(),
            Expression::MycatNext(name) => {
                self.mycat_next(state, caller, &spelling::of_mycat(state, caller, name).await?).await?
            }
            Expression::MycatCurrent(name) => mycat_current(
                &describe(state, caller, &spelling::of_mycat(state, caller, name).await?).await?,
            )?,
            Expression::MycatSet(name, value) => {
                caller.has(Needs::Admin)?;
                let (caller, name, change) =
                    (caller.clone(), spelling::of_mycat(state, caller, name).await?, Change::past_id(*value));
                mycat_current(
                    &state.blocking(move |state| state.change(&caller, &name, &change)).await?.sequence,
                )?
            }
            Expression::Variable(name) if ["last_insert_id", "identity"].contains(&name.as_str()) => {
                self.last_insert_id.into()
            }
            Expression::Variable(name) => variables::value(name, self.autocommit).unwrap_or(Value::NULL),
            Expression::User => format!("{}@%", caller.actor).into(),
            Expression::Database => self.database.clone().into(),
            Expression::ConnectionId => i64::from(self.connection).into(),
            Expression::Integer(number) => number.into(),
            Expression::Text(text) => text.into(),
        })
    }

    async fn draw(&mut self, state: &Arc<State>, caller: &Visitor, name: &Name, draw: Draw) -> Result<Block> {
        let by = Drawer { state, caller };
        if !self.previous.contains_key(name.key()) {
            by.check_spelling(name, self.database.as_deref()).await?;
        }
        let block = by.draw(name, draw).await?;
        match self.previous.get_mut(name.key()) {
            Some(previous) => *previous = block.last(),
            None => drop(self.previous.insert(name.key().into(), block.last())),
        }
        self.last_insert_id = block.first();
        Ok(block)
    }

    async fn mycat_next(&mut self, state: &Arc<State>, caller: &Visitor, name: &Name) -> Result<Value> {
        // If it cannot be described, the draw will say why, or create it.
        let count = describe(state, caller, name)
            .await
            .map_or(Count::nearest(MYCAT_INCREMENT_DEFAULT), |sequence| mycat_increment(&sequence));
        let mut block = self.draw(state, caller, name, consecutive(count)).await?;
        // Newer nodes take 0 for a failure, so that block is a gap.
        if block.first() == 0 {
            block = self.draw(state, caller, name, consecutive(count)).await?;
        }
        mycat_reply(name, block.first(), count)
    }
}

/// The reply has only the first ID, and the caller counts up by 1.
fn consecutive(count: Count) -> Draw {
    Draw::from(Ask::Exactly(count)).consecutive()
}

async fn describe(state: &Arc<State>, caller: &Caller, name: &Name) -> Result<Sequence> {
    caller.may_read(name)?;
    let name = name.clone();
    state.blocking(move |state| state.database.describe(&name)).await
}

fn mycat_increment(sequence: &Sequence) -> Count {
    let most = if sequence.kind().is_timed() { MILLISECOND_IDS } else { i32::MAX.unsigned_abs().into() };
    match sequence.definition.block_size {
        BlockSize::Auto => Count::nearest(MYCAT_INCREMENT_DEFAULT),
        BlockSize::Fixed(size) => size.min(Count::nearest(most)),
    }
}

fn mycat_current(sequence: &Sequence) -> Result<Value> {
    mycat_reply(&sequence.name, sequence.tidemark.or(sequence.next).unwrap_or(0), mycat_increment(sequence))
}

fn mycat_reply(name: &Name, value: i64, increment: Count) -> Result<Value> {
    if value == 0 {
        refuse!(Invalid, "{name} is at 0, which Mycat cannot tell from a failure");
    }
    Ok(format!("{value},{}", increment.get()).into())
}
