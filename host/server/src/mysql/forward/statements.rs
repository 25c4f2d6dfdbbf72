//! Statements on their way to the database: planning them, drawing their IDs and passing on their results.

use std::sync::Arc;

use seqmark_core::Code;
use seqmark_formats::sql::forwarding::{Filler, Known, Outline, Place, Plan, Planning, Rows, mentions};

use super::inserts::{Filling, Inserting};
use super::keys::Counting;
use super::outgoing::{Form, Outgoing};
use super::relay::{Ending, Row};
use super::schema::Schema;
use super::{Forwarder, Stop};
use crate::access::Visitor;
use crate::mysql::drawer::Drawer;
use crate::mysql::failure::Failure;
use crate::mysql::packets::Stream;

/// As bytes, and with a limit, so that the connection's own settings change nothing.
const SETTINGS: &[u8] = b"SELECT CAST(@@sql_mode AS BINARY), CAST(@@character_set_client AS BINARY), \
    CAST(DATABASE() AS BINARY), CAST(@@auto_increment_increment AS BINARY), CAST(@@auto_increment_offset AS BINARY) LIMIT 1";

pub(super) fn refuse<T>(cause: &str) -> Result<T, Stop> {
    Err(Code::Invalid.error(cause).into())
}

/// What one run of a statement does about keys.
#[derive(Default)]
pub(super) struct Keying {
    /// As the plan's, with those of its parameters.
    pub given: Vec<(usize, i64)>,
    pub unseen: Vec<usize>,
    pub filling: Option<Filling>,
    pub is_all_new: bool,
    /// Some of its parameters came ahead, and the database forgets those after a run.
    pub has_long_data: bool,
}

impl Keying {
    /// That of a statement whose parameters are no keys.
    pub fn of(plan: &Plan) -> Keying {
        let filling = plan.inserted.as_ref().map(|insert| match insert.rows {
            Rows::Counted(rows) => Filling::Forced(rows),
            Rows::Uncounted => Filling::Uncounted,
            Rows::Placed(_) => Filling::Written(
                (0..plan.places.len()).filter(|place| plan.places[*place] == Place::Key).collect(),
            ),
        });
        let is_all_new = plan.inserted.as_ref().is_some_and(|insert| insert.is_all_new);
        Keying {
            given: plan.given.clone(),
            unseen: plan.unseen.clone(),
            filling,
            is_all_new,
            has_long_data: false,
        }
    }
}

impl<S: Stream> Forwarder<'_, '_, S> {
    pub(super) async fn schema(&mut self) -> Result<Arc<Schema>, Stop> {
        let schema = self.upstream.schema(self.client.state).await?;
        self.filler.set_objects(&schema.objects);
        Ok(schema)
    }

    /// Whether some text has to be read.
    pub(super) async fn concerns_us(&mut self, text: &[u8], may_follow_ours: bool) -> Result<bool, Stop> {
        if may_follow_ours && mentions(text, &["row_count"]) {
            return Ok(true);
        }
        Ok(Filler::may_need_reading(text)
            && self.schema().await.map(|_| self.filler.may_need_filling(text))?)
    }

    pub(super) async fn learn_settings(&mut self) -> Result<(), Stop> {
        if self.session.knows_settings {
            return Ok(());
        }
        let row = self.ask(SETTINGS).await?.rows.concat();
        let [mode, character_set, database, increment, offset] = &row[..] else {
            return refuse("the database does not tell its settings");
        };
        let [increment, offset] =
            [increment, offset].map(|number| String::from_utf8_lossy(number).parse().unwrap_or(1));
        self.filler.set_session(mode, character_set, database);
        self.keys.database =
            Some(String::from_utf8_lossy(database).into_owned()).filter(|name| !name.is_empty());
        self.keys.counting = Counting { increment, offset };
        self.session.knows_settings = true;
        Ok(())
    }

    /// Reads the first statement of some text.
    pub(super) async fn plan(&mut self, text: &[u8]) -> Result<Plan, Stop> {
        self.learn_settings().await?;
        let mut known = Known::default();
        loop {
            self.schema().await?;
            let unfillable = |error: seqmark_core::Error| {
                Stop::Refused(Failure::unanswerable(Code::Other.error(error.message)))
            };
            match self.filler.read(text, &known).map_err(unfillable)? {
                Planning::Planned(plan) => return Ok(plan),
                // Asked each time, since anyone may alter the table.
                Planning::NeedsColumns(table) => {
                    let listed = self.ask(&[b"SHOW COLUMNS FROM ", &table[..]].concat()).await?.rows;
                    let is_visible =
                        |row: &Row| !row.last().is_some_and(|extra| mentions(extra, &["invisible"]));
                    known.columns = Some(
                        listed.into_iter().filter(is_visible).map(|mut row| row.swap_remove(0)).collect(),
                    );
                }
                Planning::NeedsObjects => {
                    self.upstream.knowledge.note_change();
                    known.has_fresh_objects = true;
                }
            }
        }
    }

    /// The value of each place that is ours, and no key.
    async fn values(&mut self, by: Drawer<'_>, plan: &Plan) -> Result<Vec<Option<i64>>, Stop> {
        let mut values = Vec::with_capacity(plan.places.len());
        for place in &plan.places {
            values.push(match place {
                Place::Next(name) => Some(self.keys.next(by, name).await?),
                Place::Previous(name) => self.keys.previous(name),
                Place::RowCount => self
                    .session
                    .row_count
                    .filter(|_| self.session.is_out_of_step() || plan.inserted.is_some()),
                Place::Connection(id) => {
                    let own =
                        u32::try_from(*id).ok().and_then(|id| self.upstream.ids.lock().get(&id).copied());
                    own.map(i64::from).or(Some(*id))
                }
                Place::Key | Place::Parameter | Place::KeyParameter(..) => None,
            });
        }
        Ok(values)
    }

    /// Moves sequences past the keys that a statement gives itself. Those that are far ahead become unseen.
    async fn pass_given(&mut self, by: Drawer<'_>, keying: &mut Keying) -> Result<(), Stop> {
        let schema = self.schema().await?;
        for run in keying.given.chunk_by(|one, other| one.0 == other.0) {
            let base = run[0].0;
            let fits =
                |key: &i64| schema.tables.iter().any(|table| table.base == base && *key <= table.key_max);
            let keys: Vec<_> = run.iter().map(|(_, key)| *key).filter(fits).collect();
            if self.keys.pass(by, schema.objects.targets[base].key.sequence(), &keys, false).await? {
                keying.unseen.push(base);
            }
        }
        Ok(())
    }

    /// Follows what a statement that has succeeded did to tables and their keys.
    async fn follow(&mut self, by: Drawer<'_>, plan: &Plan, unseen: &[usize]) -> Result<(), Stop> {
        plan.renamed
            .iter()
            .for_each(|(base, database, table)| self.upstream.knowledge.follow(*base, database, table));
        let schema = self.schema().await?;
        for (base, last) in &plan.floors {
            self.keys.pass(by, schema.objects.targets[*base].key.sequence(), &[*last], true).await?;
        }
        for base in unseen {
            self.catch_up_after(by, &schema, *base).await?;
        }
        Ok(())
    }

    /// Runs a statement, passes on its results, and says whether it succeeded.
    pub(super) async fn run_statement(
        &mut self,
        caller: &Visitor,
        mut outgoing: Outgoing<'_>,
        mut keying: Keying,
    ) -> Result<bool, Stop> {
        let (by, plan) = (Drawer { state: self.client.state, caller }, outgoing.plan);
        if !keying.given.is_empty() {
            Box::pin(self.pass_given(by, &mut keying)).await?;
        }
        outgoing.values = self.values(by, plan).await?;
        let ending = match plan.inserted.as_ref().zip(keying.filling.as_ref()) {
            None => self.send(&outgoing, None).await?,
            Some((insert, filling)) => {
                let schema = self.schema().await?;
                let table = &*schema.table_of(insert);
                // A cluster changes how it counts whenever a node comes or goes.
                self.session.knows_settings &= !schema.is_galera;
                self.learn_settings().await?;
                let can_repeat = insert.can_repeat && !keying.has_long_data;
                let inserting = Inserting {
                    by,
                    schema: &schema,
                    table,
                    insert,
                    is_all_new: keying.is_all_new,
                    can_repeat,
                };
                self.insert(&inserting, filling, &mut outgoing).await?
            }
        };
        let has_succeeded = matches!(ending, Ending::Done(_) | Ending::Rows);
        if outgoing.outline.changes_schema {
            self.upstream.knowledge.note_change();
        }
        if has_succeeded {
            self.session.has_locked_tables =
                outgoing.outline.locks_tables.unwrap_or(self.session.has_locked_tables);
        }
        if has_succeeded && !keying.unseen.is_empty() {
            match Box::pin(self.follow(by, plan, &keying.unseen)).await {
                Err(Stop::Refused(failure)) => {
                    tracing::warn!("a sequence may be behind its table: {}", failure.message)
                }
                other => other?,
            }
        }
        self.pass_ending(&ending, outgoing.is_more);
        Ok(has_succeeded)
    }

    /// One statement at a time, since each can change how the next is read.
    pub(super) async fn query(&mut self, caller: &Visitor, mut text: &[u8]) -> Result<(), Stop> {
        if self.show_kept_warnings(text) {
            return Ok(());
        }
        let is_concerned = self.concerns_us(text, self.session.is_out_of_step()).await?;
        loop {
            let plan = if is_concerned { self.plan(text).await? } else { Plan::default() };
            let is_more = is_concerned
                && self.takes_batches
                && text[plan.end..].iter().any(|byte| !byte.is_ascii_whitespace() && *byte != b';');
            let (statement, rest) = text.split_at(if is_more { plan.end } else { text.len() });
            let outline = Outline::of(statement);
            let outgoing =
                Outgoing { form: Form::Text(statement), plan: &plan, outline, values: Vec::new(), is_more };
            if !self.run_statement(caller, outgoing, Keying::of(&plan)).await? || !is_more {
                return Ok(());
            }
            text = rest;
        }
    }
}
