//! `seqmark-http.wasm`: the holder, over the server in `SEQMARK_URL`.

mod transport;

use std::sync::LazyLock;

use seqmark_api::Remote;
use seqmark_core::{Code, Result};
use seqmark_exports::{Runnable, Standalone};

use crate::transport::WasiHttp;

/// One for the instance's life, so that it remembers which store it began with.
static REMOTE: LazyLock<Result<Remote<WasiHttp>>> =
    LazyLock::new(|| Remote::new(WasiHttp, &variable("SEQMARK_URL")?, &variable("SEQMARK_TOKEN")?));

fn variable(name: &str) -> Result<String> {
    let found = wasip2::cli::environment::get_environment()
        .into_iter()
        .find(|(key, value)| key == name && !value.is_empty());
    let missing =
        || Code::Invalid.error(format!("{name} is not set; pass it in, as with `wasmtime run --env {name}`"));
    found.map(|(_, value)| value).ok_or_else(missing)
}

struct OnServer;

impl Standalone for OnServer {
    type Store = Remote<WasiHttp>;

    fn with<T>(work: impl FnOnce(&Self::Store) -> Result<T>) -> Result<T> {
        work(REMOTE.as_ref().map_err(Clone::clone)?)
    }

    fn now_ms() -> u64 {
        seqmark_exports::now_ms()
    }
}

impl Runnable for OnServer {
    const INVOCATION: &str = "wasmtime run -S http --env SEQMARK_URL --env SEQMARK_TOKEN seqmark-http.wasm";
}

seqmark_exports::export_runnable!(OnServer);
