//! A URL's TLS options, in the spellings of libpq, MySQL and the hosted databases.

use std::path::PathBuf;

use seqmark_core::{Code, Error, Result, refuse};

/// How much of the server's certificate is checked.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Check {
    Nothing,
    /// That it comes from the authority in the given file.
    Authority,
    AuthorityAndName,
}

/// The ways to connect, in the order in which to try them. `None` is without TLS.
type Attempts = &'static [Option<Check>];

const DISABLE: Attempts = &[None];
const ALLOW: Attempts = &[None, Some(Check::Nothing)];
const PREFER: Attempts = &[Some(Check::Nothing), None];
const NO_VERIFY: Attempts = &[Some(Check::Nothing)];
const VERIFY_CA: Attempts = &[Some(Check::Authority)];
const VERIFY_FULL: Attempts = &[Some(Check::AuthorityAndName)];

#[derive(Clone, Default)]
pub(crate) struct Tls {
    mode: Option<Attempts>,
    /// The authorities to trust. `None`: the public ones, and the system's.
    pub ca_file: Option<PathBuf>,
    names_authorities: bool,
    /// The client's own.
    pub certificate: Option<PathBuf>,
    pub key: Option<PathBuf>,
}

impl Tls {
    /// Takes an option, and says whether it was one of these.
    pub fn set(&mut self, option: &str, value: &str, is_postgres: bool) -> Result<bool> {
        let plain = |text: &str| text.to_ascii_lowercase().replace(['-', '_'], "");
        let mode = match (&*plain(option), &*plain(value)) {
            ("sslrootcert" | "sslca", _) => {
                (self.ca_file, self.names_authorities) = ((value != "system").then(|| value.into()), true);
                return Ok(true);
            }
            (option @ ("sslcert" | "sslkey"), _) => {
                *if option == "sslkey" { &mut self.key } else { &mut self.certificate } = Some(value.into());
                return Ok(true);
            }
            ("sslmode", "disable" | "disabled") | ("ssl" | "usessl" | "requiressl", "false" | "0") => DISABLE,
            ("sslmode", "allow") => ALLOW,
            ("sslmode", "prefer" | "preferred") => PREFER,
            ("sslmode", "noverify" | "required") | ("sslaccept", "acceptinvalidcerts") => NO_VERIFY,
            // MySQL's driver trusts the public authorities beside any file, and without the name
            // anyone's certificate would pass. So only MySQL's own spelling asks for that.
            ("sslmode", "verifyca") if is_postgres || value != "verify-ca" => VERIFY_CA,
            ("sslmode", "require" | "verifyca" | "verifyfull" | "verifyidentity")
            | ("sslaccept", "strict") => VERIFY_FULL,
            ("ssl" | "usessl" | "requiressl", on) if on == "1" || on.contains("true") => {
                self.mode.unwrap_or(VERIFY_FULL)
            }
            ("sslmode" | "ssl" | "usessl" | "requiressl" | "sslaccept", _) => {
                refuse!(
                    Invalid,
                    "the database's URL has {option}={value}; sslmode is disable, allow, prefer, no-verify, require, verify-ca or verify-full"
                );
            }
            _ => return Ok(false),
        };
        self.mode = Some(mode);
        Ok(true)
    }

    /// Whether the URL says how to use TLS.
    pub fn is_chosen(&self) -> bool {
        self.mode.is_some() || self.names_authorities
    }

    pub fn names_authorities(&self) -> bool {
        self.names_authorities
    }

    pub fn attempts(&self) -> Attempts {
        match self.mode {
            // A public authority vouches for anyone, so then the name is all that there is to check.
            Some(VERIFY_CA) if self.ca_file.is_none() => VERIFY_FULL,
            // As in libpq and MySQL, a file is not given in order to be ignored.
            Some(NO_VERIFY) if self.ca_file.is_some() => VERIFY_CA,
            Some(mode) => mode,
            None if self.names_authorities => VERIFY_FULL,
            None => PREFER,
        }
    }

    /// Calls `attempt` with each way to connect, until one works or the server is found to be down. PostgreSQL
    /// can have other rules for a login without TLS. MySQL is tried without only if it has none.
    pub fn connect<T>(&self, is_postgres: bool, attempt: impl Fn(Option<Check>) -> Result<T>) -> Result<T> {
        let advised = |check| attempt(check).map_err(advise);
        // A server that has no TLS, or wants nothing else, gave its real reason to the other attempt.
        let is_about_tls = |error: &Error| {
            ["TLS", "Tls", "SSL", "encryption", "secure"].iter().any(|sign| error.message.contains(sign))
        };
        match (advised(self.attempts()[0]), self.attempts().get(1)) {
            (Err(first), Some(check)) if is_about_tls(&first) => advised(*check),
            (Err(first), Some(check))
                if first.code != Code::Unavailable && (is_postgres || check.is_some()) =>
            {
                advised(*check).map_err(|_| first)
            }
            (result, _) => result,
        }
    }

    /// How someone on the network could read or fake the connection, if they could.
    pub fn weakness(&self, is_postgres: bool) -> Option<&'static str> {
        match self.attempts() {
            DISABLE => Some("is not encrypted"),
            NO_VERIFY => Some("does not check the server's certificate"),
            VERIFY_CA if !is_postgres => Some("accepts a certificate for any name from any public authority"),
            VERIFY_CA | VERIFY_FULL => None,
            _ => Some("may not be encrypted"),
        }
    }
}

fn advise(error: Error) -> Error {
    let way_out = match &error.message {
        message
            if !message.contains("invalid peer certificate") && !message.contains("InvalidCertificate") =>
        {
            return error;
        }
        message if message.contains("NotValidForName") || message.contains("not valid for name") => {
            "connect by the name in its certificate"
        }
        _ => "give its authority or its own certificate with sslrootcert=FILE",
    };
    error
        .code
        .error(format!("{error}; {way_out}, or use sslmode=no-verify, which encrypts and checks nothing"))
}
