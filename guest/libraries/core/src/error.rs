//! The one error type, whose codes are the same in WIT, HTTP and the CLI.

/// A result whose error is Seqmark's.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Is given each of some items in turn, and can end that with an error.
pub type Each<'a, T> = &'a mut dyn FnMut(T) -> Result<()>;

/// Why a call failed: a code for programs, and a message for people.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    /// The kind of failure.
    pub code: Code,
    /// The subject, the numbers and the way out.
    pub message: String,
}

impl Error {
    /// The same failure, with what it concerns before its message.
    pub fn about(self, subject: impl std::fmt::Display) -> Error {
        self.code.error(format!("{subject}: {self}"))
    }
}

/// The kinds of failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Code {
    /// No such sequence, token or store.
    NotFound,
    /// The name is taken.
    AlreadyExists,
    /// Fewer IDs are left than were asked for.
    Exhausted,
    /// The change could repeat an ID, and reuse was not allowed.
    WouldReissue,
    /// An argument breaks a rule or passes a limit.
    Invalid,
    /// The caller may not do this.
    Denied,
    /// The store cannot be reached or written just now.
    Unavailable,
    /// The store is behind IDs that it handed out.
    StoreRewound,
    /// An edit named a version that is no longer current. WIT has no such edits, and no such case.
    Conflict,
    /// Anything else, such as a damaged store.
    Other,
}

impl Code {
    /// An error with this code.
    pub fn error(self, message: impl Into<String>) -> Error {
        Error { code: self, message: message.into() }
    }

    /// The code as WIT, HTTP and the CLI spell it.
    pub fn as_str(self) -> &'static str {
        self.into()
    }

    /// The code with this spelling. One from a later version is `Other`.
    pub fn parse(spelling: &str) -> Code {
        spelling.parse().unwrap_or(Code::Other)
    }
}

/// Returns an error with a [`Code`] and a formatted message.
#[macro_export]
macro_rules! refuse {
    ($code:ident, $($message:tt)+) => {
        return Err($crate::Code::$code.error(format!($($message)+)).into())
    };
}

/// The error for a name that has no sequence.
pub fn not_found(name: &impl std::fmt::Display) -> Error {
    Code::NotFound.error(format!("there is no sequence {name}; create it first"))
}
