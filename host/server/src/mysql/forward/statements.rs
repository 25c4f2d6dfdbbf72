//! Statements, plain and prepared, on their way to the database.

use mysql_common::constants::Command;
use seqmark_core::{Block, Code};
use seqmark_formats::sql::{Inserted, Place, Plan, Reading, keeps_settings};

use super::parameters::{self, HEAD_BYTES, Parameter};
use super::relay::{Done, Ending, Reply};
use super::{Forwarder, Stop};
use crate::access::Visitor;
use crate::mysql::failure::Failure;
use crate::mysql::packets::Stream;

/// As bytes, and with a limit, so that the connection's own settings change nothing.
const SETTINGS: &[u8] = b"SELECT CAST(@@sql_mode AS BINARY), CAST(@@character_set_client AS BINARY), \
    CAST(DATABASE() AS BINARY), CAST(@@auto_increment_increment AS BINARY) LIMIT 1";
/// MariaDB's clients name the statement that they have just prepared so, without waiting for its ID.
const LAST_PREPARED: u32 = u32::MAX;

/// A prepared statement.
pub(super) struct Kept {
    /// `None` if it passes untouched.
    plan: Option<Plan>,
    keeps_settings: bool,
    looks_back: bool,
    kinds: Vec<[u8; 2]>,
    /// For each of the client's parameters, whether it has come ahead.
    are_long: Vec<bool>,
}

/// Whether a statement only asks how the one before it went, which one of ours in between would spoil.
fn looks_back(text: &[u8]) -> bool {
    let head = String::from_utf8_lossy(&text[..text.len().min(100)]).to_lowercase();
    let asks = ["show warnings", "show errors", "show count", "row_count", "warning_count"]
        .iter()
        .any(|sign| head.contains(sign));
    asks && text.len() <= 100 && !head.contains("insert") && !head.contains("identity")
}

fn refuse<T>(cause: &str) -> Result<T, Stop> {
    Err(Code::Invalid.error(cause).into())
}

impl<S: Stream> Forwarder<'_, '_, S> {
    /// Reads the first statement of some text.
    async fn plan(&mut self, text: &[u8]) -> Result<Plan, Stop> {
        if !self.knows_settings {
            let row = self.ask(SETTINGS).await?.concat();
            let [mode, character_set, database, increment] = &row[..] else {
                return refuse("the database does not tell its settings");
            };
            self.filler.set(mode, character_set, database);
            self.keys.database =
                Some(String::from_utf8_lossy(database).into_owned()).filter(|name| !name.is_empty());
            self.keys.increment = String::from_utf8_lossy(increment).parse().unwrap_or(1);
            self.knows_settings = true;
        }
        let mut columns: Option<Vec<_>> = None;
        loop {
            match self.filler.read(text, columns.as_deref()) {
                Ok(Reading::Planned(plan)) => return Ok(plan),
                // Asked each time, since anyone may alter the table.
                Ok(Reading::NeedsColumns(table)) => {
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

    async fn tell_last_id(&mut self) -> Result<(), Stop> {
        let Some(id) = self.owed_last_id.take() else { return Ok(()) };
        self.ask(format!("DO LAST_INSERT_ID({id})").as_bytes()).await.map(drop)
    }

    /// The value of each place that is ours, and the new keys. A key that the client has left NULL is ours.
    async fn values(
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
    async fn finish(&mut self, filled: Option<(&Inserted, Block)>, is_more: bool) -> Result<bool, Stop> {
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
        inserted: &Inserted,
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
        let is_concerned = self.filler.concerns(text);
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

    /// Each place of ours becomes a parameter, which the client is not told of.
    pub(super) async fn prepare(&mut self, text: &[u8]) -> Result<(), Stop> {
        self.last_prepared = 0;
        let plan = if self.filler.concerns(text) { self.plan(text).await? } else { Plan::default() };
        let hidden = plan.places.iter().filter(|place| !place.is_parameter()).count();
        self.link.begin_command();
        self.link.send(|packet| {
            packet.push(Command::COM_STMT_PREPARE as u8);
            plan.write(text, packet, |_| "?".into());
        });
        let (0, Some(&[_, a, b, c, d, e, f, g, h])) = (self.receive().await?, self.packet.first_chunk())
        else {
            self.pass_on();
            return Ok(());
        };
        let (id, columns, all) =
            (u32::from_le_bytes([a, b, c, d]), u16::from_le_bytes([e, f]), u16::from_le_bytes([g, h]));
        let shown = all.saturating_sub(hidden.try_into().unwrap_or(u16::MAX));
        self.packet[7..9].copy_from_slice(&shown.to_le_bytes());
        self.pass_on();
        // One for each parameter, and the end of their list.
        for place in (0..=usize::from(all)).filter(|_| all > 0) {
            self.receive().await?;
            if shown > 0 && plan.places.get(place).is_none_or(Place::is_parameter) {
                self.pass_on();
            }
        }
        if columns > 0 {
            self.pass_list(false).await?;
        }
        let plan = Some(plan).filter(|plan| {
            !plan.given.is_empty() || plan.places.iter().any(|place| *place != Place::Parameter)
        });
        let (keeps_settings, looks_back, are_long) =
            (keeps_settings(text), looks_back(text), vec![false; shown.into()]);
        self.prepared.insert(id, Kept { plan, keeps_settings, looks_back, kinds: Vec::new(), are_long });
        self.last_prepared = id;
        Ok(())
    }

    fn statement_of(&self, packet: &[u8]) -> u32 {
        match packet[1..].first_chunk().copied().map_or(0, u32::from_le_bytes) {
            LAST_PREPARED => self.last_prepared,
            id => id,
        }
    }

    pub(super) async fn execute(&mut self, caller: &Visitor, packet: &[u8]) -> Result<(), Stop> {
        let id = self.statement_of(packet);
        let Some(mut kept) = self.prepared.remove(&id) else {
            return refuse("that statement is not prepared");
        };
        let ended = self.execute_kept(caller, packet, &mut kept).await;
        let has_long_data = kept.are_long.contains(&true);
        kept.are_long.fill(false);
        self.prepared.insert(id, kept);
        // What has come ahead would be added to the next run's.
        if has_long_data && matches!(ended, Err(Stop::Refused(_))) {
            self.begin(&[&[Command::COM_STMT_RESET as u8][..], &id.to_le_bytes()].concat());
            self.receive().await?;
        }
        ended
    }

    async fn execute_kept(&mut self, caller: &Visitor, packet: &[u8], kept: &mut Kept) -> Result<(), Stop> {
        if !kept.looks_back {
            self.tell_last_id().await?;
        }
        self.knows_settings &= kept.keeps_settings;
        let Some(plan) = &kept.plan else {
            self.begin(packet);
            return self.finish(None, false).await.map(drop);
        };
        let read =
            packet.get(HEAD_BYTES..).and_then(|body| parameters::read(body, &mut kept.kinds, &kept.are_long));
        let mut theirs = read.into_iter().flatten();
        let (mut all, mut given) = (Vec::with_capacity(plan.places.len()), plan.given.clone());
        let fills_zero = plan.inserted.as_ref().is_some_and(|inserted| inserted.fills_zero);
        for place in &plan.places {
            let parameter = place.is_parameter().then(|| theirs.next());
            all.push(match (place, parameter) {
                (_, Some(None)) => return refuse("the statement's parameters cannot be read"),
                (Place::KeyParameter(name, may_fill), Some(Some(key))) => match key.whole() {
                    id if *may_fill && (key.is_null() || (fills_zero && id == Some(0))) => None,
                    Some(id) if !(fills_zero && id == 0) => {
                        given.push((name.clone(), id));
                        Some(key)
                    }
                    _ => return refuse("a key must be a whole number, or in a row of VALUES it can be NULL"),
                },
                (_, parameter) => parameter.flatten(),
            });
        }
        self.keys.check(self.client.state, caller, &given).await?;
        let (values, keys) = self
            .values(caller, plan, |place| plan.places[place].is_parameter() && all[place].is_none())
            .await?;
        let all: Vec<_> =
            all.into_iter().zip(values).map(|(theirs, ours)| theirs.unwrap_or(Parameter::of(ours))).collect();
        self.link.begin_command();
        self.link.send(|sent| {
            sent.extend(&packet[..HEAD_BYTES.min(packet.len())]);
            if !all.is_empty() {
                parameters::write(&all, sent);
            }
        });
        self.finish(plan.inserted.as_ref().zip(keys), false).await.map(drop)
    }

    /// Sends long data for a statement, resets it or closes it. Only a reset is answered.
    pub(super) async fn tend(&mut self, packet: &[u8]) -> Result<(), Stop> {
        let (id, mut packet) = (self.statement_of(packet), packet.to_vec());
        packet.iter_mut().skip(1).zip(id.to_le_bytes()).for_each(|(byte, own)| *byte = own);
        if packet[0] == Command::COM_STMT_RESET as u8 {
            self.prepared.entry(id).and_modify(|kept| kept.are_long.fill(false));
            return self.exchange(&packet, Reply::Packet).await;
        } else if packet[0] == Command::COM_STMT_CLOSE as u8 {
            self.prepared.remove(&id);
        } else if let (Some(Kept { plan: Some(plan), are_long, .. }), Some(number)) =
            (self.prepared.get_mut(&id), packet.get_mut(5..7))
        {
            let theirs = usize::from(u16::from_le_bytes([number[0], number[1]]));
            let own = (0..=u16::MAX).zip(&plan.places).filter(|(_, place)| place.is_parameter()).nth(theirs);
            number.copy_from_slice(&own.map_or(u16::MAX, |(own, _)| own).to_le_bytes());
            are_long.iter_mut().skip(theirs).take(1).for_each(|is_long| *is_long = true);
        }
        self.begin(&packet);
        self.link.flush().await.map_err(Stop::Upstream)
    }
}
