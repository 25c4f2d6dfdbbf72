//! A keyed permutation of a range: a Feistel network with cycle walking.
//!
//! Black and Rogaway give the construction in "Ciphers with Arbitrary Finite Domains" (CT-RSA 2002).
//! The round function is SipHash-1-3. Stores depend on every detail here, so none can ever change.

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
