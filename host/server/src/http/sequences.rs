//! Routes that read and change sequences, and the rules that create them.

use jiff::Timestamp;
use seqmark_api::routes::{self, Needs, Nothing};
use seqmark_api::{
    ChangePlan, ListQuery, Operations, SequenceJson, SequencePage, Settings, Terms, VoidRequest,
};
use seqmark_core::{Admin, Change, Code, LedgerLine, Name, Result, Rules, Sequence};
use seqmark_drivers::Database;

use super::router::{Call, Routes};

pub(super) fn serve(api: &mut Routes) {
    api.serve(routes::LIST, |call| list(&call, false));
    api.serve(routes::LIST_DELETED, |call| list(&call, true));
    api.serve(routes::PREFIXES, |Call { state, caller, query, .. }| {
        let problems = state.columns.worst();
        Ok(state.catalog()?.prefixes(&query.under.unwrap_or_default(), caller, &problems))
    });
    api.serve(routes::DESCRIBE, |call| Ok(show(&call, &call.state.describe(call.name())?)));
    api.serve(routes::DESCRIBE_DELETED, describe_deleted);
    api.serve(routes::CREATE, create);
    api.serve(routes::ALTER, |call| change(&call, call.name(), call.body.clone().alteration(call.name())?));
    api.serve(routes::ADVANCE, |call| change(&call, call.name(), call.body.clone().try_into()?));
    api.serve(routes::RESTART, |call| change(&call, call.name(), call.body.clone().into()));
    api.serve(routes::PAUSE, |call| change(&call, call.name(), Change::pausing(true)));
    api.serve(routes::RESUME, |call| change(&call, call.name(), Change::pausing(false)));
    api.serve(routes::DELETE, |call| change(&call, call.name(), Change::Delete));
    api.serve(routes::UNDELETE, |call| change(&call, call.name(), Change::Undelete));
    api.serve(routes::LEDGER, |call| call.store().ledger(call.name(), &call.query));
    api.serve(routes::VOID, void);
    api.serve(routes::BULK, |mut call| {
        let (bulk, terms) = std::mem::take(&mut call.body).into_parts()?;
        carry_out(&call, "bulk", &terms, || call.store().change_many(&bulk, &terms))
    });
    api.serve(routes::APPLY, |mut call| {
        let (definitions, terms) = std::mem::take(&mut call.body).into_parts()?;
        carry_out(&call, "apply", &terms, || call.store().apply(&definitions, &terms))
    });
    api.serve(routes::GET_RULES, |call| (&call.store().rules()?).try_into());
    api.serve(routes::GET_AUTOCREATE, |call| Ok((&call.store().rules()?).into()));
    api.serve(routes::SET_RULES, |call| (&set_rules(call, Admin::set_rules)?).try_into());
    api.serve(routes::SET_AUTOCREATE, |call| Ok((&set_rules(call, Admin::set_rules_keeping_maxima)?).into()));
}

fn show<Q>(call: &Call<Q>, sequence: &Sequence) -> SequenceJson {
    let mut json = SequenceJson::new(sequence, Timestamp::now());
    if call.is_from_release_1_1() {
        json.hide_narrow_time();
    }
    json
}

fn list(call: &Call<ListQuery>, of_deleted: bool) -> Result<SequencePage> {
    let problems = call.state.columns.worst();
    let (rows, total) = call.state.catalog()?.page(&call.query, call.caller, &problems, of_deleted)?;
    let problem = |Sequence { name, .. }: &Sequence| {
        problems.get(name.key()).map(|worst| (name.as_str().into(), *worst))
    };
    let column_problems = rows.iter().filter_map(problem).collect();
    let sequences = rows.into_iter().map(|row| show(call, &call.state.with_last_issued(row))).collect();
    Ok(SequencePage { sequences, total: total as u64, column_problems })
}

fn describe_deleted(call: Call) -> Result<SequenceJson> {
    match call.store().store().record(call.name())?.and_then(|record| record.deleted()) {
        Some(sequence) => Ok(show(&call, &sequence)),
        None => Err(Code::NotFound.error(format!("there is no deleted sequence {}", call.name()))),
    }
}

fn create(call: Call<Nothing, Settings>) -> Result<SequenceJson> {
    let name = call.body.name.as_deref().ok_or_else(|| Code::Invalid.error("the body needs a `name`"))?;
    change(&call, &Name::parse(name)?, Change::Create(call.body.options.clone()))
}

fn change<B>(call: &Call<Nothing, B>, name: &Name, change: Change) -> Result<SequenceJson> {
    Ok(SequenceJson::changed(&call.state.change(call.caller, name, &change)?, Timestamp::now()))
}

fn void(call: Call<Nothing, VoidRequest>) -> Result<LedgerLine> {
    let line = call.store().void(call.name(), &call.body.number, &call.body.reason)?;
    tracing::info!(
        actor = &*call.caller.actor,
        sequence = call.name().as_str(),
        number = line.number,
        "void"
    );
    Ok(line)
}

/// A viewer may ask only for the plan.
fn carry_out<B>(
    call: &Call<Nothing, B>,
    verb: &str,
    terms: &Terms,
    edit: impl FnOnce() -> Result<ChangePlan>,
) -> Result<ChangePlan> {
    if terms.dry_run {
        return edit();
    }
    call.caller.has(Needs::Admin)?;
    let plan = edit()?;
    tracing::info!(actor = &*call.caller.actor, sequences = plan.sequences.len(), "{verb}");
    // This drops the blocks that are out of date. If it fails, the watch will.
    drop(call.state.catalog());
    Ok(plan)
}

fn set_rules<J>(call: Call<Nothing, J>, set: fn(&Database, &Rules) -> Result<Rules>) -> Result<Rules>
where
    J: TryInto<Rules, Error = seqmark_core::Error>,
{
    let rules = set(&call.store(), &call.body.try_into()?)?;
    tracing::info!(actor = &*call.caller.actor, "set-autocreate");
    Ok(rules)
}
