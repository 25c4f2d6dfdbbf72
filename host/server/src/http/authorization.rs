//! The `Authorization` header.

use axum::http::HeaderMap;
use axum::http::header::AUTHORIZATION;

/// What follows an authorization scheme's name.
pub(super) fn credentials<'a>(headers: &'a HeaderMap, scheme: &str) -> Option<&'a [u8]> {
    after_scheme(headers.get(AUTHORIZATION)?.as_bytes(), scheme)
}

pub(super) fn after_scheme<'a>(authorization: &'a [u8], scheme: &str) -> Option<&'a [u8]> {
    let (named, rest) = authorization.split_at_checked(scheme.len())?;
    (named.eq_ignore_ascii_case(scheme.as_bytes()) && rest.starts_with(b" ")).then(|| rest.trim_ascii())
}
