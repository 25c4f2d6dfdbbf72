//! A connection to a database server that makes few round trips.

use seqmark_core::Result;
use seqmark_records::{Hold, damaged};
use seqmark_tables::{EachRow, READ_HEAD, READ_RECORD, READ_STATE, Swap};

use super::server::Flavour;
use super::{Driver, whole};
use crate::{Connection, Mode, Param, Row};

/// Well under any server's largest packet.
const PENDING_BYTES_MAX: usize = 256 * 1024;

/// It holds writes back, to send them with the next read or the commit.
pub(super) struct Script {
    driver: Box<dyn Driver>,
    flavour: &'static Flavour,
    /// The queries for the state and the lineage.
    after_head: String,
    pub pending: String,
    /// The statement that `pending` ends with.
    last: &'static str,
    mode: Mode,
}

impl Script {
    pub fn new(lineage: &str, driver: Box<dyn Driver>, flavour: &'static Flavour) -> Script {
        let after_head = format!("{READ_STATE}; {lineage}");
        Script { driver, flavour, after_head, pending: String::new(), last: "", mode: Mode::Read }
    }

    fn send(&mut self, script: &str, each: EachRow) -> Result<()> {
        self.last = "";
        self.driver
            .send(&(std::mem::take(&mut self.pending) + script), &mut |cells| give(self.flavour, cells, each))
    }

    fn send_and_commit(&mut self, script: &str, each: EachRow) -> Result<()> {
        self.last = "";
        self.driver.commit(&(std::mem::take(&mut self.pending) + script), &mut |cells| {
            give(self.flavour, cells, each)
        })
    }
}

impl Connection for Script {
    fn begin(&mut self, mode: Mode) -> Result<()> {
        self.mode = mode;
        let dialect = self.driver.dialect();
        self.driver.execute(&match mode {
            Mode::Write => format!("{}; {READ_HEAD} FOR UPDATE", dialect.begin_write()),
            Mode::Read => dialect.begin_read().into(),
        })
    }

    fn run(&mut self, sql: &'static str, params: &[Param], each: EachRow) -> Result<()> {
        // One statement with many rows is far quicker than many with one.
        let another_row = sql.split_once(" VALUES ").filter(|_| sql == self.last).map(|(_, row)| row);
        if another_row.is_some() {
            self.pending.replace_range(self.pending.len() - 2.., ", ");
        }
        for (place, piece) in another_row.unwrap_or(sql).split('?').enumerate() {
            self.pending += piece;
            match params.get(place) {
                Some(Param::Int(number)) => self.pending += &number.to_string(),
                Some(Param::Text(text)) => self.pending += &self.driver.literal(text),
                None => {}
            }
        }
        if !sql.starts_with("SELECT") && self.pending.len() < PENDING_BYTES_MAX {
            self.pending += "; ";
            self.last = sql;
            return Ok(());
        }
        let locks = [READ_HEAD, READ_RECORD].contains(&sql) && self.mode == Mode::Write;
        self.send(if locks { " FOR UPDATE" } else { "" }, each)
    }

    fn commit(&mut self) -> Result<()> {
        self.send_and_commit("", &mut |_| Ok(()))
    }

    fn check_replicated(&mut self) -> Result<()> {
        (self.flavour.check_replicated)(&mut self.driver).map_err(|cause| {
            cause.code.error(format!(
                "the store's replication is declared synchronous, but a replica may lack its commits: {cause}; \
                 put that right, or run `seqmark replication asynchronous`"
            ))
        })
    }

    fn forget_dump(&mut self) -> Result<()> {
        self.run(self.flavour.forget_dump, &[], &mut |_| Ok(()))
    }

    fn rollback(&mut self) -> Result<()> {
        self.pending.clear();
        self.send("ROLLBACK", &mut |_| Ok(()))
    }

    fn look_up(&mut self, begins: bool, hold: Hold, keys: &[&str], each: EachRow) -> Result<()> {
        let (dialect, locks) = (self.driver.dialect(), matches!(hold, Hold::Records | Hold::Head));
        let mut script: Vec<String> = Vec::new();
        script
            .extend(begins.then(|| if locks { dialect.begin_write() } else { dialect.begin_read() }.into()));
        script.extend((hold == Hold::Head).then(|| format!("{READ_HEAD} FOR UPDATE")));
        if !keys.is_empty() {
            let keys = keys.iter().map(|key| self.driver.literal(key)).collect::<Vec<_>>().join(", ");
            let (by_key, lock) =
                (self.flavour.by_key, if locks { " ORDER BY name_key FOR UPDATE" } else { "" });
            script.push(format!(
                "SELECT 'record', name_key, entry, checksum, stamp FROM seqmark_sequences{by_key} WHERE name_key IN ({keys}){lock}; \
                 SELECT 'name', name_key FROM seqmark_names n WHERE name_key IN ({keys}) \
                 AND NOT EXISTS (SELECT 1 FROM seqmark_sequences s WHERE s.name_key = n.name_key)"
            ));
        }
        // After any wait for a lock, so that it is from no earlier than the records.
        script.extend((hold != Hold::Head).then(|| READ_HEAD.into()));
        script.push(self.after_head.clone());
        script.extend((hold == Hold::Nothing).then(|| "COMMIT".into()));
        self.send(&script.join("; "), each)
    }

    fn swap_each(&mut self, swaps: &[Swap], each: EachRow) -> Result<Vec<bool>> {
        let (begin, mut made) = (self.driver.dialect().begin_write(), vec![false; swaps.len()]);
        let script = format!(
            "{begin}; {}; {READ_HEAD}; {}; ",
            (self.flavour.swaps)(&*self.driver, swaps),
            self.after_head
        );
        self.send_and_commit(&script, &mut |row| {
            if row.text(0)? != "won" {
                return each(row);
            }
            let places =
                row.text(1)?.split(',').filter_map(|place| place.parse::<usize>().ok()?.checked_sub(1));
            places.filter(|place| *place < swaps.len()).for_each(|place| made[place] = true);
            Ok(())
        })?;
        Ok(made)
    }
}

fn give(flavour: &Flavour, cells: &[Option<&str>], each: EachRow) -> Result<()> {
    if cells.first() != Some(&Some("lineage")) {
        return each(&Cells(cells));
    }
    let row = (flavour.lineage_row)(cells);
    each(&Cells(&row.iter().map(|cell| Some(&**cell)).collect::<Vec<_>>()))
}

struct Cells<'a>(&'a [Option<&'a str>]);

impl Row for Cells<'_> {
    fn int(&self, column: usize) -> Result<i64> {
        whole(self.text(column)?)
    }

    fn text(&self, column: usize) -> Result<&str> {
        self.0.get(column).copied().flatten().ok_or_else(|| damaged("a value is missing"))
    }
}
