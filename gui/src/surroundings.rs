//! What the app is given when it starts.

use std::path::PathBuf;

use crate::launcher;

#[derive(Clone)]
pub struct Surroundings {
    pub data_folder: PathBuf,
    /// Connect here, with `token` and `ca_file`.
    pub url: Option<String>,
    pub token: Option<String>,
    pub ca_file: Option<PathBuf>,
    /// The `seqmark` that can start a server, and where that server is to listen.
    pub server_program: Option<PathBuf>,
    pub server_address: String,
    pub use_keyring: bool,
}

impl Surroundings {
    pub fn new(data_folder: PathBuf) -> Surroundings {
        Surroundings {
            data_folder,
            url: None,
            token: None,
            ca_file: None,
            server_program: launcher::find_program(),
            server_address: seqmark_api::DEFAULT_ADDRESS.into(),
            use_keyring: true,
        }
    }
}
