//! `wasi:cli/run`: the heart of the `seqmark` command, for scripts that want an exit status.

use std::collections::BTreeMap;
use std::io::{BufWriter, Write};

use lexopt::prelude::{Long, Short, Value, ValueExt};
use seqmark_core::{
    Admin, Advance, Change, Code, Count, Date, Dates, Drawn, Error, LedgerLine, LedgerQuery, MarginFor,
    Meaning, Name, Options, Purpose, Recovery, Result, SETTINGS, Setting, Skip, Takes, parse_number,
    upgrade_summary,
};
use wasip2::cli::{environment, stderr, stdout};

use crate::{Component, Own, Runnable};

const USAGE: &str = "\
  next NAME [-n COUNT] [--create] | next NAME --key TEXT [--date DATE]
  create NAME [SETTINGS]
  alter NAME [SETTINGS] [--allow-reuse]
  advance NAME --to VALUE | --past VALUE [--as id|number] [--reason TEXT]
  restart NAME [--at N] --allow-reuse
  show NAME | list | delete NAME | undelete NAME
  pause NAME | resume NAME
  ledger NAME [--period DATES] [--from DATES] [--to DATES] | void NAME NUMBER --reason TEXT
  recover [--margin N] [--margin-for PATTERN=N]... [--suggested] [--dry-run] [--allow-exhaustion] [--moved]
  upgrade
settings:";

fn is_switch(flag: &str) -> bool {
    let setting = Setting::named(&flag.trim_start_matches("no-").replace('-', "_"));
    ["create", "allow-reuse", "help", "suggested", "dry-run", "allow-exhaustion"].contains(&flag)
        || setting.is_some_and(|setting| setting.takes == Takes::Switch)
}

fn usage_of(setting: &Setting) -> String {
    let flag = setting.flag();
    match setting.takes {
        Takes::Switch => format!("\n  --{flag}, --no-{flag}: {}", setting.help),
        Takes::Time => format!("\n  --{flag} MS: milliseconds since 1970"),
        Takes::Feeds => format!("\n  --{flag} 'TABLE.COLUMN in URL': {}", setting.help),
        _ => format!("\n  --{flag} VALUE: {}", setting.help),
    }
}

impl<S: Runnable> wasip2::exports::cli::run::Guest for Component<Own<S>> {
    fn run() -> Result<(), ()> {
        run::<S>().map_err(|error| say(&format!("error ({}): {error}", error.code.as_str())))
    }
}

fn say(line: &str) {
    // There is nowhere left to report a failure.
    let _ = writeln!(stderr::get_stderr(), "{line}");
}

fn print<T: std::fmt::Display>(lines: impl IntoIterator<Item = T>) -> Result<()> {
    let mut out = BufWriter::new(stdout::get_stdout());
    let written = lines.into_iter().try_for_each(|line| writeln!(out, "{line}")).and_then(|()| out.flush());
    written.map_err(|error| Code::Other.error(format!("cannot write the output: {error}")))
}

fn blaming(flag: &str) -> impl Fn(Error) -> Error {
    move |error| Code::Invalid.error(format!("--{flag}: {error}"))
}

#[derive(Default)]
struct Arguments {
    words: Vec<String>,
    flags: BTreeMap<String, Vec<String>>,
}

impl Arguments {
    fn read() -> Result<Arguments, lexopt::Error> {
        let mut parser = lexopt::Parser::from_iter(environment::get_arguments());
        let mut arguments = Arguments::default();
        while let Some(argument) = parser.next()? {
            let flag = match argument {
                Value(word) => {
                    arguments.words.push(word.string()?);
                    continue;
                }
                Short('n') => "count".to_owned(),
                Short('h') => "help".to_owned(),
                Long(flag) => flag.to_owned(),
                Short(_) => return Err(argument.unexpected()),
            };
            let value = if is_switch(&flag) { String::new() } else { parser.value()?.string()? };
            arguments.flags.entry(flag).or_default().push(value);
        }
        Ok(arguments)
    }

    fn switch(&mut self, flag: &str) -> bool {
        self.flags.remove(flag).is_some()
    }

    /// The last value that a flag was given.
    fn text(&mut self, flag: &str) -> Option<String> {
        self.flags.remove(flag)?.pop()
    }

    fn value<T>(&mut self, flag: &str, parse: fn(&str) -> Result<T>) -> Result<Option<T>> {
        self.text(flag).map(|text| parse(&text)).transpose().map_err(blaming(flag))
    }

    fn values<T>(&mut self, flag: &str, parse: fn(&str) -> Result<T>) -> Result<Vec<T>> {
        let texts = self.flags.remove(flag).unwrap_or_default();
        texts.iter().map(|text| parse(text).map_err(blaming(flag))).collect()
    }

    fn recovery(&mut self) -> Result<Recovery> {
        Ok(Recovery {
            backup: None,
            margins_for: self.values("margin-for", MarginFor::parse)?,
            margin: self.value("margin", seqmark_core::parse_margin)?,
            is_suggested: self.switch("suggested"),
            is_dry_run: self.switch("dry-run"),
            allows_exhaustion: self.switch("allow-exhaustion"),
            has_moved: self.switch("moved"),
            witnesses: Vec::new(),
        })
    }

    fn options(&mut self) -> Result<Options> {
        let mut options = Options { allow_reuse: self.switch("allow-reuse"), ..Options::default() };
        for (setting, flag) in SETTINGS.iter().map(|setting| (setting, setting.flag())) {
            let text = match setting.takes {
                Takes::Switch if self.switch(&format!("no-{flag}")) => Some("false".into()),
                Takes::Switch => self.switch(&flag).then(|| "true".into()),
                _ => self.text(&flag),
            };
            text.map_or(Ok(()), |text| options.set(setting, &text)).map_err(blaming(&flag))?;
        }
        Ok(options)
    }

    /// Refuses what is left over, before anything is done.
    fn finish(&self) -> Result<()> {
        match self.flags.keys().next() {
            Some(flag) => Err(Code::Invalid.error(format!("--{flag} does not belong here; try `help`"))),
            None => Ok(()),
        }
    }
}

fn run<S: Runnable>() -> Result<()> {
    let usage = format!(
        "usage: {} COMMAND\n  {USAGE}{}",
        S::INVOCATION,
        SETTINGS.iter().map(usage_of).collect::<String>()
    );
    let misused = |cause: &str| -> Error { Code::Invalid.error(format!("{cause}\n{usage}")) };
    let mut arguments = Arguments::read().map_err(|error| misused(&error.to_string()))?;
    let words = std::mem::take(&mut arguments.words);
    let (verb, name) = match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        _ if arguments.switch("help") => return print([&usage]),
        ["help"] => return print([&usage]),
        ["list"] => {
            return arguments
                .finish()
                .and_then(|()| print(S::with(Admin::list)?.iter().map(|each| each.name.as_str())));
        }
        ["upgrade"] => {
            return arguments
                .finish()
                .and_then(|()| S::with(Admin::upgrade))
                .map(|raised| say(upgrade_summary(raised)));
        }
        ["recover"] => {
            let recovery = arguments.recovery()?;
            let recovered = arguments.finish().and_then(|()| S::with(|store| store.recover(&recovery)))?;
            if let Some(skips) = &recovered.sequences {
                let rows = skips.iter().map(|skip| skip.cells().join("\t"));
                print([Skip::HEADINGS.join("\t")].into_iter().chain(rows))?;
            }
            [recovered.summary()].iter().chain(&recovered.notes).for_each(|line| say(line));
            return Ok(());
        }
        ["void", name, number] => {
            let reason = arguments.text("reason").ok_or_else(|| misused("give --reason"))?;
            let line = arguments
                .finish()
                .and_then(|()| S::with(|store| store.void(&Name::parse(name)?, number, &reason)))?;
            say(&line.voiding_summary());
            return Ok(());
        }
        [verb, name] => (verb, Name::parse(name)?),
        _ => return Err(misused("expected a command and one name")),
    };
    let change = match verb {
        "next" => return next::<S>(name, arguments),
        "show" => return arguments.finish().and_then(|()| show::<S>(&name)),
        "ledger" => return ledger::<S>(&name, arguments),
        "create" => Change::Create(arguments.options()?),
        "alter" => Change::alter(arguments.options()?),
        "advance" => {
            let (to, past) = (arguments.text("to"), arguments.text("past"));
            let (is_past, meaning) = (past.is_some(), arguments.value("as", Meaning::parse)?);
            let value = to.xor(past).ok_or_else(|| misused("give one of --to and --past"))?;
            Change::AdvanceBy(Advance { value, is_past, meaning, reason: arguments.text("reason") })
        }
        "restart" => Change::Restart {
            at: arguments.value("at", parse_number)?,
            allow_reuse: arguments.switch("allow-reuse"),
        },
        "delete" => Change::Delete,
        "pause" | "resume" => Change::pausing(verb == "pause"),
        "undelete" => Change::Undelete,
        _ => return Err(misused(&format!("{verb:?} is not a command"))),
    };
    arguments.finish()?;
    apply::<S>(&name, &change)
}

fn apply<S: Runnable>(name: &Name, change: &Change) -> Result<()> {
    let (notice, outcome) = S::with(|store| Ok((S::creation_notice(store), store.change(name, change)?)))?;
    notice.into_iter().chain([outcome.summary(change).as_str()]).for_each(say);
    outcome.notes.iter().for_each(|note| say(note));
    Ok(())
}

fn next<S: Runnable>(name: Name, mut arguments: Arguments) -> Result<()> {
    let store = Own::<S>::default();
    if let Some(key) = arguments.text("key") {
        let date = arguments.value("date", Date::parse)?;
        let entry = arguments.finish().and_then(|()| S::with(|store| store.issue(&name, &key, date)))?;
        entry.note.inspect(|note| say(note));
        return print([entry.number.text]);
    }
    let count = arguments.value("count", Count::parse)?.unwrap_or(Count::ONE);
    let create = arguments.switch("create");
    arguments.finish()?;
    let draw = |count| Drawn::reserve(&store, &name, Purpose::Numbers, count);
    // One that was deleted comes back as it was.
    let make = || match apply::<S>(&name, &Change::Undelete) {
        Err(error) if error.code == Code::NotFound => apply::<S>(&name, &Change::Create(Options::default())),
        undeleted => undeleted,
    };
    S::with(|store| Ok(seqmark_core::portions(store, &name, count)))?.try_for_each(|count| {
        let drawn =
            if create { seqmark_core::creating_if_missing(|| draw(count), make)? } else { draw(count)? };
        print(drawn.numbers().map(|number| number.text))
    })
}

/// With tabs between the columns. No cell has one.
fn ledger<S: Runnable>(name: &Name, mut arguments: Arguments) -> Result<()> {
    let [period, from, to] = ["period", "from", "to"].map(|flag| arguments.value(flag, Dates::parse));
    let query = LedgerQuery { period: period?, from: from?, to: to?, ..LedgerQuery::default() };
    arguments.finish()?;
    let mut heading = Some(LedgerLine::COLUMNS.join("\t"));
    let mut show = |line: LedgerLine| {
        let cells = line.cells().iter().map(|cell| cell.replace(char::is_control, " ")).collect::<Vec<_>>();
        print(heading.take().into_iter().chain([cells.join("\t")]))
    };
    S::with(|store| store.each_ledger_line(name, &query, &mut show))
}

fn show<S: Runnable>(name: &Name) -> Result<()> {
    let fields = S::with(|store| store.describe(name))?.fields();
    print(
        fields
            .iter()
            .filter(|(_, value)| !value.is_empty())
            .map(|(field, value)| format!("{field}: {}", value.escape_debug())),
    )
}
