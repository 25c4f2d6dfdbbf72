//! Scripts, and queries to a server.

use seqmark_formats::sql::{AutoIncrement, Script, bind, parse_query};

use crate::drawn::{Drawn, MARK, has};

fn with_key(key: Option<&str>) -> Script {
    Script::new(key.and_then(|key| AutoIncrement::parse(key).ok()).as_slice(), true)
}

fn fill(input: &[u8], key: Option<&str>) -> Option<(Vec<u8>, Drawn)> {
    let (mut output, mut drawn) = (Vec::new(), Drawn::default());
    with_key(key).copy(input, &mut output, &mut |_, count| drawn.draw(count)).ok()?;
    drawn.assert_each_is_once_in(&output);
    Some((output, drawn))
}

pub fn script(input: &[u8]) {
    for key in [None, Some("t.id")].into_iter().filter(|_| !has(input, MARK)) {
        let Some((output, drawn)) = fill(input, key) else { continue };
        assert!(!drawn.all().is_empty() || output == input, "it changed with nothing drawn");
        let mut unexpected = |_: &_, _| panic!("a place was left unfilled: {}", output.escape_ascii());
        drop(with_key(key).copy(&output[..], std::io::sink(), &mut unexpected));
    }
}

pub fn query(input: &[u8]) {
    assert!(parse_query(input).ok().is_none_or(|statements| !statements.is_empty()));
    let mut marks = 0;
    let bound = bind(input, || {
        marks += 1;
        "1".into()
    });
    assert_eq!(bound.len(), input.len() + 2 * marks);
    drop(parse_query(&bound));
}
