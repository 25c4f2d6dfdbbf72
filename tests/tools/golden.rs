//! What a release has stored or replied is read, and written back to the same bytes.

use seqmark_tests::released::moment::{self, at_that_moment, beside};
use std::fs;

use seqmark_records::{Stored, decode, encode};
use seqmark_tests::Ran;
use seqmark_tests::released::{each, has_format_3, is_later};
use serde_json::value::RawValue;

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
    let supplying = each("supplying-backup.json").into_iter().filter(|file| has_format_3(file));
    for file in each("backup.json").into_iter().chain(supplying) {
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
        assert_eq!(moment::backup(&file), fs::read_to_string(file).unwrap());
    }
}

/// Release 1.1.0 called these sequences plain. Nothing else has changed.
fn as_it_is_now(reply: &str) -> String {
    let plain = r#""kind":"plain","epoch":null,"datacenter":null,"worker":null"#;
    let scattered = r#""kind":"scattered","epoch":null,"datacenter":null,"worker":null"#;
    let time = r#""kind":"time","epoch":1288834974657,"datacenter":0,"worker":0"#;
    let mut reply =
        reply.replace("advance it past that, with a margin for other holders", "run `seqmark recover`");
    // There is a newer format now.
    reply = reply.replace(r#"{"raised":false}"#, r#"{"raised":true}"#);
    for (name, kind) in [("s", scattered), ("new.scattered", scattered), ("new.time53", time)] {
        reply = reply.replace(&format!(r#""name":"{name}",{plain}"#), &format!(r#""name":"{name}",{kind}"#));
    }
    reply
}

/// A ledger's replies end with the document's date now.
fn without_dates(reply: &str) -> String {
    let mut parts = reply.split(r#","date":"#);
    let first = parts.next().unwrap_or_default();
    parts.fold(first.into(), |kept, part| kept + &part[part.find('}').unwrap()..])
}

#[test]
fn each_reply_has_the_bytes_that_the_release_gave_it() {
    for file in each("replies.txt").into_iter().filter(|file| is_later(file)) {
        let home = beside(&file);
        let server = moment::serve(&home);
        // The command reads each sequence into its own types, and writes it out again.
        let listed = Ran::of(&mut at_that_moment(&home, &format!("list --json --store {}", server.url))).ok();
        let served = server.call("GET /v1/sequences", "").text;
        let [listed, served] = [&listed, &served].map(|text| objects_after(r#"{"sequences":"#, text)[0]);
        assert_eq!(listed, served);

        let text = fs::read_to_string(&file).unwrap();
        assert!(text.lines().count() > 90);
        for (now, released) in moment::replay(&file, &text).lines().zip(text.lines()) {
            match has_format_3(&file) {
                true => assert_eq!(now, released),
                false => assert_eq!(without_dates(now), as_it_is_now(released)),
            }
        }
    }
}
