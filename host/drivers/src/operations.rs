//! A database's side of [`Operations`].

use std::io::Write;

use jiff::Timestamp;
use seqmark_core::{Each, Name, Result, Sequence};
use seqmark_records::{
    AuditEntry, AuditQuery, Bulk, CallerHistory, Callers, ChangePlan, ColumnChecks, CreatedToken,
    Definitions, Dismissal, Dismissed, ImportSource, Imported, Machines, Operations, Overview,
    OverviewBuilder, Period, Pruned, Rereadable, Restored, Rewinds, Rotation, StoreStatus, Supplies,
    SupplyRequest, Terms, Token, TokenChange, TokenStatus, Usage,
};

use crate::{Database, new_secret};

impl Operations for Database {
    delegate::delegate! {
        to self.store() {
            fn audit(&self, query: &AuditQuery) -> Result<Vec<AuditEntry>>;
            fn usage(&self, name: &Name) -> Result<Usage>;
            fn rewinds(&self) -> Result<Rewinds>;
            fn dismiss_rewinds(&self, dismissal: &Dismissal) -> Result<Dismissed>;
            fn status(&self) -> Result<StoreStatus>;
            fn set_synchronous(&self, synchronous: bool) -> Result<StoreStatus>;
            fn forget_machine(&self, name: &str) -> Result<()>;
            fn prune(&self, before: Timestamp) -> Result<Pruned>;
            fn token_statuses(&self) -> Result<Vec<TokenStatus>>;
            fn change_many(&self, bulk: &Bulk, terms: &Terms) -> Result<ChangePlan>;
            fn apply(&self, definitions: &Definitions, terms: &Terms) -> Result<ChangePlan>;
            fn supply(&self, name: &Name, request: &SupplyRequest) -> Result<Supplies>;
            fn supplies(&self, name: Option<&Name>) -> Result<Supplies>;
            fn backup_to(&self, out: &mut dyn Write) -> Result<()>;
            fn restore_from(&self, backup: &mut dyn Rereadable, margin: Option<u64>) -> Result<Restored>;
        }
    }

    fn create_token(&self, token: &Token) -> Result<CreatedToken> {
        let secret = new_secret()?;
        self.store().transact(&[], |transaction| transaction.add_token(token, &secret))?;
        Ok(CreatedToken { name: token.name.clone(), token: secret })
    }

    fn rotate_token(&self, name: &Name, rotation: &Rotation) -> Result<CreatedToken> {
        let (secret, until) = (new_secret()?, rotation.until(crate::now_ms())?);
        let token =
            self.store().transact(&[], |transaction| transaction.rotate_token(name, &secret, until))?;
        Ok(CreatedToken { name: token.name, token: secret })
    }

    fn revoke_token(&self, name: &Name) -> Result<()> {
        self.store().transact(&[], |transaction| transaction.revoke_token(name))
    }

    fn import_from(
        &self,
        source: ImportSource,
        margin: u64,
        dry_run: bool,
        each: Each<Imported>,
    ) -> Result<()> {
        self.store().import(source, margin, dry_run, each)
    }

    fn machines(&self) -> Result<Machines> {
        Ok((&self.store().head_with_news_told()?).into())
    }

    fn alter_token(&self, name: &Name, change: &TokenChange) -> Result<TokenStatus> {
        self.store().transact(&[], |transaction| transaction.alter_token(name, change))?;
        self.store().token_status(name)
    }

    fn callers(&self, name: &Name, period: Period) -> Result<Callers> {
        CallerHistory::default().of_sequence(&mut self.store(), name, period)
    }

    fn token_usage(&self, token: &Name, period: Period) -> Result<Callers> {
        CallerHistory::default().of_token(&mut self.store(), token, period)
    }

    fn each_deleted(&self, each: Each<Sequence>) -> Result<()> {
        self.store().each_record(|record| record.deleted().map_or(Ok(()), &mut *each))
    }

    fn check_columns_allowing(
        &self,
        name: Option<&Name>,
        grace_seconds: Option<u32>,
    ) -> Result<ColumnChecks> {
        self.store().check_columns(name, grace_seconds)
    }

    fn overview(&self) -> Result<Overview> {
        let (mut census, mut has_feeds) = (OverviewBuilder::default(), false);
        self.store().each_sequence(&mut |sequence| {
            census.add(&sequence, sequence.warning());
            has_feeds |= !sequence.definition.feeds.is_empty();
            Ok(())
        })?;
        let checks = has_feeds.then(|| self.check_columns(None)).transpose()?;
        self.store().overview(&census, checks.unwrap_or_default().columns)
    }
}
