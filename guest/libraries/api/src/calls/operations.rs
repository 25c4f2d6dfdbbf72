//! The routes for tokens, history, backups and the store as a whole.

use std::io::Write;

use jiff::Timestamp;
use seqmark_core::{Each, Name, Result, Sequence};
use serde::Serialize;

use super::{decode, encode, path};
use crate::remote::Repeat;
use crate::routes::{Nothing, Route};
use crate::*;

impl<T: Transport> Remote<T> {
    /// A dry run can be sent again.
    fn plan<B: Serialize>(
        &self,
        route: Route<Nothing, B, ChangePlan>,
        body: &B,
        terms: &Terms,
    ) -> Result<ChangePlan> {
        let repeat = if terms.dry_run { Repeat::Safe } else { Repeat::Never };
        decode(
            &self
                .send(
                    route.endpoint,
                    &|_| route.endpoint.path.into(),
                    &encode(body)?,
                    repeat,
                    Streams::default(),
                )?
                .1,
        )
    }
}

impl<T: Transport> Operations for Remote<T> {
    fn create_token(&self, token: &Token) -> Result<CreatedToken> {
        self.post(routes::CREATE_TOKEN, None, token)
    }

    fn rotate_token(&self, name: &Name, rotation: &Rotation) -> Result<CreatedToken> {
        self.post(routes::ROTATE_TOKEN, Some(name), rotation)
    }

    fn revoke_token(&self, name: &Name) -> Result<()> {
        self.call(routes::REVOKE_TOKEN, Some(name)).map(drop)
    }

    fn audit(&self, query: &AuditQuery) -> Result<Vec<AuditEntry>> {
        Ok(self.get(routes::AUDIT.slow_if(query.fold.is_some()), None, query)?.entries)
    }

    fn usage(&self, name: &Name) -> Result<Usage> {
        self.call(routes::USAGE, Some(name))
    }

    fn import_from(
        &self,
        source: ImportSource,
        margin: u64,
        dry_run: bool,
        each: Each<Imported>,
    ) -> Result<()> {
        let mut request = ImportRequest::default();
        (request.margin, request.dry_run) = (margin, dry_run);
        source(&mut |import| {
            request.push(import);
            Ok(())
        })?;
        self.post(routes::IMPORT, None, &request)?.sequences.into_iter().try_for_each(each)
    }

    fn backup_to(&self, out: &mut dyn Write) -> Result<()> {
        let endpoint = routes::BACKUP.endpoint;
        self.send(endpoint, &|_| endpoint.path.into(), &[], Repeat::Safe, Streams::to(out)).map(drop)
    }

    fn restore_from(&self, backup: &mut dyn Rereadable, margin: Option<u64>) -> Result<Restored> {
        let endpoint = routes::RESTORE.endpoint;
        let path = path(endpoint, None, &RestoreQuery { margin })?;
        decode(&self.send(endpoint, &|_| path.clone(), &[], Repeat::Never, Streams::from(backup))?.1)
    }

    fn status(&self) -> Result<StoreStatus> {
        self.call(routes::STORE_STATUS, None)
    }

    fn machines(&self) -> Result<Machines> {
        self.call(routes::MACHINES, None)
    }

    fn forget_machine(&self, name: &str) -> Result<()> {
        self.post(routes::FORGET_MACHINE, None, &ForgetRequest { name: name.into() }).map(drop)
    }

    fn set_synchronous(&self, synchronous: bool) -> Result<StoreStatus> {
        self.post(routes::SET_REPLICATION, None, &Replication { synchronous })
    }

    fn prune(&self, before: Timestamp) -> Result<Pruned> {
        self.post(routes::PRUNE, None, &PruneRequest { before })
    }

    fn rewinds(&self) -> Result<Rewinds> {
        self.call(routes::REWINDS, None)
    }

    fn dismiss_rewinds(&self, dismissal: &Dismissal) -> Result<Dismissed> {
        self.post(routes::DISMISS_REWINDS, None, dismissal)
    }

    fn token_statuses(&self) -> Result<Vec<TokenStatus>> {
        Ok(self.call(routes::TOKEN_STATUS, None)?.tokens)
    }

    fn alter_token(&self, name: &Name, change: &TokenChange) -> Result<TokenStatus> {
        self.post(routes::ALTER_TOKEN, Some(name), change)
    }

    fn callers(&self, name: &Name, period: Period) -> Result<Callers> {
        self.get(routes::CALLERS, Some(name), &PeriodQuery { period: Some(period) })
    }

    fn token_usage(&self, token: &Name, period: Period) -> Result<Callers> {
        self.get(routes::TOKEN_USAGE, Some(token), &PeriodQuery { period: Some(period) })
    }

    fn each_deleted(&self, each: Each<Sequence>) -> Result<()> {
        self.each_listed(routes::LIST_DELETED, ListQuery::default(), each)
    }

    fn change_many(&self, bulk: &Bulk, terms: &Terms) -> Result<ChangePlan> {
        self.plan(routes::BULK, &BulkRequest::new(bulk, terms), terms)
    }

    fn apply(&self, definitions: &Definitions, terms: &Terms) -> Result<ChangePlan> {
        self.plan(routes::APPLY, &ApplyRequest::new(definitions, terms), terms)
    }

    fn check_columns_allowing(
        &self,
        name: Option<&Name>,
        grace_seconds: Option<u32>,
    ) -> Result<ColumnChecks> {
        self.get(
            routes::CHECK,
            None,
            &CheckQuery { grace_seconds, sequence: name.map(|name| name.as_str().into()) },
        )
    }

    fn supply(&self, name: &Name, request: &SupplyRequest) -> Result<Supplies> {
        self.post(routes::SUPPLY, Some(name), request)
    }

    fn supplies(&self, name: Option<&Name>) -> Result<Supplies> {
        self.get(routes::SUPPLIES, None, &SuppliesQuery { sequence: name.map(|name| name.as_str().into()) })
    }

    fn overview(&self) -> Result<Overview> {
        self.call(routes::OVERVIEW, None)
    }
}
