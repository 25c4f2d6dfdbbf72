//! Routes that read and change sequences and autocreate rules.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use jiff::Timestamp;
use seqmark_api::{
    AdvanceRequest, AutocreateRules, ExtendedJson, ExtendedPage, ListQuery, Operations, RestartRequest,
    SequenceJson, SequencePage, Settings, Usage,
};
use seqmark_core::{Admin, Change, Extended, Name, Rules};

use super::extract::{AnAdmin, Named, Query, Sent, Shared, Who};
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
#[utoipa::path(get, path = "/v1/sequences", tag = "sequences", params(ListQuery),
    responses((status = 200, description = "One page.", body = SequencePage)))]
pub(super) async fn list(
    State(state): Shared,
    Who(caller): Who,
    Query(query): Query<ListQuery>,
) -> Reply<ExtendedPage> {
    let (rows, total) = state.blocking(move |state| state.catalog()?.page(&query, &caller)).await?;
    let (now, mut page) = (Timestamp::now(), ExtendedPage::default());
    page.sequences
        .extend(rows.into_iter().map(|row| Described::of(&row.map(|row| state.with_last_issued(row)), now)));
    page.total = total as u64;
    Ok(Json(page))
}

/// Create a sequence
///
/// A name that was deleted carries on from its old tidemark.
#[utoipa::path(post, path = "/v1/sequences", tag = "sequences", request_body = Settings,
    responses((status = 201, description = "The sequence, with the ID that comes next.", body = SequenceJson)))]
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
#[utoipa::path(get, path = "/v1/sequences/{name}", tag = "sequences", params(("name" = String, Path)),
    responses((status = 200, description = "The sequence.", body = SequenceJson)))]
pub(super) async fn describe(State(state): Shared, Who(caller): Who, Named(name): Named) -> Reply<Described> {
    caller.may_read(&name)?;
    Ok(Json(Described::of(&state.blocking(move |state| state.describe(&name)).await?, Timestamp::now())))
}

/// Alter a sequence
///
/// Send the `version` that you read, and the edit is refused with `conflict` if it has changed since.
#[utoipa::path(patch, path = "/v1/sequences/{name}", tag = "sequences", params(("name" = String, Path)), request_body = Settings,
    responses((status = 200, description = "The sequence, with the ID that comes next.", body = SequenceJson)))]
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
#[utoipa::path(delete, path = "/v1/sequences/{name}", tag = "sequences", params(("name" = String, Path)),
    responses((status = 200, description = "The sequence as it last stood.", body = SequenceJson)))]
pub(super) async fn delete(state: Shared, AnAdmin(caller): AnAdmin, Named(name): Named) -> Reply<Described> {
    change(state, caller, name, Change::Delete).await
}

/// Move a sequence forward
#[utoipa::path(post, path = "/v1/sequences/{name}/advance", tag = "sequences", params(("name" = String, Path)), request_body = AdvanceRequest,
    responses((status = 200, description = "The sequence, with the ID that comes next.", body = SequenceJson)))]
pub(super) async fn advance(
    state: Shared,
    AnAdmin(caller): AnAdmin,
    Named(name): Named,
    Sent(body): Sent<AdvanceRequest>,
) -> Reply<Described> {
    change(state, caller, name, Change::Advance(body.try_into()?)).await
}

/// Restart a sequence, and so repeat its IDs
#[utoipa::path(post, path = "/v1/sequences/{name}/restart", tag = "sequences", params(("name" = String, Path)), request_body = RestartRequest,
    responses((status = 200, description = "The sequence, with the ID that comes next.", body = SequenceJson)))]
pub(super) async fn restart(
    state: Shared,
    AnAdmin(caller): AnAdmin,
    Named(name): Named,
    Sent(body): Sent<RestartRequest>,
) -> Reply<Described> {
    change(state, caller, name, Change::from(body)).await
}

/// A sequence's use over time
#[utoipa::path(get, path = "/v1/sequences/{name}/usage", tag = "sequences", params(("name" = String, Path)),
    responses((status = 200, description = "IDs given out by every holder of the store.", body = Usage)))]
pub(super) async fn usage(State(state): Shared, Who(caller): Who, Named(name): Named) -> Reply<Usage> {
    caller.may_read(&name)?;
    Ok(Json(state.blocking(move |state| state.database.usage(&name)).await?))
}

/// Read the autocreate rules
#[utoipa::path(get, path = "/v1/autocreate", tag = "sequences",
    responses((status = 200, description = "The rules.", body = AutocreateRules)))]
pub(super) async fn get_autocreate(State(state): Shared, Who(caller): Who) -> Reply<AutocreateRules> {
    caller.may_view_all()?;
    Ok(Json((&state.blocking(|state| state.database.rules()).await?).into()))
}

/// Replace the autocreate rules
#[utoipa::path(put, path = "/v1/autocreate", tag = "sequences", request_body = AutocreateRules,
    responses((status = 200, description = "The rules that took effect.", body = AutocreateRules)))]
pub(super) async fn set_autocreate(
    State(state): Shared,
    AnAdmin(caller): AnAdmin,
    Sent(body): Sent<AutocreateRules>,
) -> Reply<AutocreateRules> {
    let (rules, store) = (Rules::try_from(body)?, state.store_for(&caller));
    let rules = state.blocking(move |_| store.set_rules(&rules)).await?;
    tracing::info!(actor = ?caller.actor, "set-autocreate");
    Ok(Json((&rules).into()))
}
