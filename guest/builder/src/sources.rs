//! A hash of all that goes into the components, which needs no wasm toolchain to work out.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::Result;
use cargo_lock::Lockfile;
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use crate::COMPONENTS;

const FOLDERS: [&str; 3] = ["wit", "guest", "tests/components"];
const EXTENSIONS: [&str; 3] = ["rs", "wit", "toml"];

pub fn hash(root: &Path) -> Result<String> {
    let mut hasher = Sha256::new();
    for folder in FOLDERS {
        let walk = WalkDir::new(root.join(folder)).sort_by_file_name().into_iter();
        for entry in walk.filter_entry(|entry| entry.file_name() != "tests") {
            let path = entry?.into_path();
            if path.extension().is_some_and(|extension| EXTENSIONS.iter().any(|known| extension == *known)) {
                hasher.update(path.strip_prefix(root)?.to_string_lossy().replace('\\', "/"));
                hasher.update(Sha256::digest(fs::read(&path)?));
            }
        }
    }
    let dependencies = dependencies(&Lockfile::load(root.join("Cargo.lock"))?);
    let manifest: toml::Table = fs::read_to_string(root.join("Cargo.toml"))?.parse()?;
    hasher.update(manifest["profile"]["component"].to_string());
    for (name, version) in &dependencies {
        let features = manifest["workspace"]["dependencies"].get(name).map(ToString::to_string);
        hasher.update(format!("{name} {version} {features:?}\n"));
    }
    Ok(hex::encode(hasher.finalize()) + "\n")
}

/// The name and version of every package that a component can depend on.
fn dependencies(lock: &Lockfile) -> BTreeSet<(String, String)> {
    let is_component =
        |package: &&cargo_lock::Package| COMPONENTS.iter().any(|(name, _)| package.name.as_str() == *name);
    let mut queue: Vec<_> = lock.packages.iter().filter(is_component).collect();
    let mut found = BTreeSet::new();
    while let Some(package) = queue.pop() {
        if found.insert((package.name.to_string(), package.version.to_string())) {
            queue.extend(
                lock.packages
                    .iter()
                    .filter(|other| package.dependencies.iter().any(|needed| needed.matches(other))),
            );
        }
    }
    found
}
