//! On a database server, sequences that have nothing to do with each other do not wait for each other.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread;

use seqmark_core::{Admin, Count, Request, Reserve};
use seqmark_drivers::IfMissing;
use seqmark_records::{Hold, Records};
use seqmark_tests::{
    DatabaseServer, Failover, Fault, Galera, MysqlServer, Postgres, Ran, Relay, Sandbox, Served,
    assert_rising_and_unique, conformance, eventually, name, released,
};

fn each_database(check: fn(&dyn DatabaseServer)) {
    check(&Postgres::start(Sandbox::default(), &[]));
    check(&MysqlServer::mariadb(Sandbox::default(), &[]));
}

#[test]
fn a_held_head_and_a_held_record_stop_no_other_draw() {
    each_database(|database| {
        let home = Sandbox::default();
        let server = home.serve_new(&database.url());
        for sequence in ["held", "free"] {
            server.create(&format!(r#"{{"name": "{sequence}", "block_size": 1}}"#));
            assert_eq!(server.next(sequence), 1);
        }
        let mut holder = seqmark_tests::open_afresh(database.url(), IfMissing::Fail).unwrap().store();
        holder.records().read(&["held"], Hold::Head).unwrap();
        thread::scope(|scope| {
            let waiting = scope.spawn(|| server.next("held"));
            assert_eq!([(); 20].map(|()| server.next("free"))[19], 21);
            assert_eq!(home.run(&format!("next free --store {}", database.url())).ok(), "22");
            assert!(!waiting.is_finished());
            holder.records().release();
            assert_eq!(waiting.join().unwrap(), 2);
        });
    });
}

#[test]
fn a_draw_from_a_record_that_is_remembered_is_one_round_trip() {
    each_database(|database| {
        let (home, link, trips) =
            (Sandbox::default(), Relay::to(&database.address()), Arc::new(AtomicUsize::new(0)));
        let server = home.serve_new(&database.url_through(&link.address));
        server.create(r#"{"name": "counted", "block_size": 1}"#);
        let counting = trips.clone();
        link.inject(move |piece| {
            let text = String::from_utf8_lossy(piece);
            counting.fetch_add(
                usize::from(text.contains("'counted'") || text.contains("636f756e746564")),
                SeqCst,
            );
            Fault::None
        });
        assert_eq!([(); 50].map(|()| server.next("counted"))[49], 50);
        // The first is read, and usage is saved every two seconds.
        assert!((51..75).contains(&trips.load(SeqCst)), "{trips:?}");
    });
}

#[test]
fn galeras_nodes_conform_together_and_refuse_a_native_counter() {
    let (cluster, turn, home) = (Galera::start(), AtomicUsize::new(0), Sandbox::default());
    let open = || {
        seqmark_tests::open_afresh(
            cluster.url_through(&cluster.addresses()[turn.fetch_add(1, SeqCst) % 3]),
            IfMissing::Create,
        )
        .unwrap()
    };
    conformance::check(open);
    conformance::check_backend(|| open().store());
    cluster.sql("CREATE SEQUENCE own NOCACHE");
    home.run(&format!("create n --counter {} --holds native --table own", cluster.url()))
        .fails(1, "on Galera");
}

/// Galera undoes the loser of a race at any moment, even between two statements.
#[test]
fn servers_that_race_on_galeras_nodes_repeat_nothing() {
    let (cluster, home) = (Galera::start(), Sandbox::default());
    let serve = |address: &String| home.serve_new(&cluster.url_through(address));
    let servers: Vec<_> = cluster.addresses().iter().map(serve).collect();
    servers[0].create(r#"{"name": "s", "block_size": 1}"#);
    assert_rising_and_unique(thread::scope(|scope| {
        let draw = |server: &Served| {
            let client = server.client();
            let next = || client.reserve(&Request::exactly(name("s"), Count::ONE)).ok();
            (0..1_000).map(|_| eventually("it draws", next).block.first()).collect()
        };
        let callers: Vec<_> = servers.iter().map(|server| scope.spawn(move || draw(server))).collect();
        callers.into_iter().map(|caller| caller.join().unwrap()).collect::<Vec<_>>()
    }));
}

#[test]
fn a_promoted_standby_is_noticed_at_once_unless_it_was_declared_synchronous() {
    for (is_synchronous, lowering, refuses) in
        [(false, "", true), (true, "", false), (false, released::LOWER_FORMAT, true)]
    {
        let (mut pair, home) = (Failover::start(is_synchronous), Sandbox::default());
        let url = pair.url();
        let run = |line: &str| home.run(&format!("{line} --store {url}"));
        run("create a").ok();
        pair.sql(lowering);
        home.lose_witness();
        if is_synchronous {
            run("replication synchronous").ok();
        }
        assert_eq!(run("next a").ok(), "1");
        let caught_up = "SELECT replay_lsn = pg_current_wal_lsn() FROM pg_stat_replication";
        eventually("the standby has it", || (pair.sql(caught_up) == "t").then_some(()));
        pair.promote();
        pair.add_standby();
        let drawn = run("next a");
        assert_eq!(
            (drawn.err.contains("has failed over"), drawn.out.trim()),
            (!is_synchronous, if refuses { "" } else { "2" })
        );
        run("recover --margin 10").ok();
        assert_eq!(run("next a").ok(), if refuses { "12" } else { "13" });
    }
}

#[test]
fn a_dump_that_is_loaded_and_another_server_are_noticed() {
    let (postgres, mariadb) =
        (Postgres::start(Sandbox::default(), &[]), MysqlServer::mariadb(Sandbox::default(), &[]));
    let reload = || drop(postgres.sql(&Ran::of(postgres.tool("pg_dump").arg("--clean")).ok()));
    let swap = || drop(mariadb.sql("SET GLOBAL server_id = 77"));
    for (url, change, cause) in
        [(postgres.url(), &reload as &dyn Fn(), "it is a copy"), (mariadb.url(), &swap, "has failed over")]
    {
        let home = Sandbox::default();
        let server = home.serve_new(&url);
        server.create(r#"{"name": "a", "block_size": 1}"#);
        assert_eq!(server.next("a"), 1);
        server.await_vouching();
        change();
        // A draw that the sign refuses may have used up an ID.
        assert!(server.next_once_healed("a") > 1);
        assert!(home.run(&format!("audit --action heal --store {url}")).ok().contains(cause));
        assert_eq!(server.client().describe(&name("a")).map(|sequence| sequence.name), Ok(name("a")));
    }
}
