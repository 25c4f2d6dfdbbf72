//! After one of its assertions has failed, a process issues nothing more.

use std::panic::{AssertUnwindSafe, catch_unwind};

use seqmark_client::Settings;
use seqmark_core::{Ask, Code, Count, Request, Reserve};
use seqmark_embed::Seqmark;
use seqmark_records::{Lane, Waiter};
use seqmark_server::{Config, Server};
use seqmark_tests::{ADMIN_TOKEN, Ran, Sandbox, name};

/// A halt lasts as long as its process, so the test runs itself in another.
const IS_CHILD: &str = "SEQMARK_TEST_HALTS";

/// Ends a refill on a lane that never began it.
fn break_an_invariant() {
    let mut lane = Lane::default();
    lane.wait(Waiter { name: name("a"), draw: Ask::ONE.into(), actor: "tests".into(), reply: () });
    let refill = lane.refill(|| 0).unwrap();
    assert!(catch_unwind(AssertUnwindSafe(|| Lane::default().finish(refill, &Ok(()), 0))).is_err());
}

#[test]
fn no_way_in_issues_after_a_failed_assertion() {
    let home = Sandbox::default();
    if std::env::var_os(IS_CHILD).is_none() {
        let mut own = home.command(std::env::current_exe().unwrap());
        own.args(["--exact", "halting::no_way_in_issues_after_a_failed_assertion"]).env(IS_CHILD, "1");
        return assert!(Ran::of(&mut own).ok().contains("1 passed"));
    }
    home.run("create a --block-size 100").ok();
    home.run("create b --ledger").ok();
    let config =
        Config { admin_token: Some(ADMIN_TOKEN.into()), ..Config::new("127.0.0.1:0".parse().unwrap()) };
    let server = Server::start(home.database(), config).unwrap();
    let client =
        seqmark_client::connect(server.url(), &Settings::with_token(ADMIN_TOKEN)).unwrap().with_rounds(1);
    let (embedded, store, one) =
        (Seqmark::open(home.store()).unwrap(), home.database(), Request::exactly(name("a"), Count::ONE));
    let draws = || {
        [
            client.next_value(&name("a")).map(drop),
            client.reserve(&one).map(drop),
            seqmark_core::Admin::keyed_number(&client, &name("b"), "key").map(drop),
            embedded.next_value("a").map(drop),
            store.reserve(&one).map(drop),
        ]
        .map(|drawn| drawn.map_err(|error| error.code))
    };
    let is_ready = || ureq::get(format!("{}/readyz", server.url())).call().is_ok();
    assert_eq!((draws(), is_ready()), ([Ok(()); 5], true));

    break_an_invariant();
    // The server and the component both have IDs in memory.
    assert_eq!((draws(), is_ready()), ([Err(Code::Unavailable); 5], false));
    assert_eq!(home.run("next a").ok(), "203");
}
