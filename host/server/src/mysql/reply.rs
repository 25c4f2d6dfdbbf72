//! Results and errors, as packets.

use bytes::BufMut;
use mysql_common::Value;
use mysql_common::constants::{ColumnType, StatusFlags};
use mysql_common::io::BufMutExt;
use mysql_common::packets::{Column, ErrPacket, NullBitmap, ServerError, SqlState};
use mysql_common::proto::MySerialize;
use mysql_common::value::ServerSide;

use super::failure::Failure;
use super::packets::{Packets, Stream};

pub(super) const UTF8MB4: u8 = 45;
const BINARY: u8 = 63;
/// MySQL's clients have no room for more.
const MESSAGE_BYTES_MAX: usize = 511;

/// How rows are sent: binary ones answer a prepared statement.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Rows {
    Text,
    Binary,
}

/// A column's label, and its type.
pub(super) type Heading<'a> = (&'a str, ColumnType);

pub(super) struct Table<'a> {
    pub headings: Vec<Heading<'a>>,
    pub rows: Vec<Vec<Value>>,
}

impl<S: Stream> Packets<S> {
    pub fn fail(&mut self, failure: &Failure) {
        let message = &failure.message[..failure.message.floor_char_boundary(MESSAGE_BYTES_MAX)];
        let error = ServerError::new(failure.number, Some(SqlState::new(failure.state)), message.as_bytes());
        self.send(|packet| ErrPacket::Error(error).serialize(packet));
    }

    pub fn end_of_list(&mut self, status: StatusFlags) {
        self.send(|packet| packet.extend([0xFE, 0, 0].into_iter().chain(status.bits().to_le_bytes())));
    }

    pub fn describe(&mut self, headings: &[Heading], status: StatusFlags) {
        for &(label, kind) in headings {
            let (character_set, length) =
                if kind == ColumnType::MYSQL_TYPE_VAR_STRING { (UTF8MB4, 4_096) } else { (BINARY, 20_u32) };
            self.send(|packet| {
                Column::new(kind).with_name(label.as_bytes()).serialize(packet);
                // mysql_common 0.37 writes these two fields the wrong way round, so they are set here.
                let fields = packet.len() - 12;
                let mut fields = &mut packet[fields..];
                fields.put_u16_le(character_set.into());
                fields.put_u32_le(length);
            });
        }
        self.end_of_list(status);
    }

    /// Sends a table, or just that all is well.
    pub fn answer(&mut self, table: Option<&Table>, rows: Rows, status: StatusFlags) {
        let Some(table) = table else {
            return self.send(|packet| {
                packet.extend([0, 0, 0].into_iter().chain(status.bits().to_le_bytes()).chain([0, 0]))
            });
        };
        self.send(|packet| packet.put_lenenc_int(table.headings.len() as u64));
        self.describe(&table.headings, status);
        for row in &table.rows {
            self.send(
                |packet| if rows == Rows::Text { write_text(row, packet) } else { write_binary(row, packet) },
            );
        }
        self.end_of_list(status);
    }
}

fn write_text(row: &[Value], packet: &mut Vec<u8>) {
    for value in row {
        match value {
            Value::Int(number) => packet.put_lenenc_str(number.to_string().as_bytes()),
            Value::Bytes(text) => packet.put_lenenc_str(text),
            Value::Date(year, month, day, hour, minute, second, _) => {
                packet.put_lenenc_str(
                    format!("{year}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}").as_bytes(),
                );
            }
            Value::Time(_, _, hour, minute, second, _) => {
                packet.put_lenenc_str(format!("{hour:02}:{minute:02}:{second:02}").as_bytes());
            }
            _ => packet.put_u8(0xFB),
        }
    }
}

fn write_binary(row: &[Value], packet: &mut Vec<u8>) {
    let mut nulls = NullBitmap::<ServerSide>::new(row.len());
    row.iter().enumerate().for_each(|(place, value)| nulls.set(place, *value == Value::NULL));
    packet.put_u8(0);
    packet.put_slice(nulls.as_ref());
    row.iter().for_each(|value| value.serialize(packet));
}
