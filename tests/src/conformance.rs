//! The one suite that every store, and every backend, must pass.

use std::collections::HashSet;
use std::thread;

use seqmark_core::{
    Admin, Ask, BlockSize, Change, Code, Count, Fate, Held, LedgerQuery, Name, Options, Pattern, Position,
    Purpose, Request, Reserve, Result, Rule, Rules, Target,
};

use seqmark_records::{Commit, Head, Hold, Records, Store, World, Write};

const THREADS: i64 = 4;
const DRAWS_EACH: i64 = 25;

/// Runs the suite, and panics at the first failure. Each call of `open` must give a new connection
/// to the same store, which starts with no sequences.
pub fn check<S: Reserve + Admin>(open: impl Fn() -> S + Sync) {
    a_new_store_creates_nothing_by_itself(&open());
    a_definition_and_its_tidemark_last(&open);
    names_ignore_case_and_stay_text(&open());
    a_refusal_changes_nothing(&open());
    a_deleted_name_carries_on(&open);
    a_rewind_is_remembered(&open);
    stale_edits_are_refused(&open());
    racing_first_users_share_one_sequence_with_no_gap(&open);
    racing_keys_get_one_number_each(&open);
}

fn name(text: &str) -> Name {
    Name::parse(text).expect("a valid name")
}

fn create(store: &impl Admin, text: &str, options: Options) -> Result<Option<i64>> {
    store.change(&name(text), &Change::Create(options)).map(|outcome| outcome.sequence.next)
}

fn draw(store: &impl Reserve, text: &str, count: u64) -> Result<i64, Code> {
    let reservation = store.reserve(&Request::exactly(name(text), Count::nearest(count)));
    reservation.map(|reservation| reservation.block.first()).map_err(|error| error.code)
}

fn code<T>(result: Result<T>) -> Option<Code> {
    result.err().map(|error| error.code)
}

fn a_new_store_creates_nothing_by_itself(store: &(impl Reserve + Admin)) {
    assert_eq!(store.rules(), Ok(Rules::default()));
    assert_eq!(draw(store, "unknown", 1), Err(Code::NotFound));
    assert_eq!(store.list(), Ok(Vec::new()));
}

fn a_definition_and_its_tidemark_last<S: Reserve + Admin>(open: &impl Fn() -> S) {
    let options = Options {
        start: Some((1 << 53) + 1),
        step: Some(-2),
        min: Some(i64::MIN),
        max: Some(i64::MAX),
        cycle: Some(true),
        block_size: Some(BlockSize::Fixed(Count::nearest(100))),
        description: Some("line one\n'two' \\ \0 🙂".into()),
        warn_at: Some(Some(-5)),
        ..Options::default()
    };
    let created =
        open().change(&name("wide"), &Change::Create(options)).expect("a valid definition").sequence;
    let mut held = Held::default();
    let first =
        held.take_or_refill(&name("wide"), Purpose::Ids, Ask::ONE, || 0, |request| open().reserve(request));
    assert_eq!(first.map(|block| block.first()), Ok((1 << 53) + 1));
    let found = open().describe(&name("wide")).expect("it was created");
    assert_eq!((found.definition, found.tidemark), (created.definition, Some((1 << 53) + 1 - 198)));
}

fn names_ignore_case_and_stay_text(store: &(impl Reserve + Admin)) {
    let long = "ΐ".repeat(200);
    let names =
        ["Foo", "e", "é", "e 1", "订单", "🙂", "🙃", "a/b?c#d%2F+&", "'); DROP TABLE x; --", "\"<\\>", &long];
    for text in names {
        assert_eq!(create(store, text, Options::default()), Ok(Some(1)), "{text}");
        assert_eq!(draw(store, text, 1), Ok(1), "{text}");
    }
    assert_eq!(draw(store, "foo", 1), Ok(2));
    assert_eq!(draw(store, "É", 1), Ok(2));
    assert_eq!(code(create(store, "FOO", Options::default())), Some(Code::AlreadyExists));
    let listed = store.list().expect("a list");
    assert!(listed.is_sorted_by_key(|sequence| sequence.name.key().to_owned()));
    assert!(names.iter().all(|text| listed.iter().any(|sequence| sequence.name.as_str() == *text)));
}

fn a_refusal_changes_nothing(store: &(impl Reserve + Admin)) {
    assert_eq!(
        code(create(store, "short", Options { step: Some(0), ..Options::default() })),
        Some(Code::Invalid)
    );
    assert_eq!(code(store.describe(&name("short"))), Some(Code::NotFound));
    assert_eq!(create(store, "short", Options { max: Some(10), ..Options::default() }), Ok(Some(1)));
    assert_eq!(
        [11, 10, 1].map(|count| draw(store, "short", count)),
        [Err(Code::Exhausted), Ok(1), Err(Code::Exhausted)]
    );
    let restart =
        |allow_reuse| code(store.change(&name("short"), &Change::Restart { at: Some(4), allow_reuse }));
    assert_eq!(
        (restart(false), restart(true), draw(store, "short", 1)),
        (Some(Code::WouldReissue), None, Ok(4))
    );
}

fn a_deleted_name_carries_on<S: Reserve + Admin>(open: &impl Fn() -> S) {
    assert_eq!((create(&open(), "gone", Options::default()), draw(&open(), "gone", 5)), (Ok(Some(1)), Ok(1)));
    assert_eq!(code(open().change(&name("gone"), &Change::Delete)), None);
    assert_eq!(draw(&open(), "gone", 1), Err(Code::NotFound));
    assert!(open().list().expect("a list").iter().all(|sequence| sequence.name.key() != "gone"));
    assert_eq!(create(&open(), "GONE", Options::default()), Ok(Some(6)));
    assert_eq!(code(open().change(&name("gone"), &Change::Delete)), None);
    assert_eq!(
        open().change(&name("gone"), &Change::Undelete).map(|outcome| outcome.sequence.next),
        Ok(Some(6))
    );
}

fn a_rewind_is_remembered<S: Reserve + Admin>(open: &impl Fn() -> S) {
    assert_eq!(create(&open(), "behind", Options::default()), Ok(Some(1)));
    let seen = Some(Position { generation: 0, tidemark: 9_000 });
    assert_eq!(
        code(open().reserve(&Request { seen, ..Request::exactly(name("behind"), Count::ONE) })),
        Some(Code::StoreRewound)
    );
    assert_eq!(draw(&open(), "behind", 1), Err(Code::StoreRewound));
    assert_eq!(open().describe(&name("behind")).map(|sequence| sequence.rewound), Ok(Some(9_000)));
    assert_eq!(code(open().change(&name("behind"), &Change::Advance(Target::Past(9_000)))), None);
    assert_eq!(draw(&open(), "behind", 1), Ok(9_001));
}

fn stale_edits_are_refused(store: &(impl Reserve + Admin)) {
    assert_eq!(create(store, "edited", Options::default()), Ok(Some(1)));
    let alter = |step| Change::Alter {
        options: Options { step: Some(step), ..Options::default() },
        version: Some(1),
    };
    assert_eq!(
        [2, 3].map(|step| code(store.change(&name("edited"), &alter(step)))),
        [None, Some(Code::Conflict)]
    );
    assert_eq!(code(store.set_rules(&Rules { list: Vec::new(), version: Some(99) })), Some(Code::Conflict));
}

fn racing_first_users_share_one_sequence_with_no_gap<S: Reserve + Admin>(open: &(impl Fn() -> S + Sync)) {
    let rule = Rule::new(Pattern::parse("race.*").expect("a valid pattern"), true).with(Some(0), None, None);
    assert_eq!(
        open().set_rules(&Rules { list: vec![rule.clone()], version: None }).map(|rules| rules.list),
        Ok(vec![rule])
    );
    let race = || {
        let store = open();
        (0..DRAWS_EACH).map(|_| draw(&store, "race.1", 1).expect("no racer fails")).collect::<Vec<_>>()
    };
    let ids: HashSet<i64> = thread::scope(|scope| {
        let racers: Vec<_> = (0..THREADS).map(|_| scope.spawn(race)).collect();
        racers.into_iter().flat_map(|racer| racer.join().expect("no racer fails")).collect()
    });
    assert_eq!(ids, (0..THREADS * DRAWS_EACH).collect());
}

fn racing_keys_get_one_number_each<S: Reserve + Admin>(open: &(impl Fn() -> S + Sync)) {
    let ledger = name("ledger");
    assert_eq!(create(&open(), "ledger", Options { ledger: Some(true), ..Options::default() }), Ok(Some(1)));
    let keys = ["a", "A", "a b", "é", "e", "'); DROP TABLE x; --", "?", "订单/1", "\\"];
    let race = || {
        let store = open();
        keys.map(|key| store.keyed_number(&ledger, key).expect("no racer fails").text)
    };
    let numbers = ["1", "2", "3", "4", "5", "6", "7", "8", "9"];
    thread::scope(|scope| (0..THREADS).for_each(|_| drop(scope.spawn(|| assert_eq!(race(), numbers)))));
    let store = open();
    assert_eq!(code(store.change(&ledger, &Change::Advance(Target::To(20)))), None);
    assert_eq!(code(store.void(&ledger, "2", "a test")), None);
    assert_eq!(code(store.keyed_number(&ledger, "A")), Some(Code::WouldReissue));
    let (mut query, mut lines) = (LedgerQuery { limit: Some(4), ..LedgerQuery::default() }, Vec::new());
    while lines.is_empty() || query.after.is_some() {
        let page = store.ledger(&ledger, &query).expect("a page");
        lines.extend(page.lines);
        query.after = page.next;
    }
    assert_eq!(lines.iter().filter_map(|line| line.key.as_deref()).collect::<Vec<_>>(), keys);
    let others = lines.iter().filter(|line| line.fate != Fate::Issued);
    assert_eq!(
        others.map(|line| (line.fate, &*line.number, &*line.count)).collect::<Vec<_>>(),
        [(Fate::Voided, "2", "1"), (Fate::Skipped, "10", "10")]
    );
}

/// The suite for a backend's conditions, on a store that has the name `e`, as [`check`] leaves it. Each
/// call of `open` must give a new connection to it.
pub fn check_backend<R: Records, W: World>(open: impl Fn() -> Store<R, W>) {
    let (mut store, mut rival) = (open(), open());
    let read = |store: &mut Store<R, W>| {
        let (head, found) =
            store.records().read(&["e", "foo", "never"], Hold::Nothing).expect("a sound store");
        let found: Vec<_> = found.into_iter().map(|found| found.expect("a sound record")).collect();
        assert!(found[2].is_none());
        (
            head,
            ["e", "foo"]
                .into_iter()
                .zip(found)
                .map(|(key, found)| Write::over(key, found))
                .collect::<Vec<_>>(),
        )
    };
    let made = |store: &mut Store<R, W>, writes: &[Write]| {
        store
            .records()
            .commit_each(writes)
            .expect("a sound store")
            .1
            .iter()
            .map(Option::is_some)
            .collect::<Vec<_>>()
    };
    let commit = |store: &mut Store<R, W>, head: &Head, writes: &[Write]| {
        let commit = Commit {
            head: head.clone(),
            writes: writes.into(),
            settings: Vec::new(),
            audit: Vec::new(),
            ledger: Vec::new(),
        };
        code(store.records().commit(&commit))
    };

    let (_, writes) = read(&mut store);
    assert_eq!(made(&mut rival, &writes[..1]), [true]);
    assert_eq!(
        made(&mut store, &writes),
        [false, true],
        "a write of the same value counts, and fails no other"
    );
    let (head, fresh) = read(&mut store);
    assert_eq!(commit(&mut store, &head, &writes[..1]), Some(Code::Conflict));
    assert_eq!(
        commit(&mut store, &head, &[Write { expected: None, ..fresh[0].clone() }]),
        Some(Code::Conflict)
    );
    let new = name(&format!("name {}", head.name_count));
    rival.change(&new, &Change::Create(Options::default())).expect("a new name");
    assert_eq!(commit(&mut store, &head, &fresh[..1]), Some(Code::Conflict), "the head is a condition too");
    let (_, revisions) = store.records().commit_each(&fresh).expect("a sound store");
    assert_eq!(revisions, read(&mut rival).1.iter().map(|write| write.expected).collect::<Vec<_>>());
}
