//! The promises of docs/sequences.md, checked against all that was issued.

use seqmark_tests::{assert_rising_and_unique, assert_timely};

use super::{SEQUENCES, WAYS};

/// One holder's or one connection's life.
pub struct Turn {
    pub way: &'static str,
    pub sequence: &'static str,
    pub began_ms: u64,
    pub ended_ms: u64,
    pub ids: Vec<i64>,
    pub failure: Option<String>,
}

/// A way in and a sequence that have not met, which would leave the checks nothing to find.
pub fn first_unserved(record: &[Turn]) -> Option<(&'static str, &'static str)> {
    let mut pairs = WAYS.iter().flat_map(|(way, _)| SEQUENCES.map(|(sequence, _)| (*way, sequence)));
    pairs.find(|pair| !record.iter().any(|turn| (turn.way, turn.sequence) == *pair && !turn.ids.is_empty()))
}

pub fn check(record: &[Turn], tidemark_of: impl Fn(&str) -> Option<i64>) {
    // Whatever is killed, no store is damaged, goes back or loses a sequence.
    for (way, failure) in record.iter().filter_map(|turn| Some((turn.way, turn.failure.as_ref()?))) {
        let alarms = ["damaged", "lost commits", "no sequence", "panicked", "(other)"];
        assert!(!alarms.iter().any(|alarm| failure.contains(alarm)), "{way}: {failure}");
    }
    for (sequence, _) in SEQUENCES {
        // The folder is a store of its own.
        for in_folder in [false, true] {
            let is_here = |turn: &&Turn| turn.sequence == sequence && (turn.way == "folder") == in_folder;
            let turns: Vec<_> = record.iter().filter(is_here).filter(|turn| !turn.ids.is_empty()).collect();
            let all = assert_rising_and_unique(turns.iter().map(|turn| turn.ids.clone()));
            assert!(
                in_folder || all.last().copied() <= tidemark_of(sequence),
                "{sequence} issued what is not on disk"
            );
            match sequence {
                "one" => later_turns_got_later_ids(&turns),
                "time" => turns.iter().for_each(|turn| {
                    turn.ids.iter().for_each(|id| assert_timely(*id, turn.began_ms, turn.ended_ms));
                }),
                _ => {}
            }
        }
    }
}

fn later_turns_got_later_ids(turns: &[&Turn]) {
    for later in turns {
        let overtaken = turns
            .iter()
            .find(|earlier| earlier.ended_ms < later.began_ms && earlier.ids.last() >= later.ids.first());
        assert_eq!(overtaken.map(|earlier| (earlier.way, later.way, later.ids[0])), None);
    }
}
