//! Every way in at once, on shared sequences, while servers, holders and the database are killed.
//! `SEQMARK_SOAK_SECONDS` makes it longer.

mod promises;
mod ways;

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;
use std::time::{Duration, Instant};

use seqmark_core::{Admin, Change, Code, Options, Target};
use seqmark_store::{Database, IfMissing, now_ms};
use seqmark_tests::{DatabaseServer, Postgres, Sandbox, SetOnDrop, eventually, free_port, name};

use self::promises::Turn;
use self::ways::{Site, WAYS};

const SEQUENCES: [(&str, &str); 4] =
    [("auto", ""), ("one", "--block-size 1"), ("fixed", "--block-size 7"), ("time", "--kind time")];

/// Takes one way in over and over, on each sequence in turn.
fn take_turns(site: &Site, way: usize, record: &Mutex<Vec<Turn>>, done: &AtomicBool) {
    let mut rng = fastrand::Rng::with_seed(way as u64);
    for (sequence, _) in SEQUENCES.iter().cycle().skip(way).take_while(|_| !done.load(SeqCst)) {
        let (mut ids, began_ms) = (Vec::new(), now_ms());
        let failure =
            (WAYS[way].1)(site, sequence, &mut rng, &mut ids).err().map(|error| format!("{error:#}"));
        record.lock().unwrap().push(Turn {
            way: WAYS[way].0,
            sequence,
            began_ms,
            ended_ms: now_ms(),
            ids,
            failure,
        });
        thread::sleep(Duration::from_millis(rng.u64(..150)));
    }
}

/// Makes the changes that must not repeat an ID, and watches the tidemarks.
fn operate(store: &Database, done: &AtomicBool) {
    let mut tidemarks = [None; SEQUENCES.len()];
    let mut round = || {
        for ((sequence, _), known) in SEQUENCES.iter().zip(&mut tidemarks) {
            let now = store.describe(&name(sequence))?.tidemark;
            assert!(now >= std::mem::replace(known, now), "the tidemark of {sequence} went back");
        }
        store.change(&name("auto"), &Change::Advance(Target::To(tidemarks[0].unwrap_or(0) + 1_000)))?;
        let back_to_the_start = Options { start: Some(1), ..Options::default() };
        store.change(&name("one"), &Change::Alter { options: back_to_the_start, version: None })?;
        let definition = store.describe(&name("fixed"))?.definition;
        store.write(|transaction| {
            transaction.change(&name("fixed"), &Change::Delete, "soak")?;
            transaction.change(&name("fixed"), &Change::Create(definition.options()), "soak")
        })
    };
    while !done.load(SeqCst) {
        if let Err(error) = round() {
            assert_eq!(error.code, Code::Unavailable, "{error}");
        }
        thread::sleep(Duration::from_millis(700));
    }
}

fn soak(mut database: Option<&mut dyn DatabaseServer>) {
    let seconds = std::env::var("SEQMARK_SOAK_SECONDS").map_or(20, |text| text.parse().unwrap());
    let home = Sandbox::default();
    let location = database.as_ref().map_or(home.store().display().to_string(), |database| database.url());
    for (sequence, settings) in SEQUENCES {
        home.run(&format!("create {sequence} {settings} --store {location}")).ok();
    }
    let site = Site::prepare(home, location, [(); 2].map(|()| [free_port(), free_port()]));
    let store = Database::open(&site.store, IfMissing::Fail).unwrap();
    let mut servers = [0, 1].map(|place| site.serve(place));
    let (record, done, mut rng) =
        (Mutex::new(Vec::new()), AtomicBool::new(false), fastrand::Rng::with_seed(9));
    let mut kills = 0;
    thread::scope(|scope| {
        let (_stop, site, record, done) = (SetOnDrop(&done), &site, &record, &done);
        (0..WAYS.len()).for_each(|way| drop(scope.spawn(move || take_turns(site, way, record, done))));
        scope.spawn(|| operate(&store, done));
        let began = Instant::now();
        let unserved = || promises::first_unserved(&record.lock().unwrap());
        while began.elapsed().as_secs() < seconds || unserved().is_some() {
            assert!(began.elapsed().as_secs() < seconds + 240, "{:?} got no ID", unserved());
            thread::sleep(Duration::from_millis(rng.u64(300..2_500)));
            kills += 1;
            if let Some(database) = database.as_mut().filter(|_| kills % 5 == 0) {
                database.kill();
                database.revive();
            } else {
                let (place, server) = (kills % 2, &mut servers[kills % 2].process.0);
                server.kill().and_then(|()| server.wait()).unwrap();
                servers[place] = site.serve(place);
            }
        }
    });
    drop(servers);
    let record = record.into_inner().unwrap();
    promises::check(&record, |sequence| {
        eventually("the store answers", || store.describe(&name(sequence)).ok()).tidemark
    });
    let ids: usize = record.iter().map(|turn| turn.ids.len()).sum();
    println!("{ids} IDs in {} turns, with {kills} kills of a server or the database", record.len());
}

#[test]
fn on_sqlite() {
    soak(None);
}

#[test]
fn on_postgres() {
    soak(Some(&mut Postgres::start(Sandbox::default(), &[])));
}
