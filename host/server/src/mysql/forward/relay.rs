//! Passing the database's replies on, and asking it things of our own.

use std::io;

use bytes::BufMut;
use mysql_common::constants::{Command, StatusFlags};
use mysql_common::io::{BufMutExt, ParseBuf};

use super::{Forwarder, Stop};
use crate::mysql::failure::Failure;
use crate::mysql::packets::Stream;

const MORE: u16 = StatusFlags::SERVER_MORE_RESULTS_EXISTS.bits();
const NULL: u8 = 0xFB;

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
    status: u16,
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

    /// Only an INSERT of several rows is summed up, after the count of warnings.
    pub fn is_of_one_row(&self) -> bool {
        self.rest.len() <= 3
    }

    pub fn has_no_duplicates(&self) -> bool {
        let summary = String::from_utf8_lossy(&self.rest);
        summary.contains(&format!("Records: {}  Duplicates: 0 ", self.affected_rows))
    }
}

/// How a statement's results ended.
pub(super) enum Ending {
    /// This has yet to be sent.
    Done(Done),
    Rows,
    Failed,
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
        self.client.packets.pass(&self.packet);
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

    pub(super) fn pass_done(&mut self, done: &Done, is_more: bool) {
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
                0xFF => {
                    self.pass_on();
                    return Ok(Ending::Failed);
                }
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
                        None => return Ok(Ending::Failed),
                        Some(status) if status & MORE == 0 => return Ok(Ending::Rows),
                        Some(_) => {}
                    }
                }
            }
            // One of several statements can have changed anything.
            self.knows_settings = false;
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

    /// Runs a statement of our own, and gives its rows, with NULL as empty.
    pub(super) async fn ask(&mut self, statement: &[u8]) -> Result<Vec<Vec<Vec<u8>>>, Stop> {
        self.begin(&[&[Command::COM_QUERY as u8], statement].concat());
        let (mut rows, mut lists) = (Vec::new(), 0);
        let mut first = Some(self.receive().await?).filter(|first| *first != 0);
        while let Some(byte) = first {
            if byte == 0xFF {
                return Err(Stop::Refused(Failure::read(&self.packet)));
            } else if is_end_of_list(&self.packet) {
                lists += 1;
            } else if lists == 1 {
                let mut row = ParseBuf(&self.packet);
                let cell = || match row.0.first()? {
                    &NULL => row.checked_eat(1).map(|_| Vec::new()),
                    _ => row.checked_eat_lenenc_str().map(Vec::from),
                };
                rows.push(std::iter::from_fn(cell).collect());
            }
            first = if lists < 2 { Some(self.receive().await?) } else { None };
        }
        Ok(rows)
    }
}
