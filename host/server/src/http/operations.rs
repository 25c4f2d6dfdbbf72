//! Routes for the audit trail, imports, backups and rewinds.

use std::io::{self, BufWriter, Write};

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use seqmark_api::{
    AuditPage, BULK_BYTES_MAX, Dismissal, Dismissed, ExtendedImports, HistoryQuery, ImportSource, Operations,
    RestoreQuery, Restored, Rewinds,
};
#[cfg(feature = "openapi")]
use seqmark_api::{ImportReport, ImportRequest};
use seqmark_core::Code;

use super::body::{self, Spooled};
use super::extract::{AViewer, AnAdmin, Query, Sent, Shared};
use super::reply::{Refusal, Reply};

/// Read the audit trail
#[cfg_attr(feature = "openapi", utoipa::path(get, path = "/v1/audit", tag = "operations", params(HistoryQuery),
    responses((status = 200, description = "One page.", body = AuditPage))))]
pub(super) async fn audit(
    State(state): Shared,
    _: AViewer,
    Query(query): Query<HistoryQuery>,
) -> Reply<AuditPage> {
    Ok(Json(AuditPage { entries: state.blocking(move |state| state.database.history(&query)).await? }))
}

/// Take over sequences from another tool
///
/// All or none, and only forward, so it can be sent twice. This body may be as large as 1 GiB.
#[cfg_attr(feature = "openapi", utoipa::path(post, path = "/v1/import", tag = "operations", request_body = ImportRequest,
    responses((status = 200, description = "What was done, or would be.", body = ImportReport))))]
pub(super) async fn import(
    State(state): Shared,
    AnAdmin(caller): AnAdmin,
    Sent(mut body): Sent<ExtendedImports>,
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

/// A backup, which is to be kept as it is. It begins with `{"seqmark_backup":`, and has a checksum.
#[cfg(feature = "openapi")]
#[derive(utoipa::ToSchema)]
#[schema(value_type = String, format = Binary, content_media_type = "application/octet-stream")]
#[expect(dead_code, reason = "only its schema is used")]
pub(super) struct BackupFile(Vec<u8>);

/// Download a backup
#[cfg_attr(feature = "openapi", utoipa::path(get, path = "/v1/backup", tag = "operations",
    responses((status = 200, description = "A file to keep as it is.", body = BackupFile, content_type = "application/octet-stream"))))]
pub(super) async fn backup(
    State(state): Shared,
    AnAdmin(caller): AnAdmin,
) -> Result<impl IntoResponse, Refusal> {
    // By way of a file, so that a slow client keeps no transaction open.
    let write = move |state: &crate::state::State| {
        let mut spool = body::spool();
        state.store_for(&caller).backup_to(&mut spool)?;
        Spooled::new(spool).map_err(|error| Code::Other.error(format!("cannot read the backup: {error}")))
    };
    Ok(([(CONTENT_TYPE, "application/octet-stream")], Body::new(state.blocking(write).await?)))
}

/// Merge a backup into the store
///
/// No tidemark moves back. This body may be as large as 1 GiB.
#[cfg_attr(feature = "openapi", utoipa::path(post, path = "/v1/restore", tag = "operations", params(RestoreQuery),
    request_body(content = BackupFile, content_type = "application/octet-stream", description = "A backup."),
    responses((status = 200, description = "What was done.", body = Restored))))]
pub(super) async fn restore(
    State(state): Shared,
    AnAdmin(caller): AnAdmin,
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

/// List reports that the store has gone back
///
/// A holder makes one by showing a block that the store does not know of. Missing sequences are listed too.
#[cfg_attr(feature = "openapi", utoipa::path(get, path = "/v1/rewinds", tag = "operations",
    responses((status = 200, description = "The reports that stand.", body = Rewinds))))]
pub(super) async fn rewinds(State(state): Shared, _: AViewer) -> Reply<Rewinds> {
    Ok(Json(state.blocking(|state| Ok(state.catalog()?.rewinds())).await?))
}

/// Dismiss false reports that the store has gone back
///
/// No tidemark moves, so if a report was true, IDs will repeat.
#[cfg_attr(feature = "openapi", utoipa::path(post, path = "/v1/rewinds/dismiss", tag = "operations", request_body = Dismissal,
    responses((status = 200, description = "What was done.", body = Dismissed))))]
pub(super) async fn dismiss_rewinds(
    State(state): Shared,
    AnAdmin(caller): AnAdmin,
    Sent(dismissal): Sent<Dismissal>,
) -> Reply<Dismissed> {
    let store = state.store_for(&caller);
    let result = state.blocking(move |_| store.dismiss_rewinds(&dismissal)).await?;
    tracing::info!(actor = &*caller.actor, result.dismissed, "dismiss-rewind");
    Ok(Json(result))
}
