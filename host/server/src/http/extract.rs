//! Reading requests, with a refusal that names the cause.

use std::sync::Arc;

use axum::body::HttpBody;
use axum::extract::{FromRequest, FromRequestParts, Path, Request};
use axum::http::request::Parts;
use seqmark_core::{Code, Name};
use serde::de::DeserializeOwned;

use super::reply::Refusal;
use crate::access::Visitor;

pub(super) type Shared = axum::extract::State<Arc<crate::state::State>>;

/// The caller that the gate let in.
pub(super) struct Who(pub Visitor);

impl<S: Sync> FromRequestParts<S> for Who {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Who, Refusal> {
        Ok(Who(parts.extensions.remove().ok_or_else(|| Code::Denied.error("this route needs a token"))?))
    }
}

/// The name in the path.
pub(super) struct Named(pub Name);

impl<S: Send + Sync> FromRequestParts<S> for Named {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Named, Refusal> {
        let Path(text) = Path::<String>::from_request_parts(parts, state)
            .await
            .map_err(|error| Refusal::malformed(&error.body_text()))?;
        Ok(Named(Name::parse(&text)?))
    }
}

/// The name in the path of one of a sequence's routes, if there is no doubt about it.
pub(super) fn sequence_in(path: &str, route: &str) -> Option<Name> {
    let encoded = path
        .strip_prefix("/v1/sequences/")?
        .strip_suffix(route)
        .filter(|name| !name.contains(['/', '?', '#']))?;
    Name::parse(&percent_encoding::percent_decode_str(encoded).decode_utf8().ok()?).ok()
}

pub(super) struct Query<T>(pub T);

impl<S: Sync, T: DeserializeOwned> FromRequestParts<S> for Query<T> {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Query<T>, Refusal> {
        read_query(parts).map(Query)
    }
}

pub(super) fn read_query<T: DeserializeOwned>(parts: &Parts) -> Result<T, Refusal> {
    let query = axum::extract::Query::try_from_uri(&parts.uri);
    Ok(query.map_err(|error| Refusal::malformed(&error.body_text()))?.0)
}

/// A JSON body, whatever type it claims to be: `curl -d` says that it is a form.
pub(super) struct Sent<T>(pub T);

impl<S: Sync, T: DeserializeOwned> FromRequest<S> for Sent<T> {
    type Rejection = Refusal;

    async fn from_request(request: Request, _: &S) -> Result<Sent<T>, Refusal> {
        read_body(&super::body::bytes(request.into_body()).await?).map(Sent)
    }
}

pub(super) fn read_body<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Refusal> {
    let malformed = |cause: &dyn std::fmt::Display| {
        Refusal::malformed(&format!("the body is not the JSON that this route takes: {cause}"))
    };
    // serde would also take an array for a struct, field by field.
    if !bytes.trim_ascii_start().starts_with(b"{") {
        return Err(malformed(&"it does not begin with `{`"));
    }
    let mut json = serde_json::Deserializer::from_slice(bytes);
    let value = serde_path_to_error::deserialize(&mut json).map_err(|error| {
        // A setting's error begins with its key already.
        let is_placed = error.inner().to_string().starts_with(&format!("{}: ", error.path()));
        if is_placed { malformed(error.inner()) } else { malformed(&error) }
    })?;
    json.end().map_err(|error| malformed(&error))?;
    Ok(value)
}

/// The same, where no body at all stands for the defaults.
pub(super) struct SentOrEmpty<T>(pub T);

impl<S: Sync, T: DeserializeOwned + Default> FromRequest<S> for SentOrEmpty<T> {
    type Rejection = Refusal;

    async fn from_request(request: Request, state: &S) -> Result<SentOrEmpty<T>, Refusal> {
        if request.body().size_hint().exact() == Some(0) {
            return Ok(SentOrEmpty(T::default()));
        }
        Sent::from_request(request, state).await.map(|Sent(value)| SentOrEmpty(value))
    }
}
