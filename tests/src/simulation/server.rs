//! A server: the lanes and the shared commit that ship, with actors for its threads.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use seqmark_core::{Ask, Count, Name, Result};
use seqmark_records::{
    Draw, Follower, GroupCommit, Lane, News, Refill, Session, Solo, Verdict, Waiter, Work,
};

use super::{NAMES, Site};
use crate::name;

/// A waiter is answered by the ID that it was at least to get, if it asked for a fresh block.
type Reply = Option<i64>;

pub struct Server {
    pub is_alive: Rc<Cell<bool>>,
    site: Rc<Site>,
    /// With the last ID of each.
    lanes: [RefCell<(Lane<Reply>, Option<i64>)>; NAMES.len()],
    queue: RefCell<Vec<(usize, Refill<Reply>)>>,
    /// Each is missing while an actor has it.
    group: Cell<Option<GroupCommit>>,
    follower: Cell<Option<Follower>>,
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
        self.refill.run(&self.name, copy, session, || self.server.site.now_ms());
    }

    fn used(&self) -> u64 {
        self.place as u64 % 2
    }
}

impl Task {
    fn finish(self, committed: &Result<()>) {
        let Task { server, place, refill, .. } = self;
        let (lane, last) = &mut *server.lanes[place].borrow_mut();
        for (floor, result) in lane.finish(refill, committed, server.site.now_ms()) {
            if server.is_alive.get() {
                server.site.answer(NAMES[place], result, floor, last);
            }
        }
        server.queue.borrow_mut().extend(lane.refill(|| server.site.now_ms()).map(|refill| (place, refill)));
    }

    fn run_solo(mut self, how: Solo) {
        self.server.site.clone().spawn(move || {
            let committed = self.server.site.store(&self.server.is_alive).draw_solo(
                &self.name.clone(),
                how.hold,
                &mut [&mut self],
            );
            self.finish(&committed);
        });
    }
}

impl Server {
    pub fn start(site: &Rc<Site>) -> Rc<Server> {
        Rc::new(Server {
            is_alive: Rc::new(Cell::new(true)),
            site: site.clone(),
            lanes: Default::default(),
            queue: RefCell::default(),
            group: Cell::new(Some(GroupCommit::default())),
            follower: Cell::new(Some(Follower::default())),
        })
    }

    /// A caller's request.
    pub fn draw(&self, place: usize, count: u64, is_fresh: bool) {
        let (lane, last) = &mut *self.lanes[place].borrow_mut();
        let mut draw = Draw::from(Ask::Exactly(Count::nearest(count)));
        draw.fresh = is_fresh;
        match lane.take(draw, || self.site.now_ms()) {
            Some(block) => self.site.answer(NAMES[place], Ok(block), None, last),
            None => lane.wait(Waiter::new(
                name(NAMES[place]),
                draw,
                "caller".into(),
                self.site.floor(NAMES[place]).filter(|_| is_fresh),
            )),
        }
        self.queue.borrow_mut().extend(lane.refill(|| self.site.now_ms()).map(|refill| (place, refill)));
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
            let verdicts = group.commit(
                &mut server.site.store(&server.is_alive),
                batch.iter_mut().map(|task| task as _).collect(),
            );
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

    /// What its background threads do.
    pub fn watch(self: &Rc<Self>) {
        let (Some(mut follower), server) = (self.follower.take(), self.clone()) else { return };
        self.site.spawn(move || {
            let mut store = server.site.store(&server.is_alive);
            let _ = follower.catch_up(&mut store, |news| {
                let News::Written(record, _) = news else { return };
                let place = NAMES.iter().position(|name| *name == record.name().key());
                place.inspect(|place| server.lanes[*place].borrow_mut().0.changed(record.version()));
            });
            let _ = store.settle(&follower.idle(server.site.now_ms())).and_then(|()| store.tend_job());
            server.follower.set(Some(follower));
        });
    }
}
