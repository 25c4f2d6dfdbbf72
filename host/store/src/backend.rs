//! What a database has to do to be a store.

use seqmark_core::Result;

/// What a transaction is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// It sees one consistent state, and waits for no writer.
    Read,
    /// It runs alone: no other write, in any process, overlaps it. Batches make that fast enough,
    /// and it leaves no deadlock or race between creators for each database to get right.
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

/// A connection to a database. Errors that may pass have the code `Unavailable`.
pub trait Connection: Send {
    /// Starts a transaction.
    fn begin(&mut self, mode: Mode) -> Result<()>;

    /// Runs a statement whose parameters are marked `?`, giving each row of its result to `each`.
    fn run(
        &mut self,
        sql: &'static str,
        params: &[Param],
        each: &mut dyn FnMut(&dyn Row) -> Result<()>,
    ) -> Result<()>;

    /// Ends a transaction, and returns only once its writes are on disk.
    fn commit(&mut self) -> Result<()>;

    /// Ends a transaction, if one is open. After an error, the connection is not used again.
    fn rollback(&mut self) -> Result<()>;

    /// Closes the connection without writing anything, because the database was replaced.
    fn abandon(self: Box<Self>) {}
}

/// A database that can hold a store.
pub trait Backend: Send + Sync {
    /// Where it is, for messages. Never a password.
    fn place(&self) -> String;

    /// Opens a connection. `NotFound` means that no store is there, and no trace of one.
    fn connect(&self) -> Result<Box<dyn Connection>>;

    /// Makes the tables and has `fill` write to them, so that the store appears whole or not at
    /// all. Returns false, having changed nothing, if someone else made it first.
    fn create(&self, fill: &mut dyn FnMut(&mut dyn Connection) -> Result<()>) -> Result<bool>;

    /// Whether the database was swapped for another since the last [`connect`](Self::connect), so
    /// that open connections no longer see what a new one would.
    fn is_replaced(&self) -> bool {
        false
    }

    /// Ways in which the database is set up to lose commits.
    fn warnings(&self) -> Vec<String> {
        Vec::new()
    }
}
