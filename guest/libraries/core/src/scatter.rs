//! A keyed permutation of a range: a Feistel network with cycle walking.
//!
//! Black and Rogaway give the construction in "Ciphers with Arbitrary Finite Domains" (CT-RSA 2002).
//! The round function is SipHash-1-3. Stores depend on every detail here, so none can ever change.
//!
//! 1. The index is `(position - min) / step`. It has as many bits as the range's last index, and at least 2.
//! 2. Split it into a left half, of half those bits rounded down, and a right half.
//! 3. In each of 8 rounds, counted from 0, the right half becomes the left. The new right half is the old left
//!    one, XOR the low bits of SipHash-1-3 of the 8 little-endian bytes of `round << 32 | right`, under the
//!    sequence's 128-bit key.
//! 4. Join the halves. If that is past the last index, go back to step 2. Otherwise the ID is
//!    `min + index * step`.

use siphasher::sip::SipHasher13;

use crate::Block;

const ROUNDS: u64 = 8;

/// Turns the positions `min`, `min + step`, ... into the same values in another order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Scatter {
    pub key: [i64; 2],
    pub min: i64,
    pub step: i64,
    pub max: i64,
}

impl Scatter {
    /// Whether a block has only its positions. From any other, the walk might never end.
    pub fn has(&self, block: Block) -> bool {
        self.step > 0
            && block.step() == self.step
            && block.first() >= self.min
            && block.last() <= self.max
            && block.first().abs_diff(self.min).is_multiple_of(self.step.unsigned_abs())
    }

    pub fn id(&self, position: i64) -> i64 {
        let step = self.step.unsigned_abs().max(1);
        let (last, mut index) = (self.max.abs_diff(self.min) / step, position.abs_diff(self.min) / step);
        let bits = (u64::BITS - last.leading_zeros()).max(2);
        let hasher = SipHasher13::new_with_keys(self.key[0].cast_unsigned(), self.key[1].cast_unsigned());
        loop {
            // The halves change places in each round, and so do their widths.
            let (mut high, mut low) = (bits / 2, bits - bits / 2);
            for round in 0..ROUNDS {
                let kept = index & ((1 << low) - 1);
                let mixed = (index >> low) ^ hasher.hash(&(round << 32 | kept).to_le_bytes());
                index = kept << high | mixed & ((1 << high) - 1);
                (high, low) = (low, high);
            }
            if index <= last {
                return self.min.wrapping_add_unsigned(index * step);
            }
        }
    }
}
