//! What needs no store. The rest of the command's tests are in the workspace's `tests`.

use std::process::Command;

fn run(arguments: &[&str]) -> (Option<i32>, String) {
    let output = Command::new(env!("CARGO_BIN_EXE_seqmark")).args(arguments).output().unwrap();
    (output.status.code(), String::from_utf8(output.stdout).unwrap())
}

#[test]
fn each_shell_gets_completions() {
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        let (status, script) = run(&["completions", shell]);
        assert!(status == Some(0) && script.contains("block-size"), "{shell}");
    }
}

#[test]
fn wrong_usage_exits_with_2() {
    for arguments in [
        &[][..],
        &["frobnicate"],
        &["advance", "a"],
        &["advance", "a", "--to", "1", "--past", "1"],
        &["alter", "a"],
    ] {
        assert_eq!(run(arguments), (Some(2), String::new()), "{arguments:?}");
    }
}
