//! What is known of the database's tables, and keeping that up to date.

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use seqmark_core::{Code, Name, Result, refuse};
use seqmark_formats::sql::AutoIncrement;
use seqmark_formats::sql::forwarding::{Insert, Objects};

use super::Stop;
use super::survey::quoted;
use super::upstream::Upstream;
use crate::mysql::failure::Failure;
use crate::state::State;

/// For so long, changes that do not pass through here may go unnoticed.
const LIFE_MIN: Duration = Duration::from_secs(1);
/// Where reading it is slow, it is kept for so many times as long as that took.
const LIFE_READINGS: u32 = 20;

/// A table whose key is filled.
#[derive(Clone)]
pub(super) struct Table {
    /// Which of the keys it has.
    pub base: usize,
    pub database: String,
    /// With its database, as SQL.
    pub quoted: String,
    /// As SQL.
    pub column: String,
    pub sequence: Name,
    /// The most that its column holds.
    pub key_max: i64,
    pub is_transactional: bool,
    /// The key alone is unique.
    pub is_unique: bool,
    /// No other connection can add rows to it.
    pub is_temporary: bool,
}

/// Something in the database that counts beside Seqmark.
#[derive(PartialEq)]
pub(super) struct Problem {
    /// The key that it takes values of.
    pub base: Option<usize>,
    pub cause: String,
}

#[derive(Default)]
pub(super) struct Schema {
    pub objects: Arc<Objects>,
    pub tables: Vec<Table>,
    pub problems: Vec<Problem>,
    pub is_mariadb: bool,
    pub is_galera: bool,
}

impl Schema {
    /// One that the database does not list is taken for a temporary table.
    pub fn table_of(&self, insert: &Insert) -> Cow<'_, Table> {
        let (base, database) = (insert.base, &insert.database);
        let temporary = || {
            let key = &self.objects.targets[base].key;
            Cow::Owned(Table {
                base,
                database: database.clone(),
                quoted: format!("{}.{}", quoted(database), quoted(key.table())),
                column: quoted(key.column()),
                sequence: key.sequence().clone(),
                key_max: i64::MAX,
                is_transactional: false,
                is_unique: false,
                is_temporary: true,
            })
        };
        let listed = self.tables.iter().find(|table| table.base == base && table.database == *database);
        listed.map_or_else(temporary, Cow::Borrowed)
    }
}

#[derive(Clone)]
struct Reading {
    schema: Arc<Schema>,
    /// How many changes had passed before it began.
    changes: u64,
    ended: Instant,
    life: Duration,
}

/// What all of a door's connections share of it.
#[derive(Default)]
pub(super) struct Knowledge {
    /// A table that is renamed adds one.
    keys: Mutex<Vec<AutoIncrement>>,
    last: Mutex<Option<Reading>>,
    /// Held by whoever is reading it again.
    turn: tokio::sync::Mutex<()>,
    changes: AtomicU64,
    /// The keys of which some row has got a value from elsewhere.
    rivals: Mutex<HashSet<usize>>,
    /// The tables whose rows the sequence has been moved past, as they are quoted.
    caught_up: Mutex<HashSet<String>>,
}

impl Knowledge {
    pub fn of(keys: Vec<AutoIncrement>) -> Knowledge {
        Knowledge { keys: Mutex::new(keys), ..Knowledge::default() }
    }

    pub fn note_change(&self) {
        self.changes.fetch_add(1, SeqCst);
    }

    /// Goes on filling a table under its new name.
    pub fn follow(&self, base: usize, database: &str, table: &str) {
        let mut keys = self.keys.lock();
        if !keys.iter().any(|key| key.is_for(database, table)) {
            let key = keys[base].at(database, table, keys[base].column());
            tracing::warn!(
                "a table was renamed; start the server with --auto-increment {}={} from now on",
                key.key(),
                key.sequence().as_str()
            );
            keys.push(key);
        }
        self.note_change();
    }

    /// Says whether that is news.
    pub fn note_rival(&self, base: usize) -> bool {
        self.rivals.lock().insert(base)
    }

    pub fn has_rival(&self, base: usize) -> bool {
        self.rivals.lock().contains(&base)
    }

    pub fn is_caught_up(&self, table: &Table) -> bool {
        self.caught_up.lock().contains(&table.quoted)
    }

    pub fn note_caught_up(&self, table: &Table) {
        self.caught_up.lock().insert(table.quoted.clone());
    }

    /// The last reading, unless something has changed since, or it has had so many lives.
    fn current(&self, lives: u32) -> Option<Arc<Schema>> {
        let last = self.last.lock();
        let is_current = |last: &&Reading| {
            last.changes == self.changes.load(SeqCst) && last.ended.elapsed() < last.life * lives
        };
        last.as_ref().filter(is_current).map(|last| last.schema.clone())
    }
}

impl Upstream {
    pub(super) async fn schema(&self, state: &Arc<State>) -> Result<Arc<Schema>, Stop> {
        let known = &self.knowledge;
        if let Some(schema) = known.current(1) {
            return Ok(schema);
        }
        let _turn = match (known.turn.try_lock(), known.current(2)) {
            (Ok(turn), _) => turn,
            // While one connection reads it again, the others go on.
            (Err(_), Some(schema)) => return Ok(schema),
            (Err(_), None) => known.turn.lock().await,
        };
        if let Some(schema) = known.current(1) {
            return Ok(schema);
        }
        let (changes, began, keys) = (known.changes.load(SeqCst), Instant::now(), known.keys.lock().clone());
        let schema = Arc::new(Box::pin(self.survey(state, &keys)).await?);
        let life = LIFE_MIN.max(began.elapsed() * LIFE_READINGS);
        let old = known.last.lock().replace(Reading {
            schema: schema.clone(),
            changes,
            ended: Instant::now(),
            life,
        });
        for problem in &schema.problems {
            problem.base.inspect(|base| _ = known.note_rival(*base));
            if old.as_ref().is_none_or(|old| !old.schema.problems.contains(problem)) {
                tracing::error!("{}", problem.cause);
            }
        }
        Ok(schema)
    }

    /// Refuses to start before a database in which keys would repeat, or would not be filled. One that is
    /// down is looked at when it is first used.
    pub async fn check(&self, state: &Arc<State>) -> Result<()> {
        let keys = self.knowledge.keys.lock().clone();
        let schema = match self.survey(state, &keys).await {
            Ok(schema) => schema,
            Err(stop) => {
                tracing::warn!("its tables cannot be checked yet: {}", Failure::from(stop).message);
                return Ok(());
            }
        };
        if let Some(problem) = schema.problems.first() {
            return Err(Code::WouldReissue.error(&problem.cause));
        }
        for target in schema.objects.targets.iter().filter(|target| target.databases.is_empty()) {
            let key = target.key.key();
            if !target.others.is_empty() {
                refuse!(NotFound, "--auto-increment names {key}, and the table has no such column");
            }
            let unnamed = if self.awaits_tables { Vec::new() } else { self.unnamed_tables(&keys).await };
            if !unnamed.is_empty() {
                refuse!(
                    NotFound,
                    "--auto-increment names {key}, and there is no such table, but there is {:.300}; if it has yet to be made, add --await-tables",
                    unnamed.join(", ")
                );
            }
            tracing::warn!("there is no table for --auto-increment {key} yet");
        }
        Ok(())
    }

    /// Those with an AUTO_INCREMENT that is not filled. An application that is being installed has none.
    async fn unnamed_tables(&self, keys: &[AutoIncrement]) -> Vec<String> {
        let query = "SELECT table_schema, table_name, column_name FROM information_schema.columns \
                     WHERE extra LIKE '%auto_increment%' AND table_schema NOT IN ('mysql', 'sys') ORDER BY 1, 2";
        let is_meant = |database: &str| {
            database == self.database() || keys.iter().any(|key| key.database() == Some(database))
        };
        let all: Vec<[String; 3]> = self.texts(query).await.unwrap_or_default();
        let unnamed = all.iter().filter(|[database, table, _]| {
            is_meant(database) && !keys.iter().any(|key| key.is_for(database, table))
        });
        unnamed.map(|[_, table, column]| format!("{table}.{column}")).collect()
    }
}
