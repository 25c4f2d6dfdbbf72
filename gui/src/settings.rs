//! What the app remembers between runs. Tokens are not part of it.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::design::theme::MARKS;

const FILE: &str = "admin.json";

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Connection {
    pub name: String,
    pub url: String,
    pub ca_file: Option<PathBuf>,
    /// A name from [`MARKS`].
    pub colour: String,
    /// Every write is confirmed.
    pub production: bool,
    /// It was given no token, so it may use the admin's that this account's own server has saved.
    pub uses_local_token: bool,
}

impl Connection {
    pub fn mark(&self) -> egui::Color32 {
        MARKS.iter().find(|(name, _)| *name == self.colour).unwrap_or(&MARKS[0]).1
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    pub connections: Vec<Connection>,
    /// The name of the saved connection that was open last.
    pub last: Option<String>,
    /// `None` follows the system.
    pub dark: Option<bool>,
}

impl Settings {
    /// A file that cannot be read is set aside, so that saving does not overwrite it.
    pub fn load(folder: &Path) -> Result<Settings, String> {
        let path = folder.join(FILE);
        match std::fs::read(&path).and_then(|bytes| Ok(serde_json::from_slice(&bytes)?)) {
            Ok(settings) => Ok(settings),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Settings::default()),
            Err(error) => {
                let aside = path.with_extension(format!("{}.json", jiff::Timestamp::now().as_second()));
                let kept = if std::fs::rename(&path, &aside).is_ok() { aside } else { path };
                Err(format!("Your settings cannot be read ({error}). They are in {}.", kept.display()))
            }
        }
    }

    pub fn save(&self, folder: &Path) -> io::Result<()> {
        std::fs::create_dir_all(folder)?;
        let mut draft = tempfile::NamedTempFile::new_in(folder)?;
        draft.write_all(&serde_json::to_vec_pretty(self)?)?;
        Ok(draft.persist(folder.join(FILE)).map(drop)?)
    }
}
