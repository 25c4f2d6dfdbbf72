//! Gives `seqmark:ids/sequence` and `seqmark:hosting/numbers` to plugins that run under wasmtime 48.
//!
//! ```
//! use seqmark_embed::{Grant, Options, Seqmark, wasmtime_48};
//! use wasmtime::{Engine, Store, component::Linker};
//!
//! struct PluginState {
//!     ids: Grant,
//! }
//!
//! # let folder = tempfile::tempdir()?;
//! # let ids = Seqmark::open_or_create(folder.path().join("ids.db"))?;
//! let engine = Engine::default();
//! let mut linker = Linker::new(&engine);
//! wasmtime_48::add_to_linker(&mut linker, |state: &mut PluginState| &mut state.ids)?;
//! let store = Store::new(&engine, PluginState { ids: ids.grant(["shop.*"])? });
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use seqmark_core::HeldBlock;
use wasmtime::component::{HasSelf, Linker};

use crate::Grant;
use crate::bindings::types;
use crate::instance::Ids;

impl types::Host for Grant {}

/// Adds both interfaces to a synchronous host. A draw that needs the store blocks.
pub fn add_to_linker<T: 'static>(
    linker: &mut Linker<T>,
    grant: fn(&mut T) -> &mut Grant,
) -> wasmtime::Result<()> {
    waiting::Consumer::add_to_linker::<T, HasSelf<Grant>>(linker, grant)
}

/// Adds both interfaces to an async host, on any executor. A draw that needs the store
/// waits for it on another thread.
#[cfg(feature = "wasmtime-48-async")]
pub fn add_to_linker_async<T: Send + 'static>(
    linker: &mut Linker<T>,
    grant: fn(&mut T) -> &mut Grant,
) -> wasmtime::Result<()> {
    yielding::Consumer::add_to_linker::<T, HasSelf<Grant>>(linker, grant)
}

mod waiting {
    use self::seqmark::ids::sequence;
    use super::{Grant, HeldBlock, Ids, types};

    wasmtime::component::bindgen!({
        path: "wit",
        inline: "package seqmark:embed; world consumer { include seqmark:ids/consumer@1.0.0; include seqmark:hosting/number-consumer@1.1.0; }",
        world: "seqmark:embed/consumer",
        with: { "seqmark:ids/types": crate::bindings::types },
    });

    impl seqmark::hosting::numbers::Host for Grant {
        fn next_number(&mut self, name: String, key: Option<String>) -> Result<String, types::Error> {
            self.admit(&name)?;
            Ok(self.seqmark.number(&name, key.as_deref())?)
        }
    }

    fn draw(grant: &mut Grant, name: &str, draw: Ids) -> Result<HeldBlock, types::Error> {
        let name = grant.admit(name)?;
        let block = grant.seqmark.draw(name.as_str(), draw)?;
        Ok(grant.issued(&name, block))
    }

    impl sequence::Host for Grant {
        fn next_value(&mut self, name: String) -> Result<i64, types::Error> {
            Ok(draw(self, &name, Ids::Value)?.block.first())
        }

        fn next_block(&mut self, name: String, count: u64) -> Result<types::Block, types::Error> {
            Ok(draw(self, &name, Ids::Block(count))?.block.into())
        }

        fn next_up_to(&mut self, name: String, count: u64) -> Result<sequence::HeldBlock, types::Error> {
            let HeldBlock { block, expires_ms } = draw(self, &name, Ids::UpTo(count))?;
            Ok(sequence::HeldBlock { block: block.into(), expires_ms })
        }

        fn current_value(&mut self, name: String) -> Option<i64> {
            self.last_issued(&name)
        }

        fn drop_block(&mut self, name: String) {
            if self.admit(&name).is_ok() {
                self.seqmark.drop_block(&name);
            }
        }
    }
}

#[cfg(feature = "wasmtime-48-async")]
mod yielding {
    use self::seqmark::ids::sequence;
    use super::{Grant, HeldBlock, Ids, types};

    wasmtime::component::bindgen!({
        path: "wit",
        inline: "package seqmark:embed; world consumer { include seqmark:ids/consumer@1.0.0; include seqmark:hosting/number-consumer@1.1.0; }",
        world: "seqmark:embed/consumer",
        with: { "seqmark:ids/types": crate::bindings::types },
        imports: { default: async },
    });

    impl seqmark::hosting::numbers::Host for Grant {
        async fn next_number(&mut self, name: String, key: Option<String>) -> Result<String, types::Error> {
            self.admit(&name)?;
            if key.is_none()
                && let Some(number) = self.seqmark.try_draw(&name, crate::instance::OneNumber)?
            {
                return Ok(number);
            }
            let seqmark = self.seqmark.clone();
            Ok(blocking::unblock(move || seqmark.number(&name, key.as_deref())).await?)
        }
    }

    async fn draw(grant: &mut Grant, text: String, draw: Ids) -> Result<HeldBlock, types::Error> {
        let name = grant.admit(&text)?;
        let block = match grant.seqmark.try_draw(&text, draw)? {
            Some(block) => block,
            None => {
                let seqmark = grant.seqmark.clone();
                blocking::unblock(move || seqmark.draw(&text, draw)).await?
            }
        };
        Ok(grant.issued(&name, block))
    }

    impl sequence::Host for Grant {
        async fn next_value(&mut self, name: String) -> Result<i64, types::Error> {
            Ok(draw(self, name, Ids::Value).await?.block.first())
        }

        async fn next_block(&mut self, name: String, count: u64) -> Result<types::Block, types::Error> {
            Ok(draw(self, name, Ids::Block(count)).await?.block.into())
        }

        async fn next_up_to(
            &mut self,
            name: String,
            count: u64,
        ) -> Result<sequence::HeldBlock, types::Error> {
            let HeldBlock { block, expires_ms } = draw(self, name, Ids::UpTo(count)).await?;
            Ok(sequence::HeldBlock { block: block.into(), expires_ms })
        }

        async fn current_value(&mut self, name: String) -> Option<i64> {
            self.last_issued(&name)
        }

        async fn drop_block(&mut self, name: String) {
            if self.admit(&name).is_ok() {
                let seqmark = self.seqmark.clone();
                blocking::unblock(move || seqmark.drop_block(&name)).await;
            }
        }
    }
}
