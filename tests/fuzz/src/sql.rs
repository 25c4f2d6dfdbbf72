//! Scripts, and queries to a server.

use seqmark_formats::sql::forwarding::{Filler, Forcing, Known, Objects, Place, Planning, Target, mentions};
use seqmark_formats::sql::{AutoIncrement, Dialect, Script, bind, parse_queries};

use crate::drawn::{Drawn, MARK, has};

pub fn script(input: &[u8]) {
    for key in [None, Some("t.id")].into_iter().filter(|_| !has(input, MARK)) {
        for dialect in [None, Some(Dialect::Postgres), Some(Dialect::Sqlite)] {
            let keys = key.and_then(|key| AutoIncrement::parse(key).ok());
            fill(input, || dialect.into_iter().fold(Script::new(keys.as_slice(), true), Script::in_dialect));
        }
    }
}

fn fill(input: &[u8], script: impl Fn() -> Script) -> Option<()> {
    let survey = script().survey(input, true, &mut |_, _, _| ()).ok()?;
    let (mut output, mut drawn) = (Vec::new(), Drawn::default());
    script().with_survey(&survey).copy(input, &mut output, &mut |_, count| drawn.draw(count)).ok()?;
    // There the first ID of each INSERT is written twice.
    if has(&input.to_ascii_lowercase(), "last_insert_id") {
        return None;
    }
    drawn.assert_each_is_once_in(&output);
    assert!(!drawn.all().is_empty() || output == input, "it changed with nothing drawn");
    let mut unexpected = |_: &_, _| panic!("a place was left unfilled: {}", output.escape_ascii());
    script().copy(&output[..], std::io::sink(), &mut unexpected).ok().map(drop)
}

/// A statement on its way to a database, under each way of reading it.
pub fn forwarded(input: &[u8]) {
    let known = Known { columns: Some(vec![b"a".to_vec(), b"id".to_vec()]), has_fresh_objects: true };
    for (mode, character_set, forcing) in [
        ("", "utf8mb4", Forcing::Never),
        ("", "utf8mb4", Forcing::Always),
        ("NO_BACKSLASH_ESCAPES,ANSI_QUOTES", "utf8", Forcing::Never),
        ("MSSQL", "gbk", Forcing::IfEveryRowIsNew),
    ] {
        let (key, databases) =
            (AutoIncrement::parse("t.id").expect("a key"), vec![("shop".into(), "shop".into())]);
        let target =
            Target { key, base: 0, databases, others: Vec::new(), forcing, is_shared: true, refusal: None };
        let mut filler = Filler::default();
        filler.set_objects(&Objects { targets: vec![target], ..Objects::default() }.into());
        filler.set_session(mode.as_bytes(), character_set.as_bytes(), b"shop");
        let Ok(Planning::Planned(plan)) = filler.read(input, &known) else { continue };
        let is_new = |place: &Place| matches!(place, Place::Key | Place::Next(_));
        let is_read = Filler::may_need_reading(input) && filler.may_need_filling(input)
            || mentions(input, &["row_count"]);
        assert!(is_read || plan.is_idle(), "it would have passed unread");
        if has(input, MARK) {
            continue;
        }
        let (mut output, mut drawn) = (Vec::new(), Drawn::default());
        plan.write(&input[..plan.end], &mut output, |place| match is_new(&plan.places[place]) {
            true => drawn.draw(1).ok().and_then(|mut ids| ids.next()).expect("an ID").to_string(),
            false => "1".into(),
        });
        drawn.assert_each_is_once_in(&output);
        assert_eq!(drawn.all().count(), plan.places.iter().filter(|place| is_new(place)).count());
        if let Ok(Planning::Planned(again)) = filler.read(&output, &known) {
            assert!(!again.places.iter().any(is_new), "a place was left unfilled: {}", output.escape_ascii());
        }
    }
}

pub fn query(input: &[u8]) {
    assert!(parse_queries(input).ok().is_none_or(|statements| !statements.is_empty()));
    let mut marks = 0;
    let bound = bind(input, || {
        marks += 1;
        "1".into()
    });
    assert_eq!(bound.len(), input.len() + 2 * marks);
    drop(parse_queries(&bound));
}
