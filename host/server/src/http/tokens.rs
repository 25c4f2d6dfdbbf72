//! Routes for tokens.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use seqmark_api::{CreatedToken, Operations, Token, TokenChange, TokenList, TokenStatus, TokenStatuses};
use seqmark_core::{Code, Name};
use seqmark_drivers::Transaction;
use seqmark_records::LimitedToken;

use super::extract::{AnAdmin, Named, Sent, Shared};
use super::reply::{Refusal, Reply};
use crate::access::Caller;

/// List tokens
#[cfg_attr(feature = "openapi", utoipa::path(get, path = "/v1/tokens", tag = "operations",
    responses((status = 200, description = "The tokens, without their secrets.", body = TokenList))))]
pub(super) async fn list_tokens(State(state): Shared, _: AnAdmin) -> Reply<TokenList> {
    Ok(Json(TokenList { tokens: state.blocking(|state| state.database.tokens()).await? }))
}

/// Create a token
#[cfg_attr(feature = "openapi", utoipa::path(post, path = "/v1/tokens", tag = "operations", request_body = Token,
    responses((status = 201, description = "The secret, which is not shown again.", body = CreatedToken))))]
pub(super) async fn create_token(
    State(state): Shared,
    AnAdmin(caller): AnAdmin,
    Sent(token): Sent<Token>,
) -> Result<(StatusCode, Json<CreatedToken>), Refusal> {
    let store = state.store_for(&caller);
    let created = state.blocking(move |_| store.create_token(&token)).await?;
    tracing::info!(actor = &*caller.actor, name = created.name, "create-token");
    Ok((StatusCode::CREATED, Json(created)))
}

/// List tokens with their limits and last use
#[cfg_attr(feature = "openapi", utoipa::path(get, path = "/v1/token-status", tag = "operations",
    responses((status = 200, description = "The tokens, without their secrets.", body = TokenStatuses))))]
pub(super) async fn token_status(State(state): Shared, _: AnAdmin) -> Reply<TokenStatuses> {
    Ok(Json(state.blocking(|state| state.database.token_statuses()).await?.into()))
}

/// Changes the tokens, unless that would lock every admin out, now or later.
async fn change(
    state: &Arc<crate::state::State>,
    caller: Arc<Caller>,
    (verb, name): (&'static str, Name),
    make: impl Fn(&mut Transaction, &Name, &str) -> seqmark_core::Result<()> + Send + 'static,
) -> seqmark_core::Result<()> {
    let work = move |state: &crate::state::State| {
        state.database.store().transact(&[], |transaction| {
            let has_admin = |tokens: Vec<LimitedToken>| tokens.iter().any(LimitedToken::is_lasting_admin);
            let had_admin = has_admin(transaction.limited_tokens()?);
            make(transaction, &name, &caller.actor)?;
            if had_admin && !has_admin(transaction.limited_tokens()?) && !state.access.has_given_admin() {
                return Err(Code::Invalid.error(format!(
                    "{name} is the last admin token that is not suspended and does not expire; create another first"
                )));
            }
            Ok(())
        })?;
        tracing::info!(actor = &*caller.actor, name = name.as_str(), "{verb}");
        state.access.reload(&state.database)
    };
    state.blocking(work).await
}

/// Suspend, resume or limit a token
///
/// This server follows at once, and others within two seconds. The last admin token is kept working.
#[cfg_attr(feature = "openapi", utoipa::path(patch, path = "/v1/tokens/{name}", tag = "operations", params(("name" = String, Path)), request_body = TokenChange,
    responses((status = 200, description = "The token.", body = TokenStatus))))]
pub(super) async fn alter_token(
    State(state): Shared,
    AnAdmin(caller): AnAdmin,
    Named(name): Named,
    Sent(body): Sent<TokenChange>,
) -> Reply<TokenStatus> {
    change(&state, caller, ("alter-token", name.clone()), move |tokens, name, actor| {
        tokens.alter_token(name, &body, actor).map(drop)
    })
    .await?;
    Ok(Json(state.blocking(move |state| state.database.store().token_status(&name)).await?))
}

/// Revoke a token
///
/// This server refuses it at once, and others within two seconds. The last admin token is kept.
#[cfg_attr(feature = "openapi", utoipa::path(delete, path = "/v1/tokens/{name}", tag = "operations", params(("name" = String, Path)),
    responses((status = 204, description = "It is revoked."))))]
pub(super) async fn revoke_token(
    State(state): Shared,
    AnAdmin(caller): AnAdmin,
    Named(name): Named,
) -> Result<StatusCode, Refusal> {
    change(&state, caller, ("revoke-token", name), |tokens, name, actor| tokens.revoke_token(name, actor))
        .await?;
    Ok(StatusCode::NO_CONTENT)
}
