//! What `freeze` has left in `tests/released`, and what every later version must find there.

pub mod features;
pub mod invoices;
pub mod moment;
pub mod witnessed;

use std::path::{Path, PathBuf};

use seqmark_api::{AuditQuery, Operations};
use seqmark_core::{Admin, Change, Code, Count, Options, Record, Recovery, Request, Reserve, Sequence};
use seqmark_drivers::{Database, StoredToken};

use crate::{Sandbox, in_repository, name};

/// The secret of the token in each database.
pub const SECRET: &str = "the-token-of-the-released-stores";
/// Where the counter of `row` is said to be. Nothing connects to it.
pub const COUNTER_URL: &str = "postgres://etl:s3cret@db.invalid/dwh";

/// Makes a new store into one that release 1.0.0 could have made.
pub const LOWER_FORMAT: &str =
    "UPDATE seqmark_store SET format = 1; DELETE FROM seqmark_settings WHERE name_key = 'state'";

/// A file or folder of each release, oldest first.
pub fn each(file: &str) -> Vec<PathBuf> {
    let releases = std::fs::read_dir(in_repository("tests/released")).expect("a folder");
    let mut found: Vec<_> = releases.map(|release| release.expect("a folder").path().join(file)).collect();
    found.sort();
    assert!(!found.is_empty(), "nothing is released");
    found
}

/// Whether a file or folder is of a release after 1.0.0, and so has the [`features`].
pub fn is_later(file: &Path) -> bool {
    !file.parent().is_some_and(|release| release.ends_with("1.0.0"))
}

/// Whether it is of a release after 1.1.0, and so has a witness and the [`invoices`].
pub fn has_format_3(file: &Path) -> bool {
    is_later(file) && !file.parent().is_some_and(|release| release.ends_with("1.1.0"))
}

/// Each flag of a command and of those under it, as `token create --role`.
pub fn flags(command: &str) -> Vec<String> {
    let help = Sandbox::default().run(&format!("{command} -h")).ok();
    let (mut found, mut section) = (Vec::new(), "");
    for line in help.lines() {
        let mut words = line.split_whitespace();
        match (line.len() - line.trim_start().len(), section) {
            (0, _) => section = line,
            (2, "Commands:") => found.extend(
                words
                    .next()
                    .filter(|word| *word != "help")
                    .into_iter()
                    .flat_map(|word| flags(&format!("{command} {word}"))),
            ),
            (1..=6, section) if section != "Arguments:" => found.extend(
                words
                    .take_while(|word| word.starts_with('-'))
                    .map(|flag| format!("{command} {}", flag.trim_end_matches(',')).trim().to_owned()),
            ),
            _ => {}
        }
    }
    found
}

/// The fields in which a sequence differs from a new one.
fn summary(sequence: &Sequence) -> String {
    let usual = seqmark_core::Definition::default().fields(&[]);
    let unusual = sequence.fields().into_iter().filter(|field| !field.1.is_empty() && !usual.contains(field));
    let is_clock = |field: &str| sequence.kind().is_timed() && ["tidemark", "next"].contains(&field);
    let fields =
        unusual.filter(|(field, _)| !is_clock(field)).map(|(field, value)| format!(" {field}={value}"));
    format!("{}:{}", sequence.name.as_str(), fields.collect::<String>())
}

/// Checks that a store has every sequence and rule as it was left, and carries on from there.
pub fn check_sequences(store: &(impl Admin + Reserve)) {
    check_list(store);
    check_draws(store, 0);
}

fn check_list(store: &impl Admin) {
    let is_listed = |key: &str| key != "row" && !key.starts_with(features::PREFIX);
    let all = store.list().expect("it opens");
    assert_eq!(
        all.iter().filter(|sequence| is_listed(sequence.name.key())).map(summary).collect::<Vec<_>>(),
        [
            "advanced: tidemark=4999 next=5000",
            "events: kind=time epoch=1288834974657 datacenter=3 worker=9",
            "Orders: start=1000 step=10 block_size=50 warn_at=2147483647 description=It's \"ours\"\\\n tidemark=1020 next=1030",
            "rewound: next=1 rewound=700",
            "unused: next=1",
            "wrapped: max=4 cycle=true tidemark=3 next=4",
            "订单: start=-9007199254740993 step=-1 min=-9223372036854775808 max=-1 tidemark=-9007199254740995 next=-9007199254740996",
        ]
    );
}

fn check_draws(store: &(impl Admin + Reserve), margin: i64) {
    let last_event = store.describe(&name("events")).expect("it is there").tidemark;
    let draw = |sequence| {
        let reserved = store.reserve(&Request::exactly(name(sequence), Count::ONE));
        reserved.map(|reservation| reservation.position().tidemark).map_err(|error| error.code)
    };
    store.change(&name("deleted"), &Change::Create(Options::default())).expect("the name is free");
    // A recovery's margin counts from the report.
    let reported = if margin > 0 { Ok(701 + margin) } else { Err(Code::StoreRewound) };
    assert_eq!(
        ["ORDERS", "advanced", "deleted", "tmp.a", "rewound"].map(draw),
        [Ok(1_030 + 10 * margin), Ok(5_000 + margin), Ok(4 + margin), Ok(1_234), reported]
    );
    assert!(draw("events").expect("it draws") > last_event.expect("it was drawn from"));
    let stop_cycling =
        Change::Alter { options: Options { cycle: Some(false), ..Options::default() }, version: None };
    let refusal = store.change(&name("wrapped"), &stop_cycling).expect_err("it has wrapped");
    assert_eq!(refusal.code, Code::WouldReissue);
}

/// [`check_sequences`], and all else that a database keeps. `file` is what it was loaded from.
pub fn check_database(store: &Database, file: &Path) {
    let audit = store.audit(&AuditQuery::default()).expect("a trail");
    let (later, first) = audit.split_at(audit.len() - 14);
    assert_eq!(
        (&*first[0].action, &*first[0].actor, later.is_empty()),
        ("create-token", "ops", !is_later(file))
    );
    let mut tokens = store.store().tokens().expect("tokens").into_iter();
    let token = tokens.find(|stored| stored.token.name == "shop").expect("the token");
    let fresh = StoredToken::new(token.token.clone(), SECRET);
    assert!(token.token.patterns == ["order*"] && token.limits == fresh.limits);
    assert_eq!((token.hash, token.mysql_hash), (fresh.hash, fresh.mysql_hash));
    assert_eq!(store.usage(&name("orders")).expect("usage").hours[0].count, 3);
    check_list(store);
    if is_later(file) {
        features::check_database(store, !has_format_3(file) || file.ends_with("sqlite.db"));
    }
    let counter = store.store().transact(&[], |transaction| {
        Ok(transaction.record(&name("row"))?.and_then(Record::counter).cloned())
    });
    assert_eq!(counter.expect("a record").expect("a counter").secret_url(), COUNTER_URL);
    // A dump of format 2 knows the database server that it came from, and may notice that this is another.
    let margin = u8::from(store.status().expect("a status").gone_back.is_some());
    if margin > 0 {
        let mut rules = store.rules().expect("rules");
        // A recovery would try to read the counter.
        let options = Options { counter: Some(None), allow_reuse: true, ..Options::default() };
        let give_up = Change::Alter { options, version: None };
        store
            .store()
            .transact(&[], |transaction| transaction.change(&name("row"), &give_up))
            .expect("it is given up");
        store.recover(&Recovery { allows_exhaustion: true, ..1.into() }).expect("it recovers");
        rules.version = None;
        store.set_rules(&rules).expect("autocreate is switched on again");
    }
    check_draws(store, margin.into());
    if is_later(file) {
        features::check(store, margin.into());
    }
    if has_format_3(file) {
        invoices::check(store, margin.into());
    }
}
