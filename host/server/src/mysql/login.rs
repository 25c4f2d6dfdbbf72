//! The handshake. The user is a token's name and the password is the token, which never crosses the wire.

use std::io;
use std::net::IpAddr;
use std::sync::Arc;

use mysql_common::constants::{CapabilityFlags, StatusFlags};
use mysql_common::io::ParseBuf;
use mysql_common::packets::{
    AuthMoreData, AuthPlugin, AuthSwitchRequest, HandshakePacket, HandshakeResponse, SslRequest,
};
use mysql_common::proto::MySerialize;
use seqmark_core::{Code, Error};
use seqmark_drivers::TokenHash;

use super::failure::Failure;
use super::packets::{Packets, Stream};
use super::reply::UTF8MB4;
use super::variables::VERSION;
use crate::state::State;

const CAPABILITIES: CapabilityFlags = CapabilityFlags::CLIENT_LONG_PASSWORD
    .union(CapabilityFlags::CLIENT_LONG_FLAG)
    .union(CapabilityFlags::CLIENT_CONNECT_WITH_DB)
    .union(CapabilityFlags::CLIENT_PROTOCOL_41)
    .union(CapabilityFlags::CLIENT_TRANSACTIONS)
    .union(CapabilityFlags::CLIENT_SECURE_CONNECTION)
    .union(CapabilityFlags::CLIENT_MULTI_STATEMENTS)
    .union(CapabilityFlags::CLIENT_MULTI_RESULTS)
    .union(CapabilityFlags::CLIENT_PLUGIN_AUTH);
/// These mean something only to a database. Nothing is offered that changes how replies are framed.
const FORWARDED: CapabilityFlags = CapabilityFlags::CLIENT_FOUND_ROWS
    .union(CapabilityFlags::CLIENT_LOCAL_FILES)
    .union(CapabilityFlags::CLIENT_IGNORE_SPACE)
    .union(CapabilityFlags::CLIENT_INTERACTIVE)
    .union(CapabilityFlags::CLIENT_PS_MULTI_RESULTS);
/// What `caching_sha2_password` is told when its first answer was enough.
const FAST_LOGIN_DONE: u8 = 3;

/// A client that has proved its token, and is waiting to be told that all is well.
pub(super) struct Login {
    pub token: TokenHash,
    pub user: String,
    pub database: Vec<u8>,
    pub capabilities: CapabilityFlags,
    pub collation: u8,
}

pub(super) struct Greeting {
    pub connection: u32,
    address: IpAddr,
    capabilities: CapabilityFlags,
    /// 20 characters, and the NUL that is sent after them.
    nonce: [u8; 21],
}

pub(super) fn asks_for_tls(packet: &[u8]) -> bool {
    ParseBuf(packet)
        .parse::<SslRequest>(())
        .is_ok_and(|request| request.capabilities().contains(CapabilityFlags::CLIENT_SSL))
}

/// Ends a connection whose token is refused, and counts that.
pub(super) async fn turn_away<T>(
    state: &State,
    packets: &mut Packets<impl Stream>,
    token: Option<&str>,
    address: IpAddr,
    error: &Error,
) -> io::Result<T> {
    state.note_refusal(None, token, address, error);
    packets.refuse(Failure::login(&error.message)).await
}

impl Greeting {
    pub fn new(connection: u32, address: IpAddr, may_forward: bool) -> io::Result<Greeting> {
        let mut nonce = [0; 21];
        getrandom::fill(&mut nonce[..20]).map_err(|error| io::Error::other(error.to_string()))?;
        // Some clients read it as ASCII text.
        nonce[..20].iter_mut().for_each(|byte| *byte = b'0' + *byte % 64);
        Ok(Greeting {
            connection,
            address,
            capabilities: if may_forward { CAPABILITIES | FORWARDED } else { CAPABILITIES },
            nonce,
        })
    }

    /// Drivers choose their SQL by the version, so they are told that of any database behind this door.
    pub fn send(&self, packets: &mut Packets<impl Stream>, offers_tls: bool, version: Option<&[u8]>) {
        let mut capabilities = self.capabilities;
        capabilities.set(CapabilityFlags::CLIENT_SSL, offers_tls);
        let (head, tail) = self.nonce.split_first_chunk().expect("it has 21 bytes");
        let plugin = AuthPlugin::MysqlNativePassword;
        let status = StatusFlags::SERVER_STATUS_AUTOCOMMIT;
        let greeting = HandshakePacket::new(
            10,
            version.unwrap_or(VERSION.as_bytes()),
            self.connection,
            *head,
            Some(tail),
            capabilities,
            UTF8MB4,
            status,
            Some(plugin.as_bytes()),
        );
        packets.send(|packet| greeting.serialize(packet));
    }

    /// Checks the client's reply to the greeting.
    pub async fn admit(
        &self,
        state: &Arc<State>,
        packets: &mut Packets<impl Stream>,
        reply: &[u8],
    ) -> io::Result<Login> {
        // Some clients claim what they were not offered, and then do not send it.
        let mut reply = reply.to_vec();
        reply
            .iter_mut()
            .zip(self.capabilities.bits().to_le_bytes())
            .for_each(|(claimed, offered)| *claimed &= offered);
        let collation = reply.get(8).copied().unwrap_or(UTF8MB4);
        let Ok(reply) = ParseBuf(&reply).parse::<HandshakeResponse>(()) else {
            return packets
                .refuse(Failure::login(
                    "the handshake makes no sense, or asks for TLS, which this server was not given",
                ))
                .await;
        };
        let answer = match (reply.auth_plugin(), reply.scramble_buf()) {
            (None | Some(AuthPlugin::MysqlNativePassword), answer) => answer.into(),
            (Some(AuthPlugin::CachingSha2Password), _) => {
                self.challenge(packets, AuthPlugin::CachingSha2Password).await?
            }
            _ => self.challenge(packets, AuthPlugin::MysqlNativePassword).await?,
        };
        let (user, database) =
            (String::from_utf8_lossy(reply.user()).into_owned(), reply.db_name().unwrap_or_default().into());
        let token = self.check(state, packets, &user, &answer).await?;
        Ok(Login { token, user, database, capabilities: reply.capabilities(), collation })
    }

    /// Logs in afresh, as pools do to clean a connection.
    pub async fn change_user(
        &self,
        state: &Arc<State>,
        packets: &mut Packets<impl Stream>,
        body: &[u8],
        old: Login,
    ) -> io::Result<Login> {
        let fresh = Greeting::new(self.connection, self.address, false)?;
        let answer = fresh.challenge(packets, AuthPlugin::MysqlNativePassword).await?;
        let mut body = ParseBuf(body);
        let user = String::from_utf8_lossy(body.eat_null_str()).into_owned();
        // The database comes after an answer to the old challenge.
        let database = body.checked_eat_u8_str().map(|_| body.eat_null_str()).unwrap_or_default().into();
        let collation = body
            .checked_eat_u16_le()
            .and_then(|collation| collation.try_into().ok())
            .filter(|collation| *collation > 0);
        let token = fresh.check(state, packets, &user, &answer).await?;
        Ok(Login { token, user, database, collation: collation.unwrap_or(old.collation), ..old })
    }

    async fn challenge(
        &self,
        packets: &mut Packets<impl Stream>,
        plugin: AuthPlugin<'_>,
    ) -> io::Result<Vec<u8>> {
        packets.send(|packet| AuthSwitchRequest::new(plugin.as_bytes(), &self.nonce[..]).serialize(packet));
        let mut answer = Vec::new();
        packets.receive(&mut answer).await.map(|()| answer)
    }

    async fn check(
        &self,
        state: &Arc<State>,
        packets: &mut Packets<impl Stream>,
        user: &str,
        answer: &[u8],
    ) -> io::Result<TokenHash> {
        // Clients differ on whether the NUL is part of the nonce.
        let nonces = [&self.nonce[..20], &self.nonce];
        let found = state.find_token(|access| {
            access.login(user, |token| nonces.iter().any(|nonce| token.is_answered_by(nonce, answer)))
        });
        let Some(token) = found.await else {
            let error = Code::Denied.error("the user is a token's name, and the password is that token");
            return turn_away(state, packets, None, self.address, &error).await;
        };
        if let Some(caller) = state.access.with_hash(&token)
            && let Err(error) = caller.admit()
        {
            return turn_away(state, packets, Some(&caller.actor), self.address, &error).await;
        }
        if answer.len() == 32 {
            packets.send(|packet| AuthMoreData::new(&[FAST_LOGIN_DONE][..]).serialize(packet));
        }
        Ok(token)
    }
}
