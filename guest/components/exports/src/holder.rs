//! `seqmark:hosting/holder`: drawing while the host goes to the store.

use seqmark_core::{Ask, Count, Name, Purpose, refuse};

use self::bindings::exports::seqmark::hosting::holder::{Guest, Taken, TakenBlock, TakenNumber, Wanted};
use self::bindings::seqmark::ids::store;
use crate::Component;
use crate::sequence::HOLDER;
use crate::sequence::types::{Block, Error};

/// Half a megabyte, which is enough for the cost of a call to be lost among the IDs.
const TAKEN_IDS_MAX: u32 = 1 << 16;

#[doc(hidden)]
pub mod bindings {
    wit_bindgen::generate!({
        path: "../../../wit",
        inline: "package seqmark:exports; world unblocked { import seqmark:ids/store@1.0.0; export seqmark:hosting/holder@1.1.0; }",
        world: "seqmark:exports/unblocked",
        generate_all,
        with: { "seqmark:ids/types@1.0.0": crate::sequence::types },
        pub_export_macro: true,
        export_macro_name: "export_holder",
        default_bindings_module: "seqmark_exports::holder::bindings",
    });
}

impl<S> Guest for Component<S> {
    fn take(name: String, most: u32, now_ms: u64) -> Result<Taken, Error> {
        if !(1..=TAKEN_IDS_MAX).contains(&most) {
            refuse!(Invalid, "take gives from 1 to {TAKEN_IDS_MAX} IDs, not {most}");
        }
        HOLDER.with_borrow_mut(|holder| {
            let mut taken = Taken { values: Vec::new(), expires_ms: None, is_low: false };
            let Some(held) = holder.held(&name)? else { return Ok(taken) };
            let mut left = u64::from(most);
            while left > 0
                && let Some(block) = held.take_at(Purpose::Ids, Ask::UpTo(Count::nearest(left)), now_ms)
            {
                left -= block.count();
                taken.values.reserve(usize::try_from(block.count()).unwrap_or(0));
                taken.values.extend(block);
            }
            Ok(Taken { expires_ms: held.expires_ms(), is_low: held.is_low(), ..taken })
        })
    }

    fn take_block(name: String, count: u64, now_ms: u64) -> Result<Option<Block>, Error> {
        let ask = Ask::Exactly(Count::new(count)?);
        HOLDER.with_borrow_mut(|holder| {
            Ok(holder.held(&name)?.and_then(|held| held.take_at(Purpose::Block, ask, now_ms)).map(Into::into))
        })
    }

    fn take_up_to(name: String, most: u64, is_block: bool, now_ms: u64) -> Option<TakenBlock> {
        let purpose = if is_block { Purpose::Block } else { Purpose::Ids };
        let ask = Ask::UpTo(Count::new(most).ok()?);
        HOLDER.with_borrow_mut(|holder| {
            let held = holder.held(&name).ok()??;
            let block = held.take_at(purpose, ask, now_ms)?.into();
            Some(TakenBlock { block, expires_ms: held.expires_ms() })
        })
    }

    fn take_number(name: String, now_ms: u64) -> Result<TakenNumber, Error> {
        HOLDER.with_borrow_mut(|holder| {
            let Some(held) = holder.held(&name)? else {
                return Ok(TakenNumber { text: None, is_low: false });
            };
            let taken = held.take_at(Purpose::Numbers, Ask::ONE, now_ms);
            Ok(TakenNumber {
                text: taken.map(|block| held.number(block.first()).text),
                is_low: held.is_low(),
            })
        })
    }

    fn ask(name: String, count: u64, is_block: bool, now_ms: u64) -> Result<Wanted, Error> {
        let (name, count) = (Name::parse(&name)?, Count::new(count)?);
        let ask = if is_block { Ask::Exactly(count) } else { Ask::UpTo(count) };
        let (request, ticket) = HOLDER.with_borrow_mut(|holder| holder.request(&name, ask, now_ms));
        Ok(Wanted { request: (&request).into(), ticket })
    }

    fn supply(wanted: Wanted, reservation: store::Reservation, now_ms: u64) -> Result<bool, Error> {
        let (request, reservation) = (wanted.request.try_into()?, reservation.try_into()?);
        Ok(HOLDER.with_borrow_mut(|holder| holder.supply(&request, wanted.ticket, &reservation, now_ms))?)
    }
}
