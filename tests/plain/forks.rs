//! `seqmark-embed` in a process that forks.

use seqmark_tests::{ADMIN_TOKEN, Ran, Sandbox, assert_rising_and_unique, program};

#[test]
fn a_child_fails_from_its_first_id_and_leaves_its_parent_unharmed() {
    let home = Sandbox::default();
    let server = home.serve("");
    ["create a", "create b"].into_iter().for_each(|line| drop(home.run(line).ok()));
    for (store, can_open_again) in [("seqmark.db", false), (&server.url, true)] {
        let mut forking = home.command(program("fork-and-draw"));
        let printed = Ran::of(forking.args([store, "seqmark.db"]).env("SEQMARK_TOKEN", ADMIN_TOKEN)).ok();
        let lines: Vec<_> = printed.lines().map(|line| line.split_once(": ").unwrap().1).collect();
        let [child @ .., anew, handle, value, block, direct, last] = &lines[..] else { panic!("{printed}") };
        assert!(
            child.len() == 4 && child.iter().all(|line| line.contains("before the process forked")),
            "{printed}"
        );
        assert_eq!(anew.contains("SQLite cannot lock it here"), !can_open_again, "{printed}");
        assert!(direct.parse::<i64>().is_ok(), "{printed}");
        let parent = [handle, value, block, last].map(|id| id.parse().unwrap());
        assert_rising_and_unique([parent.into(), anew.parse().into_iter().collect()]);
    }
}
