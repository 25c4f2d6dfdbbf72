//! What a store keeps about itself, and how it notices that it has gone back.

use seqmark_core::{Code, Error, Result};
use serde::{Deserialize, Serialize};

use crate::job::Job;
use crate::roll::{Call, Healing, Roll, is_default};
use crate::witness::Standing;
use crate::{DURABLE, Revision, Sign, Signs};

/// The newest format of a store and of a backup.
pub const FORMAT: i64 = 3;
/// The format that has no roll, which release 1.1.0 writes too. Folders have it, since they keep no witness.
pub const FORMAT_WITHOUT_ROLL: i64 = 2;

/// What a store keeps about itself.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Head {
    /// The first write raises it to [`FORMAT_WITHOUT_ROLL`], and only an upgrade raises it further.
    pub format: i64,
    /// Random. A restore keeps it.
    pub identity: String,
    /// Rises with each write of the head.
    pub stamp: i64,
    /// How many records there are.
    pub name_count: u64,
    /// The highest ID in the audit trail.
    pub audit_count: u64,
    /// The rest, which a backend keeps as JSON.
    pub state: State,
    /// What the backend sees around the store. It is not kept.
    pub evidence: Evidence,
    /// Tells this write of the head from every other.
    pub revision: Revision,
}

/// Which database a store is in, and which of its lives.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Lineage {
    /// What a failover keeps, and a copy does not.
    pub cluster: String,
    /// What a failover changes.
    pub primary: String,
}

impl Lineage {
    /// From the identity of a database's cluster, and that of its primary.
    pub fn new(cluster: &str, primary: &str) -> Lineage {
        Lineage { cluster: cluster.into(), primary: primary.into() }
    }
}

/// Signs by which to tell that a store has gone back.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Evidence {
    /// The database's lineage, if it has one.
    pub lineage: Option<Lineage>,
    /// All else that tells where it is.
    pub signs: Signs,
    /// The head's row has been through a dump since it was last written.
    pub is_from_a_dump: bool,
    /// Its file has several names.
    pub is_linked: bool,
    /// It is in a file, which only one machine can reach.
    pub is_file: bool,
    /// A later stamp than the head has, which this machine has seen it with.
    pub(crate) witnessed_stamp: Option<i64>,
    /// The name of a record that is behind this machine's commits.
    pub(crate) lost_name: Option<String>,
    /// Its roll is behind them.
    pub(crate) lacks_commits: bool,
    /// The number of an epoch that this machine has been in, and the store has not.
    pub(crate) lost_epoch: Option<u64>,
    pub(crate) standing: Option<Standing>,
}

/// The part of the head that only this crate reads.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct State {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) lineage: Option<Lineage>,
    /// Apart from the lineage, which release 1.1.0 compares exactly. That release drops these.
    #[serde(skip_serializing_if = "Signs::is_empty")]
    pub(crate) signs: Signs,
    /// The operator has declared that a failover loses nothing.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) synchronous: bool,
    /// Why the store is taken to have lost commits.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) gone_back: Option<String>,
    /// That is certain, and not only possible.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_behind: bool,
    /// The recovery that is under way.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) recovery: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) job: Option<Job>,
    /// How many records are only a report of a rewind.
    pub(crate) reported_names: u64,
    #[serde(skip_serializing_if = "Roll::is_absent")]
    pub(crate) roll: Roll,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) call: Call,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) healed: Option<Healing>,
    /// It was made on purpose in the place of another store.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) allows_reuse: bool,
    /// It has been recovered by machines that had never used it, and so could not tell it from a copy for staging.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) may_be_copy: bool,
}

impl State {
    /// Where the store was last known to be.
    pub fn signs(&self) -> &Signs {
        &self.signs
    }

    /// Whether each commit must be on a replica before anyone is told of it.
    pub fn is_synchronous(&self) -> bool {
        self.synchronous
    }
}

impl Head {
    /// That of a new store.
    pub fn new(identity: &str) -> Head {
        Head { format: FORMAT, identity: identity.into(), ..Head::default() }
    }

    pub(crate) fn has_roll(&self) -> bool {
        self.format > FORMAT_WITHOUT_ROLL
    }

    /// Whether a record that is behind the witness would be news. Until a recovery has merged that, it stays behind.
    pub(crate) fn heeds_records(&self) -> bool {
        if self.has_roll() {
            self.state.gone_back.is_none()
        } else {
            !self.state.is_behind && self.state.recovery.is_none()
        }
    }

    /// How the store is behind this machine's witness, if it is.
    fn behind_witness(&self) -> Option<String> {
        let Evidence { lost_name, witnessed_stamp, lacks_commits, lost_epoch, .. } = &self.evidence;
        let lost = lost_name.as_ref().filter(|_| self.heeds_records());
        let is_older = witnessed_stamp.is_some() || *lacks_commits || lost_epoch.is_some();
        (lost.map(|name| format!("it lacks what a machine's witness remembers of {name}")))
            .or_else(|| is_older.then(|| "it is older than a machine's witness remembers it".into()))
    }

    fn lineages(&self) -> Option<(&Lineage, &Lineage)> {
        self.state.lineage.as_ref().zip(self.evidence.lineage.as_ref())
    }

    fn has_failed_over(&self) -> bool {
        let differs = |sign| self.state.signs.differs(&self.evidence.signs, sign);
        self.lineages().is_some_and(|(known, found)| known.primary != found.primary)
            || differs(Sign::Timeline)
            || differs(Sign::Started)
    }

    /// Why the evidence says that the store has gone back, if it does.
    fn suspicion(&self) -> Option<String> {
        self.sign_of_going_back().or_else(|| self.behind_witness())
    }

    fn sign_of_going_back(&self) -> Option<String> {
        let (known, found) = (&self.state.signs, &self.evidence.signs);
        if self.evidence.is_from_a_dump {
            return Some("it was loaded from a dump".into());
        }
        if let Some((from, to)) = self.lineages().filter(|(from, to)| from.cluster != to.cluster) {
            let (from, to) = (&from.cluster, &to.cluster);
            return Some(format!("it is a copy, or its cluster was rebuilt (from {from:?} to {to:?})"));
        }
        if let Some(cause) = known.of_a_copy(found) {
            return Some(cause.into());
        }
        if self.state.synchronous && self.has_failed_over() {
            return None;
        }
        if let Some((from, to)) = self.lineages().filter(|(from, to)| from.primary != to.primary) {
            return Some(format!(
                "its database has failed over (from {:?} to {:?})",
                from.primary, to.primary
            ));
        }
        // Such a database can lose the commit that first notes when it was started.
        let is_fragile = found.get(Sign::Fragile).is_some_and(|value| value != DURABLE);
        if is_fragile && known.get(Sign::Fragile).is_none() && self.name_count > 0 {
            return Some("its database runs with fsync or full_page_writes off, and may have crashed".into());
        }
        known.of_another_server(found).map(Into::into)
    }

    /// Refuses a file that was opened by a second name. SQLite keeps a log for each name.
    pub fn check_name(&self, place: &str) -> Result<()> {
        let name = |signs: &Signs| signs.get(Sign::Name).map(String::from);
        if !self.evidence.is_linked || name(&self.state.signs) == name(&self.evidence.signs) {
            return Ok(());
        }
        let way_out = match self.state.signs.get(Sign::Path) {
            Some(first) => format!("use {first}, or remove the other links"),
            None => "remove the other links".into(),
        };
        Err(Code::WouldReissue.error(format!(
            "{place} is a hard link, and under two names a store would give each ID twice; {way_out}"
        )))
    }

    /// Whether the head has to be written before anything is drawn.
    pub fn has_news(&self) -> bool {
        self.format < FORMAT_WITHOUT_ROLL
            || self.suspicion().is_some()
            || (self.evidence.lineage.is_some() && self.evidence.lineage != self.state.lineage)
            || self.state.signs.news(&self.evidence.signs).next().is_some()
    }

    /// Takes the evidence into the state, where it lasts and every process sees it.
    pub(crate) fn absorb_evidence(&mut self, random: impl FnOnce() -> u64) {
        let suspicion = self.suspicion();
        if suspicion.is_some() || self.has_failed_over() {
            // What cannot be read here and now is of the old place, and would stop the store again.
            (self.state.lineage, self.state.signs) = Default::default();
        }
        self.state.lineage = self.evidence.lineage.clone().or(self.state.lineage.take());
        self.state.signs.learn(&self.evidence.signs);
        self.note_loss(self.behind_witness().is_some());
        let evidence = &mut self.evidence;
        let (stamp, lost_epoch) = (evidence.witnessed_stamp.take(), evidence.lost_epoch.take());
        (evidence.lost_name, evidence.lacks_commits, evidence.is_from_a_dump) = (None, false, false);
        if lost_epoch.is_some() && !self.has_roll() {
            // It has gone back to before its upgrade.
            (self.format, self.state.roll.backups, self.state.call.predates_roll) = (FORMAT, 1, true);
        }
        if let Some(cause) = suspicion {
            self.mark_gone_back(&cause, lost_epoch.unwrap_or_default(), random());
        }
        self.stamp = stamp.unwrap_or(self.stamp);
    }

    /// Stops the store, and calls for the witnesses in an epoch whose number is past another's too.
    pub(crate) fn mark_gone_back(&mut self, cause: &str, past_epoch: u64, random: u64) {
        let kept = self.keep_unfinished_job().map(|kept| format!(", and {kept}")).unwrap_or_default();
        let was_serving = self.state.gone_back.replace(format!("{cause}{kept}")).is_none();
        // Whatever a recovery had done by now may be lost too.
        self.state.recovery = None;
        self.state.call.renew();
        let (has_roll, State { roll, call, .. }) = (self.has_roll(), &mut self.state);
        if was_serving {
            (call.since, roll.base) = (self.stamp, (roll.epoch.number, roll.entries));
        }
        if has_roll {
            roll.begin_epoch(past_epoch, random);
        }
    }

    /// Notes whether a witness has just been found to be ahead.
    pub(crate) fn note_loss(&mut self, is_ahead: bool) {
        self.state.is_behind |= is_ahead;
        self.state.call.has_proof |= is_ahead && self.state.roll.epoch.number > 0;
    }

    /// Lets the store reserve again.
    pub(crate) fn serve_again(&mut self) {
        let (call, state) = (std::mem::take(&mut self.state.call), &mut self.state);
        (state.gone_back, state.recovery, state.is_behind) = (None, None, false);
        // A server that was not heard is most likely gone, and would keep each newcomer waiting for a minute.
        let is_known = |member| {
            call.heard.contains(&member) || state.roll.terms.iter().all(|term| term.member != member)
        };
        state.roll.servers.retain(|_, server| is_known(server.member));
        state.may_be_copy |= !call.is_rightful && !state.roll.is_absent();
        // So that the next recovery does not ask for a backup that this one has done without.
        state.roll.backups = state.roll.backups.max(call.needed_backup.map_or(0, |needed| needed.backups));
        state.roll.is_shared &= !self.evidence.is_file;
    }

    /// Why the store is taken to have lost commits, if it is.
    pub fn gone_back(&self) -> Option<String> {
        self.suspicion().or_else(|| self.state.gone_back.clone())
    }

    /// Whether the operator's word that nothing was lost cannot be true.
    pub(crate) fn has_lost_for_certain(&self) -> bool {
        self.behind_witness().is_some() || self.state.is_behind || self.state.recovery.is_some()
    }

    /// Refuses if the store has gone back.
    pub fn check_serving(&self) -> Result<()> {
        self.gone_back().map_or(Ok(()), |cause| Err(self.gone_back_error(&cause)))
    }

    fn gone_back_error(&self, cause: &str) -> Error {
        let or_none =
            if self.has_lost_for_certain() { "" } else { ", or 0 if you know that nothing was lost" };
        let step = match self.has_roll() {
            true => "run `seqmark recover`".into(),
            false => format!(
                "repeat any change that was lost, and then run `seqmark recover --margin N`, where N is more IDs than any sequence can have used since{or_none}"
            ),
        };
        Code::StoreRewound
            .error(format!("the store may have lost commits, and so could repeat IDs: {cause}; {step}"))
    }

    /// For whom or what a store that has gone back is waiting, and what an operator can do.
    pub fn awaited(&self) -> Option<String> {
        self.state.gone_back.as_ref().and_then(|_| self.obstacle(false))
    }

    /// The last time that the servers recovered the store by themselves.
    pub fn healed(&self) -> Option<&Healing> {
        self.state.healed.as_ref()
    }

    /// Whether no block that is reserved under this head may be issued.
    pub fn stops_draws(&self) -> bool {
        self.has_news() || self.state.gone_back.is_some()
    }
}
