//! [`Transport`] over wasi:http. The component makes no backups, and so has no streams.

use std::io::{Read, Write};
use std::time::Duration;

use seqmark_api::{Call, Failure, Reply, STORE_HEADER, Streams, Transport};
use wasip2::http::outgoing_handler;
use wasip2::http::types::{ErrorCode, Fields, Method, OutgoingBody, OutgoingRequest, RequestOptions, Scheme};

const CONNECT_TIMEOUT_NS: u64 = 2_000_000_000;
const REPLY_TIMEOUT_NS: u64 = 10_000_000_000;

pub struct WasiHttp;

impl Transport for WasiHttp {
    fn send(&self, call: &Call, _: &mut Streams) -> Result<Reply, Failure> {
        let refused = || Failure::NotSent("the host refuses this URL or token".into());
        let request = build(call).ok_or_else(refused)?;
        let body = request.body().map_err(|()| refused())?;
        let response = outgoing_handler::handle(request, Some(timeouts().map_err(|()| refused())?))
            .map_err(translate)?;
        // If this fails, the response has the better reason.
        if body.write().is_ok_and(|mut stream| {
            stream.write_all(call.body).and_then(|()| Write::flush(&mut stream)).is_ok()
        }) {
            let _ = OutgoingBody::finish(body, None);
        } else {
            drop(body);
        }
        response.subscribe().block();
        let lost = |cause: &str| Failure::Lost(cause.into());
        let response = response
            .get()
            .and_then(Result::ok)
            .ok_or_else(|| lost("the host gave no response"))?
            .map_err(translate)?;
        let store =
            response.headers().get(STORE_HEADER).pop().and_then(|value| String::from_utf8(value).ok());
        let incoming = response.consume().map_err(|()| lost("the host gave no body"))?;
        let mut body = Vec::new();
        let mut stream = incoming.stream().map_err(|()| lost("the host gave no body"))?;
        stream.read_to_end(&mut body).map_err(|error| lost(&error.to_string()))?;
        Ok(Reply { status: response.status(), store, body })
    }

    fn pause(&self, time: Duration) {
        seqmark_exports::pause(time);
    }
}

fn build(call: &Call) -> Option<OutgoingRequest> {
    let (scheme, rest) = call.server.split_once("://")?;
    let (authority, prefix) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let length = call.body.len().to_string();
    let headers = call.headers.iter().copied().chain([("content-length", length.as_str())]);
    let headers: Vec<_> = headers.map(|(name, value)| (name.into(), value.into())).collect();
    let request = OutgoingRequest::new(Fields::from_list(&headers).ok()?);
    request.set_method(&Method::Other(call.method.into())).ok()?;
    request.set_scheme(Some(if scheme == "https" { &Scheme::Https } else { &Scheme::Http })).ok()?;
    request.set_authority(Some(authority)).ok()?;
    request.set_path_with_query(Some(&format!("{prefix}{}", call.path))).ok()?;
    Some(request)
}

fn timeouts() -> Result<RequestOptions, ()> {
    let options = RequestOptions::new();
    options.set_connect_timeout(Some(CONNECT_TIMEOUT_NS))?;
    options.set_first_byte_timeout(Some(REPLY_TIMEOUT_NS))?;
    options.set_between_bytes_timeout(Some(REPLY_TIMEOUT_NS))?;
    Ok(options)
}

fn translate(code: ErrorCode) -> Failure {
    use ErrorCode::*;
    let cause = code.to_string().replace("ErrorCode::", "");
    match code {
        DnsTimeout
        | DnsError(_)
        | DestinationNotFound
        | DestinationUnavailable
        | ConnectionRefused
        | ConnectionTimeout
        | TlsCertificateError
        | HttpRequestDenied
        | HttpRequestUriInvalid => Failure::NotSent(cause),
        _ => Failure::Lost(cause),
    }
}
