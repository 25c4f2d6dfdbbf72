//! An allocator for tests and benchmarks. It is `seqmark.wasm`, but for two things: `next-value`
//! traps once it has taken a multiple of 7, and there is an export that does nothing.

use seqmark_exports::imported::Imported;
use seqmark_exports::sequence::types::{Block, Error};
use seqmark_exports::sequence::{self, HeldBlock};

type Real = seqmark_exports::Component<Imported>;

mod idle {
    wit_bindgen::generate!({
        path: "../../../wit",
        inline: "package seqmark:probe; world idle {
            use seqmark:ids/types@1.0.0.{error};
            export do-nothing: func(name: string) -> result<s64, error>;
        }",
        world: "seqmark:probe/idle",
        with: { "seqmark:ids/types@1.0.0": seqmark_exports::sequence::types },
    });
}

struct Probe;

impl idle::Guest for Probe {
    fn do_nothing(_: String) -> Result<i64, Error> {
        Ok(0)
    }
}

impl sequence::Guest for Probe {
    fn next_value(name: String) -> Result<i64, Error> {
        Real::next_value(name).inspect(|id| assert!(id % 7 != 0))
    }

    fn next_block(name: String, count: u64) -> Result<Block, Error> {
        Real::next_block(name, count)
    }

    fn next_up_to(name: String, count: u64) -> Result<HeldBlock, Error> {
        Real::next_up_to(name, count)
    }

    fn current_value(name: String) -> Option<i64> {
        Real::current_value(name)
    }

    fn drop_block(name: String) {
        Real::drop_block(name);
    }
}

idle::export!(Probe with_types_in idle);
sequence::bindings::export_sequence!(Probe);
