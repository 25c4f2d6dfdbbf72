//! PostgreSQL.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use seqmark_core::{Code, Result, refuse};
use seqmark_tables::{Swap, UNSETTLED};
use tokio::runtime::{Handle, Runtime};
use tokio_postgres::config::{SslMode, TargetSessionAttrs};
use tokio_postgres::{AsyncMessage, Client, Config, SimpleQueryMessage};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::server::Flavour;
use super::tls::Check;
use super::{Address, Dialect, Driver, EachRow, certificates, postgres_signs};

pub(crate) const FLAVOUR: Flavour = Flavour {
    connect,
    tables: "SELECT relname FROM pg_class WHERE relkind = 'r' AND relname LIKE 'seqmark%' AND pg_table_is_visible(oid)",
    stores_out_of_sight: Some(
        "SELECT nspname FROM pg_class t JOIN pg_namespace n ON n.oid = relnamespace \
         WHERE relkind = 'r' AND relname = 'seqmark_store' AND NOT pg_table_is_visible(t.oid) ORDER BY 1",
    ),
    lock_creation: "SELECT 1 FROM pg_advisory_xact_lock(x'53514D4B'::int)",
    key_type: "TEXT COLLATE \"C\"",
    text_type: "TEXT",
    lineage: postgres_signs::lineage,
    lineage_row: postgres_signs::lineage_row,
    check_replicated: postgres_signs::check_replicated,
    forget_dump: "",
    by_key: "",
    swaps,
};

fn swaps(driver: &dyn Driver, swaps: &[Swap]) -> String {
    let keys: Vec<_> = swaps.iter().map(|swap| driver.literal(swap.key)).collect();
    if let ([swap], [key]) = (swaps, &keys[..]) {
        // PostgreSQL takes longer to plan the join than to run it.
        return format!(
            "UPDATE seqmark_sequences SET entry = {}, checksum = {}, stamp = {UNSETTLED} WHERE checksum = {} \
             AND name_key = (SELECT name_key FROM seqmark_sequences WHERE name_key = {key} FOR UPDATE SKIP LOCKED) \
             RETURNING 'won', 1",
            driver.literal(&swap.entry),
            swap.checksum,
            swap.old_checksum
        );
    }
    let row = |(place, swap): (usize, &Swap)| {
        format!(
            "({}, {}, {}, {}, {})",
            place + 1,
            keys[place],
            swap.old_checksum,
            driver.literal(&swap.entry),
            swap.checksum
        )
    };
    format!(
        "UPDATE seqmark_sequences SET entry = new_entry, checksum = new_checksum, stamp = {UNSETTLED} \
         FROM (VALUES {}) swaps (place, swap_key, old_checksum, new_entry, new_checksum) \
         WHERE name_key = swap_key AND checksum = old_checksum \
         AND name_key = ANY (ARRAY(SELECT name_key FROM seqmark_sequences WHERE name_key IN ({}) FOR UPDATE SKIP LOCKED)) \
         RETURNING 'won', place",
        swaps.iter().enumerate().map(row).collect::<Vec<_>>().join(", "),
        keys.join(", ")
    )
}

/// libpq's options that the driver does not know, and that change nothing here.
const NEEDLESS: [&str; 7] = [
    "client_encoding",
    "fallback_application_name",
    "gssencmode",
    "passfile",
    "sslcompression",
    "sslsni",
    "pgbouncer",
];

pub(crate) struct Postgres {
    pub address: Address,
    /// `None` once a reply has been missed, after which nothing on it can be trusted.
    client: Option<Client>,
    /// The driver is async. This runs it only while a statement does, on the caller's thread.
    runtime: Option<Runtime>,
    /// The server has warned that it stopped waiting for its standby. It reports such a commit as made.
    is_unreplicated: Arc<AtomicBool>,
}

fn block_on<T: Send>(runtime: &Runtime, work: impl Future<Output = T> + Send) -> T {
    if Handle::try_current().is_err() {
        return runtime.block_on(work);
    }
    // Tokio refuses to run one runtime on another's thread.
    std::thread::scope(|scope| scope.spawn(|| runtime.block_on(work)).join())
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

fn config(address: &Address) -> Result<Config> {
    if address.option("gssencmode") == Some("require") {
        refuse!(Invalid, "{}: Seqmark cannot encrypt with GSSAPI; use sslmode", address.shown);
    }
    let mut config = String::new();
    for (option, value) in address.options.iter().filter(|(option, _)| !NEEDLESS.contains(&&**option)) {
        let (option, value) = match (&**option, &**value) {
            ("keepalives_count", value) => ("keepalives_retries", value),
            ("target_session_attrs", "primary") => (&**option, "read-write"),
            pair => pair,
        };
        config += &format!("{option}='{}' ", value.replace('\\', "\\\\").replace('\'', "\\'"));
    }
    let mut config: Config =
        config.parse().map_err(|error| Code::Invalid.error(translate(address, &error).message))?;
    let hosts = address.hosts_or_socket();
    for place in 0..hosts.len().max(config.get_hostaddrs().len()) {
        hosts.get(place).map(|host| config.host(*host));
        config.port(address.port(place).unwrap_or(5432));
    }
    // Of several hosts, only the one that can be written is any use.
    if config.get_ports().len() > 1 && address.option("target_session_attrs").is_none() {
        config.target_session_attrs(TargetSessionAttrs::ReadWrite);
    }
    if config.get_application_name().is_none() {
        config.application_name("seqmark");
    }
    config.user(&address.user).password(&address.password).dbname(&address.database);
    config.connect_timeout(address.connect_timeout);
    Ok(config)
}

pub(crate) fn connect(address: &Address) -> Result<Box<dyn Driver>> {
    Ok(Box::new(open(address)?))
}

pub(crate) fn open(address: &Address) -> Result<Postgres> {
    let config = config(address)?;
    address.tls.connect(true, |check| connect_with(address, config.clone(), check))
}

fn connect_with(address: &Address, mut config: Config, check: Option<Check>) -> Result<Postgres> {
    // As in libpq, there is no TLS on a socket.
    let is_socket = config.get_hostaddrs().is_empty()
        && address.hosts_or_socket().iter().all(|host| host.starts_with('/'));
    config.ssl_mode(if check.is_some() && !is_socket { SslMode::Require } else { SslMode::Disable });
    let tls = certificates::config(&address.tls, check.unwrap_or(Check::Nothing)).map_err(|cause| {
        Code::Invalid.error(format!("cannot use the certificates of {}: {cause}", address.shown))
    })?;
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .map_err(|error| address.error(true, error))?;
    let is_unreplicated = Arc::new(AtomicBool::new(false));
    let (warned, hosts) = (is_unreplicated.clone(), config.get_ports().len().try_into().unwrap_or(u32::MAX));
    let connected: Result<Client> = block_on(&runtime, async {
        let attempt = config.connect(MakeRustlsConnect::new(tls));
        let (client, mut connection) = tokio::time::timeout(address.connect_timeout * hosts, attempt)
            .await
            .map_err(|_| address.error(true, "connecting timed out"))?
            .map_err(|error| translate(address, &error))?;
        tokio::spawn(async move {
            while let Some(Ok(message)) =
                std::future::poll_fn(|context| connection.poll_message(context)).await
            {
                // By where it comes from, since its text is translated.
                if matches!(message, AsyncMessage::Notice(notice) if notice.routine() == Some("SyncRepWaitForLSN"))
                {
                    warned.store(true, SeqCst);
                }
            }
        });
        Ok(client)
    });
    let mut driver =
        Postgres { address: address.clone(), client: None, runtime: Some(runtime), is_unreplicated };
    driver.client = Some(connected?);
    Ok(driver)
}

fn translate(address: &Address, error: &tokio_postgres::Error) -> seqmark_core::Error {
    let Some(refusal) = error.as_db_error() else {
        let cause =
            std::error::Error::source(error).map_or(error.to_string(), |source| format!("{error}: {source}"));
        return address.error(
            !["TLS", "password", "authentication", "configuration"].iter().any(|sign| cause.contains(sign)),
            cause,
        );
    };
    let state = refusal.code().code();
    if state == "2200H" {
        return Code::Exhausted.error(refusal.message());
    }
    if ["40001", "40P01"].contains(&state) {
        return Code::Conflict.error(format!("{}: {}", address.shown, refusal.message()));
    }
    // Connections, read-only standbys, rollbacks, resources, locks, shutdowns and I/O.
    address.error(
        ["08", "25", "40", "53", "55P03", "57", "58"].iter().any(|class| state.starts_with(class)),
        refusal.message(),
    )
}

#[cfg(feature = "rows")]
impl Postgres {
    /// Runs work for as long as it takes. An error says which row and column it is about.
    pub fn run<T>(&self, work: impl AsyncFnOnce(&Client) -> Result<T, tokio_postgres::Error>) -> Result<T> {
        let (Some(client), Some(runtime)) = (&self.client, &self.runtime) else {
            return Err(self.address.error(true, "the connection was lost"));
        };
        runtime.block_on(work(client)).map_err(|error| {
            let told = translate(&self.address, &error);
            let more =
                error.as_db_error().into_iter().flat_map(|refusal| [refusal.detail(), refusal.where_()]);
            told.code.error(more.flatten().fold(told.message, |all, more| format!("{all}; {more}")))
        })
    }
}

impl Driver for Postgres {
    fn dialect(&self) -> Dialect {
        Dialect::Postgres
    }

    fn send(&mut self, script: &str, each: EachRow) -> Result<()> {
        let (Some(client), Some(runtime)) = (&self.client, &self.runtime) else {
            return Err(self.address.error(true, "the connection was lost"));
        };
        let Ok(reply) = block_on(runtime, async {
            tokio::time::timeout(Address::REPLY_TIMEOUT, client.simple_query(script)).await
        }) else {
            self.client = None;
            return Err(self.address.error(true, "it did not answer in time"));
        };
        if self.is_unreplicated.swap(false, SeqCst) {
            return Err(self.address.error(true, "its wait for the synchronous standby was cancelled"));
        }
        for message in reply.map_err(|error| translate(&self.address, &error))? {
            if let SimpleQueryMessage::Row(row) = message {
                each(&(0..row.len()).map(|column| row.get(column)).collect::<Vec<_>>())?;
            }
        }
        Ok(())
    }

    fn literal(&self, text: &str) -> String {
        postgres_protocol::escape::escape_literal(text)
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        if let Some(runtime) = self.runtime.take() {
            // One turn lets the driver say goodbye, which keeps the server's log quiet.
            self.client = None;
            block_on(&runtime, tokio::task::yield_now());
            runtime.shutdown_background();
        }
    }
}
