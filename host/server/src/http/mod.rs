//! The HTTP front door: the admin and issuing API, and Kettle's endpoint.

mod authorization;
mod autocreate;
mod body;
mod callers;
mod connection;
mod cors;
#[cfg(feature = "openapi")]
mod document;
mod door;
mod draws;
mod edits;
mod extract;
mod fast_path;
mod gate;
mod kettle;
mod ledger;
mod metrics;
mod operations;
mod overview;
mod reply;
mod routes;
mod sequences;
mod status;
mod store;
mod tokens;

#[cfg(feature = "openapi")]
pub use self::document::generate_openapi;
pub(crate) use self::door::Door;
pub(crate) use self::reply::Refusal;

/// The OpenAPI document of the admin and issuing API, as JSON.
pub fn openapi() -> String {
    include_str!("../../openapi.json").into()
}
