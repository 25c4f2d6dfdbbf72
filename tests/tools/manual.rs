//! The examples in the README and the manual, run as they are written.
//!
//! Each `$` line of a page's `console` blocks is run by `sh`, in one sandbox, and must print the
//! lines under it, in which `...` stands for any text. `cat` of a missing file writes that file.
//! A `js` or `python` block is a program, and what a line of it prints is in that line's comment.

use std::fs;

use seqmark_tests::{Ran, Sandbox, Served, copy_folder, free_port, in_repository, prepared, program};

pub fn blocks<'a>(page: &'a str, language: &'a str) -> impl Iterator<Item = &'a str> {
    page.split("```")
        .skip(1)
        .step_by(2)
        .filter_map(move |block| block.strip_prefix(language)?.strip_prefix('\n'))
}

pub fn page(file: &str) -> String {
    fs::read_to_string(in_repository(file)).unwrap()
}

fn fits(printed: &str, expected: &str) -> bool {
    let Some((head, tail)) = expected.split_once("...") else { return printed == expected };
    printed
        .strip_prefix(head)
        .is_some_and(|rest| (0..=rest.len()).any(|at| rest.get(at..).is_some_and(|rest| fits(rest, tail))))
}

fn run_examples(file: &str) {
    let (home, http, mysql) = (Sandbox::default(), free_port().to_string(), free_port().to_string());
    copy_folder(&in_repository("guest/dist"), &home.path("guest/dist"));
    let path =
        format!("{}:{}", program("seqmark").parent().unwrap().display(), std::env::var("PATH").unwrap());
    let text =
        blocks(&page(file), "console").collect::<String>().replace("8282", &http).replace("3307", &mysql);
    let (mut exports, mut _server): (String, Option<Served>) = Default::default();
    assert!(text.starts_with("$ "), "{file} has no examples");
    for example in format!("\n{text}").split("\n$ ").skip(1).map(|example| example.replace("\\\n", "")) {
        let (line, expected) = example.split_once('\n').unwrap_or((&example, ""));
        let mut shell = home.command("sh");
        shell.env("PATH", &path).arg("-ec");
        if let Some(serve) = line.strip_suffix('&') {
            _server = Some(home.serve_by(shell.arg(format!("exec {serve} --listen 127.0.0.1:{http}"))));
        } else if line.starts_with("export ") {
            exports += &format!("{line}\n");
        } else if let Some(file) = line.strip_prefix("cat ").filter(|file| !home.path(file).exists()) {
            home.write(file, format!("{}\n", expected.trim_end()));
        } else {
            let printed = Ran::of(shell.arg(format!("{exports}{line}"))).ok();
            assert!(fits(&printed, expected.trim_end()), "{file}: {line} printed:\n{printed}");
        }
    }
}

#[test]
fn each_example_prints_what_it_says() {
    let names = fs::read_dir(in_repository("docs")).unwrap().map(|file| file.unwrap().file_name());
    let files = names.map(|name| format!("docs/{}", name.display())).chain(["README.md".into()]);
    let with_examples: Vec<_> =
        files.filter(|file| file.ends_with(".md") && page(file).contains("```console")).collect();
    assert!(with_examples.len() > 5, "{with_examples:?}");
    with_examples.iter().for_each(|file| run_examples(file));
}

#[test]
fn each_program_prints_what_its_comments_say() {
    let worker = page("tests/hosts/node/worker/worker.js");
    for (file, language, printing, comment) in [
        ("README.md", "js", "console.log(", "// "),
        ("README.md", "python", "print(", "# "),
        ("docs/javascript.md", "js", "console.log(", "// "),
        ("docs/python.md", "python", "print(", "# "),
    ] {
        let (home, text) = (Sandbox::default(), page(file));
        let server = home.serve("");
        server.create(r#"{"name": "invoices"}"#);
        std::os::unix::fs::symlink(
            prepared("SEQMARK_TEST_NODE").join("node_modules"),
            home.path("node_modules"),
        )
        .unwrap();
        // Those for workerd and for a browser are run by `packages`.
        let programs: Vec<_> =
            blocks(&text, language).filter(|text| *text != worker && !text.contains("offline(")).collect();
        assert!(!programs.is_empty(), "{file} has no {language}");
        for program in programs {
            let source = program.replace("http://127.0.0.1:8282", &server.url);
            let printed = match language {
                "js" => Ran::of(&mut home.node(home.write("example.mjs", source))),
                _ => Ran::of(home.python().args(["-c", &source])),
            };
            let lines = program.lines().filter(|line| line.contains(printing));
            let expected: Vec<_> = lines.map(|line| line.rsplit_once(comment).unwrap().1).collect();
            assert_eq!(printed.ok(), expected.join("\n"), "{file}");
        }
    }
}

#[test]
fn the_readmes_first_command_prints_what_it_says() {
    let (readme, home) = (page("README.md"), Sandbox::default());
    let line =
        blocks(&readme, "sh").next().unwrap().strip_prefix("cargo run --release -p seqmark -- ").unwrap();
    let (arguments, comment) = line.lines().next().unwrap().split_once("# ").unwrap();
    let run = || home.run(arguments).ok().replace('\n', " ");
    assert_eq!(format!("{}; run it again: {}", run(), run()), comment);
}

#[test]
fn the_rust_example_is_the_one_that_runs_as_a_doctest() {
    let doctest = page("host/embed/src/lib.rs").replace("//! ", "").replace("//!", "");
    assert!(doctest.contains(blocks(&page("README.md"), "rust").next().unwrap()));
}

#[test]
fn the_systemd_units_command_serves_a_store_that_is_there() {
    let (home, text) = (Sandbox::default(), page("docs/operations.md").replace("\\\n", ""));
    let unit = blocks(&text, "ini").next().unwrap();
    let line = unit.lines().find_map(|line| line.strip_prefix("ExecStart=/usr/local/bin/seqmark ")).unwrap();
    let line = line.replace("/etc/seqmark/", "").replace(":8282", ":0");
    home.certificate();
    home.run(&line).fails(1, "there is no store");
    home.run("init").ok();
    assert!(home.serve_by(&mut home.seqmark(&line)).url.starts_with("https://"));
}
