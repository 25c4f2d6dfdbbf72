//! Follows the changelog's steps from an earlier release's servers, on each kind of store, while callers draw.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use seqmark_drivers::IfMissing;
use seqmark_tests::released::{check_sequences, each};
use seqmark_tests::{
    ADMIN_TOKEN, DatabaseServer, MysqlServer, Postgres, Ran, Sandbox, Served, SetOnDrop, free_port, program,
};

/// Their prefix keeps them out of the check of a released store's own.
const SEQUENCES: [&str; 5] = [
    "new.auto",
    "new.single --block-size 1",
    "new.scattered --kind scattered --max 100000000",
    "new.timed --kind time",
    "new.ledger --ledger --format R-{n}",
];
/// How long callers go on between two steps.
const STEP: Duration = Duration::from_secs(2);

/// A sequence, the key that was sent, and the number that came.
type Drawn = (&'static str, String, String);

struct Site {
    home: Sandbox,
    store: String,
    ports: [u16; 2],
}

impl Site {
    fn command(&self, program: impl AsRef<OsStr>, line: &str) -> Command {
        let mut command = self.home.command(program);
        command
            .args(line.split(' '))
            .env("SEQMARK_STORE", &self.store)
            .env("SEQMARK_ADMIN_TOKEN", ADMIN_TOKEN);
        command
    }

    fn serve(&self, program: impl AsRef<OsStr>, place: usize) -> Served {
        self.home
            .serve_by(&mut self.command(program, &format!("serve --listen 127.0.0.1:{}", self.ports[place])))
    }

    /// From the first server that answers, starting at one of them. A refusal ends the trial.
    fn draw(&self, agent: &ureq::Agent, first: usize, name: &str, key: &str) -> String {
        let body = if name == "new.ledger" { format!(r#"{{"key":"{key}"}}"#) } else { "{}".into() };
        let call = |port: &u16| {
            let request = agent.post(format!("http://127.0.0.1:{port}/v1/sequences/{name}/number"));
            let reply = request.header("authorization", format!("Bearer {ADMIN_TOKEN}")).send(&body);
            reply.ok()?.into_body().read_to_string().ok()
        };
        let reply = self.ports.iter().cycle().skip(first).take(2).find_map(call).expect("one server is up");
        let number = serde_json::from_str::<serde_json::Value>(&reply).expect("JSON")["number"].take();
        number.as_str().unwrap_or_else(|| panic!("{name} was refused: {reply}")).into()
    }

    fn keep_drawing(&self, caller: usize, is_over: &AtomicBool) -> Vec<Drawn> {
        let (agent, names) = (agent(), SEQUENCES.iter().filter_map(|line| line.split(' ').next()));
        let draw = |(turn, name): (usize, &'static str)| {
            let key = format!("{caller}-{turn}");
            let number = self.draw(&agent, turn % 2, name, &key);
            (name, key, number)
        };
        names.cycle().enumerate().take_while(|_| !is_over.load(SeqCst)).map(draw).collect()
    }

    /// Gives the number of draws.
    fn roll_over(&self, old: &OsStr) -> usize {
        let (new, is_over) = (program("seqmark"), AtomicBool::new(false));
        let run = |program: &OsStr, line: &str| Ran::of(&mut self.command(program, line));
        SEQUENCES.iter().for_each(|line| drop(run(old, &format!("create {line}")).ok()));
        let definitions = run(old, "export --toml").ok();
        let mut servers = vec![self.serve(old, 0), self.serve(old, 1)];
        let drawn: Vec<Drawn> = thread::scope(|scope| {
            let (stop, is_over) = (SetOnDrop(&is_over), &is_over);
            let callers =
                Vec::from_iter((0..8).map(|each| scope.spawn(move || self.keep_drawing(each, is_over))));
            // One is stopped in good order, and the other is killed.
            for (place, signal) in ["TERM", "KILL"].into_iter().enumerate() {
                thread::sleep(STEP);
                let stopping = servers.remove(0).process;
                stopping.signal(signal);
                stopping.finish();
                servers.push(self.serve(&new, place));
            }
            thread::sleep(STEP);
            run(new.as_ref(), "upgrade").ok();
            thread::sleep(STEP);
            drop(stop);
            callers.into_iter().flat_map(|caller| caller.join().expect("no draw fails")).collect()
        });
        run(old, "next new.auto").fails(1, "from a newer Seqmark");
        assert_eq!(run(new.as_ref(), "export --toml").ok(), definitions);
        let (agent, mut seen) = (agent(), HashSet::new());
        for (name, key, number) in &drawn {
            assert!(seen.insert((name, number)), "{name} gave {number} twice");
            assert!(
                *name != "new.ledger" || self.draw(&agent, 0, name, key) == *number,
                "{key} has lost {number}"
            );
        }
        let entries = drawn.iter().filter(|(name, ..)| *name == "new.ledger").count();
        assert_eq!(self.draw(&agent, 0, "new.ledger", "last"), format!("R-{}", entries + 1), "it has no gap");
        drawn.len()
    }
}

fn agent() -> ureq::Agent {
    ureq::Agent::config_builder().http_status_as_error(false).proxy(None).build().new_agent()
}

/// A store of one kind. It is release 1.0.0's, or else has yet to be made.
fn site(kind: &str, has_format_1: bool) -> (Site, Option<Box<dyn DatabaseServer>>) {
    let database: Option<Box<dyn DatabaseServer>> = match kind {
        "PostgreSQL" => Some(Box::new(Postgres::start(Sandbox::default(), &[]))),
        "MariaDB" => Some(Box::new(MysqlServer::mariadb(Sandbox::default(), &[]))),
        _ => None,
    };
    let home = Sandbox::default();
    let first = |file: &str| each(file).remove(0);
    match database.as_ref() {
        _ if !has_format_1 => {}
        Some(database) => {
            let dump = std::fs::read_to_string(first(&format!("{}.sql", database.scheme())));
            database.sql(&dump.expect("a dump"));
        }
        None => drop(std::fs::copy(first("sqlite.db"), home.store()).expect("a store")),
    }
    let store = database.as_ref().map_or(home.store().display().to_string(), |database| database.url());
    (Site { home, store, ports: [free_port(), free_port()] }, database)
}

fn main() -> Result<()> {
    let old = std::env::args_os().nth(1).context("give the path of an earlier release's command")?;
    for kind in ["SQLite", "PostgreSQL", "MariaDB"] {
        let (unserved, _database) = site(kind, true);
        Ran::of(&mut unserved.command(program("seqmark"), "upgrade")).ok();
        check_sequences(&unserved.home.open(&unserved.store, IfMissing::Fail)?);
        println!("{kind}: format 1 is whole after one upgrade");
        for format in [1, 2] {
            let (site, _database) = site(kind, format == 1);
            if format == 1 {
                Ran::of(&mut site.command(&old, "upgrade")).ok();
            }
            let draws = site.roll_over(&old);
            if format == 1 {
                check_sequences(&site.home.open(&site.store, IfMissing::Fail)?);
            }
            println!("{kind}, made in format {format}: {draws} draws, with none refused, lost or repeated");
        }
    }
    Ok(())
}
