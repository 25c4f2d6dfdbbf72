//! Each limit that the manual states, at its edge.

use seqmark_api::{Operations, Role, Token};
use seqmark_tests::InMemory;
use seqmark_tests::Sandbox;

#[test]
fn a_store_is_full_at_a_million_names_and_a_dry_run_knows_it() {
    let home = Sandbox::default();
    home.run("create a").ok();
    rusqlite::Connection::open(home.store())
        .unwrap()
        .execute_batch("UPDATE seqmark_store SET name_count = 999999")
        .unwrap();
    home.pipe("name,next\nb,1\nc,1", "import csv - --dry-run").fails(1, "limit of 1000000");
    for line in ["create b", "delete b"] {
        home.run(line).ok();
    }
    home.run("create c").fails(1, "limit of 1000000");
    home.run("create b").ok();
}

#[test]
fn an_import_of_more_than_a_store_can_hold_is_refused_as_it_is_read() {
    let home = Sandbox::default();
    let many = |each: fn(u32) -> String| (0..=1_000_000).map(each).collect::<String>();
    // Each ends in something that is not valid, which the reader must not get as far as.
    home.write("many.csv", format!("name,next\n{}bad,x", many(|place| format!("s{place},1\n"))));
    home.write("many.properties", many(|place| format!("s{place}.CURID=1\n")) + "bad");
    for source in ["csv many.csv", "mycat-file many.properties"] {
        home.run(&format!("import {source} --dry-run")).fails(1, "limit of 1000000");
    }
    let body = format!("{{\"sequences\": [{} bad", many(|_| r#"{"name":"a","next":1},"#.into()));
    assert!(
        home.serve("").call("POST /v1/import", &body).refused(400, "invalid").contains("limit of 1000000")
    );
    home.write("many.xml", format!("<slave_config>{}", "<a/>".repeat(5_000_000)));
    home.run("import kettle many.xml").fails(1, "limit of 5000000");
    std::fs::File::create(home.path("huge")).unwrap().set_len((256 << 20) + 1).unwrap();
    home.run("import csv huge").fails(1, "256 MiB");
}

#[test]
fn a_store_has_ten_thousand_tokens_of_a_hundred_patterns() {
    let home = Sandbox::default();
    let create = |name: &str, patterns| {
        home.database().create_token(&Token::new(name, Role::Issuer, &vec!["*"; patterns])).map(drop)
    };
    assert!(create("a", 101).unwrap_err().message.contains("100 patterns"));
    create("a", 100).unwrap();
    // Made one by one they would take minutes, so they come from a backup.
    let backup: serde_json::Value = serde_json::from_slice(&home.database().backup().unwrap()).unwrap();
    let mut content = backup["content"].clone();
    let token = |place| {
        seqmark_drivers::StoredToken::new(Token::new(&format!("t{place:05}"), Role::Viewer, &[]), "secret")
    };
    (content["identity"], content["tokens"]) =
        ("another".into(), serde_json::json!((2..10_000).map(token).collect::<Vec<_>>()));
    let crc32 = crc32fast::hash(content.to_string().as_bytes());
    home.database()
        .restore(format!(r#"{{"seqmark_backup":1,"crc32":{crc32},"content":{content}}}"#).as_bytes(), Some(1))
        .unwrap();
    create("b", 1).unwrap();
    assert!(create("c", 1).unwrap_err().message.contains("limit of 10000"));
}

#[test]
fn ten_thousand_sequences_get_series_and_those_with_a_warning_come_first() {
    let home = Sandbox::default();
    home.fill(10_001);
    for line in ["create zz --max 2", "next zz -n 2", "next s9999"] {
        home.run(line).ok();
    }
    let metrics = home.serve("").call("GET /metrics", "").text;
    let series: Vec<_> =
        metrics.lines().filter(|line| line.starts_with("seqmark_sequence_used_ratio")).collect();
    assert!(series.len() == 10_000 && series[0].contains("\"zz\"") && series[1].contains("\"s9999\""));
}

#[test]
fn rows_columns_partitions_and_statements_have_their_limits() {
    let home = Sandbox::default();
    let stamp = |input: String| home.pipe(input, "stamp --sequence s --create --output out.csv");
    let rows =
        |mebibytes: usize| format!("a,b\n{}{},1\n", "x,1\n".repeat(200), "x".repeat((mebibytes << 20) - 9));
    stamp(rows(8)).ok();
    stamp(rows(17)).fails(1, "8 MiB");
    stamp((0..=100_000).map(|place| format!("c{place}")).collect::<Vec<_>>().join(",") + "\n")
        .fails(1, "100000");
    let partition = |count| {
        home.pipe(
            "a,b\n1,2\n",
            &format!("stamp --partition-by a --partitions {count} --output {{partition}}.csv"),
        )
    };
    partition(500).ok();
    partition(501).fails(2, "500 partitions");
    home.pipe(format!("SELECT '{}", "x".repeat(129 << 20)), "sql").fails(1, "64 MiB");
}

#[test]
#[cfg(target_os = "linux")]
fn stamps_memory_does_not_grow_with_the_file() {
    use std::io::Write;
    use std::process::Stdio;

    let home = Sandbox::default();
    let mut stamp = home.seqmark("stamp --sequence s --create");
    let mut stamp = seqmark_tests::Running::start(stamp.stdin(Stdio::piped()).stdout(Stdio::null()));
    let (mut input, megabyte) =
        (stamp.0.stdin.take().unwrap(), format!("a,{}\n", "b".repeat(997)).repeat(1_000));
    let [early_kb, late_kb] = [30, 60].map(|megabytes| {
        (0..megabytes).for_each(|_| input.write_all(megabyte.as_bytes()).unwrap());
        let status = std::fs::read_to_string(format!("/proc/{}/status", stamp.0.id())).unwrap();
        status.split_once("VmHWM:").unwrap().1.split_whitespace().next().unwrap().parse::<u64>().unwrap()
    });
    drop(input);
    stamp.finish().ok();
    assert!(late_kb < early_kb + 20_000, "from {early_kb} kB to {late_kb} kB");
}
