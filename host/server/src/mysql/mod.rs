//! The MySQL protocol, for SQL that asks for IDs, or that is on its way to a database.

mod client;
mod failure;
mod forward;
mod login;
mod packets;
mod prepared;
mod reply;
mod session;
mod spelling;
mod variables;

use std::io;
use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use mysql_common::constants::Command;
use seqmark_core::Code;
use seqmark_formats::sql::{Query, parse_queries};
use tokio::io::AsyncReadExt;
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;

use self::client::Client;
use self::failure::Failure;
use self::forward::Upstream;
use self::login::{Greeting, Login};
use self::packets::{Limits, Packets, Stream};
use self::prepared::Prepared;
use self::reply::Rows;
use self::session::Session;
use crate::config::Forwarding;
use crate::listener::{READ_TIMEOUT, Stopping};
use crate::state::State;

pub(crate) struct Door {
    state: Arc<State>,
    tls: Option<TlsAcceptor>,
    upstream: Option<Upstream>,
    connections: AtomicU32,
}

impl Door {
    pub fn new(state: Arc<State>, tls: Option<TlsAcceptor>, forwarding: Option<Forwarding>) -> Door {
        Door { state, tls, upstream: forwarding.map(Upstream::new), connections: AtomicU32::new(1) }
    }

    pub async fn serve(self: Arc<Self>, stream: TcpStream, peer: IpAddr, stopping: Stopping) {
        if let Err(error) = self.greet(Packets::new(stream), peer, stopping).await {
            tracing::debug!(%error, "a MySQL connection failed");
        }
    }

    async fn greet(
        &self,
        mut packets: Packets<TcpStream>,
        peer: IpAddr,
        mut stopping: Stopping,
    ) -> io::Result<()> {
        let (connection, version) = match &self.upstream {
            Some(upstream) => (upstream.new_id()?, upstream.version().await),
            None => (self.connections.fetch_add(1, Relaxed), None),
        };
        let greeting = Greeting::new(connection, self.upstream.is_some())?;
        greeting.send(&mut packets, self.tls.is_some(), version.as_deref());
        let mut packet = Vec::new();
        tokio::select! {
            received = timeout(READ_TIMEOUT, packets.receive(&mut packet)) => received??,
            () = stopping.wait() => return Ok(()),
        }
        let Some(tls) = self.tls.as_ref().filter(|_| login::asks_for_tls(&packet)) else {
            return self.converse(packets, &greeting, packet, peer, stopping).await;
        };
        // The start of the TLS handshake may have been read already.
        let (stream, unread, codec) = packets.into_parts();
        let (reader, writer) = stream.into_split();
        let stream =
            timeout(READ_TIMEOUT, tls.accept(tokio::io::join(io::Cursor::new(unread).chain(reader), writer)))
                .await??;
        let mut packets = Packets::resume(stream, codec);
        timeout(READ_TIMEOUT, packets.receive(&mut packet)).await??;
        self.converse(packets, &greeting, packet, peer, stopping).await
    }

    async fn converse(
        &self,
        mut packets: Packets<impl Stream>,
        greeting: &Greeting,
        packet: Vec<u8>,
        address: IpAddr,
        mut stopping: Stopping,
    ) -> io::Result<()> {
        let mut login = timeout(READ_TIMEOUT, greeting.admit(&self.state, &mut packets, &packet)).await??;
        let (state, stop) = (&self.state, std::pin::pin!(stopping.wait()));
        let mut client = Client { state, packets, packet, address, stop };
        loop {
            match self.upstream.as_ref().filter(|upstream| upstream.is_for(&login)) {
                Some(upstream) => forward::serve(upstream, &mut client, &login, greeting.connection).await?,
                None => client.answer(&login, greeting.connection).await?,
            }
            let Client { packets, packet, .. } = &mut client;
            let Some(body) = packet.strip_prefix(&[Command::COM_CHANGE_USER as u8]) else { return Ok(()) };
            packets.limits = Limits::DRAWING;
            login = timeout(READ_TIMEOUT, greeting.change_user(state, packets, body, login)).await??;
        }
    }
}

impl<S: Stream> Client<'_, S> {
    /// Answers a login's commands here, with no database.
    async fn answer(&mut self, login: &Login, connection: u32) -> io::Result<()> {
        let (mut session, mut prepared) = (Session::new(connection), Prepared::default());
        if let Err(error) = session.choose_database(&login.database) {
            return self.packets.refuse(error.into()).await;
        }
        self.packets.answer(None, Rows::Text, session.status(false));
        while let Some(caller) = self.next_command(login).await? {
            let (packets, command, body) = (&mut self.packets, self.packet[0], &self.packet[1..]);
            let is = |wanted: Command| command == wanted as u8;
            let statements = match () {
                () if is(Command::COM_QUERY) => {
                    parse_queries(body).map(|statements| (statements, Rows::Text))
                }
                () if is(Command::COM_STMT_EXECUTE) => {
                    prepared.bind(body).map(|statements| (statements, Rows::Binary))
                }
                () => {
                    housekeep(command, body, packets, &mut session, &mut prepared);
                    continue;
                }
            };
            let (statements, rows): (Vec<Query>, _) = match statements {
                Ok(parsed) => parsed,
                Err(error) => {
                    packets.fail(&Failure::unanswerable(error));
                    continue;
                }
            };
            for (place, statement) in statements.iter().enumerate() {
                match session.run(self.state, &caller, statement).await {
                    Ok(table) => {
                        packets.answer(table.as_ref(), rows, session.status(place + 1 < statements.len()))
                    }
                    Err(error) => {
                        packets.fail(&error.into());
                        break;
                    }
                }
                packets.flush_if_full().await?;
            }
        }
        Ok(())
    }
}

/// Answers a command that draws nothing.
fn housekeep(
    command: u8,
    body: &[u8],
    packets: &mut Packets<impl Stream>,
    session: &mut Session,
    prepared: &mut Prepared,
) {
    let is = |wanted: Command| command == wanted as u8;
    match () {
        () if is(Command::COM_PING) || is(Command::COM_STMT_RESET) => {}
        () if is(Command::COM_INIT_DB) => {
            if let Err(error) = session.choose_database(body) {
                return packets.fail(&error.into());
            }
        }
        () if is(Command::COM_RESET_CONNECTION) => {
            session.reset();
            *prepared = Prepared::default();
        }
        () if is(Command::COM_SET_OPTION) || is(Command::COM_FIELD_LIST) => {
            return packets.end_of_list(session.status(false));
        }
        () if is(Command::COM_STMT_PREPARE) => return prepared.prepare(body, packets, session.status(false)),
        // These two get no reply.
        () if is(Command::COM_STMT_CLOSE) => return prepared.close(body),
        () if is(Command::COM_STMT_SEND_LONG_DATA) => return,
        () => {
            return packets.fail(&Failure::unanswerable(
                Code::Other.error(format!("Seqmark only issues IDs, and has no command {command}")),
            ));
        }
    }
    packets.answer(None, Rows::Text, session.status(false));
}
