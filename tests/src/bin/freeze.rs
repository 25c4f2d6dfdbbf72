//! Saves what a release promises to keep, in a new folder of `tests/released`: a store of each
//! kind, backups, a witness, the WIT, the OpenAPI document and the flags. It needs the databases' programs.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use seqmark_api::{Operations, Role, Token};
use seqmark_core::*;
use seqmark_drivers::{Database, IfMissing};
use seqmark_folder::{Folder, NativeFiles};
use seqmark_tests::released::{COUNTER_URL, SECRET, each, features, flags, invoices, moment, witnessed};
use seqmark_tests::{
    DatabaseServer, InMemory, MysqlServer, Postgres, Ran, Sandbox, copy_folder, in_repository, name,
};

/// Leaves a sequence in each state that a record can be in.
fn live_a_little(store: &(impl Admin + Reserve)) -> Result<()> {
    let change = |sequence, change| store.change(&name(sequence), &change).map(drop);
    let create = |sequence, options| change(sequence, Change::Create(options));
    let draw = |sequence, count| store.reserve(&Request::exactly(name(sequence), Count::nearest(count)));
    let plain = Options::default;
    let (description, block_size) = (Some("It's \"ours\"\\\n".into()), Some(BlockSize::parse("50")?));
    let warn_at = Some(Some(i32::MAX.into()));
    create(
        "Orders",
        Options { start: Some(1_000), step: Some(10), block_size, description, warn_at, ..plain() },
    )?;
    create("订单", Options { start: Some(-9_007_199_254_740_993), step: Some(-1), ..plain() })?;
    create("wrapped", Options { max: Some(4), cycle: Some(true), ..plain() })?;
    create(
        "events",
        Options { kind: Some(KindName::Time), datacenter: Some(3), worker: Some(9), ..plain() },
    )?;
    ["advanced", "deleted", "rewound", "unused"].into_iter().try_for_each(|each| create(each, plain()))?;
    for sequence in ["Orders", "订单", "wrapped", "wrapped", "events", "deleted"] {
        draw(sequence, 3)?;
    }
    change("advanced", Change::Advance(Target::To(5_000)))?;
    change("deleted", Change::Delete)?;
    let seen = Some(Position { generation: 0, tidemark: 700 });
    store
        .reserve(&Request { seen, ..Request::exactly(name("rewound"), Count::ONE) })
        .expect_err("it is behind");
    let rule = Rule::new(Pattern::parse("tmp.*")?, true).with(Some(1_234), None, block_size);
    store.set_rules(&Rules { list: vec![rule], version: None })?;
    Ok(())
}

fn fill_database(home: &Sandbox, location: impl AsRef<std::ffi::OsStr>) -> Result<Database> {
    let store = home.open(location, IfMissing::Create)?.acting_as("ops");
    live_a_little(&store)?;
    let mut counter = Counter::at(COUNTER_URL, CounterKind::Last, "counters");
    counter.column = Some("value".into());
    let create = Change::Create(Options { counter: Some(Some(counter)), ..Options::default() });
    store.acting_as("ops").store().transact(&[], |transaction| {
        transaction.change(&name("row"), &create)?;
        transaction.add_token(&Token::new("shop", Role::Issuer, &["order*"]), SECRET)
    })?;
    features::add(&store)?;
    invoices::add(&store)?;
    invoices::add_to_database(&store)?;
    features::add_to_database(&store)?;
    Ok(store)
}

fn save_stores(folder: &Path) -> Result<()> {
    let home = Sandbox::default();
    let store = fill_database(&home, home.store())?;
    // A database server with no replica would refuse this.
    store.set_synchronous(true)?;
    fs::write(folder.join("backup.json"), store.backup()?)?;
    drop(store);
    fs::copy(home.store(), folder.join("sqlite.db"))?;
    fs::create_dir(folder.join("folder"))?;
    let cells = Folder(NativeFiles(folder.join("folder")));
    live_a_little(&cells)?;
    features::add(&cells)?;
    invoices::add(&cells)?;
    let (postgres, mariadb) =
        (Postgres::start(Sandbox::default(), &[]), MysqlServer::mariadb(Sandbox::default(), &[]));
    fill_database(&home, postgres.url())?;
    fill_database(&home, mariadb.url())?;
    for (file, mut tool, options) in [
        ("postgres.sql", postgres.tool("pg_dump"), "--no-owner --inserts"),
        ("mysql.sql", mariadb.tool("mariadb-dump"), "--compact --default-character-set=utf8mb4 ids"),
    ] {
        let dump = Ran::of(tool.args(options.split(' '))).ok();
        // Comments and the client's own commands, which other versions of it may not know.
        let is_sql =
            |line: &&str| !line.is_empty() && !["--", "\\", "/*"].iter().any(|start| line.starts_with(start));
        fs::write(folder.join(file), dump.lines().filter(is_sql).collect::<Vec<_>>().join("\n") + "\n")?;
    }
    witnessed::save(folder)?;
    witnessed::save_supply(folder, &postgres)
}

fn main() -> Result<()> {
    let folder = PathBuf::from(std::env::args_os().nth(1).context("give a folder to make")?);
    let calls = fs::read_to_string(each("replies.txt").pop().context("nothing is released")?)?;
    fs::create_dir(&folder).context("what is released never changes, so the folder must be new")?;
    save_stores(&folder)?;
    let store = folder.join("sqlite.db");
    fs::write(folder.join("later-backup.json"), moment::backup(&store))?;
    fs::write(folder.join("replies.txt"), moment::replay(&store, &calls))?;
    fs::copy(in_repository("guest/dist/seqmark-http.wasm"), folder.join("seqmark-http.wasm"))?;
    copy_folder(&in_repository("wit"), &folder.join("wit"));
    fs::write(folder.join("openapi.json"), seqmark_server::openapi())?;
    Ok(fs::write(folder.join("flags.txt"), flags("").join("\n") + "\n")?)
}
