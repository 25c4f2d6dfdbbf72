//! A database's side of [`Operations`].

use std::io::{Cursor, Write};

use jiff::Timestamp;
use seqmark_core::{Import, Name, Result};
use seqmark_records::{
    AuditEntry, AuditQuery, CreatedToken, Dismissal, Dismissed, ImportReport, ImportSource, Imported,
    Operations, Pruned, Rereadable, Restored, Rewinds, StoreStatus, Token, Usage,
};

use crate::{Database, new_secret};

impl Operations for Database {
    fn tokens(&self) -> Result<Vec<Token>> {
        Ok(self.stored_tokens()?.into_iter().map(|stored| stored.token).collect())
    }

    fn create_token(&self, token: &Token) -> Result<CreatedToken> {
        let secret = new_secret()?;
        self.store().transact(&[], |transaction| transaction.add_token(token, &secret, &self.actor))?;
        Ok(CreatedToken { name: token.name.clone(), token: secret })
    }

    fn revoke_token(&self, name: &Name) -> Result<()> {
        self.store().transact(&[], |transaction| transaction.revoke_token(name, &self.actor))
    }

    fn audit(&self, query: &AuditQuery) -> Result<Vec<AuditEntry>> {
        self.store().audit(query)
    }

    fn usage(&self, name: &Name) -> Result<Usage> {
        self.store().usage(name)
    }

    fn import(&self, imports: &[Import], margin: u64, dry_run: bool) -> Result<ImportReport> {
        seqmark_core::check_import_size(imports.len())?;
        let mut sequences = Vec::new();
        let source: ImportSource =
            &mut |take| imports.iter().try_for_each(|import| take(import.clone().into()));
        self.import_from(source, margin, dry_run, &mut |imported| {
            sequences.push(imported);
            Ok(())
        })?;
        Ok(ImportReport { sequences })
    }

    fn backup(&self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.backup_to(&mut bytes).map(|()| bytes)
    }

    fn restore(&self, backup: &[u8], margin: Option<u64>) -> Result<Restored> {
        self.restore_from(&mut Cursor::new(backup), margin)
    }

    fn rewinds(&self) -> Result<Rewinds> {
        self.store().rewinds()
    }

    fn dismiss_rewinds(&self, dismissal: &Dismissal) -> Result<Dismissed> {
        self.store().dismiss_rewinds(dismissal)
    }

    fn import_from(
        &self,
        source: ImportSource,
        margin: u64,
        dry_run: bool,
        each: &mut dyn FnMut(Imported) -> Result<()>,
    ) -> Result<()> {
        self.store().import(source, margin, dry_run, each)
    }

    fn backup_to(&self, out: &mut dyn Write) -> Result<()> {
        self.store().backup(out)
    }

    fn restore_from(&self, backup: &mut dyn Rereadable, margin: Option<u64>) -> Result<Restored> {
        self.store().restore(backup, margin)
    }

    fn status(&self) -> Result<StoreStatus> {
        Ok((&self.store().head()?).into())
    }

    fn set_synchronous(&self, synchronous: bool) -> Result<StoreStatus> {
        self.store().set_synchronous(synchronous)
    }

    fn prune(&self, before: Timestamp) -> Result<Pruned> {
        self.store().prune(before)
    }
}
