//! The MySQL protocol, for SQL that asks for IDs, or that is on its way to a database.

mod answer;
mod client;
mod drawer;
mod failure;
mod forward;
mod login;
mod packets;
mod parameters;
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
use tokio::io::AsyncReadExt;
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;

use self::client::Client;
use self::failure::Failure;
use self::forward::Upstream;
use self::login::Greeting;
use self::packets::{PacketLimits, Packets, Stream};
use crate::config::MysqlUpstream;
use crate::listener::{READ_TIMEOUT, Stopping};
use crate::state::State;

pub(crate) struct Door {
    state: Arc<State>,
    tls: Option<TlsAcceptor>,
    needs_tls: bool,
    upstream: Option<Upstream>,
    connections: AtomicU32,
}

impl Door {
    pub fn new(
        state: Arc<State>,
        tls: Option<TlsAcceptor>,
        needs_tls: bool,
        forwarding: Option<MysqlUpstream>,
    ) -> Door {
        let upstream = forwarding.map(Upstream::new);
        Door { state, tls, needs_tls, upstream, connections: AtomicU32::new(1) }
    }

    /// Refuses an upstream in which keys would repeat, or would not be filled.
    pub async fn check(&self) -> seqmark_core::Result<()> {
        match &self.upstream {
            Some(upstream) => upstream.check(&self.state).await,
            None => Ok(()),
        }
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
        let greeting = Greeting::new(connection, peer, self.upstream.is_some())?;
        greeting.send(&mut packets, self.tls.is_some(), version.as_deref());
        let mut packet = Vec::new();
        tokio::select! {
            received = timeout(READ_TIMEOUT, packets.receive(&mut packet)) => received??,
            () = stopping.wait() => return Ok(()),
        }
        let Some(tls) = self.tls.as_ref().filter(|_| login::asks_for_tls(&packet)) else {
            if self.needs_tls {
                return packets.refuse(Failure::login("this port takes only connections with TLS")).await;
            }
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
            packets.limits = PacketLimits::DRAWING;
            login = timeout(READ_TIMEOUT, greeting.change_user(state, packets, body, login)).await??;
        }
    }
}
