//! A connection that has logged in, and waiting for its commands.

use std::io;
use std::net::IpAddr;
use std::pin::Pin;
use std::sync::Arc;

use mysql_common::constants::Command;
use tokio::time::timeout;

use super::login::{Login, turn_away};
use super::packets::{Packets, Stream};
use super::variables::IDLE_TIMEOUT;
use crate::access::Visitor;
use crate::state::State;

pub(super) struct Client<'a, S> {
    pub state: &'a Arc<State>,
    pub packets: Packets<S>,
    /// Its last command.
    pub packet: Vec<u8>,
    pub address: IpAddr,
    pub stop: Pin<&'a mut (dyn Future<Output = ()> + Send)>,
}

impl<S: Stream> Client<'_, S> {
    /// Waits for a command, and says who gives it. `None` when this login is over.
    pub async fn next_command(&mut self, login: &Login) -> io::Result<Option<Visitor>> {
        self.packets.flush().await?;
        self.packets.begin_command();
        self.packet.clear();
        tokio::select! {
            biased;
            () = &mut self.stop => self.packet.clear(),
            received = timeout(IDLE_TIMEOUT, self.packets.receive(&mut self.packet)) => received??,
        }
        let ends = [Command::COM_QUIT as u8, Command::COM_CHANGE_USER as u8];
        if self.packet.first().is_none_or(|command| ends.contains(command)) {
            return Ok(None);
        }
        let Some(caller) = self.state.access.with_hash(&login.token) else {
            let error = seqmark_core::Code::Denied.error("the token was revoked");
            return turn_away(self.state, &mut self.packets, None, self.address, &error).await;
        };
        if let Err(error) = caller.admit() {
            return turn_away(self.state, &mut self.packets, Some(&caller.actor), self.address, &error).await;
        }
        Ok(Some(Visitor { caller, address: self.address }))
    }
}
