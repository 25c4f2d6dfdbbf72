//! A rolling upgrade under load, beside release 1.0.0's own programs. Use `tests/upgrade`.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread::{self, sleep};
use std::time::Duration;

use seqmark_core::{Admin, Change, Options};
use seqmark_tests::{
    ADMIN_TOKEN, DatabaseServer, MysqlServer, Postgres, Ran, Sandbox, SetOnDrop, assert_rising_and_unique,
    in_repository, name,
};

const PHASE: Duration = Duration::from_secs(4);
const NEWER: &str = "from a newer Seqmark";

type Drawer<'a> = (&'static str, Box<dyn Fn() -> Option<i64> + Sync + 'a>);

fn main() {
    let old = PathBuf::from(std::env::args().nth(1).expect("the folder of release 1.0.0's programs"));
    database(&old, "seqmark.db");
    let postgres = Postgres::start(Sandbox::default(), &[]);
    database(&old, &postgres.url());
    let mariadb = MysqlServer::mariadb(Sandbox::default(), &[]);
    database(&old, &mariadb.url());
    folder(&old);
}

/// Has each drawer draw from one sequence while `work` runs, and checks their IDs.
fn under_load(what: &str, drawers: &[Drawer], work: impl FnOnce()) -> i64 {
    let is_over = AtomicBool::new(false);
    let ids: Vec<Vec<i64>> = thread::scope(|scope| {
        let stop = SetOnDrop(&is_over);
        let draw = |(_, draw): &Drawer| {
            std::iter::from_fn(|| (!is_over.load(SeqCst)).then(draw)).flatten().collect()
        };
        let threads: Vec<_> = drawers.iter().map(|drawer| scope.spawn(move || draw(drawer))).collect();
        work();
        drop(stop);
        threads.into_iter().map(|thread| thread.join().expect("no panic")).collect()
    });
    let counts: Vec<_> = drawers.iter().zip(&ids).map(|((who, _), ids)| (who, ids.len())).collect();
    assert!(counts.iter().all(|(_, count)| *count > 0), "{counts:?}");
    println!("{what}: no repeat in {counts:?}");
    assert_rising_and_unique(ids).into_iter().max().expect("some IDs")
}

fn database(old: &Path, store: &str) {
    let home = Sandbox::default();
    let released = |line: &str| {
        let mut command = home.command(old.join("seqmark"));
        command.args(line.split(' ')).envs([
            ("SEQMARK_STORE", store),
            ("SEQMARK_ADMIN_TOKEN", ADMIN_TOKEN),
            ("SEQMARK_TOKEN", ADMIN_TOKEN),
        ]);
        command
    };
    let today = |line: &str| home.run(&format!("{line} --store {store}"));
    Ran::of(&mut released("create a --block-size 1")).ok();
    let (old_server, new_server) =
        (home.serve_by(&mut released("serve --listen 127.0.0.1:0")), home.serve(&format!("--store {store}")));
    let [old_client, new_client] = [&old_server, &new_server].map(|server| server.client().with_rounds(1));
    let printed = |ran: Ran| ran.out.trim().parse().ok();
    let component = || {
        let mut wasmtime = home.command("wasmtime");
        wasmtime.args([
            "run",
            "-S",
            "http",
            "--env",
            &format!("SEQMARK_URL={}", new_server.url),
            "--env",
            &format!("SEQMARK_TOKEN={ADMIN_TOKEN}"),
        ]);
        Ran::of(wasmtime.arg(old.join("seqmark-http.wasm")).args(["next", "a"])).ok().parse().ok()
    };
    let drawers: [Drawer; 6] = [
        ("old server", Box::new(|| old_client.next_value(&name("a")).ok())),
        ("old command", Box::new(|| printed(Ran::of(&mut released("next a"))))),
        ("new server", Box::new(|| Some(new_server.next("a")))),
        ("new command", Box::new(|| today("next a").ok().parse().ok())),
        (
            "old client of the new server",
            Box::new(|| {
                Ran::of(&mut released(&format!("next a --store {}", new_server.url))).ok().parse().ok()
            }),
        ),
        ("old component on the new server", Box::new(component)),
    ];
    let mut made = Vec::new();
    let furthest = under_load(store.split(':').next().unwrap_or(store), &drawers, || {
        for (place, client) in [&old_client, &new_client].into_iter().cycle().take(20).enumerate() {
            made.push(format!("made{place}"));
            client
                .change(&name(&made[place]), &Change::Create(Options::default()))
                .expect("either server makes it");
            sleep(PHASE / 20);
        }
        // Each follows the other's writes, and reads its backups.
        assert_eq!([&old_client, &new_client].map(|client| client.list().expect("a list").len()), [21; 2]);
        today("backup saved").ok();
        Ran::of(&mut released("restore saved")).ok();
        today("upgrade").ok();
        assert!(old_client.next_value(&name("a")).expect_err("it has been raised").message.contains(NEWER));
        Ran::of(&mut released("create late")).fails(1, NEWER);
        sleep(PHASE);
    });
    assert!(new_server.next("a") > furthest);
    let listed = Ran::of(&mut released(&format!("list --store {}", new_server.url))).ok();
    let trail = today("audit --limit 1000").ok();
    assert!(
        made.iter().all(|each| [&listed, &trail].iter().all(|text| text.contains(&format!("{each} ")))),
        "{listed}{trail}"
    );
}

fn folder(old: &Path) {
    let home = Sandbox::default();
    let (old, new) = (old.join("seqmark-file.wasm"), in_repository("guest/dist/seqmark-file.wasm"));
    let run = |component: &Path, line: &str| {
        Ran::of(home.command("wasmtime").args(["run", "--dir", "."]).arg(component).args(line.split(' ')))
    };
    for sequence in ["a", "idle"] {
        run(&old, &format!("create {sequence}")).ok();
    }
    let drawers: [Drawer; 2] = [
        ("old component", Box::new(|| run(&old, "next a").out.trim().parse().ok())),
        ("new component", Box::new(|| run(&new, "next a").ok().parse().ok())),
    ];
    under_load("folder", &drawers, || {
        sleep(PHASE * 2);
        run(&new, "upgrade").ok();
        ["next a", "next idle", "create late"].into_iter().for_each(|line| run(&old, line).fails(1, NEWER));
        sleep(PHASE);
    });
    assert_eq!(run(&new, "next idle").ok(), "1");
}
