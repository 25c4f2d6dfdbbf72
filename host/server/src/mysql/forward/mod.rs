//! Forwarding a connection to a database. Packets pass as they are, but for statements that need IDs.

mod keys;
mod prepared;
mod relay;
mod statements;
mod upstream;

use std::collections::HashMap;
use std::io;

use mysql_common::constants::{CapabilityFlags, Command};
use seqmark_core::{Code, Error};
use seqmark_formats::sql::forwarding::Filler;

use self::keys::Keys;
use self::prepared::Kept;
use self::relay::ReplyShape;
pub(super) use self::upstream::Upstream;
use self::upstream::{Connected, FORWARDING, Link};
use super::client::Client;
use super::failure::Failure;
use super::login::Login;
use super::packets::{PacketLimits, Stream};
use crate::access::Visitor;

/// Why a command got no further.
enum Stop {
    /// It was not sent on, and the connection is as it was.
    Refused(Failure),
    Client(io::Error),
    Upstream(io::Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Stop {
        Stop::Refused(error.into())
    }
}

struct Forwarder<'a, 'b, S> {
    upstream: &'a Upstream,
    client: &'a mut Client<'b, S>,
    link: Link,
    /// The database's last packet.
    packet: Vec<u8>,
    filler: Filler,
    /// The filler has the connection's settings as they are now.
    knows_settings: bool,
    takes_batches: bool,
    keys: Keys,
    /// What `LAST_INSERT_ID()` must give, which the database has yet to be told.
    owed_last_id: Option<i64>,
    prepared: HashMap<u32, Kept>,
    last_prepared: u32,
}

/// Forwards a login's commands. `id` is the one that its client was told.
pub(super) async fn serve(
    upstream: &Upstream,
    client: &mut Client<'_, impl Stream>,
    login: &Login,
    id: u32,
) -> io::Result<()> {
    let Connected { link, id: own_id, welcome } =
        match upstream.connect(login.capabilities, login.collation, &login.database).await {
            Ok(connected) => connected,
            Err(failure) => return client.packets.refuse(failure).await,
        };
    client.packets.limits = FORWARDING;
    let mut forwarder = Forwarder {
        upstream,
        client,
        link,
        packet: Vec::new(),
        filler: upstream.filler.clone(),
        knows_settings: false,
        takes_batches: login.capabilities.contains(CapabilityFlags::CLIENT_MULTI_STATEMENTS),
        keys: Keys::default(),
        owed_last_id: None,
        prepared: HashMap::new(),
        last_prepared: 0,
    };
    upstream.ids.lock().insert(id, own_id);
    let ended = forwarder.run(login, &welcome).await;
    upstream.ids.lock().remove(&id);
    upstream::quit(forwarder.link).await;
    ended
}

impl<S: Stream> Forwarder<'_, '_, S> {
    async fn run(&mut self, login: &Login, welcome: &[u8]) -> io::Result<()> {
        self.client.packets.pass(welcome);
        while let Some(caller) = self.client.next_command(login).await? {
            let command = std::mem::take(&mut self.client.packet);
            match self.forward(&caller, &command).await {
                Ok(()) => {}
                Err(Stop::Refused(failure)) => self.client.packets.fail(&failure),
                Err(Stop::Client(error)) => return Err(error),
                // Whether the command took effect is not known, so nothing is sent again.
                Err(Stop::Upstream(error)) => {
                    self.client.packets.limits = PacketLimits::DRAWING;
                    return self
                        .client
                        .packets
                        .refuse(Failure::upstream(format!("the connection was lost ({error})")))
                        .await;
                }
            }
            self.client.packet = command;
        }
        Ok(())
    }

    async fn forward(&mut self, caller: &Visitor, packet: &[u8]) -> Result<(), Stop> {
        use Command::*;
        let (is, body) =
            (|commands: &[Command]| commands.iter().any(|command| *command as u8 == packet[0]), &packet[1..]);
        match () {
            () if is(&[COM_QUERY]) => return self.query(caller, body).await,
            () if is(&[COM_STMT_PREPARE]) => return self.prepare(body).await,
            () if is(&[COM_STMT_EXECUTE]) => return self.execute(caller, packet).await,
            () if is(&[COM_STMT_SEND_LONG_DATA, COM_STMT_CLOSE, COM_STMT_RESET]) => {
                return self.pass_statement_command(packet).await;
            }
            () if is(&[COM_STMT_FETCH, COM_FIELD_LIST]) => {
                return self.exchange(packet, ReplyShape::List).await;
            }
            () if is(&[COM_PING, COM_STATISTICS, COM_REFRESH, COM_DEBUG]) => {}
            () if is(&[COM_INIT_DB]) => self.knows_settings = false,
            () if is(&[COM_SET_OPTION]) => self.takes_batches = body == [0, 0],
            () if is(&[COM_RESET_CONNECTION]) => {
                (self.knows_settings, self.owed_last_id, self.keys) = (false, None, Keys::default());
                self.prepared.clear();
            }
            () if is(&[COM_PROCESS_KILL]) => {
                let named = body.try_into().map_or(0, u32::from_le_bytes);
                let own = self.upstream.ids.lock().get(&named).copied().unwrap_or(named);
                return self.exchange(&[&packet[..1], &own.to_le_bytes()].concat(), ReplyShape::Packet).await;
            }
            () => {
                let cause = format!(
                    "Seqmark does not forward the command {}; connect to the database itself",
                    packet[0]
                );
                return Err(Stop::Refused(Failure::unanswerable(Code::Other.error(cause))));
            }
        }
        self.exchange(packet, ReplyShape::Packet).await
    }
}
