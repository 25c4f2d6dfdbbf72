//! Sending a client's statement, with its values and whatever must go before it.

use std::io::{self, Write};

use mysql_common::constants::Command;
use seqmark_formats::sql::forwarding::{Outline, Plan};

use super::relay::Ending;
use super::{Forwarder, Stop};
use crate::mysql::failure::Failure;
use crate::mysql::packets::Stream;
use crate::mysql::parameters::{self, Parameter};

/// A command that is longer takes several packets.
const PACKET_BYTES_MAX: usize = 0xFF_FFFF;

/// How a statement came.
pub(super) enum Form<'a> {
    Text(&'a [u8]),
    /// A command that passes as it is.
    Packet(&'a [u8]),
    /// A run of a prepared statement: the start of its command, and for each place what the client gave.
    Run(&'a [u8], Vec<Option<Parameter<'a>>>),
}

pub(super) struct Outgoing<'a> {
    pub form: Form<'a>,
    pub plan: &'a Plan,
    pub outline: Outline,
    /// For each place, our value. It goes before the client's.
    pub values: Vec<Option<i64>>,
    /// The client sent more statements with it.
    pub is_more: bool,
}

/// The first key of an INSERT that passes as it is.
#[derive(Clone, Copy)]
pub(super) enum InsertId {
    /// For the session, until a row takes it.
    Set(i64),
    /// For one statement, which only MariaDB can do.
    Prefixed(i64),
}

impl Outgoing<'_> {
    fn write(&self, insert_id: Option<InsertId>, packet: &mut Vec<u8>) {
        match &self.form {
            Form::Packet(whole) => packet.extend_from_slice(whole),
            Form::Text(text) => {
                packet.push(Command::COM_QUERY as u8);
                if let Some(InsertId::Prefixed(id)) = insert_id {
                    write!(packet, "SET STATEMENT insert_id = {id} FOR ").expect("it is in memory");
                }
                self.plan.write(text, packet, |place| match self.values[place] {
                    // After another minus sign it could open a comment.
                    Some(id @ ..0) => format!("({id})"),
                    Some(id) => id.to_string(),
                    None => "NULL".into(),
                });
            }
            Form::Run(head, theirs) => {
                let choose = |(theirs, ours): (&Option<_>, &Option<i64>)| {
                    Option::clone(theirs).filter(|_| ours.is_none()).unwrap_or(Parameter::of(*ours))
                };
                packet.extend_from_slice(head);
                if !theirs.is_empty() {
                    parameters::write(
                        &theirs.iter().zip(&self.values).map(choose).collect::<Vec<_>>(),
                        packet,
                    );
                }
            }
        }
    }
}

impl<S: Stream> Forwarder<'_, '_, S> {
    /// Sends a statement, and passes on all of its results but their end.
    pub(super) async fn send(
        &mut self,
        outgoing: &Outgoing<'_>,
        insert_id: Option<InsertId>,
    ) -> Result<Ending, Stop> {
        let set = if let Some(InsertId::Set(id)) = insert_id { Some(id) } else { None };
        let (preamble, mut command) =
            (self.session.preamble(outgoing.outline, set), std::mem::take(&mut self.command));
        command.clear();
        outgoing.write(insert_id, &mut command);
        for statement in &preamble {
            self.begin(&[&[Command::COM_QUERY as u8], statement.as_bytes()].concat());
        }
        // All go together, to save round trips, if the replies can then be counted alike.
        let is_short = command.len() < PACKET_BYTES_MAX;
        if is_short {
            self.begin(&command);
        }
        for statement in &preamble {
            self.link.await_reply();
            if self.receive().await? != 0 {
                // The session is no longer as the client takes it to be.
                let cause = format!("{statement}: {}", Failure::read(&self.packet).message);
                return Err(Stop::Upstream(io::Error::other(cause)));
            }
        }
        if !is_short {
            self.begin(&command);
        } else if !preamble.is_empty() {
            self.link.await_reply();
        }
        self.command = command;
        self.session.knows_settings &= outgoing.outline.keeps_settings;
        self.session.has_interposed = false;
        self.pass_results(outgoing.is_more).await
    }
}
