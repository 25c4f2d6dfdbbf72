//! A relay that shows the status flags of a MySQL server's replies, which drivers keep to themselves.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

/// It carries one connection, which has no TLS.
pub struct Tap {
    /// Where it listens, on loopback.
    pub port: u16,
    reply: Arc<Mutex<Vec<u8>>>,
}

fn carry(mut from: TcpStream, mut to: TcpStream, note: impl Fn(&[u8])) {
    let mut buffer = [0; 1 << 14];
    while let Ok(length @ 1..) = from.read(&mut buffer) {
        note(&buffer[..length]);
        if to.write_all(&buffer[..length]).is_err() {
            break;
        }
    }
    // The other end may have gone first.
    let _ = to.shutdown(std::net::Shutdown::Both);
}

impl Tap {
    /// Leads to a loopback port.
    pub fn to(port: u16) -> Tap {
        let listener = TcpListener::bind("127.0.0.1:0").expect("a free port");
        let tap = Tap { port: listener.local_addr().expect("an address").port(), reply: Arc::default() };
        let (begun, growing) = (tap.reply.clone(), tap.reply.clone());
        std::thread::spawn(move || {
            let ends = [
                listener.accept().expect("a client").0,
                TcpStream::connect(("127.0.0.1", port)).expect("a server"),
            ];
            let [client, server] = ends
                .each_ref()
                .map(|end| end.set_nodelay(true).and_then(|()| end.try_clone()).expect("a socket"));
            std::thread::spawn(move || carry(client, server, |_| begun.lock().expect("no panic").clear()));
            let [client, server] = ends;
            carry(server, client, |piece| growing.lock().expect("no panic").extend(piece));
        });
        tap
    }

    /// Those of the last reply, unless that was an error.
    pub fn status(&self) -> Option<u16> {
        let reply = self.reply.lock().expect("no panic");
        let (mut rest, mut last) = (&reply[..], &[][..]);
        while let [a, b, c, _, after @ ..] = rest {
            (last, rest) = after.split_at(u32::from_le_bytes([*a, *b, *c, 0]) as usize);
        }
        let past_number =
            |at: usize| at + [3, 4, 9].get(usize::from(last[at]).wrapping_sub(0xFC)).unwrap_or(&1);
        let at = match last {
            [0xFF, ..] => return None,
            [0xFE, _, _, _, _] => 3,
            _ => past_number(past_number(1)),
        };
        Some(u16::from_le_bytes([last[at], last[at + 1]]))
    }
}
