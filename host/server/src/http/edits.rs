//! Routes that change many sequences at once.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use seqmark_api::{ApplyRequest, BulkRequest, ChangePlan, Operations, Terms};
use seqmark_core::Result;
use seqmark_drivers::Database;

use super::extract::{AViewer, Sent, Shared};
use super::reply::Reply;
use crate::access::Caller;

async fn carry_out(
    State(state): Shared,
    caller: Arc<Caller>,
    (verb, terms): (&'static str, Terms),
    edit: impl FnOnce(&Database, &Terms) -> Result<ChangePlan> + Send + 'static,
) -> Reply<ChangePlan> {
    if !terms.dry_run {
        caller.may_administer()?;
    }
    let work = move |state: &crate::state::State| {
        let plan = edit(&state.store_for(&caller), &terms)?;
        if !terms.dry_run {
            tracing::info!(actor = &*caller.actor, sequences = plan.sequences.len(), "{verb}");
            // This drops the blocks that are out of date. If it fails, the watch will.
            drop(state.catalog());
        }
        Ok(plan)
    };
    Ok(Json(state.blocking(work).await?))
}

/// Make one change to many sequences
///
/// All or nothing, while draws go on. A viewer may ask for a dry run. An admin's body may be as large as 1 GiB.
#[cfg_attr(feature = "openapi", utoipa::path(post, path = "/v1/bulk", tag = "sequences", request_body = BulkRequest,
    responses((status = 200, description = "What was done, or would be.", body = ChangePlan))))]
pub(super) async fn bulk(
    state: Shared,
    AViewer(caller): AViewer,
    Sent(body): Sent<BulkRequest>,
) -> Reply<ChangePlan> {
    let (bulk, terms) = body.into_parts()?;
    carry_out(state, caller, ("bulk", terms), move |store, terms| store.change_many(&bulk, terms)).await
}

/// Make the store agree with some definitions
///
/// All or nothing, and no tidemark moves back. A viewer may ask for a dry run. An admin's body may be as
/// large as 1 GiB.
#[cfg_attr(feature = "openapi", utoipa::path(post, path = "/v1/apply", tag = "sequences", request_body = ApplyRequest,
    responses((status = 200, description = "What was done, or would be.", body = ChangePlan))))]
pub(super) async fn apply(
    state: Shared,
    AViewer(caller): AViewer,
    Sent(body): Sent<ApplyRequest>,
) -> Reply<ChangePlan> {
    let (definitions, terms) = body.into_parts()?;
    carry_out(state, caller, ("apply", terms), move |store, terms| store.apply(&definitions, terms)).await
}
