//! Every comparison, each beside its peer in one run. Use `tests/bench`.

mod databases;
mod distant;
mod files;
mod frames;
mod in_process;
mod load;
mod measure;
mod million;
mod numbers;
mod packages;
mod report;
mod server;
mod supply;
mod witness;

const GROUPS: &[(&str, fn())] = &[
    ("handle", in_process::handle),
    ("call", in_process::call),
    ("time", in_process::time_ordered),
    ("node", packages::node),
    ("python", packages::python),
    ("go", packages::go),
    ("java", packages::java),
    ("next", files::next),
    ("start", files::one_id),
    ("stamp", files::stamp),
    ("http", server::auto_blocks),
    ("caps", server::caps),
    ("numbers", numbers::over_http),
    ("scattered", in_process::scattered),
    ("ledger", numbers::ledger),
    ("periods", numbers::open_periods),
    ("durable", server::block_size_1),
    ("many", server::many_sequences),
    ("postgres", databases::postgres),
    ("mariadb", databases::mariadb),
    ("mysql", databases::mysql_protocol),
    ("forward", databases::forwarded_inserts),
    ("supply", supply::inserts),
    ("copy", databases::copy),
    ("distant-postgres", distant::postgres),
    ("distant-mariadb", distant::mariadb),
    ("witness", witness::cost),
    ("witness-size", witness::size),
    ("healing", witness::healing),
    ("frames", frames::scrolling),
    ("growth", files::ten_times_the_size),
    ("million", million::memory),
    ("million-speed", million::speed),
];

fn main() -> anyhow::Result<()> {
    let wanted: Vec<_> = std::env::args().skip(1).collect();
    if let Some(unknown) = wanted.iter().find(|wanted| GROUPS.iter().all(|(name, _)| name != wanted)) {
        anyhow::bail!(
            "{unknown} is not one of {:?}",
            GROUPS.iter().map(|(name, _)| name).collect::<Vec<_>>()
        );
    }
    for (name, run) in
        GROUPS.iter().filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|wanted| wanted == name))
    {
        println!("\n{name}");
        run();
    }
    Ok(())
}
