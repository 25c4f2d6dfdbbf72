//! This account's own servers: where `seqmark serve` leaves its URL and first admin token for the
//! command and the app to find.
//!
//! Each store has `IDENTITY.url` and `IDENTITY.token` in `servers`, under [`data_folder`].

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use seqmark_api::{CreatedToken, Operations, Role, Rotation};
use seqmark_core::{Code, Name, Result};
pub use seqmark_machine::{data_folder, default_store};

/// The name of the token that a first start saves. While that is taken, [`TAKEN_PREFIX`] is put before it.
pub const FIRST_TOKEN_NAME: &str = "admin";
/// See [`FIRST_TOKEN_NAME`].
pub const TAKEN_PREFIX: &str = "local-";

/// A server that this account has started.
pub struct LocalServer {
    /// That of its store.
    pub identity: String,
    /// Where it last listened.
    pub url: String,
    /// The admin token that its first start made, unless it was given one.
    pub token: Option<String>,
}

/// Saves a store's first admin token, readable only by this account, and returns its path.
pub fn save_token(identity: &str, token: &str) -> Result<PathBuf> {
    save(&format!("{identity}.token"), token)
}

/// Gives a token of a store a new secret. If this account has saved that token, it saves the new one.
pub fn rotate(
    store: &dyn Operations,
    identity: &str,
    name: &Name,
    rotation: &Rotation,
) -> Result<CreatedToken> {
    let is_saved = name.key().trim_start_matches(TAKEN_PREFIX) == FIRST_TOKEN_NAME
        && data_folder().is_ok_and(|folder| folder.join(format!("servers/{identity}.token")).exists())
        && store
            .token_statuses()?
            .iter()
            .any(|each| each.token.role == Role::Admin && Name::fold(&each.token.name) == name.key());
    let rotated = store.rotate_token(name, rotation)?;
    if is_saved {
        // The secret must be shown whatever happens, or it would be lost.
        let _ = save_token(identity, &rotated.token);
    }
    Ok(rotated)
}

/// Notes where a store is being served.
pub fn save_url(identity: &str, url: &str) -> Result<PathBuf> {
    save(&format!("{identity}.url"), url)
}

fn save(name: &str, line: &str) -> Result<PathBuf> {
    let folder = data_folder()?.join("servers");
    let path = folder.join(name);
    let write = || -> io::Result<()> {
        fs::create_dir_all(&folder)?;
        // A temporary file is made with access for its owner alone.
        let mut file = tempfile::NamedTempFile::new_in(&folder)?;
        writeln!(file, "{line}")?;
        file.as_file().sync_all()?;
        file.persist(&path)?;
        Ok(())
    };
    write().map_err(|error| Code::Other.error(format!("cannot write {}: {error}", path.display())))?;
    Ok(path)
}

/// The servers noted in a data folder, the one started last first.
pub fn servers_in(data_folder: &Path) -> Vec<LocalServer> {
    let line = |path: &Path| fs::read_to_string(path).ok().map(|text| text.trim().to_owned());
    let read = |entry: fs::DirEntry| {
        let path =
            Some(entry.path()).filter(|path| path.extension().is_some_and(|extension| extension == "url"))?;
        let server = LocalServer {
            identity: path.file_stem()?.to_str()?.into(),
            url: line(&path)?,
            token: line(&path.with_extension("token")),
        };
        Some((entry.metadata().ok()?.modified().ok()?, server))
    };
    let mut found: Vec<_> =
        fs::read_dir(data_folder.join("servers")).into_iter().flatten().flatten().filter_map(read).collect();
    found.sort_by_key(|(started, _)| std::cmp::Reverse(*started));
    found.into_iter().map(|(_, server)| server).collect()
}

/// This account's server at a URL. A saved token goes to no other address.
pub fn at(url: &str) -> Option<LocalServer> {
    at_in(&data_folder().ok()?, url)
}

/// [`at`], in a given data folder.
pub fn at_in(data_folder: &Path, url: &str) -> Option<LocalServer> {
    let plain = |url: &str| {
        url.trim().trim_end_matches('/').to_ascii_lowercase().replace("//localhost:", "//127.0.0.1:")
    };
    servers_in(data_folder).into_iter().find(|server| plain(&server.url) == plain(url))
}
