//! Keeping tokens.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use seqmark_client::{Client, Settings, local};
use seqmark_core::{Code, Result};

use crate::settings::Connection;
use crate::surroundings::Surroundings;

const KEYRING_SERVICE: &str = "seqmark-admin";

/// Tokens, in memory and in the system's keyring if there is one. Each call can block.
#[derive(Clone)]
pub struct Secrets {
    memory: Arc<Mutex<HashMap<String, String>>>,
    surroundings: Surroundings,
}

impl Secrets {
    pub fn new(surroundings: &Surroundings) -> Secrets {
        Secrets { memory: Arc::default(), surroundings: surroundings.clone() }
    }

    /// The URL is part of it, so that editing a connection cannot send its token somewhere else.
    fn account(connection: &Connection) -> String {
        format!("{} at {}", connection.name, connection.url)
    }

    fn entry(&self, connection: &Connection) -> Option<keyring::Entry> {
        self.surroundings
            .use_keyring
            .then(|| keyring::Entry::new(KEYRING_SERVICE, &Secrets::account(connection)).ok())?
    }

    pub fn get(&self, connection: &Connection) -> Option<String> {
        let remembered = self.memory.lock().get(&Secrets::account(connection)).cloned();
        let saved = || {
            let server = local::at_in(&self.surroundings.data_folder, &connection.url);
            server.filter(|_| connection.uses_local_token)?.token
        };
        remembered.or_else(|| self.entry(connection)?.get_password().ok()).or_else(saved)
    }

    /// Returns whether the keyring took it.
    pub fn set(&self, connection: &Connection, token: &str) -> bool {
        self.memory.lock().insert(Secrets::account(connection), token.into());
        self.entry(connection).is_some_and(|entry| entry.set_password(token).is_ok())
    }

    pub fn forget(&self, connection: &Connection) {
        self.memory.lock().remove(&Secrets::account(connection));
        // It may never have been there.
        let _ = self.entry(connection).map(|entry| entry.delete_credential());
    }

    pub fn client(&self, connection: &Connection, token: Option<String>) -> Result<(Client, Settings)> {
        let token = token.or_else(|| self.get(connection));
        let mut settings = Settings::with_token(token.clone().unwrap_or_default());
        settings.ca_file.clone_from(&connection.ca_file);
        // The app tries again by itself, and would rather say at once what is wrong.
        let client = seqmark_client::connect(&connection.url, &settings)?.with_rounds(1);
        // A token is no use to a server that is not there, so that is told first.
        match token.is_none().then(|| client.server()) {
            Some(Err(error)) if error.code != Code::Denied => Err(error),
            Some(_) => Err(Code::Denied.error(format!("enter a token for {}", connection.url))),
            None => Ok((client, settings)),
        }
    }
}
