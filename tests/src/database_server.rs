//! What the tests need of a throwaway database server.

/// A server on a loopback port, with the database `ids` and the login `seqmark:s3cret`.
pub trait DatabaseServer: Send + Sync {
    /// The scheme of its URLs.
    fn scheme(&self) -> &str;

    /// Where it listens.
    fn port(&self) -> u16;

    /// Runs statements with the database's own client, and returns rows of tab-separated cells.
    #[track_caller]
    fn sql(&self, statements: &str) -> String {
        self.try_sql(statements).ok()
    }

    /// The same, for statements that may fail.
    fn try_sql(&self, statements: &str) -> crate::Ran;

    /// Kills it with SIGKILL.
    fn kill(&mut self);

    /// Starts it on the data that it has, and waits until it answers.
    fn revive(&mut self);

    /// The hosts and ports of its nodes, each of which can be written.
    fn addresses(&self) -> Vec<String> {
        vec![self.address()]
    }

    /// Itself, if it has a standby.
    fn failover(&mut self) -> Option<&mut crate::Failover> {
        None
    }

    /// Its host and port.
    fn address(&self) -> String {
        format!("127.0.0.1:{}", self.port())
    }

    /// Its URL, by way of an address that leads to it.
    fn url_through(&self, address: &str) -> String {
        format!("{}://seqmark:s3cret@{address}/ids", self.scheme())
    }

    /// Its URL.
    fn url(&self) -> String {
        self.url_through(&self.address())
    }
}
