//! Prepared statements, which some drivers use for every query. Each is kept as its text.

use std::collections::HashMap;

use bytes::BufMut;
use mysql_common::constants::{ColumnType, StatusFlags};
use mysql_common::io::ParseBuf;
use seqmark_core::{Code, Result};
use seqmark_formats::sql::{Query, bind, parse_queries};

use super::failure::Failure;
use super::packets::{Packets, Stream};
use super::parameters::{self, Parameter};
use super::session::headings;

const STATEMENTS_MAX: usize = 1_024;
const STATEMENT_BYTES_MAX: usize = 16 * 1024;

struct Kept {
    text: Vec<u8>,
    parameters: usize,
    /// A type and its flags for each parameter. A client sends them only when they change.
    kinds: Vec<[u8; 2]>,
}

#[derive(Default)]
pub(super) struct Prepared {
    kept: HashMap<u32, Kept>,
    last_id: u32,
}

impl Prepared {
    pub fn prepare(&mut self, text: &[u8], packets: &mut Packets<impl Stream>, status: StatusFlags) {
        let mut parameters = 0_u16;
        let parsed = if self.kept.len() < STATEMENTS_MAX && text.len() <= STATEMENT_BYTES_MAX {
            // This passes for a name and for a number.
            parse_queries(&bind(text, || {
                parameters += 1;
                "'1'".into()
            }))
        } else {
            Err(Code::Invalid.error(format!(
                "a connection can prepare {STATEMENTS_MAX} statements of {STATEMENT_BYTES_MAX} bytes"
            )))
        };
        let statement = match parsed.as_deref() {
            Ok([query]) => &query.statement,
            Ok(_) => return packets.fail(&Code::Invalid.error("prepare one statement at a time").into()),
            Err(error) => return packets.fail(&Failure::unanswerable(error.clone())),
        };
        let headings = headings(statement);
        self.last_id = self.last_id.wrapping_add(1);
        self.kept.insert(
            self.last_id,
            Kept { text: text.into(), parameters: parameters.into(), kinds: Vec::new() },
        );
        packets.send(|packet| {
            packet.put_u8(0);
            packet.put_u32_le(self.last_id);
            packet.put_u16_le(headings.len().try_into().expect("the parser limits the columns"));
            packet.put_u16_le(parameters);
            packet.put_bytes(0, 3);
        });
        for list in [vec![("?", ColumnType::MYSQL_TYPE_VAR_STRING); parameters.into()], headings]
            .iter()
            .filter(|list| !list.is_empty())
        {
            packets.describe(list, status);
        }
    }

    pub fn close(&mut self, body: &[u8]) {
        if let Some(id) = ParseBuf(body).checked_eat_u32_le() {
            self.kept.remove(&id);
        }
    }

    /// The statement that a COM_STMT_EXECUTE asks for, with its parameters in it.
    pub fn bind(&mut self, body: &[u8]) -> Result<Vec<Query>> {
        let mut body = ParseBuf(body);
        let kept = body.checked_eat_u32_le().and_then(|id| self.kept.get_mut(&id));
        let kept = kept.ok_or_else(|| Code::Invalid.error("that statement is not prepared"))?;
        // The cursor's flags and the count of runs come first.
        let given = body
            .0
            .get(5..)
            .and_then(|body| parameters::read(body, &mut kept.kinds, &vec![false; kept.parameters]));
        let values: Option<Vec<_>> = given.and_then(|given| given.iter().map(Parameter::value).collect());
        let values = values.ok_or_else(|| {
            Code::Invalid.error("the statement's parameters must be names and whole numbers")
        })?;
        let mut values = values.iter();
        parse_queries(&bind(&kept.text, || {
            values.next().map(|value| value.as_sql(false)).unwrap_or_default()
        }))
    }
}
