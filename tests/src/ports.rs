//! Loopback ports that tests can count on.

use std::net::{Ipv4Addr, TcpListener, UdpSocket};
use std::ops::Range;
use std::sync::Mutex;

/// Below the ports that systems hand out by themselves. One of those could go to another test's
/// server or connection before our server has started, or while it is down.
const PORTS: Range<u16> = 20_000..32_768;

/// A TCP port on loopback that no other test, in this process or another, gets while this one runs.
pub fn free_port() -> u16 {
    // The claim to a port is the UDP port of the same number.
    static CLAIMS: Mutex<Vec<UdpSocket>> = Mutex::new(Vec::new());
    let claim = |port| {
        let claim = UdpSocket::bind((Ipv4Addr::LOCALHOST, port)).ok()?;
        TcpListener::bind((Ipv4Addr::LOCALHOST, port)).ok().map(|_| (port, claim))
    };
    let (port, claim) = { PORTS }.find_map(claim).expect("a free port");
    CLAIMS.lock().expect("no panic").push(claim);
    port
}
