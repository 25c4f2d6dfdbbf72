//! Routes that read a ledger, and void its numbers.

use axum::Json;
use axum::extract::State;
use seqmark_api::VoidRequest;
use seqmark_core::{Admin, LedgerLine, LedgerPage, LedgerQuery};

use super::extract::{AViewer, AnAdmin, Named, Query, Sent, Shared};
use super::reply::Reply;

/// Read a ledger
///
/// Its pages account for every number from the first to the last. A deleted sequence's can be read too.
#[cfg_attr(feature = "openapi", utoipa::path(get, path = "/v1/sequences/{name}/ledger", tag = "sequences", params(("name" = String, Path), LedgerQuery),
    responses((status = 200, description = "One page.", body = LedgerPage))))]
pub(super) async fn ledger(
    State(state): Shared,
    _: AViewer,
    Named(name): Named,
    Query(query): Query<LedgerQuery>,
) -> Reply<LedgerPage> {
    Ok(Json(state.blocking(move |state| state.database.ledger(&name, &query)).await?))
}

/// Void a number of a ledger
///
/// It is never issued again, and its key is refused from then on.
#[cfg_attr(feature = "openapi", utoipa::path(post, path = "/v1/sequences/{name}/void", tag = "sequences", params(("name" = String, Path)), request_body = VoidRequest,
    responses((status = 200, description = "Its line.", body = LedgerLine))))]
pub(super) async fn void(
    State(state): Shared,
    AnAdmin(caller): AnAdmin,
    Named(name): Named,
    Sent(body): Sent<VoidRequest>,
) -> Reply<LedgerLine> {
    let void = move |state: &crate::state::State| {
        let line = state.store_for(&caller).void(&name, &body.number, &body.reason)?;
        tracing::info!(actor = &*caller.actor, sequence = name.as_str(), number = line.number, "void");
        Ok(line)
    };
    Ok(Json(state.blocking(void).await?))
}
