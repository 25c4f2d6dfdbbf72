//! End-to-end tests that need other programs. `tests/run` installs them and puts them on the PATH.

mod alerts;
mod applications;
mod checker;
mod clock;
mod clones;
mod columns;
mod composing;
mod conformance;
mod copy;
mod copy_tables;
mod copy_types;
mod counters;
mod databases;
mod deploying;
mod door_rivals;
mod door_twins;
mod dumps;
mod durability;
mod forwarding;
mod full_disk;
mod golden;
mod guides;
mod healing;
mod hosts;
mod invoices;
mod logins;
mod manual;
mod mounts;
mod numbers;
mod outages;
mod packages;
mod plugins;
mod scaling;
mod sql_clients;
mod supply;
mod supply_faults;
mod takeover;
mod terminal;
mod urls;
mod wasmtime_cli;
mod window;
mod witness;

use seqmark_tests::prepared;

/// Starts MySQL itself.
fn mysql(home: seqmark_tests::Sandbox, options: &[&str]) -> seqmark_tests::MysqlServer {
    seqmark_tests::MysqlServer::mysql(&prepared("SEQMARK_TEST_MYSQL"), home, options)
}
