//! What a database's driver has to do.

use seqmark_core::{Code, Result};
use seqmark_records::Hold;

use crate::FileEvidence;
use crate::statements::{READ_HEAD, READ_NAME, READ_RECORD, READ_STATE};

/// Is given each row of a result.
pub type EachRow<'a> = &'a mut dyn FnMut(&dyn Row) -> Result<()>;

/// What a transaction is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// It sees one consistent state, and waits for no writer.
    Read,
    /// No other write of this mode, in any process, overlaps it, and nobody writes a record that it has read.
    Write,
}

/// A statement's parameter.
#[derive(Clone, Copy, Debug)]
pub enum Param<'a> {
    /// A 64-bit integer.
    Int(i64),
    /// Text, compared byte for byte.
    Text(&'a str),
}

/// A row of a statement's result.
pub trait Row {
    /// The integer in a column.
    fn int(&self, column: usize) -> Result<i64>;
    /// The text in a column.
    fn text(&self, column: usize) -> Result<&str>;
}

/// A connection to a database. Errors that may pass have the code `Unavailable`, or `Conflict` if the
/// database has undone the transaction for a rival's sake.
pub trait Connection: Send {
    /// Starts a transaction.
    fn begin(&mut self, mode: Mode) -> Result<()>;

    /// Runs a statement whose parameters are marked `?`, giving each row of its result to `each`.
    fn run(&mut self, sql: &'static str, params: &[Param], each: EachRow) -> Result<()>;

    /// Ends a transaction, and returns only once its writes are on disk.
    fn commit(&mut self) -> Result<()>;

    /// Ends a transaction, if one is open. After an error, the connection is not used again.
    fn rollback(&mut self) -> Result<()>;

    /// Closes the connection without writing anything, because the database was replaced.
    fn abandon(self: Box<Self>) {}

    /// Gives `each` the rows of [`READ_HEAD`], [`READ_STATE`], and [`READ_RECORD`] for each key, with
    /// `'name', name_key` for a key that only `seqmark_names` has. It begins a transaction if told to,
    /// and ends one that holds nothing.
    ///
    /// A database server does this in one round trip, and adds the row `'lineage', cluster, primary,
    /// is_from_a_dump`. That goes on with the key and the value of each [sign](seqmark_records::Sign), and an empty key.
    fn look_up(&mut self, begins: bool, hold: Hold, keys: &[&str], each: EachRow) -> Result<()> {
        if begins {
            self.begin(if matches!(hold, Hold::Nothing | Hold::Snapshot) {
                Mode::Read
            } else {
                Mode::Write
            })?;
        }
        self.run(READ_HEAD, &[], each)?;
        // MySQL's snapshot dates from the first read that takes no lock, which must follow all that do.
        let mut missing = Vec::new();
        for key in keys {
            let mut is_found = false;
            self.run(READ_RECORD, &[Param::Text(key)], &mut |row| each(row).map(|()| is_found = true))?;
            missing.extend((!is_found).then_some(key));
        }
        missing.into_iter().try_for_each(|key| self.run(READ_NAME, &[Param::Text(key)], each))?;
        self.run(READ_STATE, &[], each)?;
        if hold == Hold::Nothing { self.commit() } else { Ok(()) }
    }

    /// In one transaction and one round trip, makes each swap whose row is not locked and has its old
    /// checksum, and says which those were. `each` then gets the rows of [`look_up`](Self::look_up) for no
    /// key. It is called only if the connections [lock rows](Connections::locks_rows).
    fn swap_each(&mut self, _swaps: &[Swap], _each: EachRow) -> Result<Vec<bool>> {
        Err(Code::Other.error("this database cannot lock single rows"))
    }

    /// Fails unless the database makes each commit wait for a replica, and has done so until now.
    fn check_replicated(&mut self) -> Result<()> {
        Ok(())
    }

    /// In the transaction that is open, undoes what shows that the store was loaded from a dump.
    fn forget_dump(&mut self) -> Result<()> {
        Ok(())
    }

    /// Puts all commits in the database's own file, if it has a log beside that.
    fn empty_log(&mut self) -> Result<()> {
        Ok(())
    }

    /// What is known of the database's file, if it has one.
    fn file(&self) -> Option<FileEvidence> {
        None
    }
}

/// A conditional write of one row of `seqmark_sequences`, which makes it [unsettled](crate::UNSETTLED).
pub struct Swap<'a> {
    /// Its `name_key`.
    pub key: &'a str,
    /// The `checksum` that it must have.
    pub old_checksum: i64,
    /// Its new `entry`.
    pub entry: String,
    /// Its new `checksum`.
    pub checksum: i64,
}

/// Where [`Tables`](crate::Tables) gets a connection for each transaction.
pub trait Connections {
    /// Takes a connection, and runs a transaction's first step on it. If the connection turns out to have
    /// died while idle, the step may be run again on another. After an error, none is taken.
    fn take(&mut self, hold: Hold, first: &mut dyn FnMut(&mut dyn Connection) -> Result<()>) -> Result<()>;

    /// The one that is taken.
    fn taken(&mut self) -> &mut dyn Connection;

    /// Gives it back, after a rollback unless its transaction has ended.
    fn give_back(&mut self, has_ended: bool);

    /// Whether they can hold single records, and [swap](Connection::swap_each) them.
    fn locks_rows(&self) -> bool {
        false
    }

    /// A random number.
    fn random(&self) -> u64;
}

/// One connection, inside the transaction that is making a store.
pub struct Within<'a>(pub &'a mut dyn Connection);

impl Connections for Within<'_> {
    fn take(&mut self, _: Hold, first: &mut dyn FnMut(&mut dyn Connection) -> Result<()>) -> Result<()> {
        first(self.0)
    }

    fn taken(&mut self) -> &mut dyn Connection {
        self.0
    }

    fn give_back(&mut self, _: bool) {}

    /// Nobody else can have read anything yet.
    fn random(&self) -> u64 {
        0
    }
}
