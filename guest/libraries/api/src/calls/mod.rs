//! The API's routes, as methods of a client. Those that draw are here.

mod admin;
mod operations;

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use seqmark_core::{
    Block, Code, Count, Extended, Name, Number, Purpose, Request, Reservation, Reserve, Result, Sequence,
    Shaped,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::remote::Repeat;
use crate::*;

/// For each key, the place of the server that issued it last.
pub(crate) type LastServers = Mutex<BTreeMap<String, usize>>;

impl<T: Transport> Remote<T> {
    /// One ID, from the block that a server holds. One thread's IDs rise even across a failover.
    pub fn next_value(&self, name: &Name) -> Result<i64> {
        Ok(self.draw::<Value>(name, "/next", &[])?.value.0)
    }

    /// Exactly `count` IDs, from the block that a server holds.
    pub fn next_block(&self, name: &Name, count: Count) -> Result<Block> {
        self.draw::<BlockJson>(name, "/blocks", &encode(&BlockRequest { count: count.get() })?)?.try_into()
    }

    /// One number, from the block that a server holds.
    pub fn next_number(&self, name: &Name) -> Result<Number> {
        self.draw::<NumberJson>(name, "/number", &[]).map(Into::into)
    }

    /// One page of sequences.
    pub fn page(&self, query: &ListQuery) -> Result<SequencePage> {
        self.get(&with_query("/v1/sequences", query)?)
    }

    /// Like [`page`](Self::page), with every setting.
    pub fn extended_page(&self, query: &ListQuery) -> Result<ExtendedPage> {
        self.get(&with_query("/v1/sequences", query)?)
    }

    /// One page of the sequences that are deleted, as they last stood.
    pub fn deleted_page(&self, query: &ListQuery) -> Result<ExtendedPage> {
        self.get(&with_query("/v1/deleted", query)?)
    }

    /// One of them.
    pub fn describe_deleted(&self, name: &Name) -> Result<Extended<Sequence>> {
        self.get::<ExtendedJson<SequenceJson>>(&format!("/v1/deleted/{}", escape(name.as_str())))?.sequence()
    }

    /// What the server found when it last read the columns that a sequence feeds.
    pub fn last_checks(&self, name: &Name) -> Result<ColumnChecks> {
        self.get(&sequence_path(name, "/columns"))
    }

    fn each_listed(&self, route: &str, each: &mut dyn FnMut(Extended<Sequence>) -> Result<()>) -> Result<()> {
        let mut query = ListQuery { limit: Some(PAGE_ROWS_MAX), ..ListQuery::default() };
        loop {
            let page = self.get::<ExtendedPage>(&with_query(route, &query)?)?.sequences;
            query.after =
                page.last().filter(|_| page.len() as u64 >= PAGE_ROWS_MAX).map(|last| last.0.name.clone());
            page.into_iter().try_for_each(|json| each(json.sequence()?))?;
            if query.after.is_none() {
                return Ok(());
            }
        }
    }

    fn plan(&self, route: &str, request: &impl Serialize, terms: &Terms) -> Result<ChangePlan> {
        let repeat = if terms.dry_run { Repeat::Safe } else { Repeat::Never };
        decode(&self.bytes("POST", route, &encode(request)?, repeat)?)
    }

    /// The server, and what this client's token may do there.
    pub fn server(&self) -> Result<ServerInfo> {
        self.get("/v1/server")
    }

    fn draw<R: DeserializeOwned>(&self, name: &Name, route: &str, body: &[u8]) -> Result<R> {
        let drawn = || self.drawn.lock().unwrap_or_else(PoisonError::into_inner);
        let before = drawn().get(name.key()).copied();
        // Another server's block may be older than the IDs that we have had.
        let fresh = |place| if before.is_some_and(|before| before != place) { "?fresh=true" } else { "" };
        let path = |place| sequence_path(name, route) + fresh(place);
        let (place, reply) = self.send("POST", &path, body, Repeat::Safe, None)?;
        if before != Some(place) {
            drawn().insert(name.key().into(), place);
        }
        decode(&reply)
    }

    fn bytes(&self, method: &'static str, path: &str, body: &[u8], repeat: Repeat) -> Result<Vec<u8>> {
        Ok(self.send(method, &|_| path.into(), body, repeat, None)?.1)
    }

    fn get<R: DeserializeOwned>(&self, path: &str) -> Result<R> {
        decode(&self.bytes("GET", path, &[], Repeat::Safe)?)
    }

    fn write<R: DeserializeOwned>(
        &self,
        method: &'static str,
        path: &str,
        body: &impl Serialize,
    ) -> Result<R> {
        decode(&self.bytes(method, path, &encode(body)?, Repeat::Never)?)
    }
}

impl<T: Transport> Reserve for Remote<T> {
    fn reserve(&self, request: &Request) -> Result<Reservation> {
        let body = encode(&ReserveRequest::from(request))?;
        let reply = self.bytes("POST", &sequence_path(&request.name, "/reserve"), &body, Repeat::Safe)?;
        decode::<ReservationJson>(&reply)?.try_into()
    }

    fn reserve_for(&self, request: &Request, purpose: Purpose) -> Result<Shaped> {
        let path =
            with_query(&sequence_path(&request.name, "/reserve"), &ReserveQuery { purpose: Some(purpose) })?;
        let reply = self.bytes("POST", &path, &encode(&ReserveRequest::from(request))?, Repeat::Safe)?;
        decode::<ReservationJson>(&reply)?.try_into()
    }

    fn keyed_number(&self, name: &Name, key: &str) -> Result<Number> {
        let body = encode(&NumberRequest { key: Some(key.into()) })?;
        decode::<NumberJson>(&self.bytes("POST", &sequence_path(name, "/number"), &body, Repeat::Safe)?)
            .map(Into::into)
    }
}

fn escape(text: &str) -> impl std::fmt::Display {
    utf8_percent_encode(text, NON_ALPHANUMERIC)
}

fn sequence_path(name: &Name, route: &str) -> String {
    format!("/v1/sequences/{}{route}", escape(name.as_str()))
}

fn token_path(name: &Name, route: &str) -> String {
    format!("/v1/tokens/{}{route}", escape(name.as_str()))
}

fn with_query(path: &str, query: &impl Serialize) -> Result<String> {
    let query = serde_urlencoded::to_string(query).map_err(|error| Code::Other.error(error.to_string()))?;
    Ok(format!("{path}?{query}"))
}

/// Reads the part of a route after its `?`.
pub fn read_query<T: DeserializeOwned>(query: &str) -> Result<T> {
    serde_urlencoded::from_str(query).map_err(|error| Code::Invalid.error(error.to_string()))
}

fn encode(body: &impl Serialize) -> Result<Vec<u8>> {
    serde_json::to_vec(body).map_err(|error| Code::Other.error(error.to_string()))
}

fn decode<R: DeserializeOwned>(reply: &[u8]) -> Result<R> {
    serde_json::from_slice(reply)
        .map_err(|error| Code::Other.error(format!("the server's reply makes no sense: {error}")))
}
