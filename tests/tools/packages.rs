//! The npm, Python, Go and Java packages. Their own tests are in `tests/hosts`.

use std::fs::{self, File};
use std::process::Command;

use seqmark_tests::*;

/// `node:test` runs the tests of a file that is run, and fails if one does.
fn node_tests(file: &str) {
    let printed = Ran::of(&mut Sandbox::default().node(file)).ok();
    assert!(
        printed.contains("# fail 0\n# cancelled 0\n# skipped 0") && !printed.contains("# pass 0"),
        "{printed}"
    );
}

#[test]
fn in_node() {
    node_tests("node.test.js");
}

#[test]
fn in_bundlers_and_jest() {
    node_tests("bundled.test.js");
}

#[test]
fn in_chromium() {
    node_tests("browser.test.js");
}

#[test]
fn in_workerd() {
    node_tests("workerd.test.js");
}

#[test]
fn in_python() {
    let home = Sandbox::default();
    let pytest = ["-m", "pytest", "-q", "-p", "no:cacheprovider"];
    Ran::of(home.python().args(pytest).arg(in_repository("tests/hosts/python"))).ok();
}

#[test]
fn each_released_program_passes() {
    for release in released::each("program.py").iter().filter(|file| released::is_later(file)) {
        for is_node in [true, false] {
            let home = Sandbox::default();
            let server = home.serve("");
            // The changelog's step for such a program.
            home.run("init --store ids.db").ok();
            let mut program = if is_node {
                // Node looks for packages beside the program.
                let packages = prepared("SEQMARK_TEST_NODE").join("node_modules");
                std::os::unix::fs::symlink(packages, home.path("node_modules")).unwrap();
                home.node(home.write("program.mjs", fs::read(release.with_extension("mjs")).unwrap()))
            } else {
                let mut python = home.python();
                python.arg(release);
                python
            };
            assert_eq!(Ran::of(program.arg(&server.url)).ok(), "passed on a file\npassed on a server");
        }
    }
}

#[test]
fn each_package_and_the_command_share_a_file_under_kill_9() {
    let (home, mut dice) = (Sandbox::default(), fastrand::Rng::with_seed(12));
    for (sequence, size) in [("one", "1"), ("some", "20"), ("auto", "auto")] {
        home.run(&format!("create {sequence} --start 9007199254740993 --block-size {size}")).ok();
        let on_the_file = |mut command: Command| {
            command.arg(home.store()).arg(sequence);
            command
        };
        let mut drawn = Vec::new();
        for _ in 0..2 {
            let mut looping = home.command("sh");
            looping.args(["-c", "for turn in $(seq 200); do \"$0\" next $1 -n 5 || exit; done"]);
            looping.arg(program("seqmark")).arg(sequence);
            let drawers = [
                on_the_file(home.node("draw.js")),
                on_the_file(home.python_on("draw.py")),
                on_the_file(home.command(program("draw-forever"))),
                on_the_file(home.driver("go")),
                on_the_file(home.driver("java")),
                looping,
            ];
            let mut running = drawers.map(|mut command| {
                let out = home.path(&format!("{}.txt", dice.u64(..)));
                (Running::start(command.stdout(File::create(&out).unwrap())), out)
            });
            eventually("each draws", || {
                running.iter().all(|(_, out)| out.metadata().unwrap().len() > 0).then_some(())
            });
            dice.shuffle(&mut running);
            for (mut process, out) in running {
                std::thread::sleep(std::time::Duration::from_millis(dice.u64(..100)));
                assert!(
                    process.0.try_wait().unwrap().is_none_or(|status| status.success()),
                    "one has failed"
                );
                drop(process);
                let printed = std::fs::read_to_string(out).unwrap();
                let lines = printed.split_inclusive('\n').filter_map(|line| line.strip_suffix('\n'));
                drawn.push(lines.map(|line| line.parse().unwrap()).collect());
            }
        }
        assert!(assert_rising_and_unique(drawn)[0] > 1 << 53);
    }
}

#[test]
fn gorm_gets_its_keys() {
    let (home, database) = (Sandbox::default(), Postgres::start(Sandbox::default(), &[]));
    home.run("create orders --start 9007199254740993").ok();
    let stored = Ran::of(home.go("gorm").arg(database.url())).ok();
    assert_eq!(stored, "[{9007199254740993 tea} {9007199254740994 cake}]");
}

#[test]
fn hibernate_gets_its_keys_under_spring_boot() {
    let (home, database) = (Sandbox::default(), Postgres::start(Sandbox::default(), &[]));
    let server = home.serve("");
    server.create(r#"{"name": "orders", "start": 100}"#);
    server.create(r#"{"name": "receipts", "format": "R-{n:3}"}"#);
    let properties = format!(
        "spring.datasource.url=jdbc:postgresql://{}/ids
         spring.datasource.username=seqmark
         spring.datasource.password=s3cret
         spring.jpa.hibernate.ddl-auto=create
         spring.jpa.properties.seqmark.store={}
         spring.jpa.properties.seqmark.token={}",
        database.address(),
        server.url,
        server.issuer("shop")
    );
    home.write("application.properties", properties);
    let printed = Ran::of(home.java("shop.Shop").env_remove("SEQMARK_TOKEN")).ok();
    assert!(printed.contains("\n[100, 102][R-001, R-003]\n"), "{printed}");
    assert!(server.next("orders") > 102);
}

#[test]
fn drizzle_gets_its_keys_with_no_await() {
    let home = Sandbox::default();
    let server = home.serve("");
    home.run("create orders --start 9007199254740993 --block-size 20").ok();
    for store in [home.store().display().to_string(), server.url.clone()] {
        assert_eq!(Ran::of(home.node("drizzle.js").env("SEQMARK_STORE", store)).ok(), "1300");
    }
}
