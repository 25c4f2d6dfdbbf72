//! What was last found in the columns that sequences feed.

use std::collections::BTreeMap;

use parking_lot::Mutex;
use seqmark_core::Name;
use seqmark_records::{ColumnCheck, ColumnProblem};

/// By key, the version of the sequence that was last checked, and what was found.
#[derive(Default)]
pub(crate) struct Columns(pub Mutex<BTreeMap<Box<str>, Checked>>);

type Checked = (u64, Vec<ColumnCheck>);

/// By key, the worst problem of each sequence whose columns have any.
pub(crate) type Problems = BTreeMap<Box<str>, ColumnProblem>;

impl Columns {
    pub fn worst(&self) -> Problems {
        let worst = |checks: &[ColumnCheck]| checks.iter().filter_map(|check| check.problem).min();
        self.0
            .lock()
            .iter()
            .filter_map(|(key, (_, checks))| Some((key, worst(checks)?)))
            .map(|(key, worst)| (key.clone(), worst))
            .collect()
    }

    pub fn of(&self, name: &Name) -> Vec<ColumnCheck> {
        self.0.lock().get(name.key()).map(|(_, checks)| checks.clone()).unwrap_or_default()
    }

    pub fn problems(&self) -> Vec<ColumnCheck> {
        self.0
            .lock()
            .values()
            .flat_map(|(_, checks)| checks)
            .filter(|check| check.problem.is_some())
            .cloned()
            .collect()
    }

    pub fn keep(&self, name: &Name, version: u64, checks: &[ColumnCheck]) {
        let (_, old) = self.0.lock().insert(name.key().into(), (version, checks.into())).unwrap_or_default();
        for check in checks {
            let before = old.iter().find(|old| (&old.column, &old.url) == (&check.column, &check.url));
            match check.problem {
                problem if problem == before.and_then(|old| old.problem) => {}
                Some(problem) => {
                    tracing::warn!(sequence = check.sequence, detail = check.detail, "column-{problem}")
                }
                None => {
                    tracing::info!(sequence = check.sequence, column = check.column, "the column is safe")
                }
            }
        }
    }
}
