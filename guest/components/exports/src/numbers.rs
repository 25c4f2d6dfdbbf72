//! `seqmark:hosting/numbers`.

use seqmark_core::{Name, Number, Source};

use crate::Component;
use crate::sequence::HOLDER;
use crate::sequence::types::Error;

#[doc(hidden)]
pub mod bindings {
    wit_bindgen::generate!({
        path: "../../../wit",
        inline: "package seqmark:exports; world numbered { export seqmark:hosting/numbers@1.1.0; }",
        world: "seqmark:exports/numbered",
        with: {
            "seqmark:ids/types@1.0.0": crate::sequence::types,
            "seqmark:hosting/numbers@1.1.0": generate,
        },
        pub_export_macro: true,
        export_macro_name: "export_numbers",
        default_bindings_module: "seqmark_exports::numbers::bindings",
    });
}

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
