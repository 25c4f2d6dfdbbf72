//! A table that rows are added to, and checking that it can take them.

use jiff::tz::TimeZone;
use seqmark_core::{Code, IdSet, Result, refuse};

use super::catalog::Reference;
use super::table::{Declared, Table};
use super::values::Pair;
use super::{Column, Counted, Writer, address_of, cells, find_column, mysql, postgres, referring_to, sqlite};
use crate::connectors::{self, Dialect};

/// How rows are to arrive.
#[derive(Clone, Default)]
pub struct Landing {
    /// The same database is being read from.
    pub is_read: bool,
    /// That of times which have none, for a column of moments or from one.
    pub zone: Option<TimeZone>,
    /// The table's triggers may change them.
    pub allows_triggers: bool,
}

/// A table to add rows to, in one transaction. Dropping it undoes them.
pub struct Target {
    /// Its URL without the password, or its path.
    pub shown: String,
    location: String,
    table: Table,
    declared: Vec<Declared>,
    references: Vec<Reference>,
    dialect: Dialect,
    zone: Option<TimeZone>,
    /// Those of the rows that come next, each with its own.
    columns: Vec<Pair>,
    /// The names of all its columns that have been expected.
    given: Vec<String>,
    writer: Box<dyn Writer>,
}

impl Target {
    /// Finds the table's columns.
    pub fn open(location: &str, table: &str, landing: Landing) -> Result<Target> {
        let (address, table, mut driver) =
            (address_of(location)?, Table::read(table)?, connectors::connect(location)?);
        let shown = address.as_ref().map_or(location.into(), |address| address.shown.clone());
        let (declared, references, dialect) =
            (table.columns(&mut driver, &shown)?, table.references(&mut driver)?, driver.dialect());
        if !landing.allows_triggers
            && let Some(trigger) = table.triggers(&mut driver)?.first()
        {
            refuse!(
                Invalid,
                "{shown}: the trigger {trigger:?} could change or drop rows as they arrive; if that is meant, add --allow-triggers"
            );
        }
        // A row may then come before the one that it refers to.
        let refers_to_itself = references.iter().any(|reference| reference.is_to_itself);
        let quoted = table.quoted(dialect);
        let writer = match &address {
            Some(address) if address.is_postgres => postgres::writer(address, quoted, refers_to_itself),
            Some(address) => mysql::writer(address, quoted, if refers_to_itself { &references } else { &[] }),
            None => sqlite::writer(location, &table, landing.is_read, refers_to_itself),
        }?;
        let (location, columns, given) = (location.into(), Vec::new(), Vec::new());
        Ok(Target {
            shown,
            location,
            table,
            declared,
            references,
            dialect,
            zone: landing.zone,
            columns,
            given,
            writer,
        })
    }

    /// The columns that refer to one of the same table's.
    pub fn referring_to(&self, column: &str) -> Vec<&str> {
        referring_to(&self.references, column)
    }

    /// Refuses text that one of its columns could not hold.
    pub fn admit(&self, column: &str, text: &str) -> Result<()> {
        let (to, mut cell) = (self.own(column)?.column.clone(), Vec::new());
        cells::write(text.as_bytes(), &mut cell);
        let converted = Pair { from: Column::of_text(column), to, zone: None }.convert(&cell);
        converted.map(drop).map_err(|error| self.refuse(&error.message))
    }

    fn own(&self, name: &str) -> Result<&Declared> {
        let names = self.declared.iter().map(|declared| &*declared.column.name);
        let missing = || {
            let names = names.clone().collect::<Vec<_>>().join(", ");
            self.refuse(&format!(
                "{} has no column {name:?}, but {names}; leave it out or rename it with --query",
                self.table
            ))
        };
        Ok(&self.declared[find_column(names.clone(), name).ok_or_else(missing)?])
    }

    fn refuse(&self, cause: &str) -> seqmark_core::Error {
        Code::Invalid.error(format!("{}: {cause}", self.shown))
    }

    /// Says what columns the next rows have, and refuses any that the table cannot take.
    pub fn expect(&mut self, columns: &[Column]) -> Result<()> {
        let mut pairs: Vec<Pair> = Vec::new();
        for column in columns {
            let Declared { column: own, is_generated, .. } = self.own(&column.name)?;
            let (name, from, to) = (&own.name, &column.type_name, &own.type_name);
            let problem = match () {
                () if *is_generated => "is generated; leave it out with --query".into(),
                () if pairs.iter().any(|earlier| earlier.to.name == *name) => "is given twice".into(),
                () if column.differs_in_zone(own) && self.zone.is_none() => {
                    format!(
                        "is {to}, and only one of that and {from} has a time zone; name the other's with --time-zone"
                    )
                }
                () if !column.suits(own) && !column.differs_in_zone(own) => {
                    format!(
                        "is {to}, which cannot hold {from} exactly; convert it with --query, or change its type"
                    )
                }
                () => {
                    pairs.push(Pair { from: column.clone(), to: own.clone(), zone: self.zone.clone() });
                    continue;
                }
            };
            return Err(self.refuse(&format!("the column {name:?} {problem}")));
        }
        let is_given = |declared: &Declared| pairs.iter().any(|pair| pair.to.name == declared.column.name);
        if let Some(left) = self.declared.iter().find(|declared| declared.is_required && !is_given(declared))
        {
            return Err(self.refuse(&format!(
                "the column {:?} needs a value, and the rows have none",
                left.column.name
            )));
        }
        self.given.extend(pairs.iter().map(|pair| pair.to.name.clone()));
        self.columns = pairs;
        Ok(())
    }

    /// The furthest of some IDs that a column has already.
    pub fn furthest(&self, column: &str, ids: &IdSet, descends: bool) -> Result<Option<i64>> {
        let own = &self.own(column)?.column;
        if !own.is_numeric() {
            return Err(self.refuse(&format!("the column {column:?} is not one of numbers")));
        }
        let path = (self.table.schema.as_deref(), &*self.table.name, &*own.name);
        crate::columns::furthest(&mut connectors::connect(&self.location)?, path, descends, ids)
    }

    /// Adds rows. One that would not arrive exactly is an error that names its column.
    pub fn write(&mut self, rows: Vec<u8>) -> Result<()> {
        self.writer.write(rows, &self.columns).map_err(|error| match error.code {
            Code::Invalid => self.refuse(&error.message),
            _ => error,
        })
    }

    /// Does all that can fail, short of the commit.
    pub fn finish(&mut self) -> Result<()> {
        let given = self
            .declared
            .iter()
            .filter(|declared| declared.column.is_numeric() && self.given.contains(&declared.column.name));
        let counted = |declared: &Declared| {
            Some(Counted {
                column: self.dialect.identifier(&declared.column.name),
                sequence: declared.sequence.clone()?,
            })
        };
        self.writer.finish(&given.filter_map(counted).collect::<Vec<_>>()).map_err(|error| match error.code {
            Code::Invalid => self.refuse(&error.message),
            _ => error,
        })
    }

    /// If this fails as `unavailable`, the rows may be there or not.
    pub fn commit(mut self) -> Result<()> {
        self.writer.commit()
    }
}
