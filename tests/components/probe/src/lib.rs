//! An allocator for tests and benchmarks. It is `seqmark.wasm`, but for two things: `take-up-to`
//! traps once it has taken a multiple of 7, and there is an export that does nothing.

use seqmark_exports::holder::bindings::exports::seqmark::hosting::holder::{
    Guest, Taken, TakenBlock, TakenNumber, Wanted,
};
use seqmark_exports::holder::bindings::seqmark::ids::store::Reservation;
use seqmark_exports::imported::Imported;
use seqmark_exports::sequence::types::{Block, Error};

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

impl Guest for Probe {
    fn take_up_to(name: String, most: u64, is_block: bool, now_ms: u64) -> Option<TakenBlock> {
        Real::take_up_to(name, most, is_block, now_ms).inspect(|taken| assert!(taken.block.first % 7 != 0))
    }

    fn take(name: String, most: u32, now_ms: u64) -> Result<Taken, Error> {
        Real::take(name, most, now_ms)
    }

    fn take_block(name: String, count: u64, now_ms: u64) -> Result<Option<Block>, Error> {
        Real::take_block(name, count, now_ms)
    }

    fn take_number(name: String, now_ms: u64) -> Result<TakenNumber, Error> {
        Real::take_number(name, now_ms)
    }

    fn ask(name: String, count: u64, is_block: bool, now_ms: u64) -> Result<Wanted, Error> {
        Real::ask(name, count, is_block, now_ms)
    }

    fn supply(wanted: Wanted, reservation: Reservation, now_ms: u64) -> Result<bool, Error> {
        Real::supply(wanted, reservation, now_ms)
    }
}

idle::export!(Probe with_types_in idle);
seqmark_exports::holder::bindings::export_holder!(Probe);
seqmark_exports::sequence::bindings::export_draws!(Real);
