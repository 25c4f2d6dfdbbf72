//! Taking over a sequence from another tool.

use crate::error::refuse;
use crate::{Change, Name, Options, Record, Result};

/// A sequence as another tool has it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Import {
    /// Its name.
    pub name: Name,
    /// Its definition, used only if it is not here yet. The start defaults to `next`.
    pub options: Options,
    /// The first ID that the other tool cannot have issued. `None`: it has none left.
    pub next: Option<i64>,
}

impl Import {
    /// A sequence that counts up by 1.
    pub fn counting_from(name: Name, next: Option<i64>) -> Import {
        Import { name, options: Options::default(), next }
    }

    /// Makes sure that the record in `slot` exists, and is `margin` IDs past the other tool. It
    /// always writes a tidemark, and only forward, so it can be done twice.
    pub fn apply(&self, slot: &mut Option<Record>, margin: u64) -> Result<()> {
        let mut draft = slot.clone();
        if draft.as_ref().is_none_or(|record| record.deleted) {
            let options = Options { start: self.options.start.or(self.next), ..self.options.clone() };
            Change::Create(options)
                .apply(&mut draft, &self.name)
                .map_err(|error| error.code.error(format!("{}: {error}", self.name)))?;
        }
        let Some(mut record) = draft else { return Ok(()) };
        let (definition, step) = (record.definition.clone(), self.options.step.unwrap_or(1));
        if step.signum() != definition.step.signum() {
            refuse!(
                WouldReissue,
                "{} is here already, and runs in the other direction; use another name",
                self.name
            );
        }
        // An exhausted source may have had a nearer bound than we have.
        let end = if step > 0 { self.options.max } else { self.options.min }.unwrap_or(definition.end());
        let next = self.next.map_or(i128::from(end) + i128::from(step.signum()), i128::from);
        let free = next + i128::from(step) * i128::from(margin.min(crate::REQUEST_IDS_MAX));
        if record.first_free().is_none_or(|own| definition.distance(own, free) > 0) {
            record.move_to(definition.first_reaching(record.upcoming(), free));
        }
        if record.tidemark.is_none()
            && let Ok(previous) = (record.upcoming() - i128::from(definition.step)).try_into()
        {
            record.cover(previous);
        }
        if slot
            .as_ref()
            .is_some_and(|old| old.version == record.version && (*old != record || old.may_be_held()))
        {
            record.version += 1;
        }
        *slot = Some(record);
        Ok(())
    }
}

impl From<crate::Sequence> for Import {
    fn from(sequence: crate::Sequence) -> Import {
        let definition = &sequence.definition;
        let after_rewind = sequence.rewound.map(|seen| seen.checked_add(definition.step));
        let next = match (sequence.next, after_rewind) {
            (Some(next), Some(free)) => {
                free.map(|free| if definition.distance(next, free) > 0 { free } else { next })
            }
            (next, _) => next,
        };
        Import { options: definition.options(), next, name: sequence.name }
    }
}
