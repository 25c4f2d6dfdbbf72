//! Writing a backup from one snapshot.

use std::io::{self, BufWriter, Write};

use jiff::Timestamp;
use seqmark_core::{Code, Error, Result};
use serde::Serialize;

use crate::roll::{ENDED, Roll};
use crate::tokens::REVOKED;
use crate::witness::Memory;
use crate::{Attempt, Head, Records, Setback, Store, World};

fn unwritable(error: io::Error) -> Error {
    Code::Other.error(format!("cannot write the backup: {error}"))
}

struct Summed<'a>(&'a mut dyn Write, crc32fast::Hasher);

impl Write for Summed<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes).inspect(|written| self.1.update(&bytes[..*written]))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

fn put(out: &mut impl Write, before: &str, value: &impl Serialize) -> Result<()> {
    out.write_all(before.as_bytes()).and_then(|()| Ok(serde_json::to_writer(out, value)?)).map_err(unwritable)
}

impl<R: Records, W: World> Store<R, W> {
    /// Writes one state of the store. Its format is the store's.
    pub fn backup_to(&mut self, out: &mut dyn Write) -> Result<()> {
        let made_at = self.now();
        let counted = self.in_snapshot(|store, head| {
            write!(out, "{{\"seqmark_backup\":{},\"content\":", head.format).map_err(unwritable)?;
            let mut content = BufWriter::new(Summed(out, crc32fast::Hasher::new()));
            put(&mut content, "{\"identity\":", &head.identity)?;
            put(&mut content, ",\"made_at\":", &made_at)?;
            put(&mut content, ",\"rules\":", &store.rules()?)?;
            put(&mut content, ",\"tokens\":", &store.tokens()?)?;
            if head.has_roll() {
                put(&mut content, ",\"memory\":", &store.memory(head).map_err(Setback::give_up)?)?;
            }
            content.write_all(b",\"records\":[").map_err(unwritable)?;
            let (mut comma, mut ledgers) = ("", Vec::new());
            store.each_stored(|stored| {
                let Some(record) = stored.current(head) else { return Ok(()) };
                record.check_known()?;
                ledgers.extend(record.has_ledger().then(|| record.name().clone()));
                put(
                    &mut content,
                    std::mem::replace(&mut comma, ","),
                    &record.into_owned().without_passwords(),
                )
            })?;
            content.write_all(b"],\"audit\":[").map_err(unwritable)?;
            comma = "";
            store.each_audit_page(|_, page| {
                page.iter().try_for_each(|entry| put(&mut content, std::mem::replace(&mut comma, ","), entry))
            })?;
            let mut before = "],\"ledger\":[";
            for name in &ledgers {
                store.each_ledger_row(name, |row| {
                    put(&mut content, std::mem::replace(&mut before, ","), &row)
                })?;
            }
            content.write_all(b"]}").map_err(unwritable)?;
            let Summed(out, sum) = content.into_inner().map_err(|error| unwritable(error.into_error()))?;
            writeln!(out, ",\"crc32\":{}}}", sum.finalize()).map_err(unwritable)?;
            Ok((head.has_roll() && !ledgers.is_empty()).then(|| head.state.roll.clone()))
        })?;
        self.note_backup(made_at);
        // If that fails, witnesses only keep their rows for longer.
        let _ = counted.map(|roll| self.count_backup(&roll, made_at));
        Ok(())
    }

    fn memory(&mut self, head: &Head) -> Attempt<Memory> {
        let (ended, revoked) = (self.setting_or_default(ENDED)?, self.setting_or_default(REVOKED)?);
        Ok(Memory { roll: head.state.roll.clone(), ended, revoked, ..Memory::default() })
    }

    /// Tells the witnesses that a backup has the ledgers as they were under a roll.
    fn count_backup(&mut self, then: &Roll, made_at: Timestamp) -> Result<()> {
        self.transact(&[], |transaction| {
            transaction.head.check_serving()?;
            let roll = &mut transaction.head.state.roll;
            if (roll.epoch, roll.backups) == (then.epoch, then.backups) {
                (roll.backups, roll.backed_up_ms) = (roll.backups + 1, made_at.as_millisecond());
            }
            Ok(())
        })
    }
}
