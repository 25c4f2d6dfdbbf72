//! How large a supply's block is, and when the next is due.

use seqmark_core::REQUEST_IDS_MAX;

/// A block lasts this long. The next is due when a third is left, which is still more than a day.
const BLOCK_SECONDS: f64 = 4.0 * 86_400.0;
/// An idle database has no rate. It gets this many keys, or a thousandth of the room if that is less.
const IDLE_KEYS: u64 = 100_000_000;
/// Even from a tiny range it gets this many values, or a tenth of the room.
const TINY_VALUES: u64 = 1_000;
/// However busy it is, it gets no more than this part of the room, since other shards need some too.
const BUSY_DIVISOR: u64 = 20;

/// In keys, given how many there is room for, and how many it uses in a second.
#[expect(clippy::cast_possible_truncation, clippy::cast_sign_loss, reason = "the cast saturates")]
pub(super) fn block_keys(room: u64, rate: f64, increment: u64) -> u64 {
    let least = (room / 1_000).min(IDLE_KEYS).max(TINY_VALUES.saturating_mul(increment).min(room / 10));
    // Two values, and the keys that an ORM may take on either side of them.
    let least = least.max(increment.saturating_mul(4));
    ((rate * BLOCK_SECONDS) as u64).min(room / BUSY_DIVISOR).max(least).min(room).min(REQUEST_IDS_MAX)
}

pub(super) fn is_low(left: u64, block_keys: u64) -> bool {
    left <= block_keys / 3
}

/// By then it is better to keep INSERTs waiting than to let them fail.
pub(super) fn is_nearly_dry(left: u64, block_keys: u64) -> bool {
    left <= block_keys / 30
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_outlasts_a_day_where_there_is_room() {
        let (bigint, integer) = (i64::MAX.unsigned_abs(), 2_000_000_000);
        let sizes = [
            (bigint, 0.0),
            (bigint, 1e4),
            (integer, 0.0),
            (integer, 10.0),
            (integer, 1e4),
            (30_000, 0.0),
            (3, 1.0),
        ];
        assert_eq!(
            sizes.map(|(room, rate)| block_keys(room, rate, 1)),
            [100_000_000, 3_456_000_000, 2_000_000, 3_456_000, 100_000_000, 1_000, 3]
        );
        assert!(is_low(86_400 * 10_000, block_keys(bigint, 1e4, 1)));
    }
}
