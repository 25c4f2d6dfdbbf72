//! What docs/architecture.md says of how the crates and modules depend on each other.

use std::collections::BTreeSet;
use std::process::Command;

use seqmark_tests::{Ran, in_repository};

#[test]
fn each_crate_depends_only_on_those_above_it_in_the_manual() {
    let read = |path: &str| std::fs::read_to_string(in_repository(path));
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
    let root = in_repository("host/server/src");
    for (folder, parent) in [("", "crate::"), ("http", "super::"), ("mysql", "super::")] {
        let mut imports: Vec<(String, String)> = Vec::new();
        for file in std::fs::read_dir(root.join(folder)).unwrap().map(|file| file.unwrap().path()) {
            let (mut text, own) = (text_in(&file), file.file_stem().unwrap().display().to_string());
            if file.is_dir() && !folder.is_empty() {
                // Further in, `super` is that module itself.
                text = text.replace(parent, "").replace(&format!("crate::{folder}::"), parent)
                    + &text_in(&file.join("mod.rs"));
            }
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

/// Each crate that some packages are built from, with its features.
fn crates_of(packages: &str) -> BTreeSet<(String, String)> {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args("tree --frozen --edges normal,build --prefix none --format {p}|{f}".split(' '));
    let printed = Ran::of(cargo.args(packages.split(' ')).current_dir(in_repository(""))).ok();
    let lines = printed.lines().filter_map(|line| line.trim_end_matches(" (*)").split_once('|'));
    lines.map(|(package, features)| (package.into(), features.into())).collect()
}

#[test]
fn the_command_and_the_app_build_their_libraries_with_the_same_features() {
    let alike = &crates_of("-p seqmark") & &crates_of("-p seqmark-admin");
    let shared = crates_of("-p seqmark-client -p seqmark-formats");
    let differing: Vec<_> =
        shared.iter().filter(|(package, _)| alike.iter().all(|(other, _)| other != package)).collect();
    assert!(shared.len() > 50 && differing.is_empty(), "add their features to host/features: {differing:?}");
}
