//! Routes that give out IDs.

use axum::Json;
use axum::extract::State;
use axum::http::HeaderMap;
use axum::http::header::{ACCEPT, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use seqmark_api::{BlockJson, BlockRequest, DrawQuery, ReservationJson, ReserveRequest, Value, Wide};
use seqmark_core::{Ask, Count};

use super::extract::{Named, Query, Sent, Shared, Who};
use super::reply::{Refusal, Reply};
use seqmark_records::Draw;

fn draw(ask: Ask, query: &DrawQuery) -> Draw {
    let mut draw = Draw::from(ask);
    draw.fresh = query.fresh == Some(true);
    draw
}

/// Issue one ID
///
/// With `Accept: text/plain`, the reply is the ID and a line feed.
#[utoipa::path(post, path = "/v1/sequences/{name}/next", tag = "ids", params(("name" = String, Path), DrawQuery),
    responses((status = 200, description = "The ID.", content((Value = "application/json"), (String = "text/plain")))))]
pub(super) async fn next(
    State(state): Shared,
    Who(caller): Who,
    Named(name): Named,
    Query(query): Query<DrawQuery>,
    headers: HeaderMap,
) -> Result<Response, Refusal> {
    let id = state.issuer.draw(&caller, &name, draw(Ask::ONE, &query)).await?.first();
    let mut body = Vec::new();
    let kind =
        write_value(&mut body, id, headers.get(ACCEPT).is_some_and(|accept| wants_text(accept.as_bytes())));
    Ok(([(CONTENT_TYPE, kind)], body).into_response())
}

pub(super) fn wants_text(accept: &[u8]) -> bool {
    accept.starts_with(b"text/plain")
}

/// Writes the body of a reply to `next`, and returns its type.
pub(super) fn write_value(body: &mut Vec<u8>, id: i64, as_text: bool) -> &'static str {
    if as_text {
        body.extend_from_slice(format!("{id}\n").as_bytes());
        return "text/plain; charset=utf-8";
    }
    serde_json::to_writer(body, &Value { value: Wide(id) }).expect("a number can be written to memory");
    "application/json"
}

/// Issue a block of IDs
#[utoipa::path(post, path = "/v1/sequences/{name}/blocks", tag = "ids", params(("name" = String, Path), DrawQuery),
    request_body = BlockRequest, responses((status = 200, description = "Exactly `count` IDs.", body = BlockJson)))]
pub(super) async fn blocks(
    State(state): Shared,
    Who(caller): Who,
    Named(name): Named,
    Query(query): Query<DrawQuery>,
    Sent(body): Sent<BlockRequest>,
) -> Reply<BlockJson> {
    let ask = Ask::Exactly(Count::new(body.count)?);
    Ok(Json(state.issuer.draw(&caller, &name, draw(ask, &query)).await?.into()))
}

/// Reserve a block for a remote holder
///
/// This is WIT's `store.reserve`. It bypasses the block that the server holds.
#[utoipa::path(post, path = "/v1/sequences/{name}/reserve", tag = "ids", params(("name" = String, Path)),
    request_body = ReserveRequest, responses((status = 200, description = "A durable block.", body = ReservationJson)))]
pub(super) async fn reserve(
    State(state): Shared,
    Who(caller): Who,
    Named(name): Named,
    Sent(body): Sent<ReserveRequest>,
) -> Reply<ReservationJson> {
    Ok(Json(state.issuer.reserve(&caller, body.named(name)?).await?.into()))
}
