//! Noticing that this virtual machine has been resumed from a snapshot, of which there may be other copies.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// A word that the hypervisor changes before a snapshot runs again, if this process can see one.
static WORD: LazyLock<Option<&'static AtomicU32>> = LazyLock::new(find_word);

/// The time from one resumption of a snapshot to the next. IDs that were reserved in another life must not be issued.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Life(u32);

impl Life {
    /// The present one. It takes no system call.
    #[inline]
    pub fn now() -> Life {
        Life(WORD.map_or(0, |word| word.load(Relaxed)))
    }

    /// Whether this machine tells of snapshots. If not, it has only one life.
    pub fn is_watched() -> bool {
        WORD.is_some()
    }
}

/// Tells this boot of the machine from others. It is empty where the system does not say.
pub fn boot() -> String {
    std::fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default()
}

#[cfg(target_os = "linux")]
fn find_word() -> Option<&'static AtomicU32> {
    // From Linux's vmclock-abi.h, in words. The marker changes at a live migration too, which costs a gap.
    const DISRUPTION_MARKER: usize = 4;
    const FLAGS: usize = 6;
    const GENERATION: usize = 26;
    const HAS_GENERATION: u32 = 1 << 8;

    let map = |device: &str| {
        let file = std::fs::File::open(device).ok()?;
        let page = memmap2::MmapOptions::new().len(4 * (GENERATION + 1)).map_raw_read_only(&file).ok()?;
        let start = Box::leak(Box::new(page)).as_ptr();
        // SAFETY: the page is aligned and is never unmapped, and a relaxed load of a word does not write.
        Some(unsafe { std::slice::from_raw_parts(start.cast::<AtomicU32>(), GENERATION + 1) })
    };
    let clock = map("/dev/vmclock0");
    match clock.filter(|words| u32::from_le(words[FLAGS].load(Relaxed)) & HAS_GENERATION != 0) {
        Some(words) => Some(&words[GENERATION]),
        None => map("/dev/sysgenid").map(|words| &words[0]).or(clock.map(|words| &words[DISRUPTION_MARKER])),
    }
}

#[cfg(not(target_os = "linux"))]
fn find_word() -> Option<&'static AtomicU32> {
    None
}
