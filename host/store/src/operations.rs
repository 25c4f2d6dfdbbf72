//! A database's side of [`Operations`].

use jiff::Timestamp;
use seqmark_api::{
    AuditEntry, AuditQuery, Bucket, CreatedToken, Dismissal, Dismissed, ImportReport, Operations, Restored,
    Rewind, Rewinds, Token, Usage, page_rows,
};
use seqmark_core::{Import, Name, Result, Sequence};

use crate::backup::Backup;
use crate::meter::{HOUR_MS, MINUTE_MS};
use crate::{Database, new_secret};

impl Operations for Database {
    fn tokens(&self) -> Result<Vec<Token>> {
        Ok(self.stored_tokens()?.into_iter().map(|stored| stored.token).collect())
    }

    fn create_token(&self, token: &Token) -> Result<CreatedToken> {
        let secret = new_secret()?;
        self.write(|transaction| transaction.add_token(token, &secret, &self.actor))?;
        Ok(CreatedToken { name: token.name.clone(), token: secret })
    }

    fn revoke_token(&self, name: &Name) -> Result<()> {
        self.write(|transaction| transaction.revoke_token(name, &self.actor))
    }

    fn audit(&self, query: &AuditQuery) -> Result<Vec<AuditEntry>> {
        let name = query.sequence.as_deref().map(Name::parse).transpose()?;
        let limit = page_rows(query.limit)?;
        self.read(|tables, _| tables.audit(name.as_ref().map(Name::key), query.before, limit))
    }

    fn usage(&self, name: &Name) -> Result<Usage> {
        self.read(|tables, _| {
            let entry = tables.entry(name.key())?;
            Sequence::of(entry.as_ref().map(|entry| &entry.record), name)?;
            let meter = entry.and_then(|entry| entry.meter);
            let mut series = |width_ms| -> Result<Vec<Bucket>> {
                let open = meter.as_ref().and_then(|meter| meter.open(width_ms));
                let bucket =
                    |(at_ms, count)| Some(Bucket { at: Timestamp::from_millisecond(at_ms).ok()?, count });
                Ok(tables.usage(name.key(), width_ms)?.into_iter().chain(open).filter_map(bucket).collect())
            };
            Ok(Usage { minutes: series(MINUTE_MS)?, hours: series(HOUR_MS)? })
        })
    }

    fn import(&self, imports: &[Import], margin: u64, dry_run: bool) -> Result<ImportReport> {
        self.write(|transaction| transaction.import(imports, margin, dry_run, &self.actor))
    }

    fn backup(&self) -> Result<Vec<u8>> {
        self.read(Backup::of)?.to_bytes()
    }

    fn restore(&self, backup: &[u8], margin: Option<u64>) -> Result<Restored> {
        let backup = Backup::parse(backup)?;
        let is_lost = *backup.identity != *self.identity;
        self.write(|transaction| backup.merge_into(transaction, is_lost, margin, &self.actor))
    }

    fn rewinds(&self) -> Result<Rewinds> {
        Ok(self.reported()?.iter().flat_map(Rewind::all_of).collect())
    }

    fn dismiss_rewinds(&self, dismissal: &Dismissal) -> Result<Dismissed> {
        self.dismiss(dismissal)
    }
}
