//! The MySQL protocol, for SQL that asks for IDs.

mod login;
mod prepared;
mod reply;
mod session;
mod spelling;
mod variables;
mod wire;

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use mysql_common::constants::Command;
use seqmark_core::Code;
use seqmark_formats::sql::{Query, parse_queries};
use tokio::io::AsyncReadExt;
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;

use self::login::Greeting;
use self::prepared::Prepared;
use self::reply::{Failure, Rows};
use self::session::Session;
use self::wire::{Stream, Wire};
use crate::listener::{READ_TIMEOUT, Stopping};
use crate::state::State;

/// How long a connection may idle. It is MySQL's default, which pools expect.
const IDLE_TIMEOUT: Duration = Duration::from_secs(8 * 3_600);

pub(crate) struct Door {
    state: Arc<State>,
    tls: Option<TlsAcceptor>,
    connections: AtomicU32,
}

impl Door {
    pub fn new(state: Arc<State>, tls: Option<TlsAcceptor>) -> Door {
        Door { state, tls, connections: AtomicU32::new(1) }
    }

    pub async fn serve(self: Arc<Self>, stream: TcpStream, stopping: Stopping) {
        if let Err(error) = self.greet(Wire::new(stream), stopping).await {
            tracing::debug!(%error, "a MySQL connection failed");
        }
    }

    async fn greet(&self, mut wire: Wire<TcpStream>, mut stopping: Stopping) -> io::Result<()> {
        let greeting = Greeting::new(self.connections.fetch_add(1, Relaxed))?;
        greeting.send(&mut wire, self.tls.is_some());
        let mut packet = Vec::new();
        tokio::select! {
            received = timeout(READ_TIMEOUT, wire.receive(&mut packet)) => received??,
            () = stopping.wait() => return Ok(()),
        }
        let Some(tls) = self.tls.as_ref().filter(|_| login::asks_for_tls(&packet)) else {
            return self.converse(wire, &greeting, packet, stopping).await;
        };
        // The start of the TLS handshake may have been read already.
        let (stream, unread, codec) = wire.into_parts();
        let (reader, writer) = stream.into_split();
        let stream =
            timeout(READ_TIMEOUT, tls.accept(tokio::io::join(io::Cursor::new(unread).chain(reader), writer)))
                .await??;
        let mut wire = Wire::resume(stream, codec);
        timeout(READ_TIMEOUT, wire.receive(&mut packet)).await??;
        self.converse(wire, &greeting, packet, stopping).await
    }

    async fn converse(
        &self,
        mut wire: Wire<impl Stream>,
        greeting: &Greeting,
        mut packet: Vec<u8>,
        mut stopping: Stopping,
    ) -> io::Result<()> {
        let mut session = timeout(READ_TIMEOUT, greeting.admit(&self.state, &mut wire, &packet)).await??;
        let mut prepared = Prepared::default();
        let mut stop = std::pin::pin!(stopping.wait());
        loop {
            wire.flush().await?;
            wire.begin_command();
            tokio::select! {
                biased;
                () = &mut stop => return Ok(()),
                received = timeout(IDLE_TIMEOUT, wire.receive(&mut packet)) => received??,
            }
            let Some((&command, body)) = packet.split_first() else { return Ok(()) };
            let is = |wanted: Command| command == wanted as u8;
            let Some(caller) = self.state.access.with_hash(&session.token) else {
                return wire.refuse(Failure::login("the token was revoked")).await;
            };
            let statements = match () {
                () if is(Command::COM_QUERY) => {
                    parse_queries(body).map(|statements| (statements, Rows::Text))
                }
                () if is(Command::COM_STMT_EXECUTE) => {
                    prepared.bind(body).map(|statements| (statements, Rows::Binary))
                }
                () if is(Command::COM_QUIT) => return Ok(()),
                () if is(Command::COM_CHANGE_USER) => {
                    session =
                        timeout(READ_TIMEOUT, greeting.change_user(&self.state, &mut wire, body)).await??;
                    prepared = Prepared::default();
                    continue;
                }
                () => {
                    housekeep(command, body, &mut wire, &mut session, &mut prepared);
                    continue;
                }
            };
            let (statements, rows): (Vec<Query>, _) = match statements {
                Ok(parsed) => parsed,
                Err(error) => {
                    wire.fail(&Failure::unanswerable(error));
                    continue;
                }
            };
            for (place, statement) in statements.iter().enumerate() {
                match session.run(&self.state, &caller, statement).await {
                    Ok(table) => {
                        wire.answer(table.as_ref(), rows, session.status(place + 1 < statements.len()))
                    }
                    Err(error) => {
                        wire.fail(&error.into());
                        break;
                    }
                }
                wire.flush_if_full().await?;
            }
        }
    }
}

/// Answers a command that draws nothing.
fn housekeep(
    command: u8,
    body: &[u8],
    wire: &mut Wire<impl Stream>,
    session: &mut Session,
    prepared: &mut Prepared,
) {
    let is = |wanted: Command| command == wanted as u8;
    match () {
        () if is(Command::COM_PING) || is(Command::COM_STMT_RESET) => {}
        () if is(Command::COM_INIT_DB) => {
            if let Err(error) = session.choose_database(body) {
                return wire.fail(&error.into());
            }
        }
        () if is(Command::COM_RESET_CONNECTION) => {
            session.reset();
            *prepared = Prepared::default();
        }
        () if is(Command::COM_SET_OPTION) || is(Command::COM_FIELD_LIST) => {
            return wire.end_of_list(session.status(false));
        }
        () if is(Command::COM_STMT_PREPARE) => return prepared.prepare(body, wire, session.status(false)),
        // These two get no reply.
        () if is(Command::COM_STMT_CLOSE) => return prepared.close(body),
        () if is(Command::COM_STMT_SEND_LONG_DATA) => return,
        () => {
            return wire.fail(&Failure::unanswerable(
                Code::Other.error(format!("Seqmark only issues IDs, and has no command {command}")),
            ));
        }
    }
    wire.answer(None, Rows::Text, session.status(false));
}
