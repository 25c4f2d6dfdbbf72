//! `seqmark:ids/store`: the store that a host provides.

use seqmark_core::{Count, Layout, Request, Reservation, Reserve, Result, Source};

use self::bindings::seqmark::ids::store;

mod bindings {
    wit_bindgen::generate!({
        path: "../../wit",
        inline: "package seqmark:exports; world hosted { import seqmark:ids/store@1.0.0; }",
        world: "seqmark:exports/hosted",
        with: {
            "seqmark:ids/types@1.0.0": crate::sequence::types,
            "seqmark:ids/store@1.0.0": generate,
        },
    });
}

/// The host's store.
#[derive(Default)]
pub struct Imported;

impl Reserve for Imported {
    fn reserve(&self, request: &Request) -> Result<Reservation> {
        let store::Reservation { block, generation, auto, layout } = store::reserve(&store::Request {
            key: request.name.key().into(),
            name: request.name.as_str().into(),
            need: request.need.get(),
            want: request.want.map(Count::get),
            seen: request
                .seen
                .map(|seen| store::Position { generation: seen.generation, tidemark: seen.tidemark }),
        })?;
        Ok(Reservation {
            block: block.try_into()?,
            generation,
            auto,
            layout: layout.as_deref().map(Layout::parse).transpose()?,
        })
    }
}

impl Source for Imported {
    fn now_ms(&self) -> u64 {
        store::now_ms()
    }
}
