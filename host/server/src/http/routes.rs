//! Every route.

use std::sync::Arc;

use axum::Router;
use axum::http::StatusCode;
use axum::routing::MethodRouter;
use seqmark_core::Code;

use super::reply::Refusal;
use super::{
    autocreate, callers, draws, edits, kettle, ledger, metrics, operations, overview, sequences, status,
    store, tokens,
};
use crate::state::State;

/// Makes the router and its description from one table.
macro_rules! api {
    ($($path:literal: $($method:ident $module:ident::$handler:ident),+;)+) => {
        fn api() -> Router<Arc<State>> {
            Router::new()$(.route($path, MethodRouter::new()$(.$method($module::$handler))+))+
        }

        #[cfg(feature = "openapi")]
        pub(super) fn described() -> Vec<utoipa_axum::router::UtoipaMethodRouter<Arc<State>>> {
            vec![$($({
                let route = utoipa_axum::routes!($module::$handler);
                let agrees = route.1.get_path_item($path).is_some_and(|item| item.$method.is_some());
                assert!(agrees, "{} describes another route than it serves", stringify!($module::$handler));
                route
            }),+),+]
        }
    };
}

api! {
    "/v1/sequences": get sequences::list, post sequences::create;
    "/v1/sequences/{name}": get sequences::describe, patch sequences::alter, delete sequences::delete;
    "/v1/sequences/{name}/advance": post sequences::advance;
    "/v1/sequences/{name}/restart": post sequences::restart;
    "/v1/sequences/{name}/usage": get sequences::usage;
    "/v1/sequences/{name}/pause": post sequences::pause;
    "/v1/sequences/{name}/resume": post sequences::resume;
    "/v1/sequences/{name}/undelete": post sequences::undelete;
    "/v1/deleted": get sequences::list_deleted;
    "/v1/deleted/{name}": get sequences::describe_deleted;
    "/v1/bulk": post edits::bulk;
    "/v1/apply": post edits::apply;
    "/v1/sequences/{name}/callers": get callers::callers;
    "/v1/tokens/{name}/usage": get callers::token_usage;
    "/v1/overview": get overview::overview;
    "/v1/check": get overview::check;
    "/v1/sequences/{name}/columns": get overview::columns;
    "/v1/autocreate": get autocreate::get_autocreate, put autocreate::set_autocreate;
    "/v1/autocreate/rules": get autocreate::get_rules, put autocreate::set_rules;
    "/v1/sequences/{name}/next": post draws::next;
    "/v1/sequences/{name}/number": post draws::number;
    "/v1/sequences/{name}/ledger": get ledger::ledger;
    "/v1/sequences/{name}/void": post ledger::void;
    "/v1/sequences/{name}/blocks": post draws::blocks;
    "/v1/sequences/{name}/reserve": post draws::reserve;
    "/v1/tokens": get tokens::list_tokens, post tokens::create_token;
    "/v1/tokens/{name}": patch tokens::alter_token, delete tokens::revoke_token;
    "/v1/token-status": get tokens::token_status;
    "/v1/audit": get operations::audit;
    "/v1/import": post operations::import;
    "/v1/backup": get operations::backup;
    "/v1/restore": post operations::restore;
    "/v1/rewinds": get operations::rewinds;
    "/v1/rewinds/dismiss": post operations::dismiss_rewinds;
    "/v1/store": get store::status;
    "/v1/store/replication": put store::set_replication;
    "/v1/upgrade": post store::upgrade;
    "/v1/recover": post store::recover;
    "/v1/prune": post store::prune;
    "/v1/server": get status::server;
    "/healthz": get status::health;
    "/readyz": get status::ready;
    "/openapi.json": get status::openapi;
    "/metrics": get metrics::metrics;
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
    api()
        .merge(kettle::routes())
        .fallback(no_route)
        .method_not_allowed_fallback(wrong_method)
        .with_state(state)
}
