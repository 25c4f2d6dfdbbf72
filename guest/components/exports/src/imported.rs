//! `seqmark:ids/store`: the store that a host provides.

use seqmark_core::{
    Code, Count, Error, Name, Number, Position, Purpose, Request, Reservation, Reserve, Result, Shape, Source,
};

use crate::holder::bindings::seqmark::ids::store;
use crate::numbers::Keyed;

/// The host's store.
#[derive(Default)]
pub struct Imported;

impl From<&Request> for store::Request {
    fn from(request: &Request) -> store::Request {
        store::Request {
            key: request.name.key().into(),
            name: request.name.as_str().into(),
            need: request.need.get(),
            want: request.want.map(Count::get),
            seen: request
                .seen
                .map(|seen| store::Position { generation: seen.generation, tidemark: seen.tidemark }),
        }
    }
}

impl TryFrom<store::Request> for Request {
    type Error = Error;

    fn try_from(request: store::Request) -> Result<Request> {
        Ok(Request {
            name: Name::parse(&request.name)?,
            purpose: Purpose::default(),
            need: Count::new(request.need)?,
            want: request.want.map(Count::nearest),
            seen: request.seen.map(|seen| Position { generation: seen.generation, tidemark: seen.tidemark }),
        })
    }
}

impl TryFrom<store::Reservation> for Reservation {
    type Error = Error;

    fn try_from(store::Reservation { block, generation, auto, layout }: store::Reservation) -> Result<Self> {
        Ok(Reservation {
            block: block.try_into()?,
            generation,
            auto,
            shape: Shape::parse(layout.as_deref())?,
        })
    }
}

impl Reserve for Imported {
    /// The import has no place for the purpose. The holder refuses a reply that does not suit it.
    fn reserve(&self, request: &Request) -> Result<Reservation> {
        store::reserve(&request.into())?.try_into()
    }
}

impl Source for Imported {
    fn now_ms(&self) -> u64 {
        store::now_ms()
    }
}

impl Keyed for Imported {
    fn keyed_number(_: &Name, _: &str) -> Result<Number> {
        Err(Code::Invalid.error("this store keeps no ledgers"))
    }
}
