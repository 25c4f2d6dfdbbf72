//! Prepared statements on their way to the database.

use super::relay::ReplyShape;
use super::statements::{looks_back, refuse};
use super::{Forwarder, Stop};
use crate::access::Visitor;
use crate::mysql::packets::Stream;
use crate::mysql::parameters::{self, HEAD_BYTES, Parameter};
use mysql_common::constants::Command;
use seqmark_formats::sql::forwarding::{Place, Plan, keeps_settings};

/// MariaDB's clients name the statement that they have just prepared so, without waiting for its ID.
const LAST_PREPARED: u32 = u32::MAX;

/// A prepared statement.
pub(super) struct Kept {
    /// `None` if it passes untouched.
    plan: Option<Plan>,
    keeps_settings: bool,
    looks_back: bool,
    kinds: Vec<[u8; 2]>,
    /// For each of the client's parameters, whether it has come ahead.
    are_long: Vec<bool>,
}

impl<S: Stream> Forwarder<'_, '_, S> {
    /// Each place of ours becomes a parameter, which the client is not told of.
    pub(super) async fn prepare(&mut self, text: &[u8]) -> Result<(), Stop> {
        self.last_prepared = 0;
        let plan = if self.filler.may_need_filling(text) { self.plan(text).await? } else { Plan::default() };
        let hidden = plan.places.iter().filter(|place| !place.is_parameter()).count();
        self.link.begin_command();
        self.link.send(|packet| {
            packet.push(Command::COM_STMT_PREPARE as u8);
            plan.write(text, packet, |_| "?".into());
        });
        let (0, Some(&[_, a, b, c, d, e, f, g, h])) = (self.receive().await?, self.packet.first_chunk())
        else {
            self.pass_on();
            return Ok(());
        };
        let (id, columns, all) =
            (u32::from_le_bytes([a, b, c, d]), u16::from_le_bytes([e, f]), u16::from_le_bytes([g, h]));
        let shown = all.saturating_sub(hidden.try_into().unwrap_or(u16::MAX));
        self.packet[7..9].copy_from_slice(&shown.to_le_bytes());
        self.pass_on();
        // One for each parameter, and the end of their list.
        for place in (0..=usize::from(all)).filter(|_| all > 0) {
            self.receive().await?;
            if shown > 0 && plan.places.get(place).is_none_or(Place::is_parameter) {
                self.pass_on();
            }
        }
        if columns > 0 {
            self.pass_list(false).await?;
        }
        let plan = Some(plan).filter(|plan| {
            !plan.given.is_empty() || plan.places.iter().any(|place| *place != Place::Parameter)
        });
        let (keeps_settings, looks_back, are_long) =
            (keeps_settings(text), looks_back(text), vec![false; shown.into()]);
        self.prepared.insert(id, Kept { plan, keeps_settings, looks_back, kinds: Vec::new(), are_long });
        self.last_prepared = id;
        Ok(())
    }

    fn statement_of(&self, packet: &[u8]) -> u32 {
        match packet[1..].first_chunk().copied().map_or(0, u32::from_le_bytes) {
            LAST_PREPARED => self.last_prepared,
            id => id,
        }
    }

    pub(super) async fn execute(&mut self, caller: &Visitor, packet: &[u8]) -> Result<(), Stop> {
        let id = self.statement_of(packet);
        let Some(mut kept) = self.prepared.remove(&id) else {
            return refuse("that statement is not prepared");
        };
        let ended = self.execute_kept(caller, packet, &mut kept).await;
        let has_long_data = kept.are_long.contains(&true);
        kept.are_long.fill(false);
        self.prepared.insert(id, kept);
        // What has come ahead would be added to the next run's.
        if has_long_data && matches!(ended, Err(Stop::Refused(_))) {
            self.begin(&[&[Command::COM_STMT_RESET as u8][..], &id.to_le_bytes()].concat());
            self.receive().await?;
        }
        ended
    }

    async fn execute_kept(&mut self, caller: &Visitor, packet: &[u8], kept: &mut Kept) -> Result<(), Stop> {
        if !kept.looks_back {
            self.tell_last_id().await?;
        }
        self.knows_settings &= kept.keeps_settings;
        let Some(plan) = &kept.plan else {
            self.begin(packet);
            return self.finish(None, false).await.map(drop);
        };
        let read =
            packet.get(HEAD_BYTES..).and_then(|body| parameters::read(body, &mut kept.kinds, &kept.are_long));
        let mut theirs = read.into_iter().flatten();
        let (mut all, mut given) = (Vec::with_capacity(plan.places.len()), plan.given.clone());
        let fills_zero = plan.inserted.as_ref().is_some_and(|inserted| inserted.fills_zero);
        for place in &plan.places {
            let parameter = place.is_parameter().then(|| theirs.next());
            all.push(match (place, parameter) {
                (_, Some(None)) => return refuse("the statement's parameters cannot be read"),
                (Place::KeyParameter(name, may_fill), Some(Some(key))) => match key.whole() {
                    id if *may_fill && (key.is_null() || (fills_zero && id == Some(0))) => None,
                    Some(id) if !(fills_zero && id == 0) => {
                        given.push((name.clone(), id));
                        Some(key)
                    }
                    _ => return refuse("a key must be a whole number, or in a row of VALUES it can be NULL"),
                },
                (_, parameter) => parameter.flatten(),
            });
        }
        self.keys.check(self.client.state, caller, &given).await?;
        let (values, keys) = self
            .values(caller, plan, |place| plan.places[place].is_parameter() && all[place].is_none())
            .await?;
        let all: Vec<_> =
            all.into_iter().zip(values).map(|(theirs, ours)| theirs.unwrap_or(Parameter::of(ours))).collect();
        self.link.begin_command();
        self.link.send(|sent| {
            sent.extend(&packet[..HEAD_BYTES.min(packet.len())]);
            if !all.is_empty() {
                parameters::write(&all, sent);
            }
        });
        self.finish(plan.inserted.as_ref().zip(keys), false).await.map(drop)
    }

    /// Sends long data for a statement, resets it or closes it. Only a reset is answered.
    pub(super) async fn pass_statement_command(&mut self, packet: &[u8]) -> Result<(), Stop> {
        let (id, mut packet) = (self.statement_of(packet), packet.to_vec());
        packet.iter_mut().skip(1).zip(id.to_le_bytes()).for_each(|(byte, own)| *byte = own);
        if packet[0] == Command::COM_STMT_RESET as u8 {
            self.prepared.entry(id).and_modify(|kept| kept.are_long.fill(false));
            return self.exchange(&packet, ReplyShape::Packet).await;
        } else if packet[0] == Command::COM_STMT_CLOSE as u8 {
            self.prepared.remove(&id);
        } else if let (Some(Kept { plan: Some(plan), are_long, .. }), Some(number)) =
            (self.prepared.get_mut(&id), packet.get_mut(5..7))
        {
            let theirs = usize::from(u16::from_le_bytes([number[0], number[1]]));
            let own = (0..=u16::MAX).zip(&plan.places).filter(|(_, place)| place.is_parameter()).nth(theirs);
            number.copy_from_slice(&own.map_or(u16::MAX, |(own, _)| own).to_le_bytes());
            are_long.iter_mut().skip(theirs).take(1).for_each(|is_long| *is_long = true);
        }
        self.begin(&packet);
        self.link.flush().await.map_err(Stop::Upstream)
    }
}
