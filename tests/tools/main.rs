//! End-to-end tests that need other programs. `tests/run` installs them and puts them on the PATH.

mod checker;
mod clock;
mod counters;
mod databases;
mod durability;
mod full_disk;
mod hosts;
mod logins;
mod manual;
mod outages;
mod scaling;
mod sql_clients;
mod takeover;
mod terminal;
mod urls;
mod wasmtime_cli;
mod window;

/// Starts MySQL itself.
fn mysql(home: seqmark_tests::Sandbox, options: &[&str]) -> seqmark_tests::MysqlServer {
    seqmark_tests::MysqlServer::mysql(&prepared("SEQMARK_TEST_MYSQL"), home, options)
}

/// A folder that `tests/run` has prepared.
fn prepared(variable: &str) -> std::path::PathBuf {
    std::env::var_os(variable).unwrap_or_else(|| panic!("{variable} is not set; use tests/run")).into()
}
