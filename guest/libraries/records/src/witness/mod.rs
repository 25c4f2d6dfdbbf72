//! What a machine remembers of its own commits, apart from the store. docs/architecture.md has the design.

mod entries;
mod giving;
mod keeping;
mod noticing;
mod places;

use std::sync::{Mutex, MutexGuard, PoisonError};

use seqmark_core::Result;
use serde::Deserialize;

pub use self::entries::{Access, Entries, WithEntries};
pub(crate) use self::giving::Giver;
pub use self::places::{Known, forget_place, known_at, known_by};
use crate::World;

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
    /// When the record of this machine's last commit was last compared.
    probed_ms: Option<u64>,
    failed_ms: Option<u64>,
    /// It has been given to the store since that went back.
    is_given: bool,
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
            "this machine's witness counts as missing, so a store that has gone back may not be noticed here ({error}). \
             If it is damaged, delete it. SEQMARK_WITNESS names another folder for it"
        ));
    }
    result.ok().and(value)
}
