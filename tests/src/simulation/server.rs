//! A server: the lanes and the shared commit that ship, with actors for its threads.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use seqmark_core::{Ask, Count, Name, Purpose, Result};
use seqmark_records::{
    Draw, Follower, GroupCommit, Issued, Keeper, KeyedCall, Lane, News, Refill, Session, Solo, Taker,
    Verdict, Waiter, Work, World,
};

use super::memory::Process;
use super::witnesses::Host;
use super::{NAMES, NUMBERED, Site, Store};
use crate::name;

/// A waiter is answered by the ID that it was at least to get, if it asked for a fresh block.
type Reply = Option<i64>;

pub struct Server {
    pub process: Process,
    site: Rc<Site>,
    /// With the last ID of each.
    lanes: [RefCell<(Lane<Reply>, Option<i64>)>; NAMES.len()],
    queue: RefCell<Vec<(usize, Refill<Reply>)>>,
    /// Each is missing while an actor has it.
    group: Cell<Option<GroupCommit>>,
    follower: Cell<Option<Follower>>,
    keeper: Cell<Option<Keeper>>,
    taker: Cell<Option<Taker>>,
}

struct Task {
    server: Rc<Server>,
    place: usize,
    name: Name,
    refill: Refill<Reply>,
}

impl Work for Task {
    fn name(&self) -> &Name {
        &self.name
    }

    fn run(&mut self, session: &mut dyn Session) {
        let record = session.record(&self.name).ok().flatten();
        let copy = self.refill.begin(&mut self.server.lanes[self.place].borrow_mut().0, record, |_| true);
        self.refill.run(&self.name, copy, session, || self.server.now_ms());
    }

    fn used(&self) -> u64 {
        self.place as u64 % 2
    }
}

impl Task {
    fn finish(self, committed: &Result<()>) {
        let Task { server, place, refill, .. } = self;
        let (lane, last) = &mut *server.lanes[place].borrow_mut();
        for (floor, result) in lane.finish(refill, committed, server.now_ms()) {
            if server.process.lives() {
                server.answer(place, result, floor, last);
            }
        }
        server.queue.borrow_mut().extend(lane.refill(|| server.now_ms()).map(|refill| (place, refill)));
    }

    fn run_solo(mut self, how: Solo) {
        self.server.site.clone().spawn(move || {
            let committed = self.server.store().draw_solo(&self.name.clone(), how.hold, &mut [&mut self]);
            self.finish(&committed);
        });
    }
}

impl Server {
    pub fn start(site: &Rc<Site>, host: &Rc<Host>) -> Rc<Server> {
        Rc::new(Server {
            process: Process::start(&site.machine, host, &Rc::new(Cell::new(true))),
            site: site.clone(),
            lanes: Default::default(),
            queue: RefCell::default(),
            group: Cell::new(Some(GroupCommit::default())),
            follower: Cell::new(Some(Follower::default())),
            keeper: Cell::new(Some(Keeper::default())),
            taker: Cell::new(Some(Taker::default())),
        })
    }

    fn now_ms(&self) -> u64 {
        self.process.now_ms()
    }

    fn store(&self) -> Store {
        self.process.store()
    }

    fn answer(&self, place: usize, result: Result<Issued>, floor: Reply, last: &mut Option<i64>) {
        match result {
            Ok(Issued { number: Some(number), .. }) => {
                self.site.judge.borrow_mut().issue_number(NAMES[place], number.text, None);
            }
            result => self.site.answer(NAMES[place], result.map(|issued| issued.block), floor, last),
        }
    }

    /// Callers' keys, in one commit.
    pub fn record(self: &Rc<Self>, keys: Vec<String>) {
        let server = self.clone();
        self.site.spawn(move || {
            let calls: Vec<_> = keys
                .iter()
                .map(|key| KeyedCall {
                    key,
                    date: super::numbering::date_of(key, server.site.machine.now_ms.get()),
                    actor: "caller",
                })
                .collect();
            let numbers = server.store().issue_all(&name("ledger"), &calls);
            let judge = &mut *server.site.judge.borrow_mut();
            for (key, number) in keys.iter().zip(numbers.unwrap_or_else(|error| vec![Err(error)])) {
                match number {
                    Ok(entry) => judge.issue_number("ledger", entry.number.text, Some(key)),
                    Err(error) => judge.refusal("ledger", &error),
                }
            }
        });
    }

    /// A caller's request.
    pub fn draw(&self, place: usize, count: u64, is_fresh: bool) {
        let (lane, last) = &mut *self.lanes[place].borrow_mut();
        let mut draw = match NUMBERED.contains(&NAMES[place]) {
            true => Draw::one(Purpose::Numbers),
            false => Ask::Exactly(Count::nearest(count)).into(),
        };
        draw.fresh = is_fresh;
        match lane.take(draw, || self.now_ms()) {
            Some(issued) => self.answer(place, Ok(issued), None, last),
            None => lane.wait(Waiter {
                name: name(NAMES[place]),
                draw,
                actor: "caller".into(),
                reply: self.site.floor(NAMES[place]).filter(|_| is_fresh),
            }),
        }
        self.queue.borrow_mut().extend(lane.refill(|| self.now_ms()).map(|refill| (place, refill)));
    }

    /// Starts a shared commit, if there is work and none is under way.
    pub fn commit(self: &Rc<Self>) {
        let Some(mut group) = (!self.queue.borrow().is_empty()).then(|| self.group.take()).flatten() else {
            return;
        };
        let server = self.clone();
        self.site.spawn(move || {
            let mut batch = Vec::new();
            for (place, refill) in server.queue.take() {
                let task = Task { server: server.clone(), place, name: name(NAMES[place]), refill };
                match group.route(&task.name, || true) {
                    Some(how) => task.run_solo(how),
                    None => batch.push(task),
                }
            }
            let verdicts =
                group.commit(&mut server.store(), batch.iter_mut().map(|task| task as _).collect());
            for (task, verdict) in batch.into_iter().zip(verdicts) {
                match verdict {
                    Verdict::Done(committed) => task.finish(&committed),
                    Verdict::Solo(how) => task.run_solo(how),
                    _ => server.queue.borrow_mut().push((task.place, task.refill)),
                }
            }
            server.group.set(Some(group));
        });
    }

    /// What its thread does that vouches and heals. With `leaves`, the server then stops.
    pub fn tend_roll(self: &Rc<Self>, leaves: bool) {
        let (Some(mut keeper), server) = (self.keeper.take(), self.clone()) else { return };
        self.site.spawn(move || {
            if leaves {
                let _ = keeper.leave(&mut server.store());
                return server.process.is_alive.set(false);
            }
            let is_healed = keeper.tend(&mut server.store()).is_ok_and(|healed| healed.is_some());
            server.site.judge.borrow_mut().healings += u64::from(is_healed);
            server.keeper.set(Some(keeper));
        });
    }

    pub fn take_over(self: &Rc<Self>) {
        let (Some(mut taker), server) = (self.taker.take(), self.clone()) else { return };
        self.site.spawn(move || {
            let _ = taker.tend(&mut server.store());
            server.taker.set(Some(taker));
        });
    }

    /// What its other background threads do.
    pub fn watch(self: &Rc<Self>) {
        let (Some(mut follower), server) = (self.follower.take(), self.clone()) else { return };
        self.site.spawn(move || {
            let mut store = server.store();
            let _ = follower.catch_up(&mut store, |news| {
                let News::Written(record, _) = news else { return };
                let place = NAMES.iter().position(|name| *name == record.name().key());
                place.inspect(|place| server.lanes[*place].borrow_mut().0.changed(record.version()));
            });
            let _ = store.settle(&follower.idle(server.now_ms())).and_then(|()| store.tend_job());
            server.follower.set(Some(follower));
        });
    }
}
