//! `seqmark:ids/sequence` and `seqmark:hosting/lifecycle`: the instance's one holder.

use std::cell::RefCell;

use seqmark_core::{Ask, Block, Count, Holder, Purpose, Result, Source};

pub use self::bindings::exports::seqmark::ids::sequence::{Guest, HeldBlock};
pub use self::bindings::seqmark::ids::types;
use crate::Component;

#[doc(hidden)]
pub mod bindings {
    wit_bindgen::generate!({
        path: "../../../wit",
        inline: "package seqmark:exports; world holder {
            export seqmark:ids/sequence@1.0.0; export seqmark:hosting/numbers@1.1.0; export seqmark:hosting/lifecycle@1.1.0;
        }",
        world: "seqmark:exports/holder",
        generate_all,
        pub_export_macro: true,
        export_macro_name: "export_draws",
        default_bindings_module: "seqmark_exports::sequence::bindings",
    });
}

thread_local! {
    // The component model lets no call in while another runs, so this is never borrowed twice.
    pub(crate) static HOLDER: RefCell<Holder> = const { RefCell::new(Holder::new()) };
}

#[inline]
fn issue<S: Source + Default>(name: &str, purpose: Purpose, ask: Ask) -> Result<Block> {
    HOLDER.with_borrow_mut(|holder| holder.issue(name, purpose, ask, &S::default()))
}

/// Gives up the IDs that the instance holds of a sequence.
pub fn drop_block(name: &str) {
    HOLDER.with_borrow_mut(|holder| holder.drop_block(name));
}

impl<S: Source + Default> Guest for Component<S> {
    fn next_value(name: String) -> Result<i64, types::Error> {
        Ok(issue::<S>(&name, Purpose::Ids, Ask::ONE)?.first())
    }

    fn next_block(name: String, count: u64) -> Result<types::Block, types::Error> {
        Ok(issue::<S>(&name, Purpose::Block, Ask::Exactly(Count::new(count)?))?.into())
    }

    fn next_up_to(name: String, count: u64) -> Result<HeldBlock, types::Error> {
        let block = issue::<S>(&name, Purpose::Block, Ask::UpTo(Count::new(count)?))?.into();
        Ok(HeldBlock { block, expires_ms: HOLDER.with_borrow_mut(|holder| holder.expires_ms(&name)) })
    }

    fn current_value(name: String) -> Option<i64> {
        HOLDER.with_borrow_mut(|holder| holder.last_issued(&name))
    }

    fn drop_block(name: String) {
        drop_block(&name);
    }
}

impl<S> bindings::exports::seqmark::hosting::lifecycle::Guest for Component<S> {
    fn drop_all() {
        HOLDER.with_borrow_mut(Holder::drop_all);
    }
}

seqmark_core::wit_conversions!(types);
