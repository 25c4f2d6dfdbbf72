//! What a component says of itself, in the sections that registries and `wasm-tools metadata` read.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use wasm_metadata::AddMetadataField::Set;
use wasm_metadata::{AddMetadata, Description, Licenses, Source, Version};

/// Where the source of a component that is released is.
pub fn folder_of(package: &str) -> Option<String> {
    Some(format!("guest/components/{}", package.strip_prefix("seqmark-")?))
}

pub fn add(root: &Path, folder: &str, component: &[u8]) -> Result<Vec<u8>> {
    let manifest: toml::Table = fs::read_to_string(root.join(folder).join("Cargo.toml"))?.parse()?;
    let description = manifest["package"]["description"].as_str().context("a description is text")?;
    let version = env!("CARGO_PKG_VERSION");
    let mut metadata = AddMetadata::default();
    metadata.version = Set(Version::new(version));
    metadata.licenses = Set(Licenses::new(env!("CARGO_PKG_LICENSE"))?);
    metadata.description = Set(Description::new(description.to_owned()));
    // A package URL names the release and the folder, wherever the source is kept.
    metadata.source = Set(Source::new(&format!("pkg:generic/seqmark@{version}#{folder}"))?);
    metadata.to_wasm(component)
}
