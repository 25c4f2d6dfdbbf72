//! The routes that read and change sequences.

use super::{decode, sequence_path, with_query};
use crate::remote::Repeat;
use crate::*;
use seqmark_core::{
    Admin, Change, Code, Extended, ExtendedRules, LedgerLine, LedgerPage, LedgerQuery, Name, Outcome,
    Recovered, Result, Rules, Sequence,
};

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

    fn recover(&self, margin: u64) -> Result<Recovered> {
        self.write::<RecoveredJson>("POST", "/v1/recover", &RecoverRequest { margin }).map(Into::into)
    }

    fn rules(&self) -> Result<Rules> {
        self.get::<AutocreateRules>("/v1/autocreate")?.try_into()
    }

    fn set_rules(&self, rules: &Rules) -> Result<Rules> {
        self.write::<AutocreateRules>("PUT", "/v1/autocreate", &AutocreateRules::from(rules))?.try_into()
    }
}
