//! The conformance suite, on each store that needs only Rust.

use std::io;

use seqmark_core::{Admin, Change};
use seqmark_folder::{Files, Folder, NativeFiles};
use seqmark_tests::{Sandbox, conformance, name};

#[test]
fn sqlite_conforms() {
    let home = Sandbox::default();
    conformance::check(|| home.database());
    conformance::check_backend(|| home.database().store());
}

#[test]
fn a_folder_conforms() {
    let home = Sandbox::default();
    let folder = Folder(NativeFiles(home.path("")));
    conformance::check(|| Folder(NativeFiles(home.path(""))));
    conformance::check_backend(|| folder.store());
}

#[test]
fn a_folder_refuses_to_change_many_at_once() {
    let home = Sandbox::default();
    let folder = Folder(NativeFiles(home.path("")));
    let mut definitions = seqmark_api::Definitions::default();
    for each in ["a", "b"] {
        folder.change(&name(each), &Change::Create(Default::default())).unwrap();
        let options = seqmark_core::Options { start: Some(500), ..Default::default() };
        definitions.sequences.push((name(each), options));
    }
    let refusal = folder.store().apply(&definitions, &Default::default()).unwrap_err();
    assert!(refusal.message.contains("cannot write many records at once"), "{refusal}");
    assert_eq!(folder.recover(&1.into()).unwrap().moved, 2);
}

#[test]
fn a_server_conforms() {
    let home = Sandbox::default();
    let server = home.serve("");
    conformance::check(|| server.client());
}

#[test]
fn no_store_is_made_beside_one_of_the_other_kind() {
    let create = |home: &Sandbox| {
        Folder(NativeFiles(home.path(""))).change(&name("a"), &Change::Create(Default::default()))
    };
    let (with_file, with_folder) = (Sandbox::default(), Sandbox::default());
    with_file.run("create a").ok();
    assert!(create(&with_file).unwrap_err().message.contains("a second store"));
    // What a crash leaves is no obstacle.
    std::fs::create_dir(with_folder.path("draft-0")).unwrap();
    create(&with_folder).unwrap();
    with_folder.run("next a --create").fails(1, "has a store of seqmark-file.wasm");
}

/// A folder as Windows would show it.
struct OnWindows(NativeFiles);

impl Files for OnWindows {
    fn list(&self, folder: &str) -> io::Result<Vec<String>> {
        self.0.list(folder)
    }
    fn read(&self, file: &str) -> io::Result<Vec<u8>> {
        self.0.read(file)
    }
    fn write_new(&self, file: &str, contents: &[u8]) -> io::Result<()> {
        self.0.write_new(file, contents)
    }
    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        self.0.rename(from, to)
    }
    fn remove_file(&self, file: &str) -> io::Result<()> {
        self.0.remove_file(file)
    }
    fn make_folder(&self, folder: &str) -> io::Result<()> {
        if folder.contains('?') {
            Err(io::ErrorKind::InvalidFilename.into())
        } else {
            self.0.make_folder(folder)
        }
    }
    fn remove_folder(&self, folder: &str) -> io::Result<()> {
        self.0.remove_folder(folder)
    }
    fn sync_folder(&self, folder: &str) -> io::Result<()> {
        self.0.sync_folder(folder)
    }
    fn random(&self) -> u64 {
        self.0.random()
    }
    fn now_ms(&self) -> u64 {
        self.0.now_ms()
    }
    fn pause(&self, time: std::time::Duration) {
        self.0.pause(time);
    }
}

#[test]
fn a_folder_on_windows_can_be_read_and_not_written() {
    let home = Sandbox::default();
    let create = Change::Create(Default::default());
    Folder(NativeFiles(home.path(""))).change(&name("a"), &create).unwrap();
    let folder = Folder(OnWindows(NativeFiles(home.path(""))));
    assert_eq!(folder.list().unwrap().len(), 1);
    assert!(folder.change(&name("b"), &create).unwrap_err().message.contains("on Windows"));
}
