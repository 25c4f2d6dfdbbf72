//! The API's routes, as methods of a client. Those that draw are here.

mod admin;
mod operations;

use std::sync::PoisonError;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use seqmark_core::{Block, Code, Count, Each, Name, Number, Request, Reservation, Reserve, Result, Sequence};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::remote::Repeat;
use crate::routes::{self, Endpoint, Needs, Nothing, Route};
use crate::*;

const NOTHING: &Nothing = &Nothing {};

impl<T: Transport> Remote<T> {
    /// One ID, from the block that a server holds. One thread's IDs rise even across a failover.
    pub fn next_value(&self, name: &Name) -> Result<i64> {
        Ok(self.draw(routes::NEXT, name, &[])?.0.value.0)
    }

    /// Exactly `count` IDs, from the block that a server holds.
    pub fn next_block(&self, name: &Name, count: Count) -> Result<Block> {
        self.draw(routes::BLOCKS, name, &encode(&BlockRequest { count: count.get() })?)?.try_into()
    }

    /// One number, from the block that a server holds.
    pub fn next_number(&self, name: &Name) -> Result<Number> {
        Ok(seqmark_core::Entry::from(self.draw(routes::NUMBER, name, &[])?.0).number)
    }

    /// The server, and what this client's token may do there.
    pub fn server(&self) -> Result<ServerInfo> {
        self.call(routes::SERVER, None)
    }

    /// Calls a route that takes a query. `name` is for its path.
    pub fn get<Q: Serialize, R: DeserializeOwned>(
        &self,
        route: Route<Q, Nothing, R>,
        name: Option<&Name>,
        query: &Q,
    ) -> Result<R> {
        self.exchange(route.endpoint, &path(route.endpoint, name, query)?, &[])
    }

    /// Calls a route that takes a body.
    pub fn post<B: Serialize, R: DeserializeOwned>(
        &self,
        route: Route<Nothing, B, R>,
        name: Option<&Name>,
        body: &B,
    ) -> Result<R> {
        self.exchange(route.endpoint, &path(route.endpoint, name, NOTHING)?, &encode(body)?)
    }

    /// Calls a route that takes neither.
    pub fn call<R: DeserializeOwned>(
        &self,
        route: Route<Nothing, Nothing, R>,
        name: Option<&Name>,
    ) -> Result<R> {
        self.get(route, name, NOTHING)
    }

    /// Gives `each` all that a list has for a query, in order of name.
    pub fn each_listed(
        &self,
        route: Route<ListQuery, Nothing, SequencePage>,
        ListQuery { search, warned, troubled, .. }: ListQuery,
        each: Each<Sequence>,
    ) -> Result<()> {
        let mut query =
            ListQuery { search, warned, troubled, limit: Some(PAGE_ROWS_MAX), ..ListQuery::default() };
        loop {
            let page = self.get(route, None, &query)?.sequences;
            let is_last = (page.len() as u64) < PAGE_ROWS_MAX;
            query.after = page.last().map(|last| last.name.clone());
            page.into_iter().try_for_each(|json| each(json.sequence()?))?;
            if is_last {
                return Ok(());
            }
        }
    }

    fn draw<B, R: DeserializeOwned>(
        &self,
        route: Route<DrawQuery, B, R>,
        name: &Name,
        body: &[u8],
    ) -> Result<R> {
        let drawn = || self.drawn.lock().unwrap_or_else(PoisonError::into_inner);
        let (before, path) = (drawn().get(name.key()).copied(), path(route.endpoint, Some(name), NOTHING)?);
        // Another server's block may be older than the IDs that we have had.
        let fresh = |place| if before.is_some_and(|before| before != place) { "?fresh=true" } else { "" };
        let (place, reply) = self.send(
            route.endpoint,
            &|place| path.clone() + fresh(place),
            body,
            Repeat::Safe,
            Streams::default(),
        )?;
        if before != Some(place) {
            drawn().insert(name.key().into(), place);
        }
        decode(&reply)
    }

    fn exchange<R: DeserializeOwned>(&self, endpoint: Endpoint, path: &str, body: &[u8]) -> Result<R> {
        let is_safe = endpoint.method == "GET" || endpoint.needs == Needs::Issuer;
        let repeat = if is_safe { Repeat::Safe } else { Repeat::Never };
        let (_, reply) = self.send(endpoint, &|_| path.into(), body, repeat, Streams::default())?;
        decode(if endpoint.status == 204 { b"{}" } else { &reply })
    }
}

impl<T: Transport> Reserve for Remote<T> {
    fn reserve(&self, request: &Request) -> Result<Reservation> {
        let endpoint = routes::RESERVE.endpoint;
        let path = path(endpoint, Some(&request.name), &ReserveQuery { purpose: Some(request.purpose) })?;
        self.exchange::<ReservationJson>(endpoint, &path, &encode(&ReserveRequest::from(request))?)?
            .try_into()
    }
}

fn path(endpoint: Endpoint, name: Option<&Name>, query: &impl Serialize) -> Result<String> {
    let name = utf8_percent_encode(name.map_or("", Name::as_str), NON_ALPHANUMERIC).to_string();
    let query = serde_urlencoded::to_string(query).map_err(|error| Code::Other.error(error.to_string()))?;
    let mark = if query.is_empty() { "" } else { "?" };
    Ok(endpoint.path.replace("{name}", &name) + mark + &query)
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
