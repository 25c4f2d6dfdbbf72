//! Two shards whose own sequences count through the blocks of one of ours. Their database has no faults of its own.

use anyhow::{Result, ensure};
use seqmark_api::{Operations, SupplyRequest};

use super::history::{Fact, Holder};
use super::site::Site;
use super::turn::Turn;
use crate::{DatabaseServer, Postgres, Sandbox, name};

/// The second stands for an ORM that takes 50 keys at a time.
pub fn start_shards() -> Postgres {
    let shards = Postgres::start(Sandbox::default(), &["--fsync=off"]);
    shards.sql("CREATE TABLE shard0 (id bigserial); CREATE TABLE shard1 (id bigint GENERATED ALWAYS AS IDENTITY (INCREMENT 50))");
    shards
}

impl Site {
    fn supply_request(&self, place: usize) -> SupplyRequest {
        SupplyRequest {
            url: self.shards.url(),
            column: format!("shard{place}.id"),
            ..SupplyRequest::default()
        }
    }

    pub fn supply_both(&self, sequence: &str) -> Result<()> {
        (0..2).try_for_each(|place| {
            Ok(self.store().supply(&name(sequence), &self.supply_request(place)).map(drop)?)
        })
    }
}

pub fn insert(turn: &mut Turn) -> Option<()> {
    let (site, place) = (turn.site, turn.rng.usize(..2));
    turn.call(|call, _| {
        let inserted = site.shards.try_sql(&format!("INSERT INTO shard{place} DEFAULT VALUES RETURNING id"));
        ensure!(inserted.status == Some(0), "the supply is damaged: {}", inserted.err);
        let (value, spread) = (inserted.out.trim().parse::<i64>()?, if place == 0 { 0 } else { 49 });
        // Its block can be as old as the run.
        (call.holder, call.since) = (Some(Holder::Shard(place)), 0);
        call.facts = vec![Fact::Issued((value - spread..=value).collect())];
        Ok(())
    })
}

/// It races with the servers, which stock them too.
pub fn stock(turn: &mut Turn) -> Option<()> {
    let (request, sequence) = (turn.site.supply_request(turn.rng.usize(..2)), turn.subject.name);
    turn.operate(sequence, |store, _| Ok(store.supply(&name(sequence), &request).map(drop)?))
}
