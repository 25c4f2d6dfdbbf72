//! A database server's files that are put back show no sign, and only a witness can tell.

use std::path::Path;

use seqmark_tests::*;

fn copy_while_stopped(database: &mut dyn DatabaseServer, from: &Path, to: &Path) {
    database.kill();
    let script = r#"rm -rf "$1" && cp -a "$0" "$1""#;
    // A child of the server may linger, and still be writing.
    let copy = || Ran::of(std::process::Command::new("sh").args(["-c", script]).args([from, to]));
    eventually("the files are copied", || (copy().status == Some(0)).then_some(()));
    database.revive();
}

fn files_put_back_are_noticed<D: DatabaseServer>(start: impl FnOnce(Sandbox) -> D) {
    let (own, saved) = (Sandbox::default(), Sandbox::default());
    let (data, saved) = (own.path("data"), saved.path("data"));
    let mut database = start(own);
    let (home, laptop, store) =
        (Sandbox::default(), Sandbox::default(), format!("--store {}", database.url()));
    let run = |machine: &Sandbox, line: &str| machine.run(&format!("{line} {store}"));
    for line in ["create a --block-size 1", "create b", "create inv --ledger"] {
        run(&laptop, line).ok();
    }
    // Whether the machine that drew is running when the files come back, and how far its IDs have got by then.
    for (keeps_running, first) in [(false, 1), (true, 3)] {
        copy_while_stopped(&mut database, &data, &saved);
        let (mut server, key) = (home.serve(&store), format!("next inv --key k{first}"));
        assert_eq!([server.next("a"), server.next("a")], [first, first + 1]);
        let number = run(&home, &key).ok();
        server.await_vouching();
        if !keeps_running {
            server.process.signal("TERM");
            server.process.0.wait().unwrap();
        }
        copy_while_stopped(&mut database, &saved, &data);
        if keeps_running {
            // With no draw to prompt it.
            eventually("it has noticed", || {
                run(&laptop, "status").out.contains("witness remembers").then_some(())
            });
        } else {
            run(&home, "next b").fails(1, "witness remembers");
            run(&laptop, "next b").fails(1, "witness remembers");
            run(&home, "recover --margin 0").ok();
        }
        assert_eq!(
            eventually("it serves", || Some(run(&laptop, &key)).filter(|ran| ran.status == Some(0))).ok(),
            number
        );
    }
    assert_eq!(run(&home, "next a").ok(), "5");
    database.sql(&format!("DROP TABLE {}", seqmark_tables::TABLES.join(", ")));
    run(&home, "init").fails(1, "which is gone");
    run(&home, "recover").fails(1, "a recovery with no margin could repeat IDs");
    run(&laptop, "recover --margin 0").ok();
    let next = |line| run(&laptop, &format!("next {line}")).ok();
    assert_eq!(["a", "b", "inv --key k1"].map(next), ["6", "1", "1"]);
}

#[test]
fn on_postgres() {
    files_put_back_are_noticed(|home| Postgres::start(home, &[]));
}

#[test]
fn on_mariadb() {
    files_put_back_are_noticed(|home| MysqlServer::mariadb(home, &[]));
}

#[test]
fn on_mysql() {
    files_put_back_are_noticed(|home| crate::mysql(home, &[]));
}

#[test]
fn a_temporary_store_is_forgotten_after_a_day_and_any_other_is_not() {
    let (home, lasting) = (Sandbox::default(), Sandbox::default());
    let stores = [home.path("temporary.db"), lasting.path("lasting.db")];
    for store in &stores {
        home.run(&format!("next a --create --store {}", store.display())).ok();
        std::fs::remove_file(store).unwrap();
    }
    let mut later = home.command("faketime");
    Ran::of(later.args(["-f", "+2d"]).arg(program("seqmark")).args(["create", "b"])).ok();
    let file = rusqlite::Connection::open(home.witness().join("witness.db")).unwrap();
    let count = |pattern| {
        file.query_row("SELECT COUNT(*) FROM witness WHERE key LIKE ?", [pattern], |row| row.get::<_, i64>(0))
    };
    assert_eq!(["store/%", "place/%", "of/%/record/%"].map(|pattern| count(pattern).unwrap()), [2; 3]);
    home.run(&format!("init --store {}", stores[0].display())).ok();
    home.run(&format!("init --store {}", stores[1].display())).fails(1, "which is gone");
}

#[test]
fn a_change_and_a_lone_draw_are_synced_to_the_witness_and_quick_draws_are_not() {
    let home = Sandbox::default();
    home.run("next a --create").ok();
    // Each runs at a time of its own, on a clock that stands still.
    let is_synced = |(time, line): (&str, &str)| {
        let mut traced = home.command("strace");
        traced.args([
            "-f",
            "-y",
            "-e",
            "trace=fsync,fdatasync",
            "-o",
            "trace",
            "faketime",
            "--exclude-monotonic",
            "-f",
        ]);
        Ran::of(traced.arg(format!("2100-01-01 00:00:{time}")).arg(program("seqmark")).args(line.split(' ')))
            .ok();
        home.read("trace").contains("witness.db")
    };
    let runs =
        [("00", "next a"), ("00", "next a"), ("00", "next a"), ("00", "advance a --to 9"), ("09", "next a")];
    assert_eq!(runs.map(is_synced), [true, true, false, true, true]);
}

#[test]
fn a_restore_needs_no_second_recovery_after_a_clock_ran_ahead() {
    let home = Sandbox::default();
    home.run("next a --create --store s.db").ok();
    home.run("backup saved --store s.db").ok();
    let mut ahead = home.command("faketime");
    Ran::of(ahead.args(["-f", "+1h"]).arg(program("seqmark")).args(["create", "b", "--store", "s.db"])).ok();
    std::fs::remove_file(home.path("s.db")).unwrap();
    home.run("restore saved --margin 10 --store s.db").ok();
    assert_eq!(home.run("next a --store s.db").ok(), "12");
}
