//! Formats, and what a store tells a holder with a block.

use std::collections::HashSet;

use seqmark_core::{
    Ask, Block, Change, Count, Held, Name, Options, Purpose, Record, Request, Reservation, Shape, reserve,
};

/// A clock that stands still.
struct At(u64);

impl seqmark_core::Clock for At {
    fn random(&self) -> u64 {
        0
    }

    fn now_ms(&self) -> u64 {
        self.0
    }

    fn tick(&self) -> bool {
        false
    }
}

/// The last hour of 2030, and then a day, a month and a year on.
const TIMES_MS: [u64; 4] = [1_924_988_400_000, 1_925_074_800_000, 1_927_753_200_000, 1_959_289_200_000];

fn draw(slot: &mut Option<Record>, name: &Name, now_ms: u64) -> Option<Vec<String>> {
    let request = Request { purpose: Purpose::Numbers, ..Request::exactly(name.clone(), Count::nearest(12)) };
    let reservation = reserve(slot, &request, "", None, &At(now_ms)).ok()?;
    let told = Shape::parse(reservation.shape.text().as_deref());
    assert_eq!(told.as_ref(), Ok(&reservation.shape), "a holder would read it otherwise");
    Some(issue(&request, &reservation).expect("a holder takes it"))
}

fn issue(request: &Request, reservation: &Reservation) -> Option<Vec<String>> {
    let mut held = Held::default();
    held.accept(request, reservation, 0).ok()?;
    let next = || held.take(Purpose::Numbers, Ask::ONE, || 0).map(|block| held.number(block.first()).text);
    Some(std::iter::from_fn(next).collect())
}

/// Each line is a format, and after a tab a reset. Whichever of those changes are allowed, no number comes twice.
pub fn formats(input: &[u8]) {
    let (name, mut slot, mut given) = (Name::parse("s").expect("a name"), None, HashSet::new());
    for line in String::from_utf8_lossy(input).lines().take(6) {
        let (format, reset) = line.split_once('\t').unwrap_or((line, "never"));
        let Ok(settings) = Options::read(&[("format", format), ("reset", reset)]) else {
            continue;
        };
        let change = if slot.is_none() { Change::Create(settings) } else { Change::alter(settings) };
        if change.apply(&mut slot, &name, TIMES_MS[0]).is_err() {
            continue;
        }
        for number in TIMES_MS.into_iter().filter_map(|now_ms| draw(&mut slot, &name, now_ms)).flatten() {
            assert!(given.insert(number.clone()), "{number} came twice");
        }
        let sequence = slot.as_ref().and_then(|record| record.sequence_at(TIMES_MS[0])).expect("it is there");
        let bare = || sequence.next.filter(|_| format.is_empty()).map(|id| id.to_string());
        let next = sequence.next_number(TIMES_MS[0]).or_else(bare).expect("it has more");
        assert_eq!(sequence.could_give(&next, TIMES_MS[0]), sequence.next, "{next} is not read back");
    }
}

/// A holder refuses a layout, or else makes different numbers of a block with it.
pub fn layout(input: &[u8]) {
    let (text, block) = (String::from_utf8_lossy(input), Block::new(1_000, 1, 12).expect("a block"));
    let Ok(shape) = Shape::parse(Some(&text)) else { return };
    assert_eq!(Shape::parse(shape.text().as_deref()).as_ref(), Ok(&shape));
    let request = Request::exactly(Name::parse("s").expect("a name"), Count::nearest(12));
    let numbers =
        issue(&request, &Reservation { block, generation: 0, auto: false, shape }).unwrap_or_default();
    assert_eq!(numbers.iter().collect::<HashSet<_>>().len(), numbers.len(), "{numbers:?}");
}
