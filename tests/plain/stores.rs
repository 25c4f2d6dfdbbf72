//! The conformance suite, on each store that needs only Rust.

use seqmark_folder::{Folder, NativeFiles};
use seqmark_store::conformance;
use seqmark_tests::Sandbox;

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
