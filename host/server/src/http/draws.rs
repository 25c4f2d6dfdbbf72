//! Routes that give out IDs.

use axum::Json;
use axum::extract::State;
use axum::http::HeaderMap;
use axum::http::header::{ACCEPT, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use headers_accept::Accept;
use mediatype::{MediaType, media_type};
use seqmark_api::{
    BlockJson, BlockRequest, DrawQuery, NumberJson, NumberRequest, ReservationJson, ReserveQuery,
    ReserveRequest, Value, Wide, routes,
};
use seqmark_core::{Ask, Code, Count, Purpose};
use seqmark_records::Draw;

use super::extract::{Named, Query, Sent, SentOrEmpty, Shared, Who};
use super::reply::{Refusal, Reply};
use super::router::Routes;

const TEXT: &str = "text/plain; charset=utf-8";

pub(super) fn serve(api: &mut Routes) {
    api.serve_with(routes::NEXT.endpoint, next);
    api.serve_with(routes::NUMBER.endpoint, number);
    api.serve_with(routes::BLOCKS.endpoint, blocks);
    api.serve_with(routes::RESERVE.endpoint, reserve);
}

fn draw(draw: Draw, query: &DrawQuery) -> Draw {
    Draw { fresh: query.fresh == Some(true), ..draw }
}

async fn next(
    State(state): Shared,
    Who(caller): Who,
    Named(name): Named,
    Query(query): Query<DrawQuery>,
    headers: HeaderMap,
) -> Result<Response, Refusal> {
    let id = state.issuer.draw(&caller, &name, draw(Draw::one(Purpose::Ids), &query)).await?.block.first();
    let mut body = Vec::new();
    let kind =
        write_value(&mut body, id, headers.get(ACCEPT).is_some_and(|accept| wants_text(accept.as_bytes())));
    Ok(([(CONTENT_TYPE, kind)], body).into_response())
}

/// Whether an `Accept` header puts plain text before JSON.
pub(super) fn wants_text(accept: &[u8]) -> bool {
    const JSON: MediaType = media_type!(APPLICATION / JSON);
    const PLAIN: MediaType = media_type!(TEXT / PLAIN);
    const IN_UTF_8: MediaType = media_type!(TEXT / PLAIN; CHARSET = UTF_8);
    match accept {
        // Parsing these would cost as much as the draw.
        b"*/*" | b"application/json" => false,
        b"text/plain" => true,
        _ => {
            // The library tells `utf-8` from `UTF-8`.
            let accept = String::from_utf8_lossy(accept).to_ascii_uppercase().parse::<Accept>().ok();
            accept.is_some_and(|accept| {
                accept.negotiate(&[JSON, PLAIN, IN_UTF_8]).is_some_and(|best| *best != JSON)
            })
        }
    }
}

/// Writes the body of a reply to `next`, and returns its type.
pub(super) fn write_value(body: &mut Vec<u8>, id: i64, as_text: bool) -> &'static str {
    if as_text {
        body.extend_from_slice(format!("{id}\n").as_bytes());
        return TEXT;
    }
    serde_json::to_writer(body, &Value { value: Wide(id) }).expect("a number can be written to memory");
    "application/json"
}

async fn number(
    State(state): Shared,
    Who(caller): Who,
    Named(name): Named,
    Query(query): Query<DrawQuery>,
    headers: HeaderMap,
    SentOrEmpty(request): SentOrEmpty<NumberRequest>,
) -> Result<Response, Refusal> {
    let number: NumberJson = match request {
        NumberRequest { key: Some(key), date } => state.issuer.issue(&caller, &name, key, date).await?.into(),
        NumberRequest { date: Some(_), .. } => {
            return Err(Code::Invalid.error("a date is for a ledger, and needs a key").into());
        }
        NumberRequest { .. } => {
            let issued = state.issuer.draw(&caller, &name, draw(Draw::one(Purpose::Numbers), &query)).await?;
            issued.number.expect("a number was asked for").into()
        }
    };
    let (mut body, as_text) =
        (Vec::new(), headers.get(ACCEPT).is_some_and(|accept| wants_text(accept.as_bytes())));
    let date = number.date.filter(|_| as_text).map(|date| [("seqmark-date", date.to_string())]);
    let kind = write_number(&mut body, number, as_text);
    Ok(([(CONTENT_TYPE, kind)], date, body).into_response())
}

/// Writes the body of a reply to `number`, and returns its type.
pub(super) fn write_number(body: &mut Vec<u8>, number: impl Into<NumberJson>, as_text: bool) -> &'static str {
    let number = number.into();
    if as_text {
        body.extend(number.number.bytes().chain([b'\n']));
        return TEXT;
    }
    serde_json::to_writer(body, &number).expect("a number can be written to memory");
    "application/json"
}

pub(super) async fn blocks(
    State(state): Shared,
    Who(caller): Who,
    Named(name): Named,
    Query(query): Query<DrawQuery>,
    Sent(body): Sent<BlockRequest>,
) -> Reply<BlockJson> {
    let ask = Ask::Exactly(Count::new(body.count)?);
    Ok(Json(state.issuer.draw(&caller, &name, draw(ask.into(), &query)).await?.block.into()))
}

async fn reserve(
    State(state): Shared,
    Who(caller): Who,
    Named(name): Named,
    Query(ReserveQuery { purpose }): Query<ReserveQuery>,
    Sent(body): Sent<ReserveRequest>,
) -> Reply<ReservationJson> {
    let reservation = state.issuer.reserve(&caller, body.named(name, purpose.unwrap_or_default())?).await?;
    Ok(Json(ReservationJson::new(reservation, purpose)))
}
