//! Statements on their way to the database: planning them, drawing their IDs and passing on their results.

use super::relay::{Done, Ending};
use super::{Forwarder, Stop};
use crate::access::Visitor;
use crate::mysql::failure::Failure;
use crate::mysql::packets::Stream;
use mysql_common::constants::Command;
use seqmark_core::{Block, Code};
use seqmark_formats::sql::forwarding::{Insert, Place, Plan, Planning, keeps_settings};

/// As bytes, and with a limit, so that the connection's own settings change nothing.
const SETTINGS: &[u8] = b"SELECT CAST(@@sql_mode AS BINARY), CAST(@@character_set_client AS BINARY), \
    CAST(DATABASE() AS BINARY), CAST(@@auto_increment_increment AS BINARY) LIMIT 1";

/// Whether a statement only asks how the one before it went, which one of ours in between would spoil.
pub(super) fn looks_back(text: &[u8]) -> bool {
    let head = String::from_utf8_lossy(&text[..text.len().min(100)]).to_lowercase();
    let asks = ["show warnings", "show errors", "show count", "row_count", "warning_count"]
        .iter()
        .any(|sign| head.contains(sign));
    asks && text.len() <= 100 && !head.contains("insert") && !head.contains("identity")
}

pub(super) fn refuse<T>(cause: &str) -> Result<T, Stop> {
    Err(Code::Invalid.error(cause).into())
}

impl<S: Stream> Forwarder<'_, '_, S> {
    /// Reads the first statement of some text.
    pub(super) async fn plan(&mut self, text: &[u8]) -> Result<Plan, Stop> {
        if !self.knows_settings {
            let row = self.ask(SETTINGS).await?.concat();
            let [mode, character_set, database, increment] = &row[..] else {
                return refuse("the database does not tell its settings");
            };
            self.filler.set_session(mode, character_set, database);
            self.keys.database =
                Some(String::from_utf8_lossy(database).into_owned()).filter(|name| !name.is_empty());
            self.keys.increment = String::from_utf8_lossy(increment).parse().unwrap_or(1);
            self.knows_settings = true;
        }
        let mut columns: Option<Vec<_>> = None;
        loop {
            match self.filler.read(text, columns.as_deref()) {
                Ok(Planning::Planned(plan)) => return Ok(plan),
                // Asked each time, since anyone may alter the table.
                Ok(Planning::NeedsColumns(table)) => {
                    let listed = self.ask(&[b"SHOW COLUMNS FROM ", &table[..]].concat()).await?;
                    let is_visible = |row: &Vec<Vec<u8>>| {
                        !String::from_utf8_lossy(&row[row.len() - 1]).contains("INVISIBLE")
                    };
                    columns = Some(
                        listed.into_iter().filter(is_visible).map(|mut row| row.swap_remove(0)).collect(),
                    );
                }
                Ok(_) => return refuse("the statement cannot be read"),
                Err(error) => {
                    return Err(Stop::Refused(Failure::unanswerable(Code::Other.error(error.message))));
                }
            }
        }
    }

    pub(super) async fn tell_last_id(&mut self) -> Result<(), Stop> {
        let Some(id) = self.owed_last_id.take() else { return Ok(()) };
        self.ask(format!("DO LAST_INSERT_ID({id})").as_bytes()).await.map(drop)
    }

    /// The value of each place that is ours, and the new keys. A key that the client has left NULL is ours.
    pub(super) async fn values(
        &mut self,
        caller: &Visitor,
        plan: &Plan,
        is_left: impl Fn(usize) -> bool,
    ) -> Result<(Vec<Option<i64>>, Option<Block>), Stop> {
        let state = self.client.state;
        let is_key = |place: usize| plan.places[place] == Place::Key || is_left(place);
        let count = (0..plan.places.len()).filter(|place| is_key(*place)).count();
        let keys = match plan.inserted.as_ref().filter(|_| count > 0) {
            Some(inserted) => Some(self.keys.for_rows(state, caller, inserted, count).await?),
            None => None,
        };
        let (mut values, mut unused) = (Vec::with_capacity(plan.places.len()), keys.into_iter().flatten());
        for (index, place) in plan.places.iter().enumerate() {
            values.push(match place {
                _ if is_key(index) => unused.next(),
                Place::Next(name) => Some(self.keys.next(state, caller, name).await?),
                Place::Previous(name) => self.keys.previous(name),
                Place::Connection(id) => {
                    let own =
                        u32::try_from(*id).ok().and_then(|id| self.upstream.ids.lock().get(&id).copied());
                    own.map(i64::from).or(Some(*id))
                }
                _ => None,
            });
        }
        Ok((values, keys))
    }

    /// Passes on the results of what has been sent, and says whether it succeeded.
    pub(super) async fn finish(
        &mut self,
        filled: Option<(&Insert, Block)>,
        is_more: bool,
    ) -> Result<bool, Stop> {
        let untold = filled.filter(|(inserted, _)| !inserted.tells_first_key);
        match self.pass_results(is_more).await? {
            Ending::Failed => return Ok(false),
            Ending::Rows => self.owed_last_id = untold.map(|(_, keys)| keys.first()).or(self.owed_last_id),
            Ending::Done(mut done) => {
                if let Some((inserted, keys)) = untold
                    && let Some(first) = self.first_inserted(inserted, keys, &done).await?
                {
                    (done.last_insert_id, self.owed_last_id) = (first.unsigned_abs(), Some(first));
                }
                self.pass_done(&done, is_more);
            }
        }
        Ok(true)
    }

    /// The first of some keys that a row has got.
    async fn first_inserted(
        &mut self,
        inserted: &Insert,
        keys: Block,
        done: &Done,
    ) -> Result<Option<i64>, Stop> {
        let (first, last) = (keys.first(), keys.last());
        let is_ours = done.last_insert_id == first.unsigned_abs();
        if !inserted.may_skip_rows || (is_ours && keys.count() == 1) || done.has_no_duplicates() {
            return Ok(Some(first));
        } else if done.affected_rows == 0
            || (keys.count() == 1 && done.is_of_one_row() && done.affected_rows == 2)
        {
            return Ok(None);
        }
        // Only the table knows. Without the right to read it, the database's own answer stands.
        let column = &inserted.column;
        let rows = format!(" WHERE {column} BETWEEN {first} AND {last} LIMIT 1");
        match self
            .ask(
                &[format!("SELECT MIN({column}) FROM ").as_bytes(), &inserted.table, rows.as_bytes()]
                    .concat(),
            )
            .await
        {
            Ok(found) => Ok(String::from_utf8_lossy(&found.concat().concat()).parse().ok()),
            Err(Stop::Refused(Failure { number: 1142 | 1143, .. })) => Ok(None),
            Err(stop) => Err(stop),
        }
    }

    /// One statement at a time, since each can change how the next is read.
    pub(super) async fn query(&mut self, caller: &Visitor, mut text: &[u8]) -> Result<(), Stop> {
        let is_concerned = self.filler.may_need_filling(text);
        loop {
            let plan = if is_concerned { self.plan(text).await? } else { Plan::default() };
            let is_more = is_concerned
                && self.takes_batches
                && text[plan.end..].iter().any(|byte| !byte.is_ascii_whitespace() && *byte != b';');
            let (statement, rest) = text.split_at(if is_more { plan.end } else { text.len() });
            self.keys.check(self.client.state, caller, &plan.given).await?;
            let (values, keys) = self.values(caller, &plan, |_| false).await?;
            if self.owed_last_id.is_some() && !looks_back(statement) {
                self.tell_last_id().await?;
            }
            self.link.begin_command();
            self.link.send(|packet| {
                packet.push(Command::COM_QUERY as u8);
                plan.write(statement, packet, |place| match values[place] {
                    // After another minus sign it could open a comment.
                    Some(id @ ..0) => format!("({id})"),
                    Some(id) => id.to_string(),
                    None => "NULL".into(),
                });
            });
            self.knows_settings &= keeps_settings(statement);
            if !self.finish(plan.inserted.as_ref().zip(keys), is_more).await? || !is_more {
                return Ok(());
            }
            text = rest;
        }
    }
}
