//! `seqmark:hosting/numbers`.

use seqmark_core::{Name, Number, Source};

use crate::Component;
use crate::sequence::types::Error;
use crate::sequence::{HOLDER, bindings};

/// A component's store, as far as ledgers go.
pub trait Keyed {
    /// The number that a ledger has for a key.
    fn keyed_number(name: &Name, key: &str) -> seqmark_core::Result<Number>;
}

impl<S: Source + Keyed + Default> bindings::exports::seqmark::hosting::numbers::Guest for Component<S> {
    fn next_number(name: String, key: Option<String>) -> Result<String, Error> {
        let number = match key {
            Some(key) => S::keyed_number(&Name::parse(&name)?, &key),
            None => HOLDER.with_borrow_mut(|holder| holder.issue_number(&name, &S::default())),
        };
        Ok(number?.text)
    }
}
