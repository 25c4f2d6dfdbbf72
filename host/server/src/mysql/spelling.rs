//! One name, spelled two ways.
//!
//! In the database `shop`, SQL takes `o` and `shop.o` for one sequence, and Mycat writes the second as
//! `` `shop`.`o` ``. To Seqmark they are three names, and autocreate would start each at 1. A spelling
//! is not quietly served from another's sequence, since it could be created through another door at any
//! time, and its callers would then go back to 1.

use std::sync::Arc;

use seqmark_core::{Admin, Code, Name, Record, Result};
use seqmark_formats::mycat::{with_backticks, without_backticks};

use crate::access::Caller;
use crate::state::State;

fn other_spellings(name: &Name, database: Option<&str>) -> Vec<Name> {
    let other = database.map(|database| match name.as_str().split_once('.') {
        Some((qualifier, bare)) if Name::fold(qualifier) == Name::fold(database) => bare.to_owned(),
        _ => format!("{database}.{}", name.as_str()),
    });
    let plain: Vec<_> =
        [name.clone()].into_iter().chain(other.and_then(|other| Name::parse(&other).ok())).collect();
    plain.iter().filter_map(with_backticks).chain(plain[1..].iter().cloned()).collect()
}

async fn exists(state: &Arc<State>, name: &Name) -> Result<bool> {
    if state.issuer.tally(name).total > 0 {
        return Ok(true);
    }
    let name = name.clone();
    match state.blocking(move |state| state.database.describe(&name)).await {
        Err(error) if error.code == Code::NotFound => Ok(false),
        described => described.map(|_| true),
    }
}

/// Refuses a name that is missing while another spelling of it is there.
pub(super) async fn check(
    state: &Arc<State>,
    caller: &Caller,
    name: &Name,
    database: Option<&str>,
) -> Result<()> {
    caller.may_draw(name)?;
    if (database.is_none() && !name.key().contains('.')) || exists(state, name).await? {
        return Ok(());
    }
    let mut others = other_spellings(name, database);
    others.retain(|other| caller.sees(other));
    let (name, actor) = (name.clone(), caller.actor.clone());
    // In one write with the creation, so that two spellings cannot both be first.
    let create = move |transaction: &mut seqmark_store::Transaction| {
        for other in &others {
            if transaction.record(other)?.and_then(Record::definition).is_some()
                && transaction.record(&name)?.is_none()
            {
                return Err(Code::NotFound.error(format!(
                    "there is no sequence {name}, and here that is another spelling of {other}; write that, or create {name} if it is meant to be separate"
                )));
            }
        }
        transaction.autocreate(&name, &actor)
    };
    state.blocking(move |state| state.database.write(create)).await
}

/// The sequence that Mycat means by a name. Its backticks come off, as they do in an import, unless
/// the store or the token knows it only with them.
pub(super) async fn of_mycat(state: &Arc<State>, caller: &Caller, name: &Name) -> Result<Name> {
    let plain = without_backticks(name);
    let keeps = plain == *name || !caller.sees(&plain) || exists(state, name).await?;
    Ok(if keeps { name.clone() } else { plain })
}
