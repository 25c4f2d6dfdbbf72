//! Reading a long INSERT some rows at a time, each time as if it had no others.

use seqmark_core::Result;

use super::{Present, Script};
use crate::sql::cursor::Cursor;
use crate::sql::lexer::{End, Kind, Token};

/// An INSERT with more tokens than this is read in slices.
pub(super) const SLICE_TOKENS: usize = 1 << 16;

/// How far a statement has been edited, if it is read in slices.
#[derive(Clone, Copy, Default)]
pub(super) struct Progress {
    /// The edits that begin before this place have been made.
    pub edited_to: usize,
    /// The index of the edit that gives it its first key.
    pub first_key: Option<usize>,
}

/// How many tokens come before the rows, if these begin an INSERT of rows.
pub(super) fn head_of(statement: Cursor) -> Option<usize> {
    { statement }.any(&["INSERT", "REPLACE"]).then_some(())?;
    // A table can be called `value`, but then its columns are followed by no comma.
    let is_before_rows = |(mut place, depth): (Cursor, usize)| {
        depth == 0 && place.any(&["VALUES", "VALUE"]) && pass_row(&mut place)
    };
    let head = statement.places().position(is_before_rows)? + 1;
    let head_alone = Cursor { tokens: &statement.tokens[..head], ..statement };
    (!head_alone.contains("SELECT")
        && !head_alone.contains("WITH")
        && head_alone.split(b';').nth(1).is_none())
    .then_some(head)
}

/// Passes a row and its comma, if they come next.
fn pass_row(rows: &mut Cursor) -> bool {
    rows.words(&["ROW"]);
    rows.parentheses().is_some() && rows.symbol(b',')
}

/// How many tokens a slice has, with the comma after it. It has several rows and leaves several, as the whole does.
fn cut_of(mut rows: Cursor) -> Option<usize> {
    let all = rows.tokens.len();
    let ends: Vec<_> = std::iter::from_fn(|| pass_row(&mut rows).then(|| all - rows.tokens.len())).collect();
    ends.len().checked_sub(2).filter(|place| *place > 0).map(|place| ends[place])
}

impl Script {
    /// How the statement at `start` ends, of which a slice has been read as far as `at`.
    pub(super) fn end_after(&mut self, text: &[u8], start: usize, slice: &[Token], mut at: usize) -> End {
        // The last token says how to read a string that follows it.
        let mut tokens = slice[slice.len() - 1..].to_vec();
        if let passed @ 1.. = std::mem::take(&mut self.passed) {
            (at, tokens) = (start + passed, Vec::new());
        }
        let mut passed = 0;
        loop {
            let follows_word = tokens.first().is_some_and(|token| token.kind == Kind::Word);
            match self.lexer.more_tokens(text, at, &mut tokens, SLICE_TOKENS) {
                Ok(end @ End::Delimited(_)) => return end,
                Ok(end) => {
                    self.passed = passed;
                    return end;
                }
                Err(later) => (passed, at) = (if follows_word { passed } else { at - start }, later),
            }
            tokens.drain(..tokens.len() - 1);
        }
    }

    /// Edits all of such an INSERT but its last rows and what follows them. It leaves those in `tokens`, after its head.
    pub(super) fn edit_slices(
        &mut self,
        text: &[u8],
        (head, mut at): (usize, usize),
        tokens: &mut Vec<Token>,
        present: Present,
    ) -> Result<Progress> {
        let mut progress = Progress::default();
        loop {
            if let Some(cut) = cut_of(Cursor { text, tokens: &tokens[head..] }).map(|cut| head + cut) {
                let first_key = self.edit(
                    Cursor { text, tokens: &tokens[..cut - 1] },
                    self.is_in_body,
                    progress,
                    present,
                )?;
                progress = Progress { edited_to: tokens[cut].span().start, first_key };
                tokens.drain(head..cut);
            }
            // Twice as many if it could not be cut, so that the time stays linear.
            match self.lexer.more_tokens(text, at, tokens, SLICE_TOKENS.max(2 * tokens.len())) {
                Ok(_) => return Ok(progress),
                Err(later) => at = later,
            }
        }
    }
}
