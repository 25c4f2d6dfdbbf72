//! Routes for tokens, the audit trail, backups and rewinds.

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use seqmark_api::{
    AuditPage, AuditQuery, BULK_BYTES_MAX, CreatedToken, Dismissal, Dismissed, ExtendedImports, ImportReport,
    ImportRequest, ImportSource, Operations, RestoreQuery, Restored, Rewinds, Role, Token, TokenList,
};
use seqmark_core::{Code, Name};

use super::body::{self, Spooled};
use super::extract::{AnAdmin, Named, Query, Sent, Shared, Who};
use super::reply::{Refusal, Reply};

/// List tokens
#[utoipa::path(get, path = "/v1/tokens", tag = "operations",
    responses((status = 200, description = "The tokens, without their secrets.", body = TokenList)))]
pub(super) async fn list_tokens(State(state): Shared, _: AnAdmin) -> Reply<TokenList> {
    Ok(Json(TokenList { tokens: state.blocking(|state| state.database.tokens()).await? }))
}

/// Create a token
#[utoipa::path(post, path = "/v1/tokens", tag = "operations", request_body = Token,
    responses((status = 201, description = "The secret, which is not shown again.", body = CreatedToken)))]
pub(super) async fn create_token(
    State(state): Shared,
    AnAdmin(caller): AnAdmin,
    Sent(token): Sent<Token>,
) -> Result<(StatusCode, Json<CreatedToken>), Refusal> {
    let store = state.store_for(&caller);
    let created = state.blocking(move |_| store.create_token(&token)).await?;
    tracing::info!(actor = ?caller.actor, name = ?created.name, "create-token");
    Ok((StatusCode::CREATED, Json(created)))
}

/// Revoke a token
///
/// This server refuses it at once, and others within two seconds. The last admin token is kept.
#[utoipa::path(delete, path = "/v1/tokens/{name}", tag = "operations", params(("name" = String, Path)),
    responses((status = 204, description = "It is revoked.")))]
pub(super) async fn revoke_token(
    State(state): Shared,
    AnAdmin(caller): AnAdmin,
    Named(name): Named,
) -> Result<StatusCode, Refusal> {
    let revoke = move |state: &crate::state::State| {
        state.database.store().transact(&[], |transaction| {
            transaction.revoke_token(&name, &caller.actor)?;
            let has_admin = transaction.tokens()?.iter().any(|stored| stored.token.role == Role::Admin);
            if has_admin || state.access.has_given_admin() { Ok(()) } else { Err(last_admin(&name)) }
        })?;
        tracing::info!(actor = ?caller.actor, name = ?name.as_str(), "revoke-token");
        state.access.reload(&state.database)
    };
    state.blocking(revoke).await?;
    Ok(StatusCode::NO_CONTENT)
}

fn last_admin(name: &Name) -> seqmark_core::Error {
    Code::Invalid.error(format!("{name} is the last admin token; create another before you revoke it"))
}

/// Read the audit trail
#[utoipa::path(get, path = "/v1/audit", tag = "operations", params(AuditQuery),
    responses((status = 200, description = "One page.", body = AuditPage)))]
pub(super) async fn audit(
    State(state): Shared,
    Who(caller): Who,
    Query(query): Query<AuditQuery>,
) -> Reply<AuditPage> {
    caller.may_view_all()?;
    Ok(Json(AuditPage { entries: state.blocking(move |state| state.database.audit(&query)).await? }))
}

/// Take over sequences from another tool
///
/// All or none, and only forward, so it can be sent twice. This body may be as large as 1 GiB.
#[utoipa::path(post, path = "/v1/import", tag = "operations", request_body = ImportRequest,
    responses((status = 200, description = "What was done, or would be.", body = ImportReport)))]
pub(super) async fn import(
    State(state): Shared,
    AnAdmin(caller): AnAdmin,
    Sent(mut body): Sent<ExtendedImports>,
) -> Reply<ImportReport> {
    let import = move |state: &crate::state::State| {
        let (margin, dry_run, mut report) =
            (body.margin, body.dry_run, ImportReport { sequences: Vec::new() });
        let source: ImportSource = &mut |take| body.drain().try_for_each(|import| take(import?));
        state.store_for(&caller).import_from(source, margin, dry_run, &mut |imported| {
            report.sequences.push(imported);
            Ok(())
        })?;
        tracing::info!(actor = ?caller.actor, sequences = report.sequences.len(), dry_run, "import");
        // Which drops the blocks of the sequences that moved.
        state.catalog().map(|_| report)
    };
    Ok(Json(state.blocking(import).await?))
}

/// Download a backup
#[utoipa::path(get, path = "/v1/backup", tag = "operations",
    responses((status = 200, description = "A file to keep as it is.", content_type = "application/octet-stream")))]
pub(super) async fn backup(State(state): Shared, _: AnAdmin) -> Result<impl IntoResponse, Refusal> {
    // By way of a file, so that a slow client keeps no transaction open.
    let write = |state: &crate::state::State| {
        let mut spool = body::spool();
        state.database.backup_to(&mut spool)?;
        Spooled::new(spool).map_err(|error| Code::Other.error(format!("cannot read the backup: {error}")))
    };
    Ok(([(CONTENT_TYPE, "application/octet-stream")], Body::new(state.blocking(write).await?)))
}

/// Merge a backup into the store
///
/// No tidemark moves back. This body may be as large as 1 GiB.
#[utoipa::path(post, path = "/v1/restore", tag = "operations", params(RestoreQuery),
    request_body(content_type = "application/octet-stream", description = "A backup."),
    responses((status = 200, description = "What was done.", body = Restored)))]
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
        tracing::info!(actor = ?caller.actor, restored.added, restored.advanced, "restore");
        // Which drops the blocks of the sequences that moved.
        state.catalog().map(|_| restored)
    };
    Ok(Json(state.blocking(restore).await?))
}

/// List reports that the store has gone back
///
/// A holder makes one by showing a block that the store does not know of. Missing sequences are listed too.
#[utoipa::path(get, path = "/v1/rewinds", tag = "operations",
    responses((status = 200, description = "The reports that stand.", body = Rewinds)))]
pub(super) async fn rewinds(State(state): Shared, Who(caller): Who) -> Reply<Rewinds> {
    caller.may_view_all()?;
    Ok(Json(state.blocking(|state| Ok(state.catalog()?.rewinds())).await?))
}

/// Dismiss false reports that the store has gone back
///
/// No tidemark moves, so if a report was true, IDs will repeat.
#[utoipa::path(post, path = "/v1/rewinds/dismiss", tag = "operations", request_body = Dismissal,
    responses((status = 200, description = "What was done.", body = Dismissed)))]
pub(super) async fn dismiss_rewinds(
    State(state): Shared,
    AnAdmin(caller): AnAdmin,
    Sent(dismissal): Sent<Dismissal>,
) -> Reply<Dismissed> {
    let store = state.store_for(&caller);
    let result = state.blocking(move |_| store.dismiss_rewinds(&dismissal)).await?;
    tracing::info!(actor = ?caller.actor, result.dismissed, "dismiss-rewind");
    Ok(Json(result))
}
