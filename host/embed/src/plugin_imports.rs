//! The world `seqmark:plugin/imports`, for whichever release of wasmtime a host has.

/// Defines `add_to_linker` for the `wasmtime` that your crate depends on, which need not be the one that this
/// crate runs its own component under. With `async`, and that feature, it defines `add_to_linker_async` too.
///
/// ```
/// mod ids {
///     seqmark_embed::plugin_imports!();
/// }
///
/// let mut linker = wasmtime::component::Linker::new(&wasmtime::Engine::default());
/// ids::add_to_linker(&mut linker, |grant: &mut seqmark_embed::Grant| grant)?;
/// # Ok::<(), wasmtime::Error>(())
/// ```
#[macro_export]
macro_rules! plugin_imports {
    () => {
        $crate::plugin_imports!(@types);

        /// Adds IDs and numbers to a synchronous host. A draw that needs the store blocks.
        pub fn add_to_linker<T: 'static>(
            linker: &mut wasmtime::component::Linker<T>,
            grant: fn(&mut T) -> &mut $crate::Grant,
        ) -> wasmtime::Result<()> {
            let mut ids = linker.instance(wit::SEQUENCE)?;
            ids.func_wrap("next-value", move |mut store, (name,): (String,)| {
                wit::reply::<_, i64>(grant(store.data_mut()).next_value(&name))
            })?;
            ids.func_wrap("next-block", move |mut store, (name, count): (String, u64)| {
                wit::reply::<_, wit::Block>(grant(store.data_mut()).next_block(&name, count))
            })?;
            ids.func_wrap("next-up-to", move |mut store, (name, count): (String, u64)| {
                wit::reply::<_, wit::HeldBlock>(grant(store.data_mut()).next_up_to(&name, count))
            })?;
            ids.func_wrap("current-value", move |mut store, (name,): (String,)| {
                Ok((grant(store.data_mut()).current_value(&name),))
            })?;
            ids.func_wrap("drop-block", move |mut store, (name,): (String,)| {
                grant(store.data_mut()).drop_block(&name);
                Ok(())
            })?;
            let mut numbers = linker.instance(wit::NUMBERS)?;
            numbers.func_wrap("next-number", move |mut store, (name, key): (String, Option<String>)| {
                wit::reply::<_, String>(grant(store.data_mut()).next_number(&name, key.as_deref()))
            })
        }
    };
    (async) => {
        $crate::plugin_imports!();

        /// Adds IDs and numbers to an async host, on any executor. A draw that needs the store waits for it on
        /// another thread.
        pub fn add_to_linker_async<T: Send + 'static>(
            linker: &mut wasmtime::component::Linker<T>,
            grant: fn(&mut T) -> &mut $crate::Grant,
        ) -> wasmtime::Result<()> {
            let mut ids = linker.instance(wit::SEQUENCE)?;
            ids.func_wrap_async("next-value", move |mut store, (name,): (String,)| {
                Box::new(async move { wit::reply::<_, i64>(grant(store.data_mut()).next_value_async(name).await) })
            })?;
            ids.func_wrap_async("next-block", move |mut store, (name, count): (String, u64)| {
                Box::new(async move {
                    wit::reply::<_, wit::Block>(grant(store.data_mut()).next_block_async(name, count).await)
                })
            })?;
            ids.func_wrap_async("next-up-to", move |mut store, (name, count): (String, u64)| {
                Box::new(async move {
                    wit::reply::<_, wit::HeldBlock>(grant(store.data_mut()).next_up_to_async(name, count).await)
                })
            })?;
            ids.func_wrap("current-value", move |mut store, (name,): (String,)| {
                Ok((grant(store.data_mut()).current_value(&name),))
            })?;
            ids.func_wrap_async("drop-block", move |mut store, (name,): (String,)| {
                Box::new(async move {
                    grant(store.data_mut()).drop_block_async(name).await;
                    Ok(())
                })
            })?;
            let mut numbers = linker.instance(wit::NUMBERS)?;
            numbers.func_wrap_async("next-number", move |mut store, (name, key): (String, Option<String>)| {
                Box::new(async move {
                    wit::reply::<_, String>(grant(store.data_mut()).next_number_async(name, key).await)
                })
            })
        }
    };
    (@types) => {
        mod wit {
            use wasmtime::component::{ComponentType, Lower};

            pub const SEQUENCE: &str = "seqmark:ids/sequence@1.0.0";
            pub const NUMBERS: &str = "seqmark:hosting/numbers@1.1.0";

            #[derive(ComponentType, Lower)]
            #[component(record)]
            pub struct Block {
                first: i64,
                step: i64,
                count: u64,
            }

            #[derive(ComponentType, Lower)]
            #[component(record)]
            pub struct HeldBlock {
                block: Block,
                #[component(name = "expires-ms")]
                expires_ms: Option<u64>,
            }

            #[derive(ComponentType, Lower)]
            #[component(variant)]
            pub enum Error {
                #[component(name = "not-found")]
                NotFound(String),
                #[component(name = "already-exists")]
                AlreadyExists(String),
                #[component(name = "exhausted")]
                Exhausted(String),
                #[component(name = "would-reissue")]
                WouldReissue(String),
                #[component(name = "invalid")]
                Invalid(String),
                #[component(name = "denied")]
                Denied(String),
                #[component(name = "unavailable")]
                Unavailable(String),
                #[component(name = "store-rewound")]
                StoreRewound(String),
                #[component(name = "other")]
                Other(String),
            }

            impl From<$crate::HeldBlock> for HeldBlock {
                fn from(held: $crate::HeldBlock) -> Self {
                    HeldBlock { block: held.block.into(), expires_ms: held.expires_ms }
                }
            }

            $crate::wit_conversions!(self);

            pub fn reply<T: Into<U>, U>(result: $crate::Result<T>) -> wasmtime::Result<(Result<U, Error>,)> {
                Ok((result.map(Into::into).map_err(Into::into),))
            }
        }
    };
}
