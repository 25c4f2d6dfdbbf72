//! A release's store at one moment, so that its backup and its replies always have the same bytes.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::{ADMIN_TOKEN, Ran, Sandbox, Served, free_port};

/// The moment at which each release's `replies.txt` and `later-backup.json` were made from its `sqlite.db`.
const MOMENT: &str = "2026-12-30 12:00:00";

/// The command, with its clock stopped there.
pub fn at_that_moment(home: &Sandbox, line: &str) -> Command {
    // The `faketime` program would stand between the test and a server that it is to stop.
    let library = Ran::of(Command::new("faketime").args(["-m", "-f", "+0", "printenv", "LD_PRELOAD"])).ok();
    let mut command = home.seqmark(line);
    command.envs([("LD_PRELOAD", &*library), ("FAKETIME", MOMENT), ("FAKETIME_DONT_FAKE_MONOTONIC", "1")]);
    command.envs([("TZ", "UTC"), ("SEQMARK_ADMIN_TOKEN", ADMIN_TOKEN), ("SEQMARK_TOKEN", ADMIN_TOKEN)]);
    command
}

/// A home whose store is a copy of the `sqlite.db` beside a file.
pub fn beside(file: &Path) -> Sandbox {
    let home = Sandbox::default();
    fs::copy(file.with_file_name("sqlite.db"), home.store()).unwrap();
    if super::has_format_3(file) {
        forget_file(&home);
    }
    home
}

/// Removes the signs of the file that the store was in, so that its copy serves with no recovery.
fn forget_file(home: &Sandbox) {
    let store = rusqlite::Connection::open(home.store()).unwrap();
    let read = "SELECT json_remove(entry, '$.signs') FROM seqmark_settings WHERE name_key = 'state'";
    let state: String = store.query_row(read, [], |row| row.get(0)).unwrap();
    let checksum = crc32fast::hash(format!("state{state}").as_bytes());
    let write = "UPDATE seqmark_settings SET entry = ?, checksum = ? WHERE name_key = 'state'";
    store.execute(write, (state, checksum)).unwrap();
}

/// A server whose clock is stopped there. It reads no columns unasked, since what it finds would show in the
/// replies that happen to come later.
pub fn serve(home: &Sandbox) -> Served {
    let line = format!("serve --check-every 0 --listen 127.0.0.1:{}", free_port());
    home.serve_by(&mut at_that_moment(home, &line))
}

/// A backup of the store beside a file.
pub fn backup(file: &Path) -> String {
    let home = beside(file);
    Ran::of(&mut at_that_moment(&home, "backup saved")).ok();
    home.read("saved")
}

/// A `replies.txt` has three lines for each call: the request, its body and the reply. This makes the calls again
/// on the store beside a file.
pub fn replay(file: &Path, calls: &str) -> String {
    let home = beside(file);
    let (server, lines) = (serve(&home), Vec::from_iter(calls.lines()));
    let call = |[line, body, _]: &[&str; 3]| {
        let answer = server.call(line, body);
        format!("{line}\n{body}\n{} {}\n", answer.status, answer.text)
    };
    lines.as_chunks().0.iter().map(call).collect()
}
