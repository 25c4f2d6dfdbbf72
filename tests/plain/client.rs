//! Retries and failing over.

use std::time::Duration;

use seqmark_client::{Client, Settings};
use seqmark_core::*;
use seqmark_tests::{ADMIN_TOKEN, Fault, Relay, Sandbox, name};

fn client_of(relays: &[&Relay]) -> Client {
    let urls: Vec<_> = relays.iter().map(|relay| format!("http://{}/", relay.address)).collect();
    let mut settings = Settings::with_token(ADMIN_TOKEN);
    settings.timeout = Duration::from_secs(3);
    seqmark_client::connect(&urls.join(", "), &settings).unwrap()
}

/// Applies a fault to the next request alone.
fn once(relay: &Relay, fault: Fault) {
    let mut fault = Some(fault);
    relay.inject(move |_| fault.take().unwrap_or(Fault::None));
}

#[test]
fn ids_rise_when_a_client_moves_from_one_server_to_another_and_back() {
    let home = Sandbox::default();
    let servers = [home.serve(""), home.serve("")];
    servers[0].create(r#"{"name": "orders", "block_size": 100}"#);
    let [a, b] = servers.each_ref().map(|server| Relay::to(server.address()));
    let client = client_of(&[&a, &b]);
    let next = || client.next_value(&name("orders")).unwrap();
    assert_eq!([next(), next()], [1, 2]);
    once(&a, Fault::Hang);
    assert_eq!([next(), next()], [101, 102]);
    once(&b, Fault::LoseRequest);
    assert_eq!([next(), next()], [201, 202]);
}

#[test]
fn a_server_with_another_store_is_refused_and_left_untouched() {
    let homes = [Sandbox::default(), Sandbox::default()];
    let servers = homes.each_ref().map(|home| home.serve(""));
    servers.iter().for_each(|server| drop(server.create(r#"{"name": "orders"}"#)));
    let [a, b] = servers.each_ref().map(|server| Relay::to(server.address()));
    let client = client_of(&[&a, &b]).with_rounds(1);
    assert_eq!(client.next_value(&name("orders")), Ok(1));
    a.inject(|_| Fault::LoseRequest);
    assert!(client.next_value(&name("orders")).unwrap_err().message.contains("another store"));
    assert_eq!(servers[1].next("orders"), 1);
}

#[test]
fn a_lost_reply_to_a_reservation_is_a_gap_and_to_a_change_is_an_error() {
    let home = Sandbox::default();
    let server = home.serve("");
    server.create(r#"{"name": "orders"}"#);
    let relay = Relay::to(server.address());
    let client = client_of(&[&relay]);
    once(&relay, Fault::LoseReply);
    assert_eq!(
        client.reserve(&Request::exactly(name("orders"), Count::nearest(10))).unwrap().block.first(),
        11
    );
    once(&relay, Fault::LoseReply);
    let error = client.change(&name("orders"), &Change::Restart { at: None, allow_reuse: true }).unwrap_err();
    assert!(error.code == Code::Unavailable && error.message.contains("may have been made"), "{error}");
    assert_eq!(client.describe(&name("orders")).unwrap().version, 2, "it was sent once");
}

#[test]
fn a_change_moves_on_from_a_server_that_it_never_reached() {
    let home = Sandbox::default();
    let (dead, server) = (home.serve("").url, home.serve(""));
    let client =
        seqmark_client::connect(&format!("{dead},{}", server.url), &Settings::with_token(ADMIN_TOKEN))
            .unwrap();
    assert_eq!(
        client.change(&name("a"), &Change::Create(Options::default())).unwrap().sequence.next,
        Some(1)
    );
}

#[test]
fn a_change_moves_on_from_a_server_whose_name_does_not_resolve() {
    let home = Sandbox::default();
    let server = home.serve("");
    // No label can be this long, so no name server is asked.
    let urls = format!("http://{}.invalid,{}", "x".repeat(70), server.url);
    let client = seqmark_client::connect(&urls, &Settings::with_token(ADMIN_TOKEN)).unwrap();
    client.change(&name("orders"), &Change::Create(Options::default())).unwrap();
    assert_eq!(server.next("orders"), 1);
}
