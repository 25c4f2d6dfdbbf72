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

    pub fn too_large(bytes_max: usize) -> Failure {
        let message = format!("a packet cannot be larger than {} MiB", bytes_max >> 20);
        Failure { number: 1153, state: *b"08S01", message }
    }

    /// Its state tells pools that the connection is of no more use.
    pub fn upstream(cause: impl std::fmt::Display) -> Failure {
        Failure { number: 1158, state: *b"08S01", message: format!("the database behind Seqmark: {cause}") }
    }

    /// That of a server's error packet.
    pub fn read(packet: &[u8]) -> Failure {
        let number = packet.get(1..3).map_or(1105, |bytes| u16::from_le_bytes([bytes[0], bytes[1]]));
        let rest = packet.get(3..).unwrap_or_default();
        let (state, message) =
            rest.strip_prefix(b"#").and_then(<[u8]>::split_first_chunk).unwrap_or((b"HY000", rest));
        Failure { number, state: *state, message: String::from_utf8_lossy(message).into() }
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
