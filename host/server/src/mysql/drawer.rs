//! Drawing for a connection, and counting what it is refused.

use std::sync::Arc;

use seqmark_core::{Block, Error, Name, Result};
use seqmark_records::Draw;

use super::spelling;
use crate::access::Visitor;
use crate::state::State;

/// Who draws, and from which server.
#[derive(Clone, Copy)]
pub(super) struct Drawer<'a> {
    pub state: &'a Arc<State>,
    pub caller: &'a Visitor,
}

impl Drawer<'_> {
    fn note(self, name: &Name, error: &Error) {
        self.state.note_refusal(Some(name), Some(&self.caller.actor), self.caller.address, error);
    }

    /// What comes before a connection's first draw from a name.
    pub async fn check_spelling(self, name: &Name, database: Option<&str>) -> Result<()> {
        spelling::check(self.state, self.caller, name, database)
            .await
            .inspect_err(|error| self.note(name, error))
    }

    pub async fn draw(self, name: &Name, draw: Draw) -> Result<Block> {
        let issued = self.state.issuer.draw(self.caller, name, draw).await;
        Ok(issued.inspect_err(|refused| self.note(name, &refused.error))?.block)
    }
}
