//! One running component.
//!
//! Its `store.reserve` never waits. It takes down the request and fails; the caller reserves with
//! the instance unlocked, and calls again with the block. So a sequence that is waiting on its
//! store holds up no other, and no executor's thread.

use std::path::Path;
use std::sync::LazyLock;
use std::time::SystemTime;

use seqmark_core::{Code, Count, Error, HeldBlock, Name, Position, Purpose, Request, Result, Shaped};
use seqmark_machine::Life;
use wasmtime::component::{Component, HasSelf, Linker};
use wasmtime::{Config, Engine, Store};

use crate::bindings::later::Later;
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
    supplied: Option<Shaped>,
    wanted: Option<Request>,
}

impl types::Host for Exchange {}

impl store::Host for Exchange {
    fn reserve(&mut self, request: store::Request) -> Result<store::Reservation, types::Error> {
        if let Some(shaped) = self.supplied.take() {
            let (block, layout) = (shaped.block.into(), shaped.layout_text());
            return Ok(store::Reservation {
                block,
                generation: shaped.generation,
                auto: shaped.auto,
                layout,
            });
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

/// What a call into the component gives. The outer error is a trap.
type Called<T> = wasmtime::Result<Result<T, types::Error>>;

/// An export to call.
pub(crate) trait Draw: Copy {
    type Issued;

    fn purpose(self) -> Purpose;

    fn call(self, running: &mut Running, name: &str) -> Called<Self::Issued>;
}

/// Those of `seqmark:ids/sequence`.
#[derive(Clone, Copy)]
pub(crate) enum Ids {
    /// Its block says nothing about the step.
    Value,
    Block(u64),
    UpTo(u64),
}

impl Draw for Ids {
    type Issued = HeldBlock;

    fn purpose(self) -> Purpose {
        if matches!(self, Ids::Value) { Purpose::Ids } else { Purpose::Block }
    }

    fn call(self, Running { store, allocator, .. }: &mut Running, name: &str) -> Called<HeldBlock> {
        let guest = allocator.seqmark_ids_sequence();
        let drawn = match self {
            Ids::Value => guest
                .call_next_value(store, name)?
                .map(|first| (types::Block { first, step: 1, count: 1 }, None)),
            Ids::Block(count) => guest.call_next_block(store, name, count)?.map(|block| (block, None)),
            Ids::UpTo(count) => {
                guest.call_next_up_to(store, name, count)?.map(|held| (held.block, held.expires_ms))
            }
        };
        Ok(drawn.and_then(|(block, expires_ms)| Ok(HeldBlock { block: block.try_into()?, expires_ms })))
    }
}

#[derive(Clone, Copy)]
pub(crate) struct OneNumber;

impl Draw for OneNumber {
    type Issued = String;

    fn purpose(self) -> Purpose {
        Purpose::Numbers
    }

    fn call(self, Running { store, later, .. }: &mut Running, name: &str) -> Called<String> {
        match later {
            Some(later) => later.seqmark_hosting_numbers().call_next_number(store, name, None),
            None => Ok(Err(types::Error::Invalid(
                "this component is of release 1.0.0, and has no numbers".into(),
            ))),
        }
    }
}

/// From one ID to this many, which need not be evenly spaced.
#[derive(Clone, Copy)]
pub(crate) struct Several(pub u32);

impl Draw for Several {
    type Issued = Vec<i64>;

    fn purpose(self) -> Purpose {
        Purpose::Ids
    }

    fn call(self, running: &mut Running, name: &str) -> Called<Vec<i64>> {
        // Only this call asks for a block.
        let mut ids = match Ids::Value.call(running, name)? {
            Ok(first) => vec![first.block.first()],
            Err(error) => return Ok(Err(error)),
        };
        if let Some(later) = running.later.as_ref().filter(|_| self.0 > 1) {
            let taken =
                later.seqmark_hosting_holder().call_take(&mut running.store, name, self.0 - 1, now_ms())?;
            ids.extend(
                taken.into_iter().filter(|taken| taken.expires_ms.is_none()).flat_map(|taken| taken.values),
            );
        }
        Ok(Ok(ids))
    }
}

/// How a draw ended, short of an error.
pub(crate) enum Drawn<T> {
    Issued(T),
    Needs(Request),
}

pub(crate) struct Running {
    store: Store<Exchange>,
    allocator: Allocator,
    later: Option<Later>,
}

impl Running {
    fn start(component: &AllocatorPre<Exchange>) -> wasmtime::Result<Running> {
        let mut store = Store::new(component.engine(), Exchange::default());
        let instance = component.instance_pre().instantiate(&mut store)?;
        Ok(Running {
            allocator: Allocator::new(&mut store, &instance)?,
            later: Later::new(&mut store, &instance).ok(),
            store,
        })
    }
}

pub(crate) struct Instance {
    component: AllocatorPre<Exchange>,
    /// Made on demand, and again after a trap. What the old one held is a gap.
    running: Option<Running>,
    /// That in which its blocks were reserved.
    life: Life,
}

impl Instance {
    pub fn new(path: Option<&Path>) -> Result<Instance> {
        let load = |path: &Path| {
            let compiled = std::fs::read(path).map_err(Into::into).and_then(|bytes| compile(&bytes));
            compiled.map_err(|error| {
                failure(&format!("cannot load {} as a Seqmark allocator", path.display()), &error)
            })
        };
        Ok(Instance {
            life: Life::now(),
            component: path.map_or_else(|| BUNDLED.clone(), load)?,
            running: None,
        })
    }

    fn call<T>(&mut self, call: impl FnOnce(&mut Running) -> wasmtime::Result<T>) -> Result<T> {
        let running = match &mut self.running {
            Some(running) => running,
            stopped => stopped.insert(
                Running::start(&self.component)
                    .map_err(|error| failure("cannot start the component", &error))?,
            ),
        };
        call(running).map_err(|error| {
            self.running = None;
            failure("the component trapped, and the IDs that it held are a gap; draw again", &error)
        })
    }

    /// Draws, giving the component `supplied` if it asks for a block. Blocks from another `life` are dropped first.
    pub fn draw<D: Draw>(
        &mut self,
        name: &str,
        draw: D,
        supplied: Option<Shaped>,
        life: Life,
    ) -> Result<Drawn<D::Issued>> {
        if std::mem::replace(&mut self.life, life) != life {
            self.running = None;
        }
        self.call(|running| {
            running.store.data_mut().supplied = supplied;
            Ok(match (draw.call(running, name)?, std::mem::take(running.store.data_mut()).wanted) {
                (Ok(issued), _) => Ok(Drawn::Issued(issued)),
                (Err(_), Some(request)) => Ok(Drawn::Needs(request)),
                (Err(error), None) => Err(error.into()),
            })
        })?
    }

    /// Whether the component knows the layouts that came after release 1.0.0.
    pub fn knows_shapes(&self) -> bool {
        self.running.as_ref().is_some_and(|running| running.later.is_some())
    }

    pub fn current_value(&mut self, name: &str) -> Option<i64> {
        // After a trap, the instance that takes over has issued nothing.
        self.call(|Running { store, allocator, .. }| {
            allocator.seqmark_ids_sequence().call_current_value(store, name)
        })
        .ok()?
    }

    pub fn drop_block(&mut self, name: &str) {
        // A trap drops the block too.
        let _ = self.call(|Running { store, allocator, .. }| {
            allocator.seqmark_ids_sequence().call_drop_block(store, name)
        });
    }
}
