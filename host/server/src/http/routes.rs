//! Every route, and the document that describes them.

use std::sync::Arc;

use axum::Router;
use axum::http::StatusCode;
use seqmark_core::Code;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityRequirement, SecurityScheme};
use utoipa::openapi::{Info, OpenApi, OpenApiBuilder};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::reply::{self, Refusal};
use super::{
    autocreate, callers, draws, edits, kettle, ledger, metrics, operations, overview, sequences, status,
    store, tokens,
};
use crate::state::State;

fn routes() -> (Router<Arc<State>>, OpenApi) {
    let mut info = Info::new("Seqmark", env!("CARGO_PKG_VERSION"));
    info.description = Some("Unique 64-bit IDs. Values that can pass 2^53 are strings in replies.".into());
    let base =
        OpenApiBuilder::new().info(info).security(Some([SecurityRequirement::new("token", [""; 0])])).build();
    let (router, mut document) = OpenApiRouter::with_openapi(base)
        .routes(routes!(sequences::list, sequences::create))
        .routes(routes!(sequences::describe, sequences::alter, sequences::delete))
        .routes(routes!(sequences::advance))
        .routes(routes!(sequences::restart))
        .routes(routes!(sequences::usage))
        .routes(routes!(sequences::pause))
        .routes(routes!(sequences::resume))
        .routes(routes!(sequences::undelete))
        .routes(routes!(sequences::list_deleted))
        .routes(routes!(sequences::describe_deleted))
        .routes(routes!(edits::bulk))
        .routes(routes!(edits::apply))
        .routes(routes!(callers::callers))
        .routes(routes!(callers::token_usage))
        .routes(routes!(overview::overview))
        .routes(routes!(overview::check))
        .routes(routes!(overview::columns))
        .routes(routes!(autocreate::get_autocreate, autocreate::set_autocreate))
        .routes(routes!(autocreate::get_rules, autocreate::set_rules))
        .routes(routes!(draws::next))
        .routes(routes!(draws::number))
        .routes(routes!(ledger::ledger))
        .routes(routes!(ledger::void))
        .routes(routes!(draws::blocks))
        .routes(routes!(draws::reserve))
        .routes(routes!(tokens::list_tokens, tokens::create_token))
        .routes(routes!(tokens::alter_token, tokens::revoke_token))
        .routes(routes!(tokens::token_status))
        .routes(routes!(operations::audit))
        .routes(routes!(operations::import))
        .routes(routes!(operations::backup))
        .routes(routes!(operations::restore))
        .routes(routes!(operations::rewinds))
        .routes(routes!(operations::dismiss_rewinds))
        .routes(routes!(store::status))
        .routes(routes!(store::set_replication))
        .routes(routes!(store::upgrade))
        .routes(routes!(store::recover))
        .routes(routes!(store::prune))
        .routes(routes!(status::server))
        .routes(routes!(status::health))
        .routes(routes!(status::ready))
        .routes(routes!(status::openapi))
        .routes(routes!(metrics::metrics))
        .split_for_parts();
    let scheme = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    document.components.get_or_insert_default().add_security_scheme("token", scheme);
    seqmark_api::document_extras(document.components.get_or_insert_default());
    reply::document_refusals(&mut document);
    (router, document)
}

/// The OpenAPI document of the admin and issuing API, as JSON.
pub fn openapi() -> String {
    routes().1.to_pretty_json().expect("the document has only strings for keys")
}

pub(super) fn router(state: Arc<State>) -> Router {
    let no_route =
        async || Refusal::from(Code::NotFound.error("there is no such route; /openapi.json lists them"));
    let wrong_method = async || {
        Refusal::with_status(
            StatusCode::METHOD_NOT_ALLOWED,
            "this route takes another method: see the Allow header",
        )
    };
    routes()
        .0
        .merge(kettle::routes())
        .fallback(no_route)
        .method_not_allowed_fallback(wrong_method)
        .with_state(state)
}
