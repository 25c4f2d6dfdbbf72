//! Routes that give out IDs.

use axum::Json;
use axum::extract::State;
use axum::http::HeaderMap;
use axum::http::header::ACCEPT;
use axum::response::{IntoResponse, Response};
use seqmark_api::{BlockJson, BlockRequest, DrawQuery, ReservationJson, ReserveRequest, Value, Wide};
use seqmark_core::{Ask, Count};

use super::Shared;
use super::extract::{Named, Query, Sent, Who};
use super::reply::{Refusal, Reply};
use crate::issuing::Draw;

fn draw(ask: Ask, query: &DrawQuery) -> Draw {
    Draw { fresh: query.fresh == Some(true), ..ask.into() }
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
    let wants_text = headers.get(ACCEPT).is_some_and(|accept| accept.as_bytes().starts_with(b"text/plain"));
    Ok(if wants_text {
        format!("{id}\n").into_response()
    } else {
        Json(Value { value: Wide(id) }).into_response()
    })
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
