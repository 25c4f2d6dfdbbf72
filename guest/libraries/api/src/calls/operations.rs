//! The routes for tokens, history, backups and the store as a whole.

use super::{decode, sequence_path, token_path, with_query};
use crate::remote::Repeat;
use crate::*;
use jiff::Timestamp;
use seqmark_core::{Code, Extended, Import, Name, Result, Sequence};
use std::io::{Cursor, Write};

impl<T: Transport> Operations for Remote<T> {
    fn tokens(&self) -> Result<Vec<Token>> {
        Ok(self.get::<TokenList>("/v1/tokens")?.tokens)
    }

    fn create_token(&self, token: &Token) -> Result<CreatedToken> {
        self.write("POST", "/v1/tokens", token)
    }

    fn revoke_token(&self, name: &Name) -> Result<()> {
        self.bytes("DELETE", &token_path(name, ""), &[], Repeat::Never).map(drop)
    }

    fn audit(&self, query: &AuditQuery) -> Result<Vec<AuditEntry>> {
        Ok(self.get::<AuditPage>(&with_query("/v1/audit", query)?)?.entries)
    }

    fn usage(&self, name: &Name) -> Result<Usage> {
        self.get(&sequence_path(name, "/usage"))
    }

    fn import(&self, imports: &[Import], margin: u64, dry_run: bool) -> Result<ImportReport> {
        self.write(
            "POST",
            "/v1/import",
            &ImportRequest { sequences: imports.iter().map(Into::into).collect(), margin, dry_run },
        )
    }

    fn import_from(
        &self,
        source: ImportSource,
        margin: u64,
        dry_run: bool,
        each: &mut dyn FnMut(Imported) -> Result<()>,
    ) -> Result<()> {
        let mut request = ExtendedImports::default();
        (request.margin, request.dry_run) = (margin, dry_run);
        source(&mut |import| {
            request.push(import);
            Ok(())
        })?;
        self.write::<ImportReport>("POST", "/v1/import", &request)?.sequences.into_iter().try_for_each(each)
    }

    fn backup(&self) -> Result<Vec<u8>> {
        self.bytes("GET", "/v1/backup", &[], Repeat::Safe)
    }

    fn backup_to(&self, out: &mut dyn Write) -> Result<()> {
        self.send("GET", &|_| "/v1/backup".into(), &[], Repeat::Safe, Some(Streams::to(out))).map(drop)
    }

    fn restore(&self, backup: &[u8], margin: Option<u64>) -> Result<Restored> {
        self.restore_from(&mut Cursor::new(backup), margin)
    }

    fn restore_from(&self, backup: &mut dyn Rereadable, margin: Option<u64>) -> Result<Restored> {
        let path = with_query("/v1/restore", &RestoreQuery { margin })?;
        decode(&self.send("POST", &|_| path.clone(), &[], Repeat::Never, Some(Streams::from(backup)))?.1)
    }

    fn status(&self) -> Result<StoreStatus> {
        self.get("/v1/store")
    }

    fn set_synchronous(&self, synchronous: bool) -> Result<StoreStatus> {
        self.write("PUT", "/v1/store/replication", &Replication { synchronous })
    }

    fn prune(&self, before: Timestamp) -> Result<Pruned> {
        self.write("POST", "/v1/prune", &PruneRequest { before })
    }

    fn rewinds(&self) -> Result<Rewinds> {
        self.get("/v1/rewinds")
    }

    fn dismiss_rewinds(&self, dismissal: &Dismissal) -> Result<Dismissed> {
        self.write("POST", "/v1/rewinds/dismiss", dismissal)
    }

    fn history(&self, query: &HistoryQuery) -> Result<Vec<AuditEntry>> {
        Ok(self.get::<AuditPage>(&with_query("/v1/audit", query)?)?.entries)
    }

    fn token_statuses(&self) -> Result<Vec<TokenStatus>> {
        match self.get::<TokenStatuses>("/v1/token-status") {
            // A server of release 1.0.0 limits no token.
            Err(error) if error.code == Code::NotFound => {
                Ok(self.tokens()?.into_iter().map(Into::into).collect())
            }
            list => Ok(list?.tokens),
        }
    }

    fn alter_token(&self, name: &Name, change: &TokenChange) -> Result<TokenStatus> {
        self.write("PATCH", &token_path(name, ""), change)
    }

    fn callers(&self, name: &Name, period: Period) -> Result<Callers> {
        self.get(&with_query(&sequence_path(name, "/callers"), &PeriodQuery { period: Some(period) })?)
    }

    fn token_usage(&self, token: &Name, period: Period) -> Result<Callers> {
        self.get(&with_query(&token_path(token, "/usage"), &PeriodQuery { period: Some(period) })?)
    }

    fn each_deleted(&self, each: &mut dyn FnMut(Extended<Sequence>) -> Result<()>) -> Result<()> {
        self.each_listed("/v1/deleted", each)
    }

    fn change_many(&self, bulk: &Bulk, terms: &Terms) -> Result<ChangePlan> {
        self.plan("/v1/bulk", &BulkRequest::new(bulk, terms)?, terms)
    }

    fn apply(&self, definitions: &Definitions, terms: &Terms) -> Result<ChangePlan> {
        self.plan("/v1/apply", &ApplyRequest::new(definitions, terms), terms)
    }

    fn check_columns(&self, name: Option<&Name>) -> Result<ColumnChecks> {
        self.get(&with_query("/v1/check", &CheckQuery { sequence: name.map(|name| name.as_str().into()) })?)
    }

    fn overview(&self) -> Result<Overview> {
        self.get("/v1/overview")
    }
}
