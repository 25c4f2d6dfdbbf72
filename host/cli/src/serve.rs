//! `seqmark serve`.

use std::net::{SocketAddr, ToSocketAddrs};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use clap::Args;
use clap::builder::BoolishValueParser;
use seqmark_api::{DEFAULT_ADDRESS, Role, Token};
use seqmark_client::local;
use seqmark_core::{Code, Name, refuse};
use seqmark_drivers::{Database, IfMissing, new_secret};
use seqmark_formats::sql::AutoIncrement;
use seqmark_server::{Backups, Config, MysqlUpstream, Origin, Server, Tls, wait_for_store};

use crate::store::Location;
use crate::{kettle, log, secrets};

#[derive(Args)]
#[command(
    after_help = "SEQMARK_ADMIN_TOKEN sets an admin token. Without it, the first start makes one: see `seqmark token local`.\n\
                        It, SEQMARK_STORE and SEQMARK_MYSQL_UPSTREAM can be in a file, which the same name with _FILE names.\n\
                        SEQMARK_LOG sets the log's level, such as `warn`."
)]
pub struct Serve {
    /// Where to listen [default: 127.0.0.1:8282, or where Carte did]
    #[arg(long, env = "SEQMARK_LISTEN", value_name = "ADDRESS", value_parser = address)]
    listen: Option<SocketAddr>,
    /// Also speak the MySQL protocol here. The user is a token's name, and the password is the token
    #[arg(long, env = "SEQMARK_MYSQL_LISTEN", value_name = "ADDRESS", value_parser = address)]
    mysql_listen: Option<SocketAddr>,
    /// Forward one token's MySQL connections to this database, with their IDs filled in
    #[arg(long, value_name = "URL", env = "SEQMARK_MYSQL_UPSTREAM", hide_env_values = true, requires_all = ["mysql_listen", "mysql_upstream_token"])]
    mysql_upstream: Option<String>,
    /// The name of that token. It can do all that the URL's user can
    #[arg(long, env = "SEQMARK_MYSQL_UPSTREAM_TOKEN", value_name = "NAME")]
    mysql_upstream_token: Option<Name>,
    /// Fill this key in forwarded INSERTs, from the sequence named after the table. Can be repeated
    #[arg(long, env = "SEQMARK_AUTO_INCREMENT", value_delimiter = ',', value_name = "TABLE.COLUMN[=SEQUENCE]", value_parser = AutoIncrement::parse)]
    auto_increment: Vec<AutoIncrement>,
    /// Start although one of those tables is missing from a database that has others, since it has yet to be made
    #[arg(long, env = "SEQMARK_AWAIT_TABLES", value_parser = BoolishValueParser::new(), requires_if("true", "auto_increment"))]
    await_tables: bool,
    /// Let web pages from this origin call the API, such as https://shop.example. Give it once for each
    #[arg(long, env = "SEQMARK_ALLOW_ORIGIN", value_delimiter = ',', value_name = "URL")]
    allow_origin: Vec<Origin>,
    /// Fail if there is no store. Without this, the default store is made if the server listens only on loopback
    #[arg(long, env = "SEQMARK_NO_CREATE", value_parser = BoolishValueParser::new())]
    no_create: bool,
    /// How often to read the columns that sequences feed; 0 reads them only on request [default: 15]
    #[arg(long, env = "SEQMARK_CHECK_EVERY", value_name = "SECONDS")]
    check_every: Option<u32>,
    /// Back the store up into this folder, on a schedule
    #[arg(long, env = "SEQMARK_BACKUP_TO", value_name = "FOLDER")]
    backup_to: Option<PathBuf>,
    /// The time between two backups, such as 15m, 6h or 1d
    #[arg(long, env = "SEQMARK_BACKUP_EVERY", value_name = "TIME", default_value = "1h", requires = "backup_to", value_parser = interval)]
    backup_every: Duration,
    /// How many of the newest backups to keep
    #[arg(long, env = "SEQMARK_BACKUP_KEEP", value_name = "N", default_value = "48", requires = "backup_to")]
    backup_keep: NonZeroUsize,
    /// How to write the log
    #[arg(long, env = "SEQMARK_LOG_FORMAT", value_name = "FORMAT", default_value = "text")]
    log_format: log::Format,
    /// Serve HTTPS with this PEM certificate chain. SIGHUP reads it and the key again
    #[arg(long, env = "SEQMARK_TLS_CERT", value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// The certificate's PEM private key
    #[arg(long, env = "SEQMARK_TLS_KEY", value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// Take plain text from beyond loopback, as from a proxy that does the TLS
    #[arg(long, env = "SEQMARK_NO_TLS", value_parser = BoolishValueParser::new())]
    no_tls: bool,
    /// How long an HTTP connection may wait for its next request. Keep it above your load balancer's [default: 75]
    #[arg(long, env = "SEQMARK_IDLE_TIMEOUT", value_name = "SECONDS", value_parser = clap::value_parser!(u32).range(1..))]
    idle_timeout: Option<u32>,
    /// Replace the sequence service of the Carte server that this file configures. Stop Carte first
    #[arg(long, env = "SEQMARK_KETTLE_CONFIG", value_name = "FILE")]
    kettle_config: Option<PathBuf>,
    /// Let the logins in this kettle.pwd draw through Kettle's routes
    #[arg(long, env = "SEQMARK_KETTLE_PASSWORDS", value_name = "FILE")]
    kettle_passwords: Option<PathBuf>,
}

fn address(text: &str) -> Result<SocketAddr, String> {
    let found = text
        .to_socket_addrs()
        .map_err(|error| format!("{error}; give a host and a port, such as {DEFAULT_ADDRESS}"))?;
    found.min_by_key(SocketAddr::is_ipv6).ok_or_else(|| "the host has no address".into())
}

fn interval(text: &str) -> Result<Duration, &'static str> {
    crate::input::duration(text)
        .ok()
        .filter(|duration| duration.as_secs() > 0)
        .ok_or("give a second or more, with its unit, such as 15m, 6h or 1d")
}

impl Serve {
    fn config(&self, carte: Option<&seqmark_formats::kettle::Config>) -> Result<Config> {
        let fallback = carte
            .and_then(|carte| carte.address.as_ref())
            .map_or(DEFAULT_ADDRESS.into(), |(host, port)| format!("{host}:{port}"));
        let unusable =
            |cause| Code::Invalid.error(format!("cannot listen on {fallback}: {cause}, with --listen"));
        let mut config = Config::new(self.listen.map_or_else(|| address(&fallback).map_err(unusable), Ok)?);
        config.mysql_listen = self.mysql_listen;
        let url = self.mysql_upstream.clone().or(secrets::from_file("SEQMARK_MYSQL_UPSTREAM")?);
        config.mysql_upstream = match (url, &self.mysql_upstream_token, self.mysql_listen) {
            (Some(url), Some(token), Some(_)) => Some(MysqlUpstream::new(&url, token, &self.auto_increment)?),
            (None, None, _) if self.auto_increment.is_empty() => None,
            _ => refuse!(
                Invalid,
                "forwarding needs all of --mysql-listen, --mysql-upstream and --mysql-upstream-token"
            ),
        };
        config.mysql_upstream.iter_mut().for_each(|upstream| upstream.awaits_tables = self.await_tables);
        if let Some(seconds) = self.check_every {
            config.check_every = (seconds > 0).then(|| Duration::from_secs(seconds.into()));
        }
        let (every, keep) = (self.backup_every, self.backup_keep);
        config.backups = self.backup_to.clone().map(|folder| Backups { folder, every, keep });
        config.allowed_origins.clone_from(&self.allow_origin);
        config.tls = self
            .tls_cert
            .clone()
            .zip(self.tls_key.clone())
            .map(|(certificate, key)| Tls { certificate, key });
        if config.tls.is_none() && carte.is_some_and(|carte| carte.ssl) {
            refuse!(
                Invalid,
                "Carte's sslMode is on, so its clients expect HTTPS; give --tls-cert and --tls-key"
            );
        }
        config.carte.web_app_name = carte.and_then(|carte| carte.web_app_name.clone());
        config.allows_plain_text = self.no_tls;
        if let Some(seconds) = self.idle_timeout {
            config.idle_timeout = Duration::from_secs(seconds.into());
        }
        config.admin_token = secrets::variable("SEQMARK_ADMIN_TOKEN")?;
        config.check()?;
        Ok(config)
    }

    pub fn run(self, at: &Location) -> Result<()> {
        log::start(self.log_format)?;
        if at.server_urls().is_some() {
            refuse!(
                Invalid,
                "a server's store is a file or a database, not another server; check --store and SEQMARK_STORE"
            );
        }
        let mut carte = self
            .kettle_config
            .as_deref()
            .map(|path| kettle::read_config_to_serve(path).map(|read| (path, read)))
            .transpose()?;
        let mut config = self.config(carte.as_ref().map(|(_, carte)| carte))?;
        if let Some(logins) = kettle::logins(
            carte.as_mut().map(|(path, carte)| (*path, carte)),
            self.kettle_passwords.as_deref(),
        )? {
            config.carte.admit = Some(Box::new(move |user, password| logins.admit(user, password)));
        } else if carte.is_some() {
            tracing::warn!(
                "Kettle's clients will need tokens for passwords; to keep their logins, give --kettle-passwords"
            );
        }
        // Anywhere else, a missing store is an empty volume or a wrong path.
        let may_create = !self.no_create && at.given.is_none() && config.public_address().is_none();
        let open = || at.database(if may_create { IfMissing::Create } else { IfMissing::Fail });
        // A database server may only be starting too. A file that cannot be used needs a person.
        let is_networked = seqmark_core::scheme(&at.path_or_url()?.to_string_lossy()).is_some();
        let database = if is_networked { wait_for_store(&config, open)? } else { open()? };
        // Whoever makes a store has been told already.
        if !database.is_new() {
            database.warnings().iter().for_each(|warning| tracing::warn!("{warning}"));
        }
        if let Some((path, carte)) = carte {
            let carte = kettle::Carte::take_over(&database, carte, path)?;
            config.carte.adopt = Some(Box::new(move |name| carte.adopt(name)));
        }
        if config.admin_token.is_none() {
            make_first_token(&database)?;
        }
        let server = Server::start(database.clone(), config)?;
        let url = server.url().to_owned();
        if let Err(error) = local::save_url(database.identity(), &url) {
            tracing::warn!("this account's app will not find the server by itself: {error}");
        }
        if let Some(address) = server.mysql_address() {
            tracing::info!("speaking MySQL on {address}");
        }
        server.run_until_signal(|| tracing::info!(store = database.place(), "listening on {url}"))?;
        if let Err(error) = database.close() {
            tracing::warn!("{error}");
        }
        tracing::info!("stopped");
        Ok(())
    }
}

/// Gives a store that has no admin one. The secret is saved first, so that it cannot be lost.
fn make_first_token(database: &Database) -> seqmark_core::Result<()> {
    let is_admin = |stored: &seqmark_drivers::StoredToken| stored.token.role == Role::Admin;
    if database.store().tokens()?.iter().any(is_admin) {
        return Ok(());
    }
    let saved = database.store().transact(&[], |transaction| {
        let tokens = transaction.tokens()?;
        if tokens.iter().any(is_admin) {
            return Ok(None);
        }
        let mut name = local::FIRST_TOKEN_NAME.to_owned();
        while tokens.iter().any(|stored| Name::fold(&stored.token.name) == name) {
            name.insert_str(0, local::TAKEN_PREFIX);
        }
        let secret = new_secret()?;
        transaction.add_token(&Token::new(&name, Role::Admin, &[]), &secret)?;
        Ok(Some(local::save_token(database.identity(), &secret)?))
    })?;
    if let Some(path) = saved {
        tracing::info!(
            file = &*path.to_string_lossy(),
            "made an admin token; `seqmark token local` prints it"
        );
    }
    Ok(())
}
