//! End-to-end tests that need nothing but Rust.

mod access;
mod api;
mod backups;
mod client;
mod command;
mod crashes;
mod damage;
mod embed;
mod imports;
mod kettle;
mod monitoring;
mod mysql_protocol;
mod refusals;
mod released_interfaces;
mod released_stores;
mod simulation;
mod sql;
mod stamp;
mod stores;
mod timed;
