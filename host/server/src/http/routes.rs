//! All that the HTTP door serves.

use std::sync::Arc;

use axum::Router;
use axum::http::StatusCode;
use seqmark_core::Code;

use super::reply::Refusal;
use super::router::Routes;
use super::{draws, kettle, metrics, operations, reports, sequences, status, store, tokens};
use crate::state::State;

pub(super) fn router(state: Arc<State>) -> Router {
    let no_route =
        async || Refusal::from(Code::NotFound.error("there is no such route; /openapi.json lists them"));
    let wrong_method = async || {
        Refusal::with_status(
            StatusCode::METHOD_NOT_ALLOWED,
            "this route takes another method: see the Allow header",
        )
    };
    let mut routes = Routes::default();
    for serve in [
        draws::serve,
        metrics::serve,
        operations::serve,
        reports::serve,
        sequences::serve,
        status::serve,
        store::serve,
        tokens::serve,
    ] {
        serve(&mut routes);
    }
    routes
        .finish()
        .merge(kettle::routes())
        .fallback(no_route)
        .method_not_allowed_fallback(wrong_method)
        .with_state(state)
}
