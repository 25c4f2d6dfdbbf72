//! Where a web page comes from.

use std::str::FromStr;

use axum::http::Uri;
use seqmark_core::{Code, Error};

/// Where a web page comes from, as a browser spells it: a scheme, a host, and a port unless that is the usual one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Origin(pub(crate) String);

impl FromStr for Origin {
    type Err = Error;

    fn from_str(text: &str) -> Result<Origin, Error> {
        let read = || {
            let uri: Uri = text.trim().to_ascii_lowercase().parse().ok()?;
            let (scheme, place) = (uri.scheme_str()?, uri.authority()?.as_str());
            let usual_port = match scheme {
                "https" => ":443",
                "http" => ":80",
                _ => "",
            };
            (uri.path_and_query()? == "/" && !place.contains(['*', '@']))
                .then(|| Origin(format!("{scheme}://{}", place.strip_suffix(usual_port).unwrap_or(place))))
        };
        read().ok_or_else(|| {
            Code::Invalid.error(format!(
                "{text:?} is not an origin, such as https://shop.example; it has no path or *"
            ))
        })
    }
}
