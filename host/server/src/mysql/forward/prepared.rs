//! Prepared statements on their way to the database.

use mysql_common::constants::Command;
use seqmark_formats::sql::forwarding::{Forcing, Insert, Outline, Place, Plan, Rows};

use super::inserts::Filling;
use super::outgoing::{Form, Outgoing};
use super::relay::ReplyShape;
use super::statements::{Keying, refuse};
use super::{Forwarder, Stop};
use crate::access::Visitor;
use crate::mysql::packets::Stream;
use crate::mysql::parameters::{self, HEAD_BYTES, Parameter};

/// MariaDB's clients name the statement that they have just prepared so, without waiting for its ID.
const LAST_PREPARED: u32 = u32::MAX;

/// A prepared statement.
pub(super) struct Kept {
    plan: Plan,
    outline: Outline,
    kinds: Vec<[u8; 2]>,
    /// For each of the client's parameters, whether it has come ahead.
    are_long: Vec<bool>,
}

impl<S: Stream> Forwarder<'_, '_, S> {
    /// Each place of ours becomes a parameter, which the client is not told of.
    pub(super) async fn prepare(&mut self, text: &[u8]) -> Result<(), Stop> {
        self.last_prepared = 0;
        let plan = if self.concerns_us(text, true).await? { self.plan(text).await? } else { Plan::default() };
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
        let (outline, are_long) = (Outline::of(text), vec![false; shown.into()]);
        self.prepared.insert(id, Kept { plan, outline, kinds: Vec::new(), are_long });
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
        let Kept { plan, outline, kinds, are_long } = kept;
        let mut keying = Keying { has_long_data: are_long.contains(&true), ..Keying::of(plan) };
        let form = if plan.is_idle() {
            Form::Packet(packet)
        } else {
            let (head, body) = packet.split_at(HEAD_BYTES.min(packet.len()));
            let Some(read) = parameters::read(body, kinds, are_long) else {
                return refuse("the statement's parameters cannot be read");
            };
            let mut read = read.into_iter();
            let theirs: Vec<_> =
                plan.places.iter().map(|place| place.is_parameter().then(|| read.next()).flatten()).collect();
            let forcing = match &plan.inserted {
                Some(insert) => self.forcing_now(insert).await?,
                None => Forcing::Never,
            };
            keying.take_parameters(plan, &theirs, forcing)?;
            Form::Run(head, theirs)
        };
        let outgoing = Outgoing { form, plan, outline: *outline, values: Vec::new(), is_more: false };
        self.run_statement(caller, outgoing, keying).await.map(drop)
    }

    /// A trigger may have been made since the statement was prepared.
    async fn forcing_now(&mut self, insert: &Insert) -> Result<Forcing, Stop> {
        let now = self.schema().await?.objects.targets[insert.base].forcing;
        let needed = if insert.is_all_new { Forcing::IfEveryRowIsNew } else { Forcing::Always };
        match insert.rows {
            Rows::Placed(then) => Ok(then.min(now)),
            _ if now >= needed => Ok(now),
            _ => refuse("the statement's table has changed how its keys must be filled; prepare it again"),
        }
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
        } else if let (Some(Kept { plan, are_long, .. }), Some(number)) =
            (self.prepared.get_mut(&id).filter(|kept| !kept.plan.is_idle()), packet.get_mut(5..7))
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

impl Keying {
    /// Sorts the parameters that are keys into those that a row has, and those that it is to be given.
    fn take_parameters(
        &mut self,
        plan: &Plan,
        theirs: &[Option<Parameter>],
        forcing: Forcing,
    ) -> Result<(), Stop> {
        let fills_zero = plan.inserted.as_ref().is_some_and(|insert| insert.fills_zero);
        let (mut left, mut own, mut unknown) = (Vec::new(), 0, 0);
        for (place, pair) in plan.places.iter().zip(theirs).enumerate() {
            let (Place::KeyParameter(base, is_of_a_row), Some(key)) = pair else { continue };
            match key.whole() {
                id if *is_of_a_row && (key.is_null() || fills_zero && id == Some(0)) => left.push(place),
                Some(id) => {
                    self.given.push((*base, id));
                    own += usize::from(*is_of_a_row);
                }
                None => {
                    self.unseen.push(*base);
                    unknown += usize::from(*is_of_a_row);
                }
            }
        }
        let Some(Filling::Written(places)) = &mut self.filling else { return Ok(()) };
        places.extend(left);
        places.sort_unstable();
        self.is_all_new = own + unknown == 0;
        let rows = places.len();
        match unknown {
            0 if rows == 0 => self.filling = None,
            0 if self.is_all_new && forcing > Forcing::Never => self.filling = Some(Filling::Forced(rows)),
            0 => {}
            _ if rows == 0 && forcing == Forcing::Always => self.filling = Some(Filling::Forced(unknown)),
            _ => return refuse("here a key must be a whole number, or NULL"),
        }
        Ok(())
    }
}
