//! The guides to a move, run as they are written while an application inserts.

use std::process::Command;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};

use mysql::prelude::Queryable;
use seqmark_tests::{
    ADMIN_TOKEN, DatabaseServer, MysqlServer, Postgres, Ran, Sandbox, SetOnDrop, eventually, free_port,
    mysql_login, program,
};

use crate::manual::{blocks, page};
use crate::supply::{ORDERS, fence, under_load};

pub fn shell(home: &Sandbox, script: &str) -> Command {
    let mut shell = home.command("bash");
    let path =
        format!("{}:{}", program("seqmark").parent().unwrap().display(), std::env::var("PATH").unwrap());
    shell.env("PATH", path).args(["-e", "-o", "pipefail", "-c", script]);
    shell
}

#[test]
fn one_postgres_is_split_into_shards_and_joined_again() {
    let (home, text) = (Sandbox::default(), page("docs/splitting.md"));
    let [first, second] = [(); 2].map(|()| Postgres::start(Sandbox::default(), &[]));
    let mut steps = blocks(&text, "sh");
    let mut step = || {
        Ran::of(shell(&home, steps.next().unwrap()).env("FIRST", first.url()).env("SECOND", second.url()))
            .ok()
    };
    first.sql(ORDERS);
    let _server = home.serve("");
    under_load(&[&first], || {
        step();
        step();
        under_load(&[&second], || assert_eq!(step().matches(" safe ").count(), 2));
        step();
        step();
    });
    assert_eq!(steps.next(), None);
    let highest = second.sql("SELECT max(id) FROM orders");
    assert_eq!(first.sql(&format!("SELECT count(*) FROM orders WHERE id = {highest}")), "1");
    assert!(fence(&first) == [1, i64::MAX] && crate::supply::insert(&first) > fence(&second)[1]);
}

/// Runs `work` while a connection inserts. None of its INSERTs may fail.
fn inserting(mut connection: mysql::Conn, rows: &AtomicU64, work: impl FnOnce()) {
    let (is_over, own) = (AtomicBool::new(false), AtomicU64::new(0));
    std::thread::scope(|scope| {
        let _stop = SetOnDrop(&is_over);
        scope.spawn(|| {
            while !is_over.load(SeqCst) {
                connection.query_drop("INSERT INTO orders (n) VALUES (1), (2)").unwrap();
                own.fetch_add(2, SeqCst);
            }
        });
        eventually("it inserts", || (own.load(SeqCst) > 200).then_some(()));
        work();
    });
    rows.fetch_add(own.into_inner(), SeqCst);
}

fn a_live_table_goes_behind_the_door_and_back(database: &MysqlServer) {
    let (home, [http, door], rows) = (Sandbox::default(), [free_port(), free_port()], AtomicU64::new(0));
    let text =
        page("docs/behind-the-door.md").replace("8282", &http.to_string()).replace("3307", &door.to_string());
    let client = format!(
        "mysql() {{ mariadb --no-defaults -h127.0.0.1 -P{} -useqmark -ps3cret \"$@\" ids; }}\n",
        database.port()
    );
    let steps: Vec<_> = blocks(&text, "sh").collect();
    let command = |script: &str| {
        let mut command = shell(&home, script);
        command.envs([
            ("DATABASE", &*database.url()),
            ("SEQMARK_ADMIN_TOKEN", ADMIN_TOKEN),
            ("SEQMARK_TOKEN", ADMIN_TOKEN),
        ]);
        command.env("SEQMARK_LISTEN", format!("127.0.0.1:{http}"));
        command
    };
    let step = |place: usize| Ran::of(&mut command(&(client.clone() + steps[place]))).ok();
    let direct = || {
        let mut connection = mysql_login(database.port(), "seqmark", "s3cret").unwrap();
        connection.query_drop("USE ids").map(|()| connection).unwrap()
    };
    database.sql("CREATE TABLE orders (id BIGINT AUTO_INCREMENT PRIMARY KEY, n INT)");
    let mut server = None;
    let through_door = || mysql_login(door, "shop", home.read("shop-token").trim()).unwrap();
    inserting(direct(), &rows, || {
        step(0);
        home.run("check orders").finds("its own AUTO_INCREMENT");
        server = Some(home.serve_by(&mut command(&format!("exec {}", steps[1]))));
        inserting(through_door(), &rows, || {});
    });
    inserting(through_door(), &rows, || {
        assert!(step(2).contains(" safe "));
        inserting(direct(), &rows, || {});
    });
    inserting(direct(), &rows, || drop((step(3), server.take())));
    assert_eq!(
        (steps.len(), database.sql("SELECT count(*) FROM orders")),
        (4, rows.into_inner().to_string())
    );
}

#[test]
fn on_mariadb() {
    a_live_table_goes_behind_the_door_and_back(&MysqlServer::mariadb(Sandbox::default(), &[]));
}

#[test]
#[cfg_attr(not(feature = "mysql"), ignore = "MySQL is not installed")]
fn on_mysql() {
    a_live_table_goes_behind_the_door_and_back(&crate::mysql(Sandbox::default(), &[]));
}
