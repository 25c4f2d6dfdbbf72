//! A counter that is the database's own sequence. Others may be using it, so it is only ever read
//! and drawn from.

use seqmark_core::{
    Block, BlockSize, Change, Code, Counter, CounterKind, Name, Options, Outcome, Record, Request,
    Reservation, Result,
};

use super::{changed_just_now, columns};
use crate::Database;
use crate::wire::{Dialect, Wire, whole};

/// The most `nextval`s for one block.
const NATIVE_VALUES_MAX: u64 = 100_000;
/// Tries at getting values that nobody else's come between.
const ATTEMPTS_MAX: usize = 5;

/// `auto` adds at most this fraction of what is left, as for any sequence.
const SURPLUS_DIVISOR: u64 = 1_000;
/// Written in a MariaDB counter's database, where that is the only way to make a draw durable.
const FLUSH_TABLE: &str = "seqmark_flush";

/// A native sequence as its database describes it.
pub(super) struct Native {
    pub options: Options,
    /// The first value that no session has taken or cached. `None` if there are no more.
    pub next: Option<i64>,
}

pub(super) fn describe(wire: &mut Box<dyn Wire>, schema: Option<&str>, name: &str) -> Result<Native> {
    let sequence = wire.qualified(schema, name);
    let sql = match wire.dialect() {
        Dialect::Postgres => format!(
            "SELECT seqstart, seqincrement, seqmin, seqmax, seqcycle::int, last_value, is_called::int FROM {sequence}, pg_sequence WHERE seqrelid = {}::regclass",
            wire.literal(&sequence)
        ),
        Dialect::Mysql => format!(
            "SELECT start_value, increment, minimum_value, maximum_value, cycle_option, next_not_cached_value, 0 FROM {sequence}"
        ),
        Dialect::Sqlite => return Err(Code::Invalid.error("SQLite has no native sequences")),
    };
    let numbers =
        wire.rows(&sql)?.concat().iter().flatten().map(|cell| whole(cell)).collect::<Result<Vec<_>>>()?;
    let [start, step, min, max, cycle, value, is_taken] = numbers[..] else {
        return Err(Code::Invalid.error(format!("{sequence} is not a sequence")));
    };
    if step == 0 {
        return Err(Code::Invalid.error(format!(
            "{sequence} has INCREMENT 0, so its step depends on the server; give it one of its own"
        )));
    }
    let next = value.checked_add(step * is_taken).filter(|next| (min..=max).contains(next));
    let wraps_to = (cycle != 0).then_some(if step > 0 { min } else { max });
    let options = Options {
        start: Some(start),
        step: Some(step),
        min: Some(min),
        max: Some(max),
        cycle: Some(cycle != 0),
        ..Options::default()
    };
    Ok(Native { options, next: next.or(wraps_to) })
}

/// The sequence's increment, and the settings that ours must have to match it.
fn settings(wire: &mut Box<dyn Wire>, counter: &Counter) -> Result<(i64, Native)> {
    let mut native = describe(wire, counter.schema.as_deref(), &counter.table)?;
    let increment = native.options.step.unwrap_or(1);
    if native.options.cycle == Some(true) || (counter.kind == CounterKind::NativeBlocks && increment < 0) {
        return Err(Code::Invalid.error(format!(
            "the counter {counter} must not cycle, and must ascend if its values own blocks"
        )));
    }
    if counter.kind == CounterKind::NativeBlocks {
        native.options.step = Some(1);
    }
    Ok((increment, native))
}

/// Fails unless the user may draw from the sequence. Nothing is drawn.
pub(super) fn check_grants(wire: &mut Box<dyn Wire>, counter: &Counter) -> Result<()> {
    let sequence = wire.qualified(counter.schema.as_deref(), &counter.table);
    let (probe, grants) = match wire.dialect() {
        Dialect::Postgres => {
            let may = |what| format!("has_sequence_privilege({}, '{what}')", wire.literal(&sequence));
            (
                format!("SELECT 1 WHERE NOT ({} AND {})", may("USAGE, UPDATE"), may("SELECT")),
                "USAGE, SELECT ON SEQUENCE",
            )
        }
        Dialect::Mysql => (format!("SELECT NEXTVAL({sequence}) FROM DUAL WHERE 0"), "SELECT, INSERT ON"),
        Dialect::Sqlite => return Ok(()),
    };
    let advice = format!("its user needs GRANT {grants} {sequence}");
    match wire.rows(&probe) {
        Ok(rows) if rows.is_empty() => Ok(()),
        Ok(_) => Err(Code::Other.error(format!("the counter {counter} cannot be drawn from; {advice}"))),
        Err(error) if error.message.contains("denied") => Err(error.code.error(format!("{error}; {advice}"))),
        Err(error) => Err(error),
    }
}

/// Sentences on the columns that the sequence fills, and that may have an ID which it has yet to give.
pub(super) fn columns_ahead(wire: &mut Box<dyn Wire>, counter: &Counter) -> Result<Vec<String>> {
    let (schema, mut notes) = (counter.schema.as_deref(), Vec::new());
    let native = describe(wire, schema, &counter.table)?;
    if let Some((column, id)) = columns::furthest(wire, schema, &counter.table, &native, &mut notes)? {
        notes.push(format!(
            "The column {column} has the ID {id}, which its sequence has yet to give. Move the sequence past that in its database before anyone draws."
        ));
    }
    Ok(notes)
}

/// Ends the transaction, and returns once all that the sequence has given is on disk, and on any
/// synchronous replica. If that cannot be done, it returns why.
///
/// A commit alone is not enough. A value can rest on a log record that another session wrote and has
/// not flushed, and a transaction that only drew has nothing of its own to wait for. So this writes
/// something later in the same log.
pub(super) fn commit_durably(wire: &mut Box<dyn Wire>, counter: &Counter) -> Result<Option<String>> {
    if wire.dialect() == Dialect::Postgres {
        // In a transaction of its own, since a refused draw may have aborted ours.
        let begin = wire.dialect().begin_write();
        let script = format!("COMMIT; {begin}; SELECT pg_logical_emit_message(true, 'seqmark', ''); COMMIT");
        return wire.execute(&script).map(|()| None);
    }
    let is_replicated = wire.column("COMMIT; SELECT @@rpl_semi_sync_master_enabled + 0")? == ["1"];
    let table = wire.qualified(counter.schema.as_deref(), FLUSH_TABLE);
    let write =
        format!("INSERT INTO {table} VALUES (CONNECTION_ID() % 64, 0) ON DUPLICATE KEY UPDATE n = n + 1");
    let create =
        format!("CREATE TABLE IF NOT EXISTS {table} (id INT PRIMARY KEY, n BIGINT) ENGINE = InnoDB; {write}");
    let flush = "FLUSH LOCAL ENGINE LOGS";
    // A flush touches nothing of the user's, but waits for no replica.
    let ways = if is_replicated { [&*write, &*create, flush] } else { [flush, &*write, &*create] };
    for way in ways {
        match wire.execute(way) {
            Ok(()) if is_replicated && way == flush => break,
            Ok(()) => return Ok(None),
            Err(error) if error.code == Code::Unavailable => return Err(error),
            Err(_) => {}
        }
    }
    let or_flush = if is_replicated { "" } else { ", or RELOAD" };
    Ok(Some(format!(
        "MariaDB does not wait for a NEXTVAL to be durable, and its user may do nothing that does wait; \
         grant it CREATE, SELECT, INSERT and UPDATE on {table}{or_flush}"
    )))
}

pub(super) fn change(
    database: &Database,
    wire: &mut Box<dyn Wire>,
    counter: &Counter,
    name: &Name,
    change: &Change,
) -> Result<Outcome> {
    let (_, Native { options: theirs, next }) = settings(wire, counter)?;
    wire.execute("COMMIT")?;
    let mut change = change.clone();
    if let Change::Create(options) | Change::Alter { options, .. } = &mut change {
        for (ours, theirs) in [
            (&mut options.start, theirs.start),
            (&mut options.step, theirs.step),
            (&mut options.min, theirs.min),
            (&mut options.max, theirs.max),
        ] {
            if std::mem::replace(ours, theirs).is_some_and(|given| Some(given) != theirs) {
                return Err(Code::Invalid.error(format!(
                    "the start, step and bounds of {name} are those of its native sequence; change them there"
                )));
            }
        }
    }
    let mut outcome = database.write(|transaction| {
        let outcome = transaction.change(name, &change, &database.actor)?;
        // Otherwise it has just been given the bounds of a counter that it no longer has.
        if transaction.counter(name)?.as_ref() == Some(counter) {
            Ok(outcome)
        } else {
            Err(changed_just_now(name))
        }
    })?;
    outcome.sequence.next = next;
    outcome.notes.push(
        "Its database decides the next ID: others may draw first, and MariaDB may have lower values cached."
            .into(),
    );
    Ok(outcome)
}

pub(super) fn reserve(
    wire: &mut Box<dyn Wire>,
    counter: &Counter,
    record: &mut Record,
    request: &Request,
) -> Result<Reservation> {
    let (name, need) = (&request.name, request.need.get());
    let (increment, Native { options, next }) = settings(wire, counter)?;
    let Some(definition) = record.definition().filter(|definition| Some(definition.step) == options.step)
    else {
        return Err(
            Code::Other.error(format!("the increment of {counter} has changed; alter {name} to take it up"))
        );
    };
    let owned = if counter.kind == CounterKind::NativeBlocks { increment.unsigned_abs() } else { 1 };
    let size = match (request.want, definition.block_size) {
        (None, _) => need,
        (Some(want), BlockSize::Auto) => want.get(),
        (Some(_), BlockSize::Fixed(size)) => size.get(),
    };
    let least = need.div_ceil(owned);
    if least > NATIVE_VALUES_MAX {
        return Err(Code::Invalid.error(format!(
            "{name} is a native sequence, and gives at most {NATIVE_VALUES_MAX} values at a time"
        )));
    }
    // A surplus must not be what runs the sequence out.
    let end = if increment > 0 { options.max } else { options.min }.unwrap_or_default();
    let left = next.map_or(0, |next| (next.abs_diff(end) / increment.unsigned_abs()).saturating_add(1));
    let most = if definition.block_size == BlockSize::Auto { least + left / SURPLUS_DIVISOR } else { left };
    let values = size.div_ceil(owned).min(most).clamp(least, NATIVE_VALUES_MAX);
    let sequence = wire.qualified(counter.schema.as_deref(), &counter.table);
    let sql = match wire.dialect() {
        // Values that this session has cached could be behind what another server has issued.
        Dialect::Postgres => format!(
            "DISCARD SEQUENCES; SELECT nextval({}) FROM generate_series(1, {values})",
            wire.literal(&sequence)
        ),
        // Rows from nothing but constants, which need no grant.
        _ => {
            let digits =
                (0..10).map(|digit| format!("SELECT {digit}")).collect::<Vec<_>>().join(" UNION ALL ");
            let tables: Vec<_> = (0..=values.ilog10()).map(|place| format!("({digits}) d{place}")).collect();
            format!("SELECT NEXTVAL({sequence}) FROM {} LIMIT {values}", tables.join(", "))
        }
    };
    for _ in 0..ATTEMPTS_MAX {
        let drawn = wire.column(&sql)?.iter().map(|cell| whole(cell)).collect::<Result<Vec<_>>>()?;
        if let Some(run) =
            drawn.chunk_by(|a, b| a.checked_add(increment) == Some(*b)).find(|run| run.len() as u64 >= least)
        {
            let within_bounds = (run[0].abs_diff(end) / definition.step.unsigned_abs()).saturating_add(1);
            let block = Block::new(
                run[0],
                definition.step,
                (run.len() as u64).saturating_mul(owned).min(within_bounds),
            )?;
            if block.count() < need {
                return Err(Code::Exhausted.error(format!("{name} has fewer than {need} IDs left")));
            }
            return record.take_native(request, block);
        }
    }
    Err(Code::Unavailable.error(format!(
        "others keep drawing from {counter}, so {need} evenly spaced IDs cannot be had; ask for fewer"
    )))
}
