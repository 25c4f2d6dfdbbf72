//! End-to-end tests that need nothing but Rust.

mod access;
mod api;
mod backups;
mod carte;
mod client;
mod command;
mod core_module;
mod counters;
mod crashes;
mod damage;
mod embed;
mod forks;
mod going_back;
mod imports;
mod jobs;
mod kettle;
mod limits;
mod monitoring;
mod mysql_protocol;
mod origins;
mod refusals;
mod released_interfaces;
#[path = "../released/1.0.0/program.rs"]
mod released_program_1_0_0;
mod released_stores;
mod rewinds;
mod settings;
mod simulation;
mod spellings;
mod sql;
mod sql_component;
mod stamp;
mod stores;
mod timed;
mod upgrading;
