//! Refusals, as `application/problem+json`.

use axum::Json;
use axum::http::header::{CONTENT_TYPE, RETRY_AFTER};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use seqmark_api::{Problem, STORE_HEADER};
use seqmark_core::{Code, Error};
use utoipa::PartialSchema;
use utoipa::openapi::{Content, OpenApi, Ref, ResponseBuilder};

use crate::listener::READ_TIMEOUT;

const PROBLEM_JSON: &str = "application/problem+json";
/// A parser's complaint can quote the whole of a bad value.
const DETAIL_CHARS_MAX: usize = 1_000;

pub(super) type Reply<T> = Result<Json<T>, Refusal>;

pub(crate) struct Refusal(pub Problem);

impl Refusal {
    /// An `invalid` request that has a status of its own.
    pub fn with_status(status: StatusCode, detail: &str) -> Refusal {
        Refusal::from(Code::Invalid.error(detail.chars().take(DETAIL_CHARS_MAX).collect::<String>()))
            .status(status)
    }

    pub fn malformed(detail: &str) -> Refusal {
        Refusal::with_status(StatusCode::BAD_REQUEST, detail)
    }

    pub fn too_slow() -> Refusal {
        Refusal::with_status(
            StatusCode::REQUEST_TIMEOUT,
            &format!("the request stalled for {} seconds", READ_TIMEOUT.as_secs()),
        )
    }

    pub fn status(self, status: StatusCode) -> Refusal {
        Refusal(Problem { status: status.as_u16(), ..self.0 })
    }

    /// The whole response, with one more header, for a connection that hyper is not answering.
    pub fn whole(&self, store: &str, (header, value): (&str, &str)) -> String {
        let (status, body) = (self.status_code(), serde_json::to_string(&self.0).unwrap_or_default());
        let retry = if status == StatusCode::SERVICE_UNAVAILABLE { "retry-after: 1\r\n" } else { "" };
        format!(
            "HTTP/1.1 {status}\r\n{header}: {value}\r\ncontent-type: {PROBLEM_JSON}\r\ncontent-length: {}\r\n\
             {STORE_HEADER}: {store}\r\n{retry}\r\n{body}",
            body.len()
        )
    }

    pub fn status_code(&self) -> StatusCode {
        StatusCode::from_u16(self.0.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR)
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Refusal {
        Refusal(error.into())
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let status = self.status_code();
        let mut response = (status, [(CONTENT_TYPE, PROBLEM_JSON)], Json(self.0)).into_response();
        if status == StatusCode::SERVICE_UNAVAILABLE {
            response.headers_mut().insert(RETRY_AFTER, HeaderValue::from(1));
        }
        response
    }
}

/// Says once, for every operation, what a failure looks like.
pub(super) fn document_refusals(document: &mut OpenApi) {
    document.components.get_or_insert_default().schemas.insert("Problem".into(), Problem::schema());
    let content = Content::new(Some(Ref::from_schema_name("Problem")));
    let refusal = ResponseBuilder::new()
        .description("A refusal, with a `code`.")
        .content(PROBLEM_JSON, content)
        .build();
    for path in document.paths.paths.values_mut() {
        for operation in [&mut path.get, &mut path.post, &mut path.put, &mut path.patch, &mut path.delete]
            .into_iter()
            .flatten()
        {
            operation.responses.responses.insert("default".into(), refusal.clone().into());
        }
    }
}
