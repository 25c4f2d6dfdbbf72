//! The backups that a server makes by itself.

use std::fs;
use std::time::{Duration, SystemTime};

use seqmark_tests::{Sandbox, Served, eventually};

fn backups(home: &Sandbox) -> Vec<String> {
    let names = fs::read_dir(home.path("kept")).unwrap().map(|entry| entry.unwrap().file_name());
    let mut names: Vec<_> = names.map(|name| name.into_string().unwrap()).collect();
    names.retain(|name| name.starts_with("seqmark-") && !name.contains("another"));
    names.sort();
    names
}

fn number(backup: &str) -> u32 {
    backup.split('-').nth(2).unwrap().parse().unwrap()
}

fn gauge(server: &Served, name: &str) -> Option<f64> {
    let metrics = server.call("GET /metrics", "").text;
    metrics
        .lines()
        .find_map(|line| line.strip_prefix(&format!("seqmark_backup_{name}_seconds "))?.parse().ok())
}

#[test]
fn the_newest_are_kept_and_restore_and_no_other_file_is_touched() {
    let home = Sandbox::default();
    home.run("next a --create --count 7").ok();
    fs::create_dir(home.path("kept")).unwrap();
    let others = ["notes.txt", "seqmark-another-000001-20200101T000000Z.backup", ".seqmark-draft-busy"];
    let others = others.map(|name| home.write(&format!("kept/{name}"), "theirs"));
    let abandoned = home.write("kept/.seqmark-draft-old", "half");
    fs::File::open(&abandoned).unwrap().set_modified(SystemTime::now() - Duration::from_hours(25)).unwrap();

    let _server = home.serve("--backup-to kept --backup-every 1s --backup-keep 2");
    let saved = eventually("there have been three, and two are left", || {
        let [older, newer] = <[String; 2]>::try_from(backups(&home)).ok()?;
        (number(&older) >= 2).then(|| fs::read(home.path("kept").join(newer)).ok())?
    });
    assert!(others.iter().all(|other| other.exists()) && !abandoned.exists());
    let elsewhere = Sandbox::default();
    elsewhere.write("saved", saved);
    elsewhere.run("restore saved --margin 100").ok();
    assert_eq!(elsewhere.run("next a").ok(), "108");
}

#[test]
fn a_restart_keeps_to_the_schedule_and_a_clock_that_went_back_does_not_stop_it() {
    let home = Sandbox::default();
    assert_eq!(gauge(&home.serve(""), "age"), None);
    let serve = || home.serve("--backup-to kept --backup-every 1d --backup-keep 1");
    let is_fresh = |server: &Served| gauge(server, "age").filter(|age| *age < 600.0);
    let first = serve();
    eventually("it has made one", || is_fresh(&first));
    let made = backups(&home);
    drop(first);
    let second = serve();
    assert!(is_fresh(&second).is_some());
    assert_eq!((gauge(&second, "interval"), backups(&home)), (Some(86_400.0), made.clone()));
    drop(second);

    let ahead = format!("kept/{}-29990101T000000Z.backup", made[0].rsplit_once('-').unwrap().0);
    fs::rename(home.path("kept").join(&made[0]), home.path(&ahead)).unwrap();
    let _third = serve();
    eventually("it is replaced", || backups(&home).iter().map(|name| number(name)).eq([2]).then_some(()));
}

#[test]
fn a_store_that_has_gone_back_pushes_out_none_until_it_is_recovered() {
    let (home, line) = (Sandbox::default(), "--backup-to kept --backup-every 1s --backup-keep 1");
    home.run("next a --create").ok();
    fs::copy(home.store(), home.path("old")).unwrap();
    home.run("next a").ok();
    let server = home.serve(line);
    eventually("it has made one", || backups(&home).pop());
    drop(server);
    let good = backups(&home);
    fs::rename(home.path("old"), home.store()).unwrap();
    for log in ["seqmark.db-wal", "seqmark.db-shm"] {
        let _ = fs::remove_file(home.path(log));
    }

    let server = home.serve(line);
    eventually("two are missed", || gauge(&server, "age").filter(|age| *age > 4.0));
    assert_eq!(backups(&home), good);
    server.call("POST /v1/recover", r#"{"margin": 10}"#).json(200);
    eventually("they go on", || backups(&home).pop().filter(|newest| !good.contains(newest)));
}

#[test]
fn a_schedule_that_cannot_be_kept_is_refused_at_the_start() {
    let home = Sandbox::default();
    home.write("file", "");
    home.run("serve --listen 127.0.0.1:0 --backup-to file").fails(1, "cannot keep backups in file");
    for every in ["60", "0s", "soon"] {
        home.run(&format!("serve --backup-to kept --backup-every {every}")).fails(2, "such as 15m");
    }
    home.run("serve --backup-to kept --backup-keep 0").fails(2, "--backup-keep");
    home.run("serve --backup-every 1h").fails(2, "--backup-to");
}
