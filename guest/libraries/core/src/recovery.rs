//! What an operator asks of a recovery, and what it tells them.

use crate::{Code, Count, Name, Pattern, Rehearsal, Result, Skip, parse_margin, refuse};

/// How far to move each sequence on, after the store has gone back.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Recovery {
    /// The margin of the sequences that have no other.
    pub margin: Option<u64>,
    /// Margins by name, which come before any other.
    pub margins_for: Vec<MarginFor>,
    /// A sequence that has been used takes the margin that its rate suggests.
    pub is_suggested: bool,
    /// Change nothing, and list what would happen.
    pub is_dry_run: bool,
    /// Go ahead although a margin leaves a sequence with no IDs.
    pub allows_exhaustion: bool,
    /// The store takes the place, for good, of the one that this machine knows elsewhere.
    pub has_moved: bool,
    /// The texts of the files that other machines have exported their witnesses to.
    pub witnesses: Vec<String>,
    /// For a dry run: the text of a backup, to see what restoring it would do.
    pub backup: Option<String>,
}

/// The margin of the sequences that match a pattern.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MarginFor {
    /// The names that it covers.
    pub pattern: Pattern,
    /// How many IDs they skip.
    pub margin: u64,
}

impl MarginFor {
    /// Reads `PATTERN=N`.
    pub fn parse(text: &str) -> Result<MarginFor> {
        let (pattern, margin) = text.rsplit_once('=').ok_or_else(|| {
            Code::Invalid.error("give a name or a pattern and its margin, as in invoices=100")
        })?;
        Ok(MarginFor { pattern: Pattern::parse(pattern)?, margin: parse_margin(margin)? })
    }
}

impl From<u64> for Recovery {
    fn from(margin: u64) -> Recovery {
        Recovery { margin: Some(margin), ..Recovery::default() }
    }
}

impl Recovery {
    /// Refuses a margin that is too large, and a backup outside a dry run.
    pub fn check(&self) -> Result<()> {
        if self.backup.is_some() && !self.is_dry_run {
            refuse!(Invalid, "only a dry run takes a backup; to merge one into the store, restore it");
        }
        let margins = self.margin.into_iter().chain(self.margins_for.iter().map(|each| each.margin));
        margins.filter(|margin| *margin > 0).try_for_each(|margin| Count::new(margin).map(drop))
    }

    /// Whether it leaves all to the witnesses.
    pub fn has_no_margin(&self) -> bool {
        self.margin.is_none() && self.margins_for.is_empty() && !self.is_suggested
    }

    fn suggests(&self) -> bool {
        self.is_suggested || (self.is_dry_run && self.has_no_margin())
    }

    /// Whether it is the operator's word that nothing was lost but what the witnesses have.
    pub fn moves_nothing(&self) -> bool {
        self.margin == Some(0) && !self.is_suggested && self.margins_for.iter().all(|each| each.margin == 0)
    }

    /// Whether it gives a margin of 0 to sequences that it does not name one by one.
    pub fn spares_unnamed(&self) -> bool {
        let is_wild = |each: &MarginFor| each.margin == 0 && each.pattern.as_str().contains('*');
        self.margin == Some(0) || self.margins_for.iter().any(is_wild)
    }

    /// A sequence's margin: that of its most specific pattern, and of two such the larger.
    pub fn margin_of(&self, name: &Name, suggestion: Option<u64>) -> Option<u64> {
        let matching = self.margins_for.iter().filter(|each| each.pattern.matches(name));
        let by_name = matching.map(|each| (each.pattern.specificity(), each.margin)).max();
        by_name.map(|(_, margin)| margin).or(suggestion.filter(|_| self.suggests())).or(self.margin)
    }

    /// The margins, for the audit trail and the log.
    pub fn margins(&self) -> String {
        let by_name =
            self.margins_for.iter().map(|each| format!("{}={}", each.pattern.as_str(), each.margin));
        let others = self.is_suggested.then(|| "suggested".into());
        by_name
            .chain(others)
            .chain(self.margin.map(|margin| margin.to_string()))
            .collect::<Vec<_>>()
            .join(", ")
    }
}

/// What a recovery did.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Recovered {
    /// How many sequences were moved on.
    pub moved: u64,
    /// Sentences that the operator should read.
    pub notes: Vec<String>,
    /// Only after a dry run: each sequence, before and after.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "Option::is_none"))]
    pub sequences: Option<Vec<Skip>>,
    /// Only after a dry run: what the recovery would lack.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "Option::is_none"))]
    pub rehearsal: Option<Rehearsal>,
}

impl Recovered {
    /// The result of a dry run.
    pub fn rehearsed(skips: Vec<Skip>, rehearsal: Rehearsal) -> Recovered {
        let notes = rehearsal.refusals.iter().map(|cause| format!("It would be refused: {cause}.")).collect();
        Recovered { moved: 0, notes, sequences: Some(skips), rehearsal: Some(rehearsal) }
    }

    /// A sentence that says what was done.
    pub fn summary(&self) -> String {
        match self.sequences {
            Some(_) => "This was a dry run, and nothing was changed.".into(),
            None if self.moved == 0 => "The store serves again, and no IDs were skipped.".into(),
            None => format!("Sequences moved on: {}. The store serves again.", self.moved),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_most_specific_pattern_comes_first_then_the_suggestion_and_then_the_rest() {
        let margins_for = ["in*=5", "*es=7", "invoices=0"].map(|text| MarginFor::parse(text).unwrap()).into();
        let plain = Recovery { margins_for, ..100.into() };
        let suggested = Recovery { is_suggested: true, ..plain.clone() };
        let of = |recovery: &Recovery, name, rate| recovery.margin_of(&Name::parse(name).unwrap(), rate);
        let names = ["Invoices", "indexes", "inputs", "orders"];
        assert_eq!(names.map(|name| of(&plain, name, Some(30))), [0, 7, 5, 100].map(Some));
        assert_eq!(names.map(|name| of(&suggested, name, Some(30))), [0, 7, 5, 30].map(Some));
        assert_eq!(of(&suggested, "orders", None), Some(100));
    }
}
