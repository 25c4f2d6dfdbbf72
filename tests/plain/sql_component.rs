//! `seqmark-sql.wasm`, in a host that has only its WIT and SQLite.

use rusqlite::types::ValueRef;
use seqmark_tests::{Sandbox, in_repository, released};
use wasmtime::component::{Component, HasSelf, Linker};
use wasmtime::{Engine, Store};

use self::seqmark::hosting::{sql, system};
use self::seqmark::ids::types::{self, Error};

wasmtime::component::bindgen!({ path: "../wit", world: "seqmark:hosting/sql-allocator" });

struct Host {
    db: rusqlite::Connection,
    /// A statement that starts with this fails.
    failing: &'static str,
}

impl types::Host for Host {}

impl sql::Host for Host {
    fn begin(&mut self, writes: bool) -> Result<(), Error> {
        self.run(if writes { "BEGIN IMMEDIATE" } else { "BEGIN" }.into(), Vec::new()).map(drop)
    }

    fn run(&mut self, statement: String, parameters: Vec<String>) -> Result<Vec<Vec<String>>, Error> {
        if statement.starts_with(self.failing) {
            return Err(Error::Unavailable("the disk is full".into()));
        }
        let mut statement = self.db.prepare(&statement).map_err(|error| Error::Other(error.to_string()))?;
        let columns = 0..statement.column_count();
        let rows = statement.query_map(rusqlite::params_from_iter(parameters), |row| {
            let text = |column| match row.get_ref_unwrap(column) {
                ValueRef::Integer(number) => number.to_string(),
                other => other.as_str().unwrap().into(),
            };
            Ok(columns.clone().map(text).collect())
        });
        Ok(rows.unwrap().map(Result::unwrap).collect())
    }

    fn commit(&mut self) -> Result<(), Error> {
        self.run("COMMIT".into(), Vec::new()).map(drop)
    }

    fn rollback(&mut self) {
        if !self.db.is_autocommit() {
            self.db.execute_batch("ROLLBACK").unwrap();
        }
    }
}

impl system::Host for Host {
    fn now_ms(&mut self) -> u64 {
        seqmark_drivers::now_ms()
    }

    fn random(&mut self) -> u64 {
        fastrand::u64(..)
    }

    fn pause(&mut self, micros: u32) {
        std::thread::sleep(std::time::Duration::from_micros(micros.into()));
    }

    fn warn(&mut self, warning: String) {
        panic!("{warning}");
    }
}

#[test]
fn it_shares_the_commands_store_of_either_format_and_shows_no_id_that_was_not_committed() {
    let (engine, home) = (Engine::default(), Sandbox::default());
    let mut linker = Linker::new(&engine);
    SqlAllocator::add_to_linker::<_, HasSelf<_>>(&mut linker, |host| host).unwrap();
    let component = Component::from_file(&engine, in_repository("guest/dist/seqmark-sql.wasm")).unwrap();
    std::fs::copy(&released::each("sqlite.db")[0], home.store()).unwrap();
    let host = Host { db: rusqlite::Connection::open(home.store()).unwrap(), failing: "nothing" };
    let store = &mut Store::new(&engine, host);
    let guest = SqlAllocator::instantiate(&mut *store, &component, &linker).unwrap();
    let (api, admin) = (guest.seqmark_hosting_api(), guest.seqmark_ids_admin());
    let next = |store: &mut Store<Host>| {
        let drawn = guest.seqmark_ids_sequence().call_next_value(&mut *store, "orders").unwrap();
        assert!(store.data().db.is_autocommit());
        drawn.ok()
    };

    assert!(!api.call_create_store(&mut *store).unwrap().unwrap());
    assert_eq!([next(store), next(store)], [Some(1_030), Some(1_040)]);
    assert_eq!(home.run("next orders").ok(), "1530");
    for raised in [true, false] {
        let reply = api.call_call(&mut *store, "upgrade", "", "").unwrap().unwrap();
        assert_eq!(reply, format!(r#"{{"raised":{raised}}}"#));
    }
    guest.seqmark_hosting_lifecycle().call_drop_all(&mut *store).unwrap();
    for failing in ["BEGIN", "SELECT", "UPDATE", "COMMIT"] {
        store.data_mut().failing = failing;
        assert_eq!(next(store), None, "{failing}");
    }
    store.data_mut().failing = "nothing";
    assert_eq!(next(store), Some(1_540));
    admin.call_advance(&mut *store, "orders", 5_000).unwrap().unwrap();
    assert_eq!(next(store), Some(5_000));
    let counted = guest.seqmark_ids_sequence().call_next_value(&mut *store, "row").unwrap().unwrap_err();
    assert!(
        matches!(&counted, Error::Other(cause) if cause.contains("cannot use") && !cause.contains("s3cret"))
    );
}
