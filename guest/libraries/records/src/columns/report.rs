//! What a look at a column has found.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::Reconciliation;
use crate::number::Wide;

/// What is wrong with a column, the worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[strum(serialize_all = "lowercase")]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "lowercase")]
pub enum ColumnProblem {
    /// It holds an ID that could still be issued.
    Ahead,
    /// Its own default or AUTO_INCREMENT fills it from elsewhere.
    Counting,
    /// It could not be read, so nothing is known.
    Unreadable,
    /// It does not agree with its ledger.
    Mismatch,
    /// Its type will overflow before the sequence reaches its ceiling.
    Narrow,
}

/// What a look at one column found.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct ColumnCheck {
    /// The sequence that feeds it.
    pub sequence: String,
    /// `[SCHEMA.]TABLE.COLUMN`.
    pub column: String,
    /// Its database, with no password.
    pub url: String,
    /// When it was read.
    pub checked_at: Timestamp,
    /// Its type.
    pub type_name: Option<String>,
    /// Its furthest value in the sequence's direction. Null if it has none.
    pub furthest: Option<Wide>,
    /// Its furthest ID that could still be issued. Advance the sequence past this.
    pub ahead: Option<Wide>,
    /// The same, if it has numbers in the sequence's format. Advance past this, as a number.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ahead_number: Option<String>,
    /// How it compares with the sequence's ledger, if that keeps one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ledger: Option<Reconciliation>,
    /// The last value that its type holds, if that comes before the sequence's ceiling. Make it the `warn_at`.
    pub limit: Option<Wide>,
    /// The worst problem. Null if it is safe.
    pub problem: Option<ColumnProblem>,
    /// Sentences on its problems.
    pub detail: String,
}

impl ColumnCheck {
    pub(super) fn add_problem(&mut self, problem: ColumnProblem, sentence: String) {
        self.problem = Some(self.problem.map_or(problem, |known| known.min(problem)));
        self.detail += if self.detail.is_empty() { "" } else { " " };
        self.detail += &sentence;
    }

    pub(super) fn add_failure(&mut self, error: &seqmark_core::Error) {
        self.add_problem(
            ColumnProblem::Unreadable,
            format!("The column {} cannot be read: {error}.", self.column),
        );
    }
}

/// Checks of some columns.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct ColumnChecks {
    /// In order of sequence.
    pub columns: Vec<ColumnCheck>,
}

impl From<Vec<ColumnCheck>> for ColumnChecks {
    fn from(columns: Vec<ColumnCheck>) -> ColumnChecks {
        ColumnChecks { columns }
    }
}
