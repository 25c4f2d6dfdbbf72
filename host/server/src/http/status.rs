//! Routes about the server itself.

use axum::Json;
use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use seqmark_api::ServerInfo;
use seqmark_core::{Code, Warning};

use super::extract::{Shared, Who};
use super::reply::{Refusal, Reply};

/// Describe the server and the caller's token
#[cfg_attr(feature = "openapi", utoipa::path(get, path = "/v1/server", tag = "server",
    responses((status = 200, description = "The server.", body = ServerInfo))))]
pub(super) async fn server(State(state): Shared, Who(caller): Who) -> Reply<ServerInfo> {
    let describe = move |state: &crate::state::State| {
        let mut info = ServerInfo {
            version: env!("CARGO_PKG_VERSION").into(),
            store: state.database.identity().into(),
            token: caller.token.clone(),
            sequences: 0,
            warned: 0,
            rewound: 0,
        };
        let mut catalog = state.catalog()?;
        info.rewound = catalog.rewound_and_missing().filter(|name| caller.sees(name)).count() as u64;
        for row in catalog.rows().filter(|row| caller.sees(&row.sequence.name)) {
            info.sequences += 1;
            info.warned += u64::from(row.warning.is_some());
            info.rewound += u64::from(row.warning == Some(Warning::StoreRewound));
        }
        Ok(info)
    };
    Ok(Json(state.blocking(describe).await?))
}

/// Check that the server is up
///
/// It needs no token, and does not depend on the store: without one, blocks in memory still serve.
#[cfg_attr(feature = "openapi", utoipa::path(get, path = "/healthz", tag = "server", security(()),
    responses((status = 200, description = "It is.", body = String, content_type = "text/plain"))))]
pub(super) async fn health() -> &'static str {
    "ok\n"
}

/// Check that the server can reserve
///
/// It needs no token. It fails while the store is out of reach, cannot be written, or must be recovered.
#[cfg_attr(feature = "openapi", utoipa::path(get, path = "/readyz", tag = "server", security(()),
    responses((status = 200, description = "It can.", body = String, content_type = "text/plain"))))]
pub(super) async fn ready(State(state): Shared) -> Result<&'static str, Refusal> {
    state.problem().map_or(Ok("ok\n"), |problem| {
        Err(Code::Unavailable.error(format!("the server is not ready: {problem}")).into())
    })
}

/// This document
#[cfg_attr(feature = "openapi", utoipa::path(get, path = "/openapi.json", tag = "server",
    responses((status = 200, description = "OpenAPI 3.1.", content_type = "application/json"))))]
pub(super) async fn openapi() -> impl IntoResponse {
    ([(CONTENT_TYPE, "application/json")], super::openapi())
}
