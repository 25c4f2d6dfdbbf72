//! Writing the table, the definitions or a backup to a file.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use jiff::tz::TimeZone;
use seqmark_client::{Admin, Client, Operations, routes};
use seqmark_core::{Code, Error, LedgerQuery, Name, Result, Sequence, refuse};
use seqmark_formats::{backups, csv, definitions};

use crate::design::format::counted;
use crate::link::Filter;

#[derive(Clone, PartialEq)]
pub enum Contents {
    Table,
    Definitions,
    Backup,
    Ledger(Name, LedgerQuery, TimeZone),
}

/// Gives `each` the sequences that the table shows, and says how many there were.
fn each_shown(
    client: &Client,
    filter: &Filter,
    mut each: impl FnMut(&Sequence) -> Result<()>,
) -> Result<String> {
    if filter.deleted {
        refuse!(Invalid, "deleted sequences cannot be exported; a backup has them");
    }
    let mut count = 0;
    client.each_listed(routes::LIST, filter.query(), &mut |sequence| {
        count += 1;
        sequence.definition.check_known(&sequence.name).and_then(|()| each(&sequence))
    })?;
    Ok(format!("Exported {}", counted(count, "sequence")))
}

pub fn export(
    client: &Client,
    contents: &Contents,
    filter: &Filter,
    path: &Path,
    replace: bool,
) -> Result<String> {
    let failed = |error: io::Error| -> Error {
        Code::Other.error(format!("cannot write {}: {}", path.display(), error.kind()))
    };
    if path.is_file() && seqmark_formats::is_sqlite(path) {
        refuse!(Invalid, "{} is a database; write to another name", path.display());
    }
    let is_backup = matches!(contents, Contents::Backup);
    if !is_backup && backups::is_backup(path) {
        refuse!(Invalid, "{} is a backup; write to another name", path.display());
    }
    let whole = std::path::absolute(path).map_err(failed)?;
    let draft = tempfile::NamedTempFile::new_in(whole.parent().unwrap_or(path)).map_err(failed)?;
    let mut out = BufWriter::new(draft.as_file());
    let done = match contents {
        Contents::Table => {
            let mut rows = csv::Writer::new(&mut out).map_err(failed)?;
            each_shown(client, filter, |sequence| rows.write(sequence).map_err(failed))?
        }
        Contents::Definitions => {
            let done = each_shown(client, filter, |sequence| {
                definitions::write_sequence(&mut out, sequence).map_err(failed)
            })?;
            definitions::write_rules(&mut out, &client.rules()?).map_err(failed).map(|()| done)?
        }
        Contents::Ledger(name, query, zone) => {
            let mut rows = csv::LedgerWriter::new(&mut out, zone.clone()).map_err(failed)?;
            client.each_ledger_line(name, query, &mut |line| rows.write(&line).map_err(failed))?;
            format!("Exported the ledger of {name}")
        }
        Contents::Backup => client.backup_to(&mut out).map(|()| "Wrote a backup".into())?,
    };
    out.flush().and_then(|()| draft.as_file().sync_all()).map_err(failed)?;
    drop(out);
    if is_backup && backups::is_backup(path) {
        backups::check_replaces(draft.path(), path, client.status()?.gone_back.is_some())?;
    }
    if replace { draft.persist(path) } else { draft.persist_noclobber(path) }
        .map_err(|error| failed(error.error))?;
    Ok(format!("{done} to {}.", path.display()))
}
