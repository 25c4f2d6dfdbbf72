//! Keeping a table's new keys clear of rows that got theirs elsewhere.
//!
//! A row that the door does not fill gets the key after the table's highest, which is just the one that Seqmark
//! would give next. A plain INSERT then fails, and is run again. Any other could lose a row, so it is committed
//! only if it has not. Once such a row has been seen, spare IDs follow each INSERT's keys, for those rows to take.

use seqmark_core::{Block, Code, IdSet};
use seqmark_formats::sql::forwarding::Insert;

use super::inspector::Sight;
use super::schema::{Schema, Table};
use super::{Forwarder, Stop};
use crate::mysql::drawer::Drawer;
use crate::mysql::failure::Failure;
use crate::mysql::packets::Stream;

const SPARE_IDS: u64 = 1_000;
/// A column and its sequence can spare IDs if they have so many left.
const AMPLE_IDS: u64 = 1 << 44;
pub(super) const ATTEMPTS_MAX: usize = 20;
const DUPLICATE_KEY: u16 = 1062;
const NOT_LOCKED: u16 = 1100;

pub(super) fn crowded(table: &Table) -> Stop {
    Code::Unavailable
        .error(format!(
            "other connections keep taking the keys that were drawn for {}; try again",
            table.quoted
        ))
        .into()
}

/// A query for the highest or the lowest of some keys that a row has.
fn key_query(table: &Table, keys: &IdSet, is_lowest: bool) -> String {
    let (Table { column, quoted, .. }, IdSet { range, divisor, remainders, .. }) = (table, keys);
    let (lowest, highest) = (*range.start().max(&1), range.end());
    let mut query = format!("SELECT {column} FROM {quoted} WHERE {column} BETWEEN {lowest} AND {highest}");
    if *divisor > 1 {
        query +=
            &format!(" AND {column} % {divisor} BETWEEN {} AND {}", remainders.start(), remainders.end());
    }
    query + if is_lowest { " ORDER BY 1 LIMIT 1" } else { " ORDER BY 1 DESC LIMIT 1" }
}

impl<S: Stream> Forwarder<'_, '_, S> {
    /// Whether a statement must be tried, since it would lose a row that another connection gave one of its keys.
    pub(super) async fn could_lose_a_row(&mut self, table: &Table, insert: &Insert) -> Result<bool, Stop> {
        if !insert.may_lose_rows || table.is_temporary {
            return Ok(false);
        } else if self.session.has_locked_tables {
            // Those keep all others out. They can end unseen, so the database is asked for a name that none has.
            match self
                .ask(format!("DO (SELECT 1 FROM {} seqmark_probe LIMIT 0)", table.quoted).as_bytes())
                .await
            {
                Err(Stop::Refused(Failure { number: NOT_LOCKED, .. })) => return Ok(false),
                answer => self.session.has_locked_tables = answer.map(|_| false)?,
            }
        }
        if table.is_transactional {
            return Ok(true);
        }
        let name = &table.quoted;
        let cause = format!(
            "this statement could overwrite or lose another connection's row, and {name} cannot undo it; \
             run: ALTER TABLE {name} ENGINE = InnoDB"
        );
        Err(Code::WouldReissue.error(cause).into())
    }

    /// Whether a statement that is being tried has met another connection's row. It had to wait for that row to be
    /// committed, and others see the row until the statement itself is. So this misses none.
    pub(super) async fn has_met_a_rival(&mut self, table: &Table, keys: Block) -> Result<bool, Stop> {
        let rows = self.upstream.inspect(Sight::Committed, &key_query(table, &keys.into(), true)).await?;
        Ok(!rows.is_empty())
    }

    /// The highest or the lowest of some keys that a row has, even one that is not committed.
    async fn find_key(&mut self, table: &Table, keys: &IdSet, is_lowest: bool) -> Result<Option<i64>, Stop> {
        let query = key_query(table, keys, is_lowest);
        let apart = match self.session.has_locked_tables {
            true => None,
            false => self.upstream.inspect(Sight::Written, &query).await.ok(),
        };
        let rows = match apart {
            Some(rows) => rows,
            None => self.ask(query.as_bytes()).await?.rows,
        };
        Ok(String::from_utf8_lossy(&rows.concat().concat()).parse().ok())
    }

    /// The lowest, for a statement that has been run. Its own result must stand, even if the table cannot be read.
    pub(super) async fn find_key_after(&mut self, table: &Table, keys: &IdSet) -> Result<Option<i64>, Stop> {
        match self.find_key(table, keys, true).await {
            Err(Stop::Refused(_)) => Ok(None),
            found => found,
        }
    }

    /// Moves a table's sequence past its rows.
    async fn catch_up(&mut self, by: Drawer<'_>, table: &Table) -> Result<(), Stop> {
        if let Some((ahead, descends)) = self.keys.ahead(by, &table.sequence).await?
            && let Some(key) = self.find_key(table, &ahead, descends).await?
        {
            self.keys.pass(by, &table.sequence, &[key], true).await?;
        }
        self.upstream.knowledge.note_caught_up(table);
        Ok(())
    }

    /// The same for every table of a key, after a statement that has succeeded and so cannot be refused.
    pub(super) async fn catch_up_after(
        &mut self,
        by: Drawer<'_>,
        schema: &Schema,
        base: usize,
    ) -> Result<(), Stop> {
        for table in schema.tables.iter().filter(|table| table.base == base) {
            match self.catch_up(by, table).await {
                Err(Stop::Refused(failure)) => {
                    tracing::warn!(table = table.quoted, "its sequence may be behind it: {}", failure.message)
                }
                other => other?,
            }
        }
        Ok(())
    }

    pub(super) async fn has_ample_ids(&mut self, by: Drawer<'_>, table: &Table) -> Result<bool, Stop> {
        let sequence = self.keys.described(by, &table.sequence).await?;
        let end = table.key_max.min(sequence.definition.max);
        Ok(!sequence.kind().is_scattered()
            && sequence.next.is_some_and(|next| next < end && end.abs_diff(next) > AMPLE_IDS))
    }

    /// Gets out of the way of whoever has taken one of our keys.
    pub(super) async fn make_way(&mut self, by: Drawer<'_>, table: &Table) -> Result<(), Stop> {
        if self.upstream.knowledge.note_rival(table.base) {
            tracing::warn!(
                table = table.quoted,
                "a row got a key that Seqmark held, so something inserts without passing through here; take AUTO_INCREMENT off the column to stop it"
            );
        }
        self.catch_up(by, table).await?;
        if self.has_ample_ids(by, table).await? {
            self.keys.for_rows(by, &table.sequence, 1, SPARE_IDS).await?;
        }
        Ok(())
    }

    /// Keys for some rows. Unless a clash would only be an error that can be put right, no row has any of them.
    pub(super) async fn free_keys(
        &mut self,
        by: Drawer<'_>,
        table: &Table,
        insert: &Insert,
        rows: u64,
        can_repeat: bool,
    ) -> Result<Block, Stop> {
        if table.is_temporary {
            return Ok(self.keys.for_rows(by, &table.sequence, rows, 0).await?);
        } else if !self.upstream.knowledge.is_caught_up(table) {
            match self.catch_up(by, table).await {
                // Its user may only insert.
                Err(Stop::Refused(Failure { number: 1142 | 1143, .. })) => {
                    self.upstream.knowledge.note_caught_up(table)
                }
                other => other?,
            }
        }
        let must_look = insert.may_lose_rows || !(can_repeat && table.is_transactional && table.is_unique);
        for _ in 0..ATTEMPTS_MAX {
            let has_spare =
                self.upstream.knowledge.has_rival(table.base) && self.has_ample_ids(by, table).await?;
            let keys =
                self.keys.for_rows(by, &table.sequence, rows, if has_spare { SPARE_IDS } else { 0 }).await?;
            if !must_look || self.find_key(table, &keys.into(), true).await?.is_none() {
                return Ok(keys);
            }
            self.make_way(by, table).await?;
        }
        Err(crowded(table))
    }

    /// The key that a statement has failed on, if it is one of these and some row has it.
    pub(super) async fn clash(
        &mut self,
        table: &Table,
        failure: &[u8],
        keys: &IdSet,
    ) -> Result<Option<i64>, Stop> {
        let Failure { number, message, .. } = Failure::read(failure);
        // The message is in the server's language.
        let mut named = message.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse().ok());
        match named
            .find(|key| keys.contains(*key))
            .filter(|_| number == DUPLICATE_KEY && table.is_transactional)
        {
            Some(key) => self.find_key_after(table, &IdSet::stepping(key, 1, key)).await,
            None => Ok(None),
        }
    }
}
