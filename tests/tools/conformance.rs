//! What all five packages do alike.

use std::fs::{self, File};
use std::process::Command;

use seqmark_tests::*;

const STEPS: &str = include_str!("../hosts/conformance.txt");

/// Takes steps that are written as in that file, where `*` is any answer but an error.
#[track_caller]
fn follow(home: &Sandbox, driver: &mut Command, text: &str) -> Ran {
    let lines = text.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    let steps: Vec<_> = lines.map(|line| line.split_once(" -> ").unwrap()).collect();
    let input: String = steps.iter().flat_map(|(step, _)| [step.trim(), "\n"]).collect();
    let ran = Ran::of(driver.stdin(File::open(home.write("steps", input)).unwrap()));
    assert!(ran.status == Some(0) && ran.out.lines().count() == steps.len(), "{ran:#?}");
    for ((step, expected), answer) in steps.iter().zip(ran.out.lines()) {
        let is_right = answer == *expected || (*expected == "*" && !answer.starts_with("error"));
        assert!(is_right, "{} gave {answer}, and not {expected}: {}", step.trim(), ran.err);
    }
    ran
}

fn on_each_store(package: &str) {
    let home = Sandbox::default();
    follow(&home, home.driver(package).arg("forgetful"), STEPS);
    assert!(!home.store().exists() && !home.witness().join("witness.db").exists());
    home.run("init --store ids.db").ok();
    follow(&home, home.driver(package).arg("ids.db"), STEPS);
    assert_eq!(home.run("next blocks --store ids.db").ok(), "16");
    let server = home.serve("");
    let first_is_down = format!("http://127.0.0.1:{},{}", free_port(), server.url);
    follow(&home, home.driver(package).arg(first_is_down), STEPS);
    assert_eq!(server.next("blocks"), 16);
}

fn each_failure_has_its_code(package: &str) {
    let home = Sandbox::default();
    let server = home.serve("");
    server.create(r#"{"name": "a"}"#);
    let mut wrong = home.driver(package);
    let refused =
        follow(&home, wrong.arg(&server.url).env("SEQMARK_TOKEN", "not-it"), "next a -> error denied");
    assert!(!refused.err.contains("not-it"), "{refused:?}");
    let mut issuer = home.driver(package);
    issuer.arg(&server.url).env("SEQMARK_TOKEN", server.issuer("shop"));
    follow(&home, &mut issuer, "ensure a -> a 1 1 1\nnext a -> 1\nadvance a 9999 -> error denied");
    let down = format!("http://127.0.0.1:{}", free_port());
    follow(&home, home.driver(package).arg(down), "next a -> error unavailable");
    follow(&home, home.driver(package).arg("missing.db"), "next a -> error not-found");
    assert!(!home.path("missing.db").exists());
}

fn it_checks_a_servers_certificate(package: &str) {
    let home = Sandbox::default();
    home.run("create a").ok();
    let server = home.serve(&home.certificate());
    follow(&home, home.driver(package).arg(&server.url), "next a -> error unavailable");
    let trusting = ["SEQMARK_CA_CERT", "NODE_EXTRA_CA_CERTS"].map(|variable| (variable, "cert.pem"));
    follow(&home, home.driver(package).arg(&server.url).envs(trusting), "next a -> 1");
}

/// Only the package has drawn since the file was saved, so only what it told the witness shows the rewind.
fn it_keeps_the_witness(package: &str) {
    let home = Sandbox::default();
    let draw = |steps| follow(&home, home.driver(package).arg(home.store()), steps);
    home.run("create a --block-size 1").ok();
    let saved = fs::read(home.store()).unwrap();
    draw("next a -> 1\nnext a -> 2");
    fs::write(home.store(), saved).unwrap();
    draw("next a -> error store-rewound");
    home.run("recover").ok();
    let after: i64 = draw("next a -> *").ok().parse().unwrap();
    assert!(after > 2, "{after}");
    fs::copy(home.store(), home.path("copy.db")).unwrap();
    follow(&home, home.driver(package).arg("copy.db"), "next a -> error store-rewound");
}

macro_rules! packages {
    ($($package:ident)*) => {$(
        mod $package {
            #[test]
            fn on_each_store() {
                super::on_each_store(stringify!($package));
            }

            #[test]
            fn each_failure_has_its_code() {
                super::each_failure_has_its_code(stringify!($package));
            }

            #[test]
            fn it_checks_a_servers_certificate() {
                super::it_checks_a_servers_certificate(stringify!($package));
            }

            #[test]
            fn it_keeps_the_witness() {
                super::it_keeps_the_witness(stringify!($package));
            }
        }
    )*};
}

packages!(rust node node_without_await python go java);

#[test]
fn go_has_no_race_and_keeps_to_a_deadline() {
    let home = Sandbox::default();
    let server = home.serve("");
    follow(&home, home.go("race").arg(&server.url), STEPS);
    let on_a_file = "crowd small 500 -> 2000\ncrowd busy 10000 -> 40000";
    follow(&home, home.go("race").arg(home.store()), on_a_file);
    server.process.signal("STOP");
    follow(&home, home.go("driver").arg(&server.url), "hurry small -> true");
}
