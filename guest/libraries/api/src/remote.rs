//! Getting a call to one of several servers: retries, failing over, and the store's identity.

use std::collections::BTreeMap;
use std::io::{Read, Write};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};
use std::time::Duration;

use seqmark_core::{Code, Error, Result, refuse};

use crate::routes::Endpoint;
use crate::{Problem, Rereadable, STORE_HEADER};

/// The pause before the second round of attempts. It doubles each round, up to [`PAUSE_MAX`].
const PAUSE_FIRST: Duration = Duration::from_millis(100);
const PAUSE_MAX: Duration = Duration::from_secs(1);
const ROUNDS_DEFAULT: u32 = 4;

/// One HTTP request.
pub struct Call<'a> {
    /// In capitals.
    pub method: &'static str,
    /// The server's URL, with no slash at its end.
    pub server: &'a str,
    /// The path and query, encoded.
    pub path: &'a str,
    /// Names and values.
    pub headers: &'a [(&'static str, &'a str)],
    /// JSON, or empty.
    pub body: &'a [u8],
    /// It goes through a whole store, and so may take minutes.
    pub is_slow: bool,
}

/// One HTTP response.
pub struct Reply {
    /// The status.
    pub status: u16,
    /// The value of [`STORE_HEADER`].
    pub store: Option<String>,
    /// The body.
    pub body: Vec<u8>,
}

/// Bodies that are too large to hold.
#[derive(Default)]
pub struct Streams<'a> {
    /// The request's, from its start.
    pub request: Option<&'a mut dyn Rereadable>,
    reply: Option<&'a mut dyn Write>,
    /// Some of a reply may have been written, so no other server's can follow.
    is_spent: bool,
}

impl<'a> Streams<'a> {
    pub(crate) fn from(request: &'a mut dyn Rereadable) -> Streams<'a> {
        Streams { request: Some(request), ..Streams::default() }
    }

    pub(crate) fn to(reply: &'a mut dyn Write) -> Streams<'a> {
        Streams { reply: Some(reply), ..Streams::default() }
    }

    /// Whether the body of a reply with this status and store is for [`keep`](Self::keep).
    pub fn is_wanted(&self, reply: &Reply) -> bool {
        self.reply.is_some() && reply.status == 200 && reply.store.is_some()
    }

    /// Copies a reply's body to where it is wanted.
    pub fn keep(&mut self, body: &mut dyn Read) -> Result<(), Failure> {
        self.is_spent = true;
        let copied = self.reply.as_mut().map_or(Ok(0), |to| std::io::copy(body, to));
        copied.map(drop).map_err(|error| Failure::Lost(error.to_string()))
    }
}

/// Why there is no reply.
pub enum Failure {
    /// The request certainly did not reach the server.
    NotSent(String),
    /// It may have.
    Lost(String),
}

/// Sends HTTP requests.
pub trait Transport {
    /// Sends a request once, following no redirect, and within a time limit. Only backups and restores have streams.
    fn send(&self, call: &Call, streams: &mut Streams) -> Result<Reply, Failure>;

    /// Waits.
    fn pause(&self, time: Duration);
}

/// Whether a call can be sent again when its reply is lost.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Repeat {
    /// A read, or a draw: a lost reply is a gap.
    Safe,
    /// A change, which could undo someone else's if it were made twice.
    Never,
}

/// A client of one or more servers that share a store.
pub struct Remote<T> {
    transport: T,
    servers: Vec<String>,
    authorization: String,
    rounds: u32,
    /// The server that answered last.
    current: AtomicUsize,
    /// The store of the first server that answered.
    store: OnceLock<String>,
    /// For each key, the place of the server that issued it last.
    pub(crate) drawn: Mutex<BTreeMap<String, usize>>,
}

impl<T: Transport> Remote<T> {
    /// A client of the servers in `urls`, which are separated by commas. It sends nothing yet.
    pub fn new(transport: T, urls: &str, token: &str) -> Result<Remote<T>> {
        let token = token.trim();
        if !token.bytes().all(|byte| (b' '..=b'~').contains(&byte)) {
            refuse!(Invalid, "the token holds a character that no token has; copy it again");
        }
        Ok(Remote {
            transport,
            servers: urls.split(',').map(server_url).collect::<Result<_>>()?,
            authorization: format!("Bearer {token}"),
            rounds: ROUNDS_DEFAULT,
            current: AtomicUsize::new(0),
            store: OnceLock::new(),
            drawn: Default::default(),
        })
    }

    /// Sets how many times a call goes round the servers before it gives up. The default is 4.
    pub fn with_rounds(mut self, rounds: u32) -> Remote<T> {
        self.rounds = rounds.max(1);
        self
    }

    /// Sends a call until a server answers it, and returns that server's place and the body.
    /// `path` is given the place of the server that is about to be tried.
    pub(crate) fn send(
        &self,
        endpoint: Endpoint,
        path: &dyn Fn(usize) -> String,
        body: &[u8],
        repeat: Repeat,
        mut streams: Streams,
    ) -> Result<(usize, Vec<u8>)> {
        let first = self.current.load(Relaxed);
        let mut errors: Vec<Error> = Vec::new();
        for round in 0..self.rounds {
            if round > 0 {
                self.transport
                    .pause(PAUSE_FIRST.saturating_mul(2u32.saturating_pow(round - 1)).min(PAUSE_MAX));
            }
            errors.clear();
            for place in (first..self.servers.len()).chain(0..first) {
                match self.attempt(
                    &self.servers[place],
                    endpoint,
                    &path(place),
                    body,
                    repeat,
                    &mut streams,
                )? {
                    Ok(body) => {
                        self.current.store(place, Relaxed);
                        return Ok((place, body));
                    }
                    Err(error) if streams.is_spent => {
                        return Err(error);
                    }
                    Err(error) => errors.push(error),
                }
            }
            if errors.iter().all(|error| error.code != Code::Unavailable) {
                break;
            }
        }
        let waiting = errors.iter().any(|error| error.code == Code::Unavailable);
        let messages: Vec<_> = errors.into_iter().map(|error| error.message).collect();
        Err(if waiting { Code::Unavailable } else { Code::Other }.error(messages.join("; ")))
    }

    /// The outer error ends the call. The inner one lets another server be tried.
    fn attempt(
        &self,
        server: &str,
        endpoint: Endpoint,
        path: &str,
        body: &[u8],
        repeat: Repeat,
        streams: &mut Streams,
    ) -> Result<Result<Vec<u8>>> {
        let mut headers = vec![("authorization", self.authorization.as_str())];
        headers.extend((endpoint.method != "GET").then_some(("content-type", "application/json")));
        // A server with another store refuses before it acts.
        headers.extend(self.store.get().map(|store| (STORE_HEADER, store.as_str())));
        let doubt = |cause: String| match repeat {
            Repeat::Safe => Ok(Err(Code::Unavailable.error(cause))),
            Repeat::Never => Err(Code::Unavailable
                .error(format!("{cause}; the change may have been made, so look before you try again"))),
        };
        let call = Call {
            method: endpoint.method,
            server,
            path,
            headers: &headers,
            body,
            is_slow: endpoint.is_slow,
        };
        if let Some(Err(error)) = streams.request.as_mut().map(|request| request.rewind()) {
            refuse!(Other, "cannot read what is to be sent: {error}");
        }
        let reply = match self.transport.send(&call, streams) {
            Ok(reply) => reply,
            Err(Failure::NotSent(cause)) => {
                return Ok(Err(Code::Unavailable.error(format!("cannot reach {server}: {cause}"))));
            }
            Err(Failure::Lost(cause)) => return doubt(format!("no reply from {server}: {cause}")),
        };
        let Some(store) = reply.store else {
            // A server that is waiting for its store has done nothing.
            if let Ok(waiting @ Problem { status: 503, .. }) = serde_json::from_slice(&reply.body) {
                return Ok(Err(Code::Unavailable.error(format!("{server}: {}", waiting.detail))));
            }
            let cause = format!("{server} answered {}, but not as a Seqmark server", reply.status);
            // A proxy answers like this when the server behind it is down.
            return if reply.status >= 500 { doubt(cause) } else { Ok(Err(Code::Other.error(cause))) };
        };
        let expected = self.store.get_or_init(|| store.clone());
        if *expected != store {
            return Ok(Err(Code::Other.error(format!(
                "{server} has another store ({store}, not {expected}), whose IDs could repeat these; check the URLs"
            ))));
        }
        if (200..300).contains(&reply.status) {
            return Ok(Ok(reply.body));
        }
        match serde_json::from_slice::<Problem>(&reply.body).map(Error::from) {
            Ok(error) if error.code == Code::Unavailable => doubt(format!("{server}: {error}")),
            Ok(error) => Err(error),
            Err(_) => Err(Code::Other.error(format!("{server} answered {} with no reason", reply.status))),
        }
    }
}

fn server_url(text: &str) -> Result<String> {
    let url = text.trim().trim_end_matches('/');
    let (scheme, rest) = url.split_once("://").unwrap_or_default();
    let scheme = scheme.to_ascii_lowercase();
    if rest.contains('@') {
        refuse!(Invalid, "a server's URL takes no user name or password; give a token instead");
    }
    if !["http", "https"].contains(&scheme.as_str()) || rest.is_empty() || rest.contains([' ', '?', '#']) {
        refuse!(Invalid, "{url:?} is not a server's URL, such as http://{}", crate::DEFAULT_ADDRESS);
    }
    Ok(format!("{scheme}://{rest}"))
}
