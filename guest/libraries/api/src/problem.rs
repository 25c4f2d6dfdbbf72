//! Errors, as `application/problem+json`.

use seqmark_core::{Code, Error};
use serde::{Deserialize, Serialize};

/// Why a request failed (RFC 9457).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Problem {
    /// One of `not-found`, `already-exists`, `exhausted`, `would-reissue`, `invalid`, `denied`,
    /// `unavailable`, `store-rewound`, `conflict` and `other`.
    pub code: String,
    /// The HTTP status.
    pub status: u16,
    /// The subject, the numbers and the way out.
    pub detail: String,
}

impl From<Error> for Problem {
    fn from(error: Error) -> Problem {
        let status = match error.code {
            Code::Invalid => 400,
            Code::Denied => 403,
            Code::NotFound => 404,
            Code::AlreadyExists
            | Code::Exhausted
            | Code::WouldReissue
            | Code::StoreRewound
            | Code::Conflict => 409,
            Code::Unavailable => 503,
            Code::Other => 500,
        };
        Problem { code: error.code.as_str().into(), status, detail: error.message }
    }
}

impl From<Problem> for Error {
    fn from(problem: Problem) -> Error {
        Code::parse(&problem.code).error(problem.detail)
    }
}
