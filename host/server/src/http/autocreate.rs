//! Routes for the autocreate rules.

use axum::Json;
use axum::extract::State;
use seqmark_api::{AutocreateRules, ExtendedRulesJson};
use seqmark_core::{Admin, ExtendedRules, Rules};

use super::extract::{AViewer, AnAdmin, Sent, Shared};
use super::reply::Reply;

/// Read the autocreate rules
#[cfg_attr(feature = "openapi", utoipa::path(get, path = "/v1/autocreate", tag = "sequences",
    responses((status = 200, description = "The rules.", body = AutocreateRules))))]
pub(super) async fn get_autocreate(State(state): Shared, _: AViewer) -> Reply<AutocreateRules> {
    Ok(Json((&state.blocking(|state| state.database.rules()).await?).into()))
}

/// Replace the autocreate rules
///
/// A rule keeps its `max`, which only `/v1/autocreate/rules` shows.
#[cfg_attr(feature = "openapi", utoipa::path(put, path = "/v1/autocreate", tag = "sequences", request_body = AutocreateRules,
    responses((status = 200, description = "The rules that took effect.", body = AutocreateRules))))]
pub(super) async fn set_autocreate(
    State(state): Shared,
    AnAdmin(caller): AnAdmin,
    Sent(body): Sent<AutocreateRules>,
) -> Reply<AutocreateRules> {
    let (rules, store) = (Rules::try_from(body)?, state.store_for(&caller));
    let rules = state.blocking(move |_| store.set_rules(&rules)).await?;
    tracing::info!(actor = &*caller.actor, "set-autocreate");
    Ok(Json((&rules).into()))
}

/// Read the autocreate rules, with all their settings
#[cfg_attr(feature = "openapi", utoipa::path(get, path = "/v1/autocreate/rules", tag = "sequences",
    responses((status = 200, description = "The rules.", body = ExtendedRulesJson))))]
pub(super) async fn get_rules(State(state): Shared, _: AViewer) -> Reply<ExtendedRulesJson> {
    Ok(Json((&state.blocking(|state| state.database.extended_rules()).await?).into()))
}

/// Replace the autocreate rules and all their settings
#[cfg_attr(feature = "openapi", utoipa::path(put, path = "/v1/autocreate/rules", tag = "sequences", request_body = ExtendedRulesJson,
    responses((status = 200, description = "The rules that took effect.", body = ExtendedRulesJson))))]
pub(super) async fn set_rules(
    State(state): Shared,
    AnAdmin(caller): AnAdmin,
    Sent(body): Sent<ExtendedRulesJson>,
) -> Reply<ExtendedRulesJson> {
    let (rules, store) = (ExtendedRules::try_from(body)?, state.store_for(&caller));
    let rules = state.blocking(move |_| store.set_extended_rules(&rules)).await?;
    tracing::info!(actor = &*caller.actor, "set-autocreate");
    Ok(Json((&rules).into()))
}
