//! A throwaway PostgreSQL server.

use std::fs;
use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use crate::{DatabaseServer, Ran, Running, Sandbox, eventually, free_port, is_root};

/// PostgreSQL refuses to run as root, so root runs it as `nobody`.
const NOBODY: u32 = 65_534;

/// A PostgreSQL server.
pub struct Postgres {
    process: Option<Running>,
    port: u16,
    options: Vec<String>,
    home: Sandbox,
}

impl Postgres {
    /// Starts a new server that takes over `home` and the files in it, with any further options.
    pub fn start(home: Sandbox, options: &[&str]) -> Postgres {
        home.write("password", "s3cret");
        let mut server = Postgres::in_home(home, options);
        Ran::of(
            server
                .daemon("initdb")
                .args("-N -U seqmark --pwfile=password -A scram-sha-256 -E UTF8 --locale=C".split(' ')),
        )
        .ok();
        server.revive();
        Ran::of(server.tool("createdb").args(["--maintenance-db=postgres", "ids"])).ok();
        server
    }

    /// Starts a standby of the server that a loopback port leads to.
    pub fn standby_of(port: u16) -> Postgres {
        let mut standby = Postgres::in_home(Sandbox::default(), &[]);
        let primary = format!("host=127.0.0.1 port={port} user=seqmark password=s3cret");
        Ran::of(standby.daemon("pg_basebackup").args(["-R", "-N", "-c", "fast", "-d", &primary])).ok();
        standby.revive();
        standby
    }

    /// Starts PgBouncer before it, in transaction mode with one connection. Returns that and its URL.
    pub fn pooler(&self) -> (Running, String) {
        let (own, port) = (self.port, free_port());
        self.home.write("users.txt", "\"seqmark\" \"s3cret\"\n");
        let settings = format!(
            "[databases]\nids = host=127.0.0.1 port={own}\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\n\
             unix_socket_dir =\nauth_type = scram-sha-256\nauth_file = users.txt\npool_mode = transaction\ndefault_pool_size = 1\n"
        );
        let pooler = Running::start(
            self.unprivileged("pgbouncer").arg(self.home.write("pooler.ini", settings)).stderr(Stdio::null()),
        );
        eventually("PgBouncer listens", || std::net::TcpStream::connect(("127.0.0.1", port)).ok());
        (pooler, self.url_through(&format!("127.0.0.1:{port}")))
    }

    /// A path in its home.
    pub fn path(&self, name: &str) -> std::path::PathBuf {
        self.home.path(name)
    }

    fn in_home(home: Sandbox, options: &[&str]) -> Postgres {
        for path in fs::read_dir(home.path(""))
            .expect("a folder")
            .map(|file| file.expect("a file").path())
            .chain([home.path("")])
        {
            fs::set_permissions(&path, fs::Permissions::from_mode(if path.is_dir() { 0o700 } else { 0o600 }))
                .expect("our own file");
            chown(path, is_root().then_some(NOBODY), None).expect("our own file");
        }
        Postgres {
            process: None,
            port: free_port(),
            options: options.iter().map(|option| option.to_string()).collect(),
            home,
        }
    }

    fn unprivileged(&self, program: &str) -> Command {
        let mut command = self.home.command(program);
        if is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }

    fn daemon(&self, program: &str) -> Command {
        let mut command = self.unprivileged(program);
        command.args(["-D", "data"]);
        command
    }

    /// One of PostgreSQL's client programs, logged in over TCP.
    pub fn tool(&self, program: &str) -> Command {
        let mut command = self.home.command(program);
        command.envs([
            ("PGHOST", "127.0.0.1"),
            ("PGPORT", &self.port.to_string()),
            ("PGUSER", "seqmark"),
            ("PGPASSWORD", "s3cret"),
            ("PGDATABASE", "ids"),
        ]);
        command
    }
}

impl DatabaseServer for Postgres {
    fn scheme(&self) -> &str {
        "postgres"
    }

    fn port(&self) -> u16 {
        self.port
    }

    fn try_sql(&self, statements: &str) -> Ran {
        let script = fs::File::open(self.home.write(&format!("{}.sql", fastrand::u64(..)), statements))
            .expect("our own file");
        Ran::of(self.tool("psql").args(["-XqAt", "-F", "\t", "-v", "ON_ERROR_STOP=1"]).stdin(script))
    }

    fn kill(&mut self) {
        let Some(process) = self.process.take() else { return };
        // Stopped first, so that it forks no more. Some children may have ended by themselves.
        process.signal("STOP");
        Ran::of(Command::new("pkill").args(["-KILL", "-P", &process.0.id().to_string()]));
    }

    fn revive(&mut self) {
        eventually("PostgreSQL answers", || {
            // It refuses to start while a child of the last one lingers.
            if self.process.as_mut().is_none_or(|process| process.0.try_wait().expect("a child").is_some()) {
                let mut daemon = self.daemon("postgres");
                daemon.args(["-h", "127.0.0.1", "-k", "", "-p", &self.port.to_string()]).args(&self.options);
                self.process = Some(Running::start(daemon.stderr(Stdio::null())));
            }
            (Ran::of(&mut self.tool("pg_isready")).status == Some(0)).then_some(())
        });
    }
}

impl Drop for Postgres {
    /// An immediate shutdown, which unlike SIGKILL frees its shared memory.
    fn drop(&mut self) {
        if let Some(process) = &mut self.process {
            process.signal("QUIT");
            let _ = process.0.wait();
        }
    }
}
