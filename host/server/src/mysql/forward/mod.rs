//! Forwarding a connection to a database. Packets pass as they are, and an INSERT is told its first key.
//!
//! Only a statement that could concern a key is read, under the `sql_mode` and character set that the database says it has.
//! The door draws the keys, and tells the database the first by the setting `insert_id`. The statement itself is unchanged,
//! so the database does its own bookkeeping. That setting has two traps:
//!
//! - The first INSERT that needs a key takes it, in any table. So the door reads the database's triggers and
//!   functions, on connections of its own, after each change and about once a second. Where one of them could take
//!   the value, where rows with and without keys are mixed, or where the column has no AUTO_INCREMENT, it writes the
//!   keys into the statement, and corrects the reply and `LAST_INSERT_ID()`.
//! - A value that no row takes lingers. MariaDB is told to forget it. MySQL cannot be, so a row of a temporary
//!   table takes it.
//!
//! Where the rows cannot be counted, as in `INSERT ... SELECT`, the statement runs under a savepoint. If it used more keys
//! than were drawn, it is undone and runs again. So is a `REPLACE` or an upsert that has met another connection's row: until
//! the statement commits, a second connection can still see that row. In a prepared statement, each ID that is written is a
//! parameter that the client is not told of.

mod inserts;
mod inspector;
mod keys;
mod outgoing;
mod prepared;
mod relay;
mod rivals;
mod schema;
mod session;
mod statements;
mod survey;
mod trial;
mod upstream;

use std::collections::HashMap;
use std::io;

use mysql_common::constants::{CapabilityFlags, Command};
use seqmark_core::{Code, Error};
use seqmark_formats::sql::forwarding::Filler;

use self::keys::Keys;
use self::prepared::Kept;
use self::relay::ReplyShape;
use self::session::Session;
pub(super) use self::upstream::Upstream;
use self::upstream::{Connected, FORWARDING, Link};
use super::client::Client;
use super::failure::Failure;
use super::login::Login;
use super::packets::Stream;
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

impl From<Stop> for Failure {
    fn from(stop: Stop) -> Failure {
        match stop {
            Stop::Refused(failure) => failure,
            Stop::Client(error) | Stop::Upstream(error) => error.into(),
        }
    }
}

impl Stop {
    /// For a step after which the connection would not be as it was. Closing it undoes what is not committed.
    fn fatal(self) -> Stop {
        match self {
            Stop::Refused(failure) => Stop::Upstream(io::Error::other(failure.message)),
            other => other,
        }
    }
}

struct Forwarder<'a, 'b, S> {
    upstream: &'a Upstream,
    client: &'a mut Client<'b, S>,
    link: Link,
    /// The database's last packet.
    packet: Vec<u8>,
    /// The last that was sent to it, which is kept for its memory.
    command: Vec<u8>,
    /// The results of a statement that may yet be undone.
    held: Option<Vec<Vec<u8>>>,
    filler: Filler,
    session: Session,
    takes_batches: bool,
    keys: Keys,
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
        command: Vec::new(),
        held: None,
        filler: Filler::default(),
        session: Session::default(),
        takes_batches: login.capabilities.contains(CapabilityFlags::CLIENT_MULTI_STATEMENTS),
        keys: Keys::default(),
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
        self.client.packets.flush().await?;
        self.begin_session().await.map_err(|stop| io::Error::other(Failure::from(stop).message))?;
        while let Some(caller) = self.next_command(login).await? {
            let command = std::mem::take(&mut self.client.packet);
            match self.forward(&caller, &command).await {
                Ok(()) => {}
                Err(Stop::Refused(failure)) => {
                    (self.session.row_count, self.session.has_interposed) = (Some(-1), true);
                    self.client.packets.fail(&failure);
                }
                Err(Stop::Client(error)) => return Err(error),
                // The client finds its connection closed, as it would have. Nothing is sent again.
                Err(Stop::Upstream(error)) => {
                    tracing::warn!(%error, "a connection to the database was lost");
                    return self.client.packets.flush().await.and(Err(error));
                }
            }
            self.client.packet = command;
        }
        Ok(())
    }

    /// A pool tests an idle connection by reading from it, so one that the database closes must close at once.
    async fn next_command(&mut self, login: &Login) -> io::Result<Option<Visitor>> {
        self.client.packets.flush().await?;
        self.link.flush().await?;
        self.link.begin_command();
        tokio::select! {
            biased;
            caller = self.client.next_command(login) => return caller,
            farewell = self.link.receive(&mut self.packet) => farewell?,
        }
        self.client.packets.begin_command();
        self.pass_on();
        self.client.packets.flush().await.and(Err(io::ErrorKind::ConnectionAborted.into()))
    }

    async fn forward(&mut self, caller: &Visitor, packet: &[u8]) -> Result<(), Stop> {
        use Command::*;
        let (is, body) =
            (|commands: &[Command]| commands.iter().any(|command| *command as u8 == packet[0]), &packet[1..]);
        if !is(&[COM_QUERY, COM_STMT_PREPARE, COM_STMT_EXECUTE, COM_STMT_SEND_LONG_DATA, COM_STMT_CLOSE]) {
            self.session.row_count = is(&[COM_PING, COM_INIT_DB]).then_some(0);
        }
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
            () if is(&[COM_INIT_DB]) => self.session.knows_settings = false,
            () if is(&[COM_SET_OPTION]) => self.takes_batches = body == [0, 0],
            () if is(&[COM_RESET_CONNECTION]) => {
                // A reset need not make the database forget that.
                let lingering = self.session.lingering.take();
                (self.session, self.keys) =
                    (Session { lingering, row_count: Some(0), ..Session::default() }, Keys::default());
                self.prepared.clear();
                self.exchange(packet, ReplyShape::Packet).await?;
                return self.begin_session().await;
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
