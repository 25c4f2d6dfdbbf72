//! Routes that tell how the store is used, and what needs an operator.

use axum::Json;
use axum::extract::State;
use seqmark_api::{AuditPage, CheckQuery, ColumnChecks, Operations, Overview, routes};
use seqmark_core::{Admin, Name, Result};
use seqmark_records::OverviewBuilder;

use super::extract::{Query, Shared};
use super::reply::Reply;
use super::router::{Call, Routes};

pub(super) fn serve(api: &mut Routes) {
    api.serve(routes::OVERVIEW, overview);
    api.serve(routes::TRAFFIC, |call| {
        // A copy, so that no refusal waits for the store.
        let own = call.state.traffic.lock().clone();
        call.store().store().traffic(call.query.period.unwrap_or_default(), &own)
    });
    api.serve(routes::AUDIT, |call| Ok(AuditPage { entries: call.store().audit(&call.query)? }));
    api.serve(routes::USAGE, |call| call.store().usage(call.name()));
    api.serve(routes::COLUMNS, |call| Ok(call.state.columns.of(call.name()).into()));
    api.serve(routes::SUPPLIES, |call| {
        call.store().supplies(call.query.sequence.as_deref().map(Name::parse).transpose()?.as_ref())
    });
    api.serve(routes::SUPPLY, |call| {
        let supplied = call.store().supply(call.name(), &call.body);
        // That drops the block which it may have moved the sequence past.
        drop(call.state.catalog());
        supplied.inspect(|_| {
            tracing::info!(actor = &*call.caller.actor, sequence = call.name().as_str(), "supply")
        })
    });
    api.serve(routes::CALLERS, |call| {
        let period = call.query.period.unwrap_or_default();
        call.state.callers.lock().of_sequence(&mut call.store().store(), call.name(), period)
    });
    api.serve(routes::TOKEN_USAGE, |call| {
        let period = call.query.period.unwrap_or_default();
        call.state.callers.lock().of_token(&mut call.store().store(), call.name(), period)
    });
    api.serve_with(routes::CHECK.endpoint, check);
}

fn overview(Call { state, .. }: Call) -> Result<Overview> {
    let mut census = OverviewBuilder::default();
    state.catalog()?.rows().for_each(|row| census.add(&row.sequence, row.warning));
    state.database.store().overview(&census, state.columns.problems())
}

async fn check(State(state): Shared, Query(query): Query<CheckQuery>) -> Reply<ColumnChecks> {
    let name = query.sequence.as_deref().map(Name::parse).transpose()?;
    let check = move |state: &crate::state::State| {
        let feeders = match name {
            Some(name) => vec![state.database.describe(&name).map(|sequence| (name, sequence.version))?],
            None => state.catalog()?.feeders(),
        };
        state.check_columns(&feeders, query.grace_seconds)
    };
    // One at a time, so that a slow database cannot use up the threads that admins need.
    let _turn = state.checking.lock().await;
    Ok(Json(state.blocking(check).await?.into()))
}
