//! Drawing IDs and reserving blocks.

use seqmark_core::{Block, Count, Error, Name, Position, Purpose, Request, Reservation, Result, Shape};
use serde::{Deserialize, Serialize};

use crate::Wide;
use crate::number::count;

/// Options for a draw.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::IntoParams), into_params(parameter_in = Query))]
#[serde(deny_unknown_fields)]
pub struct DrawQuery {
    /// Drop the server's block first, so that the reply is past every ID issued so far by any
    /// server. Send it once after moving from another server, and your IDs keep rising.
    pub fresh: Option<bool>,
}

/// One ID.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Value {
    /// The ID.
    pub value: Wide,
}

/// A request for a block.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct BlockRequest {
    /// Exactly this many IDs, from 1 to 2^40.
    #[serde(deserialize_with = "count")]
    pub count: u64,
}

/// `count` IDs: `first`, `first + step`, and so on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = Block))]
pub struct BlockJson {
    /// The first ID.
    pub first: Wide,
    /// The distance from each ID to the next.
    pub step: Wide,
    /// How many IDs there are.
    pub count: u64,
}

impl From<Block> for BlockJson {
    fn from(block: Block) -> BlockJson {
        BlockJson { first: Wide(block.first()), step: Wide(block.step()), count: block.count() }
    }
}

impl TryFrom<BlockJson> for Block {
    type Error = Error;

    fn try_from(json: BlockJson) -> Result<Block> {
        Block::new(json.first.0, json.step.0, json.count)
    }
}

/// How far a sequence had got.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = Position))]
#[serde(deny_unknown_fields)]
pub struct PositionJson {
    /// The generation of the holder's last block.
    pub generation: u64,
    /// The last ID of that block.
    pub tidemark: Wide,
}

/// A remote holder's request for a block: WIT's `store.request`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct ReserveRequest {
    /// At least this many IDs, or none.
    #[serde(deserialize_with = "count")]
    pub need: u64,
    /// The holder's `auto` size, which a fixed block size overrides. Null: exactly `need`.
    pub want: Option<u64>,
    /// The end of the holder's last block. A store that is behind it answers `store-rewound`.
    pub seen: Option<PositionJson>,
}

impl From<&Request> for ReserveRequest {
    fn from(request: &Request) -> ReserveRequest {
        let seen = request
            .seen
            .map(|seen| PositionJson { generation: seen.generation, tidemark: Wide(seen.tidemark) });
        ReserveRequest { need: request.need.get(), want: request.want.map(Count::get), seen }
    }
}

impl ReserveRequest {
    /// The request, for the sequence and the purpose in its URL.
    pub fn named(self, name: Name, purpose: Purpose) -> Result<Request> {
        let seen = self.seen.map(|seen| Position { generation: seen.generation, tidemark: seen.tidemark.0 });
        Ok(Request {
            name,
            purpose,
            need: Count::new(self.need)?,
            want: self.want.map(Count::new).transpose()?,
            seen,
        })
    }
}

/// A block that is now one holder's alone: WIT's `store.reservation`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = Reservation))]
pub struct ReservationJson {
    /// The IDs.
    pub block: BlockJson,
    /// Rises on a restart and on each wrap.
    pub generation: u64,
    /// False for a fixed block size: fetch nothing ahead.
    pub auto: bool,
    /// How the block's counters become IDs. Null: they are the IDs. See WIT's `store`.
    pub layout: Option<String>,
}

impl ReservationJson {
    /// The reply to a request. A holder that has named no purpose knows no formats, and gets just the IDs.
    pub fn new(
        Reservation { block, generation, auto, shape }: Reservation,
        purpose: Option<Purpose>,
    ) -> Self {
        let is_known = purpose.is_some() || !matches!(shape, Shape::Template(_));
        ReservationJson { block: block.into(), generation, auto, layout: shape.text().filter(|_| is_known) }
    }
}

impl TryFrom<ReservationJson> for Reservation {
    type Error = Error;

    fn try_from(ReservationJson { block, generation, auto, layout }: ReservationJson) -> Result<Reservation> {
        Ok(Reservation {
            block: block.try_into()?,
            generation,
            auto,
            shape: Shape::parse(layout.as_deref())?,
        })
    }
}
