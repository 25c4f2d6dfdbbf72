//! The processes and stores of one run, and the links between them.

use std::fs;
use std::process::Command;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Mutex, OnceLock, RwLock};

use anyhow::{Result, ensure};
use fastrand::Rng;
use seqmark_client::{Client, Settings};
use seqmark_drivers::{Database, IfMissing};
use seqmark_folder::{Folder, NativeFiles};

use super::history::{History, Time};
use super::kinds::KINDS;
use super::ways::FORWARD;
use crate::{
    ADMIN_TOKEN, DatabaseServer, Postgres, Ran, Relay, Sandbox, Served, copy_folder, free_port, in_repository,
};

type Shared = RwLock<Box<dyn DatabaseServer>>;

/// A server, as the callers and the faults know it.
pub struct Node {
    pub process: Mutex<Option<Served>>,
    /// When its process was started. It holds nothing older.
    pub started: AtomicU64,
    /// To its HTTP port and its MySQL port.
    pub links: [Relay; 2],
    ports: [u16; 2],
}

pub struct Site {
    pub nodes: [Node; 2],
    pub history: History,
    /// The database server and the link to each of its nodes. With none, the store is a SQLite file.
    pub database: Option<(Shared, Vec<Relay>)>,
    /// Whether its standby is synchronous, if it has one.
    pub standby: Option<bool>,
    /// Each server has a witness of its own. Otherwise all is on one machine.
    pub has_machines: bool,
    /// The store's path or URL.
    pub location: String,
    /// Those that can be restored, oldest first.
    pub backups: Mutex<Vec<Vec<u8>>>,
    /// Held by whoever runs `recover`.
    pub recovering: Mutex<()>,
    /// That of the token whose connections are forwarded.
    pub forwarded_secret: OnceLock<String>,
    pub shards: Postgres,
    direct: Mutex<Option<Database>>,
    /// The library that moves a process's clock.
    faketime: String,
    pub home: Sandbox,
}

impl Site {
    pub fn new(mut database: Option<Box<dyn DatabaseServer>>, has_machines: bool) -> Site {
        let standby = database.as_mut().and_then(|server| server.failover()).map(|pair| pair.is_synchronous);
        let home = Sandbox::default();
        fs::create_dir(home.path("ids")).expect("a writable folder");
        copy_folder(&in_repository("guest/dist"), &home.path("dist"));
        let database = database.map(|server| {
            (server.addresses().iter().map(|node| Relay::to(node)).collect::<Vec<_>>(), server)
        });
        let location = match &database {
            Some((links, server)) => server.url_through(&links[0].address),
            None => home.store().display().to_string(),
        };
        let node = |place: usize| {
            home.write(&format!("clock-{place}"), "+0");
            let ports = [free_port(), free_port()];
            let links = ports.map(|port| Relay::to(&format!("127.0.0.1:{port}")));
            Node { process: Mutex::default(), started: AtomicU64::new(0), links, ports }
        };
        Site {
            nodes: [0, 1].map(node),
            history: History::new(),
            direct: Mutex::new(Some(home.open(&location, IfMissing::Create).expect("a new store"))),
            database: database.map(|(link, server)| (RwLock::new(server), link)),
            standby,
            has_machines,
            location,
            shards: super::supplies::start_shards(),
            backups: Mutex::default(),
            recovering: Mutex::default(),
            forwarded_secret: OnceLock::new(),
            faketime: Ran::of(Command::new("faketime").args(["-m", "-f", "+0", "printenv", "LD_PRELOAD"]))
                .ok(),
            home,
        }
    }

    /// The store's location by way of one of its database's nodes, or the first if there are fewer.
    fn location_for(&self, node: usize) -> String {
        match &self.database {
            Some((_, links)) if node < links.len() => {
                self.location.replace(&links[0].address, &links[node].address)
            }
            _ => self.location.clone(),
        }
    }

    pub fn is_mysql(&self) -> bool {
        self.location.starts_with("mysql")
    }

    /// Starts a server that is not running.
    pub fn serve(&self, place: usize) {
        let Node { process, started, ports: [http, mysql], .. } = &self.nodes[place];
        started.store(self.history.now(), SeqCst);
        let mut serve = self.seqmark(&format!(
            "serve --no-create --store {} --listen 127.0.0.1:{http} --mysql-listen 127.0.0.1:{mysql}",
            self.location_for(place + 1)
        ));
        if self.is_mysql() {
            serve.args([
                "--mysql-upstream",
                &self.location_for(place + 1),
                "--mysql-upstream-token",
                FORWARD,
                "--await-tables",
            ]);
            serve.args(KINDS.iter().map(|(table, ..)| format!("--auto-increment={table}.id")));
        }
        if self.has_machines {
            serve.env("SEQMARK_WITNESS", self.home.witness().join(place.to_string()));
        }
        serve.env("LD_PRELOAD", &self.faketime).env("FAKETIME_TIMESTAMP_FILE", format!("clock-{place}"));
        serve.envs([("FAKETIME_CACHE_DURATION", "1"), ("FAKETIME_DONT_FAKE_MONOTONIC", "1")]);
        *process.lock().expect("no panic") = Some(self.home.serve_by(&mut serve));
    }

    /// Sends a server a signal that ends it, and waits for that.
    pub fn stop(&self, place: usize, signal: &str) -> Result<()> {
        let Some(mut server) = self.nodes[place].process.lock().expect("no panic").take() else {
            return Ok(());
        };
        server.process.signal(signal);
        server.process.0.wait()?;
        // libfaketime leaves these behind when it is killed.
        for stem in ["faketime_shm", "sem.faketime_sem"] {
            let _ = fs::remove_file(format!("/dev/shm/{stem}_{}", server.process.0.id()));
        }
        ensure!(!server.log().contains("panicked"), "{}", server.log());
        Ok(())
    }

    /// The last lines of each server's log.
    pub fn last_logged(&self) -> String {
        let logs = self.nodes.iter().filter_map(|node| Some(node.process.lock().ok()?.as_ref()?.log()));
        logs.flat_map(|log| log.lines().rev().take(4).map(|line| format!("\n{line}")).collect::<Vec<_>>())
            .collect()
    }

    pub fn seqmark(&self, line: &str) -> Command {
        let mut command = self.home.seqmark(line);
        command.envs([("SEQMARK_ADMIN_TOKEN", ADMIN_TOKEN), ("SEQMARK_TOKEN", ADMIN_TOKEN)]);
        command
    }

    pub fn started(&self, place: usize) -> Time {
        self.nodes[place].started.load(SeqCst)
    }

    pub fn url(&self, place: usize) -> String {
        format!("http://{}", self.nodes[place].links[0].address)
    }

    /// Both servers, starting from either.
    pub fn urls(&self, rng: &mut Rng) -> String {
        let first = rng.usize(..2);
        format!("{},{}", self.url(first), self.url(1 - first))
    }

    /// The store itself, or the servers.
    pub fn any_store(&self, rng: &mut Rng) -> String {
        if rng.bool() { self.location.clone() } else { self.urls(rng) }
    }

    pub fn client(&self, urls: &str) -> Client {
        seqmark_client::connect(urls, &Settings::with_token(ADMIN_TOKEN)).expect("a valid URL").with_rounds(1)
    }

    /// The store, opened in this process.
    pub fn store(&self) -> Database {
        self.direct.lock().expect("no panic").clone().expect("nothing runs while the store is lost")
    }

    pub fn folder(&self) -> Folder<NativeFiles> {
        Folder(NativeFiles(self.home.path("ids")))
    }

    /// Destroys the store, and has `replace` put another there. Nothing may be using it.
    pub fn replace_store(&self, replace: impl FnOnce() -> Result<()>) -> Result<()> {
        let mut direct = self.direct.lock().expect("no panic");
        *direct = None;
        if self.database.is_some() {
            self.sql(&format!("DROP TABLE {}", seqmark_tables::TABLES.join(", ")))?;
        } else {
            ["", "-wal", "-shm"].iter().for_each(|end| drop(fs::remove_file(self.location.clone() + end)));
        }
        replace()?;
        *direct = Some(self.home.open(&self.location, IfMissing::Fail)?);
        Ok(())
    }

    /// Runs statements on the database server, with its own client.
    pub fn sql(&self, statements: &str) -> Result<String> {
        let (server, _) = self.database.as_ref().expect("a database server");
        let ran = server.read().expect("no panic").try_sql(statements);
        ensure!(ran.status == Some(0), "{}", ran.err);
        Ok(ran.out)
    }
}
