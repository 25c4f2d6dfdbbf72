//! Routes that tell who draws.

use axum::Json;
use axum::extract::State;
use seqmark_api::{Callers, PeriodQuery};

use super::extract::{AViewer, Named, Query, Shared};
use super::reply::Reply;

/// Who has drawn from a sequence
#[cfg_attr(feature = "openapi", utoipa::path(get, path = "/v1/sequences/{name}/callers", tag = "sequences", params(("name" = String, Path), PeriodQuery),
    responses((status = 200, description = "By token and address, over all servers.", body = Callers))))]
pub(super) async fn callers(
    State(state): Shared,
    _: AViewer,
    Named(name): Named,
    Query(query): Query<PeriodQuery>,
) -> Reply<Callers> {
    let period = query.period.unwrap_or_default();
    Ok(Json(
        state
            .blocking(move |state| {
                state.callers.lock().of_sequence(&mut state.database.store(), &name, period)
            })
            .await?,
    ))
}

/// What a token has drawn from
#[cfg_attr(feature = "openapi", utoipa::path(get, path = "/v1/tokens/{name}/usage", tag = "operations", params(("name" = String, Path), PeriodQuery),
    responses((status = 200, description = "By sequence and address, over all servers.", body = Callers))))]
pub(super) async fn token_usage(
    State(state): Shared,
    _: AViewer,
    Named(name): Named,
    Query(query): Query<PeriodQuery>,
) -> Reply<Callers> {
    let period = query.period.unwrap_or_default();
    Ok(Json(
        state
            .blocking(move |state| state.callers.lock().of_token(&mut state.database.store(), &name, period))
            .await?,
    ))
}
