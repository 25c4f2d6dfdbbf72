//! One running component.
//!
//! Its `store.reserve` never waits. It takes down the request and fails; the caller reserves with
//! the instance unlocked, and calls again with the block. So a sequence that is waiting on its
//! store holds up no other, and no executor's thread.

use std::path::Path;
use std::sync::LazyLock;
use std::time::SystemTime;

use seqmark_core::{Code, Count, Error, HeldBlock, Name, Position, Request, Reservation, Result};
use wasmtime::component::{Component, HasSelf, Linker};
use wasmtime::{Config, Engine, Store};

use crate::bindings::exports::seqmark::ids::sequence::Guest;
use crate::bindings::{Allocator, AllocatorPre, store, types};
use crate::fork::Process;

/// Compiled once, however many stores the process opens.
static BUNDLED: LazyLock<Result<AllocatorPre<Exchange>>> = LazyLock::new(|| {
    compile(include_bytes!("../seqmark.wasm"))
        .map_err(|error| failure("cannot load the bundled component", &error))
});

fn compile(bytes: &[u8]) -> wasmtime::Result<AllocatorPre<Exchange>> {
    let engine = Engine::new(Config::new().parallel_compilation(!Process::is_child()))?;
    let mut linker = Linker::new(&engine);
    Allocator::add_to_linker::<_, HasSelf<_>>(&mut linker, |exchange| exchange)?;
    AllocatorPre::new(linker.instantiate_pre(&Component::from_binary(&engine, bytes)?)?)
}

fn failure(what: &str, error: &wasmtime::Error) -> Error {
    Code::Other.error(format!("{what}: {}", error.root_cause()))
}

/// What passes through the `store` import during one call.
#[derive(Default)]
struct Exchange {
    supplied: Option<Reservation>,
    wanted: Option<Request>,
}

impl types::Host for Exchange {}

impl store::Host for Exchange {
    fn reserve(&mut self, request: store::Request) -> Result<store::Reservation, types::Error> {
        if let Some(Reservation { block, generation, auto, layout }) = self.supplied.take() {
            let layout = layout.map(|layout| layout.to_string());
            return Ok(store::Reservation { block: block.into(), generation, auto, layout });
        }
        self.wanted = Some(Request {
            name: Name::parse(&request.name)?,
            need: Count::new(request.need)?,
            want: request.want.map(Count::nearest),
            seen: request.seen.map(|seen| Position { generation: seen.generation, tidemark: seen.tidemark }),
        });
        Err(types::Error::Unavailable(String::new()))
    }

    fn now_ms(&mut self) -> u64 {
        now_ms()
    }
}

pub(crate) fn now_ms() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_millis().try_into().unwrap_or(u64::MAX))
}

/// Which export to call.
#[derive(Clone, Copy)]
pub(crate) enum Draw {
    /// Its block says nothing about the step.
    Value,
    Block(u64),
    UpTo(u64),
}

/// How a draw ended, short of an error.
pub(crate) enum Drawn {
    Issued(HeldBlock),
    Needs(Request),
}

pub(crate) struct Instance {
    component: AllocatorPre<Exchange>,
    /// Made on demand, and again after a trap. What the old one held is a gap.
    running: Option<(Store<Exchange>, Allocator)>,
}

impl Instance {
    pub fn new(path: Option<&Path>) -> Result<Instance> {
        let load = |path: &Path| {
            let compiled = std::fs::read(path).map_err(Into::into).and_then(|bytes| compile(&bytes));
            compiled.map_err(|error| {
                failure(&format!("cannot load {} as a Seqmark allocator", path.display()), &error)
            })
        };
        Ok(Instance { component: path.map_or_else(|| BUNDLED.clone(), load)?, running: None })
    }

    fn call<T>(
        &mut self,
        call: impl FnOnce(&Guest, &mut Store<Exchange>) -> wasmtime::Result<T>,
    ) -> Result<T> {
        let (store, allocator) = match &mut self.running {
            Some(running) => running,
            stopped => {
                let mut store = Store::new(self.component.engine(), Exchange::default());
                let allocator = self
                    .component
                    .instantiate(&mut store)
                    .map_err(|error| failure("cannot start the component", &error))?;
                stopped.insert((store, allocator))
            }
        };
        call(allocator.seqmark_ids_sequence(), store).map_err(|error| {
            self.running = None;
            failure("the component trapped, and the IDs that it held are a gap; draw again", &error)
        })
    }

    /// Draws, giving the component `supplied` if it asks for a block.
    pub fn draw(&mut self, name: &str, draw: Draw, supplied: Option<Reservation>) -> Result<Drawn> {
        self.call(|guest, store| {
            store.data_mut().supplied = supplied;
            let result = match draw {
                Draw::Value => guest
                    .call_next_value(&mut *store, name)?
                    .map(|first| (types::Block { first, step: 1, count: 1 }, None)),
                Draw::Block(count) => {
                    guest.call_next_block(&mut *store, name, count)?.map(|block| (block, None))
                }
                Draw::UpTo(count) => {
                    guest.call_next_up_to(&mut *store, name, count)?.map(|held| (held.block, held.expires_ms))
                }
            };
            Ok(match (result, std::mem::take(store.data_mut()).wanted) {
                (Ok((block, expires_ms)), _) => {
                    block.try_into().map(|block| Drawn::Issued(HeldBlock { block, expires_ms }))
                }
                (Err(_), Some(request)) => Ok(Drawn::Needs(request)),
                (Err(error), None) => Err(error.into()),
            })
        })?
    }

    pub fn current_value(&mut self, name: &str) -> Option<i64> {
        // After a trap, the instance that takes over has issued nothing.
        self.call(|guest, store| guest.call_current_value(store, name)).ok()?
    }

    pub fn drop_block(&mut self, name: &str) {
        // A trap drops the block too.
        let _ = self.call(|guest, store| guest.call_drop_block(store, name));
    }
}
