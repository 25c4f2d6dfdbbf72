//! Passing the database's replies on, and asking it things of our own.

use std::io;

use bytes::BufMut;
use mysql_common::constants::{Command, StatusFlags};
use mysql_common::io::{BufMutExt, ParseBuf};

use super::upstream::Link;
use super::{Forwarder, Stop};
use crate::mysql::failure::Failure;
use crate::mysql::packets::Stream;

const MORE: u16 = StatusFlags::SERVER_MORE_RESULTS_EXISTS.bits();
const AUTOCOMMIT: u16 = StatusFlags::SERVER_STATUS_AUTOCOMMIT.bits();
const IN_TRANSACTION: u16 = StatusFlags::SERVER_STATUS_IN_TRANS.bits();
const NULL: u8 = 0xFB;
const SHOW_WARNINGS: &[u8] = b"SHOW WARNINGS";

/// A session's status as it is where each statement commits by itself.
pub(super) fn committed(status: u16) -> u16 {
    status & !IN_TRANSACTION | AUTOCOMMIT
}

/// Gives the end of a list the status that it would have with no transaction open.
pub(super) fn mark_committed(packet: &mut [u8]) {
    if is_end_of_list(packet) {
        let status = committed(u16::from_le_bytes([packet[3], packet[4]]));
        packet[3..].copy_from_slice(&status.to_le_bytes());
    }
}

/// The form of a reply that has no results.
pub(super) enum ReplyShape {
    Packet,
    /// Packets up to the end of a list.
    List,
}

/// A reply that says that all is well.
pub(super) struct Done {
    pub affected_rows: u64,
    pub last_insert_id: u64,
    pub status: u16,
    rest: Vec<u8>,
}

impl Done {
    fn read(packet: &[u8]) -> Option<Done> {
        let mut packet = ParseBuf(&packet[1..]);
        Some(Done {
            affected_rows: packet.checked_eat_lenenc_int()?,
            last_insert_id: packet.checked_eat_lenenc_int()?,
            status: packet.checked_eat_u16_le()?,
            rest: packet.eat_all().into(),
        })
    }

    /// No fewer than the rows that an INSERT was given. Its summary begins with their number, in any language.
    pub fn rows(&self) -> u64 {
        // After the count of warnings, and the summary's length.
        let summary = String::from_utf8_lossy(self.rest.get(3..).unwrap_or_default());
        let given = summary.split(|c: char| !c.is_ascii_digit()).find_map(|digits| digits.parse().ok());
        given.unwrap_or(self.affected_rows)
    }
}

/// How a statement's results ended. The first two have yet to be sent.
pub(super) enum Ending {
    Done(Done),
    Failed(Vec<u8>),
    Rows,
    /// With an error among its rows.
    Cut,
}

/// Its cells, with NULL as empty.
pub(super) type Row = Vec<Vec<u8>>;

/// The reply to a statement of ours.
pub(super) struct Answer {
    pub rows: Vec<Row>,
    /// The session's, if there were no rows.
    pub status: u16,
}

/// Runs a statement of our own.
pub(super) async fn ask(link: &mut Link, statement: &[u8]) -> Result<Answer, Stop> {
    link.begin_command();
    link.pass(&[&[Command::COM_QUERY as u8], statement].concat());
    let (mut packet, mut rows, mut lists, mut is_first) = (Vec::new(), Vec::new(), 0, true);
    while lists < 2 {
        link.receive(&mut packet).await.map_err(Stop::Upstream)?;
        match *packet.first().ok_or_else(senseless)? {
            0 if is_first => {
                return Ok(Answer { rows, status: Done::read(&packet).ok_or_else(senseless)?.status });
            }
            0xFF => return Err(Stop::Refused(Failure::read(&packet))),
            _ if is_end_of_list(&packet) => lists += 1,
            _ if lists == 1 => {
                let mut row = ParseBuf(&packet);
                let cell = || match row.0.first()? {
                    &NULL => row.checked_eat(1).map(|_| Vec::new()),
                    _ => row.checked_eat_lenenc_str().map(Vec::from),
                };
                rows.push(std::iter::from_fn(cell).collect());
            }
            _ => {}
        }
        is_first = false;
    }
    Ok(Answer { rows, status: 0 })
}

fn senseless() -> Stop {
    Stop::Upstream(io::Error::other("its reply makes no sense"))
}

fn is_end_of_list(packet: &[u8]) -> bool {
    packet.len() == 5 && packet[0] == 0xFE
}

impl<S: Stream> Forwarder<'_, '_, S> {
    /// Queues a command for the database.
    pub(super) fn begin(&mut self, packet: &[u8]) {
        self.link.begin_command();
        self.link.pass(packet);
    }

    /// Reads the database's next packet, and gives its first byte.
    pub(super) async fn receive(&mut self) -> Result<u8, Stop> {
        let client = &mut self.client.packets;
        if self.link.has_input() { client.flush_if_full().await } else { client.flush().await }
            .map_err(Stop::Client)?;
        self.link.receive(&mut self.packet).await.map_err(Stop::Upstream)?;
        self.packet.first().copied().ok_or_else(senseless)
    }

    pub(super) fn pass_on(&mut self) {
        match &mut self.held {
            Some(held) => held.push(self.packet.clone()),
            None => self.client.packets.pass(&self.packet),
        }
    }

    pub(super) async fn exchange(&mut self, packet: &[u8], reply: ReplyShape) -> Result<(), Stop> {
        self.begin(packet);
        match reply {
            ReplyShape::Packet => self.receive().await.map(|_| self.pass_on()),
            ReplyShape::List => self.pass_list(false).await.map(drop),
        }
    }

    /// Gives the status at the list's end, unless it fails.
    pub(super) async fn pass_list(&mut self, is_more: bool) -> Result<Option<u16>, Stop> {
        while self.receive().await? != 0xFF {
            if is_end_of_list(&self.packet) {
                let status = u16::from_le_bytes([self.packet[3], self.packet[4]]);
                self.packet[3..].copy_from_slice(&(status | if is_more { MORE } else { 0 }).to_le_bytes());
                self.pass_on();
                return Ok(Some(status));
            }
            self.pass_on();
        }
        self.pass_on();
        Ok(None)
    }

    pub(super) fn pass_ending(&mut self, ending: &Ending, is_more: bool) {
        self.session.row_count = Some(-1);
        match ending {
            Ending::Done(done) => self.pass_done(done, is_more),
            Ending::Failed(packet) => self.client.packets.pass(packet),
            Ending::Rows | Ending::Cut => {}
        }
    }

    fn pass_done(&mut self, done: &Done, is_more: bool) {
        self.session.row_count = done.affected_rows.try_into().ok();
        self.client.packets.send(|packet| {
            packet.put_u8(0);
            packet.put_lenenc_int(done.affected_rows);
            packet.put_lenenc_int(done.last_insert_id);
            packet.put_u16_le(done.status | if is_more { MORE } else { 0 });
            packet.extend(&done.rest);
        });
    }

    /// Passes on the results of what has been sent. `is_more` says that the client sent more with that.
    pub(super) async fn pass_results(&mut self, is_more: bool) -> Result<Ending, Stop> {
        loop {
            match self.receive().await? {
                0 => match Done::read(&self.packet).ok_or_else(senseless)? {
                    done if done.status & MORE == 0 => return Ok(Ending::Done(done)),
                    _ => self.pass_on(),
                },
                0xFF => return Ok(Ending::Failed(self.packet.clone())),
                NULL => self.pass_file().await?,
                _ => {
                    self.pass_on();
                    let status = match self.pass_list(is_more).await? {
                        // The rows of a cursor come when they are fetched.
                        Some(status) if status & StatusFlags::SERVER_STATUS_CURSOR_EXISTS.bits() == 0 => {
                            self.pass_list(is_more).await?
                        }
                        other => other,
                    };
                    match status {
                        None => return Ok(Ending::Cut),
                        Some(status) if status & MORE == 0 => return Ok(Ending::Rows),
                        Some(_) => {}
                    }
                }
            }
            // One of several statements can have changed anything.
            self.session.knows_settings = false;
        }
    }

    /// The database has asked for the file of a `LOAD DATA LOCAL`, which ends with an empty packet.
    async fn pass_file(&mut self) -> Result<(), Stop> {
        self.pass_on();
        while !self.packet.is_empty() {
            self.client.packets.receive(&mut self.packet).await.map_err(Stop::Client)?;
            self.link.pass(&self.packet);
            self.link.flush().await.map_err(Stop::Upstream)?;
        }
        Ok(())
    }

    /// Keeps the last statement's warnings, as they would be shown with no transaction open.
    pub(super) async fn keep_warnings(&mut self) -> Result<(), Stop> {
        self.begin(&[&[Command::COM_QUERY as u8], SHOW_WARNINGS].concat());
        let (mut packets, mut lists) = (Vec::new(), 0);
        while lists < 2 {
            if self.receive().await? == 0xFF {
                return Ok(());
            }
            lists += usize::from(is_end_of_list(&self.packet));
            mark_committed(&mut self.packet);
            packets.push(self.packet.clone());
        }
        self.session.warnings = packets;
        Ok(())
    }

    /// Answers a query from what was kept, if it asks for that.
    pub(super) fn show_kept_warnings(&mut self, text: &[u8]) -> bool {
        let text = text.trim_ascii();
        if self.session.warnings.is_empty()
            || !text.strip_suffix(b";").unwrap_or(text).eq_ignore_ascii_case(SHOW_WARNINGS)
        {
            return false;
        }
        self.session.warnings.iter().for_each(|packet| self.client.packets.pass(packet));
        self.pass_ending(&Ending::Rows, false);
        true
    }

    /// Runs a statement of our own in the client's session.
    pub(super) async fn ask(&mut self, statement: &[u8]) -> Result<Answer, Stop> {
        self.session.has_interposed = true;
        ask(&mut self.link, statement).await
    }
}
