//! What every request goes through before its route: the store's identity, the token, and
//! the limits on its body. A draw that is refused is counted on its way back.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Instant;

use axum::body::Body;
use axum::extract::{FromRequest, State};
use axum::http::header::{CONNECTION, WWW_AUTHENTICATE};
use axum::http::{HeaderMap, HeaderName, HeaderValue, Method, Request, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use hyper::body::{Body as _, Incoming};
use seqmark_api::routes::{self, Endpoint, Needs};
use seqmark_api::{BODY_BYTES_MAX, BULK_BYTES_MAX, STORE_HEADER};
use seqmark_core::{Code, Name};
use tower_service::Service;

use super::authorization::credentials;
use super::door::Door;
use super::extract::{Named, Query, Sent, Who, sequence_in};
use super::reply::Refusal;
use super::{cors, draws, kettle};
use crate::access::{Caller, Visitor};

const STORE: HeaderName = HeaderName::from_static(STORE_HEADER);

/// `None` unless this is the address of a draw. Then its sequence, if it has a valid name there.
fn drawn_from(uri: &Uri) -> Option<Option<Name>> {
    if uri.path().trim_end_matches('/').ends_with("/kettle/nextSequence") {
        let mut form = form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes());
        return Some(form.find(|(field, _)| field == "name").and_then(|(_, name)| Name::parse(&name).ok()));
    }
    let draws = routes::ALL.iter().filter(|route| route.needs == Needs::Issuer);
    let mut ends = draws.filter_map(|route| route.path.split_once("{name}"));
    let (_, end) = ends.find(|(start, end)| uri.path().starts_with(start) && uri.path().ends_with(end))?;
    Some(sequence_in(uri.path(), end))
}

impl Door {
    pub(super) async fn answer(&self, request: Request<Incoming>, address: IpAddr) -> Response {
        let origin = cors::allowed(&self.state.allowed_origins, request.headers());
        let mut response = match origin.as_ref().and_then(|_| cors::preflight(&request)) {
            Some(granted) => granted,
            None => self.answer_caller(request, address).await,
        };
        origin.into_iter().for_each(|origin| cors::show_to(origin, response.headers_mut()));
        response
    }

    async fn answer_caller(&self, request: Request<Incoming>, address: IpAddr) -> Response {
        let has_body = !request.body().is_end_stream();
        let (uri, mut known) = (request.uri().clone(), None);
        let mut response = match self.admit(request, &mut known).await {
            Ok(request) => self.route(known.clone().map(|caller| Visitor { caller, address }), request).await,
            // The body is unread, so the connection cannot be used again. The client must know.
            Err(refusal) if has_body => ([(CONNECTION, "close")], refusal).into_response(),
            Err(refusal) => refusal,
        };
        if let Some(error) = response.extensions().get()
            && let Some(name) = drawn_from(&uri)
        {
            let token = known.as_ref().map(|caller| &*caller.actor);
            self.state.note_refusal(name.as_ref(), token, address, error);
        }
        response.headers_mut().insert(STORE, self.identity.clone());
        response
    }

    /// The usual forms of the two busy routes go straight to their handlers, since the router would cost
    /// as much as the draw.
    async fn route(&self, caller: Option<Visitor>, mut request: Request<Body>) -> Response {
        let (state, method, path) = (|| State(self.state.clone()), request.method(), request.uri().path());
        let blocks = sequence_in(path, "/blocks")
            .filter(|_| method == Method::POST && request.uri().query().is_none());
        match (caller, blocks) {
            (Some(caller), _) if method == Method::GET && path == "/kettle/nextSequence/" => {
                kettle::next_sequence(state(), Who(caller), request).await
            }
            (Some(caller), Some(name)) => match Sent::from_request(request, &()).await {
                Ok(body) => draws::blocks(state(), Who(caller), Named(name), Query(Default::default()), body)
                    .await
                    .into_response(),
                Err(refusal) => refusal.into_response(),
            },
            (caller, _) => {
                caller.map(|caller| request.extensions_mut().insert(caller));
                let began = Instant::now();
                let Ok(response) = self.router.clone().call(request).await;
                self.state.request_times.observe(began.elapsed().as_secs_f64());
                response
            }
        }
    }

    /// Sets `known` to the token's owner, even if it then refuses.
    async fn admit(
        &self,
        request: Request<Incoming>,
        known: &mut Option<Arc<Caller>>,
    ) -> Result<Request<Body>, Response> {
        let (mut head, body) = request.into_parts();
        if head.headers.get(STORE).is_some_and(|expected| *expected != self.identity) {
            let error =
                Code::Other.error("this server has another store than the one that the request names");
            return Err(Refusal::from(error).status(StatusCode::MISDIRECTED_REQUEST).into_response());
        }
        kettle::strip_web_app(&self.state.carte, &mut head.uri);
        let mut bytes_max = BODY_BYTES_MAX;
        let is_here = |fits: fn(&Endpoint) -> bool| {
            routes::ALL.iter().any(|route| fits(route) && route.path == head.uri.path())
        };
        if !is_here(|route| route.needs == Needs::NoToken) {
            let caller = known.insert(self.identify(head.uri.path(), &head.headers).await?);
            caller.admit().map_err(|error| match kettle::serves(head.uri.path()) {
                true => kettle::refuse(&error.into()),
                false => Refusal::from(error).into_response(),
            })?;
            if is_here(|route| route.is_bulk) && caller.has(Needs::Admin).is_ok() {
                bytes_max = BULK_BYTES_MAX;
            }
        }
        if bytes_max == BULK_BYTES_MAX && head.uri.path() == routes::RESTORE.endpoint.path {
            // Its route keeps it in a file.
            return Ok(Request::from_parts(head, Body::new(body)));
        }
        let body = super::body::receive(body, bytes_max).await.map_err(IntoResponse::into_response)?;
        Ok(Request::from_parts(head, body))
    }

    async fn identify(&self, path: &str, headers: &HeaderMap) -> Result<Arc<Caller>, Response> {
        let bearer = credentials(headers, "Bearer");
        if let Some(secret) = bearer
            && let Some(caller) = self.state.authenticate(secret).await
        {
            return Ok(caller);
        }
        if kettle::serves(path) {
            return kettle::identify(&self.state, headers).await;
        }
        let cause = if bearer.is_some() {
            "the token is not known here; it may have been revoked"
        } else {
            "send a token, as `Authorization: Bearer TOKEN`"
        };
        let refusal = Refusal::from(Code::Denied.error(cause)).status(StatusCode::UNAUTHORIZED);
        Err(([(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer realm=\"Seqmark\""))], refusal)
            .into_response())
    }
}
