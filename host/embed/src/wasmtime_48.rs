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

#[cfg(feature = "wasmtime-48-async")]
crate::plugin_imports!(async);
#[cfg(not(feature = "wasmtime-48-async"))]
crate::plugin_imports!();
