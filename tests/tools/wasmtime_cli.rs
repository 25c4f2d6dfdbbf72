//! The components under the stock wasmtime CLI.

use seqmark_tests::released::{each, is_later};
use std::fs;

use seqmark_tests::{ADMIN_TOKEN, Ran, Sandbox, in_repository};

fn home_with_components() -> Sandbox {
    let home = Sandbox::default();
    for file in ["seqmark-file.wasm", "seqmark-http.wasm"] {
        fs::copy(in_repository("guest/dist").join(file), home.path(file)).unwrap();
    }
    home
}

/// Runs a script, which must print what the comments at the ends of its lines say.
fn check_script(home: &Sandbox, script: &str, variables: &[(&str, &str)]) {
    let path = in_repository("tests/scripts").join(script);
    let text = fs::read_to_string(&path).unwrap();
    let expected: Vec<_> = text.lines().filter_map(|line| Some(line.split_once(" # ")?.1)).collect();
    assert_eq!(Ran::of(home.command(path).envs(variables.iter().copied())).ok(), expected.join("\n"));
}

#[test]
fn the_folder_script_prints_what_it_says() {
    check_script(&home_with_components(), "folder.sh", &[]);
}

#[test]
fn the_server_script_prints_what_it_says_and_fails_over() {
    let home = home_with_components();
    let (dead, server) = (home.serve("").url, home.serve(""));
    check_script(
        &home,
        "server.sh",
        &[("SEQMARK_URL", &format!("{dead},{}", server.url)), ("SEQMARK_TOKEN", ADMIN_TOKEN)],
    );
    let run = |variables: &[&str]| {
        Ran::of(
            home.command("wasmtime")
                .args(["run", "-S", "http"])
                .args(variables)
                .args(["seqmark-http.wasm", "list"]),
        )
    };
    let url = format!("--env=SEQMARK_URL={}", server.url);
    run(&[]).fails(1, "SEQMARK_URL is not set");
    run(&[&url, "--env=SEQMARK_TOKEN=wrong"]).fails(1, "error (denied)");
    assert_eq!(run(&[&url, &format!("--env=SEQMARK_TOKEN={ADMIN_TOKEN}")]).ok(), "orders");
}

#[test]
fn the_host_checks_a_servers_certificate_and_takes_no_private_authority() {
    let home = home_with_components();
    let server = home.serve(&home.certificate());
    let line = format!(
        "run -S http --dir . --env=SEQMARK_URL={} --env=SEQMARK_TOKEN={ADMIN_TOKEN} --env=SEQMARK_CA_CERT=cert.pem seqmark-http.wasm create a",
        server.url
    );
    Ran::of(home.command("wasmtime").args(line.split(' '))).fails(1, "Tls");
    home.run("show a").fails(1, "not-found");
}

#[test]
fn a_folder_is_recovered_with_margins_by_name() {
    let home = home_with_components();
    fs::create_dir(home.path("ids")).unwrap();
    let run = |line: &str| {
        Ran::of(
            home.command("wasmtime").args(["run", "--dir", "ids", "seqmark-file.wasm"]).args(line.split(' ')),
        )
    };
    for line in ["create a --max 50", "create b", "create c"] {
        run(line).ok();
    }
    run("recover --margin 100").fails(1, "--allow-exhaustion");
    run("recover --margin 100 --margin-for a --margin-for b=20").fails(1, "--margin-for: give a name");
    let line = "recover --margin 100 --margin-for a=10 --margin-for b=20";
    assert!(run(&format!("{line} --dry-run")).ok().contains("a\t10\t1\t11\nb\t20\t1\t21\nc\t100\t1\t101"));
    run(line).ok();
    assert_eq!(["next a", "next b", "next c"].map(|line| run(line).ok()), ["11", "21", "101"]);
}

#[test]
fn racing_processes_leave_no_repeat_and_no_gap() {
    let ids = Ran::of(&mut home_with_components().command(in_repository("tests/scripts/race.sh"))).ok();
    assert_eq!(ids, (1..=60).map(|id| id.to_string()).collect::<Vec<_>>().join("\n"));
}

#[test]
fn every_export_can_be_invoked() {
    let home = home_with_components();
    fs::create_dir(home.path("ids")).unwrap();
    for (call, expected) in [
        (r#"next-value("a")"#, "no store yet"),
        (r#"create("a", {strat: 5})"#, "err(invalid(\"no option is set"),
        (r#"create("a", {step: 0})"#, "err(invalid("),
        (r#"create("a", {start: 0, block-size: 100})"#, "next: some(0)"),
        (r#"next-up-to("A", 500)"#, "{first: 0, step: 1, count: 100}"),
        (r#"next-value("a")"#, "ok(100)"),
        (r#"alter("a", {block-size: 0, max: 1000})"#, "left: 801"),
        (r#"advance("a", 999)"#, "next: some(999)"),
        (r#"next-block("a", 3)"#, "err(exhausted("),
        (r#"restart("a", forbid-reuse)"#, "err(would-reissue("),
        (r#"restart("a", allow-reuse, 7)"#, "next: some(7)"),
        (r#"delete("a")"#, "ok"),
        (r#"describe("a")"#, "err(not-found("),
        (r#"set-autocreate([{pattern: "t*", enabled: true, start: 9}])"#, "start: some(9)"),
        ("get-autocreate()", "enabled: true"),
        (r#"next-value("tmp")"#, "ok(9)"),
        (r#"create("b")"#, "next: some(1)"),
        ("list-sequences()", "ok([{name: \"b\""),
        (r#"create-with("n", [("fromat", "N{n}")])"#, "is not a setting"),
        (r#"create-with("n", [("format", "N{n}")])"#, r#"("format", "N{n}")"#),
        (r#"next-number("n")"#, r#"ok("N1")"#),
        (r#"alter-with("n", [("ledger", "true")])"#, r#"("ledger", "true")"#),
        (r#"next-value("n")"#, "err(invalid("),
        (r#"next-number("n", "k")"#, r#"ok("N2")"#),
        (r#"next-number("n", "k")"#, r#"ok("N2")"#),
        (r#"void-number("n", "N2", "a slip")"#, r#"("fate", "voided")"#),
        (r#"read-ledger("n")"#, r#"("fate", "earlier")"#),
        (r#"describe-all("n")"#, r#"("next", "3")"#),
    ] {
        let printed = Ran::of(home.command("wasmtime").args([
            "run",
            "--dir",
            "ids",
            "--invoke",
            call,
            "seqmark-file.wasm",
        ]))
        .ok();
        assert!(printed.contains(expected), "{call} gave {printed}");
    }
    let run = |line: &str| Ran::of(home.command("wasmtime").args(line.split(' ')));
    run("run seqmark-file.wasm next b").fails(1, "--dir");
    run("run --dir ids seqmark-file.wasm next b --start 5").fails(1, "--start does not belong");
    assert!(run("run --dir ids seqmark-file.wasm show b").ok().contains("next: 1"));
    let folder = |line: &str| run(&format!("run --dir ids seqmark-file.wasm {line}")).ok();
    folder("create day --format {yy}{month}{day}/{n} --reset daily --time-zone Asia/Tokyo --ledger");
    let number = folder("next day --key k");
    folder(&format!("void day {number} --reason slip"));
    assert!(number.ends_with("/1") && folder("ledger day").contains(&format!("voided\t{number}\t")));
}

#[test]
fn both_standalone_components_issue_time_ordered_ids() {
    let home = home_with_components();
    let server = home.serve("");
    let http = format!("-S http --env=SEQMARK_URL={} --env=SEQMARK_TOKEN={ADMIN_TOKEN}", server.url);
    fs::create_dir(home.path("ids")).unwrap();
    for (options, file) in [("--dir ids", "seqmark-file.wasm"), (&http, "seqmark-http.wasm")] {
        let run = |rest: &[&str]| {
            Ran::of(home.command("wasmtime").arg("run").args(options.split(' ')).args(rest)).ok()
        };
        assert!(
            run(&["--invoke", r#"create("events", {layout: "time:worker=9"})"#, file]).contains("worker=9")
        );
        let began = seqmark_drivers::now_ms();
        let one = run(&["--invoke", r#"next-value("events")"#, file]).replace(['o', 'k', '(', ')'], "");
        let more = run(&[file, "next", "events", "-n", "5000"]);
        let ids = [one.as_str()].into_iter().chain(more.lines()).map(|id| id.parse().unwrap()).collect();
        let (ids, ended) = (seqmark_tests::assert_rising_and_unique([ids]), seqmark_drivers::now_ms());
        assert!(ids.len() == 5_001 && ids.iter().all(|id| id >> 12 & 1023 == 9));
        ids.iter().for_each(|id| seqmark_tests::assert_timely(*id, began, ended));
    }
}

fn run_in(home: &Sandbox, folders: &str, line: &str) -> Ran {
    let folders = folders
        .split(' ')
        .inspect(|folder| drop(fs::create_dir(home.path(folder))))
        .flat_map(|folder| ["--dir", folder]);
    Ran::of(home.command("wasmtime").arg("run").args(folders).arg("seqmark-file.wasm").args(line.split(' ')))
}

#[test]
fn no_second_store_is_made_beside_the_commands_or_before_another_folders() {
    let home = home_with_components();
    home.run("create orders").ok();
    run_in(&home, ".", "next orders --create").fails(1, "seqmark.db");
    assert_eq!(run_in(&home, "ids empty ids", "next orders --create").ok(), "1");
    run_in(&home, "empty ids", "next orders --create").fails(1, "\"ids\" has a store");
    assert_eq!(fs::read_dir(home.path("empty")).unwrap().count(), 0);
    assert_eq!(run_in(&home, "ids .", "next orders --create").ok(), "2");
}

#[test]
fn the_command_form_manages_sequences_and_reserves_only_what_it_prints() {
    let home = home_with_components();
    assert!(run_in(&home, "ids", "help").ok().contains("next NAME"));
    let lines = [
        "create a --block-size 100",
        "next a",
        "next a",
        "alter a --step 5",
        "next a",
        "restart a --allow-reuse",
        "next a",
        "delete a",
        "list",
    ];
    assert_eq!(lines.map(|line| run_in(&home, "ids", line).ok()).join(","), ",1,2,,7,,1,,");
}

#[test]
fn each_released_client_draws_and_from_release_1_1_0_lists_every_kind() {
    let home = Sandbox::default();
    for sequence in [
        "a --start 5",
        "b --kind time",
        "c --kind time --bits 53",
        "d --kind scattered --max 9",
        "e --format E{n}",
    ] {
        home.run(&format!("create {sequence}")).ok();
    }
    let (server, mut drawn) = (home.serve(""), Vec::new());
    for component in each("seqmark-http.wasm") {
        let run = |line: &str| {
            let mut command = home.command("wasmtime");
            command.args(["run", "-S", "http", &format!("--env=SEQMARK_URL={}", server.url)]);
            Ran::of(
                command
                    .arg(format!("--env=SEQMARK_TOKEN={ADMIN_TOKEN}"))
                    .arg(&component)
                    .args(line.split(' ')),
            )
        };
        drawn.push(run("next a").ok());
        assert!(run("next b").ok().parse::<i64>().unwrap() > 1 << 53);
        if is_later(&component) {
            assert_eq!(run("list").ok(), "a\nb\nc\nd\ne");
            assert!(run("show c").ok().contains("kind: time"));
            assert!(run("next c").ok().parse::<i64>().unwrap() < 1 << 53);
            assert_eq!((run("next d").ok().len(), run("next e").ok().starts_with('E')), (1, true));
        } else {
            // It would take positions for IDs.
            run("next d").fails(1, "scattered");
        }
    }
    assert_eq!(drawn[..2], ["5", "6"]);
    let kind = |name| server.call(&format!("GET /v1/sequences/{name}"), "").json(200)["kind"].clone();
    assert_eq!(["a", "b", "c", "d", "e"].map(kind), ["plain", "time", "time", "scattered", "plain"]);
}
