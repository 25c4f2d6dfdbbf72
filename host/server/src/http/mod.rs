//! The HTTP front door: the admin and issuing API, and Kettle's endpoint.

mod authorization;
mod body;
mod connection;
mod cors;
mod door;
mod draws;
mod extract;
mod fast_path;
mod gate;
mod kettle;
mod metrics;
mod operations;
mod reply;
mod reports;
mod router;
mod routes;
mod sequences;
mod status;
mod store;
mod tokens;

pub(crate) use self::door::Door;
pub(crate) use self::reply::Refusal;

/// The OpenAPI document of the admin and issuing API, as JSON.
pub fn openapi() -> String {
    include_str!("../../openapi.json").into()
}
