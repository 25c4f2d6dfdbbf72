//! One round of fetching.

use seqmark_api::{
    AuditEntry, AuditQuery, ListQuery, Rewinds, Role, ServerInfo, Sort, StoreStatus, Token, Usage,
};
use seqmark_client::{Admin, Client, Operations};
use seqmark_core::{Code, Extended, Name, Result, Rules, Sequence};

/// The rows fetched around those in view. The server searches and sorts, so this is all that the
/// app holds, however many sequences there are.
const WINDOW_ROWS: u64 = 300;

#[derive(Clone, Default, PartialEq)]
pub struct Filter {
    pub search: String,
    pub warned: bool,
    pub sort: Sort,
    pub descending: bool,
}

/// What the window is showing.
#[derive(Clone, Default, PartialEq)]
pub struct Wants {
    /// The table, from this row on.
    pub rows: Option<(Filter, u64)>,
    pub detail: Option<Name>,
    pub tokens: bool,
    pub audit: Option<AuditQuery>,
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
    pub sequences: Vec<Extended<Sequence>>,
}

impl Rows {
    pub fn get(&self, place: u64) -> Option<&Extended<Sequence>> {
        self.sequences.get(usize::try_from(place.checked_sub(self.offset)?).ok()?)
    }
}

#[derive(PartialEq)]
pub struct Detail {
    pub name: Name,
    /// `None` if there is no such sequence now.
    pub found: Option<(Extended<Sequence>, Usage)>,
}

/// What a token may not see is `None`, as is what was not wanted.
#[derive(PartialEq)]
pub struct Snapshot {
    pub server: ServerInfo,
    /// `None` from a server that is too old to tell.
    pub store: Option<StoreStatus>,
    pub rules: Option<Rules>,
    /// Empty from a server that is too old to list them.
    pub rewinds: Rewinds,
    pub rows: Option<Rows>,
    pub detail: Option<Detail>,
    pub tokens: Option<Vec<Token>>,
    pub audit: Option<(AuditQuery, Vec<AuditEntry>)>,
}

impl Snapshot {
    pub fn fetch(client: &Client, wants: &Wants) -> Result<Snapshot> {
        let server = client.server()?;
        let (sees_all, is_admin) = (server.token.role != Role::Issuer, server.token.role == Role::Admin);
        let audit = |query: &AuditQuery| client.audit(query).map(|entries| (query.clone(), entries));
        Ok(Snapshot {
            rewinds: (sees_all && server.rewound > 0)
                .then(|| client.rewinds().ok())
                .flatten()
                .unwrap_or_default(),
            server,
            store: client.status().ok(),
            rules: sees_all.then(|| client.rules()).transpose()?,
            rows: wants.rows.as_ref().map(|(filter, offset)| rows(client, filter, *offset)).transpose()?,
            detail: wants.detail.as_ref().map(|name| detail(client, name)).transpose()?,
            tokens: (wants.tokens && is_admin).then(|| client.tokens()).transpose()?,
            audit: wants.audit.as_ref().filter(|_| sees_all).map(audit).transpose()?,
        })
    }
}

fn rows(client: &Client, filter: &Filter, offset: u64) -> Result<Rows> {
    let page = client.extended_page(&ListQuery {
        search: Some(filter.search.clone()),
        warned: Some(filter.warned),
        sort: Some(filter.sort),
        descending: Some(filter.descending),
        offset: Some(offset),
        limit: Some(WINDOW_ROWS),
        after: None,
    })?;
    let sequences = page.sequences.into_iter().map(|json| Ok(json.sequence()?.map(steadied)));
    Ok(Rows {
        filter: filter.clone(),
        offset,
        total: page.total,
        sequences: sequences.collect::<Result<_>>()?,
    })
}

fn detail(client: &Client, name: &Name) -> Result<Detail> {
    let found = match client
        .describe_extended(name)
        .and_then(|sequence| Ok((sequence.map(steadied), client.usage(name)?)))
    {
        Err(error) if error.code == Code::NotFound => None,
        found => Some(found?),
    };
    Ok(Detail { name: name.clone(), found })
}

/// Rounds what creeps with the clock, and would redraw an idle window: the trend to about 1%, and a
/// time-ordered sequence's next ID down to about 17 minutes.
fn steadied(mut sequence: Sequence) -> Sequence {
    if let Some(activity) = &mut sequence.activity {
        activity.trend = f64::from_bits(activity.trend.to_bits() & !((1 << 46) - 1));
    }
    if sequence.definition.layout.is_some() {
        let free = sequence.tidemark.map_or(1, |tidemark| tidemark.saturating_add(1));
        sequence.next = sequence.next.map(|next| (next >> 42 << 42).max(free));
        sequence.keep_up(0);
    }
    sequence
}

#[cfg(test)]
mod tests {
    use seqmark_core::{Change, Kind, Options};

    use super::*;

    #[test]
    fn an_idle_time_ordered_sequence_looks_the_same_a_second_later() -> Result<()> {
        let (now_ms, options) = (1_800_000_000_000, Options { kind: Some(Kind::Time), ..Options::default() });
        let now = Change::Create(options).apply(&mut None, &Name::parse("events")?, now_ms)?.sequence;
        let later = now.clone().at(now_ms + 1_000);
        assert_ne!(now, later);
        assert_eq!(steadied(now), steadied(later));
        Ok(())
    }
}
