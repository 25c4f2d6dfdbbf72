//! One running component.
//!
//! It is drawn from through `holder`, which never waits for a store. So a sequence that is waiting for its
//! block holds up no other, and no executor's thread.

use std::path::Path;
use std::sync::LazyLock;
use std::time::SystemTime;

use seqmark_core::{Code, Count, Error, HeldBlock, Name, Position, Purpose, Request, Reservation, Result};
use seqmark_machine::Life;
use wasmtime::component::{Component, HasSelf, Linker};
use wasmtime::{Config, Engine, Store};

use crate::bindings::{Held, HeldPre, holder, store, types};
use crate::fork::Process;

/// Compiled once, however many stores the process opens.
static BUNDLED: LazyLock<Result<HeldPre<Imports>>> = LazyLock::new(|| {
    compile(include_bytes!("../seqmark.wasm"))
        .map_err(|error| failure("cannot load the bundled component", &error))
});

fn compile(bytes: &[u8]) -> wasmtime::Result<HeldPre<Imports>> {
    let engine = Engine::new(Config::new().parallel_compilation(!Process::is_child()))?;
    let mut linker = Linker::new(&engine);
    Held::add_to_linker::<_, HasSelf<_>>(&mut linker, |imports| imports)?;
    HeldPre::new(linker.instantiate_pre(&Component::from_binary(&engine, bytes)?)?)
}

fn failure(what: &str, error: &wasmtime::Error) -> Error {
    Code::Other.error(format!("{what}: {}", error.root_cause()))
}

/// The `store` import, which only `seqmark:ids/sequence` would draw from.
pub(crate) struct Imports;

impl types::Host for Imports {}

impl store::Host for Imports {
    fn reserve(&mut self, _: store::Request) -> Result<store::Reservation, types::Error> {
        Err(types::Error::Other("this host brings blocks only through `holder`".into()))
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

/// The running component's `holder`.
pub(crate) struct Holder<'a> {
    holder: &'a holder::Guest,
    store: &'a mut Store<Imports>,
}

/// Something to take from the component's memory.
pub(crate) trait Draw: Copy {
    type Issued;

    /// What a block would be for, how many IDs are wanted of it, and whether it must have them all.
    fn wants(self) -> (Purpose, u64, bool);

    /// `None` if a block is needed.
    fn take(self, from: Holder, name: &str, now_ms: u64) -> Called<Option<Self::Issued>>;
}

/// The draws of `seqmark:ids/sequence`.
#[derive(Clone, Copy)]
pub(crate) enum Ids {
    /// Its block says nothing about the step.
    Value,
    Block(u64),
    UpTo(u64),
}

impl Draw for Ids {
    type Issued = HeldBlock;

    fn wants(self) -> (Purpose, u64, bool) {
        match self {
            Ids::Value => (Purpose::Ids, 1, false),
            Ids::Block(count) => (Purpose::Block, count, true),
            Ids::UpTo(most) => (Purpose::Block, most, false),
        }
    }

    fn take(self, Holder { holder, store }: Holder, name: &str, now_ms: u64) -> Called<Option<HeldBlock>> {
        let (purpose, count, is_exact) = self.wants();
        let taken = if is_exact {
            let block = holder.call_take_block(store, name, count, now_ms)?;
            block.map(|block| block.map(|block| holder::TakenBlock { block, expires_ms: None }))
        } else {
            Ok(holder.call_take_up_to(store, name, count, purpose == Purpose::Block, now_ms)?)
        };
        let checked =
            |holder::TakenBlock { block, expires_ms }| Ok(HeldBlock { block: block.try_into()?, expires_ms });
        Ok(taken.and_then(|taken| taken.map(checked).transpose()))
    }
}

#[derive(Clone, Copy)]
pub(crate) struct OneNumber;

impl Draw for OneNumber {
    type Issued = String;

    fn wants(self) -> (Purpose, u64, bool) {
        (Purpose::Numbers, 1, false)
    }

    fn take(self, Holder { holder, store }: Holder, name: &str, now_ms: u64) -> Called<Option<String>> {
        Ok(holder.call_take_number(store, name, now_ms)?.map(|taken| taken.text))
    }
}

/// From one ID to this many, which need not be evenly spaced, and do not expire.
#[derive(Clone, Copy)]
pub(crate) struct Several(pub u32);

impl Draw for Several {
    type Issued = Vec<i64>;

    fn wants(self) -> (Purpose, u64, bool) {
        (Purpose::Ids, 1, false)
    }

    fn take(self, Holder { holder, store }: Holder, name: &str, now_ms: u64) -> Called<Option<Vec<i64>>> {
        Ok(holder.call_take(store, name, self.0, now_ms)?.map(|mut taken| {
            if taken.expires_ms.is_some() {
                taken.values.truncate(1);
            }
            Some(taken.values).filter(|ids| !ids.is_empty())
        }))
    }
}

struct Running {
    store: Store<Imports>,
    exports: Held,
}

impl Running {
    fn start(component: &HeldPre<Imports>) -> wasmtime::Result<Running> {
        let mut store = Store::new(component.engine(), Imports);
        Ok(Running { exports: component.instantiate(&mut store)?, store })
    }
}

pub(crate) struct Instance {
    component: HeldPre<Imports>,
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

    fn on_holder<T>(&mut self, call: impl FnOnce(Holder) -> Called<T>) -> Result<T> {
        Ok(self.call(|Running { store, exports }| {
            call(Holder { holder: exports.seqmark_hosting_holder(), store })
        })??)
    }

    /// Issues from memory, if it can. Blocks from another `life` are dropped first.
    pub fn take<D: Draw>(
        &mut self,
        name: &str,
        draw: D,
        life: Life,
        now_ms: u64,
    ) -> Result<Option<D::Issued>> {
        if std::mem::replace(&mut self.life, life) != life {
            self.running = None;
        }
        self.on_holder(|holder| draw.take(holder, name, now_ms))
    }

    /// What to ask the store for, and the same for [`supply`](Self::supply).
    pub fn ask(&mut self, name: &Name, draw: impl Draw) -> Result<(Request, holder::Wanted)> {
        let (purpose, count, is_exact) = draw.wants();
        let wanted = self.on_holder(|Holder { holder, store }| {
            holder.call_ask(store, name.as_str(), count, is_exact, now_ms())
        })?;
        let store::Request { need, want, seen, .. } = wanted.request;
        let seen = seen.map(|seen| Position { generation: seen.generation, tidemark: seen.tidemark });
        let (need, want) = (Count::new(need)?, want.map(Count::nearest));
        Ok((Request { name: name.clone(), purpose, need, want, seen }, wanted))
    }

    /// Gives it the store's reply, and says whether that was still wanted.
    pub fn supply(
        &mut self,
        wanted: &holder::Wanted,
        reservation: &Reservation,
        now_ms: u64,
    ) -> Result<bool> {
        let Reservation { block, generation, auto, ref shape } = *reservation;
        let reservation = store::Reservation { block: block.into(), generation, auto, layout: shape.text() };
        self.on_holder(|Holder { holder, store }| holder.call_supply(store, wanted, &reservation, now_ms))
    }

    pub fn current_value(&mut self, name: &str) -> Option<i64> {
        // After a trap, the instance that takes over has issued nothing.
        self.call(|Running { store, exports }| exports.seqmark_ids_sequence().call_current_value(store, name))
            .ok()?
    }

    pub fn drop_block(&mut self, name: &str) {
        // A trap drops the block too.
        let _ = self
            .call(|Running { store, exports }| exports.seqmark_ids_sequence().call_drop_block(store, name));
    }
}
