//! What every HTTP connection shares.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::http::HeaderValue;
use seqmark_core::{Code, Result};
use tokio_rustls::TlsAcceptor;

use super::routes::router;
use crate::state::State;

pub(crate) struct Door {
    pub(super) state: Arc<State>,
    pub(super) router: Router,
    pub(super) identity: HeaderValue,
    pub(super) tls: Option<TlsAcceptor>,
    pub(super) idle_timeout: Duration,
}

impl Door {
    pub fn new(state: Arc<State>, tls: Option<TlsAcceptor>, idle_timeout: Duration) -> Result<Door> {
        let identity = state
            .database
            .identity()
            .try_into()
            .map_err(|_| Code::Other.error("the store's identity is damaged"))?;
        Ok(Door { router: router(state.clone()), identity, state, tls, idle_timeout })
    }
}
