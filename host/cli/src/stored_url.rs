//! The URL of a user's database, as a store is to keep it for every server.

use seqmark_core::{Result, check_path, scheme};
use seqmark_drivers::{url_with_ambient_options, url_with_ambient_password};

use crate::output::say;

/// A URL with what the environment adds to it here, or a SQLite file's absolute path. A password that is
/// only in the environment is not meant for the store, unless the user says so.
pub fn stored_url(given: &str, keep_password: bool) -> Result<String> {
    if scheme(given).is_none() {
        check_path(given)?;
        return Ok(std::path::absolute(given).map_or(given.into(), |path| path.to_string_lossy().into()));
    }
    let url = url_with_ambient_options(given)?;
    match url_with_ambient_password(&url) {
        Some(with_password) if keep_password => return Ok(with_password),
        Some(_) => say(
            "The password in the environment is not used. To keep it in the store, unencrypted, add --keep-password.",
        ),
        None => {}
    }
    Ok(url)
}
