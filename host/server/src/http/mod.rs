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
mod routes;
mod sequences;
mod status;
mod store;

pub(crate) use self::door::Door;
pub(crate) use self::reply::Refusal;
pub use self::routes::openapi;
