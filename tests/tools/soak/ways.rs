//! The ways in. Each call is one holder's or one connection's life, and notes every ID that it got.

use std::fs::File;
use std::process::Command;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use mysql::prelude::Queryable;
use seqmark_client::Settings;
use seqmark_core::Count;
use seqmark_embed::Seqmark;
use seqmark_tests::{
    ADMIN_TOKEN, Ran, Running, Sandbox, Served, copy_folder, eventually, in_repository, mysql_login, name,
};

type Way = fn(&Site, &str, &mut Rng, &mut Vec<i64>) -> Result<()>;

pub const WAYS: [(&str, Way); 9] = [
    ("component", component),
    ("handle", handle),
    ("stamp", stamp),
    ("script", script),
    ("folder", folder),
    ("wasi-http", wasi_http),
    ("http", http),
    ("kettle", kettle),
    ("mysql", mysql_protocol),
];

pub struct Site {
    home: Sandbox,
    pub store: String,
    /// For HTTP and for MySQL, of each server.
    ports: [[u16; 2]; 2],
}

impl Site {
    pub fn prepare(home: Sandbox, store: String, ports: [[u16; 2]; 2]) -> Site {
        let site = Site { home, store, ports };
        site.home.write("rows.csv", format!("a,b\n{}", "x,y\n".repeat(20_000)));
        std::fs::create_dir(site.home.path("ids")).unwrap();
        copy_folder(&in_repository("guest/dist"), &site.home.path(""));
        for (sequence, settings) in super::SEQUENCES {
            site.home.write(
                &format!("{sequence}.sql"),
                format!("SELECT\nnext value for {sequence},\n1;\n").repeat(500),
            );
            Ran::of(&mut site.wasmtime(&format!("--dir ids seqmark-file.wasm create {sequence} {settings}")))
                .ok();
        }
        site
    }

    pub fn serve(&self, server: usize) -> Served {
        let ([http, mysql], store) = (self.ports[server], &self.store);
        self.home.serve(&format!(
            "--no-create --store {store} --listen 127.0.0.1:{http} --mysql-listen 127.0.0.1:{mysql}"
        ))
    }

    fn url(&self, server: usize) -> String {
        format!("http://127.0.0.1:{}", self.ports[server][0])
    }

    /// Both servers, from either.
    fn urls(&self, rng: &mut Rng) -> String {
        let first = rng.usize(..2);
        format!("{},{}", self.url(first), self.url(1 - first))
    }

    fn wasmtime(&self, line: &str) -> Command {
        let mut wasmtime = self.home.command("wasmtime");
        wasmtime.arg("run").args(line.split_whitespace());
        wasmtime
    }

    /// Runs a program whose lines begin with IDs, and kills it soon after the first.
    fn run_and_kill(&self, mut command: Command, rng: &mut Rng, ids: &mut Vec<i64>) -> Result<()> {
        let [out, err] = [(); 2].map(|()| self.home.path(&format!("{}.txt", fastrand::u64(..))));
        let mut process = Running::start(command.stdout(File::create(&out)?).stderr(File::create(&err)?));
        eventually("it draws or ends", || {
            (out.metadata().ok()?.len() > 0 || process.0.try_wait().ok()?.is_some()).then_some(())
        });
        thread::sleep(Duration::from_micros(rng.u64(..30_000)));
        drop(process);
        let [printed, complaint] = [out, err]
            .map(|file| std::fs::read_to_string(&file).inspect(|_| drop(std::fs::remove_file(file))));
        let (printed, complaint) = (printed?, complaint?);
        let whole_lines = printed.split_inclusive('\n').filter(|line| line.ends_with('\n'));
        ids.extend(whole_lines.filter_map(|line| line.split([',', '\n']).next()?.parse::<i64>().ok()));
        ensure!(complaint.is_empty(), "{complaint}");
        Ok(())
    }
}

/// `seqmark.wasm` in this process, over the store or over the servers.
fn component(site: &Site, sequence: &str, rng: &mut Rng, ids: &mut Vec<i64>) -> Result<()> {
    let holder = Seqmark::builder().token(ADMIN_TOKEN).open(if rng.bool() {
        site.store.clone()
    } else {
        site.urls(rng)
    })?;
    for _ in 0..20 {
        ids.push(holder.next_value(sequence)?);
        ids.extend(holder.next_block(sequence, rng.u64(1..20))?);
    }
    Ok(())
}

fn handle(site: &Site, sequence: &str, rng: &mut Rng, ids: &mut Vec<i64>) -> Result<()> {
    let mut drawer = site.home.command(env!("CARGO_BIN_EXE_draw-forever"));
    drawer.args([&site.store, sequence]);
    site.run_and_kill(drawer, rng, ids)
}

fn stamp(site: &Site, sequence: &str, rng: &mut Rng, ids: &mut Vec<i64>) -> Result<()> {
    site.run_and_kill(
        site.home.seqmark(&format!("stamp rows.csv --sequence {sequence} --store {}", site.store)),
        rng,
        ids,
    )
}

fn script(site: &Site, sequence: &str, rng: &mut Rng, ids: &mut Vec<i64>) -> Result<()> {
    let mut sql = site.home.seqmark(&format!("sql {sequence}.sql --store {}", site.urls(rng)));
    sql.env("SEQMARK_TOKEN", ADMIN_TOKEN);
    site.run_and_kill(sql, rng, ids)
}

fn folder(site: &Site, sequence: &str, rng: &mut Rng, ids: &mut Vec<i64>) -> Result<()> {
    site.run_and_kill(
        site.wasmtime(&format!("--dir ids seqmark-file.wasm next {sequence} -n 20000")),
        rng,
        ids,
    )
}

fn wasi_http(site: &Site, sequence: &str, rng: &mut Rng, ids: &mut Vec<i64>) -> Result<()> {
    let variables = format!("--env=SEQMARK_URL={} --env=SEQMARK_TOKEN={ADMIN_TOKEN}", site.urls(rng));
    site.run_and_kill(
        site.wasmtime(&format!("-S http {variables} seqmark-http.wasm next {sequence} -n 9000")),
        rng,
        ids,
    )
}

fn http(site: &Site, sequence: &str, rng: &mut Rng, ids: &mut Vec<i64>) -> Result<()> {
    let client = seqmark_client::connect(&site.urls(rng), &Settings::with_token(ADMIN_TOKEN))?;
    for _ in 0..40 {
        ids.push(client.next_value(&name(sequence))?);
        ids.extend(client.next_block(&name(sequence), Count::nearest(rng.u64(1..20)))?);
    }
    Ok(())
}

fn kettle(site: &Site, sequence: &str, rng: &mut Rng, ids: &mut Vec<i64>) -> Result<()> {
    let agent = ureq::Agent::config_builder().http_status_as_error(false).proxy(None).build().new_agent();
    let url = site.url(rng.usize(..2));
    for increment in (0..40).map(|_| rng.i64(1..100)) {
        let request = agent.get(format!("{url}/kettle/nextSequence/?name={sequence}&increment={increment}"));
        let xml = request
            .header("authorization", format!("Bearer {ADMIN_TOKEN}"))
            .call()?
            .body_mut()
            .read_to_string()?;
        let value =
            xml.split_once("<value>").and_then(|(_, rest)| rest.split_once('<')?.0.parse::<i64>().ok());
        ids.extend(value.map(|first| first..first + increment).context(xml)?);
    }
    Ok(())
}

fn mysql_protocol(site: &Site, sequence: &str, rng: &mut Rng, ids: &mut Vec<i64>) -> Result<()> {
    let mut connection = mysql_login(site.ports[rng.usize(..2)][1], "admin", ADMIN_TOKEN)?;
    for _ in 0..20 {
        ids.extend(connection.query_first::<i64, _>(format!("SELECT NEXT VALUE FOR {sequence}"))?);
        let reply: String =
            connection.exec_first("SELECT mycat_seq_nextval(?)", (sequence,))?.context("a row")?;
        let (first, count) = reply.split_once(',').context("two numbers")?;
        ids.extend((first.parse::<i64>()?..).take(count.parse()?));
    }
    Ok(())
}
