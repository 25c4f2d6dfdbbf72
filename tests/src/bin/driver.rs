//! Takes the steps of `tests/hosts/conformance.txt` with `seqmark-embed`.

use std::collections::HashSet;

use anyhow::{Context, Result, bail};
use seqmark_embed::{Change, Date, Error, LedgerQuery, Options, Seqmark, Sequence, Target};

fn options(words: &[&str]) -> Result<Options> {
    Ok(Options::read(&words.iter().filter_map(|word| word.split_once('=')).collect::<Vec<_>>())?)
}

fn described(Sequence { name, definition, next, .. }: Sequence) -> String {
    let next = next.map_or("none".into(), |next| next.to_string());
    format!("{} {} {} {next}", name.as_str(), definition.start, definition.step)
}

/// How many different IDs four threads get.
fn crowd(ids: &Seqmark, name: &str, each: u32) -> Result<usize> {
    std::thread::scope(|scope| {
        let threads =
            [(); 4].map(|()| scope.spawn(|| (0..each).map(|_| ids.next_value(name)).collect::<Vec<_>>()));
        let drawn = threads.into_iter().flat_map(|thread| thread.join().expect("it draws"));
        Ok(drawn.collect::<Result<HashSet<_>, _>>()?.len())
    })
}

fn step(ids: &Seqmark, words: &[&str], drawn: &HashSet<String>) -> Result<String> {
    let change = |name, change| anyhow::Ok(described(ids.change(name, &change)?.sequence));
    Ok(match *words {
        ["create", name, ref rest @ ..] => change(name, Change::Create(options(rest)?))?,
        ["ensure", name, ref rest @ ..] => described(ids.create_if_missing(name, options(rest)?)?),
        ["alter", name, ref rest @ ..] => {
            change(name, Change::Alter { options: options(rest)?, version: None })?
        }
        ["describe", name] => described(ids.describe(name)?),
        ["advance", name, to] => change(name, Change::Advance(Target::To(to.parse()?)))?,
        ["next", name] => ids.next_value(name)?.to_string(),
        ["block", name, count] => {
            let block = ids.next_block(name, count.parse()?)?;
            format!("{} {} {}", block.first(), block.step(), block.count())
        }
        ["number", name] => ids.next_number(name)?,
        ["issue", name, key, date] => {
            let entry = ids.issue(name, key, Some(Date::parse(date)?))?;
            format!("{} {}", entry.number.text, entry.date.context("no date")?)
        }
        ["void", name, number, reason] => ids.void(name, number, reason)?.fate.to_string(),
        ["ledger", name] => {
            let lines = ids.ledger(name, &LedgerQuery::default())?.lines.into_iter();
            let lines =
                lines.map(|line| format!("{}:{}:{}", line.number, line.fate, line.key.unwrap_or_default()));
            lines.collect::<Vec<_>>().join(" ")
        }
        ["totals", name, from, to] => {
            let [from, to] =
                [Date::parse(from)?, Date::parse(to)?].map(|day| Some(seqmark_embed::Dates::Day(day)));
            let query = LedgerQuery { from, to, totals: Some(true), ..LedgerQuery::default() };
            ids.ledger(name, &query)?.totals.unwrap_or_default().to_string()
        }
        ["crowd", name, each] => crowd(ids, name, each.parse()?)?.to_string(),
        ["drop", _] => {
            drawn.iter().for_each(|name| ids.drop_block(name));
            "dropped".into()
        }
        _ => bail!("there is no step {words:?}"),
    })
}

fn main() -> Result<()> {
    let store = std::env::args().nth(1).context("give a store")?;
    let opened =
        if store == "forgetful" { Seqmark::open_forgetful_for_tests() } else { Seqmark::open(store) };
    let mut named = HashSet::new();
    for line in std::io::stdin().lines() {
        let line = line?;
        let words: Vec<_> = line.split_whitespace().collect();
        named.extend(words.get(1).map(|name| name.to_string()));
        let answer =
            opened.as_ref().map_err(|error| error.clone().into()).and_then(|ids| step(ids, &words, &named));
        match answer {
            Ok(answer) => println!("{answer}"),
            Err(error) => {
                eprintln!("{error}");
                println!("error {}", error.downcast::<Error>()?.code.as_str());
            }
        }
    }
    Ok(())
}
