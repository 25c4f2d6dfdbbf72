//! Counters in a SQLite file, and what races their draws. `tools` has those on database servers.

use seqmark_tests::InMemory;
use std::sync::mpsc;

use seqmark_core::*;
use seqmark_drivers::{Database, GroupCommitter, Session, Task};
use seqmark_records::Work;
use seqmark_tests::{Sandbox, name};

fn counted(home: &Sandbox) -> rusqlite::Connection {
    let file = rusqlite::Connection::open(home.path("own.db")).unwrap();
    file.execute_batch(
        "CREATE TABLE t (v); INSERT INTO t VALUES (10); CREATE TABLE u (v); INSERT INTO u VALUES (10)",
    )
    .unwrap();
    home.run(&format!("create a {}", counter_in(home, "t"))).ok();
    file
}

fn counter_in(home: &Sandbox, table: &str) -> String {
    format!("--counter {} --holds next --table {table} --column v", home.path("own.db").display())
}

/// Reserves five IDs, does something before they are first committed, and tells what its caller gets.
struct Raced<F>(Name, Option<F>, Option<Result<Reservation>>, mpsc::Sender<Result<Reservation>>);

impl<F: FnOnce()> Work for Raced<F> {
    fn name(&self) -> &Name {
        &self.0
    }

    fn run(&mut self, session: &mut dyn Session) {
        self.2 = Some(session.reserve(&Request::exactly(self.0.clone(), Count::nearest(5)), "tests"));
        if let Some(meanwhile) = self.1.take() {
            meanwhile();
        }
    }
}

impl<F: FnOnce() + Send> Task for Raced<F> {
    fn finish(self: Box<Self>, committed: &Result<()>) {
        let Raced(_, _, reserved, sender) = *self;
        sender.send(committed.clone().and_then(|()| reserved.unwrap())).unwrap();
    }
}

fn raced(committer: &GroupCommitter, meanwhile: impl FnOnce() + Send + 'static) -> Result<i64> {
    let (sender, result) = mpsc::channel();
    committer.submit(Box::new(Raced(name("a"), Some(meanwhile), None, sender)));
    result.recv().unwrap().map(|reservation| reservation.block.first())
}

fn recorded(store: &Database, change: &Change) {
    store.store().transact(&[], |transaction| transaction.change(&name("a"), change)).unwrap();
}

#[test]
fn a_draw_that_any_change_overtakes_is_made_again() {
    let changes: [fn(&Database); 5] = [
        |store| {
            recorded(
                store,
                &Change::Alter {
                    options: Options { counter: Some(None), ..Options::default() },
                    version: None,
                },
            )
        },
        |store| recorded(store, &Change::Delete),
        |store| recorded(store, &Change::Advance(Target::To(12))),
        |store| drop(store.import(&[Import::counting_from(name("a"), Some(12))], 0, false).unwrap()),
        |store| drop(store.restore(&store.backup().unwrap(), Some(2)).unwrap()),
    ];
    for (case, change) in changes.into_iter().enumerate() {
        let home = Sandbox::default();
        counted(&home);
        let (store, committer) = (home.database(), GroupCommitter::start(home.database()).unwrap());
        // Its first block began at 10. It draws again, unless the sequence is gone.
        let first = raced(&committer, move || change(&store)).map_err(|error| error.code);
        assert!(
            if case == 1 { first == Err(Code::NotFound) } else { first.is_ok_and(|id| id > 10) || case == 0 },
            "case {case}: {first:?}"
        );
    }
}

#[test]
fn a_servers_callers_see_no_error_when_a_change_overtakes_their_draws() {
    let home = Sandbox::default();
    counted(&home);
    let (server, store) = (home.serve(""), home.database());
    std::thread::scope(|scope| {
        let callers = [("next", ""), ("reserve", r#"{"need": 1}"#)].map(|(route, body)| {
            let server = &server;
            scope.spawn(move || {
                (0..100)
                    .for_each(|_| drop(server.call(&format!("POST /v1/sequences/a/{route}"), body).json(200)))
            })
        });
        while !callers.iter().all(|caller| caller.is_finished()) {
            let options = Options { description: Some(fastrand::u64(..).to_string()), ..Options::default() };
            recorded(&store, &Change::Alter { options, version: None });
            std::thread::sleep(std::time::Duration::from_millis(20));
        }
    });
}

#[test]
fn the_stores_thread_outlives_a_panic() {
    let (plain, with_counter) = (Sandbox::default(), Sandbox::default());
    plain.run("create a --start 10").ok();
    counted(&with_counter);
    for home in [plain, with_counter] {
        let committer = GroupCommitter::start(home.database()).unwrap();
        assert!(raced(&committer, || panic!("planted")).unwrap_err().message.contains("panicked"));
        assert_eq!(raced(&committer, || ()), Ok(10));
    }
}

#[test]
fn a_counter_that_cannot_be_read_is_given_up_only_with_reuse_allowed() {
    let home = Sandbox::default();
    let file = counted(&home);
    home.run("alter a --cycle").fails(1, "cannot cycle");
    file.execute_batch("UPDATE t SET v = 500; ALTER TABLE t RENAME TO hidden").unwrap();
    for line in ["alter a --no-counter", "delete a", &format!("alter a {}", counter_in(&home, "u"))] {
        home.run(line).fails(1, "error (would-reissue)");
    }
    let moved = rusqlite::Connection::open(home.path("moved.db")).unwrap();
    moved.execute_batch("CREATE TABLE t (v); INSERT INTO t VALUES (10)").unwrap();
    let line = format!("alter a {}", counter_in(&home, "t").replace("own.db", "moved.db"));
    assert!(home.run(&line).err.contains("old counter could not be read"));
    moved.execute_batch("DROP TABLE t").unwrap();
    home.run("alter a --no-counter --allow-reuse").ok();
    assert_eq!(home.run("next a").ok(), "10");
}

#[test]
fn a_holder_that_has_had_more_than_both_the_cell_and_the_store_stops_everyone() {
    let home = Sandbox::default();
    counted(&home);
    let seen = Some(Position { generation: 0, tidemark: 500 });
    let refusal = home.database().reserve(&Request { seen, ..Request::exactly(name("a"), Count::ONE) });
    assert_eq!(refusal.unwrap_err().code, Code::StoreRewound);
    home.run("next a").fails(1, "through 500");
    home.run("advance a --past 500").ok();
    assert_eq!(home.run("next a").ok(), "501");
}

#[test]
fn a_counter_must_mean_the_same_to_every_server() {
    let (home, port) = (Sandbox::default(), seqmark_tests::free_port());
    counted(&home);
    for (place, cause) in [
        ("own.db".into(), "absolute path"),
        (format!("postgres://127.0.0.1:{port}/ids"), "needs a user and a database"),
        (format!("postgres://etl@127.0.0.1:{port}"), "needs a user and a database"),
    ] {
        let mut create =
            home.seqmark(&format!("create b --counter {place} --holds next --table u --column v"));
        seqmark_tests::Ran::of(create.envs([("PGUSER", "etl"), ("PGDATABASE", "ids")])).fails(1, cause);
    }
}

#[test]
fn a_sequence_that_gains_a_counter_gets_block_size_1_and_keeps_it() {
    let home = Sandbox::default();
    counted(&home);
    home.run("create b --block-size 50").ok();
    for options in [&counter_in(&home, "u"), "--no-counter"] {
        home.run(&format!("alter b {options}")).ok();
        let size = home.database().describe(&name("b")).unwrap().definition.block_size;
        assert_eq!(size, BlockSize::Fixed(Count::ONE), "{options}");
    }
}
