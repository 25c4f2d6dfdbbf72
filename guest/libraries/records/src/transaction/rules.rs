//! Reading and replacing the autocreate rules.

use super::Transaction;
use crate::differences::{self};
use crate::store::RULES;
use crate::{Records, World};
use seqmark_core::{ExtendedRules, Result, Rules};

impl<R: Records, W: World> Transaction<'_, R, W> {
    /// The autocreate rules.
    pub fn rules(&mut self) -> Result<Rules> {
        Ok(self.extended_rules()?.base)
    }

    pub(crate) fn extended_rules(&mut self) -> Result<ExtendedRules> {
        self.setting(RULES)
    }

    /// Replaces the autocreate rules. A pattern that stays keeps the settings that `Rules` has no field for.
    pub fn set_rules(&mut self, rules: &Rules, actor: &str) -> Result<Rules> {
        let mut whole = self.extended_rules()?;
        whole.base = rules.clone();
        Ok(self.set_extended_rules(&whole, actor)?.base)
    }

    pub(crate) fn set_extended_rules(&mut self, rules: &ExtendedRules, actor: &str) -> Result<ExtendedRules> {
        let old = self.extended_rules()?;
        let new = old.replace(rules)?;
        if new != old {
            self.set_setting(RULES, &new)?;
            self.audit(
                actor,
                "set-autocreate",
                None,
                &differences::of_rules(&old),
                &differences::of_rules(&new),
            );
        }
        // A folder has no store until something is written.
        self.must_commit |= self.head.identity.is_empty();
        Ok(new)
    }
}
