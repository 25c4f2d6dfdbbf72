//! Routes that tell what needs an operator.

use axum::Json;
use axum::extract::State;
use seqmark_api::{CheckQuery, ColumnChecks, Overview};
use seqmark_core::{Admin, Name};
use seqmark_records::OverviewBuilder;

use super::extract::{AViewer, Named, Query, Shared};
use super::reply::Reply;

/// What to look at first
#[cfg_attr(feature = "openapi", utoipa::path(get, path = "/v1/overview", tag = "operations",
    responses((status = 200, description = "The store at a glance.", body = Overview))))]
pub(super) async fn overview(State(state): Shared, _: AViewer) -> Reply<Overview> {
    let survey = |state: &crate::state::State| {
        let mut census = OverviewBuilder::default();
        state.catalog()?.rows().for_each(|row| census.add(&row.sequence, row.warning));
        state.database.store().overview(&census, state.columns.problems())
    };
    Ok(Json(state.blocking(survey).await?))
}

/// Read the columns that sequences feed, now
#[cfg_attr(feature = "openapi", utoipa::path(get, path = "/v1/check", tag = "operations", params(CheckQuery),
    responses((status = 200, description = "Each column, with any problem.", body = ColumnChecks))))]
pub(super) async fn check(
    State(state): Shared,
    _: AViewer,
    Query(query): Query<CheckQuery>,
) -> Reply<ColumnChecks> {
    let name = query.sequence.as_deref().map(Name::parse).transpose()?;
    let check = move |state: &crate::state::State| {
        let feeders = match name {
            Some(name) => vec![state.database.describe(&name).map(|sequence| (name, sequence.version))?],
            None => state.catalog()?.feeders(),
        };
        state.check_columns(&feeders)
    };
    // One at a time, so that a slow database cannot use up the threads that admins need.
    let _turn = state.checking.lock().await;
    Ok(Json(state.blocking(check).await?.into()))
}

/// What this server last found in a sequence's columns
#[cfg_attr(feature = "openapi", utoipa::path(get, path = "/v1/sequences/{name}/columns", tag = "sequences", params(("name" = String, Path)),
    responses((status = 200, description = "Each column that has been read.", body = ColumnChecks))))]
pub(super) async fn columns(State(state): Shared, _: AViewer, Named(name): Named) -> Reply<ColumnChecks> {
    Ok(Json(state.columns.of(&name).into()))
}
