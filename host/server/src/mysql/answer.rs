//! Answering a login's commands here, with no database.

use super::client::Client;
use super::failure::Failure;
use super::login::Login;
use super::packets::{Packets, Stream};
use super::prepared::Prepared;
use super::reply::Rows;
use super::session::Session;
use mysql_common::constants::Command;
use seqmark_core::Code;
use seqmark_formats::sql::{Query, parse_queries};
use std::io;

impl<S: Stream> Client<'_, S> {
    pub(super) async fn answer(&mut self, login: &Login, connection: u32) -> io::Result<()> {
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
