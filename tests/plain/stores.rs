//! The conformance suite, on each store that needs only Rust.

use seqmark_core::{Admin, Change};
use seqmark_folder::{Folder, NativeFiles};
use seqmark_store::conformance;
use seqmark_tests::{Sandbox, name};

#[test]
fn sqlite_conforms() {
    let home = Sandbox::default();
    conformance::check(|| home.database());
}

#[test]
fn a_folder_conforms() {
    let home = Sandbox::default();
    conformance::check(|| Folder(NativeFiles(home.path(""))));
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

#[test]
fn each_crate_depends_only_on_those_above_it_in_the_manual() {
    let read = |path: &str| std::fs::read_to_string(seqmark_tests::in_repository(path));
    let page = read("docs/architecture.md").unwrap();
    let folders = page.lines().filter_map(|row| row.strip_prefix("| `")?.split('`').next());
    let mut above = Vec::new();
    for manifest in folders.filter_map(|folder| read(&format!("{folder}/Cargo.toml")).ok()) {
        let ours = manifest
            .lines()
            .filter(|line| line.starts_with("seqmark-"))
            .filter_map(|line| line.split(['.', ' ']).next());
        assert_eq!(ours.into_iter().find(|needed| !above.contains(&needed.to_string())), None, "{manifest}");
        above.push(manifest.split('"').nth(1).unwrap().to_owned());
    }
    assert!(above.len() > 12, "{above:?}");
}
