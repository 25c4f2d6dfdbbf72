//! The API's routes, as methods of a client.

use std::collections::BTreeMap;
use std::io::{Cursor, Write};
use std::sync::{Mutex, PoisonError};

use jiff::Timestamp;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use seqmark_core::{
    Admin, Block, Change, Code, Count, Extended, ExtendedRules, Import, LedgerLine, LedgerPage, LedgerQuery,
    Name, Number, Outcome, Purpose, Recovered, Request, Reservation, Reserve, Result, Rules, Sequence,
    Shaped,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::remote::Repeat;
use crate::*;

/// For each key, the place of the server that issued it last.
pub(crate) type LastServers = Mutex<BTreeMap<String, usize>>;

impl<T: Transport> Remote<T> {
    /// One ID, from the block that a server holds. One thread's IDs rise even across a failover.
    pub fn next_value(&self, name: &Name) -> Result<i64> {
        Ok(self.draw::<Value>(name, "/next", &[])?.value.0)
    }

    /// Exactly `count` IDs, from the block that a server holds.
    pub fn next_block(&self, name: &Name, count: Count) -> Result<Block> {
        self.draw::<BlockJson>(name, "/blocks", &encode(&BlockRequest { count: count.get() })?)?.try_into()
    }

    /// One number, from the block that a server holds.
    pub fn next_number(&self, name: &Name) -> Result<Number> {
        self.draw::<NumberJson>(name, "/number", &[]).map(Into::into)
    }

    /// One page of sequences.
    pub fn page(&self, query: &ListQuery) -> Result<SequencePage> {
        self.get(&with_query("/v1/sequences", query)?)
    }

    /// The same, with every setting.
    pub fn extended_page(&self, query: &ListQuery) -> Result<ExtendedPage> {
        self.get(&with_query("/v1/sequences", query)?)
    }

    /// One page of the sequences that are deleted, as they last stood.
    pub fn deleted_page(&self, query: &ListQuery) -> Result<ExtendedPage> {
        self.get(&with_query("/v1/deleted", query)?)
    }

    /// One of them.
    pub fn describe_deleted(&self, name: &Name) -> Result<Extended<Sequence>> {
        self.get::<ExtendedJson<SequenceJson>>(&format!("/v1/deleted/{}", escape(name.as_str())))?.sequence()
    }

    /// What the server found when it last read the columns that a sequence feeds.
    pub fn last_checks(&self, name: &Name) -> Result<ColumnChecks> {
        self.get(&sequence_path(name, "/columns"))
    }

    fn each_listed(&self, route: &str, each: &mut dyn FnMut(Extended<Sequence>) -> Result<()>) -> Result<()> {
        let mut query = ListQuery { limit: Some(PAGE_ROWS_MAX), ..ListQuery::default() };
        loop {
            let page = self.get::<ExtendedPage>(&with_query(route, &query)?)?.sequences;
            query.after =
                page.last().filter(|_| page.len() as u64 >= PAGE_ROWS_MAX).map(|last| last.0.name.clone());
            page.into_iter().try_for_each(|json| each(json.sequence()?))?;
            if query.after.is_none() {
                return Ok(());
            }
        }
    }

    fn plan(&self, route: &str, request: &impl Serialize, terms: &Terms) -> Result<ChangePlan> {
        let repeat = if terms.dry_run { Repeat::Safe } else { Repeat::Never };
        decode(&self.bytes("POST", route, &encode(request)?, repeat)?)
    }

    /// The server, and what this client's token may do there.
    pub fn server(&self) -> Result<ServerInfo> {
        self.get("/v1/server")
    }

    fn draw<R: DeserializeOwned>(&self, name: &Name, route: &str, body: &[u8]) -> Result<R> {
        let drawn = || self.drawn.lock().unwrap_or_else(PoisonError::into_inner);
        let before = drawn().get(name.key()).copied();
        // Another server's block may be older than the IDs that we have had.
        let fresh = |place| if before.is_some_and(|before| before != place) { "?fresh=true" } else { "" };
        let path = |place| sequence_path(name, route) + fresh(place);
        let (place, reply) = self.send("POST", &path, body, Repeat::Safe, None)?;
        if before != Some(place) {
            drawn().insert(name.key().into(), place);
        }
        decode(&reply)
    }

    fn bytes(&self, method: &'static str, path: &str, body: &[u8], repeat: Repeat) -> Result<Vec<u8>> {
        Ok(self.send(method, &|_| path.into(), body, repeat, None)?.1)
    }

    fn get<R: DeserializeOwned>(&self, path: &str) -> Result<R> {
        decode(&self.bytes("GET", path, &[], Repeat::Safe)?)
    }

    fn write<R: DeserializeOwned>(
        &self,
        method: &'static str,
        path: &str,
        body: &impl Serialize,
    ) -> Result<R> {
        decode(&self.bytes(method, path, &encode(body)?, Repeat::Never)?)
    }
}

impl<T: Transport> Reserve for Remote<T> {
    fn reserve(&self, request: &Request) -> Result<Reservation> {
        let body = encode(&ReserveRequest::from(request))?;
        let reply = self.bytes("POST", &sequence_path(&request.name, "/reserve"), &body, Repeat::Safe)?;
        decode::<ReservationJson>(&reply)?.try_into()
    }

    fn reserve_for(&self, request: &Request, purpose: Purpose) -> Result<Shaped> {
        let path =
            with_query(&sequence_path(&request.name, "/reserve"), &ReserveQuery { purpose: Some(purpose) })?;
        let reply = self.bytes("POST", &path, &encode(&ReserveRequest::from(request))?, Repeat::Safe)?;
        decode::<ReservationJson>(&reply)?.try_into()
    }

    fn keyed_number(&self, name: &Name, key: &str) -> Result<Number> {
        let body = encode(&NumberRequest { key: Some(key.into()) })?;
        decode::<NumberJson>(&self.bytes("POST", &sequence_path(name, "/number"), &body, Repeat::Safe)?)
            .map(Into::into)
    }
}

impl<T: Transport> Admin for Remote<T> {
    fn describe(&self, name: &Name) -> Result<Sequence> {
        Ok(self.describe_extended(name)?.base)
    }

    fn describe_extended(&self, name: &Name) -> Result<Extended<Sequence>> {
        self.get::<ExtendedJson<SequenceJson>>(&sequence_path(name, ""))?.sequence()
    }

    fn list(&self) -> Result<Vec<Sequence>> {
        let mut all = Vec::new();
        self.each_sequence(&mut |sequence| {
            all.push(sequence.base);
            Ok(())
        })?;
        Ok(all)
    }

    fn each_sequence(&self, each: &mut dyn FnMut(Extended<Sequence>) -> Result<()>) -> Result<()> {
        self.each_listed("/v1/sequences", each)
    }

    fn change(&self, name: &Name, change: &Change) -> Result<Outcome> {
        Ok(self.change_extended(name, &change.clone().into())?.base)
    }

    fn change_extended(&self, name: &Name, change: &Extended<Change>) -> Result<Extended<Outcome>> {
        let path = |route| sequence_path(name, route);
        let all = |settings: Settings| ExtendedJson(Extended::new(settings, change.extras.clone()));
        if !matches!(change.base, Change::Create(_) | Change::Alter { .. }) {
            change.extras.check_empty(change.verb())?;
        }
        let json: ExtendedJson<SequenceJson> = match &change.base {
            Change::Create(options) => self.write(
                "POST",
                "/v1/sequences",
                &all(Settings { name: Some(name.as_str().into()), ..options.into() }),
            )?,
            Change::Alter { options, version } => {
                self.write("PATCH", &path(""), &all(Settings { version: *version, ..options.into() }))?
            }
            Change::Advance(target) => {
                self.write("POST", &path("/advance"), &AdvanceRequest::from(*target))?
            }
            Change::Restart { at, allow_reuse } => self.write(
                "POST",
                &path("/restart"),
                &RestartRequest { at: at.map(Wide), allow_reuse: *allow_reuse },
            )?,
            Change::Delete => decode(&self.bytes("DELETE", &path(""), &[], Repeat::Never)?)?,
        };
        json.outcome()
    }

    fn undelete(&self, name: &Name) -> Result<Extended<Outcome>> {
        let reply = self.bytes("POST", &sequence_path(name, "/undelete"), &[], Repeat::Never)?;
        decode::<ExtendedJson<SequenceJson>>(&reply)?.outcome()
    }

    fn void(&self, name: &Name, number: &str, reason: &str) -> Result<LedgerLine> {
        self.write(
            "POST",
            &sequence_path(name, "/void"),
            &VoidRequest { number: number.into(), reason: reason.into() },
        )
    }

    fn ledger(&self, name: &Name, query: &LedgerQuery) -> Result<LedgerPage> {
        self.get(&with_query(&sequence_path(name, "/ledger"), query)?)
    }

    fn extended_rules(&self) -> Result<ExtendedRules> {
        match self.get::<ExtendedRulesJson>("/v1/autocreate/rules") {
            // A server of release 1.0.0 has only the other route, and no rule with more settings.
            Err(error) if error.code == Code::NotFound => self.rules().map(Into::into),
            json => json?.try_into(),
        }
    }

    fn set_extended_rules(&self, rules: &ExtendedRules) -> Result<ExtendedRules> {
        match self.write::<ExtendedRulesJson>("PUT", "/v1/autocreate/rules", &ExtendedRulesJson::from(rules))
        {
            Err(error) if error.code == Code::NotFound && !rules.has_extras() => {
                self.set_rules(&rules.base).map(Into::into)
            }
            json => json?.try_into(),
        }
    }

    fn upgrade(&self) -> Result<bool> {
        Ok(decode::<Upgraded>(&self.bytes("POST", "/v1/upgrade", &[], Repeat::Never)?)?.raised)
    }

    fn recover(&self, margin: Count) -> Result<Recovered> {
        self.write::<RecoveredJson>("POST", "/v1/recover", &RecoverRequest { margin: margin.get() })
            .map(Into::into)
    }

    fn rules(&self) -> Result<Rules> {
        self.get::<AutocreateRules>("/v1/autocreate")?.try_into()
    }

    fn set_rules(&self, rules: &Rules) -> Result<Rules> {
        self.write::<AutocreateRules>("PUT", "/v1/autocreate", &AutocreateRules::from(rules))?.try_into()
    }
}

impl<T: Transport> Operations for Remote<T> {
    fn tokens(&self) -> Result<Vec<Token>> {
        Ok(self.get::<TokenList>("/v1/tokens")?.tokens)
    }

    fn create_token(&self, token: &Token) -> Result<CreatedToken> {
        self.write("POST", "/v1/tokens", token)
    }

    fn revoke_token(&self, name: &Name) -> Result<()> {
        self.bytes("DELETE", &token_path(name, ""), &[], Repeat::Never).map(drop)
    }

    fn audit(&self, query: &AuditQuery) -> Result<Vec<AuditEntry>> {
        Ok(self.get::<AuditPage>(&with_query("/v1/audit", query)?)?.entries)
    }

    fn usage(&self, name: &Name) -> Result<Usage> {
        self.get(&sequence_path(name, "/usage"))
    }

    fn import(&self, imports: &[Import], margin: u64, dry_run: bool) -> Result<ImportReport> {
        self.write(
            "POST",
            "/v1/import",
            &ImportRequest { sequences: imports.iter().map(Into::into).collect(), margin, dry_run },
        )
    }

    fn import_from(
        &self,
        source: ImportSource,
        margin: u64,
        dry_run: bool,
        each: &mut dyn FnMut(Imported) -> Result<()>,
    ) -> Result<()> {
        let mut request = ExtendedImports::default();
        (request.margin, request.dry_run) = (margin, dry_run);
        source(&mut |import| {
            request.push(import);
            Ok(())
        })?;
        self.write::<ImportReport>("POST", "/v1/import", &request)?.sequences.into_iter().try_for_each(each)
    }

    fn backup(&self) -> Result<Vec<u8>> {
        self.bytes("GET", "/v1/backup", &[], Repeat::Safe)
    }

    fn backup_to(&self, out: &mut dyn Write) -> Result<()> {
        self.send("GET", &|_| "/v1/backup".into(), &[], Repeat::Safe, Some(Streams::to(out))).map(drop)
    }

    fn restore(&self, backup: &[u8], margin: Option<u64>) -> Result<Restored> {
        self.restore_from(&mut Cursor::new(backup), margin)
    }

    fn restore_from(&self, backup: &mut dyn Rereadable, margin: Option<u64>) -> Result<Restored> {
        let path = with_query("/v1/restore", &RestoreQuery { margin })?;
        decode(&self.send("POST", &|_| path.clone(), &[], Repeat::Never, Some(Streams::from(backup)))?.1)
    }

    fn status(&self) -> Result<StoreStatus> {
        self.get("/v1/store")
    }

    fn set_synchronous(&self, synchronous: bool) -> Result<StoreStatus> {
        self.write("PUT", "/v1/store/replication", &Replication { synchronous })
    }

    fn prune(&self, before: Timestamp) -> Result<Pruned> {
        self.write("POST", "/v1/prune", &PruneRequest { before })
    }

    fn rewinds(&self) -> Result<Rewinds> {
        self.get("/v1/rewinds")
    }

    fn dismiss_rewinds(&self, dismissal: &Dismissal) -> Result<Dismissed> {
        self.write("POST", "/v1/rewinds/dismiss", dismissal)
    }

    fn history(&self, query: &HistoryQuery) -> Result<Vec<AuditEntry>> {
        Ok(self.get::<AuditPage>(&with_query("/v1/audit", query)?)?.entries)
    }

    fn token_statuses(&self) -> Result<Vec<TokenStatus>> {
        match self.get::<TokenStatuses>("/v1/token-status") {
            // A server of release 1.0.0 limits no token.
            Err(error) if error.code == Code::NotFound => {
                Ok(self.tokens()?.into_iter().map(Into::into).collect())
            }
            list => Ok(list?.tokens),
        }
    }

    fn alter_token(&self, name: &Name, change: &TokenChange) -> Result<TokenStatus> {
        self.write("PATCH", &token_path(name, ""), change)
    }

    fn callers(&self, name: &Name, period: Period) -> Result<Callers> {
        self.get(&with_query(&sequence_path(name, "/callers"), &PeriodQuery { period: Some(period) })?)
    }

    fn token_usage(&self, token: &Name, period: Period) -> Result<Callers> {
        self.get(&with_query(&token_path(token, "/usage"), &PeriodQuery { period: Some(period) })?)
    }

    fn each_deleted(&self, each: &mut dyn FnMut(Extended<Sequence>) -> Result<()>) -> Result<()> {
        self.each_listed("/v1/deleted", each)
    }

    fn change_many(&self, bulk: &Bulk, terms: &Terms) -> Result<ChangePlan> {
        self.plan("/v1/bulk", &BulkRequest::new(bulk, terms)?, terms)
    }

    fn apply(&self, definitions: &Definitions, terms: &Terms) -> Result<ChangePlan> {
        self.plan("/v1/apply", &ApplyRequest::new(definitions, terms), terms)
    }

    fn check_columns(&self, name: Option<&Name>) -> Result<ColumnChecks> {
        self.get(&with_query("/v1/check", &CheckQuery { sequence: name.map(|name| name.as_str().into()) })?)
    }

    fn overview(&self) -> Result<Overview> {
        self.get("/v1/overview")
    }
}

fn escape(text: &str) -> impl std::fmt::Display {
    utf8_percent_encode(text, NON_ALPHANUMERIC)
}

fn sequence_path(name: &Name, route: &str) -> String {
    format!("/v1/sequences/{}{route}", escape(name.as_str()))
}

fn token_path(name: &Name, route: &str) -> String {
    format!("/v1/tokens/{}{route}", escape(name.as_str()))
}

fn with_query(path: &str, query: &impl Serialize) -> Result<String> {
    let query = serde_urlencoded::to_string(query).map_err(|error| Code::Other.error(error.to_string()))?;
    Ok(format!("{path}?{query}"))
}

/// Reads the part of a route after its `?`.
pub fn read_query<T: DeserializeOwned>(query: &str) -> Result<T> {
    serde_urlencoded::from_str(query).map_err(|error| Code::Invalid.error(error.to_string()))
}

fn encode(body: &impl Serialize) -> Result<Vec<u8>> {
    serde_json::to_vec(body).map_err(|error| Code::Other.error(error.to_string()))
}

fn decode<R: DeserializeOwned>(reply: &[u8]) -> Result<R> {
    serde_json::from_slice(reply)
        .map_err(|error| Code::Other.error(format!("the server's reply makes no sense: {error}")))
}
