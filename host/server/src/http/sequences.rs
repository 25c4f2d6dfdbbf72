//! Routes that read and change sequences.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use jiff::Timestamp;
#[cfg(feature = "openapi")]
use seqmark_api::SequencePage;
use seqmark_api::{
    AdvanceRequest, ExtendedJson, ExtendedPage, ListQuery, Operations, RestartRequest, SequenceJson,
    Settings, Usage,
};
use seqmark_core::{Admin, Change, Code, Extended, Name};

use super::extract::{AViewer, AnAdmin, Named, Query, Sent, Shared, Who};
use super::reply::{Refusal, Reply};
use crate::access::Caller;

type Described = ExtendedJson<SequenceJson>;

async fn change(
    State(state): Shared,
    caller: Arc<Caller>,
    name: Name,
    change: impl Into<Extended<Change>>,
) -> Reply<Described> {
    let change = change.into();
    let outcome = state.blocking(move |state| state.change(&caller, &name, &change)).await?;
    Ok(Json(Described::changed(&outcome, Timestamp::now())))
}

/// List sequences
///
/// An issuer sees only the names that it may use.
#[cfg_attr(feature = "openapi", utoipa::path(get, path = "/v1/sequences", tag = "sequences", params(ListQuery),
    responses((status = 200, description = "One page.", body = SequencePage))))]
pub(super) async fn list(
    state: Shared,
    Who(visitor): Who,
    Query(query): Query<ListQuery>,
) -> Reply<ExtendedPage> {
    page(state, visitor.caller, query, false).await
}

async fn page(
    State(state): Shared,
    caller: Arc<Caller>,
    query: ListQuery,
    of_deleted: bool,
) -> Reply<ExtendedPage> {
    let (rows, total) =
        state.blocking(move |state| state.catalog()?.page(&query, &caller, of_deleted)).await?;
    let (now, mut page) = (Timestamp::now(), ExtendedPage::default());
    page.sequences
        .extend(rows.into_iter().map(|row| Described::of(&row.map(|row| state.with_last_issued(row)), now)));
    page.total = total as u64;
    Ok(Json(page))
}

/// Create a sequence
///
/// A name that was deleted carries on from its old tidemark.
#[cfg_attr(feature = "openapi", utoipa::path(post, path = "/v1/sequences", tag = "sequences", request_body = Settings,
    responses((status = 201, description = "The sequence, with the ID that comes next.", body = SequenceJson))))]
pub(super) async fn create(
    state: Shared,
    AnAdmin(caller): AnAdmin,
    Sent(ExtendedJson(body)): Sent<ExtendedJson<Settings>>,
) -> Result<(StatusCode, Json<Described>), Refusal> {
    let name =
        Name::parse(body.name.as_deref().ok_or_else(|| Refusal::malformed("the body needs a `name`"))?)?;
    Ok((
        StatusCode::CREATED,
        change(state, caller, name, body.try_map(|body| body.options().map(Change::Create))?).await?,
    ))
}

/// Describe a sequence
#[cfg_attr(feature = "openapi", utoipa::path(get, path = "/v1/sequences/{name}", tag = "sequences", params(("name" = String, Path)),
    responses((status = 200, description = "The sequence.", body = SequenceJson))))]
pub(super) async fn describe(State(state): Shared, Who(caller): Who, Named(name): Named) -> Reply<Described> {
    caller.may_read(&name)?;
    Ok(Json(Described::of(&state.blocking(move |state| state.describe(&name)).await?, Timestamp::now())))
}

/// Alter a sequence
///
/// Send the `version` that you read, and the edit is refused with `conflict` if it has changed since.
#[cfg_attr(feature = "openapi", utoipa::path(patch, path = "/v1/sequences/{name}", tag = "sequences", params(("name" = String, Path)), request_body = Settings,
    responses((status = 200, description = "The sequence, with the ID that comes next.", body = SequenceJson))))]
pub(super) async fn alter(
    state: Shared,
    AnAdmin(caller): AnAdmin,
    Named(name): Named,
    Sent(ExtendedJson(body)): Sent<ExtendedJson<Settings>>,
) -> Reply<Described> {
    let alteration = body.try_map(|body| body.alteration(&name))?;
    change(state, caller, name, alteration).await
}

/// Delete a sequence
///
/// Its tidemark is kept, in case the name is created again.
#[cfg_attr(feature = "openapi", utoipa::path(delete, path = "/v1/sequences/{name}", tag = "sequences", params(("name" = String, Path)),
    responses((status = 200, description = "The sequence as it last stood.", body = SequenceJson))))]
pub(super) async fn delete(state: Shared, AnAdmin(caller): AnAdmin, Named(name): Named) -> Reply<Described> {
    change(state, caller, name, Change::Delete).await
}

/// Move a sequence forward
#[cfg_attr(feature = "openapi", utoipa::path(post, path = "/v1/sequences/{name}/advance", tag = "sequences", params(("name" = String, Path)), request_body = AdvanceRequest,
    responses((status = 200, description = "The sequence, with the ID that comes next.", body = SequenceJson))))]
pub(super) async fn advance(
    state: Shared,
    AnAdmin(caller): AnAdmin,
    Named(name): Named,
    Sent(body): Sent<AdvanceRequest>,
) -> Reply<Described> {
    change(state, caller, name, Change::Advance(body.try_into()?)).await
}

/// Restart a sequence, and so repeat its IDs
#[cfg_attr(feature = "openapi", utoipa::path(post, path = "/v1/sequences/{name}/restart", tag = "sequences", params(("name" = String, Path)), request_body = RestartRequest,
    responses((status = 200, description = "The sequence, with the ID that comes next.", body = SequenceJson))))]
pub(super) async fn restart(
    state: Shared,
    AnAdmin(caller): AnAdmin,
    Named(name): Named,
    Sent(body): Sent<RestartRequest>,
) -> Reply<Described> {
    change(state, caller, name, Change::from(body)).await
}

/// A sequence's use over time
#[cfg_attr(feature = "openapi", utoipa::path(get, path = "/v1/sequences/{name}/usage", tag = "sequences", params(("name" = String, Path)),
    responses((status = 200, description = "IDs given out by every holder of the store.", body = Usage))))]
pub(super) async fn usage(State(state): Shared, Who(caller): Who, Named(name): Named) -> Reply<Usage> {
    caller.may_read(&name)?;
    Ok(Json(state.blocking(move |state| state.database.usage(&name)).await?))
}

/// Pause a sequence
///
/// Every server refuses draws within two seconds. Other holders issue the IDs that they already have.
#[cfg_attr(feature = "openapi", utoipa::path(post, path = "/v1/sequences/{name}/pause", tag = "sequences", params(("name" = String, Path)),
    responses((status = 200, description = "The sequence.", body = SequenceJson))))]
pub(super) async fn pause(state: Shared, AnAdmin(caller): AnAdmin, Named(name): Named) -> Reply<Described> {
    change(state, caller, name, Extended::pausing(true)).await
}

/// Resume a sequence
#[cfg_attr(feature = "openapi", utoipa::path(post, path = "/v1/sequences/{name}/resume", tag = "sequences", params(("name" = String, Path)),
    responses((status = 200, description = "The sequence.", body = SequenceJson))))]
pub(super) async fn resume(state: Shared, AnAdmin(caller): AnAdmin, Named(name): Named) -> Reply<Described> {
    change(state, caller, name, Extended::pausing(false)).await
}

/// Bring back a deleted sequence
///
/// It has the settings that it last had, and goes on from its tidemark.
#[cfg_attr(feature = "openapi", utoipa::path(post, path = "/v1/sequences/{name}/undelete", tag = "sequences", params(("name" = String, Path)),
    responses((status = 200, description = "The sequence.", body = SequenceJson))))]
pub(super) async fn undelete(
    state: Shared,
    AnAdmin(caller): AnAdmin,
    Named(name): Named,
) -> Reply<Described> {
    let outcome = state
        .blocking(move |state| state.change_by(&caller, "undelete", |store| store.undelete(&name)))
        .await?;
    Ok(Json(Described::changed(&outcome, Timestamp::now())))
}

/// List deleted sequences
#[cfg_attr(feature = "openapi", utoipa::path(get, path = "/v1/deleted", tag = "sequences", params(ListQuery),
    responses((status = 200, description = "One page of them, as they last stood.", body = SequencePage))))]
pub(super) async fn list_deleted(
    state: Shared,
    AViewer(caller): AViewer,
    Query(query): Query<ListQuery>,
) -> Reply<ExtendedPage> {
    page(state, caller, query, true).await
}

/// Describe a deleted sequence
#[cfg_attr(feature = "openapi", utoipa::path(get, path = "/v1/deleted/{name}", tag = "sequences", params(("name" = String, Path)),
    responses((status = 200, description = "The sequence as it last stood.", body = SequenceJson))))]
pub(super) async fn describe_deleted(
    State(state): Shared,
    _: AViewer,
    Named(name): Named,
) -> Reply<Described> {
    let find = move |state: &crate::state::State| {
        let found = state.database.record_of(&name)?.and_then(|record| record.deleted());
        found.ok_or_else(|| Code::NotFound.error(format!("there is no deleted sequence {name}")))
    };
    Ok(Json(Described::of(&state.blocking(find).await?, Timestamp::now())))
}
