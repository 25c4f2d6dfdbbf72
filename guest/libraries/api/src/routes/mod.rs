//! What a route is. The table of them is in `table.rs`.

#[cfg(feature = "openapi")]
mod document;
mod table;

use std::marker::PhantomData;

use serde::{Deserialize, Serialize};

#[cfg(feature = "openapi")]
pub use self::document::generate_openapi;
pub use self::table::*;

/// Who may use a route. An admin may use every one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Needs {
    /// Anyone at all.
    NoToken,
    /// Any token. An issuer reaches only the names that match its patterns.
    AnyToken,
    /// An issuer, for those names.
    Issuer,
    /// A viewer.
    Viewer,
    /// Only an admin.
    Admin,
}

/// A route, without its types.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Endpoint {
    /// In capitals.
    pub method: &'static str,
    /// It may have `{name}` in it.
    pub path: &'static str,
    /// Who may use it.
    pub needs: Needs,
    /// The status of a success.
    pub status: u16,
    /// It goes through a whole store, and so may take minutes.
    pub is_slow: bool,
    /// An admin's body may have [`BULK_BYTES_MAX`](crate::BULK_BYTES_MAX).
    pub is_bulk: bool,
}

impl Endpoint {
    const fn new(method: &'static str, path: &'static str, needs: Needs) -> Endpoint {
        Endpoint { method, path, needs, status: 200, is_slow: false, is_bulk: false }
    }

    const fn answers(self, status: u16) -> Endpoint {
        Endpoint { status, ..self }
    }

    const fn slow(self) -> Endpoint {
        Endpoint { is_slow: true, ..self }
    }

    const fn bulk(self) -> Endpoint {
        Endpoint { is_bulk: true, ..self.slow() }
    }
}

/// A route that takes the query `Q` and the body `B`, and replies with `R`.
pub struct Route<Q, B, R> {
    /// All else.
    pub endpoint: Endpoint,
    types: PhantomData<fn(Q, B) -> R>,
}

impl<Q, B, R> Copy for Route<Q, B, R> {}

impl<Q, B, R> Clone for Route<Q, B, R> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<Q, B, R> Route<Q, B, R> {
    const fn at(endpoint: Endpoint) -> Self {
        Route { endpoint, types: PhantomData }
    }

    /// The same, for a query that may go through all that the route lists.
    pub fn slow_if(self, is_slow: bool) -> Self {
        Route::at(Endpoint { is_slow, ..self.endpoint })
    }
}

/// No query, no body or no reply.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Nothing {}

/// A body that can be left out.
#[derive(Serialize)]
pub struct Optional<T>(pub T);

/// A reply that is plain text if the caller prefers that.
#[derive(Deserialize)]
pub struct OrText<T>(pub T);

/// A reply of plain text.
pub enum Text {}

/// The OpenAPI document.
pub enum Document {}

/// Metrics, as OpenMetrics text.
pub enum Metrics {}

/// A backup's bytes.
pub enum BackupFile {}
