//! What a store keeps beside its records: the audit trail, usage, memos and ledgers.

use super::Tables;
use crate::Param::{Int, Text};
use crate::rows::{self};
use crate::{Connections, Row};
use seqmark_core::Result;
use seqmark_records::{AuditEntry, Hold, LedgerRow, Pruning, decode};
use std::iter::repeat;
use std::ops::Range;

impl<C: Connections> Tables<C> {
    pub(super) fn read_audit(
        &mut self,
        key: Option<&str>,
        before: u64,
        limit: u64,
    ) -> Result<Vec<AuditEntry>> {
        let [before, limit] = [before, limit].map(|number| Int(number.try_into().unwrap_or(i64::MAX)));
        let read = |row: &dyn Row| decode(row.text(0)?);
        match key {
            None => self.all(
                "SELECT entry FROM seqmark_audit WHERE id < ? ORDER BY id DESC LIMIT ?",
                &[before, limit],
                read,
            ),
            Some(key) => self.all(
                "SELECT entry FROM seqmark_audit WHERE name_key = ? AND id < ? ORDER BY id DESC LIMIT ?",
                &[Text(key), before, limit],
                read,
            ),
        }
    }

    pub(super) fn read_usage(&mut self, key: &str, width_ms: i64) -> Result<Vec<(i64, u64)>> {
        let sql = "SELECT at_ms, ids FROM seqmark_usage WHERE name_key = ? AND width_ms = ? ORDER BY at_ms";
        self.all(sql, &[Text(key), Int(width_ms)], |row| Ok((row.int(0)?, row.int(1)?.cast_unsigned())))
    }

    pub(super) fn read_memos(&mut self, keys: Range<&str>) -> Result<Vec<(String, String)>> {
        let sql = "SELECT 'memo', name_key, entry, checksum FROM seqmark_settings WHERE name_key >= ? AND name_key < ? ORDER BY name_key";
        self.all(sql, &[Text(keys.start), Text(keys.end)], rows::keyed)
    }

    pub(super) fn read_ledger_rows(&mut self, keys: &[String]) -> Result<Vec<LedgerRow>> {
        let sql = "SELECT 'ledger', name_key, entry, checksum FROM seqmark_settings WHERE name_key IN \
                   (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
        let (places, mut found) = (sql.matches('?').count(), Vec::new());
        for page in keys.chunks(places) {
            let params: Vec<_> =
                page.iter().map(|key| Text(key)).chain(repeat(Text(""))).take(places).collect();
            found.extend(self.all(sql, &params, rows::keyed)?);
        }
        Ok(found)
    }

    pub(super) fn read_ledger_range(
        &mut self,
        keys: Range<&str>,
        limit: usize,
        backwards: bool,
    ) -> Result<Vec<LedgerRow>> {
        let sql = match backwards {
            false => {
                "SELECT 'ledger', name_key, entry, checksum FROM seqmark_settings WHERE name_key >= ? AND name_key < ? ORDER BY name_key LIMIT ?"
            }
            true => {
                "SELECT 'ledger', name_key, entry, checksum FROM seqmark_settings WHERE name_key >= ? AND name_key < ? ORDER BY name_key DESC LIMIT ?"
            }
        };
        self.all(
            sql,
            &[Text(keys.start), Text(keys.end), Int(limit.try_into().unwrap_or(i64::MAX))],
            rows::keyed,
        )
    }

    pub(super) fn replace_memos(
        &mut self,
        removed: &[Range<String>],
        memos: &[(String, String)],
    ) -> Result<()> {
        self.failing(|tables| {
            tables.look_up(&[], Hold::Records, false)?;
            for keys in removed {
                let sql = "DELETE FROM seqmark_settings WHERE name_key >= ? AND name_key < ?";
                tables.execute(sql, &[Text(&keys.start), Text(&keys.end)])?;
            }
            memos.iter().try_for_each(|(key, json)| tables.set_setting(key, Some(json)))?;
            tables.finish()
        })
    }

    pub(super) fn remove_history(&mut self, pruning: Pruning) -> Result<u64> {
        self.failing(|tables| {
            tables.look_up(&[], Hold::Records, false)?;
            let mut count = 0;
            match &pruning {
                Pruning::Audit(ranges) => ranges.iter().try_for_each(|ids| {
                    count += ids.end() - ids.start() + 1;
                    let ends = [ids.start(), ids.end()].map(|id| Int(id.cast_signed()));
                    tables.execute("DELETE FROM seqmark_audit WHERE id BETWEEN ? AND ?", &ends)
                })?,
                Pruning::Usage(keys, before_ms) => {
                    let params = [Text(keys.start()), Text(keys.end()), Int(*before_ms)];
                    let sql = "SELECT COUNT(*) FROM seqmark_usage WHERE name_key BETWEEN ? AND ? AND at_ms + width_ms <= ?";
                    tables.run(sql, &params, |row| row.int(0).map(|found| count = found.cast_unsigned()))?;
                    tables.execute("DELETE FROM seqmark_usage WHERE name_key BETWEEN ? AND ? AND at_ms + width_ms <= ?", &params)?;
                }
                }
            tables.finish().map(|()| count)
        })
    }
}
