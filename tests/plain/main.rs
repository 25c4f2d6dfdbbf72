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
mod refusals;
mod simulation;
mod stores;
