use std::collections::HashSet;

use crate::*;

#[test]
fn a_format_writes_text_the_date_the_counter_and_a_check_digit() {
    for (settings, expected) in [
        ("format=INV-{year}-{n:6}", "INV-2030-000001 INV-2030-000002"),
        ("format={n:2}/{yy}{month}{day} start=99", "99/300615 100/300615"),
        ("format={{{n}}}№%s start=0 min=0 step=5", "{0}№%s {5}№%s"),
        // The example of ISO/IEC 7812-1, and a card number that is published for tests.
        ("format={n}{luhn} start=7992739871", "79927398713 79927398721"),
        ("format=4111-1111-{n}-{luhn} start=1111111", "4111-1111-1111111-1 4111-1111-1111112-9"),
        ("format={n:19} start=9223372036854775806", "9223372036854775806 9223372036854775807"),
    ] {
        assert_eq!(Memory::having(settings).numbers(2), expected);
    }
}

#[test]
fn a_bad_format_names_the_place() {
    for (settings, cause) in [
        ("format=INV-{yaer}-{n}", "at character 5 of the format, {yaer} is no part"),
        ("format=№№{n", "at character 3 of the format, this { is not closed"),
        ("format={n}}x", "at character 4 of the format, this } closes nothing"),
        ("format={n}-{n:2}", "at character 5 of the format, there is a second counter"),
        ("format={n:20}", "at character 1 of the format, the counter's width"),
        ("format={luhn}{n}", "at character 1 of the format, {luhn} must come once"),
        ("format=A\u{202E}{n}", "at character 2 of the format, there is the control character U+202E"),
        ("format=INV", "needs the counter"),
        ("format={n} reset=yearly", "add {year}"),
        ("format={month}{day}-{n} reset=daily", "add {year}"),
        ("format={year}{day}-{n} reset=daily", "add {month}"),
        ("format={year}-{n} reset=yearly time_zone=Berlin", "is not a time zone"),
        ("format={year}-{n} reset=yearly cycle=true", "cannot cycle"),
        ("format={n} min=-1", "cannot have a min below 0"),
    ] {
        let error = Memory::default().set(settings).unwrap_err();
        assert!(error.message.contains(cause), "{settings}: {error}");
    }
}

#[test]
fn a_change_of_format_is_refused_if_it_could_give_a_number_again() {
    for (before, changes, is_refused) in [
        ("format=A1{n}", "format=A{n}", true),
        ("format=A{n}", "format=B{n}", false),
        ("format=A{n}", "format=A{n:6}", false),
        ("format={n}{luhn}", "format={n}", true),
        ("format=A1{n}", "format=B{n}, format=A{n}", true),
        ("format=A1{n}", "delete, format=A{n}", true),
        ("format=A1{n}", "format=A{n} allow_reuse=true", false),
        ("format=A{n} start=999 step=-1 min=1 max=999", "max=99 start=99, format=A9{n:2}", true),
        ("format=2031-{n}", "format={year}-{n} reset=yearly", true),
        ("format={year}-{n}", "reset=yearly", false),
        ("format={yy}{month}{day}-{n} reset=daily", "format={yy}{day}{month}-{n}", true),
    ] {
        let store = Memory::having(before);
        store.numbers(30);
        let change = |text| if text == "delete" { store.step(text).map(drop) } else { store.set(text) };
        let refusal = changes.split(", ").try_for_each(change).err().map(|error| error.code);
        assert_eq!(refusal, is_refused.then_some(Code::WouldReissue), "{before}, {changes}");
    }
}

#[test]
fn no_changes_that_are_allowed_give_a_number_twice() {
    const PARTS: [&str; 9] =
        ["", "1", "0", "-", "{yy}", "{yy}{month}", "{month}", "{day}", "{yy}{month}{day}"];
    let mut allowed = 0;
    for seed in 0..600 {
        let (store, mut rng, mut given) =
            (Memory::having(""), fastrand::Rng::with_seed(seed), HashSet::new());
        for _ in 0..25 {
            let [a, b, c] = [(); 3].map(|()| rng.choice(PARTS).unwrap());
            let [counter, reset] =
                [["{n}", "{n:2}", "{n:3}", "{n}{luhn}"], ["never", "yearly", "monthly", "daily"]]
                    .map(|choices| rng.choice(choices).unwrap());
            let zone = rng.choice(["UTC", "Pacific/Kiritimati", "Pacific/Pago_Pago"]).unwrap();
            let settings = format!("format={a}{b}{counter}{c} reset={reset} time_zone={zone}");
            allowed += usize::from(rng.bool() && store.set(&settings).is_ok());
            store.at(&format!("{}-0{}-0{}T12:00Z", rng.u16(2_001..2_003), rng.u8(1..3), rng.u8(1..4)));
            for number in store.numbers(rng.u64(1..40)).split(' ') {
                assert!(given.insert(number.to_owned()), "seed {seed}: {number}");
            }
        }
    }
    assert!(allowed > 1_000, "{allowed}");
}
