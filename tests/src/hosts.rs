//! Node, Python, Go and Java, with the packages installed as `tests/setup` leaves them.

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

    /// The same, for a script that is then to draw with `nextSync`.
    pub fn node_without_await(&self, script: &str) -> Command {
        let mut command = self.node(script);
        command.env("WITHOUT_AWAIT", "true");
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

    /// A program of `tests/hosts/go`.
    pub fn go(&self, program: &str) -> Command {
        self.host(prepared("SEQMARK_TEST_GO").join(program))
    }

    /// A class of `tests/hosts/jvm`.
    pub fn java(&self, class: &str) -> Command {
        let (mut command, built) = (self.host("java".into()), prepared("SEQMARK_TEST_JVM").join("target"));
        let path = format!("{0}/classes:{0}/dependency/*", built.display());
        // One that is killed leaves its temporary files behind.
        command.args(["-XX:-UsePerfData", &format!("-Djava.io.tmpdir={}", self.path("").display())]);
        command.args(["-cp", &path, class]);
        command
    }

    /// The program that takes the steps of `tests/hosts/conformance.txt` with a package.
    pub fn driver(&self, package: &str) -> Command {
        match package {
            "rust" => self.host(program("driver")),
            "node" => self.node("driver.js"),
            "node_without_await" => self.node_without_await("driver.js"),
            "python" => self.python_on("driver.py"),
            "go" => self.go("driver"),
            "java" => self.java("checks.Driver"),
            other => panic!("there is no package {other}"),
        }
    }
}
