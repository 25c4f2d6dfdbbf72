//! The server's log.

use std::io::{self, IsTerminal};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use anyhow::Result;
use clap::ValueEnum;
use tracing_subscriber::EnvFilter;

static IS_JSON: AtomicBool = AtomicBool::new(false);

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Format {
    /// Lines for people
    Text,
    /// One JSON object to a line
    Json,
}

/// Whether all that goes to stderr must go through the log.
pub fn is_json() -> bool {
    IS_JSON.load(Relaxed)
}

pub fn start(format: Format) -> Result<()> {
    let filter = EnvFilter::builder()
        .with_env_var("SEQMARK_LOG")
        .with_default_directive(tracing::Level::INFO.into())
        .from_env()?
        // The driver logs whole statements, and a record has its counter's password.
        .add_directive("tokio_postgres=off".parse()?);
    let log = tracing_subscriber::fmt().with_env_filter(filter).with_writer(io::stderr).with_target(false);
    // A log that cannot be written, as on a full disk, must not stop the server.
    let log = log.log_internal_errors(false);
    match format {
        Format::Text => log.with_ansi(io::stderr().is_terminal()).init(),
        Format::Json => log.json().flatten_event(true).init(),
    }
    seqmark_drivers::send_warnings_to(|warning| tracing::warn!("{warning}"));
    IS_JSON.store(format == Format::Json, Relaxed);
    Ok(())
}
