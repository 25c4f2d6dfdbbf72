//! A MariaDB Galera cluster of three nodes.

use crate::mysql_server::unprivileged_home;
use crate::{DatabaseServer, MysqlServer, Ran, eventually, free_port};

/// Three nodes, each of which can be written. Killing it kills one node, and each in turn.
pub struct Galera {
    nodes: Vec<MysqlServer>,
    victim: usize,
}

impl Galera {
    /// Starts a new cluster.
    pub fn start() -> Galera {
        let ports = [(); 3].map(|()| free_port());
        let members = ports.map(|port| format!("127.0.0.1:{port}")).join(",");
        let options = |place: usize| {
            // A node that is killed is missed within seconds.
            let provider = format!(
                "gmcast.listen_addr=tcp://127.0.0.1:{};ist.recv_addr=127.0.0.1:{};gcache.size=32M;\
                 evs.keepalive_period=PT0.5S;evs.suspect_timeout=PT3S;evs.inactive_timeout=PT8S",
                ports[place],
                free_port()
            );
            vec![
                "--wsrep-on".into(),
                "--binlog-format=ROW".into(),
                "--wsrep-provider=/usr/lib/galera/libgalera_smm.so".into(),
                format!("--wsrep-provider-options={provider}"),
                format!("--wsrep-cluster-address=gcomm://{members}"),
                format!("--wsrep-node-address=127.0.0.1:{}", ports[place]),
                format!("--wsrep-sst-receive-address=127.0.0.1:{}", free_port()),
                format!("--server-id={}", place + 1),
            ]
        };
        let mut first = options(0);
        first.push("--wsrep-new-cluster".into());
        let mut nodes = vec![MysqlServer::mariadb(
            unprivileged_home(),
            &first.iter().map(String::as_str).collect::<Vec<_>>(),
        )];
        nodes[0].options.pop();
        nodes.extend([1, 2].map(|place| MysqlServer::joining(options(place))));
        nodes.iter().for_each(await_sync);
        Galera { nodes, victim: 0 }
    }
}

fn await_sync(node: &MysqlServer) {
    eventually("the node is in step", || {
        node.try_sql("SHOW STATUS LIKE 'wsrep_local_state_comment'").out.contains("Synced").then_some(())
    });
}

impl DatabaseServer for Galera {
    fn scheme(&self) -> &str {
        self.nodes[0].scheme()
    }

    fn port(&self) -> u16 {
        self.nodes[0].port()
    }

    fn addresses(&self) -> Vec<String> {
        self.nodes.iter().map(DatabaseServer::address).collect()
    }

    fn try_sql(&self, statements: &str) -> Ran {
        self.nodes[(self.victim + 1) % 3].try_sql(&format!("SET wsrep_sync_wait = 15; {statements}"))
    }

    fn kill(&mut self) {
        self.victim = (self.victim + 1) % 3;
        self.nodes[self.victim].kill();
    }

    fn revive(&mut self) {
        let others = &self.nodes[(self.victim + 1) % 3];
        eventually("the others have let it go", || {
            others.try_sql("SHOW STATUS LIKE 'wsrep_cluster_size'").out.contains('2').then_some(())
        });
        self.nodes[self.victim].revive();
        await_sync(&self.nodes[self.victim]);
    }
}
