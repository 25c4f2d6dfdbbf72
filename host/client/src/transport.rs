//! [`Transport`] over ureq.

use std::io;
use std::path::Path;
use std::time::Duration;

use seqmark_api::{BULK_BYTES_MAX, Call, Failure, Reply, STORE_HEADER, Streams, Transport};
use seqmark_core::{Code, Result};
use ureq::config::Config;
use ureq::tls::{PemItem, RootCerts, TlsConfig};
use ureq::unversioned::resolver::{DefaultResolver, ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::{ConnectionDetails, Connector, DefaultConnector, NextTimeout};
use ureq::{Agent, AsSendBody, Body, SendBody, Timeout, http};

use crate::Settings;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);
const BULK_TIMEOUT: Duration = Duration::from_secs(600);
/// Well inside the server's own limit, so that no change is sent on a connection that is closing.
const IDLE_MAX: Duration = Duration::from_secs(5);
const IDLE_CONNECTIONS_MAX: usize = 64;

/// Sends requests with ureq, keeping connections open.
pub struct Ureq {
    agent: Agent,
    timeout: Duration,
}

impl Ureq {
    pub(crate) fn new(settings: &Settings) -> Result<Ureq> {
        let roots = settings.ca_file.as_deref().map_or(Ok(RootCerts::WebPki), authorities)?;
        let config = Agent::config_builder()
            .http_status_as_error(false)
            .max_redirects(0)
            // A proxy from the environment would see the token of a plain-HTTP server.
            .proxy(None)
            .timeout_connect(Some(CONNECT_TIMEOUT))
            .max_idle_age(IDLE_MAX)
            .max_idle_connections(IDLE_CONNECTIONS_MAX)
            .max_idle_connections_per_host(IDLE_CONNECTIONS_MAX)
            .tls_config(TlsConfig::builder().root_certs(roots).build());
        let agent = Agent::with_parts(
            config.build(),
            Unsent(DefaultConnector::new()),
            Unsent(DefaultResolver::default()),
        );
        Ok(Ureq { agent, timeout: settings.timeout })
    }

    fn exchange(&self, call: &Call, streams: &mut Streams) -> Result<Result<Reply, Failure>, ureq::Error> {
        let request =
            http::Request::builder().method(call.method).uri(format!("{}{}", call.server, call.path));
        let request =
            call.headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        let timeout = if call.is_slow { BULK_TIMEOUT } else { self.timeout };
        let mut response = match &mut streams.request {
            Some(body) => self.run(request.body(SendBody::from_reader(body))?, timeout),
            None => self.run(request.body(call.body)?, timeout),
        }?;
        let store =
            response.headers().get(STORE_HEADER).and_then(|value| value.to_str().ok()).map(Into::into);
        let mut reply = Reply { status: response.status().as_u16(), store, body: Vec::new() };
        if streams.is_wanted(&reply) {
            return Ok(streams.keep(&mut response.body_mut().as_reader()).map(|()| reply));
        }
        reply.body = response.body_mut().with_config().limit(BULK_BYTES_MAX as u64).read_to_vec()?;
        Ok(Ok(reply))
    }

    fn run(
        &self,
        request: http::Request<impl AsSendBody>,
        timeout: Duration,
    ) -> Result<http::Response<Body>, ureq::Error> {
        self.agent.run(self.agent.configure_request(request).timeout_global(Some(timeout)).build())
    }
}

/// A step before the request is sent. ureq reports its failures as it does those of a reply.
#[derive(Debug)]
struct Unsent<T>(T);

fn unsent(error: ureq::Error) -> ureq::Error {
    match error {
        ureq::Error::Io(error) => ureq::Error::Other(error.into()),
        error => error,
    }
}

impl Resolver for Unsent<DefaultResolver> {
    fn resolve(
        &self,
        uri: &http::Uri,
        config: &Config,
        timeout: NextTimeout,
    ) -> Result<ResolvedSocketAddrs, ureq::Error> {
        self.0.resolve(uri, config, timeout).map_err(unsent)
    }
}

impl Connector for Unsent<DefaultConnector> {
    type Out = <DefaultConnector as Connector>::Out;

    fn connect(
        &self,
        details: &ConnectionDetails,
        chained: Option<()>,
    ) -> Result<Option<Self::Out>, ureq::Error> {
        self.0.connect(details, chained).map_err(unsent)
    }
}

fn authorities(path: &Path) -> Result<RootCerts> {
    let refuse = |cause: String| {
        Code::Invalid.error(format!("cannot read authorities from {}: {cause}", path.display()))
    };
    let pem = std::fs::read(path).map_err(|error| refuse(error.to_string()))?;
    let mut certificates = Vec::new();
    for item in ureq::tls::parse_pem(&pem) {
        if let PemItem::Certificate(certificate) = item.map_err(|error| refuse(error.to_string()))? {
            certificates.push(certificate);
        }
    }
    if certificates.is_empty() {
        return Err(refuse("it has no PEM certificate".into()));
    }
    Ok(certificates.into())
}

impl Transport for Ureq {
    fn send(&self, call: &Call, streams: &mut Streams) -> Result<Reply, Failure> {
        use ureq::Error::*;
        self.exchange(call, streams).map_err(|error| match error {
            error if error.to_string().contains("invalid peer certificate") => Failure::NotSent(format!(
                "{error}; if it is from a private authority, give that authority's certificate"
            )),
            Other(error) => match error.downcast_ref::<io::Error>().map(io::Error::kind) {
                Some(io::ErrorKind::ConnectionRefused) => Failure::NotSent("connection refused".into()),
                Some(_) => Failure::NotSent(error.to_string()),
                None => Failure::Lost(error.to_string()),
            },
            HostNotFound | ConnectionFailed | BadUri(_) | Http(_) | Tls(_) | Rustls(_) => {
                Failure::NotSent(error.to_string())
            }
            Timeout(self::Timeout::Resolve | self::Timeout::Connect) => {
                Failure::NotSent("connecting timed out".into())
            }
            Timeout(_) => Failure::Lost("it timed out".into()),
            Io(error) => Failure::Lost(error.to_string()),
            _ => Failure::Lost(error.to_string()),
        })?
    }

    fn pause(&self, time: Duration) {
        std::thread::sleep(time);
    }
}
