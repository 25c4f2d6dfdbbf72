//! Running an INSERT that needs keys.

use seqmark_core::{Block, IdSet};
use seqmark_formats::sql::forwarding::Insert;

use super::outgoing::{Form, InsertId, Outgoing};
use super::relay::Ending;
use super::rivals::{ATTEMPTS_MAX, crowded};
use super::schema::{Schema, Table};
use super::session::Lingering;
use super::statements::refuse;
use super::survey::quoted;
use super::{Forwarder, Stop};
use crate::mysql::drawer::Drawer;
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

/// What one run of an INSERT has shown of its keys.
enum Verdict {
    /// They were right, whether or not it succeeded.
    Stands,
    /// Another connection's row has one.
    Taken,
    /// It needs about so many.
    TooFew(u64),
}

impl<S: Stream> Forwarder<'_, '_, S> {
    pub(super) async fn insert(
        &mut self,
        it: &Inserting<'_>,
        filling: &Filling,
        outgoing: &mut Outgoing<'_>,
    ) -> Result<Ending, Stop> {
        let is_uncounted = matches!(filling, Filling::Uncounted);
        let mut rows = match filling {
            Filling::Forced(rows) => *rows as u64,
            Filling::Written(places) => places.len() as u64,
            Filling::Uncounted => Box::pin(self.guess_rows(it)).await?,
        };
        let could_lose = self.could_lose_a_row(it.table, it.insert).await?;
        for _ in 0..ATTEMPTS_MAX {
            let keys =
                self.free_keys(it.by, it.table, it.insert, rows, it.can_repeat && !is_uncounted).await?;
            let (ending, verdict) = match is_uncounted || could_lose {
                true => Box::pin(self.try_out(it, filling, outgoing, keys, could_lose)).await?,
                false => self.run_with(it, filling, outgoing, keys).await?,
            };
            match verdict {
                Verdict::Stands => return Ok(ending),
                // It may have been a key that the statement gave itself, and then it would only fail again.
                Verdict::Taken
                    if matches!((filling, &ending), (Filling::Forced(_), Ending::Failed(_)))
                        && !it.is_all_new =>
                {
                    return self.catch_up_after(it.by, it.schema, it.table.base).await.map(|()| ending);
                }
                Verdict::Taken => Box::pin(self.make_way(it.by, it.table)).await?,
                Verdict::TooFew(needed) if it.can_repeat => rows = needed.saturating_add(needed / 8),
                Verdict::TooFew(_) => {
                    return refuse(&format!(
                        "this INSERT has more than {rows} rows and cannot be run twice, so it was undone; split it"
                    ));
                }
            }
            if !it.can_repeat {
                break;
            }
        }
        Err(crowded(it.table))
    }

    /// How many keys to draw first for rows that cannot be counted.
    async fn guess_rows(&mut self, it: &Inserting<'_>) -> Result<u64, Stop> {
        let table = it.table;
        if !table.is_transactional {
            return refuse(&format!(
                "the rows of this INSERT cannot be counted, and {} cannot undo them; make it InnoDB",
                table.quoted
            ));
        }
        let is_timed = self.keys.described(it.by, &table.sequence).await?.definition.kind.is_timed();
        let is_ample = self.has_ample_ids(it.by, table).await?;
        Ok(FIRST_GUESSES[usize::from(is_ample) + usize::from(is_ample && !is_timed && !it.can_repeat)])
    }

    /// Runs it once, and undoes it unless it stands.
    async fn try_out(
        &mut self,
        it: &Inserting<'_>,
        filling: &Filling,
        outgoing: &mut Outgoing<'_>,
        keys: Block,
        could_lose: bool,
    ) -> Result<(Ending, Verdict), Stop> {
        let (trial, owed_last_id) = (self.begin_trial().await?, self.session.owed_last_id);
        let (mut ending, mut verdict) =
            self.run_with(it, filling, outgoing, keys).await.map_err(Stop::fatal)?;
        let used = match (&ending, filling) {
            (Ending::Failed(_) | Ending::Cut, _) => 0,
            (Ending::Done(done), Filling::Uncounted) => done.rows().min(keys.count()),
            _ => keys.count(),
        };
        if could_lose && used > 0 && matches!(verdict, Verdict::Stands) {
            let used = Block::new(keys.first(), keys.step(), used).unwrap_or(keys);
            match self.has_met_a_rival(it.table, used).await {
                Ok(false) => {}
                Ok(true) => verdict = Verdict::Taken,
                Err(stop) => return self.undo(trial).await.and(Err(stop)),
            }
        }
        if matches!(verdict, Verdict::Stands) {
            self.keep(trial, &mut ending, it.schema.is_mariadb).await?;
        } else {
            self.session.owed_last_id = owed_last_id;
            self.undo(trial).await?;
        }
        Ok((ending, verdict))
    }

    /// Runs it once, and reads from its reply whether the keys were right.
    async fn run_with(
        &mut self,
        it: &Inserting<'_>,
        filling: &Filling,
        outgoing: &mut Outgoing<'_>,
        keys: Block,
    ) -> Result<(Ending, Verdict), Stop> {
        let ending = match filling {
            Filling::Written(places) => {
                places.iter().zip(keys).for_each(|(place, key)| outgoing.values[*place] = Some(key));
                self.send_written(it, outgoing, keys).await?
            }
            _ => self.send_forced(it, outgoing, keys).await?,
        };
        let verdict = match (&ending, filling) {
            (Ending::Done(done), Filling::Uncounted) => {
                let has_used_keys = it.is_all_new || done.last_insert_id == keys.first().unsigned_abs();
                (has_used_keys && done.rows() > keys.count()).then(|| Verdict::TooFew(done.rows()))
            }
            (Ending::Failed(failure), Filling::Uncounted) if it.is_all_new => {
                let onwards = IdSet::stepping(keys.first(), keys.step(), i64::MAX);
                let clash = self.clash(it.table, failure, &onwards).await?;
                clash.map(|_| Verdict::TooFew(keys.count().saturating_mul(2)))
            }
            (Ending::Failed(failure), Filling::Forced(_) | Filling::Written(_)) if it.can_repeat => {
                self.clash(it.table, failure, &keys.into()).await?.map(|_| Verdict::Taken)
            }
            _ => None,
        };
        Ok((ending, verdict.unwrap_or(Verdict::Stands)))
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
}
