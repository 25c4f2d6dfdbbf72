//! IDs that can be told from all else in an output.

use std::ops::Range;

use seqmark_formats::Ids;

const FIRST: i64 = 7_654_321_987_000_000_000;
/// What each of them starts with. An input that has it too is passed over.
pub const MARK: &str = "7654321987";

#[derive(Default)]
pub struct Drawn(i64);

impl Drawn {
    pub fn draw(&mut self, count: usize) -> seqmark_core::Result<Ids> {
        assert!(count > 0, "nothing was asked for");
        let first = self.all().end;
        self.0 += i64::try_from(count).expect("it fits");
        Ok(Box::new(first..self.all().end))
    }

    pub fn all(&self) -> Range<i64> {
        FIRST..FIRST + self.0
    }

    /// Checks that the output has each ID that was drawn exactly once, and no other.
    pub fn assert_each_is_once_in(&self, output: &[u8]) {
        let ids = output.windows(19).filter(|text| text.starts_with(MARK.as_bytes()));
        let mut ids: Vec<i64> =
            ids.map(|text| String::from_utf8_lossy(text).parse().expect("an ID")).collect();
        ids.sort_unstable();
        assert!(ids.into_iter().eq(self.all()), "{}", output.escape_ascii());
    }
}

pub fn has(input: &[u8], text: &str) -> bool {
    input.windows(text.len()).any(|window| window == text.as_bytes())
}
