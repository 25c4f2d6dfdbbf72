//! A TCP relay on loopback that can break the connections that go through it.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

/// What to do with some bytes that a client has sent.
#[derive(Clone, Copy, PartialEq)]
pub enum Fault {
    /// Pass them on.
    None,
    /// Cut the connection instead.
    LoseRequest,
    /// Pass them on, and cut the connection when the reply comes.
    LoseReply,
    /// Swallow them, and leave the connection open.
    Hang,
    /// Pass them on after a while.
    Delay(Duration),
}

type Decide = Box<dyn FnMut(&[u8]) -> Fault + Send>;

/// A relay to one address. It stops accepting when dropped.
pub struct Relay {
    /// Where it listens.
    pub address: String,
    decide: Arc<Mutex<Decide>>,
}

impl Relay {
    /// Starts relaying, with no faults.
    pub fn to(target: &str) -> Relay {
        let socket = TcpListener::bind("127.0.0.1:0").expect("a free port");
        let address = socket.local_addr().expect("an address").to_string();
        let decide: Arc<Mutex<Decide>> = Arc::new(Mutex::new(Box::new(|_| Fault::None)));
        let (target, weak) = (target.to_owned(), Arc::downgrade(&decide));
        thread::spawn(move || {
            for client in socket.incoming().flatten() {
                let Some(decide) = weak.upgrade() else { return };
                if let Ok(server) = TcpStream::connect(&target) {
                    thread::spawn(move || relay(&client, &server, &decide));
                }
            }
        });
        Relay { address, decide }
    }

    /// The port of its address.
    pub fn port(&self) -> u16 {
        self.address.parse::<std::net::SocketAddr>().expect("an address").port()
    }

    /// Sets what happens to each piece that a client sends from now on.
    pub fn inject(&self, decide: impl FnMut(&[u8]) -> Fault + Send + 'static) {
        *self.decide.lock().expect("no panic") = Box::new(decide);
    }
}

fn relay(client: &TcpStream, server: &TcpStream, decide: &Mutex<Decide>) {
    let lose_reply = AtomicBool::new(false);
    // `judge` says whether to pass a piece on, or with `None` to cut.
    let pump = |mut from: &TcpStream, mut to: &TcpStream, judge: &dyn Fn(&[u8]) -> Option<bool>| {
        let _ = to.set_nodelay(true);
        let mut buffer = [0; 16 * 1024];
        while let Ok(length @ 1..) = from.read(&mut buffer) {
            let Some(pass) = judge(&buffer[..length]) else { break };
            if pass && to.write_all(&buffer[..length]).is_err() {
                break;
            }
        }
        let _ = (client.shutdown(Shutdown::Both), server.shutdown(Shutdown::Both));
    };
    thread::scope(|scope| {
        scope.spawn(|| pump(server, client, &|_| (!lose_reply.load(SeqCst)).then_some(true)));
        pump(client, server, &|piece| {
            let fault = decide.lock().ok()?(piece);
            if let Fault::Delay(time) = fault {
                thread::sleep(time);
            }
            lose_reply.fetch_or(fault == Fault::LoseReply, SeqCst);
            (fault != Fault::LoseRequest).then_some(fault != Fault::Hang)
        });
    });
}
