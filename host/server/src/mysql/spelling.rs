//! One name, spelled two ways.
//!
//! In the database `shop`, SQL takes `o` and `shop.o` for one sequence, and Mycat writes the second as
//! `` `shop`.`o` ``. To Seqmark they are three names, and autocreate would start each at 1. A spelling
//! is not quietly served from another's sequence, since it could be created through another door at any
//! time, and its callers would then go back to 1.

use std::sync::Arc;

use seqmark_core::{Name, Record, Result, refuse};
use seqmark_formats::mycat::{with_backticks, without_backticks};

use crate::access::Caller;
use crate::state::State;

fn other_spellings(name: &Name, database: Option<&str>) -> Vec<Name> {
    // A connection to any other database, or to none, also writes `shop.o` for the `o` of `shop`.
    let bare = name.as_str().split_once('.').map(|(_, bare)| bare.to_owned());
    let qualified = database.map(|database| format!("{database}.{}", name.as_str()));
    let others = bare.into_iter().chain(qualified).filter_map(|other| Name::parse(&other).ok());
    let plain: Vec<_> = [name.clone()].into_iter().chain(others).collect();
    plain.iter().filter_map(with_backticks).chain(plain[1..].iter().cloned()).collect()
}

/// Whether the name is live, or `None` if the store has never had it.
async fn is_live(state: &Arc<State>, name: &Name) -> Result<Option<bool>> {
    if state.issuer.is_serving(name) {
        return Ok(Some(true));
    }
    let name = name.clone();
    let record = state.blocking(move |state| state.database.store().record(&name)).await?;
    Ok(record.map(|record| record.definition().is_some()))
}

/// Refuses a name that is missing while another spelling of it is there.
pub(super) async fn check(
    state: &Arc<State>,
    caller: &Caller,
    name: &Name,
    database: Option<&str>,
) -> Result<()> {
    caller.may_draw(name)?;
    if (database.is_none() && !name.key().contains('.')) || is_live(state, name).await? == Some(true) {
        return Ok(());
    }
    let others: Vec<_> =
        other_spellings(name, database).into_iter().map(|other| (caller.sees(&other), other)).collect();
    let (name, actor) = (name.clone(), caller.actor.clone());
    // In one write with the creation, so that two spellings cannot both be first.
    let create = move |transaction: &mut seqmark_drivers::Transaction| {
        let is_missing = transaction.record(&name)?.and_then(Record::definition).is_none();
        let would_be_made = transaction.rules()?.options_for(&name)?.is_some();
        // Of names that it may not use, a caller learns only what it must.
        for (is_seen, other) in others.iter().filter(|(is_seen, _)| is_missing && (*is_seen || would_be_made))
        {
            if transaction.record(other)?.and_then(Record::definition).is_some() {
                let other = if *is_seen { other.to_string() } else { "a sequence that exists".into() };
                refuse!(
                    NotFound,
                    "there is no sequence {name}, and here that is another spelling of {other}; write that, or create {name} if it is meant to be separate"
                );
            }
        }
        transaction.autocreate(&name, &actor)
    };
    state.blocking(move |state| state.database.store().transact(&[], create)).await
}

/// The sequence that Mycat means by a name. Its backticks come off, as they do in an import, unless
/// the store or the token knows it only with them.
pub(super) async fn of_mycat(state: &Arc<State>, caller: &Caller, name: &Name) -> Result<Name> {
    let plain = without_backticks(name);
    let keeps = plain == *name
        || !caller.sees(&plain)
        || match is_live(state, name).await? {
            // Deleted, it still has the tidemark to carry on from.
            Some(false) => is_live(state, &plain).await? != Some(true),
            found => found.is_some(),
        };
    Ok(if keeps { name.clone() } else { plain })
}
