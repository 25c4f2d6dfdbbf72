//! `seqmark token`.

use anyhow::Result;
use clap::Subcommand;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use seqmark_api::{Role, Token, TokenList};
use seqmark_client::local;
use seqmark_core::{Code, Name};

use crate::output::{Output, lines, say, table};
use crate::store::Location;

#[derive(Subcommand)]
pub enum Action {
    /// List the tokens
    List,
    /// Make a token and print its secret, which is not shown again
    Create {
        /// What the audit trail will call whoever uses it
        name: String,
        /// An admin can do anything, a viewer can only read, and an issuer draws from its patterns
        #[arg(long, value_parser = PossibleValuesParser::new(Role::ALL.map(Role::as_str)).map(role))]
        role: Role,
        /// Names that an issuer may use, in which * matches anything. Can be repeated
        #[arg(long = "pattern", value_name = "PATTERN")]
        patterns: Vec<String>,
    },
    /// Revoke a token
    Revoke {
        #[arg(value_parser = Name::parse)]
        name: Name,
    },
    /// Print the admin token that this account's server saved at its first start
    Local,
}

fn role(spelling: String) -> Role {
    Role::ALL.into_iter().find(|role| role.as_str() == spelling).expect("clap offers only these")
}

impl Action {
    pub fn run(self, at: &Location, output: Output) -> Result<()> {
        match self {
            Action::List => {
                let list = TokenList { tokens: at.existing()?.tokens()? };
                let row = |token: &Token| {
                    let created = token.created_at.map(|at| at.to_string()).unwrap_or_default();
                    [token.name.clone(), token.role.as_str().into(), created, token.patterns.join(", ")]
                };
                output.either(&list, || {
                    table(["NAME", "ROLE", "CREATED", "PATTERNS"], list.tokens.iter().map(row))
                })
            }
            Action::Create { name, role, patterns } => {
                let created =
                    at.existing()?.create_token(&Token { name, role, patterns, created_at: None })?;
                output.either(&created, || lines([&created.token]))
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
