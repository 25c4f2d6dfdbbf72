use crate::*;

#[test]
fn names_match_ignoring_case_and_nothing_else() {
    let same = |a, b| Name::parse(a).unwrap().key() == Name::parse(b).unwrap().key();
    for (a, b) in [("Foo", "FOO"), ("É", "é"), ("Straße", "STRASSE"), ("ΟΔΟΣ", "οδος"), ("订单 A", "订单 a")]
    {
        assert!(same(a, b), "{a} {b}");
    }
    assert!(!same("é", "e") && !same("a b", "a  b") && !same("é", "e\u{301}"));
}

#[test]
fn a_key_folds_to_itself() {
    for c in ('\0'..'\u{20000}').map(String::from) {
        assert_eq!(Name::fold(&Name::fold(&c)), Name::fold(&c));
    }
}

#[test]
fn a_bad_name_is_refused_with_its_cause() {
    assert!(Name::parse(&"名".repeat(200)).is_ok());
    for (name, cause) in [
        ("", "empty"),
        (&*"x".repeat(201), "200 characters"),
        ("a\nb", "U+000A"),
        ("\u{FEFF}orders", "U+FEFF"),
        ("a\u{200B}", "U+200B"),
        ("a\u{202E}", "U+202E"),
        ("orders ", "space"),
        (" orders", "space"),
        (".", "cannot be \".\""),
        ("..", "cannot be \"..\""),
    ] {
        assert!(Name::parse(name).unwrap_err().message.contains(cause), "{name:?}");
    }
}

#[test]
fn a_star_matches_anything() {
    let matches = |pattern, name| Pattern::parse(pattern).unwrap().matches(&Name::parse(name).unwrap());
    for (pattern, name) in
        [("*", "a"), ("Shop.*", "shop."), ("*_id", "x_ID"), ("a*b*c", "a-b-b-c"), ("a**", "a")]
    {
        assert!(matches(pattern, name), "{pattern} {name}");
    }
    for (pattern, name) in [("a", "ab"), ("shop.*", "shopx"), ("ab*ba", "aba"), ("a*b*c", "acb"), ("?", "a")]
    {
        assert!(!matches(pattern, name), "{pattern} {name}");
    }
}

#[test]
fn numbers_can_be_pasted_with_their_separators() {
    for text in [
        "9007199254740993",
        " 9,007,199,254,740,993\n",
        "9_007_199_254_740_993",
        "+9 007 199\u{202F}254 740 993",
    ] {
        assert_eq!(parse_number(text), Ok(9_007_199_254_740_993));
    }
    assert_eq!(parse_number("−9,223,372,036,854,775,808"), Ok(i64::MIN));
    assert_eq!(parse_number("1,00,000"), Ok(100_000));
    for text in ["", "-", "1,5", "1.000", "1e3", "0x10", "1,,000", "--1", "9223372036854775808"] {
        assert_eq!(parse_number(text).map_err(|error| error.code), Err(Code::Invalid), "{text}");
    }
}

#[test]
fn patterns_descriptions_and_rules_have_their_limits() {
    let described = |chars| {
        Definition::new(&Options { description: Some("é".repeat(chars)), ..Options::default() }).is_ok()
    };
    let ruled = |count| {
        let list =
            (0..count).map(|place| Rule::new(Pattern::parse(&format!("p{place}")).unwrap(), true)).collect();
        Rules::default().replace(&Rules { list, version: None }).is_ok()
    };
    let patterned = |chars| Pattern::parse(&"*".repeat(chars)).is_ok();
    assert_eq!([patterned(200), described(2_000), ruled(1_000)], [true; 3]);
    assert_eq!([patterned(201), described(2_001), ruled(1_001)], [false; 3]);
}
