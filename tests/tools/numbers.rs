//! Numbers and scattered IDs in every host, and a ledger under faults.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

use seqmark_client::Settings;
use seqmark_core::{Admin, Fate, LedgerLine};
use seqmark_embed::Seqmark;
use seqmark_tests::*;

#[test]
fn every_host_gives_the_same_scattered_values() {
    let home = Sandbox::default();
    home.run("create s --kind scattered --block-size 1").ok();
    home.run("backup saved").ok();
    home.run("restore saved --margin 1 --as-copy --store twin.db").ok();
    home.run("next s").ok();
    let server = home.serve("--mysql-listen 127.0.0.1:0");
    let (url, token) =
        (format!("--env=SEQMARK_URL={}", server.url), format!("--env=SEQMARK_TOKEN={ADMIN_TOKEN}"));
    let mut wasmtime = home.command("wasmtime");
    wasmtime.args(["run", "-S", "http", &url, &token]).arg(in_repository("guest/dist/seqmark-http.wasm"));
    let python = "import seqmark; print(seqmark.open('seqmark.db').next('s'))";
    let ids = Seqmark::open(home.store()).unwrap();
    let mut door = mysql_login(server.mysql_port(), "admin", ADMIN_TOKEN).unwrap();
    let drawn = [
        server.next("s").to_string(),
        mysql::prelude::Queryable::query_first(&mut door, "SELECT NEXT VALUE FOR s").unwrap().unwrap(),
        ids.next_value("s").unwrap().to_string(),
        Ran::of(wasmtime.args(["next", "s"])).ok(),
        Ran::of(home.python().args(["-c", python])).ok(),
        Ran::of(home.node("once.js").arg(home.store()).arg("s")).ok(),
        ids.handle("s").unwrap().next_value().unwrap().to_string(),
    ];
    assert_eq!(drawn.join("\n"), home.run("next s -n 7 --store twin.db").ok());
}

#[test]
fn a_hundred_thousand_keys_get_one_number_each_and_leave_no_gap() {
    const KEYS: usize = 100_000;
    let (home, database) = (Sandbox::default(), Postgres::start(Sandbox::default(), &[]));
    let to_database = Relay::to(&database.addresses()[0]);
    let lose_some = |link: &Relay, seed| {
        let mut dice = fastrand::Rng::with_seed(seed);
        link.inject(move |_| {
            *[Fault::LoseRequest, Fault::LoseReply].get(dice.usize(..1_000)).unwrap_or(&Fault::None)
        });
    };
    // A server that cannot reach its store does not start.
    let serve = || {
        to_database.inject(|_| Fault::None);
        home.serve_new(&database.url_through(&to_database.address))
    };
    let mut servers = [serve(), serve()];
    servers[0].create(r#"{"name": "inv", "ledger": true, "format": "N{n}"}"#);
    let links = servers.each_ref().map(|server| Relay::to(server.address()));
    (0..).zip(&links).for_each(|(seed, link)| lose_some(link, seed));
    let (taken, is_over) = (AtomicUsize::new(0), AtomicBool::new(false));
    let call = |caller: usize| {
        let _stop = SetOnDrop(&is_over);
        let [first, second] = [caller, caller + 1].map(|place| &links[place % 2].address);
        let urls = format!("http://{first},http://{second}");
        let client = seqmark_client::connect(&urls, &Settings::with_token(ADMIN_TOKEN)).unwrap();
        let ask = |key: usize| {
            eventually("it is answered", || client.keyed_number(&name("inv"), &key.to_string()).ok())
        };
        let keys = std::iter::repeat_with(|| taken.fetch_add(1, SeqCst)).take_while(|key| *key < KEYS);
        // Some ask for a key that another caller is asking for just now.
        let twice = keys.flat_map(|key| [key].into_iter().chain((key % 20 == 1).then(|| key - 1)));
        twice.map(|key| (key, ask(key).text)).collect::<Vec<_>>()
    };
    let (answers, kills) = thread::scope(|scope| {
        let callers: Vec<_> = (0..48).map(|caller| scope.spawn(move || call(caller))).collect();
        let mut kills = 0;
        while !is_over.load(SeqCst) {
            thread::sleep(Duration::from_millis(20));
            if taken.load(SeqCst) > (kills + 1) * 5_000 {
                servers[kills % 2].process.signal("KILL");
                servers[kills % 2] = serve();
                lose_some(&to_database, kills as u64);
                links[kills % 2].retarget(servers[kills % 2].address());
                kills += 1;
            }
        }
        (callers.into_iter().flat_map(|caller| caller.join().unwrap()).collect::<Vec<_>>(), kills)
    });
    to_database.inject(|_| Fault::None);
    let (mut by_key, mut count) = (vec![String::new(); KEYS], 0);
    let mut check = |line: LedgerLine| {
        count += 1;
        assert_eq!((line.fate, &line.number), (Fate::Issued, &format!("N{count}")));
        by_key[line.key.unwrap().parse::<usize>().unwrap()] = line.number;
        Ok(())
    };
    servers[0].client().each_ledger_line(&name("inv"), &Default::default(), &mut check).unwrap();
    assert!(count == KEYS && kills > 10, "{count} numbers, {kills} kills");
    assert_eq!(answers.iter().find(|(key, number)| by_key[*key] != *number), None);
}
