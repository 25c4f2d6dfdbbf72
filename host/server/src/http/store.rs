//! Routes about the store as a whole: its format, its replication, and recovering it.

use axum::Json;
use axum::extract::State;
use seqmark_api::{
    Operations, PruneRequest, Pruned, RecoverRequest, RecoveredJson, Replication, StoreStatus, Upgraded,
};
use seqmark_core::Admin;

use super::extract::{AnAdmin, Sent, Shared, Who};
use super::reply::Reply;

/// Describe the store
#[cfg_attr(feature = "openapi", utoipa::path(get, path = "/v1/store", tag = "store", operation_id = "store_status",
    responses((status = 200, description = "Its format, and whether it has gone back.", body = StoreStatus))))]
pub(super) async fn status(State(state): Shared, _: Who) -> Reply<StoreStatus> {
    Ok(Json(state.blocking(|state| state.database.status()).await?))
}

/// Declare whether replication is synchronous
///
/// If it is, a failover of the database needs no recovery. If that is not true, IDs will repeat.
#[cfg_attr(feature = "openapi", utoipa::path(put, path = "/v1/store/replication", tag = "store", request_body = Replication,
    responses((status = 200, description = "The store.", body = StoreStatus))))]
pub(super) async fn set_replication(
    State(state): Shared,
    AnAdmin(caller): AnAdmin,
    Sent(body): Sent<Replication>,
) -> Reply<StoreStatus> {
    let store = state.store_for(&caller);
    let status = state.blocking(move |_| store.set_synchronous(body.synchronous)).await?;
    tracing::info!(actor = &*caller.actor, status.synchronous, "set-replication");
    Ok(Json(status))
}

/// Raise the store to the newest format
///
/// Programs of release 1.0.0 that open the store refuse it from then on. Its HTTP clients keep working.
#[cfg_attr(feature = "openapi", utoipa::path(post, path = "/v1/upgrade", tag = "store",
    responses((status = 200, description = "What was done.", body = Upgraded))))]
pub(super) async fn upgrade(State(state): Shared, AnAdmin(caller): AnAdmin) -> Reply<Upgraded> {
    let store = state.store_for(&caller);
    let raised = state.blocking(move |_| store.upgrade()).await?;
    tracing::info!(actor = &*caller.actor, raised, "upgrade");
    Ok(Json(raised.into()))
}

/// Recover a store that has gone back
///
/// Every sequence moves on by the margin, and autocreate is switched off. Read the notes. A margin of 0
/// says that nothing was lost, and moves nothing.
#[cfg_attr(feature = "openapi", utoipa::path(post, path = "/v1/recover", tag = "store", request_body = RecoverRequest,
    responses((status = 200, description = "What was done, and what no margin covers.", body = RecoveredJson))))]
pub(super) async fn recover(
    State(state): Shared,
    AnAdmin(caller): AnAdmin,
    Sent(body): Sent<RecoverRequest>,
) -> Reply<RecoveredJson> {
    let recover = move |state: &crate::state::State| {
        let recovered = state.store_for(&caller).recover(body.margin)?;
        tracing::info!(actor = &*caller.actor, body.margin, recovered.moved, "recover");
        // Which drops the blocks that it holds.
        state.catalog().map(|_| recovered.into())
    };
    Ok(Json(state.blocking(recover).await?))
}

/// Remove old audit entries and usage
#[cfg_attr(feature = "openapi", utoipa::path(post, path = "/v1/prune", tag = "store", request_body = PruneRequest,
    responses((status = 200, description = "How much was removed.", body = Pruned))))]
pub(super) async fn prune(
    State(state): Shared,
    AnAdmin(caller): AnAdmin,
    Sent(body): Sent<PruneRequest>,
) -> Reply<Pruned> {
    let store = state.store_for(&caller);
    let pruned = state.blocking(move |_| store.prune(body.before)).await?;
    tracing::info!(actor = &*caller.actor, pruned.audit, pruned.usage, "prune");
    Ok(Json(pruned))
}
