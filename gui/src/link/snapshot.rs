//! One round of fetching.

use std::collections::BTreeMap;

use seqmark_api::{
    Callers, ColumnCheck, ColumnProblem, ListQuery, Overview, Period, Rewinds, Role, SequenceJson,
    ServerInfo, Sort, StoreStatus, SupplyStatus, TokenStatus, Usage, routes,
};
use seqmark_client::{Admin, Client, Operations};
use seqmark_core::{Code, Name, Result, Rules, Sequence};

use super::steady;

/// The rows fetched around those in view. The server searches and sorts, so this is all that the
/// app holds, however many sequences there are.
const WINDOW_ROWS: u64 = 300;

#[derive(Clone, Default, PartialEq)]
pub struct Filter {
    pub search: String,
    pub warned: bool,
    pub deleted: bool,
    pub sort: Sort,
    pub descending: bool,
}

impl Filter {
    pub fn query(&self) -> ListQuery {
        ListQuery {
            search: Some(self.search.clone()),
            troubled: Some(self.warned),
            sort: Some(self.sort),
            descending: Some(self.descending),
            ..ListQuery::default()
        }
    }
}

/// What the window is showing.
#[derive(Clone, Default, PartialEq)]
pub struct Wants {
    /// The table, from this row on.
    pub rows: Option<(Filter, u64)>,
    pub detail: Option<Name>,
    /// This name's sequence, if that is deleted.
    pub deleted: Option<Name>,
    pub overview: bool,
    /// Who draws from a sequence.
    pub callers: Option<(Name, Period)>,
    pub tokens: bool,
    pub token_usage: Option<(Name, Period)>,
}

impl Wants {
    /// The table around a row. It moves in steps, so that scrolling seldom needs a fetch.
    pub fn rows_around(filter: &Filter, first_in_view: u64) -> Wants {
        let step = WINDOW_ROWS / 3;
        Wants {
            rows: Some((filter.clone(), (first_in_view / step).saturating_sub(1) * step)),
            ..Wants::default()
        }
    }
}

#[derive(PartialEq)]
pub struct Rows {
    pub filter: Filter,
    pub offset: u64,
    pub total: u64,
    pub sequences: Vec<Sequence>,
    /// By name.
    pub column_problems: BTreeMap<String, ColumnProblem>,
}

impl Rows {
    pub fn get(&self, place: u64) -> Option<&Sequence> {
        self.sequences.get(usize::try_from(place.checked_sub(self.offset)?).ok()?)
    }
}

#[derive(PartialEq)]
pub struct Detail {
    pub name: Name,
    /// `None` if there is no such sequence now.
    pub found: Option<(Sequence, Usage)>,
    /// What the server last found in its columns.
    pub columns: Vec<ColumnCheck>,
    pub supplies: Vec<SupplyStatus>,
}

/// What a token may not see is `None`, as is what was not wanted.
#[derive(PartialEq)]
pub struct Snapshot {
    pub server: ServerInfo,
    pub store: StoreStatus,
    pub rules: Option<Rules>,
    pub rewinds: Rewinds,
    pub rows: Option<Rows>,
    pub detail: Option<Detail>,
    pub deleted: Option<Sequence>,
    pub overview: Option<Overview>,
    pub callers: Option<((Name, Period), Callers)>,
    pub tokens: Option<Vec<TokenStatus>>,
    pub token_usage: Option<((Name, Period), Callers)>,
}

/// `None` for what is not there.
fn if_found<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.code == Code::NotFound => Ok(None),
        found => found.map(Some),
    }
}

impl Snapshot {
    pub fn fetch(client: &Client, wants: &Wants) -> Result<Snapshot> {
        let server = client.server()?;
        let (sees_all, is_admin) = (server.token.role != Role::Issuer, server.token.role == Role::Admin);
        let counted = |wanted: &Option<(Name, Period)>,
                       fetch: fn(&Client, &Name, Period) -> Result<Callers>| {
            let fetch = |(name, period): (Name, _)| {
                if_found(fetch(client, &name, period))
                    .map(|found| ((name, period), found.unwrap_or_default()))
            };
            wanted.clone().filter(|_| sees_all).map(fetch).transpose()
        };
        let deleted = wants.deleted.as_ref().filter(|_| sees_all).map(|name| {
            if_found(client.call(routes::DESCRIBE_DELETED, Some(name)).and_then(SequenceJson::sequence))
        });
        let overview = (wants.overview && sees_all).then(|| client.overview());
        let detail = wants.detail.as_ref().map(|name| detail(client, name, sees_all)).transpose()?;
        Ok(Snapshot {
            rewinds: if sees_all && server.rewound > 0 { client.rewinds()? } else { Rewinds::default() },
            server,
            store: client.status()?,
            rules: sees_all.then(|| client.rules()).transpose()?,
            rows: wants.rows.as_ref().map(|(filter, offset)| rows(client, filter, *offset)).transpose()?,
            detail,
            deleted: deleted.transpose()?.flatten().map(steady::sequence),
            overview: overview.transpose()?.map(steady::overview),
            callers: counted(&wants.callers, Client::callers)?,
            tokens: (wants.tokens && is_admin).then(|| tokens(client)).transpose()?,
            token_usage: counted(&wants.token_usage, Client::token_usage)?,
        })
    }

    /// Whether the token may see the overview, callers and deleted sequences.
    pub fn has_overview(&self) -> bool {
        self.server.token.role != Role::Issuer
    }

    /// The sequence of this name, if it was asked for and is there.
    pub fn sequence(&self, name: &Name) -> Option<&Sequence> {
        Some(&self.detail.as_ref().filter(|detail| detail.name == *name)?.found.as_ref()?.0)
    }

    /// The same for one that is deleted.
    pub fn deleted(&self, name: &Name) -> Option<&Sequence> {
        self.deleted.as_ref().filter(|sequence| sequence.name.key() == name.key())
    }
}

fn tokens(client: &Client) -> Result<Vec<TokenStatus>> {
    let mut tokens = client.token_statuses()?;
    tokens.iter_mut().for_each(|each| each.last_used_at = each.last_used_at.map(steady::minute));
    Ok(tokens)
}

fn rows(client: &Client, filter: &Filter, offset: u64) -> Result<Rows> {
    let route = if filter.deleted { routes::LIST_DELETED } else { routes::LIST };
    let page = client.get(
        route,
        None,
        &ListQuery { offset: Some(offset), limit: Some(WINDOW_ROWS), ..filter.query() },
    )?;
    let sequences = page.sequences.into_iter().map(|json| json.sequence().map(steady::sequence));
    Ok(Rows {
        filter: filter.clone(),
        offset,
        total: page.total,
        column_problems: page.column_problems,
        sequences: sequences.collect::<Result<_>>()?,
    })
}

fn detail(client: &Client, name: &Name, sees_all: bool) -> Result<Detail> {
    let both = |sequence: Sequence| Ok((steady::sequence(sequence), client.usage(name)?));
    let found = if_found(client.describe(name).and_then(both))?;
    let has_columns =
        sees_all && found.as_ref().is_some_and(|(sequence, _)| !sequence.definition.feeds.is_empty());
    let checks =
        has_columns.then(|| client.call(routes::COLUMNS, Some(name))).transpose()?.unwrap_or_default();
    let supplies = has_columns.then(|| client.supplies(Some(name))).transpose()?.unwrap_or_default();
    Ok(Detail {
        name: name.clone(),
        found,
        columns: steady::columns(checks.columns),
        supplies: steady::supplies(supplies.supplies),
    })
}
