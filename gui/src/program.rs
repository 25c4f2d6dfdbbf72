//! The command, which does for the app whatever needs a database's driver.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use seqmark_api::Problem;
use seqmark_core::{Code, Result};
use serde::de::DeserializeOwned;

/// `seqmark`, from beside this program or else the PATH.
pub fn find_program() -> Option<PathBuf> {
    let beside =
        std::env::current_exe().ok().and_then(|own| which::which(own.with_file_name("seqmark")).ok());
    beside.or_else(|| which::which("seqmark").ok())
}

/// Runs `seqmark --json` with what `prepare` adds. Gives its result, and what else it has said.
pub fn run<T: DeserializeOwned>(
    program: Option<&Path>,
    prepare: impl FnOnce(&mut Command),
) -> Result<(T, String)> {
    let missing = "this needs the program seqmark, which is neither beside this one nor on the PATH";
    let mut command = Command::new(program.ok_or_else(|| Code::Other.error(missing))?);
    prepare(command.arg("--json").stdin(Stdio::null()));
    let ran = command.output().map_err(|error| Code::Other.error(format!("cannot run seqmark: {error}")))?;
    let said = String::from_utf8_lossy(&ran.stderr).into_owned();
    let Ok(result) = serde_json::from_slice(&ran.stdout) else {
        let problem = serde_json::from_str::<Problem>(said.lines().last().unwrap_or_default());
        return Err(problem.map_or_else(|_| Code::Other.error(said.trim()), Into::into));
    };
    Ok((result, said))
}
