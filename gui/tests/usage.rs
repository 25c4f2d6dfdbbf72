//! What needs no window. The app's flows are tested in the workspace's `tests`.
#![cfg(feature = "window")]

#[test]
fn help_says_where_the_token_comes_from() {
    let output =
        std::process::Command::new(env!("CARGO_BIN_EXE_seqmark-admin")).arg("--help").output().unwrap();
    assert!(output.status.success() && String::from_utf8(output.stdout).unwrap().contains("SEQMARK_TOKEN"));
}
