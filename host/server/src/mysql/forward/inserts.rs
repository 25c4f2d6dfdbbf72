//! Running an INSERT that needs keys.

use seqmark_core::{Block, IdSet};
use seqmark_formats::sql::forwarding::Insert;

use super::keys::Drawer;
use super::outgoing::{Form, InsertId, Outgoing};
use super::relay::{Ending, committed};
use super::rivals::{ATTEMPTS_MAX, crowded};
use super::schema::{Schema, Table};
use super::session::Lingering;
use super::statements::refuse;
use super::survey::quoted;
use super::{Forwarder, Stop};
use crate::mysql::packets::Stream;

/// How many keys are first drawn for rows that cannot be counted: in a narrow column, in a wide one, and in a
/// wide one for a statement that cannot be run again.
const FIRST_GUESSES: [u64; 3] = [32, 1_000, 1_000_000];

/// How one run of an INSERT gets its keys.
pub(super) enum Filling {
    /// By `insert_id`, for at most so many rows.
    Forced(usize),
    /// The same, for any number.
    Uncounted,
    /// In these places of its plan.
    Written(Vec<usize>),
}

pub(super) struct Inserting<'a> {
    pub by: Drawer<'a>,
    pub schema: &'a Schema,
    pub table: &'a Table,
    pub insert: &'a Insert,
    /// As the plan's, for this run's parameters.
    pub is_all_new: bool,
    pub can_repeat: bool,
}

impl<S: Stream> Forwarder<'_, '_, S> {
    pub(super) async fn insert(
        &mut self,
        it: &Inserting<'_>,
        filling: &Filling,
        outgoing: &mut Outgoing<'_>,
    ) -> Result<Ending, Stop> {
        let rows = match filling {
            Filling::Forced(rows) => *rows,
            Filling::Written(places) => places.len(),
            Filling::Uncounted => return Box::pin(self.insert_uncounted(it, outgoing)).await,
        };
        for _ in 0..ATTEMPTS_MAX {
            let keys = self.free_keys(it.by, it.table, it.insert, rows as u64, it.can_repeat).await?;
            let ending = match filling {
                Filling::Written(places) => {
                    places.iter().zip(keys).for_each(|(place, key)| outgoing.values[*place] = Some(key));
                    self.send_written(it, outgoing, keys).await?
                }
                _ => self.send_forced(it, outgoing, keys).await?,
            };
            match &ending {
                Ending::Failed(failure)
                    if it.can_repeat && self.clash(it.table, failure, &keys.into()).await?.is_some() => {}
                _ => return Ok(ending),
            }
            // It may have been a key that the statement gave itself, and then it would only fail again.
            if !it.is_all_new && matches!(filling, Filling::Forced(_)) {
                return self.catch_up_after(it.by, it.schema, it.table.base).await.map(|()| ending);
            }
            Box::pin(self.make_way(it.by, it.table)).await?;
        }
        Err(crowded(it.table))
    }

    /// The database does all its own bookkeeping.
    async fn send_forced(
        &mut self,
        it: &Inserting<'_>,
        outgoing: &Outgoing<'_>,
        keys: Block,
    ) -> Result<Ending, Stop> {
        let is_prefixed = it.schema.is_mariadb && matches!(outgoing.form, Form::Text(_));
        let insert_id =
            if is_prefixed { InsertId::Prefixed(keys.first()) } else { InsertId::Set(keys.first()) };
        let ending = self.send(outgoing, Some(insert_id)).await?;
        let mut is_taken = false;
        if let Ending::Done(done) = &ending
            && it.is_all_new
            && done.affected_rows > 0
        {
            is_taken = done.last_insert_id == keys.first().unsigned_abs();
            if !is_taken && !it.insert.may_skip_rows {
                // A trigger has chosen the key, or one has just been made that takes it.
                self.upstream.knowledge.note_change();
                self.catch_up_after(it.by, it.schema, it.table.base).await?;
            }
        }
        if !is_prefixed && !is_taken {
            let database = self.session.spent_in.clone().unwrap_or_else(|| quoted(&it.table.database));
            self.session.lingering =
                Some(if it.schema.is_mariadb { Lingering::InMariadb } else { Lingering::InMysql(database) });
        }
        Ok(ending)
    }

    /// To the database these keys are the client's own, so it is told afterwards which was generated first.
    async fn send_written(
        &mut self,
        it: &Inserting<'_>,
        outgoing: &Outgoing<'_>,
        keys: Block,
    ) -> Result<Ending, Stop> {
        let mut ending = self.send(outgoing, None).await?;
        let first = match &ending {
            Ending::Failed(_) | Ending::Cut => None,
            Ending::Done(done) if done.affected_rows == 0 => None,
            _ if it.insert.may_skip_rows => self.find_key_after(it.table, &keys.into()).await?,
            _ => Some(keys.first()),
        };
        // Where every new row was skipped, the database would name the last one's key, which no row has.
        if let Ending::Done(done) = &mut ending
            && (first.is_some() || IdSet::from(keys).contains(done.last_insert_id.cast_signed()))
        {
            done.last_insert_id = first.map_or(0, i64::unsigned_abs);
        }
        self.session.owed_last_id = first.or(self.session.owed_last_id);
        Ok(ending)
    }

    /// Runs it where it can be undone. If it had more rows than keys were drawn, it is, and runs again.
    async fn insert_uncounted(
        &mut self,
        it: &Inserting<'_>,
        outgoing: &Outgoing<'_>,
    ) -> Result<Ending, Stop> {
        let table = it.table;
        if !table.is_transactional {
            return refuse(&format!(
                "the rows of this INSERT cannot be counted, and {} cannot undo them; make it InnoDB",
                table.quoted
            ));
        }
        let status = self.ask(b"DO 0").await?.status;
        let is_alone = status == committed(status);
        let [begin, undo] = match is_alone {
            true => ["SET autocommit = 0", "ROLLBACK AND NO CHAIN NO RELEASE"],
            false => ["SAVEPOINT seqmark", "ROLLBACK TO SAVEPOINT seqmark"],
        };
        let is_timed = self.keys.described(it.by, &table.sequence).await?.definition.kind.is_timed();
        let is_ample = self.has_ample_ids(it.by, table).await?;
        let mut rows =
            FIRST_GUESSES[usize::from(is_ample) + usize::from(is_ample && !is_timed && !it.can_repeat)];
        for _ in 0..ATTEMPTS_MAX {
            let keys = self.free_keys(it.by, table, it.insert, rows, false).await?;
            self.ask(begin.as_bytes()).await?;
            let mut ending = self.send_forced(it, outgoing, keys).await.map_err(Stop::fatal)?;
            let needed = match &ending {
                Ending::Done(done) if it.is_all_new || done.last_insert_id == keys.first().unsigned_abs() => {
                    Some(done.rows()).filter(|needed| *needed > rows)
                }
                Ending::Failed(failure) if it.is_all_new => {
                    let onwards = IdSet::stepping(keys.first(), keys.step(), i64::MAX);
                    self.clash(table, failure, &onwards)
                        .await
                        .map_err(Stop::fatal)?
                        .map(|_| rows.saturating_mul(2))
                }
                _ => None,
            };
            if needed.is_some() {
                self.ask(undo.as_bytes()).await.map_err(Stop::fatal)?;
            }
            if is_alone {
                if !it.schema.is_mariadb {
                    self.keep_warnings().await?;
                }
                self.ask(b"SET autocommit = 1").await.map_err(Stop::fatal)?;
                if let Ending::Done(done) = &mut ending {
                    done.status = committed(done.status);
                }
            }
            match needed {
                None => return Ok(ending),
                Some(needed) if it.can_repeat => rows = needed.saturating_add(needed / 8),
                Some(_) => {
                    return refuse(&format!(
                        "this INSERT has more than {rows} rows and cannot be run twice, so it was undone; split it"
                    ));
                }
            }
        }
        Err(crowded(table))
    }
}
