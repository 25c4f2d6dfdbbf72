//! A short cut for the request that is nearly all of a server's load: a plain `POST .../next` or `.../number`.
//!
//! Going through hyper and the router doubles its cost. So a connection is served here until it
//! sends anything else, or anything in doubt. That is left unread, and hyper takes over for good.

use std::io::{self, Write};
use std::net::IpAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use seqmark_api::STORE_HEADER;
use seqmark_core::{Name, Purpose};
use seqmark_records::Draw;
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncWrite, AsyncWriteExt};
use tokio::time::{Instant, sleep};

use super::door::Door;
use super::extract::sequence_in;
use super::reply::Refusal;
use super::{authorization, draws};
use crate::access::{Caller, Visitor};
use crate::listener::Stopping;

const HEADERS_MAX: usize = 16;

struct Plain {
    head_bytes: usize,
    caller: Arc<Caller>,
    name: Name,
    purpose: Purpose,
    wants_text: bool,
}

impl Door {
    /// Serves plain draws. Returns true if hyper is to go on, and false if the connection is done.
    /// It has `idled` for so long already.
    pub(super) async fn fast_path(
        &self,
        stream: &mut (impl AsyncBufRead + AsyncWrite + Unpin),
        address: IpAddr,
        stopping: &mut Stopping,
        idled: Duration,
    ) -> io::Result<bool> {
        let patience = self.idle_timeout.saturating_sub(idled);
        let (mut stop, mut idle) = (pin!(stopping.wait()), pin!(sleep(patience)));
        let (mut reply, mut body, mut date) = (Vec::new(), Vec::new(), (None, String::new()));
        let mut answered = Instant::now().checked_sub(idled).unwrap_or_else(Instant::now);
        loop {
            let plain = tokio::select! {
                biased;
                () = &mut stop => return Ok(false),
                received = stream.fill_buf() => self.recognise(received?),
                () = &mut idle => {
                    // Moved only when it rings, since a timer for each request would cost as much as the draw.
                    if answered.elapsed() >= self.idle_timeout {
                        return Ok(false);
                    }
                    idle.as_mut().reset(answered + self.idle_timeout);
                    continue;
                }
            };
            let Some(Plain { head_bytes, caller, name, purpose, wants_text }) = plain else {
                return Ok(true);
            };
            stream.consume(head_bytes);
            let visitor = Visitor { caller, address };
            let drawn = self.state.issuer.draw(&visitor, &name, Draw::one(purpose)).await;
            answered = Instant::now();
            if date.0.is_none_or(|made: Instant| (answered - made).as_secs() > 0) {
                date = (Some(answered), httpdate::fmt_http_date(SystemTime::now()));
            }
            body.clear();
            reply.clear();
            let (store, date) = (self.state.database.identity(), &date.1);
            match drawn {
                Ok(issued) => {
                    let kind = match issued.number {
                        Some(number) => draws::write_number(&mut body, number, wants_text),
                        None => draws::write_value(&mut body, issued.block.first(), wants_text),
                    };
                    let length = body.len();
                    write!(
                        reply,
                        "HTTP/1.1 200 OK\r\ncontent-type: {kind}\r\ncontent-length: {length}\r\n{STORE_HEADER}: {store}\r\ndate: {date}\r\n\r\n"
                    )?;
                    reply.extend_from_slice(&body);
                }
                Err(refused) => {
                    self.state.note_refusal(Some(&name), Some(&visitor.actor), address, &refused.error);
                    reply.extend(Refusal::from(refused).whole(store, ("date", date)).bytes())
                }
            }
            stream.write_all(&reply).await?;
            stream.flush().await?;
        }
    }

    fn recognise(&self, received: &[u8]) -> Option<Plain> {
        let mut headers = [httparse::EMPTY_HEADER; HEADERS_MAX];
        let mut request = httparse::Request::new(&mut headers);
        let httparse::Status::Complete(head_bytes) = request.parse(received).ok()? else { return None };
        let routes = [("/next", Purpose::Ids), ("/number", Purpose::Numbers)];
        let (name, purpose) = routes
            .into_iter()
            .find_map(|(route, purpose)| Some((sequence_in(request.path?, route)?, purpose)))?;
        if request.method != Some("POST") || request.version != Some(1) {
            return None;
        }
        let (mut authorization, mut accept) = (None, None);
        for header in request.headers.iter() {
            let is = |name: &str| header.name.eq_ignore_ascii_case(name);
            let is_plain = match header.value {
                value if is("authorization") => authorization.replace(value).is_none(),
                value if is("accept") => accept.replace(value).is_none(),
                value if is("content-length") => value == b"0",
                value if is("connection") => value.eq_ignore_ascii_case(b"keep-alive"),
                value if is(STORE_HEADER) => self.identity == value,
                _ => !is("transfer-encoding") && !is("expect") && !is("upgrade") && !is("origin"),
            };
            if !is_plain {
                return None;
            }
        }
        Some(Plain {
            head_bytes,
            caller: self
                .state
                .access
                .known(authorization::after_scheme(authorization?, "Bearer")?)
                .filter(|caller| caller.admit().is_ok())?,
            name,
            purpose,
            wants_text: accept.is_some_and(draws::wants_text),
        })
    }
}
