//! Taking over sequences from another tool.

use seqmark_api::{ImportReport, Imported, Wide};
use seqmark_core::{Code, Import, Record, Result, check_import_size, check_room};

use crate::Transaction;

/// What importing would do to the records that `current` finds, with the records to save.
pub fn plan_import(
    imports: &[Import],
    margin: u64,
    mut current: impl FnMut(&Import) -> Result<Option<Record>>,
) -> Result<(ImportReport, Vec<Record>)> {
    check_import_size(imports.len())?;
    let (mut report, mut records, mut names) =
        (ImportReport { sequences: Vec::new() }, Vec::new(), std::collections::HashMap::new());
    for import in imports {
        if let Some(twin) = names.insert(import.name.key(), &import.name) {
            return Err(Code::Invalid.error(format!(
                "{twin} and {} are one name here, and both are to be imported; keep one",
                import.name
            )));
        }
        if import.options.counter.is_some() {
            return Err(Code::Invalid.error(format!(
                "{}: an import cannot set a counter; create the sequence instead",
                import.name
            )));
        }
        let before = current(import)?;
        let mut slot = before.clone();
        import.apply(&mut slot, margin, crate::now_ms())?;
        let Some((after, record)) = slot.and_then(|record| Some((record.sequence()?, record))) else {
            continue;
        };
        let action = match before.and_then(|record| record.sequence()) {
            None => "created",
            Some(before) if before.next == after.next => "unchanged",
            Some(_) => "advanced",
        };
        report.sequences.push(Imported {
            name: after.name.into(),
            action: action.into(),
            next: after.next.map(Wide),
        });
        records.push(record);
    }
    Ok((report, records))
}

impl Transaction<'_> {
    pub(crate) fn import(
        &mut self,
        imports: &[Import],
        margin: u64,
        dry_run: bool,
        actor: &str,
    ) -> Result<ImportReport> {
        let mut names = self.head.name_count;
        let (report, records) = plan_import(imports, margin, |import| {
            let record = self.record(&import.name)?.cloned();
            // Here too, so that a dry run is refused as the real one would be.
            if record.is_none() {
                check_room(names)?;
                names += 1;
            }
            Ok(record)
        })?;
        records
            .into_iter()
            .filter(|_| !dry_run)
            .try_for_each(|record| self.put(record, "import", actor))
            .map(|()| report)
    }
}
