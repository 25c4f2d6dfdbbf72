//! Builds the committed components. Run it through `guest/rebuild`, which finds the compiler.

mod metadata;
mod sources;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};

const TARGET: &str = "wasm32-unknown-unknown";
const HASH_FILE: &str = "guest/dist/sources.sha256";

/// Each package, and where its component goes.
const COMPONENTS: [(&str, &str); 7] = [
    ("seqmark-plain", "guest/dist/seqmark.wasm"),
    ("seqmark-sql", "guest/dist/seqmark-sql.wasm"),
    ("seqmark-file", "guest/dist/seqmark-file.wasm"),
    ("seqmark-http", "guest/dist/seqmark-http.wasm"),
    ("example-plugin", "tests/components/plugin.wasm"),
    ("example-shop", "tests/components/shop.wasm"),
    ("probe", "tests/components/probe.wasm"),
];

/// The components that are shipped as core modules too.
const CORES: [(&str, &str); 2] =
    [("seqmark-plain", "seqmark.core.wasm"), ("seqmark-sql", "seqmark-sql.core.wasm")];
/// Where the npm, Python and Go packages keep those. Java's compiles them from `guest/dist`.
const PACKAGES: [&str; 3] = ["host/js/src", "host/python/src/seqmark", "host/go"];

/// Cargo is asked at run time, since a shared target folder may hold another checkout's build of this program.
fn root() -> PathBuf {
    let manifest_dir = env::var_os("CARGO_MANIFEST_DIR").expect("Cargo runs it");
    Path::new(&manifest_dir).ancestors().nth(2).expect("this crate is two deep").into()
}

/// Files that a package needs inside its own folder, and their copies there.
fn copies(root: &Path) -> Result<Vec<(PathBuf, PathBuf)>> {
    let embed = root.join("host/embed");
    let mut copies = vec![(root.join(COMPONENTS[0].1), embed.join("seqmark.wasm"))];
    for package in PACKAGES {
        copies.extend(
            CORES.map(|(_, file)| (root.join("guest/dist").join(file), root.join(package).join(file))),
        );
    }
    for entry in fs::read_dir(root.join("wit"))? {
        let entry = entry?;
        copies.push((entry.path(), embed.join("wit").join(entry.file_name())));
    }
    Ok(copies)
}

fn build(package: &str, toolchain: &Path, target_dir: &Path) -> Result<Vec<u8>> {
    let cargo_home =
        env::var_os("CARGO_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cargo")));
    // Panic messages hold source paths, which differ from machine to machine.
    let mut flags = Vec::new();
    for registry in fs::read_dir(cargo_home.context("Cargo has no home")?.join("registry/src"))? {
        flags.push(format!("--remap-path-prefix={}=crates", registry?.path().display()));
    }
    flags.push(format!("--remap-path-prefix={}=.", root().display()));
    let path = env::join_paths(
        [toolchain.into()].into_iter().chain(env::split_paths(&env::var_os("PATH").unwrap_or_default())),
    )?;
    // One package at a time, so that none gets another's features.
    let status = Command::new(toolchain.join("cargo"))
        .args([
            "rustc",
            "--quiet",
            "--locked",
            "--profile=component",
            "--crate-type=cdylib",
            "--target",
            TARGET,
            "-p",
            package,
        ])
        .current_dir(root())
        .env("PATH", path)
        .env("RUSTC", toolchain.join("rustc"))
        .env("CARGO_TARGET_DIR", target_dir)
        .env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f"))
        .env_remove("LD_LIBRARY_PATH")
        .status()?;
    ensure!(status.success(), "{package} did not build");
    let module =
        fs::read(target_dir.join(TARGET).join("component").join(package.replace('-', "_") + ".wasm"))?;
    wit_component::ComponentEncoder::default().validate(true).module(&module)?.encode()
}

/// A component's first module, which is the one that the compiler made. The others only wire it up.
fn core_of(component: &[u8]) -> Result<&[u8]> {
    for payload in wasmparser::Parser::new(0).parse_all(component) {
        if let wasmparser::Payload::ModuleSection { unchecked_range: range, .. } = payload? {
            return Ok(&component[usize::try_from(range.start)?..usize::try_from(range.end)?]);
        }
    }
    bail!("the component has no module")
}

/// Each WIT package in binary form, with its file's name.
fn wit_packages(root: &Path) -> Result<Vec<(String, Vec<u8>)>> {
    let mut resolve = wit_parser::Resolve::default();
    resolve.push_dir(root.join("wit"))?;
    let encode = |(id, package): (_, &wit_parser::Package)| {
        Ok((format!("seqmark-{}.wit.wasm", package.name.name), wit_component::encode(&resolve, id, false)?))
    };
    resolve.packages.iter().map(encode).collect()
}

fn main() -> Result<()> {
    let arguments: Vec<_> = env::args().skip(1).collect();
    let (toolchain, target_dir, check) = match &arguments[..] {
        [toolchain, target_dir] => (toolchain, target_dir, false),
        [toolchain, target_dir, flag] if flag == "--check" => (toolchain, target_dir, true),
        _ => bail!("usage: guest/rebuild [--check]"),
    };
    let root = root();
    let put = |file: &Path, contents: &[u8]| {
        if fs::read(file).is_ok_and(|old| old == contents) {
            return Ok(());
        }
        ensure!(!check, "{} is not what its sources build; run guest/rebuild", file.display());
        fs::create_dir_all(file.parent().context("a file has a folder")?)?;
        Ok(fs::write(file, contents)?)
    };
    for (package, file) in COMPONENTS {
        let mut component = build(package, toolchain.as_ref(), target_dir.as_ref())?;
        if let Some(folder) = metadata::folder_of(package) {
            component = metadata::add(&root, &folder, &component)?;
        }
        put(&root.join(file), &component)?;
        println!("{file}: {} bytes", component.len());
        if let Some((_, core)) = CORES.iter().find(|(known, _)| *known == package) {
            put(&root.join("guest/dist").join(core), core_of(&component)?)?;
        }
    }
    for (file, package) in wit_packages(&root)? {
        put(&root.join("guest/dist").join(file), &package)?;
    }
    for (original, copy) in copies(&root)? {
        put(&copy, &fs::read(original)?)?;
    }
    put(&root.join(HASH_FILE), sources::hash(&root)?.as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_components_were_built_from_these_sources() -> Result<()> {
        let recorded = fs::read_to_string(root().join(HASH_FILE))?;
        assert_eq!(recorded, sources::hash(&root())?, "the components are stale; run guest/rebuild");
        Ok(())
    }

    #[test]
    fn each_package_has_the_current_wasm_and_wit() -> Result<()> {
        for (original, copy) in copies(&root())? {
            assert!(
                fs::read(original)? == fs::read(&copy)?,
                "{} is stale; run guest/rebuild",
                copy.display()
            );
        }
        Ok(())
    }

    #[test]
    fn each_released_component_says_what_it_is() -> Result<()> {
        for (package, file) in &COMPONENTS[..4] {
            let payload = wasm_metadata::Payload::from_binary(&fs::read(root().join(file))?)?;
            let told = payload.metadata();
            let name = Path::new(file).file_name().context("a file")?.to_string_lossy();
            assert_eq!(told.version.as_ref().context(*file)?.to_string(), env!("CARGO_PKG_VERSION"));
            assert_eq!(told.licenses.as_ref().context(*file)?.to_string(), "MIT OR Apache-2.0");
            assert!(told.description.as_ref().context(*file)?.to_string().starts_with(&*name));
            assert!(told.source.as_ref().context(*file)?.to_string().ends_with(&package["seqmark-".len()..]));
        }
        Ok(())
    }

    #[test]
    fn the_plain_component_is_under_64_kb() -> Result<()> {
        let bytes = fs::metadata(root().join(COMPONENTS[0].1))?.len();
        assert!(bytes < 64_000, "it is {bytes} bytes");
        Ok(())
    }
}
