use crate::*;

const DAILY: &str = "format={year}{month}{day}-{n} reset=daily";

/// Zones, the first moment of a day in each, and that day with the one before.
const MIDNIGHTS: [(&str, &str, [&str; 2]); 13] = [
    ("UTC", "2031-01-01T00:00Z", ["20301231", "20310101"]),
    ("Pacific/Kiritimati", "2030-12-31T10:00Z", ["20301231", "20310101"]),
    ("Asia/Kathmandu", "2030-12-31T18:15Z", ["20301231", "20310101"]),
    ("America/Los_Angeles", "2031-01-01T08:00Z", ["20301231", "20310101"]),
    ("Asia/Tokyo", "2032-02-28T15:00Z", ["20320228", "20320229"]),
    ("America/St_Johns", "2032-03-01T03:30Z", ["20320229", "20320301"]),
    // Days of 23 and 25 hours end here.
    ("Europe/Berlin", "2031-03-30T22:00Z", ["20310330", "20310331"]),
    ("Europe/Berlin", "2031-10-26T23:00Z", ["20311026", "20311027"]),
    ("America/New_York", "2031-03-10T04:00Z", ["20310309", "20310310"]),
    ("America/New_York", "2031-11-03T05:00Z", ["20311102", "20311103"]),
    ("Australia/Lord_Howe", "2031-10-05T13:00Z", ["20311005", "20311006"]),
    // In Havana, one midnight is skipped and another comes twice.
    ("America/Havana", "2031-03-09T05:00Z", ["20310308", "20310309"]),
    ("America/Havana", "2031-11-02T04:00Z", ["20311101", "20311102"]),
];

#[test]
fn a_block_that_is_held_ends_with_its_day_and_a_clock_that_goes_back_repeats_nothing() {
    for (zone, midnight, [eve, day]) in MIDNIGHTS {
        let store = Memory::having(&format!("{DAILY} time_zone={zone} block_size=100"));
        let (midnight_ms, mut holder) = (store.at(midnight).now_ms.get(), Holder::new());
        let drawn = [-20 * 3_600_000, -1, 0, 3_600_000, -1, 0].map(|ms| {
            store.now_ms.set(midnight_ms.saturating_add_signed(ms));
            holder.issue_number("orders", &store).unwrap().text
        });
        assert_eq!(drawn[..4].join(" "), format!("{eve}-1 {eve}-2 {day}-1 {day}-2"), "{zone}");
        assert_eq!(std::collections::BTreeSet::from(drawn).len(), 6, "{zone}");
        assert_eq!(store.at(midnight).numbers(1).split_once('-').unwrap().0, day);
    }
}

#[test]
fn each_period_has_its_own_tidemark_and_the_integers_are_refused() {
    let store = Memory::having("format={year}-{month}-{n} reset=yearly start=10");
    let times = ["2030-12-31T23:59:59Z", "2031-01-01T00:00Z", "2030-12-31T23:59:58Z", "2031-02-01T00:00Z"];
    let drawn = times.map(|time| store.at(time).numbers(1));
    assert_eq!(drawn, ["2030-12-10", "2031-01-10", "2030-12-11", "2031-02-11"]);
    assert!(store.step("1").is_err() && store.numbers(1) == "2031-02-12");
    let refusal = Holder::new().issue("orders", Purpose::Ids, Ask::ONE, &store).unwrap_err();
    assert!(refusal.message.contains("next-number"), "{refusal}");
    store.set("reset=monthly").unwrap();
    assert_eq!([store.numbers(1), store.at("2031-03-01T00:00Z").numbers(1)], ["2031-02-13", "2031-03-10"]);
}

#[test]
fn a_margin_covers_every_period_since_the_backup_and_no_later_one() {
    for is_recovery in [false, true] {
        let store = Memory::having(DAILY);
        store.numbers(5);
        let (made_ms, record) = (store.now_ms.get(), store.slot.take().unwrap());
        let now_ms = store.at("2030-06-18T12:00Z").now_ms.get();
        store.slot.replace(match is_recovery {
            true => Some(record.recovered(100, now_ms)),
            false => record.restored_from(made_ms, None, 100, now_ms),
        });
        let drawn = [15, 17, 18, 19].map(|day| store.at(&format!("2030-06-{day}T12:00Z")).numbers(1));
        assert_eq!(drawn, ["20300615-106", "20300617-101", "20300618-101", "20300619-1"]);
    }
}

#[test]
fn a_margin_does_not_undo_a_start_that_was_raised_after_the_backup() {
    let store = Memory::having(DAILY);
    let (now_ms, backup) = (store.now_ms.get(), store.slot.borrow().clone().unwrap());
    store.set("start=200").unwrap();
    store.slot.replace(backup.restored_from(now_ms, store.slot.take().as_ref(), 17, now_ms));
    assert_eq!(store.numbers(1), "20300615-200");
}

#[test]
fn a_record_stays_small_and_still_remembers_its_first_day() {
    let store = Memory::having(DAILY);
    let first_ms = store.now_ms.get();
    for day in 0..2_000 {
        store.now_ms.set(first_ms + day * 86_400_000);
        assert!(store.numbers(1 + day % 7).split(' ').next().unwrap().ends_with("-1"));
    }
    assert!(format!("{:?}", store.slot).len() < 4_000);
    store.now_ms.set(first_ms);
    assert_eq!(store.numbers(1), "20300615-8");
}

#[test]
fn no_earlier_record_of_a_ledger_clashes_with_it_however_its_reset_was_changed() {
    const STEPS: [&str; 5] = ["use", "reset=daily", "reset=yearly", "a day", "recover"];
    for history in 0..STEPS.len().pow(5) {
        let steps = [0, 1, 2, 3, 4].map(|place| STEPS[history / STEPS.len().pow(place) % STEPS.len()]);
        let store = Memory::having("format={yy}{month}{day}{n:9} ledger=true reset=yearly year_starts=06-16");
        let mut earlier = Vec::new();
        for step in steps {
            let (now_ms, record) = (store.now_ms.get(), store.slot.borrow().clone().unwrap());
            earlier.push((now_ms, record.clone()));
            match step {
                "use" => {
                    drop(store.change(Change::AdvanceBy(Advance::past_number("300615000000005"))).unwrap())
                }
                "a day" => store.now_ms.set(now_ms + 86_400_000),
                "recover" => drop(store.slot.replace(Some(record.recovered(3, now_ms)))),
                setting => store.set(setting).unwrap(),
            }
        }
        let (now_ms, live) = (store.now_ms.get(), store.slot.take().unwrap());
        for (made_ms, record) in earlier {
            let restored =
                [0, 4].map(|margin| record.clone().restored_from(made_ms, Some(&live), margin, now_ms));
            let healed =
                [(&record, &live), (&live, &record)].map(|(a, b)| a.clone().caught_up(Some(b), now_ms));
            let have_clashed: Vec<_> = restored
                .iter()
                .chain(&healed)
                .map(|each| each.as_ref().is_some_and(Record::has_clashed))
                .collect();
            // A margin supposes that numbers were given by a reset which was changed while the ledger had none.
            assert_eq!(
                have_clashed,
                [false, !record.is_used() && have_clashed[1], false, false],
                "{steps:?}"
            );
        }
    }
}
