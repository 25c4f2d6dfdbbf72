//! What the end-to-end tests and the benchmarks share: a private home, and real processes in it.

mod carte;
pub mod checker;
pub mod conformance;
mod database_server;
mod failover;
mod galera;
mod hosts;
mod in_memory;
mod mysql_server;
mod ports;
mod postgres;
mod relay;
pub mod released;
mod sandbox;
mod served;
pub mod simulation;
mod tap;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

pub use carte::carte_xml;
pub use database_server::DatabaseServer;
pub use failover::Failover;
pub use galera::Galera;
pub use hosts::prepared;
pub use in_memory::InMemory;
pub use mysql_server::MysqlServer;
pub use ports::free_port;
pub use postgres::Postgres;
pub use relay::{Fault, Relay};
pub use sandbox::{Ran, Running, Sandbox};
use seqmark_core::Name;
use seqmark_drivers::{Database, IfMissing, Place};
pub use served::{ADMIN_TOKEN, Answer, Served, unserved};
pub use tap::Tap;

/// A path in the repository.
pub fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

/// A program of this workspace, from the same build as the caller.
pub fn program(name: &str) -> PathBuf {
    let own = std::env::current_exe().expect("a program has a path");
    let found = own.ancestors().skip(1).take(2).map(|folder| folder.join(name)).find(|path| path.is_file());
    found.unwrap_or_else(|| panic!("{name} is not built; run `cargo test --workspace`"))
}

/// Copies a folder and all that is in it.
pub fn copy_folder(from: &Path, to: &Path) {
    std::fs::create_dir_all(to).expect("a writable folder");
    for entry in std::fs::read_dir(from).expect("a folder").map(|entry| entry.expect("a file")) {
        if entry.path().is_dir() {
            copy_folder(&entry.path(), &to.join(entry.file_name()));
        } else {
            std::fs::copy(entry.path(), to.join(entry.file_name())).expect("a writable folder");
        }
    }
}

/// Opens a store as a machine that has met no other, since tests use the same ports and stored files again.
pub fn open_afresh(location: impl AsRef<OsStr>, if_missing: IfMissing) -> seqmark_core::Result<Database> {
    let witnesses = std::env::var_os("SEQMARK_WITNESS").map_or_else(std::env::temp_dir, PathBuf::from);
    Place::witnessed_in(location, witnesses.join(format!("machine-{:x}", fastrand::u64(..))))?
        .open(if_missing)
}

/// A name that is known to be valid.
pub fn name(text: &str) -> Name {
    Name::parse(text).expect("a valid name")
}

/// Polls until there is a value. The limit is only there to end a test that has failed.
#[track_caller]
pub fn eventually<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(60);
    loop {
        if let Some(value) = look() {
            return value;
        }
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Checks that each holder's IDs rise, and that no two holders share one. Returns them all, in order.
#[track_caller]
pub fn assert_rising_and_unique(holders: impl IntoIterator<Item = Vec<i64>>) -> Vec<i64> {
    let mut all = Vec::new();
    for ids in holders {
        assert_eq!(ids.windows(2).find(|pair| pair[0] >= pair[1]), None, "one holder's IDs went back");
        all.extend(ids);
    }
    all.sort_unstable();
    assert_eq!(all.windows(2).find(|pair| pair[0] == pair[1]), None, "an ID was issued twice");
    assert!(!all.is_empty(), "no IDs were issued");
    all
}

/// Checks that a time-ordered ID, with the default epoch, tells a time within two seconds before
/// some draws began, and not after they ended.
#[track_caller]
pub fn assert_timely(id: i64, began_ms: u64, ended_ms: u64) {
    let at_ms = (id >> 22).cast_unsigned() + 1_288_834_974_657;
    assert!(
        (began_ms - 2_000..=ended_ms).contains(&at_ms),
        "{id} says {at_ms}, and was drawn in {began_ms}..{ended_ms}"
    );
}

/// Logs in to a MySQL port on loopback.
pub fn mysql_login(port: u16, user: &str, password: &str) -> mysql::Result<mysql::Conn> {
    let place =
        mysql::OptsBuilder::new().ip_or_hostname(Some("127.0.0.1")).tcp_port(port).prefer_socket(false);
    mysql::Conn::new(place.user(Some(user)).pass(Some(password)))
}

/// Raises a flag when dropped, so that a test's other threads stop even if it panics.
pub struct SetOnDrop<'a>(pub &'a std::sync::atomic::AtomicBool);

impl Drop for SetOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(true, std::sync::atomic::Ordering::SeqCst);
    }
}

fn is_root() -> bool {
    Ran::of(std::process::Command::new("id").arg("-u")).ok() == "0"
}
