//! Giving a route of the API's table its handler. The table decides the role that it needs, and its types.

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::{FromRequestParts, Request};
use axum::handler::Handler;
use axum::http::header::{CONTENT_TYPE, USER_AGENT};
use axum::http::request::Parts;
use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodFilter, on};
use axum::{Json, Router};
use seqmark_api::routes::{Endpoint, Nothing, Route};
use seqmark_core::{Name, Result};
use seqmark_drivers::Database;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::extract::{Named, Shared, Who, read_body, read_query};
use super::reply::Refusal;
use crate::access::{Caller, Visitor};
use crate::state::State;

/// A request that has been read, from a caller who has the role for it.
pub(super) struct Call<'a, Q = Nothing, B = Nothing> {
    pub state: &'a State,
    pub caller: &'a Caller,
    pub query: Q,
    pub body: B,
    received: &'a Received,
}

impl<Q, B> Call<'_, Q, B> {
    /// The name in the path.
    pub fn name(&self) -> &Name {
        self.received.name.as_ref().expect("the route has a name")
    }

    /// The store, with changes audited as the caller's.
    pub fn store(&self) -> Database {
        self.state.store_for(self.caller)
    }

    /// Only that release's Rust client and component say that a `GET` has a body of JSON.
    pub fn is_from_release_1_1(&self) -> bool {
        let Parts { method, headers, .. } = &self.received.parts;
        method == Method::GET
            && headers.get(CONTENT_TYPE).is_some_and(|kind| kind == "application/json")
            && headers.get(USER_AGENT).is_none_or(|agent| agent.as_bytes().starts_with(b"ureq/"))
    }
}

struct Received {
    parts: Parts,
    caller: Arc<Caller>,
    name: Option<Name>,
    body: Bytes,
}

/// One type for all handlers, so that axum's code is compiled once.
type Answer = Arc<dyn Fn(&State, Received) -> Result<Response, Refusal> + Send + Sync>;

#[derive(Default)]
pub(super) struct Routes {
    router: Router<Arc<State>>,
    served: Vec<Endpoint>,
}

impl Routes {
    /// For a route of JSON. The handler may wait for the store.
    pub fn serve<Q, B, R>(&mut self, route: Route<Q, B, R>, handler: fn(Call<Q, B>) -> Result<R>)
    where
        Q: DeserializeOwned + 'static,
        B: DeserializeOwned + 'static,
        R: Serialize + 'static,
    {
        let status = StatusCode::from_u16(route.endpoint.status).expect("a valid status");
        let answer = move |state: &State, received: Received| {
            let has_body = std::any::TypeId::of::<B>() != std::any::TypeId::of::<Nothing>();
            let query = read_query(&received.parts)?;
            let body = read_body(if has_body { &received.body } else { b"{}" })?;
            let reply = handler(Call { state, caller: &received.caller, query, body, received: &received })?;
            Ok(if status == StatusCode::NO_CONTENT {
                status.into_response()
            } else {
                (status, Json(reply)).into_response()
            })
        };
        self.serve_blocking(route.endpoint, Arc::new(answer));
    }

    fn serve_blocking(&mut self, endpoint: Endpoint, answer: Answer) {
        let handler = async move |state: Shared, Who(Visitor { caller, .. }): Who, request: Request| {
            let (mut parts, body) = request.into_parts();
            let mut name = None;
            if endpoint.path.contains("{name}") {
                let Named(named) = Named::from_request_parts(&mut parts, &()).await?;
                caller.may_read(&named)?;
                name = Some(named);
            }
            let received = Received { parts, caller, name, body: super::body::bytes(body).await? };
            state.blocking(move |state| Ok(answer(state, received))).await?
        };
        self.serve_with(endpoint, handler);
    }

    /// For any other route, with a handler of axum's.
    pub fn serve_with<T: 'static>(&mut self, endpoint: Endpoint, handler: impl Handler<T, Arc<State>>) {
        let guarded = async move |state: Shared, request: Request| {
            // The gate has refused a caller with no token, unless the route needs none.
            match request.extensions().get::<Visitor>().map(|visitor| visitor.has(endpoint.needs)) {
                Some(Err(denied)) => Refusal::from(denied).into_response(),
                _ => handler.call(request, state.0).await,
            }
        };
        let method = Method::from_bytes(endpoint.method.as_bytes())
            .ok()
            .and_then(|method| MethodFilter::try_from(method).ok());
        self.router = std::mem::take(&mut self.router)
            .route(endpoint.path, on(method.expect("a valid method"), guarded));
        self.served.push(endpoint);
    }

    pub fn finish(self) -> Router<Arc<State>> {
        let unserved = seqmark_api::routes::ALL.iter().find(|endpoint| !self.served.contains(endpoint));
        assert_eq!(unserved, None, "every route has a handler");
        self.router
    }
}
