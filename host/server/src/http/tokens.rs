//! Routes for tokens.

use seqmark_api::routes::{self, Nothing};
use seqmark_api::{Operations, TokenList, TokenStatuses};
use seqmark_core::{Code, Result};
use seqmark_drivers::Transaction;
use seqmark_records::{Attempt, StoredToken};

use super::router::{Call, Routes};

pub(super) fn serve(api: &mut Routes) {
    api.serve(routes::LIST_TOKENS, |call| {
        Ok(TokenList {
            tokens: call.store().store().tokens()?.into_iter().map(|stored| stored.token).collect(),
        })
    });
    api.serve(routes::TOKEN_STATUS, |call| Ok(TokenStatuses { tokens: call.store().token_statuses()? }));
    api.serve(routes::CREATE_TOKEN, |call| {
        let created = call.store().create_token(&call.body)?;
        tracing::info!(actor = &*call.caller.actor, name = created.name, "create-token");
        Ok(created)
    });
    api.serve(routes::ALTER_TOKEN, |call| {
        change(&call, "alter-token", |transaction| {
            transaction.alter_token(call.name(), &call.body).map(drop)
        })?;
        call.store().store().token_status(call.name())
    });
    api.serve(routes::ROTATE_TOKEN, |call| {
        let rotated = call.store().rotate_token(call.name(), &call.body)?;
        tracing::info!(actor = &*call.caller.actor, name = rotated.name, "rotate-token");
        // The secret must be shown whatever becomes of this. The watch tries again.
        drop(call.state.access.reload(&call.state.database));
        Ok(rotated)
    });
    api.serve(routes::REVOKE_TOKEN, |call| {
        change(&call, "revoke-token", |transaction| transaction.revoke_token(call.name()))
            .map(|()| Nothing {})
    });
}

/// Changes the tokens, unless that would lock every admin out, now or later.
fn change<B>(
    call: &Call<Nothing, B>,
    verb: &str,
    make: impl Fn(&mut Transaction) -> Attempt<()>,
) -> Result<()> {
    let (state, name) = (call.state, call.name());
    let has_admin = |tokens: Vec<StoredToken>| tokens.iter().any(StoredToken::is_lasting_admin);
    call.store().store().transact(&[], |transaction| {
        let had_admin = has_admin(transaction.tokens()?);
        make(transaction)?;
        if had_admin && !has_admin(transaction.tokens()?) && !state.access.has_given_admin() {
            let cause = format!("{name} is the last admin token that is not suspended and does not expire; create another first");
            return Err(Code::Invalid.error(cause).into());
        }
        Ok(())
    })?;
    tracing::info!(actor = &*call.caller.actor, name = name.as_str(), "{verb}");
    state.access.reload(&state.database)
}
