//! Node and Python, with the packages installed as `tests/setup` leaves them.

use std::path::PathBuf;
use std::process::Command;

use crate::{ADMIN_TOKEN, Sandbox, in_repository, program};

/// A folder that `tests/setup` has prepared.
pub fn prepared(variable: &str) -> PathBuf {
    std::env::var_os(variable).unwrap_or_else(|| panic!("{variable} is not set; use tests/run")).into()
}

impl Sandbox {
    fn host(&self, interpreter: PathBuf) -> Command {
        let mut command = self.command(interpreter);
        command.env("SEQMARK", program("seqmark")).env("SEQMARK_DOCS", in_repository("docs"));
        command.env("SEQMARK_TOKEN", ADMIN_TOKEN).env("PYTHONDONTWRITEBYTECODE", "1");
        command
    }

    /// Node, on a file of `tests/hosts/node` or at an absolute path.
    pub fn node(&self, script: impl AsRef<std::path::Path>) -> Command {
        let mut command = self.host("node".into());
        command.arg(prepared("SEQMARK_TEST_NODE").join(script));
        command
    }

    /// Python, with no arguments yet.
    pub fn python(&self) -> Command {
        self.host(prepared("SEQMARK_TEST_PYTHON").join("bin/python"))
    }

    /// Python, on a file of `tests/hosts/python`.
    pub fn python_on(&self, script: &str) -> Command {
        let mut command = self.python();
        command.arg(in_repository("tests/hosts/python").join(script));
        command
    }
}
