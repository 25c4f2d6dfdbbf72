//! The roll, as operators see it.

use seqmark_core::Machine;
use serde::{Deserialize, Serialize};

use super::Term;
use crate::Head;

/// The machines that a recovery must hear from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Machines {
    /// In order of name. A store has none before format 3.
    pub machines: Vec<Machine>,
    /// While the store has gone back: the code for `seqmark witness export --for`.
    pub call: Option<String>,
}

impl Term {
    pub(crate) fn shown(&self) -> String {
        format!("{}/{:04x}", self.name, self.member & 0xffff)
    }
}

impl From<&Head> for Machines {
    fn from(head: &Head) -> Machines {
        let (roll, call) = (&head.state.roll, &head.state.call);
        let is_calling = head.has_roll() && head.state.gone_back.is_some();
        let machine = |term: &Term| Machine {
            name: term.shown(),
            server: roll.has_server(term.member),
            has_witness: !term.lacks_witness,
            heard: is_calling
                .then(|| call.heard.contains(&term.member) || call.restarted.contains(&term.member)),
        };
        let mut machines: Vec<_> = roll.terms.iter().map(machine).collect();
        machines.sort();
        machines.dedup();
        Machines { machines, call: is_calling.then(|| head.call_code()) }
    }
}
