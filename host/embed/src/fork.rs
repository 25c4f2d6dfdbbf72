//! Noticing that this process is a forked copy.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use seqmark_core::{Code, Error, Result, refuse};

/// Rises in each child, before `fork` returns there.
static FORKS: AtomicU32 = AtomicU32::new(0);

/// The process in which something was made. Unlike a process ID, it takes no system call to check.
#[derive(Clone, Copy)]
pub(crate) struct Process(u32);

impl Process {
    pub fn current() -> Result<Process> {
        #[cfg(unix)]
        {
            extern "C" fn in_child() {
                FORKS.fetch_add(1, Relaxed);
            }
            // SAFETY: the handler only adds to an atomic, which is allowed in a forked child.
            static STATUS: std::sync::LazyLock<i32> =
                std::sync::LazyLock::new(|| unsafe { libc::pthread_atfork(None, None, Some(in_child)) });
            if *STATUS != 0 {
                refuse!(Other, "there is no memory to watch for forks with");
            }
        }
        Ok(Process(FORKS.load(Relaxed)))
    }

    /// Whether a parent had used this library before it forked. Its threads are not here.
    pub fn is_child() -> bool {
        FORKS.load(Relaxed) > 0
    }

    #[inline]
    pub fn is_current(self) -> bool {
        FORKS.load(Relaxed) == self.0
    }

    #[inline]
    pub fn check(self) -> Result<()> {
        if self.is_current() { Ok(()) } else { Err(forked()) }
    }
}

#[cold]
fn forked() -> Error {
    Code::Other.error(
        "this Seqmark was opened before the process forked, and its IDs are the parent's; open another in the child",
    )
}
