//! `seqmark:hosting/lifecycle`.

use seqmark_core::Holder;

use crate::Component;
use crate::sequence::HOLDER;

#[doc(hidden)]
pub mod bindings {
    wit_bindgen::generate!({
        path: "../../../wit",
        inline: "package seqmark:exports; world copied { export seqmark:hosting/lifecycle@1.1.0; }",
        world: "seqmark:exports/copied",
        generate_all,
        pub_export_macro: true,
        export_macro_name: "export_lifecycle",
        default_bindings_module: "seqmark_exports::lifecycle::bindings",
    });
}

impl<S> bindings::exports::seqmark::hosting::lifecycle::Guest for Component<S> {
    fn drop_all() {
        HOLDER.with_borrow_mut(Holder::drop_all);
    }
}
