//! Secrets from the environment, or from the file that it names.

use std::env;

use seqmark_core::{Code, Result, refuse};

use crate::input::read_file;

/// The one line of the file that `NAME_FILE` names, if that is set.
pub fn from_file(name: &str) -> Result<Option<String>> {
    let variable = format!("{name}_FILE");
    let Some(path) = env::var_os(&variable).filter(|path| !path.is_empty()) else { return Ok(None) };
    if env::var_os(name).is_some_and(|value| !value.is_empty()) {
        refuse!(Invalid, "both {name} and {variable} are set; keep one");
    }
    let line = |bytes: &[u8]| {
        let text = seqmark_formats::text(bytes)?;
        let line = text.trim();
        if line.is_empty() || line.contains(char::is_control) {
            refuse!(Invalid, "it must have one line of text");
        }
        Ok(Some(line.to_owned()))
    };
    read_file(path.as_ref(), line).map_err(|error| {
        Code::Invalid.error(format!("{variable} must name a file that has the value of {name}: {error:#}"))
    })
}

/// The value of `NAME`, or of its file.
pub fn variable(name: &str) -> Result<Option<String>> {
    Ok(from_file(name)?.or(env::var(name).ok().filter(|value| !value.is_empty())))
}
