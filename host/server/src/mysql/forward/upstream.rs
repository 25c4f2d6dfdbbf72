//! The database behind the door, and logging in to it.

use std::collections::HashMap;
use std::io;
use std::sync::Arc;

use bytes::BufMut;
use mysql_common::constants::{CapabilityFlags, Command};
use mysql_common::io::ParseBuf;
use mysql_common::packets::{AuthPlugin, AuthSwitchRequest, HandshakePacket};
use parking_lot::Mutex;
use seqmark_core::Name;
use seqmark_drivers::MysqlEndpoint;
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_rustls::TlsConnector;
use tokio_rustls::rustls::ClientConfig;

use super::inspector::Inspector;
use super::schema::Knowledge;
use crate::config::MysqlUpstream;
use crate::mysql::failure::Failure;
use crate::mysql::login::Login;
use crate::mysql::packets::{PacketLimits, Packets, Stream};
use crate::mysql::reply::UTF8MB4;
use crate::mysql::variables::IDLE_TIMEOUT;

/// MySQL's own limit on a packet. The database decides how long anyone may take.
pub(super) const FORWARDING: PacketLimits =
    PacketLimits { packet_bytes: 1 << 30, read_bytes: 16 << 10, stall: IDLE_TIMEOUT };
const NEEDED: CapabilityFlags = CapabilityFlags::CLIENT_PROTOCOL_41
    .union(CapabilityFlags::CLIENT_LONG_PASSWORD)
    .union(CapabilityFlags::CLIENT_SECURE_CONNECTION)
    .union(CapabilityFlags::CLIENT_CONNECT_WITH_DB)
    .union(CapabilityFlags::CLIENT_TRANSACTIONS)
    .union(CapabilityFlags::CLIENT_PLUGIN_AUTH);

pub(super) type Link = Packets<Box<dyn Stream>>;

pub(in crate::mysql) struct Upstream {
    endpoint: MysqlEndpoint,
    token: Name,
    pub(super) awaits_tables: bool,
    pub(super) knowledge: Knowledge,
    pub(super) inspector: Inspector,
    /// As it last greeted us.
    version: Mutex<Option<Vec<u8>>>,
    /// Held by whoever is finding that out.
    asking: tokio::sync::Mutex<()>,
    /// The database's ID for each connection, by the one that its client was told.
    pub(super) ids: Mutex<HashMap<u32, u32>>,
}

/// A connection that has logged in.
pub(super) struct Connected {
    pub link: Link,
    pub id: u32,
    /// The packet that said so.
    pub welcome: Vec<u8>,
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Failure {
        Failure::upstream(error)
    }
}

impl Upstream {
    pub fn new(MysqlUpstream { endpoint, token, keys, awaits_tables }: MysqlUpstream) -> Upstream {
        endpoint.exposure.iter().for_each(|exposure| tracing::warn!("{exposure}"));
        let (version, asking, ids, inspector) = Default::default();
        Upstream {
            endpoint,
            token,
            awaits_tables,
            knowledge: Knowledge::of(keys),
            inspector,
            version,
            asking,
            ids,
        }
    }

    /// The one that the URL names.
    pub(super) fn database(&self) -> &str {
        &self.endpoint.database
    }

    pub fn is_for(&self, login: &Login) -> bool {
        Name::fold(&login.user) == self.token.key()
    }

    /// A client is told its ID before it is known whether it will be forwarded. This is far from the
    /// database's own IDs and from other doors', so that a `KILL` of it never hits someone else.
    pub fn new_id(&self) -> io::Result<u32> {
        Ok(1 << 30 | getrandom::u32().map_err(|error| io::Error::other(error.to_string()))? >> 2)
    }

    /// The database's version, unless it has never answered.
    pub async fn version(&self) -> Option<Vec<u8>> {
        if self.version.lock().is_none() {
            // A whole login, since a database blocks a host that keeps hanging up on its greeting.
            let ask = async {
                let _turn = self.asking.lock().await;
                if self.version.lock().is_none() {
                    match self.connect(CapabilityFlags::empty(), UTF8MB4, b"").await {
                        Ok(connected) => quit(connected.link).await,
                        Err(failure) => tracing::warn!(upstream = self.endpoint.shown, "{}", failure.message),
                    }
                }
            };
            let _ = timeout(self.endpoint.connect_timeout, ask).await;
        }
        self.version.lock().clone()
    }

    /// Logs in as the URL's user, with a client's wishes.
    pub(super) async fn connect(
        &self,
        wishes: CapabilityFlags,
        collation: u8,
        database: &[u8],
    ) -> Result<Connected, Failure> {
        let database = if database.is_empty() { self.endpoint.database.as_bytes() } else { database };
        let mut failure: Option<Failure> = None;
        for tls in &self.endpoint.attempts {
            let attempt = self.log_in(tls.clone(), (wishes | NEEDED, collation, database));
            match timeout(self.endpoint.connect_timeout, attempt).await {
                Ok(Ok(connected)) => return Ok(connected),
                // Like MySQL's own client, it goes without TLS only if the database has none.
                Ok(Err(new)) if tls.is_some() && failure.is_none() && !new.message.contains("TLS") => {
                    return Err(new);
                }
                // A database that has no TLS gave its real reason to the other attempt.
                Ok(Err(new)) => {
                    failure = failure.filter(|first| !first.message.contains("TLS")).or(Some(new))
                }
                Err(_) => break,
            }
        }
        Err(failure.unwrap_or_else(|| Failure::upstream("connecting timed out")))
    }

    async fn open(&self) -> io::Result<Box<dyn Stream>> {
        let MysqlEndpoint { host, port, .. } = &self.endpoint;
        #[cfg(unix)]
        if host.starts_with('/') {
            return Ok(Box::new(tokio::net::UnixStream::connect(host).await?));
        }
        let stream = TcpStream::connect((&**host, *port)).await?;
        stream.set_nodelay(true)?;
        Ok(Box::new(stream))
    }

    async fn log_in(
        &self,
        tls: Option<Arc<ClientConfig>>,
        (wishes, collation, database): (CapabilityFlags, u8, &[u8]),
    ) -> Result<Connected, Failure> {
        let (mut link, mut packet) = (Packets::new(self.open().await?), Vec::new());
        link.receive(&mut packet).await?;
        if packet.first() == Some(&0xFF) {
            return Err(Failure::read(&packet));
        }
        let greeting = ParseBuf(&packet).parse::<HandshakePacket>(())?.into_owned();
        *self.version.lock() = Some(greeting.server_version_ref().into());
        // The first flag is what tells MariaDB that we want none of its extensions.
        let mut capabilities = (wishes & greeting.capabilities()) | CapabilityFlags::CLIENT_LONG_PASSWORD;
        capabilities.set(CapabilityFlags::CLIENT_SSL, tls.is_some());
        let head = |packet: &mut Vec<u8>| {
            packet.put_u32_le(capabilities.bits());
            packet.put_u32_le(1 << 30);
            packet.put_u8(collation);
            packet.put_bytes(0, 23);
        };
        let is_private = tls.is_some() || self.endpoint.host.starts_with('/');
        if let Some(config) = tls {
            if !greeting.capabilities().contains(CapabilityFlags::CLIENT_SSL) {
                return Err(Failure::upstream("it offers no TLS, which the URL asks for"));
            }
            link.send(head);
            link.flush().await?;
            let (stream, _, codec) = link.into_parts();
            let name = self.endpoint.host.clone().try_into().map_err(Failure::upstream)?;
            link = Packets::resume(Box::new(TlsConnector::from(config).connect(name, stream).await?), codec);
        }
        let plugin = greeting.auth_plugin().filter(|plugin| *plugin == AuthPlugin::CachingSha2Password);
        let (plugin, mut nonce) = (plugin.unwrap_or(AuthPlugin::MysqlNativePassword), greeting.nonce());
        let answer = self.answer(&plugin, &nonce)?;
        link.send(|packet| {
            head(packet);
            packet.extend(self.endpoint.user.bytes().chain([0, answer.len().try_into().unwrap_or(0)]));
            packet.extend([&answer[..], database, &[0], plugin.as_bytes(), &[0]].concat());
        });
        let password: Vec<_> = self.endpoint.password.bytes().chain([0]).collect();
        loop {
            link.receive(&mut packet).await?;
            match &packet[..] {
                [0, ..] => break,
                [0xFE, ..] => {
                    let switch = ParseBuf(&packet).parse::<AuthSwitchRequest>(())?;
                    nonce = switch.plugin_data().into();
                    link.pass(&self.answer(&switch.auth_plugin(), &nonce)?);
                }
                // `caching_sha2_password` is content, or else wants the password itself.
                [1, 3] => {}
                [1, 4] => link.pass(if is_private { &password } else { &[2] }),
                [1, key @ ..] if key.starts_with(b"-----BEGIN") => {
                    let masked: Vec<_> =
                        password.iter().zip(nonce.iter().cycle()).map(|(a, b)| a ^ b).collect();
                    link.pass(&mysql_common::crypto::encrypt(&masked, key));
                }
                _ => return Err(Failure::read(&packet)),
            }
        }
        link.limits = FORWARDING;
        Ok(Connected { link, id: greeting.connection_id(), welcome: packet })
    }

    fn answer(&self, plugin: &AuthPlugin, nonce: &[u8]) -> Result<Vec<u8>, Failure> {
        if !matches!(plugin, AuthPlugin::MysqlNativePassword | AuthPlugin::CachingSha2Password) {
            return Err(Failure::upstream(
                "its user must log in by mysql_native_password or caching_sha2_password",
            ));
        }
        Ok(plugin
            .gen_data(Some(&self.endpoint.password), nonce)
            .map(|answer| answer.to_vec())
            .unwrap_or_default())
    }
}

/// Says goodbye, which keeps the database's log quiet.
pub(super) async fn quit(mut link: Link) {
    link.begin_command();
    link.pass(&[Command::COM_QUIT as u8]);
    let _ = link.flush().await;
}
