//! What docs/architecture.md says of how the crates and modules depend on each other.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

use seqmark_tests::{Ran, in_repository};

#[test]
fn each_crate_depends_only_on_those_above_it_in_the_manual() {
    let read = |path: &str| fs::read_to_string(in_repository(path));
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

/// The code of a file, or of all the files under a folder, without its comments.
fn text_in(path: &Path) -> String {
    match fs::read_dir(path) {
        Ok(inner) => inner.map(|each| text_in(&each.unwrap().path())).collect(),
        Err(_) => fs::read_to_string(path)
            .unwrap()
            .split_inclusive('\n')
            .filter(|line| !line.trim_start().starts_with("//"))
            .collect(),
    }
}

/// The words of a `crate::` or `super::` path, or of a list, up to where each goes further in.
fn first_words(path: &str) -> Vec<&str> {
    let items = match path.strip_prefix('{') {
        Some(list) => list.split('}').next().unwrap().split(',').collect(),
        None => vec![path],
    };
    items
        .into_iter()
        .filter_map(|item| item.trim().split(|c: char| !c.is_alphanumeric() && c != '_').next())
        .collect()
}

/// Which of a folder's modules use which, by a path that begins with `parent`. Where `follows_exports`, an item
/// that the folder's own module exports counts as the module that it is from.
fn imports_in(folder: &Path, parent: &str, follows_exports: bool) -> Vec<(String, String)> {
    let roots = ["lib", "main", "mod"];
    let root: String =
        roots.iter().filter_map(|root| fs::read_to_string(folder.join(format!("{root}.rs"))).ok()).collect();
    let exports = root
        .split("use ")
        .filter_map(|line| line.trim_start_matches("self::").split(';').next()?.split_once("::"));
    let exports: Vec<_> = exports.filter(|_| follows_exports).collect();
    let mut imports = Vec::new();
    for file in fs::read_dir(folder).unwrap().map(|file| file.unwrap().path()) {
        let (mut text, own) = (text_in(&file), file.file_stem().unwrap().display().to_string());
        if file.is_dir() && parent == "super::" {
            // Further in, `super` is that module itself.
            text = text_in(&file.join("mod.rs"));
        }
        for word in text.split(parent).skip(1).flat_map(first_words) {
            let exporter = exports.iter().find(|(_, items)| first_words(items).contains(&word));
            let used = exporter.map_or(word, |(module, _)| module);
            imports.extend((used != own && !roots.contains(&&*own)).then(|| (own.clone(), used.to_owned())));
        }
    }
    imports
}

#[test]
fn modules_import_each_other_in_no_cycle() {
    let inside =
        |folder| fs::read_dir(in_repository(folder)).unwrap().map(|each| each.unwrap().path().join("src"));
    let crates = inside("guest/libraries").chain(inside("guest/components")).chain(inside("host"));
    let crates = crates.chain([in_repository("gui/src")]).map(|folder| (folder, "crate::"));
    let doors = ["http", "mysql"].map(|door| (in_repository("host/server/src").join(door), "super::"));
    let mut count = 0;
    for (folder, parent) in crates.chain(doors).filter(|(folder, _)| {
        !["js/src", "python/src", "go/src", "java/src", "deploy/src"]
            .iter()
            .any(|other| folder.ends_with(other))
    }) {
        // The methods of `Record` and of `Store` are spread over their crates by job, and name each other's types.
        let is_of_one_type = folder.ends_with("core/src") || folder.ends_with("records/src");
        let mut imports = imports_in(&folder, parent, !is_of_one_type);
        count += imports.len();
        // Take away each import of a module that imports nothing, until only cycles are left.
        while let Some(place) =
            imports.iter().position(|(_, used)| imports.iter().all(|(user, _)| user != used))
        {
            imports.remove(place);
        }
        assert_eq!(imports, [], "{folder:?}");
    }
    assert!(count > 500, "{count}");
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
