//! The routes that read and change sequences.

use seqmark_core::{
    Admin, Advance, Change, Date, Each, Entry, LedgerLine, LedgerPage, LedgerQuery, Name, Outcome, Recovered,
    Recovery, Result, Rules, Sequence,
};

use super::{NOTHING, encode, path};
use crate::*;

impl<T: Transport> Admin for Remote<T> {
    fn describe(&self, name: &Name) -> Result<Sequence> {
        self.call(routes::DESCRIBE, Some(name))?.sequence()
    }

    fn each_sequence(&self, each: Each<Sequence>) -> Result<()> {
        self.each_listed(routes::LIST, ListQuery::default(), each)
    }

    fn change(&self, name: &Name, change: &Change) -> Result<Outcome> {
        let named = Some(name);
        let reply = match change.clone() {
            Change::Create(options) => self.post(
                routes::CREATE,
                None,
                &Settings { name: Some(name.as_str().into()), ..options.into() },
            ),
            Change::Alter { options, version } => {
                self.post(routes::ALTER, named, &Settings { version, ..options.into() })
            }
            Change::Advance(target) => self.post(routes::ADVANCE, named, &Advance::from(target).into()),
            Change::AdvanceBy(advance) => self.post(routes::ADVANCE, named, &advance.into()),
            Change::Restart { at, allow_reuse } => {
                self.post(routes::RESTART, named, &RestartRequest { at: at.map(Wide), allow_reuse })
            }
            Change::Delete => self.call(routes::DELETE, named),
            Change::Undelete => self.call(routes::UNDELETE, named),
        };
        reply?.try_into()
    }

    fn issue(&self, name: &Name, key: &str, date: Option<Date>) -> Result<Entry> {
        let (endpoint, body) =
            (routes::NUMBER.endpoint, encode(&NumberRequest { key: Some(key.into()), date })?);
        Ok(self.exchange::<NumberJson>(endpoint, &path(endpoint, Some(name), NOTHING)?, &body)?.into())
    }

    fn void(&self, name: &Name, number: &str, reason: &str) -> Result<LedgerLine> {
        self.post(routes::VOID, Some(name), &VoidRequest { number: number.into(), reason: reason.into() })
    }

    fn ledger(&self, name: &Name, query: &LedgerQuery) -> Result<LedgerPage> {
        self.get(routes::LEDGER.slow_if(query.totals.or(query.gaps).is_some()), Some(name), query)
    }

    fn rules(&self) -> Result<Rules> {
        self.call(routes::GET_RULES, None)?.try_into()
    }

    fn set_rules(&self, rules: &Rules) -> Result<Rules> {
        self.post(routes::SET_RULES, None, &rules.try_into()?)?.try_into()
    }

    fn upgrade(&self) -> Result<bool> {
        Ok(self.call(routes::UPGRADE, None)?.raised)
    }

    fn recover(&self, recovery: &Recovery) -> Result<Recovered> {
        self.post(routes::RECOVER, None, &RecoverRequest::from(recovery))
    }
}
