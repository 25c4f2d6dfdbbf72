//! Taking over sequences from another tool.

use std::collections::HashSet;

use seqmark_core::{Code, Each, Import, Name, Record, Result, check_import_size, check_room, refuse};
use serde::{Deserialize, Serialize};

use crate::job::{Plan, each_page};
use crate::number::Wide;
use crate::{Records, Store, World};

/// Gives its argument each sequence to import, in turn.
pub type ImportSource<'a> = &'a mut dyn FnMut(Each<Import>) -> Result<()>;

/// What an import did, or would do.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct ImportReport {
    /// In the order of the request.
    pub sequences: Vec<Imported>,
}

/// What an import did to one sequence.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Imported {
    /// As first spelled.
    pub name: String,
    /// `created`, `advanced` or `unchanged`.
    pub action: String,
    /// The ID that comes next. Null if it is exhausted.
    pub next: Option<Wide>,
}

/// What importing one sequence makes of its record.
pub fn plan_import(
    import: &Import,
    live: Option<&Record>,
    margin: u64,
    now_ms: u64,
) -> Result<(Option<Record>, Imported)> {
    if import.options.counter.is_some() {
        let name = &import.name;
        refuse!(Invalid, "{name}: an import cannot set a counter; create the sequence instead");
    }
    let mut slot = live.cloned();
    import.apply(&mut slot, margin, now_ms)?;
    let after = seqmark_core::Sequence::of(slot.as_ref(), &import.name)?;
    let action = match live.and_then(Record::sequence) {
        None => "created",
        Some(before) if before.next == after.next => "unchanged",
        Some(_) => "advanced",
    };
    Ok((slot, Imported { name: after.name.into(), action: action.into(), next: after.next.map(Wide) }))
}

/// Adds a name to the keys of one import, unless it is there already, or is one too many.
pub fn admit_import(keys: &mut HashSet<Box<str>>, name: &Name) -> Result<()> {
    if keys.insert(name.key().into()) {
        return check_import_size(keys.len());
    }
    Err(Code::Invalid.error(format!("{name} and another that is to be imported are one name here; keep one")))
}

struct Importing<'a> {
    margin: u64,
    each: &'a mut dyn FnMut(Imported) -> Result<()>,
}

impl Plan for Importing<'_> {
    type Item = Import;
    type Told = Imported;
    const ACTION: &'static str = "import";
    const PROMISES_POSITION: bool = true;

    fn name(import: &Import) -> &Name {
        &import.name
    }

    fn plan(
        &self,
        import: &Import,
        live: Option<&Record>,
        now_ms: u64,
    ) -> Result<(Option<Record>, Imported)> {
        plan_import(import, live, self.margin, now_ms)
    }

    fn tell(&mut self, imported: Imported) -> Result<()> {
        (self.each)(imported)
    }
}

impl<R: Records, W: World> Store<R, W> {
    /// Takes over sequences, all or none, skipping `margin` more IDs of each. What `each` is told counts
    /// only if this then succeeds.
    pub fn import(
        &mut self,
        source: ImportSource,
        margin: u64,
        dry_run: bool,
        each: Each<Imported>,
    ) -> Result<()> {
        let mut keys: HashSet<Box<str>> = HashSet::new();
        let mut checked = |take: Each<Import>| {
            source(&mut |import| admit_import(&mut keys, &import.name).and_then(|()| take(import)))
        };
        if !dry_run {
            return self.run_job(&mut Importing { margin, each }, &mut checked);
        }
        let (head, now_ms) = (self.head()?, self.world.now_ms());
        let (mut names, size) = (head.name_count, self.records.page_records());
        let rehearse = |page: &[Import]| {
            self.look_at_page(page, Importing::name, |import, live| {
                // Here too, so that a dry run is refused as the real one would be.
                if live.is_none() {
                    check_room(names)?;
                    names += 1;
                }
                let (record, imported) = plan_import(import, live, margin, now_ms)?;
                record.map_or(Ok(()), |record| record.check_known())?;
                each(imported)
            })
        };
        each_page(size, &mut checked, rehearse)
    }
}
