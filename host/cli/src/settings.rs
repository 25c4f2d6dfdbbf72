//! The options of `create` and `alter`, which follow from the table of settings.

use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};
use seqmark_core::{Options, Result, SETTINGS, Setting, Takes};

#[derive(Args)]
pub struct Settings {
    #[command(flatten)]
    given: Given,
    /// Accept repeats: to switch cycle off after a wrap, take a format that may give an earlier number, or give up a counter that cannot be read
    #[arg(long)]
    allow_reuse: bool,
    /// If the URL of a counter or a column has no password, store the one in PGPASSWORD, ~/.pgpass or MYSQL_PWD
    #[arg(long)]
    keep_password: bool,
    #[command(flatten)]
    counter: crate::counter::CounterOptions,
    #[command(flatten)]
    feeds: crate::columns::FeedOptions,
}

impl Settings {
    pub fn adds_feeds(&self) -> bool {
        self.feeds.adds()
    }

    pub fn options(self) -> Result<Options> {
        let mut options = Options {
            counter: self.counter.setting(self.keep_password)?,
            feeds: self.feeds.setting(self.keep_password)?,
            allow_reuse: self.allow_reuse,
            ..Options::default()
        };
        for (setting, text) in self.given.0 {
            options.set(setting, &text)?;
        }
        Ok(options)
    }
}

struct Given(Vec<(&'static Setting, String)>);

fn opposite(setting: &Setting) -> String {
    format!("no-{}", setting.flag())
}

fn arguments(setting: &'static Setting) -> Vec<Arg> {
    let default =
        if setting.default.is_empty() { String::new() } else { format!(" [default: {}]", setting.default) };
    let argument = Arg::new(setting.key).long(setting.flag()).help(format!("{}{default}", setting.help));
    let value_name = match setting.takes {
        Takes::Switch => {
            let off = Arg::new(opposite(setting))
                .long(opposite(setting))
                .help(format!("Switch --{} off", setting.flag()));
            return [argument.conflicts_with(opposite(setting)), off]
                .map(|each| each.action(ArgAction::SetTrue))
                .into();
        }
        Takes::Feeds => return Vec::new(),
        Takes::Text(_) => {
            return vec![argument.value_name(if setting.key == "time_zone" { "ZONE" } else { "TEXT" })];
        }
        Takes::Choice(choices) => choices.iter().map(|(value, _)| *value).collect::<Vec<_>>().join("|"),
        Takes::NumberOrNone => "N|none".into(),
        Takes::BlockSize => "N|auto".into(),
        Takes::Time => "WHEN".into(),
        Takes::Number => "N".into(),
    };
    let parse = move |text: &str| seqmark_api::parse_setting(setting, text);
    vec![argument.value_name(value_name).value_parser(parse).allow_hyphen_values(true)]
}

impl Args for Given {
    fn augment_args(command: Command) -> Command {
        command.args(SETTINGS.iter().flat_map(arguments))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Given::augment_args(command)
    }
}

impl FromArgMatches for Given {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Given, clap::Error> {
        let text = |setting: &Setting| match setting.takes {
            Takes::Feeds => None,
            Takes::Switch if matches.get_flag(setting.key) => Some("true".into()),
            Takes::Switch => matches.get_flag(&opposite(setting)).then(|| "false".into()),
            _ => matches.get_one::<String>(setting.key).cloned(),
        };
        Ok(Given(SETTINGS.iter().filter_map(|setting| Some((setting, text(setting)?))).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Given::from_arg_matches(matches).map(|given| *self = given)
    }
}
