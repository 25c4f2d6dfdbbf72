//! `seqmark:hosting/manage`.

use seqmark_core::{Admin, Change, LedgerLine, LedgerQuery, Name, Options};

use crate::admin::bindings::exports::seqmark::hosting::manage::{Fields, Guest, LedgerPage};
use crate::admin::change;
use crate::sequence::types::Error;
use crate::{Component, Own, Standalone};

impl<S: Standalone> Guest for Component<Own<S>> {
    fn create_with(name: String, settings: Fields) -> Result<Fields, Error> {
        Ok(write(change::<S>(&name, &Change::Create(Options::read(&settings)?))?.fields()))
    }

    fn alter_with(name: String, settings: Fields) -> Result<Fields, Error> {
        let alteration = Change::alter(Options::read(&settings)?);
        Ok(write(change::<S>(&name, &alteration)?.fields()))
    }

    fn describe_all(name: String) -> Result<Fields, Error> {
        Ok(write(S::with(|store| store.describe(&Name::parse(&name)?))?.fields()))
    }

    fn void_number(name: String, number: String, reason: String) -> Result<Fields, Error> {
        Ok(write_line(S::with(|store| store.void(&Name::parse(&name)?, &number, &reason))?))
    }

    fn read_ledger(name: String, after: Option<String>) -> Result<LedgerPage, Error> {
        let query = LedgerQuery { after, ..LedgerQuery::default() };
        let page = S::with(|store| store.ledger(&Name::parse(&name)?, &query))?;
        Ok(LedgerPage { lines: page.lines.into_iter().map(write_line).collect(), next: page.next })
    }
}

fn write(fields: impl IntoIterator<Item = (&'static str, String)>) -> Fields {
    fields
        .into_iter()
        .filter(|(_, value)| !value.is_empty())
        .map(|(key, value)| (key.into(), value))
        .collect()
}

fn write_line(line: LedgerLine) -> Fields {
    write(LedgerLine::COLUMNS.iter().copied().zip(line.cells()))
}
