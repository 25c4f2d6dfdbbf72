//! Refusals, as `application/problem+json`.

use axum::http::header::{CONTENT_TYPE, RETRY_AFTER};
use axum::http::{HeaderName, HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use seqmark_api::{Problem, STORE_HEADER};
use seqmark_core::{Code, Error};

use crate::caps::Refused;
use crate::listener::READ_TIMEOUT;

pub(super) const PROBLEM_JSON: &str = "application/problem+json";
/// A parser's complaint can quote the whole of a bad value.
const DETAIL_CHARS_MAX: usize = 1_000;

pub(super) type Reply<T> = Result<Json<T>, Refusal>;

pub(crate) struct Refusal {
    pub problem: Problem,
    /// In seconds.
    retry_after: Option<u64>,
}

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
        Refusal { problem: Problem { status: status.as_u16(), ..self.problem }, ..self }
    }

    /// The whole response, with one more header, for a connection that hyper is not answering.
    pub fn whole(&self, store: &str, (header, value): (&str, &str)) -> String {
        let (status, body) = (self.status_code(), serde_json::to_string(&self.problem).unwrap_or_default());
        let retry =
            self.retry_after.map(|seconds| format!("{RETRY_AFTER}: {seconds}\r\n")).unwrap_or_default();
        format!(
            "HTTP/1.1 {status}\r\n{header}: {value}\r\ncontent-type: {PROBLEM_JSON}\r\ncontent-length: {}\r\n\
             {STORE_HEADER}: {store}\r\n{retry}\r\n{body}",
            body.len()
        )
    }

    pub fn retry_header(&self) -> Option<[(HeaderName, HeaderValue); 1]> {
        self.retry_after.map(|seconds| [(RETRY_AFTER, seconds.into())])
    }

    /// What a response carries for the gate, which counts refused draws.
    pub fn cause(&self) -> Extension<Error> {
        Extension(self.problem.clone().into())
    }

    pub fn status_code(&self) -> StatusCode {
        StatusCode::from_u16(self.problem.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR)
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Refusal {
        Refusal { retry_after: (error.code == Code::Unavailable).then_some(1), problem: error.into() }
    }
}

impl From<Refused> for Refusal {
    fn from(Refused { error, retry_after }: Refused) -> Refusal {
        match retry_after {
            Some(_) => Refusal { problem: error.into(), retry_after }.status(StatusCode::TOO_MANY_REQUESTS),
            None => error.into(),
        }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (
            self.status_code(),
            [(CONTENT_TYPE, PROBLEM_JSON)],
            self.retry_header(),
            self.cause(),
            Json(self.problem),
        )
            .into_response()
    }
}
