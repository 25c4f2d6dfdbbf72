//! A throwaway MariaDB or MySQL server.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::{DatabaseServer, Ran, Running, Sandbox, eventually, free_port, in_repository};

/// The settings of a server that does not run as root, in its home.
const UNPRIVILEGED: &str = "unprivileged.cnf";

/// A server on a free loopback port, with the database `ids` and the login `seqmark:s3cret`.
pub struct MysqlServer {
    process: Option<Running>,
    port: u16,
    daemon: PathBuf,
    client: PathBuf,
    pub(crate) options: Vec<String>,
    home: Sandbox,
}

impl MysqlServer {
    /// Starts a new MariaDB in `home`, with any further options.
    pub fn mariadb(home: Sandbox, options: &[&str]) -> MysqlServer {
        let install = ["--auth-root-authentication-method=normal", "--skip-test-db"];
        Ran::of(daemon(&home, "mariadb-install-db".as_ref()).args(install)).ok();
        MysqlServer::start(home, "mariadbd".into(), "mariadb".into(), options)
    }

    /// The same for the MySQL whose programs are in a folder.
    pub fn mysql(programs: &Path, home: Sandbox, options: &[&str]) -> MysqlServer {
        // It resolves no names, so it would not know its own root over TCP.
        let root = "CREATE USER root@'127.0.0.1';\nGRANT ALL ON *.* TO root@'127.0.0.1' WITH GRANT OPTION;";
        let mut install = daemon(&home, &programs.join("mysqld"));
        Ran::of(install.args(["--initialize-insecure", "--init-file"]).arg(home.write("root.sql", root)))
            .ok();
        MysqlServer::start(home, programs.join("mysqld"), programs.join("mysql"), options)
    }

    /// Starts a MariaDB with no data, which its options have it fetch from a cluster.
    pub(crate) fn joining(options: Vec<String>) -> MysqlServer {
        let (home, daemon, client) = (unprivileged_home(), "mariadbd".into(), "mariadb".into());
        let mut server = MysqlServer { process: None, port: free_port(), daemon, client, options, home };
        server.revive();
        server
    }

    fn start(home: Sandbox, daemon: PathBuf, client: PathBuf, options: &[&str]) -> MysqlServer {
        let options = options.iter().map(|option| option.to_string()).collect();
        let mut server = MysqlServer { process: None, port: free_port(), daemon, client, options, home };
        server.revive();
        let setup = "CREATE DATABASE ids; CREATE USER seqmark@'127.0.0.1' IDENTIFIED BY 's3cret'; GRANT ALL ON *.* TO seqmark@'127.0.0.1'";
        Ran::of(server.tool(&server.client).args(["-e", setup])).ok();
        server
    }

    /// One of its client programs, logged in as root over TCP.
    pub fn tool(&self, program: impl AsRef<Path>) -> Command {
        let mut command = self.home.command(program.as_ref());
        command.args(["--no-defaults", "-uroot", "-h127.0.0.1"]).arg(format!("-P{}", self.port));
        command
    }
}

impl DatabaseServer for MysqlServer {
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
        let mut daemon = daemon(&self.home, &self.daemon);
        daemon
            .arg(format!("--port={}", self.port))
            .arg(format!("--socket={}", self.home.path("socket").display()));
        self.process = Some(Running::start(daemon.args(&self.options).stderr(Stdio::null())));
        eventually("the database answers", || {
            (Ran::of(self.tool(&self.client).args(["-e", "SELECT 1"])).status == Some(0)).then_some(())
        });
    }

    fn try_sql(&self, statements: &str) -> Ran {
        Ran::of(self.tool(&self.client).args([
            "--default-character-set=utf8mb4",
            "-N",
            "-B",
            "ids",
            "-e",
            statements,
        ]))
    }
}

fn daemon(home: &Sandbox, program: &Path) -> Command {
    let mut command = home.command(program);
    let (settings, user) = match home.path(UNPRIVILEGED) {
        own if own.exists() => (own, "nobody"),
        _ => (in_repository("tests/peers/mysql.cnf"), "root"),
    };
    command.arg(format!("--defaults-file={}", settings.display()));
    // `--user` means something only to root, which the server otherwise refuses to run as.
    command
        .arg(format!("--datadir={}", home.path("data").display()))
        .args(crate::is_root().then(|| format!("--user={user}")));
    command
}

/// A home whose server does not run as root. Galera copies a node's data with rsync, which would not.
pub(crate) fn unprivileged_home() -> Sandbox {
    let home = Sandbox::default();
    std::fs::copy(in_repository("tests/peers/mysql.cnf"), home.path(UNPRIVILEGED))
        .expect("a writable folder");
    std::fs::create_dir(home.path("data")).expect("a writable folder");
    if crate::is_root() {
        Ran::of(home.command("chown").args(["-R", "nobody", "."])).ok();
    }
    home
}
