//! Errors, as MySQL's clients know them.

use seqmark_core::{Code, Error};

/// An error with the number and state that MariaDB gives its like.
pub(super) struct Failure {
    pub number: u16,
    pub state: [u8; 5],
    pub message: String,
}

impl Failure {
    pub fn login(cause: &str) -> Failure {
        Failure { number: 1045, state: *b"28000", message: format!("Access denied: {cause}") }
    }

    pub fn too_large() -> Failure {
        let message = format!("a packet cannot be larger than {} MiB", seqmark_api::BODY_BYTES_MAX >> 20);
        Failure { number: 1153, state: *b"08S01", message }
    }

    /// For a statement that could not be read.
    pub fn unanswerable(error: Error) -> Failure {
        Failure {
            number: if error.code == Code::Other { 1235 } else { 1064 },
            state: *b"42000",
            message: error.message,
        }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Failure {
        let (number, state) = match error.code {
            Code::NotFound => (4091, b"42S02"),
            Code::Exhausted => (4084, b"HY000"),
            Code::Denied => (1142, b"42000"),
            Code::Invalid => (1210, b"HY000"),
            Code::Unavailable => (1297, b"HY000"),
            _ => (1105, b"HY000"),
        };
        Failure { number, state: *state, message: format!("{}: {error}", error.code.as_str()) }
    }
}
