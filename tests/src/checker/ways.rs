//! The ways in. A new one is a row of [`WAYS`], and a function that lives one holder's life.

use seqmark_core::Purpose;
use std::fs::{self, File};
use std::process::Command;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use mysql::prelude::Queryable;
use seqmark_core::{Ask, Block, Count, Held, Reserve};
use seqmark_embed::Seqmark;

use super::history::{Fact, Holder, Time};
use super::kinds::Trait::*;
use super::settings::EXISTS;
use super::turn::{Action, Turn, action};
use super::{numbers, supplies};
use crate::{ADMIN_TOKEN, Running, Sandbox, eventually, mysql_login, name, program};

/// It needs a store in MySQL or MariaDB, which is the upstream too.
pub const FORWARD: &str = "forward";

/// Those that start a process cost far more than the others, and so are rarer.
pub const WAYS: &[Action] = &[
    action("http", 40, &[Served], http),
    action("failover", 15, &[Served], failover),
    action("kettle", 15, &[Served], kettle),
    action("mysql", 15, &[Served], mysql_protocol),
    action(FORWARD, 15, &[Served], forward),
    action("reserve", 25, &[], reserve),
    action("numbers", 25, &[Scattered, Padded, Daily], numbers::draw),
    action("keys", 25, &[Keyed], numbers::draw_by_key),
    action("outsider", 8, &[SharesCell, SharesNative], outsider),
    action("supply", 8, &[Supplied], supplies::insert),
    action("component", 4, &[Served], component),
    action("handle", 1, &[Served], handle),
    action("next", 1, &[Served], next),
    action("stamp", 1, &[Served], stamp),
    action("copy", 1, &[Served], copy),
    action("script", 1, &[Served], script),
    action("node", 1, &[Served], |turn| turn.run_package(turn.site.home.node("draw.js"))),
    action("nextSync", 1, &[Served], |turn| turn.run_package(turn.site.home.node_without_await("draw.js"))),
    action("python", 1, &[Served], |turn| turn.run_package(turn.site.home.python_on("draw.py"))),
    action("go", 1, &[Served], |turn| turn.run_package(turn.site.home.driver("go"))),
    action("java", 1, &[Served], |turn| turn.run_package(turn.site.home.driver("java"))),
    action("file.wasm", 1, &[InFolder], file_wasm),
    action("http.wasm", 1, &[Served], http_wasm),
];

/// Those that give only integers, and so must be refused by a sequence that resets.
pub const INTEGER_WAYS: [&str; 14] = [
    "http",
    "failover",
    "kettle",
    "mysql",
    FORWARD,
    "reserve",
    "component",
    "handle",
    "script",
    "node",
    "nextSync",
    "python",
    "go",
    "java",
];

const DRAWS_MAX: usize = 30;

pub fn one(id: i64) -> Result<Block> {
    Ok(Block::new(id, 1, 1)?)
}

fn some(rng: &mut Rng) -> Count {
    Count::nearest(rng.u64(1..20))
}

impl Turn<'_> {
    /// A holder that begins now, with no block.
    pub fn newborn(&mut self) -> (Holder, Time) {
        (Holder::Turn(self.rng.u64(..)), self.site.history.now())
    }

    pub fn any_server(&mut self) -> (usize, (Holder, Time)) {
        let place = self.rng.usize(..2);
        (place, (Holder::Server(place), self.site.started(place)))
    }

    /// Draws a few times from one holder, whose blocks are no older than `since`.
    pub fn draw(
        &mut self,
        holder: (Holder, Time),
        mut draw: impl FnMut(&mut Rng) -> Result<Block>,
    ) -> Option<()> {
        self.draw_in_steps(holder, |_, rng| draw(rng))
    }

    /// The same, for a draw that can fail after it has learnt some of its IDs, and so notes them as it goes.
    /// If it has noted them all, their spacing need not be the sequence's step.
    fn draw_in_steps(
        &mut self,
        (holder, since): (Holder, Time),
        mut draw: impl FnMut(&mut Vec<Fact>, &mut Rng) -> Result<Block>,
    ) -> Option<()> {
        (0..self.rng.usize(1..DRAWS_MAX)).try_for_each(|_| {
            self.call(|call, rng| {
                (call.holder, call.since) = (Some(holder), since);
                let block = draw(&mut call.facts, rng)?;
                let issued = Fact::Issued(block.into_iter().collect());
                let shows_step = block.count() > 1 && !call.facts.contains(&issued);
                call.facts = vec![issued, Fact::Saw(EXISTS.into(), "true".into())];
                call.facts.extend(shows_step.then(|| Fact::Saw("step".into(), block.step().to_string())));
                Ok(())
            })
        })
    }

    /// Runs a program whose lines begin with IDs, and kills it soon after the first.
    fn run_and_kill(&mut self, mut command: Command) -> Option<()> {
        let (home, (holder, _)) = (&self.site.home, self.newborn());
        self.call(|call, rng| {
            let [out, err] = [(); 2].map(|()| home.path(&format!("{}.txt", rng.u64(..))));
            let mut process = Running::start(command.stdout(File::create(&out)?).stderr(File::create(&err)?));
            eventually("it draws or ends", || {
                (out.metadata().ok()?.len() > 0 || process.0.try_wait().ok()?.is_some()).then_some(())
            });
            thread::sleep(Duration::from_micros(rng.u64(..20_000)));
            drop(process);
            let [printed, complaint] =
                [out, err].map(|file| fs::read_to_string(&file).inspect(|_| drop(fs::remove_file(file))));
            let (printed, complaint) = (printed?, complaint?);
            let whole_lines = printed.split_inclusive('\n').filter(|line| line.ends_with('\n'));
            let ids = whole_lines.filter_map(|line| line.split([',', '\n']).next()?.parse().ok()).collect();
            (call.holder, call.facts) = (Some(holder), vec![Fact::Issued(ids)]);
            ensure!(complaint.is_empty() && !call.ids().is_empty(), "it printed no ID, or said: {complaint}");
            Ok(())
        })
    }

    fn run_seqmark(&mut self, line: &str) -> Option<()> {
        let store = self.site.any_store(&mut self.rng);
        self.run_and_kill(self.site.seqmark(&format!("{line} --store {store}")))
    }

    /// The packages open a SQLite file, but no database server and no counter.
    fn run_package(&mut self, mut command: Command) -> Option<()> {
        let is_direct = self.site.database.is_none() && !self.subject.has_counter() && self.rng.u8(..4) > 0;
        let store = if is_direct { self.site.location.clone() } else { self.site.urls(&mut self.rng) };
        command.args([&store, self.subject.name]);
        self.run_and_kill(command)
    }

    fn run_wasmtime(&mut self, line: &str) -> Option<()> {
        let mut wasmtime = self.site.home.command("wasmtime");
        wasmtime.args(["run", "-O", "opt-level=0"]).args(line.split_whitespace());
        wasmtime.args(["next", self.subject.name, "-n", &self.rng.u32(1..500).to_string()]);
        self.run_and_kill(wasmtime)
    }
}

fn http(turn: &mut Turn) -> Option<()> {
    let ((place, server), sequence) = (turn.any_server(), name(turn.subject.name));
    let client = turn.site.client(&turn.site.url(place));
    turn.draw(server, |rng| {
        if rng.bool() {
            one(client.next_value(&sequence)?)
        } else {
            Ok(client.next_block(&sequence, some(rng))?)
        }
    })
}

/// One client's IDs move one way, whichever server answers.
fn failover(turn: &mut Turn) -> Option<()> {
    let (site, sequence) = (turn.site, name(turn.subject.name));
    let (client, (holder, _)) = (site.client(&site.urls(&mut turn.rng)).with_rounds(3), turn.newborn());
    turn.draw((holder, site.started(0).min(site.started(1))), |_| one(client.next_value(&sequence)?))
}

fn kettle(turn: &mut Turn) -> Option<()> {
    let agent = ureq::Agent::config_builder().http_status_as_error(false).proxy(None);
    let agent = agent.timeout_global(Some(Duration::from_secs(20))).build().new_agent();
    let (place, server) = turn.any_server();
    let url = format!("{}/kettle/nextSequence/?name={}", turn.site.url(place), turn.subject.name);
    turn.draw(server, |rng| {
        let count = some(rng).get();
        let request = agent.get(format!("{url}&increment={count}"));
        let mut reply = request.header("authorization", format!("Bearer {ADMIN_TOKEN}")).call()?;
        let xml = reply.body_mut().read_to_string()?;
        let first = xml.split_once("<value>").and_then(|(_, rest)| rest.split_once('<')?.0.parse().ok());
        Ok(Block::new(first.context(xml)?, 1, count)?)
    })
}

fn mysql_protocol(turn: &mut Turn) -> Option<()> {
    let ((place, server), sequence) = (turn.any_server(), turn.subject.name);
    let port = turn.site.nodes[place].links[1].port();
    let mut connection = turn.prepare(|_| Ok(mysql_login(port, "admin", ADMIN_TOKEN)?))?;
    turn.draw(server, |rng| {
        if rng.u8(..8) > 0 {
            return one(connection
                .query_first(format!("SELECT NEXT VALUE FOR {sequence}"))?
                .context("no row")?);
        }
        let reply: String =
            connection.exec_first("SELECT mycat_seq_nextval(?)", (sequence,))?.context("no row")?;
        let (first, count) = reply.split_once(',').context("not two numbers")?;
        Ok(Block::new(first.parse()?, 1, count.parse()?)?)
    })
}

/// INSERTs into a table of its own, whose key the door fills.
fn forward(turn: &mut Turn) -> Option<()> {
    let ((place, server), site, table) = (turn.any_server(), turn.site, turn.subject.name);
    let mut connection = turn.prepare(|_| {
        let secret = site.forwarded_secret.get().context("it is set up first")?;
        let mut connection = mysql_login(site.nodes[place].links[1].port(), FORWARD, secret)?;
        connection
            .query_drop(format!("CREATE TEMPORARY TABLE `{table}` (id BIGINT, n INT) ENGINE = MEMORY"))?;
        Ok(connection)
    })?;
    turn.draw_in_steps(server, |facts, rng| {
        let (count, tag) = (rng.usize(1..4), rng.i32(0..));
        let insert =
            format!("INSERT INTO `{table}` (n) VALUES {}", vec![format!("({tag})"); count].join(", "));
        if rng.bool() { connection.query_drop(insert) } else { connection.exec_drop(insert, ()) }?;
        let first = connection.last_insert_id().try_into()?;
        facts.push(Fact::Issued(vec![first]));
        // The keys are `auto_increment_increment` apart, which on Galera is the number of nodes.
        let keys: Vec<i64> =
            connection.query(format!("SELECT id FROM `{table}` WHERE n = {tag} ORDER BY id"))?;
        let block = Block::new(first, keys.get(1).map_or(1, |second| second - first), count as u64)?;
        ensure!(block.into_iter().eq(keys.iter().copied()), "the table is damaged: {keys:?} for {block:?}");
        // A sequence with a step of 1 is spaced to suit the database.
        facts.extend((block.step() > 1).then_some(Fact::Issued(keys)));
        Ok(block)
    })
}

/// From one SQLite file to another, unless it is killed first.
fn copy(turn: &mut Turn) -> Option<()> {
    let (site, sequence, (holder, _)) = (turn.site, turn.subject.name, turn.newborn());
    turn.call(|call, rng| {
        let (folder, store, count) = (Sandbox::default(), site.any_store(rng), rng.u32(1..500));
        let [from, to] = ["from.db", "to.db"].map(|file| folder.write(file, "").display().to_string());
        let target = rusqlite::Connection::open(&to)?;
        target.execute_batch("CREATE TABLE t (id INTEGER, n)")?;
        let query = format!(
            "WITH RECURSIVE r (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r LIMIT {count}) SELECT n FROM r"
        );
        let mut command = site.seqmark(&format!(
            "copy --from {from} --to {to} --to-table t --sequence {sequence} --store {store}"
        ));
        let process = Running::start(command.args(["--query", &query]).stderr(std::process::Stdio::piped()));
        if rng.u8(..3) == 0 {
            thread::sleep(Duration::from_micros(rng.u64(..100_000)));
            process.signal("KILL");
        }
        let complaint = process.finish().err;
        let ids = target
            .prepare("SELECT id FROM t ORDER BY n")?
            .query_map([], |row| row.get(0))?
            .collect::<Result<_, _>>()?;
        (call.holder, call.facts) = (Some(holder), vec![Fact::Issued(ids)]);
        ensure!(!call.ids().is_empty(), "it copied no row: {complaint}");
        Ok(())
    })
}

/// A holder in this process, over the folder, the store or the servers.
fn reserve(turn: &mut Turn) -> Option<()> {
    let (site, sequence, holder) = (turn.site, name(turn.subject.name), turn.newborn());
    let store: Box<dyn Reserve> = match turn.rng.bool() {
        _ if turn.subject.is(InFolder) => Box::new(site.folder()),
        true => Box::new(site.store()),
        false => Box::new(site.client(&site.urls(&mut turn.rng))),
    };
    let mut held = Held::default();
    turn.draw(holder, |rng| {
        let (ask, now_ms) = (Ask::Exactly(some(rng)), seqmark_drivers::now_ms());
        Ok(held.take_or_refill(
            &sequence,
            Purpose::Block,
            ask,
            || now_ms,
            |request| store.reserve(request),
        )?)
    })
}

fn outsider(turn: &mut Turn) -> Option<()> {
    let (site, subject) = (turn.site, turn.subject);
    turn.call(|call, _| {
        (call.holder, call.facts) =
            (Some(Holder::Outsider), vec![Fact::Issued(vec![site.draw_outside(subject)?])]);
        Ok(())
    })
}

/// `seqmark.wasm` in this process.
fn component(turn: &mut Turn) -> Option<()> {
    let (site, sequence, holder) = (turn.site, turn.subject.name, turn.newborn());
    let ids = turn.prepare(|rng| Ok(Seqmark::builder().token(ADMIN_TOKEN).open(site.any_store(rng))?))?;
    turn.draw(holder, |rng| {
        if rng.bool() {
            one(ids.next_value(sequence)?)
        } else {
            Ok(ids.next_block(sequence, some(rng).get())?)
        }
    })
}

fn handle(turn: &mut Turn) -> Option<()> {
    let mut drawer = turn.site.home.command(program("draw-forever"));
    drawer.args([&turn.site.location, turn.subject.name]);
    turn.run_and_kill(drawer)
}

fn next(turn: &mut Turn) -> Option<()> {
    let count = turn.rng.u32(1..500);
    turn.run_seqmark(&format!("next {} -n {count}", turn.subject.name))
}

fn stamp(turn: &mut Turn) -> Option<()> {
    let rows = format!("a,b\n{}", "x,y\n".repeat(turn.rng.usize(1..500)));
    let file = turn.site.home.write(&format!("{}.csv", turn.rng.u64(..)), rows);
    turn.run_seqmark(&format!("stamp {} --sequence {}", file.display(), turn.subject.name))
}

fn script(turn: &mut Turn) -> Option<()> {
    let statement = format!("SELECT\nnext value for {},\n'x';\n", turn.subject.name);
    let file = turn.site.home.write(&format!("{}.sql", turn.rng.u64(..)), statement.repeat(200));
    turn.run_seqmark(&format!("sql {}", file.display()))
}

fn file_wasm(turn: &mut Turn) -> Option<()> {
    turn.run_wasmtime("--dir ids dist/seqmark-file.wasm")
}

fn http_wasm(turn: &mut Turn) -> Option<()> {
    let urls = turn.site.urls(&mut turn.rng);
    turn.run_wasmtime(&format!(
        "-S http --env=SEQMARK_URL={urls} --env=SEQMARK_TOKEN={ADMIN_TOKEN} dist/seqmark-http.wasm"
    ))
}
