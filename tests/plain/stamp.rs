//! `seqmark stamp`.

use std::fs;

use seqmark_tests::{Ran, Sandbox};

/// What stamping gives with a new sequence, and which ID is next afterwards.
fn stamped(input: impl AsRef<[u8]>, options: &str) -> (String, i64) {
    let home = Sandbox::default();
    let ran = home.pipe(input, &format!("stamp --sequence s --create {options}"));
    assert_eq!(ran.status, Some(0), "{ran:?}");
    (ran.out, next_of(&home))
}

fn next_of(home: &Sandbox) -> i64 {
    let described = seqmark_core::Admin::describe(&home.database(), &seqmark_tests::name("s"));
    described.map_or(1, |sequence| sequence.next.unwrap())
}

fn files(home: &Sandbox) -> Vec<String> {
    let names =
        fs::read_dir(home.path("")).unwrap().map(|file| file.unwrap().file_name().into_string().unwrap());
    let mut names: Vec<_> = names.filter(|name| !name.starts_with("seqmark.db")).collect();
    names.sort();
    names
}

#[test]
fn each_row_gets_an_id_and_all_else_is_kept_as_it_was_saved() {
    for (input, expected) in [
        ("a,b\nx,1\ny,2\n", "id,a,b\n1,x,1\n2,y,2\n"),
        ("a\tb\nx\t5\" nail\ny\t2", "id\ta\tb\n1\tx\t5\" nail\n2\ty\t2"),
        ("\u{FEFF}a;b\r\nx;1,5\r\n\r\n;\r\ny;2,5\r\n", "\u{FEFF}id;a;b\r\n1;x;1,5\r\n\r\n;\r\n2;y;2,5\r\n"),
        ("a,b\n\"x\n\"\"y\"\"\", 007 \n\"\",=1\n", "id,a,b\n1,\"x\n\"\"y\"\"\", 007 \n2,\"\",=1\n"),
        ("Orders of May\n\na,b\nx,1\ny,2\n", "Orders of May\n\nid,a,b\n1,x,1\n2,y,2\n"),
        ("a,b\rx,1\ry,2\r", "id,a,b\r1,x,1\r2,y,2\r"),
        ("a, ID \nx,\ny,\"\"\n", "a, ID \nx,1\ny,2\n"),
        ("a|b\nx|1\ny|2\n", "id|a|b\n1|x|1\n2|y|2\n"),
        ("name\nx\ny\n", "id,name\n1,x\n2,y\n"),
        ("{\"a\": 1.0}\n\n {}\r\n", "{\"id\":1,\"a\": 1.0}\n\n {\"id\":2}\r\n"),
        ("{\"a\":{\"id\":9},\"Id\":null}\n{\"a\":2}", "{\"a\":{\"id\":9},\"Id\":1}\n{\"id\":2,\"a\":2}"),
    ] {
        assert_eq!(stamped(input, ""), (expected.into(), 3), "{input:?}");
    }
}

#[test]
fn options_choose_the_column_and_what_is_drawn() {
    for (options, input, expected, next) in [
        ("--once --column run", "a\nx\ny\n", "run,a\n1,x\n1,y\n", 2),
        ("--delimiter ;", "a,b;c\n1,2;3\n", "id;a,b;c\n1;1,2;3\n", 2),
        ("--format csv", "{a},b\nx,y\n", "id,{a},b\n1,x,y\n", 2),
        ("--format tsv", "a,b\tc\n1,2\t3\n", "id\ta,b\tc\n1\t1,2\t3\n", 2),
        ("--format jsonl", "{\"a\":1}\n", "{\"id\":1,\"a\":1}\n", 2),
        ("--no-header", "7,8\n9,10\n", "1,7,8\n2,9,10\n", 3),
        ("--no-header", "a,\nb,\nc,x\nd,y\n", "1,a,\n2,b,\n3,c,x\n4,d,y\n", 5),
        ("--quotes no", "a\tb\nx\t\"1\ny\t2\"\n", "id\ta\tb\n1\tx\t\"1\n2\ty\t2\"\n", 3),
        ("--quotes yes", "a\tb\nx\t\"1\ny\t2\"\n", "id\ta\tb\n1\tx\t\"1\ny\t2\"\n", 2),
        ("--as-text --column a\"b", "{}\n", "{\"a\\\"b\":\"1\"}\n", 2),
        ("--column a,b", "x,y\n1,2\n", "\"a,b\",x,y\n1,1,2\n", 2),
        ("--header-line 2", "From,May\na,b\nx,y\n", "From,May\nid,a,b\n1,x,y\n", 2),
        ("--only-missing", "id,a\n-4,x\n,y\n", "id,a\n-4,x\n1,y\n", 2),
        ("--once", "a,b\n", "id,a,b\n", 1),
    ] {
        assert_eq!(stamped(input, options), (expected.into(), next), "{options}");
    }
}

#[test]
fn a_row_that_may_be_something_else_is_named() {
    let home = Sandbox::default();
    home.run("create s").ok();
    for (input, note) in [
        ("a,b\nx,1\ny,2\nz,3\n", ""),
        ("Title\na,b\nx,1\n", "Line 2 is taken for the header, and what is above it for a title."),
        ("a,b\nx,1\nTotal,1\n\n", "Line 3 is taken for data, though it looks like a row of totals."),
    ] {
        let said = home.pipe(input, "stamp --sequence s").err;
        assert!(said.contains(note) && said.lines().count() == usize::from(!note.is_empty()), "{said}");
    }
}

#[test]
fn a_file_of_many_chunks_leaves_no_gap_whatever_the_block_size() {
    const ROWS: usize = 300_000;
    let home = Sandbox::default();
    home.run("create s --block-size 1000000").ok();
    let row = |row: usize| format!("\"two\r\nlines {row}\",and a little padding\r\n");
    home.write("in.csv", format!("a,b\r\n{}", (1..=ROWS).map(row).collect::<String>()));
    home.run("stamp in.csv --sequence s --output out.csv").ok();
    let expected: String = (1..=ROWS).map(|id| format!("{id},{}", row(id))).collect();
    assert!(home.read("out.csv") == format!("id,a,b\r\n{expected}"));
    assert_eq!(next_of(&home), 300_001);
}

#[test]
fn three_new_rows_in_a_million_use_three_ids_once_the_sequence_is_past_the_others() {
    let home = Sandbox::default();
    let file = |new: [&str; 3]| {
        let old = |ids: std::ops::Range<u32>| ids.map(|id| format!("x,{id}\n")).collect::<String>();
        format!(
            "a,id\ny,{}\n{}y,{}\n{}y,{}\n",
            new[0],
            old(1..500_000),
            new[1],
            old(500_000..1_000_000),
            new[2]
        )
    };
    home.write("in.csv", file([""; 3]));
    home.run("stamp in.csv --sequence s --create --only-missing").fails(
        1,
        "line 1000002 has the ID 999999, which \"s\" could still issue; first run: seqmark advance s --past 999999",
    );
    assert_eq!(next_of(&home), 1);
    home.run("advance s --past 999999").ok();
    let ran = home.pipe(file([""; 3]), "stamp --sequence s --only-missing");
    assert!(ran.out == file(["1000000", "1000001", "1000002"]), "{}", ran.err);
    assert_eq!(next_of(&home), 1_000_003);
}

#[test]
fn a_bad_file_gets_its_line_and_cause_and_leaves_the_old_output() {
    let home = Sandbox::default();
    home.run("create s").ok();
    home.write("out.csv", "old");
    for (input, options, cause) in [
        (&b"a,id\n\"x\ny\",\nz\n"[..], "", "line 4: it has 1 cell, and line 1 has 2"),
        (b"a,b\nx,1\ny,2,3\n", "", "line 3: it has 3 cells"),
        (b"a,b\nx,1\ny,\"2\n", "", "line 3: a quote is never closed"),
        (b"id,b\n5,x\n", "", "line 2: it has a value for \"id\" already"),
        (b"id,b\n1.2E+15,x\n", "--only-missing", "line 2: its ID"),
        (b"Id,ID\n,\n", "", "several columns"),
        (b"1,2\n3,4\n", "", "--no-header"),
        (b"a,b;c\n1,2;3\n", "", "--delimiter"),
        (b"{}\n[1]\n", "", "line 2: JSON Lines has one whole object"),
        (b"[{\"a\": 1}]", "", "JSON array"),
        (b"\xFF\xFEa\0,\0b\0", "", "UTF-16"),
        (b"1001,Ada,2024-01-01\n1002,Bo,2024-01-02\n", "", "line 1: it starts with a number"),
        (
            b"a\tb\nx\t\"1\ny\t2\"\n",
            "",
            "line 2: what is between two quotes could be one cell or several rows",
        ),
        (b"order_id,b\n1,x\n,y\n", "--only-missing", "no column \"id\" to fill"),
        (b"# note\n{\"a\":1}\n", "", "line 1: JSON Lines has one whole object"),
        (b"a,b\nx,y\n", "--format jsonl", "line 1: JSON Lines has one whole object"),
        (b"BZh91AY&SY", "", "compressed"),
        (b"PK\x03\x04", "", "workbook"),
    ] {
        home.write("in.csv", input);
        home.run(&format!("stamp in.csv --sequence s -o out.csv {options}")).fails(1, cause);
    }
    assert_eq!((home.read("out.csv"), next_of(&home)), ("old".into(), 1));
    assert_eq!(files(&home), ["in.csv", "out.csv"]);
}

#[test]
fn a_failure_late_in_a_run_leaves_no_output() {
    let home = Sandbox::default();
    home.run("create s --max 200000").ok();
    home.write("in.csv", format!("a,b\n{}", "x,1\n".repeat(300_000)));
    home.run("stamp in.csv --sequence s -o {partition}.csv --partition-by id --partitions 2")
        .fails(1, "exhausted");
    assert_eq!(files(&home), ["in.csv"]);
}

#[test]
fn an_input_is_never_written_to() {
    let home = Sandbox::default();
    let input = home.write("p0.csv", "a,b\n1,2\n");
    fs::hard_link(&input, home.path("link.csv")).unwrap();
    for options in ["-o p0.csv", "-o link.csv", "-o p{partition}.csv --partition-by a --partitions 2"] {
        home.run(&format!("stamp p0.csv --sequence s --create {options}")).fails(1, "is an input too");
    }
    let appending = fs::File::options().append(true).open(&input).unwrap();
    Ran::of(home.seqmark("stamp p0.csv --sequence s --create").stdout(appending))
        .fails(1, "both an input and stdout");
    assert_eq!(home.read("p0.csv"), "a,b\n1,2\n");
}

#[test]
fn a_store_is_never_written_over() {
    let home = Sandbox::default();
    home.run("next s --create -n 5").ok();
    home.write("in.csv", "a,b\nx,y\n");
    home.run("stamp in.csv --sequence s -o seqmark.db").fails(1, "is a database");
    assert_eq!(next_of(&home), 6);
}

#[test]
fn rows_go_where_kettle_would_send_them() {
    for (key, key_type, of_3, of_5) in [
        ("abc", "", 0, 4),
        ("customer-42", "", 1, 0),
        ("polygenelubricants", "", 2, 3),
        ("中文", "", 2, 4),
        ("-7", "", 1, 2),
        ("-9223372036854775808", "", 2, 3),
        ("7", "--key-type text", 1, 0),
        ("", "--key-type integer", 1, 1),
        ("", "--key-type text", 2, 3),
    ] {
        for (count, expected) in [(3, of_3), (5, of_5)] {
            let (home, input) = (Sandbox::default(), format!("a,Key\nx,{key}\n"));
            home.pipe(
                &input,
                &format!("stamp --partition-by key --partitions {count} -o {{partition}} {key_type}"),
            )
            .ok();
            let parts: Vec<_> = (0..count).map(|part| home.read(&part.to_string())).collect();
            let wanted: Vec<_> =
                (0..count).map(|part| if part == expected { &input } else { "a,Key\n" }).collect();
            assert_eq!(parts, wanted);
            assert!(!home.store().exists());
        }
    }
}

#[test]
fn an_empty_key_is_of_the_other_keys_type_and_a_blank_row_goes_nowhere() {
    for (key, expected) in [("abc", ["y,abc\n", "", "x,\nz,\n"]), ("3", ["y,3\n", "x,\nz,\n", ""])] {
        let home = Sandbox::default();
        let input = format!("a,key\nx,\n\ny,{key}\n,\nz,\n");
        home.pipe(input, "stamp --partition-by key --partitions 3 -o {partition}").ok();
        assert_eq!(
            ["0", "1", "2"].map(|part| home.read(part)),
            expected.map(|rows| format!("a,key\n{rows}"))
        );
    }
}

#[test]
fn stamped_partitions_are_repartitioned_into_named_ones() {
    let home = Sandbox::default();
    let stamp = "stamp --sequence s --create --partition-by id --partitions 3 -o p{partition}.csv";
    home.pipe("v\na\nb\nc\nd\ne", stamp).ok();
    assert_eq!(home.read("p2.csv"), "id,v\n2,b\n5,e\n");
    home.run("stamp p0.csv p1.csv p2.csv --partition-by ID --partitions even,odd -o {partition}.csv").ok();
    assert_eq!([home.read("even.csv"), home.read("odd.csv")], ["id,v\n4,d\n2,b\n", "id,v\n3,c\n1,a\n5,e\n"]);
    let fewer = home.run("stamp even.csv odd.csv --partition-by id --partitions 2 -o p{partition}.csv");
    assert!(fewer.err.contains("p2.csv is left from a run with more partitions"), "{fewer:?}");
    home.write("other.csv", "id,w\n1,a\n");
    let again = |more: &str| home.run(&format!("stamp p0.csv -o x{{partition}} {more}"));
    again("other.csv --partition-by id --partitions 2")
        .fails(1, "other.csv: its columns are not those of the first");
    again("--partition-by nope --partitions 2").fails(1, "the columns are id, v");
    again("--partition-by id --partitions 0").fails(2, "from 1 to 500");
    again("--partition-by id --partitions a,../b").fails(2, "cannot be part of a file's name");
}

#[test]
fn a_new_id_routes_its_row_as_it_does_when_it_is_read_back() {
    // As text, 11 hashes to 1568 and goes to the even partition.
    for (stamping, typing, even) in [
        ("", "", "12"),
        ("--as-text", "", "\"11\""),
        ("", "--key-type text", "11"),
        ("--as-text", "--key-type integer", "\"12\""),
    ] {
        let (home, routing) = (Sandbox::default(), format!("--partition-by id --partitions 2 {typing}"));
        home.run("create s --start 11").ok();
        home.pipe("{}\n{}\n", &format!("stamp --sequence s {stamping} {routing} -o new{{partition}}")).ok();
        home.run(&format!("stamp new0 new1 {routing} -o again{{partition}}")).ok();
        let expected = format!("{{\"id\":{even}}}\n");
        assert_eq!([home.read("new0"), home.read("again0")], [&*expected; 2], "{stamping} {typing}");
    }
}

#[test]
fn text_in_another_encoding_is_kept_but_cannot_be_a_key() {
    let home = Sandbox::default();
    home.pipe(b"a,b\n\xE9,1\n", "stamp --sequence s --create --output out.csv").ok();
    assert_eq!(fs::read(home.path("out.csv")).unwrap(), b"id,a,b\n1,\xE9,1\n");
    home.run("stamp out.csv --partition-by a --partitions 2 --output {partition}.csv").fails(1, "UTF-8");
}
