//! What a machine remembers of its own commits, apart from the store. docs/architecture.md has the protocol.

mod concluding;
mod entering;
mod entries;
mod export;
mod giving;
mod keeper;
mod keeping;
mod lost;
mod noticing;
mod places;
mod standing;
mod summary;
mod takeover;
mod testimony;
mod trail;

use std::sync::{Mutex, MutexGuard, PoisonError};

use seqmark_core::Result;
use serde::Deserialize;

pub(crate) use self::concluding::{Grounds, is_behind_report, reported_error};
pub use self::entries::{Access, Entries, FileMark, WithEntries};
pub(crate) use self::export::Export;
pub use self::export::export_witness;
pub(crate) use self::giving::{Given, Giver, Source};
pub use self::keeper::Keeper;
pub(crate) use self::keeping::Made;
pub use self::places::{Known, forget_place, known_at, known_by};
pub(crate) use self::standing::Standing;
pub use self::takeover::Taker;
pub(crate) use self::testimony::Memory;
use crate::World;
use crate::roll::Epoch;

/// A witness that has failed is left alone for this long, since each try could wait for its lock.
const REST_MS: u64 = 10_000;

/// What a host tells of the store that it has opened, and of its machine.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Whereabouts {
    /// The store's path, or its URL with no password.
    pub place: String,
    /// It is a file in the system's temporary folder, where stores come and go.
    pub is_temporary: bool,
    /// Tells this boot of the machine from others. It is empty if the system does not say.
    pub boot: String,
    /// The account and the host, for operators.
    pub machine: String,
}

/// One process's use of its machine's witness, for one store. The entries come from its [`World`].
#[derive(Default)]
pub struct Witness {
    whereabouts: Whereabouts,
    notes: Mutex<Notes>,
}

#[derive(Default)]
struct Notes {
    /// The store's, once it has been read.
    identity: Option<String>,
    /// The key of a record that was behind the witness. It is read again until it is not.
    suspect: Option<String>,
    /// When the trail was last compared with the store.
    probed_ms: Option<u64>,
    /// Its last step then, if the store had all of it.
    seen: Option<trail::Step>,
    failed_ms: Option<u64>,
    /// It has been given, or is being given, since the store went back in this epoch.
    given_in: Option<Epoch>,
    /// The process is a server, whose callers must not be kept waiting.
    has_keeper: bool,
    /// What the last of them saw before it gave up.
    silence: entering::Silence,
}

impl Witness {
    /// For a store that has yet to be read.
    pub fn new(whereabouts: Whereabouts) -> Witness {
        Witness { whereabouts, notes: Mutex::default() }
    }

    /// What it was made with.
    pub fn whereabouts(&self) -> &Whereabouts {
        &self.whereabouts
    }

    fn notes(&self) -> MutexGuard<'_, Notes> {
        self.notes.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Runs `work` on the entries, perhaps more than once. `None`: there is no witness, or it cannot be used.
fn consult<T>(
    world: &impl World,
    access: Access,
    mut work: impl FnMut(&mut dyn Entries) -> Result<T>,
) -> Option<T> {
    let (witness, mut value) = (world.witness()?, None);
    let failed_ms = witness.notes().failed_ms;
    if failed_ms.is_some_and(|at_ms| at_ms.abs_diff(world.now_ms()) < REST_MS) {
        return None;
    }
    let result = world.with_witness(access, &mut |entries| work(entries).map(|given| value = Some(given)));
    witness.notes().failed_ms = result.is_err().then(|| world.now_ms());
    if let (Err(error), None) = (&result, failed_ms) {
        world.warn(&format!(
            "this machine's witness counts as missing, so a store that has gone back may not be noticed here, and would \
             need a margin ({error}). If it is damaged, delete it. SEQMARK_WITNESS names another folder for it"
        ));
    }
    result.ok().and(value)
}
