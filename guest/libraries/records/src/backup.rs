//! A backup's file: one JSON document, written and read a piece at a time. It is not a store, so that
//! it cannot be put in a store's place by mistake.

use std::cell::{Cell, RefCell};
use std::fmt;
use std::io::{self, BufReader, BufWriter, Read, Seek, Write};
use std::marker::PhantomData;

use jiff::Timestamp;
use seqmark_core::{Code, Error, Record, Result, check_format};
use serde::de::{self, DeserializeOwned, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserializer, Serialize};

use crate::ledger::BackedUp;
use crate::roll::{ENDED, Roll};
use crate::tokens::REVOKED;
use crate::witness::Memory;
use crate::{Attempt, AuditEntry, FORMAT, Head, Records, Setback, Store, World};

/// Something to read more than once, such as a file.
pub trait Rereadable: Read + Seek {}

impl<T: Read + Seek> Rereadable for T {}

pub(crate) fn unwritable(error: io::Error) -> Error {
    Code::Other.error(format!("cannot write the backup: {error}"))
}

pub(crate) fn unreadable(error: io::Error) -> Error {
    Code::Other.error(format!("cannot read the backup: {error}"))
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

/// All of a backup but its records, its audit trail and its ledgers.
#[derive(Default)]
pub struct Backup {
    pub(crate) identity: String,
    pub(crate) made_at: Timestamp,
    /// Before format 3, it has only the rules and the tokens.
    pub(crate) memory: Memory,
    pub(crate) has_ledgers: bool,
}

type Each<'a, T> = Option<&'a mut dyn FnMut(T) -> Result<()>>;

/// One reading of a file.
#[derive(Default)]
pub(crate) struct Pass<'a> {
    pub record: Each<'a, Record>,
    /// Newest first.
    pub audit: Each<'a, AuditEntry>,
    pub ledger: Each<'a, BackedUp>,
    /// The file has been checked, and nothing after the records is wanted.
    pub ends_after_records: bool,
}

/// What the parts of a reading share.
#[derive(Default)]
struct Progress {
    in_content: Cell<bool>,
    sum: RefCell<(crc32fast::Hasher, Vec<u8>)>,
    /// Why the parser was stopped.
    stopped: Cell<Option<Result<()>>>,
}

impl Progress {
    fn stop<E: de::Error>(&self, why: Result<()>) -> E {
        self.stopped.set(Some(why));
        E::custom("stopped")
    }
}

/// Sums the bytes of the content as the parser takes them, which is one at a time.
struct Tap<'a, R>(io::Bytes<BufReader<R>>, &'a Progress);

impl<R: Read> Read for Tap<'_, R> {
    #[inline]
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (Some(slot), Some(byte)) = (buffer.first_mut(), self.0.next().transpose()?) else { return Ok(0) };
        if self.1.in_content.get() {
            let (hasher, pending) = &mut *self.1.sum.borrow_mut();
            pending.push(byte);
            if pending.len() == 1 << 16 {
                hasher.update(pending);
                pending.clear();
            }
        }
        *slot = byte;
        Ok(1)
    }
}

struct List<'a, 'b, T>(&'a mut Each<'b, T>, &'a Progress, PhantomData<T>);

impl<'de, T: DeserializeOwned> DeserializeSeed<'de> for List<'_, '_, T> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<(), D::Error> {
        if self.0.is_some() {
            from.deserialize_seq(self)
        } else {
            from.deserialize_ignored_any(IgnoredAny).map(drop)
        }
    }
}

impl<'de, T: DeserializeOwned> Visitor<'de> for List<'_, '_, T> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a list")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<(), A::Error> {
        while let (Some(item), Some(each)) = (list.next_element()?, self.0.as_mut()) {
            each(item).map_err(|error| self.1.stop(Err(error)))?;
        }
        Ok(())
    }
}

/// The envelope, or the content inside it.
struct Object<'a, 'b> {
    pass: &'a mut Pass<'b>,
    backup: &'a mut Backup,
    progress: &'a Progress,
    is_content: bool,
}

impl<'de> DeserializeSeed<'de> for Object<'_, '_> {
    type Value = Option<u32>;

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<Option<u32>, D::Error> {
        let progress = self.progress;
        progress.in_content.set(self.is_content);
        from.deserialize_map(self).inspect(|_| progress.in_content.set(false))
    }
}

impl<'de> Visitor<'de> for Object<'_, '_> {
    type Value = Option<u32>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a backup")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Option<u32>, A::Error> {
        let (Object { pass, backup, progress, is_content }, mut sum) = (self, None);
        let mut missing = match is_content {
            true => vec!["identity", "made_at", "rules", "tokens", "records", "audit"],
            false => vec!["seqmark_backup", "content", "crc32"],
        };
        while let Some(key) = map.next_key::<String>()? {
            match missing.iter().position(|wanted| *wanted == key).map(|place| missing.remove(place)) {
                Some("seqmark_backup") => check_format("backup", map.next_value()?, FORMAT)
                    .map_err(|error| progress.stop(Err(Code::Invalid.error(error.message))))?,
                Some("crc32") => sum = Some(map.next_value()?),
                Some("content") => {
                    _ = map.next_value_seed(Object { pass, backup, progress, is_content: true })?
                }
                Some("identity") => backup.identity = map.next_value()?,
                Some("made_at") => backup.made_at = map.next_value()?,
                Some("rules") => backup.memory.rules = map.next_value()?,
                Some("tokens") => backup.memory.tokens = map.next_value()?,
                Some("audit") => map.next_value_seed(List(&mut pass.audit, progress, PhantomData))?,
                Some("records") => {
                    map.next_value_seed(List(&mut pass.record, progress, PhantomData))?;
                    if pass.ends_after_records {
                        return Err(progress.stop(Ok(())));
                    }
                }
                _ if is_content && key == "memory" => {
                    let Memory { rules, tokens, .. } = std::mem::take(&mut backup.memory);
                    backup.memory = Memory { rules, tokens, ..map.next_value()? };
                }
                _ if is_content && key == "ledger" => {
                    backup.has_ledgers = true;
                    map.next_value_seed(List(&mut pass.ledger, progress, PhantomData))?;
                }
                _ => drop(map.next_value::<IgnoredAny>()?),
            }
        }
        missing.first().map_or(Ok(sum), |field| Err(de::Error::missing_field(field)))
    }
}

impl Backup {
    pub(crate) fn read(file: &mut dyn Rereadable, mut pass: Pass) -> Result<Backup> {
        let refuse = |cause: &dyn fmt::Display| {
            Code::Invalid.error(format!("this is not a whole file from `seqmark backup`: {cause}"))
        };
        file.rewind().map_err(unreadable)?;
        let (mut backup, progress) = (Backup::default(), Progress::default());
        let mut json = serde_json::Deserializer::from_reader(Tap(BufReader::new(file).bytes(), &progress));
        let envelope =
            Object { pass: &mut pass, backup: &mut backup, progress: &progress, is_content: false };
        let read = envelope.deserialize(&mut json).and_then(|sum| json.end().map(|()| sum));
        if let Some(why) = progress.stopped.take() {
            return why.map(|()| backup);
        }
        let (mut hasher, pending) = progress.sum.take();
        hasher.update(&pending);
        match read {
            Err(error) if error.is_io() => Err(unreadable(error.into())),
            Err(error) => Err(refuse(&error)),
            Ok(sum) if sum == Some(hasher.finalize()) => Ok(backup),
            Ok(_) => Err(refuse(&"it fails its checksum, so it was damaged, edited or reformatted")),
        }
    }
}
