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

/// A file's text, or that of all the files under a folder.
fn text_in(path: &std::path::Path) -> String {
    match std::fs::read_dir(path) {
        Ok(inner) => inner.map(|each| text_in(&each.unwrap().path())).collect(),
        Err(_) => std::fs::read_to_string(path).unwrap(),
    }
}

#[test]
fn the_servers_modules_import_each_other_in_no_cycle() {
    let root = seqmark_tests::in_repository("host/server/src");
    for (folder, parent) in [("", "crate::"), ("http", "super::"), ("mysql", "super::")] {
        let mut imports: Vec<(String, String)> = Vec::new();
        for file in std::fs::read_dir(root.join(folder)).unwrap().map(|file| file.unwrap().path()) {
            let (text, own) = (text_in(&file), file.file_stem().unwrap().display().to_string());
            // An item straight from the parent would be a cycle through that.
            assert!(!text.split(parent).skip(1).any(|rest| rest.starts_with(char::is_uppercase)), "{file:?}");
            let used = text.split(parent).skip(1).flat_map(|rest| match rest.strip_prefix('{') {
                Some(list) => list.split('}').next().unwrap().split(',').collect(),
                None => vec![rest.split([':', ';']).next().unwrap()],
            });
            imports.extend(
                used.map(str::trim).filter(|used| *used != own).map(|used| (own.clone(), used.to_owned())),
            );
        }
        assert!(imports.len() > 5, "{imports:?}");
        // Take away each import of a module that imports nothing, until only cycles are left.
        while let Some(place) =
            imports.iter().position(|(_, used)| imports.iter().all(|(user, _)| user != used))
        {
            imports.remove(place);
        }
        assert_eq!(imports, []);
    }
}
