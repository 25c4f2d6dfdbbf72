//! The snippets on a sequence's page, run as they are copied.

use std::process::Command;

use seqmark_tests::{ADMIN_TOKEN, Ran, Sandbox, Served, in_repository, prepared, program};

use crate::driver::*;

/// Each needs quoting in every language.
const NAMES: [&str; 3] = [r#"-it's "a" $x\u é"#, "b/{n}?", "c`x`"];

fn three_kinds() -> (Sandbox, Served, Operator) {
    let [id, number, keyed] = NAMES.map(serde_json::Value::from);
    connected(&[
        &format!(r#"{{"name": {id}, "block_size": 1}}"#),
        &format!(r#"{{"name": {number}, "block_size": 1, "format": "N-{{n}}"}}"#),
        &format!(r#"{{"name": {keyed}, "ledger": true, "format": "L-{{n}}"}}"#),
    ])
}

fn copied(operator: &mut Operator, host: &str) -> [String; 3] {
    NAMES.map(|name| {
        operator
            .clicks("Sequences")
            .clicks(name)
            .clicks("Connect a program")
            .clicks(host)
            .is_pictured("snippet");
        let snippet = operator.clicks("Copy the snippet").clicks("Close").clipboard.clone();
        assert!(!snippet.contains(ADMIN_TOKEN));
        snippet
    })
}

fn in_a_shell(home: &Sandbox, snippet: &str) -> Command {
    let path =
        format!("{}:{}", program("seqmark").parent().unwrap().display(), std::env::var("PATH").unwrap());
    let mut shell = home.command("sh");
    shell.args(["-c", snippet]).env("PATH", path);
    shell
}

/// One program that runs them all in turn.
fn running(home: &Sandbox, host: &str, snippets: &[String; 3]) -> Command {
    let blocks = snippets.each_ref().map(|snippet| format!("{{\n{snippet}\n}}\n")).concat();
    match host {
        "Python" => {
            let mut python = home.python();
            python.args(["-c", &snippets.join("\n")]);
            python
        }
        "JavaScript" => {
            let (import, mut node) = (snippets[0].lines().next().unwrap(), home.command("node"));
            node.args(["--input-type=module", "-e", &format!("{import}\n{}", blocks.replace(import, ""))]);
            node.current_dir(prepared("SEQMARK_TEST_NODE"));
            node
        }
        "Java" => {
            let source = format!("class Main {{ public static void main(String[] given) {{ {blocks} }} }}");
            let mut java = home.java("-Dfile.encoding=UTF-8");
            java.arg(home.write("Main.java", source));
            java
        }
        "Go" => {
            let main = "func main() { if err := run(context.Background()); err != nil { panic(err) } }";
            let imports = r#"package main; import ("context"; "fmt"; "seqmark")"#;
            let source =
                format!("{imports}\n{main}\nfunc run(ctx context.Context) error {{\n{blocks}return nil }}");
            let mut go = home.command("go");
            go.arg("run").arg(home.write("main.go", source)).current_dir(in_repository("tests/hosts/go"));
            go.env("CGO_ENABLED", "0").env_remove("TMPDIR");
            go
        }
        _ => in_a_shell(home, &snippets.join(" && ")),
    }
}

#[test]
#[cfg_attr(not(feature = "tools"), ignore = "it needs every host; use tests/run")]
fn each_hosts_snippet_draws_an_id_a_number_and_a_ledgers_number() {
    let (home, _server, mut operator) = three_kinds();
    std::fs::copy(in_repository("guest/dist/seqmark-http.wasm"), home.path("seqmark-http.wasm")).unwrap();
    for (turn, host) in (1..).zip(["curl", "Command", "Python", "JavaScript", "Java", "Go", "wasmtime"]) {
        let mut command = running(&home, host, &copied(&mut operator, host));
        assert_eq!(
            Ran::of(command.env("SEQMARK_TOKEN", ADMIN_TOKEN)).ok(),
            format!("{turn}\nN-{turn}\nL-1"),
            "{host}"
        );
    }
}

/// This file has the lines of Rust's snippets, so that they are compiled and run.
#[test]
#[rustfmt::skip]
fn rusts_snippet_does_too() -> seqmark_client::Result<()> {
    let (_home, server, mut operator) = three_kinds();
    let settings = seqmark_client::Settings::from_environment();
    let (url, settings) = (&server.url, seqmark_client::Settings { token: Some(ADMIN_TOKEN.into()), ..settings });
    let client = seqmark_client::connect(url, &settings)?;
    let name = seqmark_client::Name::parse("-it's \"a\" $x\\u é")?;
    let id = client.next_value(&name)?;
    let name = seqmark_client::Name::parse("b/{n}?")?;
    let number = client.next_number(&name)?.text;
    let name = seqmark_client::Name::parse("c`x`")?;
    let keyed = seqmark_client::Admin::issue(&client, &name, "order-1042", None)?.number.text;
    assert_eq!((id, &*number, &*keyed), (1, "N-1", "L-1"));
    for line in copied(&mut operator, "Rust").iter().flat_map(|snippet| snippet.lines()) {
        let printed = line.strip_prefix("println!(\"{}\", ").and_then(|rest| rest.strip_suffix(");"));
        let code = printed.unwrap_or(line).replace(&format!("{url:?}"), "url");
        assert!(include_str!("snippets.rs").contains(&code), "{line}");
    }
    Ok(())
}
