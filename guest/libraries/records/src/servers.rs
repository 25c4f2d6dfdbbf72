//! What each server tells the store of itself: its health, and its tokens' use.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use seqmark_core::{Name, Result};
use serde::{Deserialize, Serialize};

use crate::memos::under;
use crate::{Memos, Records, Store, TokenStatus, World};

const PREFIX: &str = "server/";
/// A server reports at least every ten seconds.
const SILENT_AFTER: SignedDuration = SignedDuration::from_secs(30);
const FORGOTTEN_AFTER: SignedDuration = SignedDuration::from_hours(1);

/// How a server is doing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct ServerHealth {
    /// Its machine and port.
    pub name: String,
    /// Seqmark's version.
    pub version: String,
    /// When it started.
    pub started_at: Timestamp,
    /// When it last reported.
    pub seen_at: Timestamp,
    /// It has not reported for 30 seconds: it has died, or cannot reach the store.
    pub silent: bool,
    /// Why it is not ready, if it is not.
    pub problem: Option<String>,
    /// The IDs a second that it has given lately.
    pub rate: f64,
}

/// A server's memo.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ServerReport {
    /// Tells this run of the server from every other. It is ASCII, and always of one length.
    pub id: String,
    /// How it is doing.
    pub health: ServerHealth,
    /// It was told to stop.
    pub has_stopped: bool,
    /// By the key of each token that has a cap for a minute: its [own](crate::Allowance::own) IDs.
    pub spent: BTreeMap<String, u64>,
    /// By the key of each token.
    pub last_used: BTreeMap<String, Timestamp>,
}

impl ServerReport {
    /// Whether it has stopped, has been silent for an hour, or has been started again.
    fn is_over(&self, all: &[ServerReport], now: Timestamp) -> bool {
        let replaces = |other: &ServerReport| {
            other.health.name == self.health.name && other.health.started_at > self.health.seen_at
        };
        self.has_stopped
            || now.duration_since(self.health.seen_at) > FORGOTTEN_AFTER
            || all.iter().any(replaces)
    }

    /// Has the reports of servers that are gone removed, and keeps what they knew of the tokens.
    pub fn inherit(&mut self, all: &[ServerReport], memos: &mut Memos) {
        for gone in all.iter().filter(|other| other.id != self.id && other.is_over(all, self.health.seen_at))
        {
            for (token, at) in &gone.last_used {
                let latest = self.last_used.entry(token.clone()).or_insert(*at);
                *latest = (*latest).max(*at);
            }
            memos.removed.push(under(&format!("{PREFIX}{}", gone.id)));
        }
    }

    /// Has it saved.
    pub fn save(&self, memos: &mut Memos) -> Result<()> {
        memos.write(format!("{PREFIX}{}", self.id), self)
    }
}

impl<R: Records, W: World> Store<R, W> {
    /// Every server's last report.
    pub fn server_reports(&mut self) -> Result<Vec<ServerReport>> {
        Ok(self.memos(under(PREFIX))?.into_iter().map(|(_, report)| report).collect())
    }

    /// The servers that are running, or were within the hour and did not say that they were stopping.
    pub fn servers(&mut self) -> Result<Vec<ServerHealth>> {
        let (all, now) = (self.server_reports()?, self.now());
        let health = |ServerReport { health, .. }: &ServerReport| ServerHealth {
            silent: now.duration_since(health.seen_at) > SILENT_AFTER,
            ..health.clone()
        };
        let mut servers: Vec<_> =
            all.iter().filter(|report| !report.is_over(&all, now)).map(health).collect();
        servers.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(servers)
    }

    /// Every token, with its limits and its last use.
    pub fn token_statuses(&mut self) -> Result<Vec<TokenStatus>> {
        let reports = self.server_reports()?;
        let status = |token: crate::StoredToken| {
            let (key, created_at) = (token.key(), token.token.created_at);
            let uses = reports.iter().filter_map(|report| report.last_used.get(&key).copied());
            // Any use before that was of another token with this name.
            let last_used_at = uses.max().filter(|at| Some(*at) >= created_at);
            TokenStatus { token: token.token, limits: token.limits, last_used_at }
        };
        Ok(self.tokens()?.into_iter().map(status).collect())
    }

    /// One of them.
    pub fn token_status(&mut self, name: &Name) -> Result<TokenStatus> {
        let found =
            self.token_statuses()?.into_iter().find(|each| Name::fold(&each.token.name) == name.key());
        found.ok_or_else(|| crate::tokens::no_token(name))
    }
}
