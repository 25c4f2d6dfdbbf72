//! This account's own servers: where `seqmark serve` leaves its URL and first admin token for the
//! command and the app to find.
//!
//! Each store has `IDENTITY.url` and `IDENTITY.token` in `servers`, under [`data_folder`].

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use seqmark_core::{Code, Result};
pub use seqmark_machine::{data_folder, default_store};

/// A server that this account has started.
pub struct LocalServer {
    /// Where it last listened.
    pub url: String,
    /// The admin token that its first start made, unless it was given one.
    pub token: Option<String>,
}

/// Saves a store's first admin token, readable only by this account, and returns its path.
pub fn save_token(identity: &str, token: &str) -> Result<PathBuf> {
    save(&format!("{identity}.token"), token)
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
        let server = LocalServer { url: line(&path)?, token: line(&path.with_extension("token")) };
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
