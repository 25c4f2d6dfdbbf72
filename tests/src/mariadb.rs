//! A throwaway MariaDB server.

use std::process::{Command, Stdio};

use crate::{DatabaseServer, Ran, Running, Sandbox, eventually, free_port, in_repository};

/// A MariaDB server on a free loopback port, with the database `ids` and the login `seqmark:s3cret`.
pub struct MariaDb {
    process: Option<Running>,
    port: u16,
    options: Vec<String>,
    home: Sandbox,
}

impl MariaDb {
    /// Starts a new server in `home`, with any further options.
    pub fn start(home: Sandbox, options: &[&str]) -> MariaDb {
        let options = options.iter().map(|option| option.to_string()).collect();
        let mut server = MariaDb { process: None, port: free_port(), options, home };
        Ran::of(
            server
                .daemon("mariadb-install-db")
                .args(["--auth-root-authentication-method=normal", "--skip-test-db"]),
        )
        .ok();
        server.revive();
        let setup = "CREATE DATABASE ids; CREATE USER seqmark@'127.0.0.1' IDENTIFIED BY 's3cret'; GRANT ALL ON *.* TO seqmark@'127.0.0.1'";
        Ran::of(server.tool("mariadb").args(["-e", setup])).ok();
        server
    }

    fn daemon(&self, program: &str) -> Command {
        let mut command = self.home.command(program);
        command.arg(format!("--defaults-file={}", in_repository("tests/peers/mariadb.cnf").display()));
        // `--user` means something only to root, which the server otherwise refuses to run as.
        command
            .arg(format!("--datadir={}", self.home.path("data").display()))
            .args(crate::is_root().then_some("--user=root"));
        command
    }

    /// One of MariaDB's client programs, logged in as root over TCP.
    pub fn tool(&self, program: &str) -> Command {
        let mut command = self.home.command(program);
        command.args(["--no-defaults", "-uroot", "-h127.0.0.1"]).arg(format!("-P{}", self.port));
        command
    }
}

impl DatabaseServer for MariaDb {
    fn scheme(&self) -> &str {
        "mysql"
    }

    fn port(&self) -> u16 {
        self.port
    }

    fn kill(&mut self) {
        self.process = None;
    }

    fn revive(&mut self) {
        let mut daemon = self.daemon("mariadbd");
        daemon
            .arg(format!("--port={}", self.port))
            .arg(format!("--socket={}", self.home.path("socket").display()));
        self.process = Some(Running::start(daemon.args(&self.options).stderr(Stdio::null())));
        eventually("MariaDB answers", || {
            (Ran::of(self.tool("mariadb").args(["-e", "SELECT 1"])).status == Some(0)).then_some(())
        });
    }

    #[track_caller]
    fn sql(&self, statements: &str) -> String {
        Ran::of(self.tool("mariadb").args([
            "--default-character-set=utf8mb4",
            "-N",
            "-B",
            "ids",
            "-e",
            statements,
        ]))
        .ok()
    }
}
