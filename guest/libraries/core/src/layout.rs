//! The shape of a time-ordered ID, which is Mycat's:
//! `milliseconds << 22 | datacenter << 17 | worker << 12 | counter`.
//!
//! In 53 bits it has no datacenter or worker.
//!
//! Blocks count in `milliseconds << 12 | counter`, which has no holes, and the holder puts the
//! node's bits in as it issues. Tidemarks are whole IDs, so they rise whatever the layout was.

use std::fmt;

use crate::{Block, Code, Error, KindName, Options, Result, parse_number, refuse};

/// How many IDs of a time-ordered sequence share a millisecond, and so the most in one block.
pub const MILLISECOND_IDS: u64 = 1 << COUNTER_BITS;

const COUNTER_BITS: u32 = 12;
const WORKER_BITS: u32 = 5;
const NODE_BITS: u32 = 2 * WORKER_BITS;
const NUMBER_MAX: u8 = (1 << WORKER_BITS) - 1;
/// One past the last counter. The sign bit stays clear.
pub(crate) const COUNTERS_END: u64 = 1 << (63 - NODE_BITS);
/// An epoch below this, in 1973, was most likely meant as seconds or a year.
const EPOCH_MS_MIN: u64 = 100_000_000_000;

/// How a time-ordered sequence's IDs are put together. The default is Mycat's epoch, and node 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Layout {
    epoch_ms: u64,
    datacenter: u8,
    worker: u8,
    /// It has 53 bits.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "std::ops::Not::not"))]
    is_narrow: bool,
}

/// What a time-ordered ID says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Parts {
    /// Milliseconds since 1970.
    pub at_ms: u64,
    /// From 0 to 31.
    pub datacenter: u64,
    /// From 0 to 31.
    pub worker: u64,
    /// From 0 to 4,095.
    pub counter: u64,
}

impl Default for Layout {
    fn default() -> Layout {
        Layout { epoch_ms: 1_288_834_974_657, datacenter: 0, worker: 0, is_narrow: false }
    }
}

impl Layout {
    /// 63 or 53.
    pub fn bits(self) -> i64 {
        (53 + self.node_bits()).into()
    }

    fn node_bits(self) -> u32 {
        if self.is_narrow { 0 } else { NODE_BITS }
    }

    pub(crate) fn id_max(self) -> i64 {
        i64::MAX >> (NODE_BITS - self.node_bits())
    }

    /// This layout with the epoch, the numbers and the bits that are given.
    pub fn with(self, options: &Options) -> Result<Layout> {
        let numbers = [options.epoch_ms, options.datacenter, options.worker, options.bits];
        self.with_numbers(numbers).map_err(|cause| Code::Invalid.error(cause))
    }

    /// The same, with the cause of a refusal as fixed text. Once this is inlined, `seqmark.wasm` has none of that.
    #[inline(always)]
    pub(crate) fn with_numbers(
        self,
        [epoch_ms, datacenter, worker, bits]: [Option<i64>; 4],
    ) -> Result<Layout, &'static str> {
        let number = |new: Option<i64>, old: u8| {
            new.map_or(Some(old), |new| u8::try_from(new).ok().filter(|new| *new <= NUMBER_MAX))
        };
        let epoch_ms = match epoch_ms.map(u64::try_from) {
            None => self.epoch_ms,
            Some(Ok(epoch_ms @ (0 | EPOCH_MS_MIN..))) => epoch_ms,
            Some(_) => {
                return Err(
                    "an epoch must be 0, or a time from 1974 on; as a number it is in milliseconds since 1970",
                );
            }
        };
        let datacenter = number(datacenter, self.datacenter).ok_or("the datacenter must be from 0 to 31")?;
        let worker = number(worker, self.worker).ok_or("the worker must be from 0 to 31")?;
        let is_narrow = match bits.unwrap_or(self.bits()) {
            63 => false,
            53 if (datacenter, worker) == (0, 0) => true,
            53 => return Err("time-ordered IDs in 53 bits have no room for a datacenter or a worker"),
            _ => return Err("the bits must be 63 or 53"),
        };
        Ok(Layout { epoch_ms, datacenter, worker, is_narrow })
    }

    pub(crate) fn takes_no_range() -> Error {
        Code::Invalid.error(
            "a time-ordered sequence follows the clock, and takes no start, step, bounds, cycle or counter",
        )
    }

    /// When the timestamp is 0, in milliseconds since 1970.
    pub fn epoch_ms(self) -> i64 {
        self.epoch_ms.cast_signed()
    }

    /// From 0 to 31.
    pub fn datacenter(self) -> i64 {
        self.datacenter.into()
    }

    /// From 0 to 31.
    pub fn worker(self) -> i64 {
        self.worker.into()
    }

    /// Takes an ID apart. Only the epoch and the bits come from this layout.
    pub fn decode(self, id: i64) -> Result<Parts> {
        let Ok(bits) = u64::try_from(id) else {
            refuse!(Invalid, "{id} is negative, and no time-ordered ID is")
        };
        if id > self.id_max() {
            refuse!(Invalid, "{id} has more than 53 bits");
        }
        let number = |shift: u32| if self.is_narrow { 0 } else { bits >> shift & u64::from(NUMBER_MAX) };
        Ok(Parts {
            at_ms: self.time_of(id.into()),
            datacenter: number(COUNTER_BITS + WORKER_BITS),
            worker: number(COUNTER_BITS),
            counter: bits % MILLISECOND_IDS,
        })
    }

    /// A value's timestamp, in milliseconds since 1970.
    pub(crate) fn time_of(self, id: i128) -> u64 {
        self.epoch_ms.saturating_add((id >> (COUNTER_BITS + self.node_bits())).try_into().unwrap_or(0))
    }

    fn node(self) -> u64 {
        u64::from(self.datacenter) << WORKER_BITS | u64::from(self.worker)
    }

    /// The ID of a counter that is below [`COUNTERS_END`].
    pub(crate) fn id(self, counter: u64) -> i64 {
        let millisecond = counter >> COUNTER_BITS;
        (((millisecond << self.node_bits() | self.node()) << COUNTER_BITS) | (counter % MILLISECOND_IDS))
            .cast_signed()
    }

    /// The IDs of counters that share a millisecond.
    pub(crate) fn ids(self, counters: Block) -> Option<Block> {
        Block::new(self.id(counters.first().cast_unsigned()), 1, counters.count()).ok()
    }

    /// This node's IDs from a value on.
    pub(crate) fn ids_from(self, first: i64) -> crate::IdSet {
        let node = self.node() << COUNTER_BITS;
        crate::IdSet {
            range: first..=self.id_max(),
            divisor: 1 << (COUNTER_BITS + self.node_bits()),
            remainders: node..=node + MILLISECOND_IDS - 1,
        }
    }

    /// The first counter whose ID is at or past a value.
    pub(crate) fn counter_reaching(self, id: i128) -> u64 {
        let bits = u64::try_from(id.max(0)).unwrap_or(u64::MAX);
        let base = bits >> (COUNTER_BITS + self.node_bits()) << COUNTER_BITS;
        let into = i128::from(bits % (1 << (COUNTER_BITS + self.node_bits())))
            - i128::from(self.node() << COUNTER_BITS);
        (base + u64::try_from(into).unwrap_or(0).min(MILLISECOND_IDS)).min(COUNTERS_END)
    }

    /// The first counter of a millisecond, within the range.
    pub(crate) fn counter_at(self, now_ms: u64) -> u64 {
        now_ms.saturating_sub(self.epoch_ms).saturating_mul(MILLISECOND_IDS).min(COUNTERS_END)
    }
}

impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.is_narrow {
            return write!(f, "time:epoch={},bits=53", self.epoch_ms);
        }
        write!(f, "time:epoch={},datacenter={},worker={}", self.epoch_ms, self.datacenter, self.worker)
    }
}

impl Options {
    /// Sets the kind and its settings from WIT's `layout`, such as `time` or `time:worker=3`.
    pub fn set_layout(&mut self, text: &str) -> Result<()> {
        let (kind, settings) = text.split_once(':').unwrap_or((text, ""));
        self.kind = Some(KindName::parse(kind)?);
        for setting in settings.split(',').filter(|setting| !setting.is_empty()) {
            let (field, value) = match setting.split_once('=').map(|(name, value)| (name.trim(), value)) {
                Some(("epoch", value)) => (&mut self.epoch_ms, value),
                Some(("datacenter", value)) => (&mut self.datacenter, value),
                Some(("bits", value)) => (&mut self.bits, value),
                Some(("worker", value)) => (&mut self.worker, value),
                _ => refuse!(Invalid, "a layout looks like time:epoch=1288834974657,datacenter=0,worker=0"),
            };
            *field = Some(parse_number(value)?);
        }
        Ok(())
    }
}
