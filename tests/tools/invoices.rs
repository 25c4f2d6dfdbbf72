//! Invoices under a clock that is set, on real databases, and from the packages.

use seqmark_tests::{DatabaseServer, MysqlServer, Postgres, Ran, Sandbox, released};

use crate::manual::{blocks, page};

/// At a time in UTC.
fn at(home: &Sandbox, time: &str, line: &str) -> Ran {
    Ran::of(released::moment::at_that_moment(home, line).env("FAKETIME", time))
}

#[test]
fn a_fiscal_year_turns_at_midnight_in_its_zone_and_a_slow_clock_stays_in_the_old_one() {
    for key in ["", "--key"] {
        let home = Sandbox::default();
        let ledger = if key.is_empty() { "" } else { "--ledger" };
        let settings =
            "--format {yy}{end-yy}/{n} --reset yearly --year-starts 04-01 --time-zone Asia/Kolkata";
        at(&home, "2031-03-01 00:00:00", &format!("create inv {settings} {ledger}")).ok();
        let next = |time: &str| {
            let key = if key.is_empty() { String::new() } else { format!("{key} {time}") };
            at(&home, &format!("2031-03-31 {time}"), &format!("next inv {key}")).ok()
        };
        assert_eq!(
            ["18:29:58", "18:30:00", "18:29:59", "18:30:01"].map(next),
            ["3031/1", "3132/1", "3031/2", "3132/2"]
        );
    }
}

#[test]
fn a_ledger_changes_its_reset_from_the_next_period_on() {
    let home = Sandbox::default();
    let on = |day: &str, line: &str| at(&home, &format!("{day} 12:00:00"), line);
    let next = |day: &str| on(day, &format!("next inv --key {day}")).ok();
    on("2030-06-01", "create inv --ledger --format A{n}").ok();
    assert_eq!(["2030-06-01", "2030-06-02"].map(next), ["A1", "A2"]);
    on("2030-06-03", "alter inv --reset monthly").fails(1, "tells its periods apart");
    on("2030-06-03", "alter inv --reset monthly --format A{yy}{month}{n}").ok();
    on("2030-06-03", "alter inv --format A{yy}{month}-{n}").ok();
    assert_eq!(
        ["2030-06-30", "2030-07-01", "2030-07-02", "2030-08-01"].map(next),
        ["A3006-3", "A3007-1", "A3007-2", "A3008-1"]
    );
    assert_eq!(on("2030-08-02", "next inv --key late --date 2030-06-15").ok(), "A3006-4");
    on("2030-08-02", "backup saved").ok();

    on("2030-08-02", "alter inv --reset yearly --format A{yy}07-{n}").fails(1, "could give a number");
    assert!(
        on("2030-08-02", "alter inv --reset yearly --format B{year}-{n}")
            .err
            .contains("begins on 2031-01-01")
    );
    assert_eq!(["2030-08-03", "2030-12-31", "2031-01-01"].map(next), ["B2030-2", "B2030-3", "B2031-1"]);
    on("2031-01-02", "next inv --key later --date 2030-07-15").fails(1, "without {month}");
    on("2031-01-02", "alter inv --reset never").fails(1, "must keep that");
    on("2031-01-02", "restore saved").ok();
    assert_eq!(next("2031-01-03"), "B2031-2");
    assert!(on("2031-01-03", "ledger inv").err.contains("In all: 11 issued, 0 voided."));
}

#[test]
fn a_new_reset_waits_for_a_date_that_a_lost_number_may_have_had() {
    let home = Sandbox::default();
    let on = |day: &str, line: &str| at(&home, &format!("{day} 12:00:00"), line);
    on("2030-06-01", "create inv --ledger --format {yy}{month}-{n} --reset yearly").ok();
    std::fs::copy(home.store(), home.path("old")).unwrap();
    assert_eq!(on("2030-06-01", "next inv --key lost --date 2030-09-09").ok(), "3009-1");
    std::fs::rename(home.path("old"), home.store()).unwrap();
    home.lose_witness();
    on("2030-06-02", "recover --margin 5").ok();
    on("2030-06-02", "alter inv --reset monthly").ok();
    assert_eq!(on("2030-09-09", "next inv --key new").ok(), "3009-6");
}

#[test]
fn a_ledger_is_reconciled_with_more_rows_than_a_database_sends_at_once() {
    let (postgres, mariadb) =
        (Postgres::start(Sandbox::default(), &[]), MysqlServer::mariadb(Sandbox::default(), &[]));
    let series: [(&dyn DatabaseServer, _); 2] =
        [(&postgres, "generate_series(1, 25000) seq"), (&mariadb, "seq_1_to_25000")];
    for (database, series) in series {
        let home = Sandbox::default();
        database.sql(&format!("CREATE TABLE t AS SELECT CONCAT('N', seq) AS number FROM {series}"));
        home.run(&format!(
            "create inv --ledger --format N{{n}} --feeds {} --feeds-column t.number",
            database.url()
        ))
        .ok();
        home.run("check").finds("advance inv --past N25000");
        home.run("advance inv --past N24999").ok();
        home.run("next inv --key a").ok();
        home.run("check --grace 0s").ok();
        database.sql("INSERT INTO t VALUES ('N7')");
        home.run("check").finds("1 in the table more than once");
    }
}

#[test]
fn the_guide_runs_with_a_rollback_a_retry_and_a_crash() {
    let text = page("docs/invoicing.md");
    for (program, framework) in blocks(&text, "python").zip(["django", "sqlalchemy"]) {
        let home = Sandbox::default();
        home.write("billing.py", program);
        let mut steps = blocks(&text, "sh");
        let mut step = || Ran::of(&mut crate::guides::shell(&home, steps.next().unwrap()));
        step().ok();
        let bill = |arguments: &str| {
            Ran::of(home.python_on("invoicing.py").arg(framework).args(arguments.split(' ')))
        };
        assert_eq!(bill("17 commit").ok(), "INV-2025-0031");
        assert!(
            bill("18 roll-back").status == Some(1)
                && bill("19 crash").status.is_none()
                && bill("20 crash").status.is_none()
        );
        assert_eq!(
            ["19", "18", "18"].map(|order| bill(&format!("{order} commit")).ok()),
            ["INV-2025-0033", "INV-2025-0032", "INV-2025-0032"]
        );
        let found = step();
        assert!(
            found.status == Some(1) && found.out.contains("INV-2025-0034  issued, and not in the table"),
            "{found:?}"
        );
        assert!(step().ok().contains("safe"));
    }
}
