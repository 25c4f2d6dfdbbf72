//! Adding up what the servers and the direct holders have counted.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::net::IpAddr;

use jiff::Timestamp;
use seqmark_core::{Name, Result, Sequence};

use super::tallies::Line;
use super::{CallerAddress, CallerGroup, Callers, Direct, DrawTotals, DrawnWindow, Period};
use crate::{Records, Store, World};

const GROUPS_MAX: usize = 100;
const GROUP_ADDRESSES_MAX: usize = 20;
/// A server may still write to a window that began this many before the one that is open.
const OPEN_WINDOWS: i64 = 2;

/// The servers' memos of their callers. Kept from call to call, it reads only the latest again.
#[derive(Default)]
pub struct CallerHistory {
    /// For each period, each memo's lines by its key, and the first window that can have changed.
    periods: [(BTreeMap<String, Vec<Line>>, i64); 2],
}

/// A line, and when its window began.
type Counted<'a> = (i64, &'a Line);

fn moment(ms: i64) -> Timestamp {
    Timestamp::from_second(ms.div_euclid(1_000)).unwrap_or_default()
}

fn add_up(lines: &[Counted]) -> DrawTotals {
    let (mut drawn, mut windows) = (DrawTotals::default(), BTreeMap::<i64, DrawnWindow>::new());
    for (at_ms, Line(.., [ids, requests, refused], last_ms)) in lines {
        let window = windows.entry(*at_ms).or_default();
        (window.at, drawn.last_at) = (moment(*at_ms), drawn.last_at.max(moment(*last_ms)));
        for (total, more) in [
            (&mut window.ids, ids),
            (&mut window.requests, requests),
            (&mut drawn.ids, ids),
            (&mut drawn.requests, requests),
            (&mut drawn.refused, refused),
        ] {
            *total = total.saturating_add(*more);
        }
    }
    DrawTotals { windows: windows.into_values().collect(), ..drawn }
}

/// Lines by some key, the most IDs first. Those past the first `most` keys go with those that have none.
fn ranked<'a, K: Ord + Copy>(
    lines: &[Counted<'a>],
    most: usize,
    key: impl Fn(&'a Line) -> Option<K>,
) -> Vec<(Option<K>, Vec<Counted<'a>>)> {
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    lines.iter().for_each(|line| groups.entry(key(line.1)).or_default().push(*line));
    let mut rest = groups.remove(&None).unwrap_or_default();
    let mut groups: Vec<_> = groups.into_iter().collect();
    groups.sort_by_cached_key(|(_, lines)| {
        Reverse(lines.iter().map(|(_, line)| u128::from(line.3[0])).sum::<u128>())
    });
    rest.extend(groups.drain(most.min(groups.len())..).flat_map(|(_, lines)| lines));
    groups.extend((!rest.is_empty()).then_some((None, rest)));
    groups
}

/// `name` gives a line's group as a key, and as it is spelled.
fn grouped<'a>(lines: &[Counted<'a>], name: fn(&Line) -> Option<(&str, &str)>) -> Vec<CallerGroup> {
    let address = |(address, lines): (Option<IpAddr>, Vec<_>)| CallerAddress {
        address: address.map(|address| address.to_string()),
        drawn: add_up(&lines),
    };
    let group = |(key, lines): (Option<&str>, Vec<Counted<'a>>)| CallerGroup {
        name: key.and(name(lines[0].1)).map(|(_, spelled)| spelled.into()),
        direct: false,
        drawn: add_up(&lines),
        addresses: ranked(&lines, GROUP_ADDRESSES_MAX, |line| line.2).into_iter().map(address).collect(),
    };
    ranked(lines, GROUPS_MAX, |line| Some(name(line)?.0)).into_iter().map(group).collect()
}

impl CallerHistory {
    /// The lines of a period, from the window that begins at `first_ms`.
    fn lines<R: Records, W: World>(
        &mut self,
        store: &mut Store<R, W>,
        period: Period,
        first_ms: i64,
    ) -> Result<impl Iterator<Item = Counted<'_>> + use<'_, R, W>> {
        let ((memos, open_ms), now_ms) = (&mut self.periods[period as usize], store.now().as_millisecond());
        let (first, from) = (period.prefix(first_ms), period.prefix(first_ms.max(*open_ms)));
        let read =
            store.memos(from.clone()..period.prefix(period.window_at(now_ms) + 2 * period.window_ms()))?;
        memos.retain(|key, _| (&first..&from).contains(&key));
        memos.extend(read);
        *open_ms = period.window_at(now_ms) - OPEN_WINDOWS * period.window_ms();
        Ok(memos.iter().flat_map(|(key, lines)| {
            let at_ms = key.split('/').nth(2).and_then(|digits| digits.parse().ok()).unwrap_or(0);
            lines.iter().map(move |line| (at_ms, line))
        }))
    }

    /// Who has drawn from a sequence, by token.
    pub fn of_sequence<R: Records, W: World>(
        &mut self,
        store: &mut Store<R, W>,
        name: &Name,
        period: Period,
    ) -> Result<Callers> {
        let ((head, stored), first_ms) =
            (store.look_at(name)?, period.first_window(store.now().as_millisecond()));
        Sequence::of(stored.current(&head).as_deref(), name)?;
        let mut groups = self.by_token(store, &[name], period, first_ms)?.concat();
        if let Some(direct) = stored.direct {
            groups.extend(store.direct_group(name, &direct, period, first_ms)?);
            groups.sort_by_key(|group| Reverse(group.drawn.ids));
        }
        Ok(Callers { groups })
    }

    fn by_token<R: Records, W: World>(
        &mut self,
        store: &mut Store<R, W>,
        names: &[&Name],
        period: Period,
        first_ms: i64,
    ) -> Result<Vec<Vec<CallerGroup>>> {
        let mut found = vec![Vec::new(); names.len()];
        for counted @ (_, Line(own, ..)) in self.lines(store, period, first_ms)? {
            let place = names.iter().position(|name| own.as_ref().is_some_and(|own| own.key() == name.key()));
            place.into_iter().for_each(|place| found[place].push(counted));
        }
        Ok(found
            .iter()
            .map(|lines| grouped(lines, |line| line.1.as_deref().map(|token| (token, token))))
            .collect())
    }

    /// What a token has drawn from, by sequence.
    pub fn of_token<R: Records, W: World>(
        &mut self,
        store: &mut Store<R, W>,
        token: &Name,
        period: Period,
    ) -> Result<Callers> {
        let first_ms = period.first_window(store.now().as_millisecond());
        // Folding the name in every line would take far longer than this.
        let tokens = store.tokens()?;
        let known = tokens.iter().find(|known| known.key() == token.key());
        let spelled = known.map_or(token.as_str(), |known| &known.token.name);
        let lines = self.lines(store, period, first_ms)?;
        let lines: Vec<_> = lines.filter(|(_, line)| line.1.as_deref() == Some(spelled)).collect();
        // One that is revoked, or is not the store's, is known by its draws.
        if lines.is_empty() {
            crate::tokens::place_of(token, &tokens)?;
        }
        let mut groups = grouped(&lines, |line| line.0.as_ref().map(|name| (name.key(), name.as_str())));
        // Callers spell a name as they like.
        let names: Vec<_> =
            groups.iter().filter_map(|group| Name::parse(group.name.as_ref()?).ok()).collect();
        let mut spellings = groups.iter_mut().filter_map(|group| group.name.as_mut());
        store.look_at_page(
            &names,
            |name| name,
            |name, record| {
                spellings.next().into_iter().for_each(|spelled| {
                    *spelled = record.map_or(name, |record| record.name()).as_str().into()
                });
                Ok(())
            },
        )?;
        Ok(Callers { groups })
    }
}

impl<R: Records, W: World> Store<R, W> {
    fn direct_group(
        &mut self,
        name: &Name,
        direct: &Direct,
        period: Period,
        first_ms: i64,
    ) -> Result<Option<CallerGroup>> {
        let (open_ms, [ids, requests]) = direct.windows[period as usize];
        let mut windows = BTreeMap::from([(open_ms, [ids, requests, 0])]);
        for (place, width_ms) in Direct::widths(period).into_iter().enumerate() {
            for (at_ms, count) in self.ask_once(|records| records.usage(name.key(), width_ms))? {
                windows.entry(at_ms).or_default()[place] += count;
            }
        }
        let line =
            |(at_ms, counts): (&i64, &[u64; 3])| (*at_ms, Line(None, None, None, *counts, direct.last_ms));
        let lines: Vec<_> = windows.range(first_ms..).map(line).collect();
        let drawn = add_up(&lines.iter().map(|(at_ms, line)| (*at_ms, line)).collect::<Vec<_>>());
        Ok((drawn.ids > 0).then(|| CallerGroup { direct: true, drawn, ..CallerGroup::default() }))
    }

    /// Who has drawn from each of some sequences in this minute and the last, the most IDs first.
    pub(crate) fn recent_callers(&mut self, names: &[&Name]) -> Result<Vec<Vec<CallerGroup>>> {
        let period = Period::Hour;
        let first_ms = period.window_at(self.now().as_millisecond()) - period.window_ms();
        let mut all = CallerHistory::default().by_token(self, names, period, first_ms)?;
        let keys: Vec<_> = names.iter().map(|name| name.key()).collect();
        let (_, found) = self.look_at_keys(&keys)?;
        for ((name, groups), found) in names.iter().zip(&mut all).zip(found) {
            let direct = found.ok().flatten().and_then(|(stored, _)| stored.direct);
            if let Some(direct) = direct.filter(|direct| direct.last_ms >= first_ms) {
                groups.extend(self.direct_group(name, &direct, period, first_ms)?);
                groups.sort_by_key(|group| Reverse(group.drawn.ids));
            }
        }
        Ok(all)
    }
}
