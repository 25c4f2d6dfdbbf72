//! The server's certificate, which can be replaced while it runs.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::RwLock;
use seqmark_core::{Code, Result};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::aws_lc_rs::default_provider;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::rustls::server::{ClientHello, ResolvesServerCert};
use tokio_rustls::rustls::sign::CertifiedKey;

/// PEM files for TLS.
#[derive(Clone, Debug)]
pub struct Tls {
    /// The certificate, then any intermediate ones.
    pub certificate: PathBuf,
    /// The private key.
    pub key: PathBuf,
}

impl Tls {
    fn read(&self) -> Result<Arc<CertifiedKey>> {
        let refuse = |what: &str, path: &Path, cause: &dyn Display| {
            Code::Invalid.error(format!("cannot use {} as the TLS {what}: {cause}", path.display()))
        };
        let chain = CertificateDer::pem_file_iter(&self.certificate).and_then(Iterator::collect);
        let chain: Vec<_> = chain.map_err(|error| refuse("certificate", &self.certificate, &error))?;
        if chain.is_empty() {
            return Err(refuse("certificate", &self.certificate, &"it has no PEM certificate"));
        }
        let key =
            PrivateKeyDer::from_pem_file(&self.key).map_err(|error| refuse("key", &self.key, &error))?;
        let certified = CertifiedKey::from_der(chain, key, &default_provider());
        certified.map(Arc::new).map_err(|error| refuse("key", &self.key, &error))
    }
}

#[derive(Debug)]
pub(crate) struct Certificate {
    files: Tls,
    current: RwLock<Arc<CertifiedKey>>,
}

impl Certificate {
    pub fn load(files: &Tls) -> Result<Arc<Certificate>> {
        Ok(Arc::new(Certificate { current: RwLock::new(files.read()?), files: files.clone() }))
    }

    /// On an error the old one stays.
    pub fn reload(&self) -> Result<()> {
        self.files.read().map(|new| *self.current.write() = new)
    }

    pub fn acceptor(self: Arc<Self>) -> TlsAcceptor {
        let builder = ServerConfig::builder_with_provider(Arc::new(default_provider()))
            .with_safe_default_protocol_versions()
            .expect("the default provider has the default versions");
        Arc::new(builder.with_no_client_auth().with_cert_resolver(self)).into()
    }
}

impl ResolvesServerCert for Certificate {
    fn resolve(&self, _: ClientHello) -> Option<Arc<CertifiedKey>> {
        Some(self.current.read().clone())
    }
}
