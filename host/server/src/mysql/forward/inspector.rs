//! Connections of our own to the database. What they ask leaves no trace in a client's session.

use std::io;
use std::time::Duration;

use mysql_common::constants::CapabilityFlags;
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio::time::timeout;

use super::Stop;
use super::relay::{Row, ask};
use super::upstream::{Link, Upstream};
use crate::mysql::reply::UTF8MB4;

const CONNECTIONS_MAX: usize = 4;
const REPLY_TIMEOUT: Duration = Duration::from_secs(30);
/// A client may hold the lock that is waited for.
const SETTINGS: [&str; 2] = [
    "SET NAMES utf8mb4, sql_mode = '', autocommit = 1, lock_wait_timeout = 1, sql_select_limit = 18446744073709551615",
    "/*!80003 SET information_schema_stats_expiry = 0 */",
];

/// Which rows a query sees.
#[derive(Clone, Copy)]
pub(super) enum Sight {
    /// A key is taken as soon as its row is written.
    Written,
    Committed,
}

pub(super) struct Inspector {
    /// For each sight.
    idle: Mutex<[Vec<Link>; 2]>,
    turns: Semaphore,
}

impl Default for Inspector {
    fn default() -> Inspector {
        Inspector { idle: Mutex::default(), turns: Semaphore::new(CONNECTIONS_MAX) }
    }
}

impl Upstream {
    /// Runs a query that changes nothing.
    pub(super) async fn inspect(&self, sight: Sight, query: &str) -> Result<Vec<Row>, Stop> {
        let _turn = self.inspector.turns.acquire().await;
        loop {
            let idle = self.inspector.idle.lock()[sight as usize].pop();
            let is_new = idle.is_none();
            let mut link = match idle {
                Some(link) => link,
                None => self.connect_to_inspect(sight).await?,
            };
            let answer = timeout(REPLY_TIMEOUT, ask(&mut link, query.as_bytes())).await;
            match answer.unwrap_or_else(|late| Err(Stop::Upstream(io::Error::from(late)))) {
                // The database closes a connection that idles.
                Err(Stop::Upstream(_)) if !is_new => {}
                Err(Stop::Upstream(error)) => return Err(Stop::Refused(error.into())),
                answer => {
                    self.inspector.idle.lock()[sight as usize].push(link);
                    return answer.map(|answer| answer.rows);
                }
            }
        }
    }

    async fn connect_to_inspect(&self, sight: Sight) -> Result<Link, Stop> {
        let mut link =
            self.connect(CapabilityFlags::empty(), UTF8MB4, b"").await.map_err(Stop::Refused)?.link;
        let isolation = match sight {
            Sight::Written => "SET SESSION TRANSACTION ISOLATION LEVEL READ UNCOMMITTED",
            Sight::Committed => "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED",
        };
        for setting in SETTINGS.into_iter().chain([isolation]) {
            ask(&mut link, setting.as_bytes()).await.map_err(|stop| Stop::Refused(stop.into()))?;
        }
        Ok(link)
    }
}
