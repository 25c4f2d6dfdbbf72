//! What every request goes through before its route: the store's identity, the token, and
//! the limits on its body.

use std::sync::Arc;

use axum::body::Body;
use axum::http::header::{AUTHORIZATION, CONNECTION, WWW_AUTHENTICATE};
use axum::http::{HeaderMap, HeaderName, HeaderValue, Request, StatusCode};
use axum::response::{IntoResponse, Response};
use hyper::body::{Body as _, Incoming};
use seqmark_api::{BODY_BYTES_MAX, BULK_BYTES_MAX, BULK_ROUTES, STORE_HEADER};
use seqmark_core::Code;
use tower_service::Service;

use super::reply::Refusal;
use super::{Door, kettle};
use crate::access::Caller;

const STORE: HeaderName = HeaderName::from_static(STORE_HEADER);

/// What follows an authorization scheme's name.
pub(super) fn credentials<'a>(headers: &'a HeaderMap, scheme: &str) -> Option<&'a [u8]> {
    after_scheme(headers.get(AUTHORIZATION)?.as_bytes(), scheme)
}

pub(super) fn after_scheme<'a>(authorization: &'a [u8], scheme: &str) -> Option<&'a [u8]> {
    let (named, rest) = authorization.split_at_checked(scheme.len())?;
    (named.eq_ignore_ascii_case(scheme.as_bytes()) && rest.starts_with(b" ")).then(|| rest.trim_ascii())
}

impl Door {
    pub(super) async fn answer(&self, request: Request<Incoming>) -> Response {
        let has_body = !request.body().is_end_stream();
        let mut response = match self.admit(request).await {
            Ok(request) => {
                let Ok(response) = self.router.clone().call(request).await;
                response
            }
            // The body is unread, so the connection cannot be used again. The client must know.
            Err(refusal) if has_body => ([(CONNECTION, "close")], refusal).into_response(),
            Err(refusal) => refusal,
        };
        response.headers_mut().insert(STORE, self.identity.clone());
        response
    }

    async fn admit(&self, request: Request<Incoming>) -> Result<Request<Body>, Response> {
        let (mut head, body) = request.into_parts();
        if head.headers.get(STORE).is_some_and(|expected| *expected != self.identity) {
            let error =
                Code::Other.error("this server has another store than the one that the request names");
            return Err(Refusal::from(error).status(StatusCode::MISDIRECTED_REQUEST).into_response());
        }
        self.state.carte.strip_web_app(&mut head.uri);
        let mut bytes_max = BODY_BYTES_MAX;
        if head.uri.path() != "/healthz" {
            let caller = self.identify(head.uri.path(), &head.headers).await?;
            if BULK_ROUTES.contains(&head.uri.path()) && caller.may_administer().is_ok() {
                bytes_max = BULK_BYTES_MAX;
            }
            head.extensions.insert(caller);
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
