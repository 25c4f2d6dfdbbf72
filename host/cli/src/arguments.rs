//! The commands, and the options that several of them share.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};
use seqmark_core::{Advance, Meaning, Name, parse_number};

use crate::edits::Which;
use crate::settings::Settings;

/// Unique 64-bit IDs, reserved durably in blocks. A gap is possible; a repeat is not.
#[derive(Parser)]
#[command(name = "seqmark", version)]
pub struct Arguments {
    /// A SQLite file, postgres://..., mysql://..., or servers' URLs with SEQMARK_TOKEN [default: seqmark.db in your data folder]
    #[arg(long, global = true, env = "SEQMARK_STORE", hide_env_values = true, display_order = 100)]
    pub store: Option<OsString>,
    /// Trust the authorities in this PEM file for a server's certificate
    #[arg(long, global = true, env = "SEQMARK_CA_CERT", value_name = "FILE", display_order = 100)]
    pub ca_cert: Option<PathBuf>,
    /// Print the HTTP API's JSON
    #[arg(long, global = true, display_order = 100)]
    pub json: bool,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Make a store, if there is none. Its sequences start from the beginning
    Init {
        /// Although this machine has drawn from a store there, whose IDs will then be issued again
        #[arg(long)]
        allow_reuse: bool,
    },
    /// Create a sequence, and the store if there is none
    Create {
        name: Name,
        #[command(flatten)]
        settings: Settings,
    },
    /// Print the next IDs, one to a line. If the sequence has a format, print its numbers
    Next(crate::next::Next),
    /// List a ledger, which accounts for every number from the first to the last. --json gives one object to a line
    Ledger(crate::ledger::Ledger),
    /// Void a number of a ledger. It is never issued again
    Void(crate::ledger::Void),
    /// Add an ID to each row of a CSV, TSV or JSON Lines file, or partition its rows
    Stamp(crate::stamp::Stamp),
    /// Copy rows from databases into databases, with new IDs and in partitions
    Copy(crate::copy::Copy),
    /// Copy an SQL script, with each `next value for` replaced by an ID
    Sql(crate::sql::Sql),
    /// Show when and where time-ordered IDs were issued
    Decode(crate::decode::Decode),
    /// List the sequences
    List {
        /// Only names that contain this
        search: Option<String>,
        /// List those that are deleted instead
        #[arg(long)]
        deleted: bool,
    },
    /// Show a sequence's definition, and how far it has got
    Show { name: Name },
    /// Show what runs out first, what is busiest, what needs you, and the servers
    Overview,
    /// Show who draws from a sequence, by token and address
    Usage(crate::callers::Usage),
    /// Read the columns that sequences feed, and exit with 1 if one holds an ID that could still be issued
    ///
    /// It also exits with 1 if a column's own default or AUTO_INCREMENT still fills it, if it cannot be read, or if it does not agree with its ledger. A type that is too narrow is only a warning.
    Check {
        /// Only this sequence
        name: Option<Name>,
        /// How long a ledger's numbers may take to reach its columns, such as 0s or 1h [default: 10m]
        #[arg(long, value_name = "TIME", value_parser = crate::input::duration)]
        grace: Option<std::time::Duration>,
    },
    /// Have a PostgreSQL column's own sequence count through blocks of this one. Run it again to stock it
    Supply(crate::supply::Supply),
    /// Show how long each supplied database will last
    Supplies {
        /// Only this sequence's
        name: Option<Name>,
    },
    /// Change the definition of a sequence, or of many
    Alter {
        #[command(flatten)]
        which: Which,
        /// Refuse unless the sequence is still at this version
        #[arg(long, value_name = "N", conflicts_with_all = ["pattern", "dry_run", "if_plan"])]
        if_version: Option<u64>,
        #[command(flatten)]
        settings: Settings,
    },
    /// Move a sequence forward
    Advance {
        name: Name,
        #[command(flatten)]
        target: Where,
        /// Needed if the value could be an ID as well as a number in the sequence's format
        #[arg(long = "as", value_name = "id|number", value_parser = Meaning::parse, conflicts_with = "dismiss_rewind")]
        meaning: Option<Meaning>,
        /// For a ledger, which lists it beside the numbers that are passed over
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true, conflicts_with = "dismiss_rewind")]
        reason: Option<String>,
    },
    /// Move a sequence back, so that it issues IDs again
    Restart {
        name: Name,
        /// The next ID [default: the start]
        #[arg(long, value_name = "N", value_parser = parse_number, allow_hyphen_values = true)]
        at: Option<i64>,
        /// Accept that IDs will repeat
        #[arg(long)]
        allow_reuse: bool,
    },
    /// Stop reserving IDs. Servers refuse within two seconds, and other programs keep the IDs that they have
    Pause(Which),
    /// Reserve IDs again after a pause
    Resume {
        #[command(flatten)]
        which: Which,
        /// Lift a pause by which a restore or a recovery keeps IDs from repeating
        #[arg(long, conflicts_with = "pattern")]
        allow_reuse: bool,
    },
    /// Delete a sequence, or many, keeping each tidemark in case the name is created again
    Delete(Which),
    /// Bring back a deleted sequence, or many. Each goes on from its tidemark
    Undelete(Which),
    /// Make sequences and autocreate rules what a TOML file says, all or nothing. No tidemark moves back
    Apply(crate::edits::Apply),
    /// List or change the rules by which drawing from an unknown name creates it
    Autocreate {
        #[command(subcommand)]
        action: Option<crate::autocreate::Action>,
    },
    /// Show who changed what, newest first
    Audit(crate::audit::Audit),
    /// Take over another tool's sequences, each at the lowest value that is safe
    Import(crate::import::ImportArguments),
    /// Print the sequences as the CSV that `import csv` reads
    Export {
        /// Print their definitions and the autocreate rules instead, as the file that `apply` reads
        #[arg(long, conflicts_with = "json")]
        toml: bool,
    },
    /// Share the store's sequences over HTTP
    Serve(crate::serve::Serve),
    /// Manage the tokens that servers accept
    Token {
        #[command(subcommand)]
        action: crate::tokens::Action,
    },
    /// Write a backup of the store, which may be in use
    Backup {
        /// - for stdout
        file: PathBuf,
    },
    /// Merge a backup into the store. No tidemark moves back
    Restore {
        /// - for stdin
        file: PathBuf,
        /// More IDs than any sequence can have used since the backup. Needed if a witness is missing
        #[arg(long, value_name = "N", value_parser = seqmark_core::parse_margin)]
        margin: Option<u64>,
        /// Where to write the backup that takes this one's place [default: FILE.restored-TIME]
        #[arg(long, value_name = "FILE", requires = "margin")]
        new_backup: Option<PathBuf>,
        #[command(flatten)]
        kinship: crate::recover::KinshipFlags,
    },
    /// List holders' reports that the store has gone back
    Rewinds {
        /// This token's reports were false: take them all back
        #[arg(long, value_name = "TOKEN")]
        dismiss_from: Option<Name>,
    },
    /// After a failover, a rewind or the loss of the store: bring back what the witnesses have, and serve again
    ///
    /// Run it with no options first. If it cannot hear from every machine, it names those that are missing.
    Recover(crate::recover::Recover),
    /// List the machines that a recovery must hear from, or bring or forget one
    Witness {
        #[command(subcommand)]
        action: crate::witness::Action,
    },
    /// Raise a store to the newest format, which recovers with no margin. Earlier releases then refuse it
    Upgrade,
    /// Show the store's format, and whether it has gone back
    Status,
    /// Declare whether a failover of the store's database can lose commits
    Replication { kind: crate::maintenance::Replication },
    /// Remove old audit entries and usage
    Prune {
        /// A date, or a time with its offset
        #[arg(long, value_name = "WHEN", value_parser = seqmark_api::parse_time)]
        before: jiff::Timestamp,
    },
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
#[group(required = true, multiple = false)]
pub struct Where {
    /// The next is to be this ID or number, or further on
    #[arg(long, value_name = "VALUE", allow_hyphen_values = true)]
    to: Option<String>,
    /// The next is to be further on than this, such as a table's MAX(id), or another system's last number
    #[arg(long, value_name = "VALUE", allow_hyphen_values = true)]
    past: Option<String>,
    /// Move nothing: the report that the store has gone back was false
    #[arg(long)]
    dismiss_rewind: bool,
}

impl Where {
    /// `None` for `--dismiss-rewind`.
    pub fn advance(self) -> Option<Advance> {
        let is_past = self.past.is_some();
        self.to.or(self.past).map(|value| Advance { value, is_past, ..Advance::default() })
    }
}
