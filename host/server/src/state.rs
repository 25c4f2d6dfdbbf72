//! What every front door shares.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard};
use prometheus_client::metrics::histogram::Histogram;
use seqmark_core::{Admin, Change, Code, Error, Name, Outcome, Result, Sequence};
use seqmark_drivers::Database;
use seqmark_records::{CallerHistory, RefusedDraws, SupplyStatus, TrafficLog};

use crate::access::{Access, Caller};
use crate::backups::Schedule;
use crate::carte::Carte;
use crate::catalog::Catalog;
use crate::columns::Columns;
use crate::config::{Config, MysqlUpstream};
use crate::issuer::Issuer;
use crate::origin::Origin;

/// A server that has not read its store for this long may have missed changes.
const FOLLOWED_WITHIN: Duration = Duration::from_secs(5);

/// Each supply as it last stood, by its sequence's key and its column.
pub(crate) type Statuses = Arc<Mutex<BTreeMap<(Box<str>, String), SupplyStatus>>>;

pub(crate) struct State {
    /// Tells this run of the server from every other.
    pub id: String,
    pub database: Database,
    pub issuer: Arc<Issuer>,
    pub access: Access,
    pub carte: Carte,
    pub upstream: Option<MysqlUpstream>,
    pub backups: Option<Schedule>,
    pub allowed_origins: Vec<Origin>,
    token_reload_turn: tokio::sync::Mutex<()>,
    /// Held while Carte's table is read for an unknown name.
    pub adopting: tokio::sync::Mutex<()>,
    catalog: Mutex<Catalog>,
    /// Whether the last look at the store succeeded.
    pub store_readable: AtomicBool,
    /// When one last did, and whether the store was refusing because it has gone back.
    pub followed: Mutex<(Instant, bool)>,
    pub is_stopping: AtomicBool,
    pub columns: Columns,
    pub supplies: Statuses,
    /// Held while columns are read on request.
    pub checking: tokio::sync::Mutex<()>,
    pub callers: Mutex<CallerHistory>,
    pub traffic: Mutex<TrafficLog>,
    /// How long the requests that go through the router take.
    pub request_times: Histogram,
}

impl State {
    pub fn new(database: Database, config: Config) -> Result<State> {
        let id = format!("{:016x}", getrandom::u64().map_err(|error| Code::Other.error(error.to_string()))?);
        Ok(State {
            traffic: Mutex::new(TrafficLog::new(id.clone())),
            id,
            backups: config.backups.map(|backups| Schedule::new(backups, &database)).transpose()?,
            issuer: Arc::new(Issuer::start(&database)?),
            access: Access::new(&database, config.admin_token.as_deref())?,
            carte: config.carte,
            upstream: config.mysql_upstream,
            allowed_origins: config.allowed_origins,
            token_reload_turn: Default::default(),
            adopting: Default::default(),
            catalog: Mutex::default(),
            store_readable: AtomicBool::new(true),
            followed: Mutex::new((
                Instant::now(),
                database.store().head().is_ok_and(|head| head.gone_back().is_some()),
            )),
            is_stopping: AtomicBool::new(false),
            columns: Columns::default(),
            supplies: Default::default(),
            checking: Default::default(),
            callers: Mutex::default(),
            request_times: crate::latency::latency_histogram(),
            database,
        })
    }

    /// Why this server should be sent no new callers. It waits for nothing.
    pub fn problem(&self) -> Option<&'static str> {
        let (followed, is_refusing) = *self.followed.lock();
        match () {
            () if seqmark_core::is_halted() => Some("it has found a bug in itself, and must be restarted"),
            () if !self.store_readable.load(Relaxed) => Some("it cannot read its store"),
            () if followed.elapsed() > FOLLOWED_WITHIN => Some("its store is not answering"),
            () if is_refusing => Some("its store may have lost commits, and must be recovered"),
            () => (!self.issuer.is_store_writable()).then_some("it cannot write to its store"),
        }
    }

    /// Counts a draw that a door has refused.
    pub fn note_refusal(&self, name: Option<&Name>, token: Option<&str>, address: IpAddr, error: &Error) {
        let refused = RefusedDraws::one(name, token, address.to_string(), error, jiff::Timestamp::now());
        self.traffic.lock().refused(refused);
    }

    /// Runs work that waits on the store, off the threads that serve connections.
    pub async fn blocking<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&State) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (state, (sender, finished)) = (self.clone(), tokio::sync::oneshot::channel());
        // Boxed, so that Tokio's code for a task is compiled once, and not for each caller.
        let task: Box<dyn FnOnce() + Send> = Box::new(move || drop(sender.send(work(&state))));
        tokio::task::spawn_blocking(task);
        finished.await.map_err(|_| Code::Other.error("the server failed; its log has the cause"))?
    }

    /// The owner of a secret.
    pub async fn authenticate(self: &Arc<Self>, secret: &[u8]) -> Option<Arc<Caller>> {
        self.find_token(|access| access.known(secret)).await
    }

    /// An unknown token may have just been made elsewhere, so this looks again.
    pub async fn find_token<T>(self: &Arc<Self>, find: impl Fn(&Access) -> Option<T>) -> Option<T> {
        if let Some(found) = find(&self.access) {
            return Some(found);
        }
        // One look at a time, so that unknown tokens cannot use up the threads that admins need.
        let _turn = self.token_reload_turn.lock().await;
        self.blocking(|state| state.access.reload(&state.database)).await.ok()?;
        find(&self.access)
    }

    /// The catalog, brought up to date. Blocks that a change has outdated are dropped on the way.
    pub fn catalog(&self) -> Result<MutexGuard<'_, Catalog>> {
        let mut catalog = self.catalog.lock();
        catalog.refresh(&self.database, |name, version| self.issuer.changed(name, version))?;
        Ok(catalog)
    }

    /// The catalog as it last stood.
    pub fn stale_catalog(&self) -> MutexGuard<'_, Catalog> {
        self.catalog.lock()
    }

    pub fn store_for(&self, caller: &Caller) -> Database {
        self.database.acting_as(caller.actor.clone())
    }

    pub fn describe(&self, name: &Name) -> Result<Sequence> {
        Ok(self.with_last_issued(self.database.describe(name)?))
    }

    pub fn change(&self, caller: &Caller, name: &Name, change: &Change) -> Result<Outcome> {
        // If the commit is in doubt, the watch will see whether it was made.
        let outcome = self.store_for(caller).change(name, change)?;
        self.issuer.changed(&outcome.sequence.name, outcome.sequence.version);
        tracing::info!(
            actor = &*caller.actor,
            sequence = outcome.sequence.name.as_str(),
            "{}",
            change.verb()
        );
        Ok(Outcome { sequence: self.with_last_issued(outcome.sequence), ..outcome })
    }

    pub fn with_last_issued(&self, mut sequence: Sequence) -> Sequence {
        sequence.activity.get_or_insert_default().last_issued =
            self.issuer.progress(&sequence.name).last_issued;
        sequence
    }
}
