//! Assertions that stay on in release builds. After one has failed, this process issues nothing more.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::{Result, refuse};

static IS_HALTED: AtomicBool = AtomicBool::new(false);

/// Like `assert!`, for something that IDs depend on. A host may catch the panic, but stays [halted](is_halted).
#[macro_export]
macro_rules! invariant {
    ($holds:expr, $($what:tt)+) => {
        if !$holds {
            $crate::halt(format_args!($($what)+))
        }
    };
}

/// What a failed [`invariant!`] does.
#[cold]
#[track_caller]
pub fn halt(what: std::fmt::Arguments) -> ! {
    IS_HALTED.store(true, Relaxed);
    panic!("Seqmark has a bug, and stops issuing: it should hold that {what}")
}

/// Whether an [`invariant!`] has failed in this process.
#[inline]
pub fn is_halted() -> bool {
    IS_HALTED.load(Relaxed)
}

/// Refuses if one has. The code lets a client go on to another server.
#[inline]
pub fn check_not_halted() -> Result<()> {
    if is_halted() {
        refuse!(
            Unavailable,
            "this program has found a bug in itself, and issues nothing until it is restarted; its log has the cause"
        );
    }
    Ok(())
}
