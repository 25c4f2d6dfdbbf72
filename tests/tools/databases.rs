//! PostgreSQL, MariaDB and MySQL as stores.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

use seqmark_core::*;
use seqmark_drivers::IfMissing;
use seqmark_tests::*;

/// Makes a test on each database of functions that take one. MySQL has no native sequences.
macro_rules! on_each_database {
    (with_sequences: $test:ident $(, $more:item)?) => {
        mod $test {
            use seqmark_tests::{MysqlServer, Postgres, Sandbox};

            #[test]
            fn postgres() {
                super::$test(&mut Postgres::start(Sandbox::default(), &[]));
            }

            #[test]
            fn mariadb() {
                super::$test(&mut MysqlServer::mariadb(Sandbox::default(), &[]));
            }

            $($more)?
        }
    };
    ($($test:ident),+ $(,)?) => {$(
        on_each_database!(
            with_sequences: $test,
            #[test]
            #[cfg_attr(not(feature = "mysql"), ignore = "MySQL is not installed")]
            fn mysql() {
                super::$test(&mut crate::mysql(Sandbox::default(), &[]));
            }
        );
    )+};
}
pub(crate) use on_each_database;

on_each_database!(
    it_conforms_and_notices_damage,
    a_store_is_made_once_however_its_makers_are_timed,
    each_released_store_opens_whole_and_a_newer_one_is_refused,
    a_server_waits_for_its_database,
    three_servers_repeat_nothing_whatever_is_killed
);

fn it_conforms_and_notices_damage(database: &mut dyn DatabaseServer) {
    let (home, url) = (Sandbox::default(), database.url());
    let run = |line: &str| home.run(&format!("{line} --store {url}"));
    run("list").fails(1, "there is no store");
    let open = || seqmark_tests::open_afresh(&url, IfMissing::Create).unwrap();
    conformance::check(open);
    assert_eq!(open().warnings(), [""; 0]);

    let wrong = home.run(&format!("list --store {}", url.replace("s3cret", "hunter2")));
    assert!(
        wrong.status == Some(1) && wrong.err.contains("error (other)") && !wrong.err.contains("hunter2"),
        "{wrong:?}"
    );
    // A write that fails stops the commit that is sent with it.
    database.sql("ALTER TABLE seqmark_audit ADD CONSTRAINT no_more CHECK (name_key <> 'late')");
    run("create late").fails(1, "no_more");
    run("show late").fails(1, "not-found");
    run("backup saved").ok();
    database.sql("DELETE FROM seqmark_sequences");
    run("next foo --create").fails(1, "damaged");
    database.sql("DROP TABLE seqmark_store");
    run("next foo --create").fails(1, "damaged");
    database
        .sql("DROP TABLE seqmark_settings, seqmark_sequences, seqmark_names, seqmark_usage, seqmark_audit");
    run("restore saved --margin 100").fails(1, "would leave \"short\" with no IDs");
    run("recover --margin 100 --allow-exhaustion").ok();
    assert_eq!(run("next foo").ok(), "103");
}

fn a_store_is_made_once_however_its_makers_are_timed(database: &mut dyn DatabaseServer) {
    let url = database.url();
    let open = || seqmark_tests::open_afresh(&url, IfMissing::Create).unwrap();
    for apart_ms in [0, 2, 5, 10, 20, 40] {
        let race = |place: u64| {
            thread::sleep(Duration::from_millis(place * apart_ms));
            open().is_new()
        };
        let made = thread::scope(|scope| {
            [0, 1, 2, 3, 4].map(|place| scope.spawn(move || race(place))).map(|racer| racer.join().unwrap())
        });
        assert_eq!(made.iter().filter(|is_new| **is_new).count(), 1);
        database.sql("DROP TABLE seqmark_store, seqmark_settings, seqmark_sequences, seqmark_names, seqmark_usage, seqmark_audit");
    }
    // What a maker leaves that is killed just before its end.
    open();
    database.sql("CREATE TABLE seqmark_unfinished (id INT PRIMARY KEY)");
    assert!(open().is_new());
}

fn each_released_store_opens_whole_and_a_newer_one_is_refused(database: &mut dyn DatabaseServer) {
    for dump in released::each(&format!("{}.sql", database.scheme())) {
        database.sql(&std::fs::read_to_string(&dump).unwrap());
        released::check_database(
            &seqmark_tests::open_afresh(database.url(), IfMissing::Fail).unwrap(),
            &dump,
        );
        database.sql("UPDATE seqmark_store SET format = 99; DROP TABLE seqmark_settings, seqmark_sequences, seqmark_names, seqmark_usage, seqmark_audit");
        Sandbox::default()
            .run(&format!("create a --store {}", database.url()))
            .fails(1, "from a newer Seqmark");
        database.sql("DROP TABLE seqmark_store");
    }
}

fn a_server_waits_for_its_database(database: &mut dyn DatabaseServer) {
    let (home, address) = (Sandbox::default(), format!("127.0.0.1:{}", free_port()));
    home.run(&format!("init --store {}", database.url())).ok();
    database.kill();
    let mut serve = home.seqmark(&format!("serve --listen {address} --store {}", database.url()));
    let _server = Running::start(
        serve
            .env("SEQMARK_ADMIN_TOKEN", ADMIN_TOKEN)
            .stderr(std::fs::File::create(home.path("log")).unwrap()),
    );
    let next = || {
        Ran::of(
            home.seqmark(&format!("next a --create --store http://{address}"))
                .env("SEQMARK_TOKEN", ADMIN_TOKEN),
        )
    };
    eventually("it answers", || {
        next()
            .err
            .contains("error (unavailable)")
            .then(next)
            .filter(|ran| ran.err.contains("waiting for its store"))
    });
    let mut health = home.command("curl");
    assert_eq!(Ran::of(health.args(["-sf", &format!("http://{address}/healthz")])).ok(), "ok");
    database.revive();
    assert_eq!(eventually("it issues", || Some(next()).filter(|ran| ran.status == Some(0))).ok(), "1");
    assert!(!home.read("log").contains("s3cret"));
}

fn three_servers_repeat_nothing_whatever_is_killed(database: &mut dyn DatabaseServer) {
    const NAMES: [&str; 3] = ["auto", "one", "row"];
    let (home, relay) = (Sandbox::default(), Relay::to(&database.address()));
    // The relay looks for commits.
    let url = database.url_through(&relay.address) + "?sslmode=disable";
    database.sql("CREATE TABLE mine (value BIGINT)");
    for line in [
        "create auto".into(),
        "create one --block-size 1".into(),
        format!("create row --counter {url} --holds next --table mine --column value"),
    ] {
        home.run(&format!("{line} --store {url}")).ok();
    }
    let arguments = [(); 3].map(|()| format!("--listen 127.0.0.1:{} --store {url}", free_port()));
    let mut servers = arguments.each_ref().map(|arguments| home.serve(arguments));
    let mut urls = servers.each_ref().map(|server| server.url.clone());
    let (done, draws) = (AtomicBool::new(false), [(); 9].map(|()| AtomicUsize::new(0)));
    let drawn: Vec<Vec<i64>> = thread::scope(|scope| {
        let _stop = SetOnDrop(&done);
        let clients: Vec<_> = draws
            .iter()
            .enumerate()
            .map(|(place, count)| {
                urls.rotate_left(1);
                let client = seqmark_client::connect(
                    &urls.join(","),
                    &seqmark_client::Settings::with_token(ADMIN_TOKEN),
                )
                .unwrap()
                .with_rounds(60);
                let (done, sequence) = (&done, NAMES[place / 3]);
                scope.spawn(move || {
                    let draw = |_| {
                        thread::sleep(std::time::Duration::from_millis(2));
                        (!done.load(SeqCst))
                            .then(|| client.next_value(&name(sequence)).expect("it fails over"))
                            .inspect(|_| _ = count.fetch_add(1, SeqCst))
                    };
                    (0..1_000_000).map_while(draw).collect()
                })
            })
            .collect();
        let all_carry_on = || {
            let before = draws.each_ref().map(|count| count.load(SeqCst));
            eventually("every client draws", || {
                assert!(clients.iter().all(|client| !client.is_finished()), "a client gave up");
                draws.iter().zip(before).all(|(count, before)| count.load(SeqCst) > before + 10).then_some(())
            });
        };
        let cuts = std::sync::Arc::new(AtomicUsize::new(0));
        let (mut rng, counted) = (fastrand::Rng::with_seed(5), cuts.clone());
        relay.inject(move |piece| {
            let is_cut = piece.windows(6).any(|word| word == b"COMMIT") && rng.u8(..12) == 0;
            counted.fetch_add(is_cut.into(), SeqCst);
            [Fault::None, if rng.bool() { Fault::LoseReply } else { Fault::LoseRequest }][usize::from(is_cut)]
        });
        eventually("commits are cut", || (cuts.load(SeqCst) >= 40).then_some(()));
        relay.inject(|_| Fault::None);
        for round in 0..3 {
            all_carry_on();
            servers[round].process.0.kill().unwrap();
            all_carry_on();
            servers[round] = home.serve(&arguments[round]);
            database.kill();
            database.revive();
        }
        all_carry_on();
        done.store(true, SeqCst);
        clients.into_iter().map(|client| client.join().unwrap()).collect()
    });
    for clients in drawn.chunks(3) {
        assert_rising_and_unique(clients.to_vec());
    }
}

/// `start` gets a home with `cert.pem` and `key.pem`, and starts a database that loses commits.
fn check_tls_and_warning<D: DatabaseServer>(risk: &str, start: impl FnOnce(Sandbox) -> D) {
    let (home, theirs) = (Sandbox::default(), Sandbox::default());
    home.certificate();
    for file in ["cert.pem", "key.pem"] {
        theirs.write(file, home.read(file));
    }
    let database = start(theirs);
    home.run(&format!("create a --store {}?sslmode=verify-full", database.url())).fails(1, "UnknownIssuer");
    let server = home.serve_new(&format!("{}?sslmode=verify-full&sslrootcert=cert.pem", database.url()));
    assert!(server.log().contains(&format!("in the store's database, {risk}")), "{}", server.log());
}

mod tls_is_verified_and_settings_that_lose_commits_are_warned_of {
    use super::*;

    #[test]
    fn postgres() {
        let options = ["--ssl=on", "--ssl-cert-file=../cert.pem", "--ssl-key-file=../key.pem", "--fsync=off"];
        check_tls_and_warning("fsync is off", |home| Postgres::start(home, &options));
    }

    #[test]
    fn mariadb() {
        let options =
            ["--ssl-cert=../cert.pem", "--ssl-key=../key.pem", "--innodb-flush-log-at-trx-commit=2"];
        check_tls_and_warning("innodb_flush_log_at_trx_commit", |home| MysqlServer::mariadb(home, &options));
    }

    #[test]
    #[cfg_attr(not(feature = "mysql"), ignore = "MySQL is not installed")]
    fn mysql() {
        let options = ["--ssl-cert=../cert.pem", "--ssl-key=../key.pem", "--sync-binlog=0"];
        check_tls_and_warning("the binary log is on", |home| crate::mysql(home, &options));
    }
}

#[test]
fn random_definitions_give_the_ids_of_postgresqls_own_sequences() {
    const DRAWS: usize = 30;
    let (postgres, home, mut rng) =
        (Postgres::start(Sandbox::default(), &[]), Sandbox::default(), fastrand::Rng::with_seed(7));
    let mut script = format!(
        "CREATE FUNCTION ids(options text) RETURNS text AS $$ DECLARE ids text := ''; BEGIN
           DROP SEQUENCE IF EXISTS s; EXECUTE 'CREATE SEQUENCE s ' || options;
           BEGIN FOR i IN 1..{DRAWS} LOOP ids := ids || nextval('s') || ' '; END LOOP;
           EXCEPTION WHEN sequence_generator_limit_exceeded THEN ids := ids || 'exhausted'; END;
           RETURN ids; EXCEPTION WHEN invalid_parameter_value THEN RETURN 'invalid'; END $$ LANGUAGE plpgsql;"
    );
    let ids = seqmark_embed::Seqmark::open_or_create(home.store()).unwrap();
    let mut ours = Vec::new();
    while ours.len() < 400 {
        let near = *rng.choice(&[0, 0, i64::MAX, i64::MIN]).unwrap();
        let mut value =
            |spread: i64| (rng.u8(..4) > 0).then(|| near.saturating_add(rng.i64(-spread..spread)));
        let (start, min, max) = (value(10), value(40), value(40));
        let step = if rng.u8(..8) == 0 { rng.i64(..) } else { rng.i64(-5..6) };
        // The one difference: a start widens our default bounds, where PostgreSQL refuses it.
        if start.is_some_and(
            |start| if step > 0 { min.is_none() && start < 1 } else { max.is_none() && start > -1 },
        ) {
            continue;
        }
        let block_size = rng.bool().then(|| BlockSize::Fixed(Count::nearest(rng.u64(1..12))));
        let options = Options {
            start,
            step: Some(step),
            min,
            max,
            cycle: Some(rng.bool()),
            block_size,
            ..Options::default()
        };
        let clauses = [("START", start), ("MINVALUE", min), ("MAXVALUE", max), ("INCREMENT", Some(step))];
        let clauses: String =
            clauses.iter().filter_map(|(word, value)| Some(format!("{word} {} ", (*value)?))).collect();
        script +=
            &format!("SELECT ids('{clauses}{}');\n", if options.cycle == Some(true) { "CYCLE" } else { "" });
        let sequence = format!("s{}", ours.len());
        let mut line = String::new();
        let result = ids.create_if_missing(&sequence, options).and_then(|_| {
            (0..DRAWS).try_for_each(|_| ids.next_value(&sequence).map(|id| line += &format!("{id} ")))
        });
        ours.push((clauses, line + result.err().map_or("", |error| error.code.as_str())));
    }
    let theirs = postgres.sql(&script);
    assert_eq!(theirs.lines().count(), ours.len());
    for ((clauses, ours), theirs) in ours.iter().zip(theirs.lines()) {
        assert_eq!(ours, theirs, "{clauses}");
    }
    assert!(
        ["exhausted", "invalid", " "].iter().all(|end| ours
            .iter()
            .filter(|(_, line)| line.ends_with(end))
            .count()
            > 30)
    );
}
