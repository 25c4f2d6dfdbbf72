//! What one plugin may draw.

use std::collections::HashMap;

use seqmark_core::{Block, Code, HeldBlock, Name, Pattern, Result};

use crate::Seqmark;
use crate::instance::Ids;

/// One plugin's access to the host's [`Seqmark`]. Keep it in the plugin's store data.
///
/// It holds no IDs, so a plugin that lives for one call leaves no gap.
pub struct Grant {
    seqmark: Seqmark,
    patterns: Vec<Pattern>,
    /// By key, so that a plugin's `current-value` is its own.
    last_issued: HashMap<String, i64>,
}

impl Seqmark {
    /// Access to the names that match any of `patterns`, in which `*` matches anything. Other
    /// names are `denied`, whether or not they exist.
    pub fn grant(&self, patterns: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Grant> {
        let patterns =
            patterns.into_iter().map(|pattern| Pattern::parse(pattern.as_ref())).collect::<Result<_>>()?;
        Ok(Grant { seqmark: self.clone(), patterns, last_issued: HashMap::new() })
    }
}

/// The calls of `seqmark:plugin/imports`, for a host on any runtime. Each refuses a name that is not granted.
impl Grant {
    /// The next ID.
    pub fn next_value(&mut self, name: &str) -> Result<i64> {
        Ok(self.draw(name, Ids::Value)?.block.first())
    }

    /// Exactly `count` IDs.
    pub fn next_block(&mut self, name: &str, count: u64) -> Result<Block> {
        Ok(self.draw(name, Ids::Block(count))?.block)
    }

    /// From 1 to `count` IDs.
    pub fn next_up_to(&mut self, name: &str, count: u64) -> Result<HeldBlock> {
        self.draw(name, Ids::UpTo(count))
    }

    /// The next number, or a ledger's number for a key.
    pub fn next_number(&self, name: &str, key: Option<&str>) -> Result<String> {
        self.admit(name)?;
        number(&self.seqmark, name, key)
    }

    /// The last ID that this plugin was given.
    pub fn current_value(&self, name: &str) -> Option<i64> {
        self.last_issued.get(Name::parse(name).ok()?.key()).copied()
    }

    /// Gives up the IDs that the host holds of a sequence.
    pub fn drop_block(&self, name: &str) {
        if self.admit(name).is_ok() {
            self.seqmark.drop_block(name);
        }
    }

    fn draw(&mut self, name: &str, draw: Ids) -> Result<HeldBlock> {
        let name = self.admit(name)?;
        let held = self.seqmark.draw(name.as_str(), draw)?;
        Ok(self.issued(&name, held))
    }

    fn admit(&self, name: &str) -> Result<Name> {
        let name = Name::parse(name)?;
        if self.patterns.iter().any(|pattern| pattern.matches(&name)) {
            return Ok(name);
        }
        Err(Code::Denied.error(format!("this plugin may not use {name}")))
    }

    fn issued(&mut self, name: &Name, held: HeldBlock) -> HeldBlock {
        self.last_issued.insert(name.key().into(), held.block.last());
        held
    }
}

fn number(seqmark: &Seqmark, name: &str, key: Option<&str>) -> Result<String> {
    key.map_or_else(|| seqmark.next_number(name), |key| seqmark.keyed_number(name, key))
}

/// The same calls, which wait for the store on another thread.
#[cfg(feature = "async")]
impl Grant {
    /// See [`Grant::next_value`].
    pub async fn next_value_async(&mut self, name: String) -> Result<i64> {
        Ok(self.draw_async(name, Ids::Value).await?.block.first())
    }

    /// See [`Grant::next_block`].
    pub async fn next_block_async(&mut self, name: String, count: u64) -> Result<Block> {
        Ok(self.draw_async(name, Ids::Block(count)).await?.block)
    }

    /// See [`Grant::next_up_to`].
    pub async fn next_up_to_async(&mut self, name: String, count: u64) -> Result<HeldBlock> {
        self.draw_async(name, Ids::UpTo(count)).await
    }

    /// See [`Grant::next_number`].
    pub async fn next_number_async(&mut self, name: String, key: Option<String>) -> Result<String> {
        self.admit(&name)?;
        if key.is_none()
            && let Some(number) = self.seqmark.try_draw(&name, crate::instance::OneNumber)?
        {
            return Ok(number);
        }
        let seqmark = self.seqmark.clone();
        blocking::unblock(move || number(&seqmark, &name, key.as_deref())).await
    }

    /// See [`Grant::drop_block`].
    pub async fn drop_block_async(&mut self, name: String) {
        if self.admit(&name).is_ok() {
            let seqmark = self.seqmark.clone();
            blocking::unblock(move || seqmark.drop_block(&name)).await;
        }
    }

    async fn draw_async(&mut self, text: String, draw: Ids) -> Result<HeldBlock> {
        let name = self.admit(&text)?;
        let held = match self.seqmark.try_draw(&text, draw)? {
            Some(held) => held,
            None => {
                let seqmark = self.seqmark.clone();
                blocking::unblock(move || seqmark.draw(&text, draw)).await?
            }
        };
        Ok(self.issued(&name, held))
    }
}
