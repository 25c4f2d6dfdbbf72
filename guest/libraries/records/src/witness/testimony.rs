//! What a witness or a backup knows beside its records: the roll, the rules and the tokens.

use seqmark_core::{Result, Rules};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::entries::{SETTINGS, prefix_of, read};
use super::summary::Summary;
use super::{Entries, Whereabouts};
use crate::roll::{ENDED, Ended, NeededBackup, Roll};
use crate::store::{RULES, TOKENS};
use crate::tokens::{REVOKED, Revoked};
use crate::{Attempt, Head, Records, StoredToken, Transaction, World, differences};

pub(super) const KEPT_SETTINGS: [&str; 4] = [RULES, TOKENS, REVOKED, ENDED];
/// A witness keeps the roll as if it were one of them.
pub(super) const ROLL: &str = "roll";

/// All that is written only with the head.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Memory {
    pub roll: Roll,
    pub ended: Ended,
    pub revoked: Revoked,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rules: Option<Rules>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tokens: Vec<StoredToken>,
}

/// A witness's memory, and the members that it answers for.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Testimony {
    pub memory: Memory,
    /// The one that it is, if it can tell one boot from the next.
    pub member: Option<u64>,
    /// Those that it was, and has all the writes of unless its disk was put back.
    restarted: Vec<u64>,
    needed_backup: Option<NeededBackup>,
}

fn setting<T: DeserializeOwned + Default>(
    entries: &mut dyn Entries,
    identity: &str,
    name: &str,
) -> Result<T> {
    let kept = entries.get(&format!("{}{SETTINGS}{name}", prefix_of(identity)))?;
    kept.as_ref().and_then(|kept| kept.split_once(' ')).map_or(Ok(T::default()), |(_, json)| read(json))
}

impl Testimony {
    pub fn find(entries: &mut dyn Entries, identity: &str, here: &Whereabouts) -> Result<Testimony> {
        // The roll comes last, so that it has the taker of each term that has ended.
        let memory = Memory {
            ended: setting(entries, identity, ENDED)?,
            tokens: setting(entries, identity, TOKENS)?,
            revoked: setting(entries, identity, REVOKED)?,
            rules: setting(entries, identity, RULES)?,
            roll: setting(entries, identity, ROLL)?,
        };
        let mut summary = Summary::find(entries, identity)?.unwrap_or_default();
        if !summary.is_at_home(entries.file(), here) {
            summary.move_home(entries.file(), here, 0);
        }
        let is_sure = !here.boot.is_empty() && !entries.file().inode.is_empty();
        let restarted = summary.earlier.iter().filter(|each| each.is_whole).map(|each| each.member);
        Ok(Testimony {
            memory,
            member: is_sure.then_some(summary.member),
            restarted: restarted.chain((!is_sure).then_some(summary.member)).collect(),
            needed_backup: summary.needed_backup,
        })
    }

    /// Notes in a head that the whole witness has been given.
    pub fn answer(&self, head: &mut Head) {
        let call = &mut head.state.call;
        call.heard.extend(self.member);
        call.restarted.extend(&self.restarted);
        call.needed_backup = call.needed_backup.max(self.needed_backup);
    }
}

impl<R: Records, W: World> Transaction<'_, R, W> {
    /// Changes the roll together with the list of the terms that have ended.
    pub(crate) fn edit_roll<T>(&mut self, edit: impl FnOnce(&mut Roll, &mut Ended) -> T) -> Attempt<T> {
        let before: Ended = self.setting_or_default(ENDED)?;
        let mut ended = before.clone();
        let value = edit(&mut self.head.state.roll, &mut ended);
        if ended != before {
            self.set_setting(ENDED, &ended)?;
        }
        Ok(value)
    }

    pub(super) fn recall_roll(&mut self, memory: &Memory) -> Attempt<()> {
        if !self.head.has_roll() {
            return Ok(());
        }
        self.edit_roll(|roll, ended| roll.absorb(ended, &memory.roll, &memory.ended))
    }

    /// Takes in what the store has lost of a memory, and says how many tokens and sets of rules that changed. Of its
    /// tokens, only those count that have changed since it went back: the others may have been revoked long ago.
    pub(crate) fn recall(&mut self, memory: &Memory) -> Attempt<u64> {
        self.recall_roll(memory)?;
        let mut changes = self.revoke_all(&memory.revoked)?;
        let since = self.head.state.call.since;
        changes +=
            self.take_later_tokens(memory.tokens.iter().filter(|token| token.may_have_changed_since(since)))?;
        let own = self.rules()?;
        if let Some(rules) = memory.rules.as_ref().filter(|rules| rules.version > own.version) {
            let [before, after] = [&own, rules].map(differences::of_rules);
            self.audit(&self.store.actor.clone(), "set-autocreate", None, &before, &after);
            self.set_setting(RULES, rules)?;
            changes += 1;
        }
        Ok(changes)
    }
}
