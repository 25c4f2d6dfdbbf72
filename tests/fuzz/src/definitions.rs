//! Files and words that define sequences.

use seqmark_core::Shape;
use seqmark_core::{
    BlockSize, Change, Feed, Import, Name, Options, Pattern, SETTINGS, Sequence, parse_number,
};
use seqmark_formats::kettle::{Config, Logins};

const NOW_MS: u64 = 1_800_000_000_000;

/// The sequence that an import makes, which must not start before the other tool has finished.
fn imported(import: &Import) -> Option<Sequence> {
    let mut slot = None;
    import.apply(&mut slot, 0, NOW_MS).ok()?;
    let sequence = slot?.sequence_at(NOW_MS)?;
    if let (Some(ours), Some(theirs), false) = (sequence.next, import.next, sequence.kind().cycles()) {
        assert!(if sequence.definition.step > 0 { ours >= theirs } else { ours <= theirs }, "{import:?}");
    }
    Some(sequence)
}

fn read_csv(input: &[u8]) -> Option<Vec<Import>> {
    let mut imports = Vec::new();
    let mut keep = |import| {
        imports.push(import);
        Ok(())
    };
    seqmark_formats::csv::read_each(input, &mut keep).ok().map(|()| imports)
}

pub fn csv(input: &[u8]) {
    drop(seqmark_formats::csv::ignored_headings(input));
    for sequence in read_csv(input).iter().flatten().filter_map(imported) {
        let mut file = Vec::new();
        let writer = seqmark_formats::csv::Writer::new(&mut file);
        writer.and_then(|mut writer| writer.write(&sequence)).expect("memory has room");
        let again = read_csv(&file).expect("what is exported can be imported");
        let again = imported(&again[0]).expect("and gives a sequence");
        assert_eq!(
            (&again.name, &again.definition, again.next, again.definition.kind.format()),
            (&sequence.name, &sequence.definition, sequence.next, sequence.kind().format())
        );
    }
}

pub fn toml(input: &[u8]) {
    let create = |(name, options): &(Name, Options)| {
        let mut slot = None;
        Change::Create(options.clone()).apply(&mut slot, name, NOW_MS).ok().and(slot?.sequence())
    };
    let Ok(definitions) = seqmark_formats::definitions::read(input) else { return };
    for sequence in definitions.sequences.iter().filter_map(create) {
        let mut file = Vec::new();
        seqmark_formats::definitions::write_sequence(&mut file, &sequence).expect("memory has room");
        let again = seqmark_formats::definitions::read(&file).expect("what is exported can be applied");
        assert_eq!(create(&again.sequences[0]), Some(sequence));
    }
}

pub fn mycat(input: &[u8]) {
    let timed = Name::parse("t").and_then(|name| seqmark_formats::mycat::read_time(input, name));
    for import in seqmark_formats::mycat::read(input, &mut Vec::new()).iter().flatten().chain(&timed) {
        imported(&import.clone());
    }
}

pub fn kettle(input: &[u8]) {
    if let Ok(config) = Config::read(input, &|name| (name.len() < 3).then(|| "${again}".into())) {
        assert!(!config.sequences.is_empty() || config.autosequence.is_some());
    }
    if let Ok(logins) = Logins::read(input) {
        assert!(!logins.admit("etl", b"a password that no input is likely to have"));
    }
}

pub fn words(input: &[u8]) {
    let text = &String::from_utf8_lossy(input);
    if let Ok(name) = Name::parse(text) {
        assert_eq!(Name::fold(name.key()), name.key());
        assert!(Pattern::parse(text).is_ok_and(|pattern| pattern.matches(&name)));
    }
    if let Ok(number) = parse_number(text) {
        let digits: String = text.chars().filter(char::is_ascii_digit).collect();
        assert_eq!(digits.parse(), Ok(number.unsigned_abs()));
    }
    assert!(text.parse::<i64>().ok().is_none_or(|number| parse_number(text) == Ok(number)));
    if let Ok(shape) = Shape::parse(Some(text)) {
        assert_eq!(Shape::parse(shape.text().as_deref()), Ok(shape));
    }
    if let Ok(feeds) = Feed::read_all(text) {
        assert_eq!(Feed::read_all(&Feed::write_all(&feeds)), Ok(feeds));
    }
    if let Ok(time) = seqmark_api::parse_time(text) {
        assert_eq!(seqmark_api::parse_time(&time.to_string()), Ok(time));
        assert_eq!(seqmark_api::parse_expiry(text, time), Ok(Some(time)));
    }
    drop(seqmark_api::parse_expiry(text, Default::default()));
    drop(seqmark_formats::sql::AutoIncrement::parse(text));
    for setting in SETTINGS.iter() {
        if let Ok(spelling) = setting.check(text) {
            assert_eq!(setting.check(&spelling).as_ref(), Ok(&spelling), "{}", setting.key);
        }
    }
    if let Ok(size) = BlockSize::parse(text) {
        assert_eq!(BlockSize::parse(&size.to_string()), Ok(size));
    }
}
