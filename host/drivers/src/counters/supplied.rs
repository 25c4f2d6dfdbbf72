//! The PostgreSQL sequence that fills a column, as it is supplied.

use seqmark_core::{Bounds, Code, Feed, IdSet, Life, Result, refuse};
use seqmark_records::{Native, OpenSupply};

use super::columns::listing;
use crate::columns::{self, SEQUENCE_OF_COLUMN};
use crate::connectors::{Dialect, Driver, whole};
use crate::slots::Slot;

/// A default that is the sequence's value, and nothing else.
const BARE_DEFAULT: &str = r"^\(?nextval\('.*'::regclass\)\)?(::\w+)?$";
/// Some hosted databases withhold these.
const HISTORY: &str = "(pg_control_system()).system_identifier || '/' || left(pg_walfile_name('1/1'), 8)";
const MAY_READ_HISTORY: &str = "has_function_privilege('pg_control_system()', 'EXECUTE') \
     AND has_function_privilege('pg_walfile_name(pg_lsn)', 'EXECUTE') AND to_regproc('aurora_version') IS NULL";

pub(super) struct Supplied {
    pub slot: Slot<Box<dyn Driver>>,
    pub feed: Feed,
    /// The sequence's schema and name, once it has been looked at.
    pub sequence: [String; 2],
}

fn cells<const N: usize>(mut rows: Vec<Vec<Option<String>>>) -> Option<[String; N]> {
    rows.pop()?.into_iter().map(Option::unwrap_or_default).collect::<Vec<_>>().try_into().ok()
}

impl Supplied {
    /// After an error, no transaction is left open. A connection that is lost is not made again.
    fn with<T>(&mut self, work: impl FnOnce(&mut Box<dyn Driver>) -> Result<T>) -> Result<T> {
        let driver = self.slot.as_mut().ok_or_else(|| Code::Unavailable.error("the connection was lost"))?;
        let result = work(driver);
        self.slot.take_if(|driver| result.is_err() && driver.execute("ROLLBACK").is_err());
        result
    }

    /// Finds the sequence, and says whether its database's history can be read.
    fn find(&mut self) -> Result<bool> {
        let feed = self.feed.clone();
        let found = self.with(|driver| {
            let (table, column) = (driver.literal(&driver.qualified(feed.schema.as_deref(), &feed.table)), driver.literal(&feed.column));
            let is_bare = format!(
                "coalesce((SELECT pg_get_expr(adbin, adrelid) ~ {} FROM pg_attrdef WHERE (adrelid, adnum) = (attrelid, attnum)), true)",
                driver.literal(BARE_DEFAULT)
            );
            driver.rows(&format!(
                "SELECT nspname, relname, {is_bare}, relpersistence, pg_has_role(relowner, 'USAGE'), pg_get_userbyid(relowner), \
                 pg_is_in_recovery(), {MAY_READ_HISTORY} FROM pg_attribute a LEFT JOIN pg_class s ON s.oid = ({SEQUENCE_OF_COLUMN}) \
                 LEFT JOIN pg_namespace n ON n.oid = relnamespace WHERE attrelid = to_regclass({table}) AND attname = {column}"
            ))
        })?;
        let Some([schema, name, is_bare, persistence, is_owner, owner, is_standby, has_history]) =
            cells(found)
        else {
            refuse!(NotFound, "there is no column {feed}; check the spelling, letter case and schema");
        };
        let sequence = Dialect::Postgres.qualified(Some(&schema), &name);
        if is_standby == "t" {
            refuse!(Unavailable, "{} is a standby; name the primary", feed.url());
        } else if name.is_empty() {
            refuse!(
                Invalid,
                "no sequence fills {feed}; it must be serial, an identity, or have DEFAULT nextval(...)"
            );
        } else if is_bare != "t" {
            refuse!(
                Invalid,
                "the default of {feed} does more than nextval({sequence}), so its keys are not that sequence's values"
            );
        } else if persistence != "p" {
            refuse!(
                Invalid,
                "{sequence} is unlogged, so a crash would take it back; run: ALTER SEQUENCE {sequence} SET LOGGED"
            );
        } else if is_owner != "t" {
            refuse!(
                Denied,
                "only the owner of {sequence} can fence it, which is {owner:?}; use that role, or a member of it"
            );
        }
        self.sequence = [schema, name];
        Ok(has_history == "t")
    }

    /// The columns of numbers that the sequence fills.
    fn columns(&mut self) -> Result<Vec<[String; 4]>> {
        let [schema, name] = self.sequence.clone();
        let rows = self.with(|driver| driver.rows(&listing(&**driver, Some(&schema), &name)))?;
        Ok(rows.into_iter().filter_map(|row| cells(vec![row])).collect())
    }
}

fn begin(wait_ms: u64) -> String {
    format!("{}; SET LOCAL lock_timeout = {wait_ms}", Dialect::Postgres.begin_write())
}

impl OpenSupply for Supplied {
    fn look(&mut self) -> Result<Native> {
        let history = if self.find()? { HISTORY } else { "''" };
        let name = Dialect::Postgres.qualified(Some(&self.sequence[0]), &self.sequence[1]);
        let rows = self.with(|driver| {
            driver.rows(&format!(
                "SELECT seqincrement, seqmin, seqstart, seqmax, last_value, is_called, seqcycle, format_type(seqtypid, NULL), \
                 concat_ws('/', {history}, (SELECT oid FROM pg_database WHERE datname = current_database()), seqrelid), \
                 extract(epoch FROM pg_postmaster_start_time()) FROM {name}, pg_sequence WHERE seqrelid = {}::regclass",
                driver.literal(&name)
            ))
        })?;
        let Some([increment, min, start, max, value, is_called, cycles, type_name, history, started]) =
            cells(rows)
        else {
            refuse!(Unavailable, "{name} has just been dropped");
        };
        let (increment, value) = (whole(&increment)?, whole(&value)?);
        if increment < 0 || cycles == "t" {
            refuse!(Invalid, "{name} descends or cycles, and only a sequence that goes up can be supplied");
        }
        Ok(Native {
            increment,
            bounds: Bounds { min: whole(&min)?, start: whole(&start)?, max: whole(&max)? },
            type_end: columns::fits(Dialect::Postgres, &type_name).map_or(i64::MAX, |fits| *fits.end()),
            reached: if is_called == "t" { value } else { value.saturating_sub(increment) },
            life: Life { history, started },
            name,
        })
    }

    fn columns_end(&mut self) -> Result<i64> {
        let ends = self
            .columns()?
            .into_iter()
            .filter_map(|[.., type_name]| columns::fits(Dialect::Postgres, &type_name));
        Ok(ends.map(|fits| *fits.end()).min().unwrap_or(i64::MAX))
    }

    fn columns_furthest(&mut self) -> Result<Option<i64>> {
        let (all, mut furthest) = (self.columns()?, None);
        if all.is_empty() {
            refuse!(Invalid, "{} is not a column of numbers", self.feed);
        }
        for [schema, table, column, _] in all {
            let found = self.with(|driver| {
                columns::furthest(driver, (Some(&schema), &table, &column), false, &IdSet::ALL)
            });
            furthest = furthest.max(found.map_err(|error| {
                error.code.error(format!(
                    "the highest key of {schema}.{table}.{column} cannot be read, which needs SELECT on it, no row security, and an index: {error}"
                ))
            })?);
        }
        Ok(furthest)
    }

    fn try_lock(&mut self, native: &Native, wait_ms: u64) -> Result<()> {
        self.with(|driver| {
            driver.execute(&format!("{}; ALTER SEQUENCE {} NO CYCLE; ROLLBACK", begin(wait_ms), native.name))
        })
    }

    fn bound(
        &mut self,
        native: &Native,
        Bounds { min, start, max }: Bounds,
        first: i64,
        wait_ms: u64,
    ) -> Result<i64> {
        let Native { name, increment, bounds: old, .. } = native;
        let reached = format!("last_value::numeric - (NOT is_called)::int * {increment}");
        let next = format!(
            "{first} + {increment} * greatest(0, ceil(({reached} + {increment} - ({first})) / {increment}))"
        );
        // One round trip, since INSERTs wait meanwhile. The first ALTER takes the lock, and makes the setval part of the
        // transaction. The division fails if someone else has been quicker.
        let rows = self.with(|driver| {
            let own = format!("{}::regclass", driver.literal(name));
            driver.rows(&format!(
                "{}; ALTER SEQUENCE {name} MAXVALUE {max} START {max} NO CYCLE; \
                 SELECT 1 / count(*) FROM pg_sequence WHERE (seqrelid, seqmin, seqincrement) = ({own}, {}, {increment}); \
                 SELECT {reached}, setval({own}, ({next})::bigint, false) FROM {name}; \
                 ALTER SEQUENCE {name} MINVALUE {min} START {start}; COMMIT",
                begin(wait_ms),
                old.min
            ))
        })?;
        whole(&cells::<2>(rows).unwrap_or_default()[0])
    }
}
