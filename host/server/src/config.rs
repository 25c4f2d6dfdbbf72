//! How to serve.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;

use seqmark_core::{Code, Result};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};

use crate::carte::Carte;
use crate::origin::Origin;

/// How to serve. Start from [`Config::new`] and set fields.
#[non_exhaustive]
pub struct Config {
    /// Where to listen for HTTP.
    pub listen: SocketAddr,
    /// Where to listen for MySQL clients, if at all.
    pub mysql_listen: Option<SocketAddr>,
    /// Serve HTTPS, and offer TLS to MySQL clients.
    pub tls: Option<Tls>,
    /// An admin token beside those in the store. It is kept only in memory.
    pub admin_token: Option<String>,
    /// What Kettle's clients expect of the Carte server that this one replaces.
    pub carte: Carte,
    /// The web pages that may call the API, such as `https://shop.example`.
    pub allowed_origins: Vec<Origin>,
}

/// PEM files for TLS.
pub struct Tls {
    /// The certificate, then any intermediate ones.
    pub certificate: PathBuf,
    /// The private key.
    pub key: PathBuf,
}

impl Config {
    /// Plain HTTP on an address.
    pub fn new(listen: SocketAddr) -> Config {
        Config {
            listen,
            mysql_listen: None,
            tls: None,
            admin_token: None,
            carte: Carte::default(),
            allowed_origins: Vec::new(),
        }
    }
}

impl Tls {
    pub(crate) fn acceptor(&self) -> Result<TlsAcceptor> {
        let refuse = |what: &str, path: &PathBuf, cause: String| {
            Code::Invalid.error(format!("cannot use {} as the TLS {what}: {cause}", path.display()))
        };
        let chain = CertificateDer::pem_file_iter(&self.certificate).and_then(Iterator::collect);
        let chain: Vec<_> =
            chain.map_err(|error| refuse("certificate", &self.certificate, error.to_string()))?;
        if chain.is_empty() {
            return Err(refuse("certificate", &self.certificate, "it has no PEM certificate".into()));
        }
        let key = PrivateKeyDer::from_pem_file(&self.key)
            .map_err(|error| refuse("key", &self.key, error.to_string()))?;
        let provider = Arc::new(tokio_rustls::rustls::crypto::aws_lc_rs::default_provider());
        let config = ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, key));
        Ok(Arc::new(config.map_err(|error| refuse("key", &self.key, error.to_string()))?).into())
    }
}
