//! What users have stored opens whole, and what a later version has stored is refused. `tools` has
//! the same for database servers.

use std::fs;

use seqmark_core::Admin;
use seqmark_folder::{Folder, NativeFiles};
use seqmark_tests::released::{
    check_database, check_sequences, each, features, has_format_3, invoices, is_later, witnessed,
};
use seqmark_tests::{Sandbox, copy_folder};

#[test]
fn each_released_sqlite_file_opens_whole() {
    for file in each("sqlite.db") {
        let home = Sandbox::default();
        fs::copy(&file, home.store()).unwrap();
        check_database(&home.database(), &file);
    }
}

#[test]
fn each_released_folder_opens_whole_and_a_newer_one_is_refused() {
    for folder in each("folder") {
        let home = Sandbox::default();
        copy_folder(&folder, &home.path(""));
        let store = Folder(NativeFiles(home.path("")));
        check_sequences(&store);
        if is_later(&folder) {
            features::check(&store, 0);
        }
        if has_format_3(&folder) {
            invoices::check(&store, 0);
        }
        let files = fs::read_dir(home.path("seqmark-store")).unwrap().map(|file| file.unwrap().path());
        for value in files.filter(|file| file.extension().unwrap() == "json") {
            fs::write(value, r#"{"format": 99, "laid": "out in some other way"}"#).unwrap();
        }
        assert!(store.list().unwrap_err().message.contains("from a newer Seqmark"));
    }
}

#[test]
fn each_released_backup_is_restored() {
    for file in each("backup.json") {
        let home = Sandbox::default();
        fs::copy(&file, home.path("saved")).unwrap();
        // One of the later ones is deleted.
        let added = 8 + if is_later(&file) { features::COUNT - 1 } else { 0 };
        let added = added + if has_format_3(&file) { invoices::COUNT } else { 0 };
        let told = home.run("restore saved --margin 100").ok();
        assert!(told.starts_with(&format!("Sequences added: {added}.")), "{told}");
        if is_later(&file) {
            features::check(&home.database(), 100);
            features::check_token(&home.database());
        }
        if has_format_3(&file) {
            invoices::check(&home.database(), 100);
        }
        assert_eq!([home.run("next orders").ok(), home.run("next deleted --create").ok()], ["2030", "104"]);
        assert!(home.run("autocreate").ok().contains("tmp"));
        let saved: serde_json::Value = serde_json::from_str(&home.read("saved")).unwrap();
        let trail: serde_json::Value = serde_json::from_str(&home.run("audit --json").ok()).unwrap();
        assert!(
            trail["entries"].as_array().unwrap().ends_with(saved["content"]["audit"].as_array().unwrap())
        );
        assert!(home.run("token list").ok().contains("order*"));
        home.write("saved", r#"{"seqmark_backup":99, "laid": "out in some other way"}"#);
        home.run("restore saved").fails(1, "from a newer Seqmark");
    }
}

#[test]
fn each_released_witness_gives_back_what_came_after_a_backup() {
    let witnesses = Vec::from_iter(each("witness.db").into_iter().filter(|file| has_format_3(file)));
    assert!(!witnesses.is_empty());
    witnesses.iter().for_each(|witness| witnessed::check(witness));
}
