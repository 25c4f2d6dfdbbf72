//! Letting web pages from other origins call the API.

use axum::http::header::{
    ACCESS_CONTROL_ALLOW_HEADERS, ACCESS_CONTROL_ALLOW_METHODS, ACCESS_CONTROL_ALLOW_ORIGIN,
    ACCESS_CONTROL_EXPOSE_HEADERS, ACCESS_CONTROL_MAX_AGE, ACCESS_CONTROL_REQUEST_METHOD, ORIGIN, VARY,
};
use axum::http::{HeaderMap, HeaderValue, Method, Request, StatusCode};
use axum::response::{IntoResponse, Response};
use seqmark_api::STORE_HEADER;

use crate::origin::Origin;

/// The request's origin, if that is one of these.
pub(super) fn allowed(origins: &[Origin], headers: &HeaderMap) -> Option<HeaderValue> {
    let origin = headers.get(ORIGIN)?;
    origins.iter().any(|allowed| allowed.0 == *origin).then(|| origin.clone())
}

/// The reply to a browser that asks, with no token, whether it may send a request.
pub(super) fn preflight<B>(request: &Request<B>) -> Option<Response> {
    (request.method() == Method::OPTIONS && request.headers().contains_key(ACCESS_CONTROL_REQUEST_METHOD))
        .then(|| {
            let granted = [
                (ACCESS_CONTROL_ALLOW_METHODS, "GET, POST, PUT, PATCH, DELETE".into()),
                (ACCESS_CONTROL_ALLOW_HEADERS, format!("authorization, content-type, {STORE_HEADER}")),
                (ACCESS_CONTROL_MAX_AGE, "600".into()),
            ];
            (StatusCode::NO_CONTENT, granted).into_response()
        })
}

/// Lets a page read a reply.
pub(super) fn show_to(origin: HeaderValue, headers: &mut HeaderMap) {
    headers.insert(ACCESS_CONTROL_ALLOW_ORIGIN, origin);
    headers.insert(ACCESS_CONTROL_EXPOSE_HEADERS, HeaderValue::from_static(STORE_HEADER));
    headers.append(VARY, ORIGIN.into());
}
