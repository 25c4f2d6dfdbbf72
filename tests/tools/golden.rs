//! What a release has stored or replied is read, and written back to the same bytes.

use std::fs;
use std::path::Path;
use std::process::Command;

use seqmark_records::{Stored, decode, encode};
use seqmark_tests::released::{each, is_later};
use seqmark_tests::{ADMIN_TOKEN, Ran, Sandbox, free_port};
use serde_json::value::RawValue;

/// The moment at which each release's `replies.txt` and `later-backup.json` were made from its `sqlite.db`.
const MOMENT: &str = "2026-12-30 12:00:00";

fn at_that_moment(home: &Sandbox, line: &str) -> Command {
    // The `faketime` program would stand between the test and a server that it is to stop.
    let library = Ran::of(Command::new("faketime").args(["-m", "-f", "+0", "printenv", "LD_PRELOAD"])).ok();
    let mut command = home.seqmark(line);
    command.envs([("LD_PRELOAD", &*library), ("FAKETIME", MOMENT), ("FAKETIME_DONT_FAKE_MONOTONIC", "1")]);
    command.envs([("TZ", "UTC"), ("SEQMARK_ADMIN_TOKEN", ADMIN_TOKEN), ("SEQMARK_TOKEN", ADMIN_TOKEN)]);
    command
}

fn beside(file: &Path) -> Sandbox {
    let home = Sandbox::default();
    fs::copy(file.with_file_name("sqlite.db"), home.store()).unwrap();
    home
}

/// The JSON object that follows each `mark` in a text.
fn objects_after<'a>(mark: &str, text: &'a str) -> Vec<&'a str> {
    let object = |(place, _): (usize, &str)| {
        let mut values =
            serde_json::Deserializer::from_str(&text[place + mark.len()..]).into_iter::<&RawValue>();
        values.next().unwrap().unwrap().get()
    };
    text.match_indices(mark).map(object).collect()
}

#[test]
fn each_record_is_written_back_as_it_was_stored() {
    let mut records: Vec<String> = Vec::new();
    for file in each("sqlite.db") {
        let home = beside(&file);
        let store = rusqlite::Connection::open(home.store()).unwrap();
        let mut rows = store.prepare("SELECT entry FROM seqmark_sequences").unwrap();
        for entry in rows.query_map([], |row| row.get::<_, String>(0)).unwrap().map(Result::unwrap) {
            assert_eq!(encode(&decode::<Stored>(&entry).unwrap()).unwrap(), entry);
        }
    }
    for file in each("postgres.sql") {
        let dump = fs::read_to_string(file).unwrap().replace("''", "'");
        records.extend(objects_after(r#"{"record":"#, &dump).into_iter().map(String::from));
    }
    for cell in each("folder").iter().flat_map(|folder| fs::read_dir(folder).unwrap()).map(Result::unwrap) {
        if cell.file_name().to_string_lossy().starts_with("seq-") {
            for file in fs::read_dir(cell.path()).unwrap() {
                let text = fs::read_to_string(file.unwrap().path()).unwrap();
                // A ledger's last rows follow the members of its record.
                let record = |value: &str| {
                    value.split_once(r#","ledger":["#).map_or(value.into(), |(own, _)| format!("{own}}}"))
                };
                records.extend(objects_after(r#""value":"#, &text).first().copied().map(record));
            }
        }
    }
    for file in each("backup.json") {
        let backup = fs::read_to_string(file).unwrap();
        let listed: Vec<&RawValue> =
            serde_json::from_str(objects_after(r#""records":"#, &backup)[0]).unwrap();
        records.extend(listed.iter().map(|record| record.get().to_owned()));
    }
    assert!(records.len() > 70, "{}", records.len());
    for record in records {
        assert_eq!(encode(&decode::<seqmark_core::Record>(&record).unwrap()).unwrap(), record);
    }
}

#[test]
fn a_backup_has_the_bytes_that_the_release_gave_it() {
    for file in each("later-backup.json").into_iter().filter(|file| is_later(file)) {
        let home = beside(&file);
        Ran::of(&mut at_that_moment(&home, "backup saved")).ok();
        assert_eq!(home.read("saved"), fs::read_to_string(file).unwrap());
    }
}

/// What has changed in a reply on purpose.
fn as_it_is_now(reply: &str) -> String {
    reply.into()
}

#[test]
fn each_reply_has_the_bytes_that_the_release_gave_it() {
    for file in each("replies.txt").into_iter().filter(|file| is_later(file)) {
        let home = beside(&file);
        let server =
            home.serve_by(&mut at_that_moment(&home, &format!("serve --listen 127.0.0.1:{}", free_port())));
        // The command reads each sequence into its own types, and writes it out again.
        let listed = Ran::of(&mut at_that_moment(&home, &format!("list --json --store {}", server.url))).ok();
        assert_eq!(listed, objects_after(r#"{"sequences":"#, &server.call("GET /v1/sequences", "").text)[0]);

        let text = fs::read_to_string(file).unwrap();
        let lines: Vec<_> = text.lines().collect();
        assert!(lines.len() > 90);
        for [line, body, reply] in lines.as_chunks().0 {
            let answer = server.call(line, body);
            assert_eq!(format!("{} {}", answer.status, answer.text), as_it_is_now(reply), "{line} {body}");
        }
    }
}
