//! What the app is given when it starts.

use std::path::PathBuf;

use crate::program::find_program;

#[derive(Clone, PartialEq)]
pub struct Surroundings {
    pub data_folder: PathBuf,
    /// Connect here, with `token` and `ca_file`.
    pub url: Option<String>,
    pub token: Option<String>,
    pub ca_file: Option<PathBuf>,
    /// The `seqmark` that can start a server, and where that server is to listen.
    pub server_program: Option<PathBuf>,
    pub server_address: String,
    /// Where that command keeps its witness, if not in its usual place.
    pub witness_folder: Option<PathBuf>,
    pub use_keyring: bool,
}

impl Surroundings {
    pub fn new(data_folder: PathBuf) -> Surroundings {
        Surroundings {
            data_folder,
            url: None,
            token: None,
            ca_file: None,
            server_program: find_program(),
            server_address: seqmark_api::DEFAULT_ADDRESS.into(),
            witness_folder: None,
            use_keyring: true,
        }
    }

    /// The environment in which the command uses this account's own store.
    pub(crate) fn variables(&self) -> impl Iterator<Item = (&str, &PathBuf)> {
        let witness = self.witness_folder.iter().map(|folder| ("SEQMARK_WITNESS", folder));
        witness.chain([("SEQMARK_HOME", &self.data_folder)])
    }
}
