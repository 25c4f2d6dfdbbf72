//! A TCP relay on loopback that can break the connections that go through it.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex, mpsc};
use std::thread;
use std::time::{Duration, Instant};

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
    target: Arc<Mutex<String>>,
}

impl Relay {
    /// Starts relaying, with no faults.
    pub fn to(target: &str) -> Relay {
        Relay::distant(target, Duration::ZERO)
    }

    /// The same, with each reply arriving so much later.
    pub fn distant(target: &str, latency: Duration) -> Relay {
        let socket = TcpListener::bind("127.0.0.1:0").expect("a free port");
        let address = socket.local_addr().expect("an address").to_string();
        let decide: Arc<Mutex<Decide>> = Arc::new(Mutex::new(Box::new(|_| Fault::None)));
        let target = Arc::new(Mutex::new(target.to_owned()));
        let (current, weak) = (target.clone(), Arc::downgrade(&decide));
        thread::spawn(move || {
            for client in socket.incoming().flatten() {
                let Some(decide) = weak.upgrade() else { return };
                let target = current.lock().expect("no panic").clone();
                if let Ok(server) = TcpStream::connect(target) {
                    thread::spawn(move || relay(&client, &server, &decide, latency));
                }
            }
        });
        Relay { address, decide, target }
    }

    /// Sends new connections to another address.
    pub fn retarget(&self, target: &str) {
        *self.target.lock().expect("no panic") = target.into();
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

/// Gives `pass` each piece that is read, until it says to cut.
fn pump(mut from: &TcpStream, mut pass: impl FnMut(&[u8]) -> bool) {
    let mut buffer = [0; 16 * 1024];
    while from.read(&mut buffer).is_ok_and(|length| length > 0 && pass(&buffer[..length])) {}
}

fn relay(mut client: &TcpStream, mut server: &TcpStream, decide: &Mutex<Decide>, latency: Duration) {
    let lose_reply = &AtomicBool::new(false);
    let _ = (client.set_nodelay(true), server.set_nodelay(true));
    let cut = move || drop((client.shutdown(Shutdown::Both), server.shutdown(Shutdown::Both)));
    // On a thread of their own, so that the pieces of a long reply are late together, and not in turn.
    let (send, replies) = mpsc::channel::<(Instant, Vec<u8>)>();
    thread::scope(|scope| {
        scope.spawn(move || {
            pump(server, |piece| {
                !lose_reply.load(SeqCst) && send.send((Instant::now() + latency, piece.into())).is_ok()
            })
        });
        scope.spawn(move || {
            let _ = replies.iter().try_for_each(|(due, piece)| {
                thread::sleep(due.saturating_duration_since(Instant::now()));
                client.write_all(&piece)
            });
            cut();
        });
        pump(client, |piece| {
            let fault = decide.lock().expect("no panic")(piece);
            if let Fault::Delay(time) = fault {
                thread::sleep(time);
            }
            lose_reply.fetch_or(fault == Fault::LoseReply, SeqCst);
            fault != Fault::LoseRequest && (fault == Fault::Hang || server.write_all(piece).is_ok())
        });
        cut();
    });
}
