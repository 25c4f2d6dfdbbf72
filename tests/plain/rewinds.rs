//! Reports that the store has gone back. An issuer can make a false one, and an admin must be able to undo it.

use seqmark_api::Operations;
use seqmark_core::{Code, Count, Position, Request, STORE_REPORTED_NAMES_MAX};
use seqmark_tests::{ADMIN_TOKEN, Answer, Ran, Sandbox, Served, name};
use serde_json::json;

fn issuer(home: &Sandbox, token: &str) -> String {
    home.run(&format!("token create {token} --role issuer --pattern *")).ok()
}

fn report(server: &Served, token: &str, sequence: &str, generation: u64, tidemark: i64) -> Answer {
    let body = json!({"need": 1, "seen": {"generation": generation, "tidemark": tidemark}});
    server.call_as(token, &format!("POST /v1/sequences/{sequence}/reserve"), &body.to_string())
}

fn words(text: String) -> String {
    text.split_whitespace().skip(6).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_false_report_names_its_token_and_is_dismissed_with_no_id_lost_or_repeated() {
    let home = Sandbox::default();
    let server = home.serve("");
    let rogue = issuer(&home, "rogue");
    for (sequence, settings) in
        [("up", "--max 9"), ("down", "--step -1"), ("round", "--max 9 --cycle"), ("time", "--kind time")]
    {
        home.run(&format!("create {sequence} --block-size 1 {settings}")).ok();
        for (generation, tidemark) in
            [(0, if sequence == "down" { i64::MIN } else { i64::MAX }), (7, 1), (1 << 32, 1)]
        {
            let before = server.next(sequence);
            report(&server, &rogue, sequence, generation, tidemark).refused(409, "store-rewound");
            home.run(&format!("next {sequence}")).fails(1, "seqmark rewinds");
            assert_eq!(words(home.run("rewinds").ok()), format!("{sequence} refusing {tidemark} rogue"));
            assert_eq!(
                home.run(&format!("advance {sequence} --dismiss-rewind")).ok(),
                "Reports dismissed: 1."
            );
            let after = server.next(sequence);
            assert!(
                after.abs_diff(before) == 1
                    || (sequence == "time" && (1..60_000 << 22).contains(&(after - before)))
            );
        }
    }
    report(&server, &rogue, "up", u64::MAX, 1).refused(400, "invalid");
    home.run("advance up --dismiss-rewind").fails(1, "no such report");
    assert!(home.run("audit up --limit 2").ok().contains("dismiss-rewind"));
}

#[test]
fn a_false_report_does_not_take_a_true_one_with_it() {
    let home = Sandbox::default();
    let server = home.serve("");
    let [honest, rogue] = ["honest", "rogue"].map(|token| issuer(&home, token));
    home.run("create a").ok();
    for (token, tidemark) in [(&rogue, 9_000), (&honest, 500), (&rogue, 9_001), (&rogue, 9_002)] {
        report(&server, token, "a", 0, tidemark).refused(409, "store-rewound");
    }
    assert_eq!(home.run("audit a").ok().matches("  rewound  ").count(), 2, "one entry for each reporter");
    assert!(home.run("advance a --dismiss-rewind").ok().ends_with("still refuse: 2."));
    assert!(home.run("rewinds --dismiss-from rogue").ok().ends_with("still refuse: 1."));
    // A later generation must not hide how far the true report goes.
    report(&server, &rogue, "a", 1, 5).refused(409, "store-rewound");
    home.run("advance a --past 100").fails(1, "through 500");
    home.run("next a").fails(1, "through 500");
    home.run("advance a --past 500").ok();
    assert_eq!((home.run("next a").ok(), words(home.run("rewinds").ok())), ("501".into(), String::new()));
}

#[test]
fn a_dismissal_that_names_a_sequence_and_a_token_takes_only_that_report() {
    let home = Sandbox::default();
    let server = home.serve("");
    let [honest, rogue] = ["honest", "rogue"].map(|token| issuer(&home, token));
    for (token, sequence, tidemark) in [(&honest, "a", 9), (&rogue, "a", 5), (&rogue, "b", 5)] {
        report(&server, token, sequence, 0, tidemark).refused(409, "store-rewound");
    }
    let dismissed = server.call("POST /v1/rewinds/dismiss", r#"{"sequence": "a", "reported_by": "rogue"}"#);
    assert_eq!(dismissed.json(200), json!({"dismissed": 1, "standing": 1}));
    assert_eq!(words(home.run("rewinds").ok()), "a missing 9 honest b missing 5 rogue");
}

#[test]
fn a_generation_that_an_admin_takes_up_leaves_room_to_go_on() {
    let home = Sandbox::default();
    let (server, rogue) = (home.serve(""), issuer(&home, "rogue"));
    home.run("create a --block-size 1").ok();
    report(&server, &rogue, "a", 1 << 32, 5).refused(409, "store-rewound");
    home.run("restart a --at 10 --allow-reuse").ok();
    assert_eq!([(); 3].map(|()| server.next("a")), [10, 11, 12]);
}

#[test]
fn reports_on_unknown_names_are_bounded_and_listed_and_go_together() {
    let home = Sandbox::default();
    let (server, store) = (home.serve(""), home.database());
    let rogue = issuer(&home, "rogue");
    let seen = Some(Position { generation: 0, tidemark: 5 });
    let request = |place| Request { seen, ..Request::exactly(name(&format!("n{place:04}")), Count::ONE) };
    let flood = |transaction: &mut seqmark_drivers::Transaction| {
        let mut codes = (0..STORE_REPORTED_NAMES_MAX).map(|place| {
            seqmark_drivers::Session::reserve(transaction, &request(place), "rogue").unwrap_err().code
        });
        Ok(codes.all(|code| code == Code::StoreRewound))
    };
    assert_eq!(store.store().transact(&[], flood), Ok(true));
    assert!(report(&server, &rogue, "more", 0, 5).refused(409, "store-rewound").contains("limit of 1000"));
    let remotely = |line: &str| {
        Ran::of(home.seqmark(&format!("{line} --store {}", server.url)).env("SEQMARK_TOKEN", ADMIN_TOKEN))
    };
    assert!(words(remotely("rewinds").ok()).starts_with("n0000 missing 5 rogue"));
    assert_eq!((store.rewinds().unwrap().total, server.client().server().unwrap().rewound), (1_000, 1_000));
    assert!(server.call("GET /metrics", "").text.contains("seqmark_sequences_warned 1000"));
    home.run("autocreate on lost").ok();
    report(&server, &issuer(&home, "honest"), "lost", 0, 5).refused(409, "store-rewound");
    home.run("next lost").fails(1, "through 5");
    home.run("advance lost --past 5").ok();
    server.call("POST /v1/rewinds/dismiss", "{}").refused(400, "invalid");
    assert_eq!(remotely("rewinds --dismiss-from ROGUE").ok(), "Reports dismissed: 1000.");
    assert_eq!(
        (server.client().rewinds().unwrap().total, home.run("next n0001 --create").ok()),
        (0, "1".into())
    );
    assert!(report(&server, &rogue, "more", 0, 5).refused(409, "store-rewound").contains("seqmark recover"));
}
