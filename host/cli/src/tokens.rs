//! `seqmark token`.

use anyhow::Result;
use clap::{Args, Subcommand};
use jiff::Timestamp;
use seqmark_api::{Role, Rotation, Token, TokenChange, TokenList, TokenStatus, TokenStatuses, parse_expiry};
use seqmark_client::local;
use seqmark_core::{Code, Count, Name, refuse};
use seqmark_drivers::IfMissing;

use crate::input::one_of;
use crate::output::{Output, lines, say, table};
use crate::store::Location;

#[derive(Subcommand)]
pub enum Action {
    /// List the tokens
    List,
    /// List the tokens with their limits and their last use
    Status,
    /// Show what a token draws, by sequence and address
    Usage(crate::callers::Usage),
    /// Make a token and print its secret, which is not shown again
    Create {
        /// What the audit trail will call whoever uses it
        name: String,
        /// An admin can do anything, a viewer can only read, and an issuer draws from its patterns
        #[arg(long, value_parser = one_of::<Role>())]
        role: Role,
        /// Names that an issuer may use, in which * matches anything. Can be repeated
        #[arg(long = "pattern", value_name = "PATTERN")]
        patterns: Vec<String>,
        #[command(flatten)]
        limits: Limits,
    },
    /// Suspend a token, or change its patterns or limits. Its secret stays
    Alter {
        name: Name,
        /// Refuse its every request. Programs keep the IDs that they already have
        #[arg(long, conflicts_with = "resume")]
        suspend: bool,
        /// Accept it again
        #[arg(long)]
        resume: bool,
        /// Names that an issuer may use, in place of those that it has. Can be repeated
        #[arg(long = "pattern", value_name = "PATTERN")]
        patterns: Vec<String>,
        #[command(flatten)]
        limits: Limits,
    },
    /// Give a token a new secret, and print that. The old one goes on working for a while
    Rotate {
        name: Name,
        /// For how long, such as 15m or 7d. With 0s, every old secret stops at once
        #[arg(long, value_name = "TIME", default_value = "1d", value_parser = crate::input::duration)]
        overlap: std::time::Duration,
    },
    /// Revoke a token
    Revoke { name: Name },
    /// Print the admin token that this account's server saved at its first start
    Local,
}

/// A limit, or none. clap would take an `Option` for a flag whose value may be left out.
#[derive(Clone)]
struct Limit<T>(Option<T>);

#[derive(Args)]
pub struct Limits {
    /// Refuse it from a date, from a time with its offset, after a while such as 30d, or never
    #[arg(long, value_name = "WHEN", value_parser = |text: &str| parse_expiry(text, Timestamp::now()).map(Limit))]
    expires: Option<Limit<Timestamp>>,
    /// The most IDs that one request gets
    #[arg(long, value_name = "N|none", value_parser = cap)]
    max_per_request: Option<Limit<u64>>,
    /// The most IDs that it gets in a minute, from all sequences and servers
    #[arg(long, value_name = "N|none", value_parser = cap)]
    max_per_minute: Option<Limit<u64>>,
}

fn cap(text: &str) -> seqmark_core::Result<Limit<u64>> {
    (!text.trim().eq_ignore_ascii_case("none"))
        .then(|| Count::parse(text).map(Count::get))
        .transpose()
        .map(Limit)
}

impl Limits {
    fn change(self) -> TokenChange {
        TokenChange {
            expires_at: self.expires.map(|limit| limit.0),
            max_per_request: self.max_per_request.map(|limit| limit.0),
            max_per_minute: self.max_per_minute.map(|limit| limit.0),
            ..TokenChange::default()
        }
    }
}

fn show(statuses: &[TokenStatus]) -> Result<()> {
    let row = |TokenStatus { token, limits, last_used_at, .. }: &TokenStatus| {
        let (used, limits) =
            (last_used_at.map_or("never".into(), |at| at.to_string()), limits.phrases().collect::<Vec<_>>());
        [token.name.clone(), token.role.to_string(), used, token.patterns.join(", "), limits.join(", ")]
    };
    table(["NAME", "ROLE", "LAST USE", "PATTERNS", "LIMITS"], statuses.iter().map(row))
}

impl Action {
    pub fn run(self, at: &Location, output: Output) -> Result<()> {
        match self {
            Action::List => {
                let statuses = at.existing()?.token_statuses()?;
                let list = TokenList { tokens: statuses.into_iter().map(|status| status.token).collect() };
                let row = |token: &Token| {
                    let created = token.created_at.map(|at| at.to_string()).unwrap_or_default();
                    [token.name.clone(), token.role.to_string(), created, token.patterns.join(", ")]
                };
                output.either(&list, || {
                    table(["NAME", "ROLE", "CREATED", "PATTERNS"], list.tokens.iter().map(row))
                })
            }
            Action::Status => {
                let list = TokenStatuses { tokens: at.existing()?.token_statuses()? };
                output.either(&list, || show(&list.tokens))
            }
            Action::Usage(usage) => usage.of_token(at, output),
            Action::Create { name, role, patterns, limits } => {
                let (store, change) = (at.existing()?, limits.change());
                let created = store.create_token(&Token { name, role, patterns, created_at: None })?;
                let name = Name::parse(&created.name)?;
                // Nobody has its secret until it has its limits.
                if change != TokenChange::default() {
                    store.alter_token(&name, &change).inspect_err(|_| drop(store.revoke_token(&name)))?;
                }
                output.either(&created, || lines([&created.token]))
            }
            Action::Alter { name, suspend, resume, patterns, limits } => {
                let mut change = limits.change();
                change.suspended = (suspend || resume).then_some(suspend);
                change.patterns = (!patterns.is_empty()).then_some(patterns);
                if change == TokenChange::default() {
                    refuse!(Invalid, "say what to change; `seqmark token alter --help` lists it");
                }
                let status = at.existing()?.alter_token(&name, &change)?;
                output.either(&status, || {
                    show(std::slice::from_ref(&status))?;
                    say("Servers follow within two seconds. Programs keep the IDs that they already have.");
                    Ok(())
                })
            }
            Action::Rotate { name, overlap } => {
                let rotation = Rotation { overlap_seconds: Some(overlap.as_secs()) };
                let identity = match at.server_urls() {
                    Some(urls) => {
                        urls.split(',').find_map(local::at).map(|server| server.identity).unwrap_or_default()
                    }
                    None => at.database(IfMissing::Fail)?.identity().into(),
                };
                let (rotated, until) = (
                    local::rotate(&*at.existing()?, &identity, &name, &rotation)?,
                    rotation.until(seqmark_drivers::now_ms())?,
                );
                output.either(&rotated, || {
                    lines([&rotated.token])
                        .inspect(|()| say(format_args!("The old secret works until {until}.")))
                })
            }
            Action::Revoke { name } => {
                at.existing()?.revoke_token(&name)?;
                say(format_args!("Revoked {name}. Servers refuse it within two seconds."));
                Ok(())
            }
            Action::Local => {
                let server = match at.server_urls() {
                    Some(urls) => urls.split(',').find_map(local::at),
                    None => local::servers_in(&local::data_folder()?).into_iter().next(),
                };
                let missing = || {
                    Code::NotFound.error("no server of this account has saved a token, which it does only if its store has no admin; make one with `seqmark token create NAME --role admin`")
                };
                lines([server.and_then(|server| server.token).ok_or_else(missing)?])
            }
        }
    }
}
