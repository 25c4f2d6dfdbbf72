//! Routes that move a whole store: imports, backups and restores.

use std::io::{self, BufWriter, Write};

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use seqmark_api::{BULK_BYTES_MAX, ImportRequest, ImportSource, Operations, RestoreQuery, Restored, routes};
use seqmark_core::Code;

use super::body::{self, Spooled};
use super::extract::{Query, Sent, Shared, Who};
use super::reply::{Refusal, Reply};
use super::router::Routes;

pub(super) fn serve(api: &mut Routes) {
    api.serve_with(routes::IMPORT.endpoint, import);
    api.serve_with(routes::BACKUP.endpoint, backup);
    api.serve_with(routes::RESTORE.endpoint, restore);
}

async fn import(
    State(state): Shared,
    Who(caller): Who,
    Sent(mut body): Sent<ImportRequest>,
) -> Result<impl IntoResponse, Refusal> {
    // The report goes by way of a file too, since it can have a million rows.
    let import = move |state: &crate::state::State| {
        let failed =
            |error: io::Error| Code::Unavailable.error(format!("cannot keep the report in a file: {error}"));
        let (margin, dry_run, mut sequences) = (body.margin, body.dry_run, 0_u64);
        let mut report = BufWriter::new(body::spool());
        report.write_all(br#"{"sequences":["#).map_err(failed)?;
        let source: ImportSource = &mut |take| body.drain().try_for_each(|import| take(import?));
        state.store_for(&caller).import_from(source, margin, dry_run, &mut |imported| {
            report.write_all(if sequences > 0 { b"," } else { b"" }).map_err(failed)?;
            sequences += 1;
            serde_json::to_writer(&mut report, &imported).map_err(|error| failed(error.into()))
        })?;
        tracing::info!(actor = &*caller.actor, sequences, dry_run, "import");
        // Which drops the blocks of the sequences that moved.
        drop(state.catalog()?);
        report.write_all(b"]}").and_then(|()| Spooled::new(report.into_inner()?)).map_err(failed)
    };
    Ok(([(CONTENT_TYPE, "application/json")], Body::new(state.blocking(import).await?)))
}

async fn backup(State(state): Shared, Who(caller): Who) -> Result<impl IntoResponse, Refusal> {
    // By way of a file, so that a slow client keeps no transaction open.
    let write = move |state: &crate::state::State| {
        let mut spool = body::spool();
        state.store_for(&caller).backup_to(&mut spool)?;
        Spooled::new(spool).map_err(|error| Code::Other.error(format!("cannot read the backup: {error}")))
    };
    Ok(([(CONTENT_TYPE, "application/octet-stream")], Body::new(state.blocking(write).await?)))
}

async fn restore(
    State(state): Shared,
    Who(caller): Who,
    Query(query): Query<RestoreQuery>,
    body: Body,
) -> Reply<Restored> {
    let mut backup = body::spool();
    body::receive_into(body, BULK_BYTES_MAX, &mut backup).await?;
    let restore = move |state: &crate::state::State| {
        let restored = state.store_for(&caller).restore_from(&mut backup, query.margin)?;
        tracing::info!(actor = &*caller.actor, restored.added, restored.advanced, "restore");
        // Which drops the blocks of the sequences that moved.
        state.catalog().map(|_| restored)
    };
    Ok(Json(state.blocking(restore).await?))
}
