//! A PostgreSQL primary and its standby, behind one address.

use crate::{DatabaseServer, Fault, Postgres, Ran, Relay, Sandbox, eventually};

/// A primary, a standby that can take its place, and the address that leads to whichever is primary.
pub struct Failover {
    primary: Postgres,
    /// With the link by which it follows. `None` between a promotion and [`Failover::add_standby`].
    standby: Option<(Postgres, Relay)>,
    front: Relay,
    /// Whether a commit waits for the standby.
    pub is_synchronous: bool,
}

impl Failover {
    /// Starts both.
    pub fn start(is_synchronous: bool) -> Failover {
        let primary = Postgres::start(Sandbox::default(), &[]);
        if is_synchronous {
            primary.sql("ALTER SYSTEM SET synchronous_standby_names = '*'; SELECT pg_reload_conf()");
        }
        let mut pair =
            Failover { front: Relay::to(&primary.address()), primary, standby: None, is_synchronous };
        pair.add_standby();
        pair
    }

    /// Makes a standby of the primary as it is now.
    pub fn add_standby(&mut self) {
        let link = Relay::to(&self.primary.address());
        self.standby = Some((Postgres::standby_of(link.port()), link));
        let streams = "SELECT 1 FROM pg_stat_replication WHERE state = 'streaming'";
        eventually("the standby follows", || (self.primary.sql(streams) == "1").then_some(()));
    }

    /// Keeps every commit from the standby, from its next one on.
    pub fn stall(&self) {
        self.standby.iter().for_each(|(_, link)| link.inject(|_| Fault::LoseRequest));
    }

    /// Kills the primary, and puts the standby in its place.
    pub fn promote(&mut self) {
        self.primary.kill();
        self.primary = self.standby.take().expect("a standby").0;
        self.primary.sql("SELECT pg_promote()");
        self.front.retarget(&self.primary.address());
    }
}

impl DatabaseServer for Failover {
    fn scheme(&self) -> &str {
        self.primary.scheme()
    }

    fn port(&self) -> u16 {
        self.front.port()
    }

    fn try_sql(&self, statements: &str) -> Ran {
        self.primary.try_sql(statements)
    }

    fn kill(&mut self) {
        self.primary.kill();
    }

    fn revive(&mut self) {
        self.primary.revive();
    }

    fn failover(&mut self) -> Option<&mut Failover> {
        Some(self)
    }
}
