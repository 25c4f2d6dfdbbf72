//! Routes about the store as a whole: its format, its replication, and recovering it.

use seqmark_api::{Operations, Upgraded, routes};
use seqmark_core::{Admin, Recovery};
use tracing::info;

use super::router::Routes;

pub(super) fn serve(api: &mut Routes) {
    api.serve(routes::STORE_STATUS, |call| call.store().status());
    api.serve(routes::SET_REPLICATION, |call| {
        let status = call.store().set_synchronous(call.body.synchronous)?;
        info!(actor = &*call.caller.actor, status.synchronous, "set-replication");
        Ok(status)
    });
    api.serve(routes::MACHINES, |call| call.store().machines());
    api.serve(routes::FORGET_MACHINE, |call| {
        call.store().forget_machine(&call.body.name)?;
        info!(actor = &*call.caller.actor, machine = call.body.name, "forget");
        Ok(routes::Nothing {})
    });
    api.serve(routes::UPGRADE, |call| {
        let raised = call.store().upgrade()?;
        info!(actor = &*call.caller.actor, raised, "upgrade");
        Ok(Upgraded { raised })
    });
    api.serve(routes::RECOVER, |call| {
        let recovery = Recovery::try_from(call.body.clone())?;
        let recovered = call.store().recover(&recovery)?;
        if !recovery.is_dry_run {
            info!(actor = &*call.caller.actor, margin = recovery.margins(), recovered.moved, "recover");
        }
        // Which drops the blocks that it holds.
        call.state.catalog().map(|_| recovered)
    });
    api.serve(routes::PRUNE, |call| {
        let pruned = call.store().prune(call.body.before)?;
        info!(actor = &*call.caller.actor, pruned.audit, pruned.usage, "prune");
        Ok(pruned)
    });
    api.serve(routes::REWINDS, |call| Ok(call.state.catalog()?.rewinds()));
    api.serve(routes::DISMISS_REWINDS, |call| {
        let result = call.store().dismiss_rewinds(&call.body)?;
        info!(actor = &*call.caller.actor, result.dismissed, "dismiss-rewind");
        Ok(result)
    });
}
