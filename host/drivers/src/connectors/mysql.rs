//! MySQL and MariaDB.

use std::time::Duration;

use mysql::prelude::Queryable;
use mysql::{ClientIdentity, Conn, OptsBuilder, SslOpts, Value};
use seqmark_core::{Code, Result};
use seqmark_tables::{Swap, UNSETTLED};

use super::server::Flavour;
use super::tls::Check;
use super::{Address, Dialect, Driver, EachRow, mysql_flush, mysql_signs};

/// Strict, so that a value too large for its column is refused and not clamped. A session that has
/// gone quiet is ended, since inside a transaction it holds everyone's lock.
const SESSION: &str = "SET NAMES utf8mb4; SET SESSION sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION', autocommit = 1, \
    default_storage_engine = InnoDB, innodb_lock_wait_timeout = 4, lock_wait_timeout = 4, wait_timeout = 10, \
    group_concat_max_len = 1000000; \
    SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ";

pub(crate) const FLAVOUR: Flavour = Flavour {
    connect,
    tables: "SELECT table_name FROM information_schema.tables WHERE table_schema = DATABASE() AND table_name LIKE 'seqmark%'",
    stores_out_of_sight: None,
    // A lock's name has 64 characters at most, and MySQL has no MD5 from 9.6 on.
    lock_creation: "SELECT GET_LOCK(CONCAT('seqmark ', CRC32(DATABASE())), 12)",
    // Bytes, so that no collation takes two names for one. A folded character is 9 bytes at most.
    key_type: "VARBINARY(1800)",
    text_type: "LONGBLOB",
    lineage: mysql_signs::lineage,
    lineage_row: |row| row.iter().map(|cell| cell.unwrap_or_default().into()).collect(),
    check_replicated: mysql_signs::check_replicated,
    forget_dump: mysql_signs::FORGET_DUMP,
    by_key: " FORCE INDEX (PRIMARY)",
    swaps,
};

/// An `UPDATE` cannot skip a locked row, so it is given a key only if a query has locked that row.
fn swaps(driver: &dyn Driver, swaps: &[Swap]) -> String {
    let keys: Vec<_> = swaps.iter().map(|swap| driver.literal(swap.key)).collect();
    let expected: Vec<_> =
        swaps.iter().map(|swap| driver.literal(&format!("{} {}", swap.old_checksum, swap.key))).collect();
    let mut script = format!(
        "SELECT GROUP_CONCAT(FIELD(CONCAT(checksum, ' ', name_key), {})) INTO @won FROM seqmark_sequences FORCE INDEX (PRIMARY) \
         WHERE name_key IN ({}) FOR UPDATE /*M!100600 SKIP LOCKED */ /*!80001 SKIP LOCKED */; ",
        expected.join(", "),
        keys.join(", ")
    );
    for (place, (swap, key)) in (1..).zip(swaps.iter().zip(keys)) {
        let (entry, checksum) = (driver.literal(&swap.entry), swap.checksum);
        script += &format!(
            "UPDATE seqmark_sequences SET entry = {entry}, checksum = {checksum}, stamp = {UNSETTLED} \
             WHERE name_key = IF(FIND_IN_SET({place}, @won), {key}, NULL); "
        );
    }
    script + "SELECT 'won', IFNULL(@won, '')"
}

/// Too many connections, for the server or the user; shutting down, a full disk, lock waits, read-only, and killed.
const PASSING: [u16; 16] =
    [1021, 1040, 1047, 1053, 1114, 1135, 1180, 1203, 1205, 1226, 1290, 1317, 1836, 1927, 1969, 4031];
/// A row that changed under a snapshot, a deadlock, and a cluster's refusal to commit.
const LOST_RACE: [u16; 3] = [1020, 1213, 3101];
const SEQUENCE_RAN_OUT: u16 = 4084;
const ACCESS_DENIED: u16 = 1045;
/// Options in hosted databases' URLs that the driver does not know, and that change nothing here.
const NEEDLESS: [&str; 3] = ["charset", "reconnect", "default-character-set"];

struct Mysql {
    address: Address,
    /// `None` once a reply has been missed, after which nothing on it can be trusted.
    connection: Option<Conn>,
    /// When another node wins a race, Galera can undo a transaction between two statements of one request
    /// with no error. The rest then run by themselves, holding no lock, and `COMMIT` succeeds. So there
    /// each is sent singly.
    is_galera: bool,
}

fn ssl_options(address: &Address, check: Check) -> SslOpts {
    let tls = &address.tls;
    let identity = |certificate: &std::path::PathBuf| {
        ClientIdentity::new(certificate.clone(), tls.key.as_ref().unwrap_or(certificate).clone())
    };
    SslOpts::default()
        .with_root_cert_path(
            tls.ca_file
                .clone()
                .or_else(|| openssl_probe::probe().cert_file)
                .filter(|_| check != Check::Nothing),
        )
        .with_danger_accept_invalid_certs(check == Check::Nothing)
        .with_danger_skip_domain_validation(check != Check::AuthorityAndName)
        .with_client_identity(tls.certificate.as_ref().map(identity))
}

/// A connection with the server's own settings, which waits so long for each reply.
pub(crate) fn open(address: &Address, patience: Option<Duration>) -> Result<Conn> {
    let refuse = |cause: &dyn std::fmt::Display| Code::Invalid.error(format!("{}: {cause}", address.shown));
    if address.hosts.len() > 1 {
        return Err(refuse(
            &"MySQL takes one host, since nothing tells which of several has the newest commits",
        ));
    }
    let host = address.hosts.first().filter(|host| !host.is_empty());
    let theirs = address.options.iter().filter(|(option, _)| !NEEDLESS.contains(&&**option));
    let options = OptsBuilder::new()
        .ip_or_hostname(Some(host.filter(|host| !host.starts_with('/')).map_or("localhost", |host| host)))
        .socket(host.filter(|host| host.starts_with('/')))
        .tcp_port(address.port(0).unwrap_or(3306))
        .user(Some(&address.user))
        .pass(Some(&address.password))
        .db_name(Some(&address.database))
        .prefer_socket(false)
        .tcp_connect_timeout(Some(address.connect_timeout))
        .read_timeout(patience)
        .write_timeout(patience)
        .from_hash_map(&theirs.cloned().collect())
        .map_err(|error| refuse(&error))?;
    address.tls.connect(false, |check| {
        // As in its own client, there is no TLS on a socket.
        let check = check.filter(|_| !address.is_mysql_socket());
        let options = options.clone().ssl_opts(check.map(|check| ssl_options(address, check)));
        log_in(options).map_err(|error| translate(address, &error))
    })
}

/// The library drops a zero from the end of a challenge, so by ed25519 one login in 256 is denied with the right
/// password. There is only one more try, since a server may lock an account after a few.
fn log_in(options: OptsBuilder) -> mysql::Result<Conn> {
    match Conn::new(options.clone()) {
        Err(mysql::Error::MySqlError(refusal)) if refusal.code == ACCESS_DENIED => Conn::new(options),
        first => first,
    }
}

pub(crate) fn connect(address: &Address) -> Result<Box<dyn Driver>> {
    let connection = open(address, Some(Address::REPLY_TIMEOUT))?;
    let mut driver = Mysql { address: address.clone(), connection: Some(connection), is_galera: false };
    let mut is_galera = false;
    driver.send(&format!("{SESSION}; SHOW GLOBAL VARIABLES LIKE 'wsrep_on'"), &mut |row| {
        is_galera = row[1] == Some("ON");
        Ok(())
    })?;
    if is_galera {
        driver.is_galera = true;
        // Otherwise a node reads from before what another has acknowledged, its list of tables too.
        driver.send("SET SESSION wsrep_sync_wait = 1", &mut |_| Ok(()))?;
    }
    Ok(Box::new(driver))
}

pub(crate) fn translate(address: &Address, error: &mysql::Error) -> seqmark_core::Error {
    match error {
        mysql::Error::MySqlError(refusal) if refusal.code == SEQUENCE_RAN_OUT => {
            Code::Exhausted.error(&refusal.message)
        }
        mysql::Error::MySqlError(refusal) if LOST_RACE.contains(&refusal.code) => {
            Code::Conflict.error(format!("{}: {}", address.shown, refusal.message))
        }
        mysql::Error::MySqlError(refusal) => address.error(PASSING.contains(&refusal.code), &refusal.message),
        _ => {
            let cause = error.to_string();
            address.error(
                !["certificate", "Tls", "secure connection"].iter().any(|sign| cause.contains(sign)),
                cause,
            )
        }
    }
}

/// Our literals are in hex, so no quote is escaped but by doubling it.
fn statements(script: &str) -> impl Iterator<Item = &str> {
    let mut quote = None;
    let ends_one = move |c| {
        if matches!(c, '\'' | '`') && quote.is_none_or(|open| open == c) {
            quote = quote.xor(Some(c));
        }
        c == ';' && quote.is_none()
    };
    script.split(ends_one).filter(|statement| !statement.trim().is_empty())
}

fn exchange(connection: &mut Conn, requests: &[&str], each: &mut dyn FnMut(Vec<Value>)) -> mysql::Result<()> {
    for request in requests {
        let mut reply = connection.query_iter(request)?;
        // An error in a later statement comes as a set of its own.
        while let Some(set) = reply.iter() {
            for row in set {
                each(row?.unwrap());
            }
        }
    }
    Ok(())
}

impl Driver for Mysql {
    fn dialect(&self) -> Dialect {
        Dialect::Mysql
    }

    fn is_galera(&self) -> bool {
        self.is_galera
    }

    fn send(&mut self, script: &str, each: EachRow) -> Result<()> {
        let connection =
            self.connection.as_mut().ok_or_else(|| self.address.error(true, "the connection was lost"))?;
        let requests = if self.is_galera { statements(script).collect() } else { vec![script] };
        let (address, mut taken) = (&self.address, Ok(()));
        let mut give = |row: Vec<Value>| {
            let cells = row.iter().map(|value| match value {
                Value::Bytes(bytes) => str::from_utf8(bytes).map(Some),
                _ => Ok(None),
            });
            each(&cells.collect::<Result<Vec<_>, _>>().map_err(|error| address.error(false, error))?)
        };
        // The whole reply is read whatever becomes of a row, so that the connection can be used again.
        let exchanged = exchange(connection, &requests, &mut |row| {
            if taken.is_ok() {
                taken = give(row);
            }
        });
        exchanged.map_err(|error| {
            if !matches!(error, mysql::Error::MySqlError(_)) {
                self.connection = None;
            }
            translate(&self.address, &error)
        })?;
        taken
    }

    fn commit(&mut self, script: &str, each: EachRow) -> Result<()> {
        let mut is_lax = false;
        self.send(&format!("{script}COMMIT; {}", mysql_flush::IS_LAX), &mut |row| {
            is_lax = row == [Some("lax")];
            if is_lax { Ok(()) } else { each(row) }
        })?;
        if is_lax { mysql_flush::flush(self, None) } else { Ok(()) }
    }

    fn literal(&self, text: &str) -> String {
        format!("_utf8mb4 X'{}'", hex::encode(text))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_script_is_split_only_outside_quotes() {
        let split: Vec<_> = super::statements("DO ';`';DO `a'``;b`; ").collect();
        assert_eq!(split, ["DO ';`'", "DO `a'``;b`"]);
    }
}
