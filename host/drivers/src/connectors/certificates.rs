//! Checking a PostgreSQL server's certificate as libpq does.
//!
//! The rules of the web refuse what PostgreSQL's own manual has people make: a self-signed certificate
//! that is marked as an authority, or one with only a common name. The first is accepted where the
//! user has given that very certificate.

use std::path::Path;
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{CryptoProvider, aws_lc_rs};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use x509_cert::der::Decode;
use x509_cert::der::oid::ObjectIdentifier;
use x509_cert::{Certificate, TbsCertificate};

use super::tls::{Check, Tls};

const COMMON_NAME: ObjectIdentifier = ObjectIdentifier::new_unwrap("2.5.4.3");
const ALTERNATIVE_NAMES: ObjectIdentifier = ObjectIdentifier::new_unwrap("2.5.29.17");

#[derive(Debug)]
struct Verifier {
    /// `None`: any certificate passes.
    roots: Option<RootCertStore>,
    /// Those of the user's file.
    given: Vec<CertificateDer<'static>>,
    checks_name: bool,
    provider: Arc<CryptoProvider>,
}

fn read(file: &Path) -> Result<Vec<CertificateDer<'static>>, String> {
    let certificates = CertificateDer::pem_file_iter(file).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    match certificates {
        Ok(all) if all.is_empty() => Err(format!("{} has no PEM certificate", file.display())),
        all => all.map_err(|error| format!("{}: {error}", file.display())),
    }
}

pub(super) fn config(tls: &Tls, check: Check) -> Result<ClientConfig, String> {
    let provider = Arc::new(aws_lc_rs::default_provider());
    let mut verifier =
        Verifier { roots: None, given: Vec::new(), checks_name: check == Check::AuthorityAndName, provider };
    if check != Check::Nothing {
        let roots = verifier.roots.insert(RootCertStore::empty());
        if let Some(file) = &tls.ca_file {
            verifier.given = read(file)?;
        } else {
            roots.extend(webpki_roots::TLS_SERVER_ROOTS.iter().cloned());
            roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
            let own = std::env::home_dir().and_then(|home| read(&home.join(".postgresql/root.crt")).ok());
            verifier.given = own.unwrap_or_default();
        }
        roots.add_parsable_certificates(verifier.given.iter().cloned());
    }
    let builder =
        ClientConfig::builder_with_provider(verifier.provider.clone()).with_safe_default_protocol_versions();
    let builder = builder
        .map_err(|error| error.to_string())?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier));
    let mut config = match &tls.certificate {
        None => builder.with_no_client_auth(),
        Some(certificate) => {
            let file = tls.key.as_ref().unwrap_or(certificate);
            let key =
                PrivateKeyDer::from_pem_file(file).map_err(|error| format!("{}: {error}", file.display()))?;
            builder.with_client_auth_cert(read(certificate)?, key).map_err(|error| error.to_string())?
        }
    };
    // For `sslnegotiation=direct`.
    config.alpn_protocols = vec![b"postgresql".to_vec()];
    Ok(config)
}

fn contents(certificate: &CertificateDer) -> Result<TbsCertificate, Error> {
    Ok(Certificate::from_der(certificate).map_err(|_| CertificateError::BadEncoding)?.tbs_certificate)
}

/// Whether a certificate has no alternative names, and this common name.
fn has_only_common_name(certificate: &TbsCertificate, host: &str) -> bool {
    let parent = host.split_once('.').filter(|_| host.parse::<std::net::IpAddr>().is_err());
    let wildcard = parent.map(|(_, domain)| format!("*.{domain}"));
    let is_host = |name: &[u8]| {
        wildcard.as_deref().into_iter().chain([host]).any(|own| own.as_bytes().eq_ignore_ascii_case(name))
    };
    let mut parts = certificate.subject.0.iter().flat_map(|part| part.0.iter());
    certificate.extensions.iter().flatten().all(|extension| extension.extn_id != ALTERNATIVE_NAMES)
        && parts.any(|part| part.oid == COMMON_NAME && is_host(part.value.value()))
}

impl Verifier {
    /// By the certificate's bare key, since rustls reads none of version 1, which OpenSSL makes by default.
    fn verify_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let key = contents(certificate)?.subject_public_key_info.subject_public_key;
        let mapping = self.provider.signature_verification_algorithms.mapping.iter();
        let mut algorithms =
            mapping.filter(|(scheme, _)| *scheme == signed.scheme).flat_map(|(_, algorithms)| *algorithms);
        if algorithms
            .any(|algorithm| algorithm.verify_signature(key.raw_bytes(), message, signed.signature()).is_ok())
        {
            Ok(HandshakeSignatureValid::assertion())
        } else {
            Err(CertificateError::BadSignature.into())
        }
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let Some(roots) = &self.roots else { return Ok(ServerCertVerified::assertion()) };
        let (contents, parsed) = (contents(certificate)?, || ParsedCertificate::try_from(certificate));
        if self.given.iter().any(|given| **given == **certificate) {
            let [from, to] = [contents.validity.not_before, contents.validity.not_after]
                .map(|time| time.to_unix_duration().as_secs());
            if !(from..=to).contains(&now.as_secs()) {
                return Err(CertificateError::Expired.into());
            }
        } else {
            let algorithms = self.provider.signature_verification_algorithms.all;
            verify_server_cert_signed_by_trust_anchor(&parsed()?, roots, intermediates, now, algorithms)?;
        }
        if self.checks_name && !has_only_common_name(&contents, &name.to_str()) {
            verify_server_name(&parsed()?, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.verify_signature(message, certificate, signed)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.verify_signature(message, certificate, signed)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.provider.signature_verification_algorithms.supported_schemes()
    }
}
