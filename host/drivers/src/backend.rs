//! What a database has to do to be a store.

use seqmark_core::Result;

use crate::Connection;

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

    /// Whether its connections can hold single records, and [swap](Connection::swap_each) them.
    fn locks_rows(&self) -> bool {
        false
    }

    /// Ways in which the database is set up to lose commits.
    fn warnings(&self) -> Vec<String> {
        Vec::new()
    }
}
