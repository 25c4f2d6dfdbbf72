//! Routes about the server itself.

use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use seqmark_api::{ServerInfo, routes};
use seqmark_core::{Code, Warning};

use super::extract::Shared;
use super::reply::Refusal;
use super::router::{Call, Routes};

pub(super) fn serve(api: &mut Routes) {
    api.serve(routes::SERVER, server);
    api.serve_with(routes::HEALTH.endpoint, async || "ok\n");
    api.serve_with(routes::READY.endpoint, ready);
    api.serve_with(routes::OPENAPI.endpoint, async || {
        ([(CONTENT_TYPE, "application/json")], super::openapi())
    });
}

fn server(Call { state, caller, .. }: Call) -> seqmark_core::Result<ServerInfo> {
    let mut info = ServerInfo {
        version: env!("CARGO_PKG_VERSION").into(),
        store: state.database.identity().into(),
        token: caller.token.clone(),
        sequences: 0,
        warned: 0,
        troubled: 0,
        rewound: 0,
    };
    let problems = state.columns.worst();
    let mut catalog = state.catalog()?;
    info.rewound = catalog.rewound_and_missing().filter(|name| caller.sees(name)).count() as u64;
    for row in catalog.rows().filter(|row| caller.sees(&row.sequence.name)) {
        info.sequences += 1;
        info.warned += u64::from(row.warning.is_some());
        info.troubled += u64::from(row.is_troubled(&problems));
        info.rewound += u64::from(row.warning == Some(Warning::StoreRewound));
    }
    Ok(info)
}

async fn ready(State(state): Shared) -> Result<&'static str, Refusal> {
    state.problem().map_or(Ok("ok\n"), |problem| {
        Err(Code::Unavailable.error(format!("the server is not ready: {problem}")).into())
    })
}
