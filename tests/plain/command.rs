//! The `seqmark` command.

use std::io::{BufRead, BufReader, Read};
use std::process::Stdio;

use seqmark_tests::{Ran, Running, Sandbox, assert_rising_and_unique};
use serde_json::{Value, json};

fn as_json(ran: Ran) -> Value {
    serde_json::from_str(&ran.ok()).unwrap()
}

#[test]
fn next_carries_on_from_any_folder() {
    let home = Sandbox::default();
    let first = home.run("next orders --create -n 3");
    assert!(first.err.contains("Made a new store"), "{first:?}");
    assert_eq!(first.ok(), "1\n2\n3");
    let second = Ran::of(home.seqmark("next orders --create -n 3").current_dir("/"));
    assert_eq!((second.out.as_str(), second.err.as_str()), ("4\n5\n6\n", ""));
}

/// Every command, on whichever store `store` names.
fn manage(home: &Sandbox, store: &str) {
    let run = |line: &str| home.run(&format!("{line} {store}"));
    assert_eq!(
        run("create Orders --start 1,000 --step 10 --block-size 50").ok(),
        "Created \"Orders\". The next ID is 1000."
    );
    assert_eq!(run("next orders -n 2").ok(), "1000\n1010");
    assert_eq!(as_json(run("next orders --json")), json!({"value": "1020"}));
    assert_eq!(as_json(run("next orders -n 5 --json")), json!({"first": "1030", "step": "10", "count": 5}));
    assert!(run("advance orders --past 2000").ok().ends_with("is 2010."));
    assert!(run("alter orders --start 5").err.contains("moves nothing"));
    run("alter orders --step 1 --if-version 1").fails(1, "error (conflict)");
    run("restart orders").fails(1, "error (would-reissue)");
    assert!(run("restart orders --at 9007199254740993 --allow-reuse").ok().ends_with("is 9007199254740993."));
    assert_eq!(as_json(run("show orders --json"))["next"], "9007199254740993");
    assert!(
        run("show orders").ok().lines().any(|line| line.starts_with("block size") && line.ends_with(" 50"))
    );
    run("create down --step -1 --min -2").ok();
    assert_eq!(run("next down -n 2").ok(), "-1\n-2");
    run("next down").fails(1, "error (exhausted)");
    let list = run("list").ok();
    let names: Vec<_> = list.lines().map(|line| line.split(' ').next().unwrap()).collect();
    assert!(names == ["NAME", "down", "Orders"] && list.contains("exhausted"), "{list}");
    run("delete orders").ok();
    run("next orders").fails(1, "error (not-found)");

    run("autocreate on tmp.* --start 1234").ok();
    assert_eq!(run("next tmp.a --create").ok(), "1234");
    assert_eq!(
        as_json(run("autocreate off tmp.* --json"))["rules"][1],
        json!({"pattern": "tmp.*", "enabled": false, "start": "1234", "block_size": "auto"})
    );
    run("next tmp.b").fails(1, "error (not-found)");
    assert_eq!(run("autocreate remove tmp.*").ok().lines().count(), 2);

    assert!(run("token create etl --role issuer --pattern etl.*").ok().starts_with("smk_"));
    assert!(run("token list").ok().contains("etl.*"));
    run("token revoke etl").ok();
    let actions: Vec<_> = as_json(run("audit orders --json"))["entries"]
        .as_array()
        .unwrap()
        .iter()
        .map(|entry| entry["action"].clone())
        .collect();
    assert_eq!(actions, ["delete", "restart", "alter", "advance", "create"]);
    run("backup saved").ok();
    assert!(run("restore saved").ok().contains("Advanced: 0"));
}

#[test]
fn every_command_works_on_a_file() {
    manage(&Sandbox::default(), "--store ids/file.db");
}

#[test]
fn every_command_works_on_a_server_with_the_token_that_it_saved() {
    let home = Sandbox::default();
    let server = home.serve_by(&mut home.seqmark("serve --listen 127.0.0.1:0"));
    manage(&home, &format!("--store {}", server.url));
}

#[test]
fn bad_input_names_its_cause_and_makes_no_store() {
    let home = Sandbox::default();
    home.run("create a --step 0").fails(1, "step cannot be 0");
    home.run("create a --start 11 --max 10").fails(1, "outside the bounds");
    home.run("create a --start 1.5").fails(2, "not a whole number");
    home.run("create a --block-size 0").fails(2, "block size");
    home.run("next a --create -n 99999999999999").fails(2, "2^40");
    Ran::of(home.seqmark("next --create").arg("")).fails(2, "cannot be empty");
    for line in [
        "next a",
        "list",
        "show a",
        "delete a",
        "advance a --to 5",
        "autocreate",
        "serve --no-create --listen 127.0.0.1:0",
    ] {
        home.run(line).fails(1, "there is no store");
    }
    home.run("list --json").fails(1, r#""code":"not-found""#);
    home.run("list --store redis://localhost").fails(1, "\"redis\"");
    assert_eq!(std::fs::read_dir(home.path("")).unwrap().count(), 0);
}

#[test]
fn a_huge_count_streams_and_ends_quietly_when_the_pipe_closes() {
    let home = Sandbox::default();
    home.run("create orders").ok();
    let mut next = Running::start(
        home.seqmark("next orders -n 100000000000").stdout(Stdio::piped()).stderr(Stdio::piped()),
    );
    let lines = BufReader::new(next.0.stdout.take().unwrap()).lines().take(200_000);
    assert!(lines.map(Result::unwrap).eq((1..=200_000).map(|id| id.to_string())));
    let mut complaints = String::new();
    next.0.stderr.take().unwrap().read_to_string(&mut complaints).unwrap();
    assert_eq!((next.0.wait().unwrap().code(), complaints.as_str()), (Some(0), ""));
    assert_eq!(home.run("next orders").ok(), "100000000001");
}

#[test]
fn ids_print_exactly_across_every_change_of_width() {
    let home = Sandbox::default();
    let cases = [
        (-1_205, 1, 12_000),
        (i64::MAX - 2_500, 1, 2_501),
        (95, 7, 300),
        (i64::MIN + 9, -3, 4),
        (999_990, 1, 3_025),
    ];
    for (place, (start, step, count)) in cases.into_iter().enumerate() {
        home.run(&format!("create s{place} --start {start} --step {step}")).ok();
        let expected: Vec<_> = (0..count).map(|steps| (start + steps * step).to_string()).collect();
        assert!(home.run(&format!("next s{place} -n {count}")).ok() == expected.join("\n"), "from {start}");
    }
}

#[test]
fn processes_race_to_make_the_store_and_the_sequence() {
    let home = Sandbox::default();
    let draw = || {
        home.run("next orders --create -n 5").ok().lines().map(|id| id.parse().unwrap()).collect::<Vec<i64>>()
    };
    let drawn =
        std::thread::scope(|scope| [(); 6].map(|()| scope.spawn(draw)).map(|racer| racer.join().unwrap()));
    assert_eq!(assert_rising_and_unique(drawn), (1..=30).collect::<Vec<_>>());
}

#[test]
fn the_default_store_is_in_the_data_folder_and_never_the_current_one() {
    let home = Sandbox::default();
    let create = |variables: &[(&str, std::path::PathBuf)]| {
        let mut command = home.seqmark("create a");
        Ran::of(
            command.env_remove("SEQMARK_HOME").env_remove("XDG_DATA_HOME").envs(variables.iter().cloned()),
        )
    };
    for (variable, store) in
        [("HOME", "user/.local/share/seqmark/seqmark.db"), ("XDG_DATA_HOME", "user/seqmark/seqmark.db")]
    {
        assert!(create(&[(variable, home.path("user"))]).err.contains("Made a new store"));
        assert!(home.path(store).exists(), "{store}");
    }
    create(&[("SEQMARK_HOME", "relative".into())]).fails(1, "absolute");
    assert!(home.pipe("name,next\na,1", "import csv - --store imported.db").err.contains("Made a new store"));
}

#[test]
fn the_smaller_options_do_what_they_say() {
    let home = Sandbox::default();
    for line in ["create Orders --cycle", "create other", "create low --max 2", "next low -n 2"] {
        home.run(line).ok();
    }
    assert!(home.run("list ORD --json").ok().contains(r#""total":1"#));
    assert!(home.run("alter orders --no-cycle --json").ok().contains(r#""cycle":false"#));
    assert!(home.run("autocreate on p --block-size 7 --json").ok().contains(r#""block_size":7"#));
    let mut quiet = home.seqmark(&format!("serve --listen 127.0.0.1:{}", seqmark_tests::free_port()));
    let _server = Running::start(
        quiet.env("SEQMARK_LOG", "warn").stderr(std::fs::File::create(home.path("log")).unwrap()),
    );
    seqmark_tests::eventually("it warns", || home.read("log").contains("exhausted").then_some(()));
    assert!(!home.read("log").contains("INFO"));
}

#[test]
fn a_closed_pipe_ends_a_copy_quietly() {
    let home = Sandbox::default();
    home.write("rows.csv", "a,b\n".to_owned() + &"x,1\n".repeat(250_000));
    home.write("script.sql", "SELECT next value for s;\n".repeat(50_000));
    home.run("create s").ok();
    for line in ["stamp rows.csv --sequence s", "sql script.sql"] {
        let mut copy = home.start(line);
        drop(copy.0.stdout.take());
        let ran = copy.finish();
        assert_eq!((ran.status, &*ran.err), (Some(0), ""), "{line}");
    }
}
