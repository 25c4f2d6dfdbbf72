//! Choosing what stands in for the witnesses that are missing, and whether the recovery can then go ahead.

use egui::Ui;
use seqmark_core::{Code, MarginFor, Need, Recovery, Result, parse_margin};

use crate::command::Caution;
use crate::design::field::{Field, optional};
use crate::design::format::{counted, sentence};
use crate::design::widgets::{Tone, check, choice, note, notice, subtitle};
use crate::recovery::Rehearsed;

#[derive(Clone, Copy, Default, PartialEq)]
enum Way {
    #[default]
    Witnesses,
    Suggested,
    Given,
    /// The operator's word that the witnesses lack nothing.
    Word,
}

#[derive(Default)]
pub struct Margins {
    way: Way,
    margin: String,
    by_name: String,
    allows_exhaustion: bool,
    has_moved: bool,
}

/// That a recovery can go ahead.
pub struct Verdict {
    pub summary: String,
    pub caution: Option<Caution>,
    pub is_one_step: bool,
    pub is_first_step: bool,
}

fn explanation(need: Need) -> &'static str {
    match need {
        Need::NoSign => {
            "Nothing shows that the store has gone back, so no witness can tell what it lost. If it has, give a margin."
        }
        Need::Unfinished => {
            "A recovery or a restore has begun, and has not ended. If it has stopped, finish it with a margin."
        }
        Need::OldFormat => {
            "The store is from before format 3, so it does not know which machines have drawn. It needs a margin."
        }
        Need::Witness => {
            "A machine's witness is missing. Add its file, and no IDs are skipped. If that machine is gone, give a margin: a number of IDs to skip, to be safe."
        }
        Need::Backup => {
            "Some entries of the ledgers are now only in backups. Add the latest. To go on without them, give a margin."
        }
        Need::Restarted => {
            "Every witness is in, but a machine has restarted, and a disk that is put back from a snapshot looks the same. If none was, vouch for that."
        }
        Need::Unvouched => {
            "The witnesses of these machines are in, but no server can vouch for the list. If no other machine drew, vouch for that."
        }
        Need::NoProof => {
            "No witness is ahead of the store. After a move, vouch that nothing was lost. If the witnesses were put back too, give a margin."
        }
        Need::Report => {
            "A program has reported more IDs than any witness knows of. Give a margin, which counts from that report, or dismiss it if it is false."
        }
        Need::OtherStore => {
            "The backup is of another store, which may have given IDs since. It needs one margin for all."
        }
    }
}

fn parse_by_name(text: &str) -> Result<Vec<MarginFor>> {
    text.split(';').map(str::trim).filter(|each| !each.is_empty()).map(MarginFor::parse).collect()
}

impl Margins {
    pub fn recovery(&self) -> Result<Recovery> {
        let plain = Recovery { has_moved: self.has_moved, ..Recovery::default() };
        let margin = match self.way {
            Way::Witnesses => return Ok(plain),
            Way::Word => return Ok(Recovery { margin: Some(0), ..plain }),
            Way::Suggested | Way::Given => optional(&self.margin, parse_margin)?,
        };
        if self.way == Way::Given && margin.is_none() {
            return Err(Code::Invalid.error("give the margin"));
        }
        let (margins_for, is_suggested) = (parse_by_name(&self.by_name)?, self.way == Way::Suggested);
        Ok(Recovery { margin, margins_for, is_suggested, allows_exhaustion: self.allows_exhaustion, ..plain })
    }

    /// Whether a margin is needed, and none has been chosen.
    pub fn is_unchosen(&self, Rehearsed { rehearsal, .. }: &Rehearsed) -> bool {
        self.way == Way::Witnesses && rehearsal.need.is_some()
    }

    pub fn ui(&mut self, ui: &mut Ui, Rehearsed { rehearsal, exhausted, .. }: &Rehearsed) {
        subtitle(ui, "How to go on");
        match rehearsal.need {
            Some(need) => notice(ui, Tone::Warn, explanation(need)),
            None => notice(ui, Tone::Good, "Every witness is in, so no IDs need to be skipped."),
        }
        let mut ways = vec![
            (Way::Witnesses, "No margin"),
            (Way::Suggested, "Suggested margins"),
            (Way::Given, "My own margin"),
        ];
        if self.way == Way::Word
            || (rehearsal.takes_zero && rehearsal.need.is_some_and(|need| need != Need::NoSign))
        {
            ways.push((Way::Word, "Vouch that nothing else was lost"));
        }
        choice(ui, &mut self.way, &ways);
        ui.push_id("fields", |ui| {
            if !matches!(self.way, Way::Suggested | Way::Given) {
                return;
            }
            let (name, meaning) = match self.way {
                Way::Given => ("Margin, in IDs", "Each sequence skips its margin. Give more than any can have used in the time that was lost."),
                _ => ("Margin of those never used", "Each sequence skips ten times what its own rate suggests. That is a guess: give more after a bulk load."),
            };
            note(ui, meaning);
            ui.columns_const(|[all, by_name]| {
                Field::number(name).example("1,000,000").show_checked(all, &mut self.margin, parse_margin);
                let field = Field::text("Margins by name").example("invoices*=200; tmp.*=5");
                field.show_checked(by_name, &mut self.by_name, parse_by_name);
            });
            if *exhausted > 0 || self.allows_exhaustion {
                check(ui, &mut self.allows_exhaustion, "Allow a margin to leave a sequence with no IDs");
            }
        });
        check(ui, &mut self.has_moved, "The store has moved to this address, and is not a copy");
    }

    /// What the button would do, or why it cannot yet.
    pub fn verdict(&self, rehearsed: &Rehearsed, has_backup: bool) -> Result<Verdict, String> {
        let Rehearsed { rehearsal, exhausted, uncovered, moved, .. } = rehearsed;
        let is_one_step = has_backup && matches!(rehearsal.need, Some(Need::OtherStore | Need::OldFormat));
        let verdict = |summary: &str, caution| Verdict {
            summary: summary.into(),
            caution,
            is_one_step,
            is_first_step: false,
        };
        if is_one_step && (self.way != Way::Given || !self.by_name.trim().is_empty()) {
            return Err("This backup needs a margin of your own, which is the same for all.".into());
        } else if self.is_unchosen(rehearsed) {
            let summary = match rehearsal.need {
                Some(Need::NoSign) if has_backup => {
                    "The store is as far on as this backup. Restoring adds only what it lacks."
                }
                _ if has_backup => {
                    "This puts the backup in the store. If that is not enough, it then waits for you."
                }
                Some(Need::Witness) if rehearsal.missing_at.is_some() => {
                    "This makes the store again. It then waits for the witnesses."
                }
                _ => return Err("Add what is missing, or choose how to go on.".into()),
            };
            return Ok(Verdict { is_first_step: true, ..verdict(summary, None) });
        }
        let (emptied, skipping) = (counted(*exhausted, "sequence"), counted(*moved, "sequence"));
        match rehearsal.refusals.first() {
            _ if *uncovered > 0 => Err(format!(
                "Give a margin for those that were never used: {}.",
                counted(*uncovered, "sequence")
            )),
            _ if *exhausted > 0 && !self.allows_exhaustion => Err(format!(
                "That would leave {emptied} with no IDs. Give a smaller margin by name, or allow it."
            )),
            Some(refusal) => Err(sentence(refusal)),
            None if self.way == Way::Witnesses => {
                Ok(verdict("The store will serve again, and no IDs are skipped.", None))
            }
            None if self.way == Way::Word || self.recovery().is_ok_and(|asked| asked.moves_nothing()) => {
                let caution = Caution::plain(
                    "Serve again, and skip no IDs? If any were drawn that these witnesses do not know of, they will be repeated.",
                );
                Ok(verdict("The store will serve again on your word, and no IDs are skipped.", Some(caution)))
            }
            None => {
                let question = format!("Move {skipping} on? The IDs in between are skipped for good.");
                let caution = match exhausted {
                    0 => Caution::plain(question),
                    _ => Caution::typed(
                        format!("{question} That leaves {emptied} with no IDs."),
                        format!("exhaust {exhausted}"),
                    ),
                };
                Ok(verdict(&format!("The store will serve again, with {skipping} moved on."), Some(caution)))
            }
        }
    }
}
