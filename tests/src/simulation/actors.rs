//! Actors that take turns on one thread, in an order that the seed decides.

use std::cell::{Cell, RefCell};

use corosensei::stack::DefaultStack;
use corosensei::{Coroutine, CoroutineResult, Yielder};

const STACK_BYTES: usize = 1 << 20;

thread_local! {
    /// That of the actor which is running.
    static YIELDER: Cell<Option<*const Yielder<(), ()>>> = const { Cell::new(None) };
    /// Mapping a stack takes longer than most schedules do.
    static SPARE_STACKS: RefCell<Vec<DefaultStack>> = const { RefCell::new(Vec::new()) };
}

/// Lets another actor run. Outside any actor it does nothing.
pub fn switch() {
    if let Some(yielder) = YIELDER.take() {
        // SAFETY: it is set only while its own actor runs, and lives on that actor's stack until the actor ends.
        unsafe { &*yielder }.suspend(());
        YIELDER.set(Some(yielder));
    }
}

pub struct Actor(Coroutine<(), (), ()>);

impl Actor {
    pub fn new(work: impl FnOnce() + 'static) -> Actor {
        // A coroutine takes only a small closure.
        let work = Box::new(work);
        let stack = SPARE_STACKS
            .with_borrow_mut(Vec::pop)
            .unwrap_or_else(|| DefaultStack::new(STACK_BYTES).expect("a stack"));
        Actor(Coroutine::with_stack(stack, |yielder, ()| {
            YIELDER.set(Some(yielder));
            work();
            YIELDER.set(None);
        }))
    }

    /// Runs it until it next switches, and gives it back unless it has ended.
    pub fn step(mut self) -> Option<Actor> {
        if self.0.resume(()) == CoroutineResult::Yield(()) {
            return Some(self);
        }
        SPARE_STACKS.with_borrow_mut(|stacks| stacks.push(self.0.into_stack()));
        None
    }
}
