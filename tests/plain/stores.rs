//! The conformance suite, on each store that needs only Rust.

use seqmark_core::{Admin, Change};
use seqmark_folder::{Folder, NativeFiles};
use seqmark_store::conformance;
use seqmark_tests::{Sandbox, name, released};

#[test]
fn sqlite_conforms() {
    let home = Sandbox::default();
    conformance::check(|| home.database());
    conformance::check_backend(|| home.database().store());
}

#[test]
fn sqlite_conforms_in_format_1() {
    let home = Sandbox::default();
    home.database();
    rusqlite::Connection::open(home.store()).unwrap().execute_batch(released::LOWER_FORMAT).unwrap();
    conformance::check(|| home.database());
    conformance::check_backend(|| home.database().store());
}

#[test]
fn a_backend_with_only_the_methods_of_the_first_release_conforms() {
    let home = Sandbox::default();
    conformance::check(|| released::through_first_interface(home.store()));
    conformance::check_backend(|| released::through_first_interface(home.store()).store());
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
        definitions.sequences.push((name(each), options.into()));
    }
    let refusal = folder.store().apply(&definitions, &Default::default()).unwrap_err();
    assert!(refusal.message.contains("cannot write many records at once"), "{refusal}");
    assert_eq!(folder.recover(seqmark_core::Count::ONE).unwrap().moved, 2);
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
