//! PostgreSQL.

use std::sync::Arc;

use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use seqmark_core::{Code, Result};
use tokio::runtime::{Handle, Runtime};
use tokio_postgres::config::SslMode;
use tokio_postgres::{Client, SimpleQueryMessage};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::scripted::Flavour;
use super::{Address, Dialect, EachRow, Wire};

/// A session that has gone quiet inside a transaction is ended, since it holds everyone's lock.
/// `synchronous_commit` is a session's own to raise, and a stronger setting is left alone.
const SESSION: &str = "SET lock_timeout = '4s'; SET idle_in_transaction_session_timeout = '10s'; \
    SET default_transaction_isolation = 'read committed'; \
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'";

pub(crate) const FLAVOUR: Flavour = Flavour {
    connect,
    begin_read: "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
    tables: "SELECT relname FROM pg_class WHERE relkind = 'r' AND relname LIKE 'seqmark%' AND pg_table_is_visible(oid)",
    lock_creation: "SELECT 1 FROM pg_advisory_lock(x'53514D4B'::int)",
    key_type: "TEXT COLLATE \"C\"",
    text_type: "TEXT",
    risks: "SELECT name || ' is off' FROM pg_settings WHERE name IN ('fsync', 'full_page_writes') AND setting = 'off' \
        UNION ALL SELECT 'it has asynchronous replicas, and one that is promoted can be behind' FROM pg_stat_replication \
        WHERE current_setting('synchronous_standby_names') = '' HAVING count(*) > 0",
};

struct Postgres {
    address: Address,
    /// `None` once a reply has been missed, after which nothing on it can be trusted.
    client: Option<Client>,
    /// The driver is async. This runs it only while a statement does, on the caller's thread.
    runtime: Option<Runtime>,
}

fn block_on<T: Send>(runtime: &Runtime, work: impl Future<Output = T> + Send) -> T {
    if Handle::try_current().is_err() {
        return runtime.block_on(work);
    }
    // Tokio refuses to run one runtime on another's thread.
    std::thread::scope(|scope| scope.spawn(|| runtime.block_on(work)).join())
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

fn tls(address: &Address) -> Result<MakeRustlsConnect> {
    let refuse = |cause: String| {
        Code::Invalid.error(format!("cannot use the sslrootcert of {}: {cause}", address.shown))
    };
    let mut roots = rustls::RootCertStore::empty();
    match &address.ca_file {
        None => roots.extend(webpki_roots::TLS_SERVER_ROOTS.iter().cloned()),
        Some(file) => {
            for certificate in
                CertificateDer::pem_file_iter(file).map_err(|error| refuse(error.to_string()))?
            {
                roots
                    .add(certificate.map_err(|error| refuse(error.to_string()))?)
                    .map_err(|error| refuse(error.to_string()))?;
            }
        }
    }
    let config =
        rustls::ClientConfig::builder_with_provider(Arc::new(rustls::crypto::aws_lc_rs::default_provider()));
    let config = config.with_safe_default_protocol_versions().map_err(|error| refuse(error.to_string()))?;
    Ok(MakeRustlsConnect::new(config.with_root_certificates(roots).with_no_client_auth()))
}

pub(crate) fn connect(address: &Address) -> Result<Box<dyn Wire>> {
    let mut config = tokio_postgres::Config::new();
    config
        .host(&address.host)
        .port(address.port.unwrap_or(5432))
        .user(&address.user)
        .password(&address.password);
    config.dbname(&address.database).application_name("seqmark").ssl_mode(if address.tls {
        SslMode::Require
    } else {
        SslMode::Disable
    });
    let tls = tls(address)?;
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .map_err(|error| address.error(true, error))?;
    let connected: Result<Client> = block_on(&runtime, async {
        let attempt = tokio::time::timeout(Address::CONNECT_TIMEOUT, config.connect(tls)).await;
        let (client, connection) = attempt
            .map_err(|_| address.error(true, "connecting timed out"))?
            .map_err(|error| translate(address, &error))?;
        tokio::spawn(connection);
        Ok(client)
    });
    let mut wire = Postgres { address: address.clone(), client: None, runtime: Some(runtime) };
    wire.client = Some(connected?);
    wire.send(SESSION, &mut |_| Ok(()))?;
    Ok(Box::new(wire))
}

fn translate(address: &Address, error: &tokio_postgres::Error) -> seqmark_core::Error {
    let Some(refusal) = error.as_db_error() else {
        let cause =
            std::error::Error::source(error).map_or(error.to_string(), |source| format!("{error}: {source}"));
        return address.error(!cause.contains("TLS") && !cause.contains("password"), cause);
    };
    let state = refusal.code().code();
    if state == "2200H" {
        return Code::Exhausted.error(refusal.message());
    }
    // Connections, read-only standbys, deadlocks, resources, locks, shutdowns and I/O.
    address.error(
        ["08", "25", "40", "53", "55P03", "57", "58"].iter().any(|class| state.starts_with(class)),
        refusal.message(),
    )
}

impl Wire for Postgres {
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
