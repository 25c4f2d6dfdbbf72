//! What the command shows on a terminal.

use seqmark_tests::{Ran, Sandbox, program};

#[test]
fn a_long_stamp_shows_progress_only_on_a_terminal() {
    let home = Sandbox::default();
    // It outlasts the quiet start however fast the machine is.
    let line = r#"(echo a,b; for _ in 1 2 3 4 5 6; do sleep 0.5; echo x,y; done) | "$SEQMARK" stamp --sequence s --create -o out"#;
    let run = |command: &[&str]| {
        let mut shell = home.command(command[0]);
        Ran::of(
            shell
                .args(&command[1..])
                .env("SEQMARK", program("seqmark"))
                .envs([("TERM", "xterm"), ("SHELL", "sh")]),
        )
    };
    assert!(run(&["script", "-qec", line, "/dev/null"]).ok().contains("Copying"));
    let piped = run(&["sh", "-c", line]);
    assert_eq!((piped.err.as_str(), home.read("out").lines().last()), ("", Some("12,x,y")));
}

#[test]
fn an_interrupt_leaves_no_draft() {
    for signal in ["INT", "TERM", "HUP"] {
        let home = Sandbox::default();
        let drafts = || std::fs::read_dir(home.path("")).unwrap().count();
        // Whoever runs the tests may be ignoring the signal.
        let mut stamp = home.command("env");
        stamp.arg("--default-signal").arg(program("seqmark"));
        stamp.args("stamp --partition-by a --partitions 3 --output {partition}.csv".split(' '));
        let mut stamp = seqmark_tests::Running::start(stamp.stdin(std::process::Stdio::piped()));
        let _input = stamp.0.stdin.take();
        seqmark_tests::eventually("it has begun", || (drafts() == 3).then_some(()));
        stamp.signal(signal);
        assert_eq!((stamp.finish().status, drafts()), (Some(130), 0), "{signal}");
    }
}
