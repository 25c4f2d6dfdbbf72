//! Moving invoices over: carrying on, documents' dates, closing, tenants, reasons and listings.

use std::collections::BTreeSet;
use std::fs;

use jiff::{SignedDuration, Timestamp};
use seqmark_core::{Admin, Date};
use seqmark_embed::Seqmark;
use seqmark_tests::{Sandbox, name};
use serde_json::json;

const MONTHLY: &str = "create inv --ledger --format INV-{year}-{month}-{n:3} --reset monthly";

fn dated(home: &Sandbox, key: &str, date: &str) -> String {
    home.run(&format!("next inv --key {key} --date {date}")).ok()
}

fn in_days(days: i64) -> String {
    (Timestamp::now() + SignedDuration::from_hours(24 * days)).strftime("%F").to_string()
}

/// Each line's fate and numbers.
fn listed(home: &Sandbox, options: &str) -> String {
    let line = |json: &str| {
        let line: seqmark_core::LedgerLine = serde_json::from_str(json).unwrap();
        format!("{} {}", line.fate, line.numbers())
    };
    Vec::from_iter(home.run(&format!("ledger inv --json {options}")).ok().lines().map(line)).join(", ")
}

#[test]
fn it_carries_on_past_a_number_in_that_numbers_period() {
    let home = Sandbox::default();
    home.run(MONTHLY).ok();
    assert!(
        home.run("advance inv --past INV-2021-06-030 --reason Odoo")
            .err
            .contains("the next is INV-2021-06-031")
    );
    assert_eq!(
        [dated(&home, "a", "2021-06-30"), dated(&home, "b", "2021-07-01")],
        ["INV-2021-06-031", "INV-2021-07-001"]
    );
    assert!(home.run("next inv --key c").ok().ends_with("-001"));
    home.run("next inv --key d --date 2021-05-31").fails(1, "or to INV-2021-05-001 if there were none");
    home.run("advance inv --to INV-2021-05-001").ok();
    assert_eq!(dated(&home, "d", "2021-05-31"), "INV-2021-05-001");
    home.run("advance inv --to INV-2021-07-005 --reason Misprinted").ok();
    assert_eq!(
        listed(&home, "--period 2021"),
        "issued INV-2021-05-001, earlier INV-2021-06-001 to INV-2021-06-030, issued INV-2021-06-031, issued INV-2021-07-001, \
         skipped INV-2021-07-002 to INV-2021-07-004"
    );
    assert!(
        ["30 numbers: Odoo", "3 numbers: Misprinted"]
            .iter()
            .all(|note| home.run("ledger inv").ok().contains(note))
    );
    for value in ["INV-2021-13-001", "INV-2021-06-30", "R-2021-06-030", "INV-2021-06--01"] {
        home.run(&format!("advance inv --past {value}")).fails(1, "is no number of");
    }
    home.run("create plain").ok();
    home.run("advance plain --past 7 --reason none").fails(1, "keeps no ledger");
}

#[test]
fn digits_are_read_by_the_format_and_refused_if_they_could_be_an_id() {
    let home = Sandbox::default();
    let (server, year) = (home.serve(""), &in_days(0)[..4]);
    for (place, settings) in ["", "--reset yearly", "--ledger --reset yearly"].iter().enumerate() {
        home.run(&format!("create s{place} --format {{year}}{{n:4}} {settings}")).ok();
        let advance =
            |body: String| server.call(&format!("POST /v1/sequences/s{place}/advance"), &body).json(200);
        assert_eq!(advance(format!(r#"{{"past": {year}0002}}"#))["next"], "3");
        assert_eq!(advance(r#"{"past": "30"}"#.into())["next"], "31");
    }
    home.run("create short --format {yy}{n}").ok();
    home.run("advance short --past 3015").fails(1, "could be the ID 3015, or the number");
    assert!(home.run("advance short --past 3015 --as number --json").ok().contains(r#""next":"16""#));
    assert!(home.run("advance short --past 3015 --as id --json").ok().contains(r#""next":"3016""#));
}

#[test]
fn a_date_chooses_the_period_and_a_key_keeps_its_first() {
    let home = Sandbox::default();
    home.run(MONTHLY).ok();
    let (server, ids) = (home.serve(""), Seqmark::open(home.store()).unwrap());
    let ask = |body: serde_json::Value| server.call("POST /v1/sequences/inv/number", &body.to_string());
    assert_eq!(dated(&home, "a", "2020-12-31"), "INV-2020-12-001");
    assert_eq!(
        ask(json!({"key": "b", "date": "2020-12-01"})).json(200),
        json!({"number": "INV-2020-12-002", "value": null, "date": "2020-12-01"})
    );
    let again = ask(json!({"key": "a", "date": "2021-01-03"})).json(200);
    assert!(
        again["number"] == "INV-2020-12-001"
            && again["note"].as_str().unwrap().contains("dated 2020-12-31, and not 2021-01-03")
    );
    assert!(home.run("next inv --key a --date 2021-01-03").err.contains("dated 2020-12-31"));
    assert_eq!(ids.issue("inv", "a", Date::parse("2020-12-31").ok()).unwrap().note, None);
    let line = &server.call("GET /v1/sequences/inv/ledger?key=a", "").json(200)["lines"][0];
    assert!(line["date"] == "2020-12-31" && line["at"].as_str().unwrap() > "2026");

    home.run("alter inv --closed-through 2020-12").ok();
    for (date, cause) in [
        ("2020-12-31".into(), "closed through 2020-12-31"),
        ("2021-02-30".into(), "is no date"),
        ("31.12.2021".into(), "write the year first"),
        ("2021-01-03T10:00Z".into(), "is no date"),
        (in_days(45), "opens that period on"),
        (in_days(400), "a year ahead at most"),
    ] {
        assert!(ask(json!({"key": "c", "date": date})).refused(400, "invalid").contains(cause), "{date}");
    }
    ask(json!({"date": "2021-01-03"})).refused(400, "invalid");
    home.run("advance inv --past INV-2020-12-009").fails(1, "closed through");
    assert_eq!(
        [dated(&home, "a", "2020-12-31"), dated(&home, "c", "2021-01-03")],
        ["INV-2020-12-001", "INV-2021-01-001"]
    );
    home.run("alter inv --closed-through none").ok();
    assert_eq!(dated(&home, "d", "2020-12-31"), "INV-2020-12-003");
    assert!(dated(&home, "e", &in_days(6)).ends_with("-001"));
}

#[test]
fn the_oldest_of_many_periods_has_no_gap_even_after_a_recovery() {
    let home = Sandbox::default();
    home.run("create inv --ledger --format {year}{month}{day}-{n} --reset daily").ok();
    let issue = |key: String, days: i64| {
        home.database().issue(&name("inv"), &key, Date::parse(&in_days(-days)).ok()).unwrap().number.text
    };
    // Every other day has none, and the others have from one to three.
    let days = (2..200).step_by(2).flat_map(|day| (0..=day % 3).map(move |turn| (day, turn)));
    days.for_each(|(day, turn)| drop(issue(format!("{day}.{turn}"), day)));
    fs::copy(home.store(), home.path("old")).unwrap();
    let counter = |key: &str, days| issue(key.into(), days).rsplit_once('-').unwrap().1.to_owned();
    assert_eq!([counter("a", 198), counter("b", 196), counter("c", 197)], ["2", "3", "1"]);
    fs::rename(home.path("old"), home.store()).unwrap();
    home.run("next inv --key d").fails(1, "store-rewound");
    home.run("recover").ok();
    assert_eq!([counter("a", 1), counter("d", 198), counter("e", 197)], ["2", "3", "2"]);
    assert!(!listed(&home, "").contains("in-doubt"));
}

#[test]
fn a_margin_covers_every_period_that_a_lost_document_can_have_had() {
    let home = Sandbox::default();
    home.run(MONTHLY).ok();
    dated(&home, "a", "2020-03-01");
    home.run("alter inv --closed-through 2020-03").ok();
    fs::copy(home.store(), home.path("old")).unwrap();
    home.run("alter inv --closed-through none").ok();
    let dates = ["2020-03-02".into(), "2019-01-01".into(), "2021-05-05".into(), in_days(7)];
    let lost = dates.each_ref().map(|date: &String| dated(&home, &format!("lost{date}"), date));
    fs::rename(home.path("old"), home.store()).unwrap();
    home.lose_witness();
    home.run("recover --margin 5").ok();
    assert_eq!(listed(&home, "--period 2020"), "issued INV-2020-03-001");
    home.run("alter inv --closed-through none").ok();
    assert!(dates.iter().zip(lost).all(|(date, lost)| dated(&home, date, date) > lost));
    assert_eq!(
        listed(&home, "--period 2021"),
        "in-doubt INV-2021-05-001 to INV-2021-05-005, issued INV-2021-05-006"
    );
}

#[test]
fn a_fiscal_year_has_both_its_ends_and_cannot_be_moved_under_its_numbers() {
    let home = Sandbox::default();
    let created =
        home.run("create inv --ledger --format {year}-{end-yy}/{n} --reset yearly --year-starts 04-01");
    assert!(created.err.contains("Its years start on 1 April."));
    let numbers =
        ["2021-03-31", "2021-04-01", "2022-03-31", "2020-04-01"].map(|date| dated(&home, date, date));
    assert_eq!(numbers, ["2020-21/1", "2021-22/1", "2021-22/2", "2020-21/2"]);
    assert_eq!(listed(&home, "--period 2021"), "issued 2021-22/1, issued 2021-22/2");
    home.run("void inv 2021-22/2 --reason wrong").ok();
    home.run("alter inv --year-starts 07-01").fails(1, "could give a number");
    home.run("alter inv --year-starts 07-01 --format FY{end-year}/{n}").ok();
    home.run("next inv --key old --date 2021-05-01").fails(1, "an earlier start of the year");
    home.run("create a --format {year}-{n} --reset yearly").ok();
    home.run("next a").ok();
    home.run("alter a --year-starts 04-01").fails(1, "could give a number");
    home.run("alter a --format {end-year}-{n}").fails(1, "could give a number");
    home.run("create b --format B{n} --year-starts 04-01").fails(1, "needs a format with");
    home.run("create b --format {year}{month}{n} --year-starts 04-06 --reset monthly")
        .fails(1, "has that month twice");
    home.run("create b --format {year}{n} --year-starts 02-29").fails(1, "that every year has");
}

#[test]
fn a_rule_gives_each_tenant_a_ledger_and_any_other_kind() {
    let home = Sandbox::default();
    let server = home.serve("");
    for rule in [
        "inv.* --ledger --format INV-{year}-{n:4} --reset yearly",
        "code.* --kind scattered --max 999999",
        "odd.* --step 2",
        "t.* --kind time",
    ] {
        home.run(&format!("autocreate on {rule}")).ok();
    }
    let first = |tenant: &str| {
        server
            .call(&format!("POST /v1/sequences/inv.{tenant}/number"), r#"{"key": "1", "date": "2021-01-01"}"#)
            .json(200)["number"]
            .clone()
    };
    assert_eq!([first("a"), first("b")], ["INV-2021-0001"; 2]);
    assert_eq!(home.run("next inv.c --key 1 --date 2021-01-01").ok(), "INV-2021-0001");
    home.run("next inv.d").fails(1, "needs a key");
    home.run("next odd.d --key 1").fails(1, "not-found");
    assert!(!home.run("list").ok().contains(".d"));
    assert!(server.next("code.a") < 1_000_000 && server.next("t.a") > 1 << 50);
    for _ in 0..2 {
        assert!(
            server
                .call("GET /kettle/nextSequence/?name=odd.a&increment=5", "")
                .text
                .contains("does not count up by 1")
        );
    }

    // What knows nothing of the settings keeps them, and a file has them.
    let plain = server.call("GET /v1/autocreate", "").text;
    server.call("PUT /v1/autocreate", &plain).json(200);
    let other = Sandbox::default();
    other.write("all.toml", home.run("export --toml").ok());
    other.run("init").ok();
    other.run("apply all.toml").ok();
    let rules = |home: &Sandbox| BTreeSet::from_iter(home.run("autocreate").ok().lines().map(String::from));
    assert_eq!(rules(&other), rules(&home));
    assert_eq!(other.run("next inv.z --key 1 --date 2021-01-01").ok(), "INV-2021-0001");
    home.run("autocreate on x.* --reset yearly").fails(1, "tells its periods apart");
    home.run("autocreate on x.* --feeds postgres://a:b@c/d --feeds-column t.id")
        .fails(1, "keeps no password");
}

#[test]
fn a_listing_has_its_dates_and_totals() {
    let home = Sandbox::default();
    home.run("create inv --ledger --format N{n} --time-zone Pacific/Kiritimati").ok();
    let (store, server) = (home.database(), home.serve(""));
    for key in 0..2_500 {
        let date = if [1_700, 2_400].contains(&key) { "2021-12-31" } else { "2022-01-01" };
        store.issue(&name("inv"), &key.to_string(), Date::parse(date).ok()).unwrap();
    }
    home.run("void inv N2401 --reason wrong").ok();
    home.run("advance inv --to 2510").ok();
    assert_eq!(listed(&home, "--to 2021"), "issued N1701, voided N2401");
    let csv = home.run("ledger inv --from 2021-12 --to 2021-12-31 --csv");
    assert!(csv.err.contains("In all: 1 issued, 1 voided.") && csv.ok().lines().count() == 3);
    let page = |query: &str| server.call(&format!("GET /v1/sequences/inv/ledger?{query}"), "").json(200);
    assert_eq!(page("period=2021-12&limit=5")["lines"][0]["number"], "N1701");
    assert_eq!(
        page("totals=true&limit=1")["totals"],
        json!({"issued": "2499", "voided": "1", "skipped": "9"})
    );
    let today = (Timestamp::now() + SignedDuration::from_hours(14)).strftime("%F").to_string();
    assert_eq!(listed(&home, &format!("--period {today}")), "skipped N2501 to N2509");
    assert_eq!(
        ["N2401", "N2505"].map(|number| listed(&home, &format!("--number {number}"))),
        ["voided N2401", "skipped N2505"]
    );
    home.run("ledger inv --number N2510").fails(1, "has no number");
    home.run("ledger inv --from 2022 --to 2021").fails(1, "there are no dates");
}
