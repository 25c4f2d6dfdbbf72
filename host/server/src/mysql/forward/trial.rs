//! Running a client's statement so that it can be undone, with no sign of that in its reply.

use super::relay::{Ending, committed, mark_committed};
use super::{Forwarder, Stop};
use crate::mysql::packets::Stream;

const ROLL_BACK: &[u8] = b"ROLLBACK AND NO CHAIN NO RELEASE";
const COMMIT: &[u8] = b"SET autocommit = 1";

/// How a statement is kept from taking effect.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Trial {
    /// It would have committed by itself. `BEGIN` is no use for this, since it ends `LOCK TABLES`.
    OwnTransaction,
    /// It is part of the client's transaction.
    Savepoint,
}

impl<S: Stream> Forwarder<'_, '_, S> {
    /// Until the trial ends, results are held back, and every failure of ours must be [fatal](Stop::fatal).
    pub(super) async fn begin_trial(&mut self) -> Result<Trial, Stop> {
        let status = self.ask(b"DO 0").await?.status;
        let (trial, begin) = match status == committed(status) {
            true => (Trial::OwnTransaction, "SET autocommit = 0"),
            false => (Trial::Savepoint, "SAVEPOINT seqmark"),
        };
        self.ask(begin.as_bytes()).await?;
        self.held = Some(Vec::new());
        Ok(trial)
    }

    pub(super) async fn undo(&mut self, trial: Trial) -> Result<(), Stop> {
        let statements: &[&[u8]] = match trial {
            Trial::OwnTransaction => &[ROLL_BACK, COMMIT],
            Trial::Savepoint => &[b"ROLLBACK TO SAVEPOINT seqmark"],
        };
        self.held = None;
        for statement in statements {
            self.ask(statement).await.map_err(Stop::fatal)?;
        }
        Ok(())
    }

    /// Lets the statement stand, and passes on its rows.
    pub(super) async fn keep(
        &mut self,
        trial: Trial,
        ending: &mut Ending,
        is_mariadb: bool,
    ) -> Result<(), Stop> {
        let mut held = self.held.take().unwrap_or_default();
        if trial == Trial::OwnTransaction {
            if !is_mariadb {
                self.keep_warnings().await?;
            }
            // A cluster can refuse a commit.
            if let Err(refusal) = self.ask(COMMIT).await {
                return self.undo(trial).await.and(Err(refusal));
            }
            held.iter_mut().for_each(|packet| mark_committed(packet));
            if let Ending::Done(done) = ending {
                done.status = committed(done.status);
            }
        }
        held.iter().for_each(|packet| self.client.packets.pass(packet));
        Ok(())
    }
}
