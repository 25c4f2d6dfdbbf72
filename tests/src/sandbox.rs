//! A temporary home in which to run programs.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use seqmark_drivers::{Database, IfMissing, Place};
use tempfile::TempDir;

/// The current folder, the temporary folder and Seqmark's data folder of what runs in it.
/// Its witness is in a folder apart.
pub struct Sandbox(TempDir, TempDir);

/// How a program ended.
#[derive(Debug)]
pub struct Ran {
    /// Its exit status, unless a signal ended it.
    pub status: Option<i32>,
    /// Its stdout.
    pub out: String,
    /// Its stderr.
    pub err: String,
}

/// A process that is killed with SIGKILL when this is dropped.
pub struct Running(pub Child);

impl Drop for Running {
    fn drop(&mut self) {
        // It may have ended already.
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

impl Running {
    /// Starts a program.
    #[track_caller]
    pub fn start(command: &mut Command) -> Running {
        Running(
            command
                .spawn()
                .unwrap_or_else(|error| panic!("cannot start {:?}: {error}", command.get_program())),
        )
    }

    /// Waits for its end, and returns what it wrote to the pipes that it has.
    pub fn finish(mut self) -> Ran {
        let text =
            |pipe: Option<&mut dyn std::io::Read>| pipe.and_then(|pipe| std::io::read_to_string(pipe).ok());
        let out = text(self.0.stdout.as_mut().map(|pipe| pipe as _)).unwrap_or_default();
        let err = text(self.0.stderr.as_mut().map(|pipe| pipe as _)).unwrap_or_default();
        Ran { status: self.0.wait().expect("a child").code(), out, err }
    }

    /// Sends a signal, such as `TERM`.
    pub fn signal(&self, signal: &str) {
        Ran::of(Command::new("sh").args(["-c", "kill -s $0 $1", signal, &self.0.id().to_string()])).ok();
    }

    /// Stops it between writes, since SQLite's lock would otherwise hold every other program up.
    pub fn freeze(&self) {
        crate::eventually("it is stopped with no lock", || {
            self.signal("STOP");
            let locks = std::fs::read_to_string("/proc/locks").unwrap();
            if locks.contains(&format!(" WRITE {} ", self.0.id())) {
                self.signal("CONT");
                return None;
            }
            Some(())
        });
    }
}

impl Ran {
    /// Runs a program to its end.
    #[track_caller]
    pub fn of(command: &mut Command) -> Ran {
        let output = command
            .output()
            .unwrap_or_else(|error| panic!("cannot run {:?}: {error}", command.get_program()));
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into();
        Ran { status: output.status.code(), out: text(&output.stdout), err: text(&output.stderr) }
    }

    /// Checks that it succeeded, and returns its stdout without the last line feed.
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.status, Some(0), "{self:#?}");
        self.out.trim_end_matches('\n').into()
    }

    /// Checks that it ended with status 1, after printing a result and telling of a problem.
    #[track_caller]
    pub fn finds(self, problem: &str) {
        assert!(self.status == Some(1) && self.err.contains(problem), "expected {problem:?}: {self:#?}");
    }

    /// Checks that it failed with this status and cause, and printed no result.
    #[track_caller]
    pub fn fails(self, status: i32, cause: &str) {
        assert!(
            self.status == Some(status) && self.err.contains(cause) && self.out.is_empty(),
            "expected {cause:?}: {self:#?}"
        );
    }
}

impl Default for Sandbox {
    fn default() -> Sandbox {
        Sandbox::within(std::env::temp_dir())
    }
}

impl Sandbox {
    /// A sandbox in a given folder, and so on a given disk.
    pub fn within(folder: impl AsRef<std::path::Path>) -> Sandbox {
        let [home, witness] = [(); 2].map(|()| TempDir::new_in(&folder).expect("a temporary folder"));
        Sandbox(home, witness)
    }

    /// A path in it.
    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Writes a file in it.
    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        std::fs::write(self.path(name), contents).expect("a writable folder");
        self.path(name)
    }

    /// Reads a file in it.
    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).expect("a text file")
    }

    /// Where its default store is.
    pub fn store(&self) -> PathBuf {
        self.path("seqmark.db")
    }

    /// Its default store, which is made if need be.
    pub fn database(&self) -> Database {
        self.open(self.store(), IfMissing::Create).expect("the store opens")
    }

    /// Opens any store, with its witness.
    pub fn open(&self, location: impl AsRef<OsStr>, if_missing: IfMissing) -> seqmark_core::Result<Database> {
        Place::witnessed_in(location, self.witness())?.open(if_missing)
    }

    /// The folder of its witness.
    pub fn witness(&self) -> &std::path::Path {
        self.1.path()
    }

    /// Makes it a machine that has never met any store. Nothing may be running in it.
    pub fn lose_witness(&self) {
        std::fs::remove_dir_all(self.witness())
            .and_then(|()| std::fs::create_dir(self.witness()))
            .expect("a folder");
    }

    /// One that cannot keep a witness, so that only its store and its holders can tell of a rewind.
    pub fn without_witness() -> Sandbox {
        let home = Sandbox::default();
        std::fs::create_dir(home.witness().join("witness.db")).expect("a writable folder");
        home
    }

    /// One whose default store is empty, and has format 1. With no upgrade, no server heals it.
    pub fn of_first_format() -> Sandbox {
        let home = Sandbox::default();
        home.run("init").ok();
        let file = rusqlite::Connection::open(home.store()).expect("a store");
        file.execute_batch(crate::released::LOWER_FORMAT).expect("a store");
        home
    }

    /// Creates the sequences `s0`, `s1` and so on in its default store.
    pub fn fill(&self, sequences: u32) {
        let create = seqmark_core::Change::Create(Default::default());
        let fill = |transaction: &mut seqmark_drivers::Transaction| {
            (0..sequences).try_for_each(|place| {
                transaction.change(&crate::name(&format!("s{place}")), &create).map(drop)
            })
        };
        self.database().store().transact(&[], fill).expect("the store has room");
    }

    /// Writes `cert.pem` and `key.pem` for 127.0.0.1, and returns the options that serve with them.
    pub fn certificate(&self) -> String {
        let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).expect("a certificate");
        self.write("cert.pem", made.cert.pem());
        self.write("key.pem", made.signing_key.serialize_pem());
        "--tls-cert cert.pem --tls-key key.pem".into()
    }

    /// A program that sees none of the caller's Seqmark settings.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        for variable in [
            "SEQMARK_STORE",
            "SEQMARK_TOKEN",
            "SEQMARK_ADMIN_TOKEN",
            "SEQMARK_CA_CERT",
            "SEQMARK_LOG",
            "SEQMARK_URL",
            "PGPASSWORD",
            "MYSQL_PWD",
            "PGPORT",
            "PGSSLMODE",
        ] {
            command.env_remove(variable);
        }
        command
            .current_dir(self.0.path())
            .env("SEQMARK_HOME", self.0.path())
            .env("SEQMARK_WITNESS", self.witness());
        // A MariaDB that starts deletes every temporary table that it finds there, another's too.
        command.env("TMPDIR", self.0.path());
        command
    }

    /// `seqmark` with the words of a line as its arguments.
    pub fn seqmark(&self, line: &str) -> Command {
        let mut command = self.command(crate::program("seqmark"));
        command.args(line.split_whitespace());
        command
    }

    /// Runs [`seqmark`](Self::seqmark).
    #[track_caller]
    pub fn run(&self, line: &str) -> Ran {
        Ran::of(&mut self.seqmark(line))
    }

    /// Starts it, with pipes for what little it will write.
    pub fn start(&self, line: &str) -> Running {
        Running::start(self.seqmark(line).stdout(Stdio::piped()).stderr(Stdio::piped()))
    }

    /// Runs it with `input` coming down a pipe.
    #[track_caller]
    pub fn pipe(&self, input: impl AsRef<[u8]>, line: &str) -> Ran {
        let ((reader, mut writer), input) = (std::io::pipe().expect("a pipe"), input.as_ref().to_vec());
        // It may refuse before it has read everything.
        std::thread::spawn(move || std::io::Write::write_all(&mut writer, &input));
        Ran::of(self.seqmark(line).stdin(reader))
    }
}
