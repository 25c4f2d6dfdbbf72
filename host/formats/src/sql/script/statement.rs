//! What one statement of a script needs: its edits, its refusal, or a warning.

use std::collections::BTreeSet;

use seqmark_core::{Name, Result, refuse};

use super::{KeyUse, Lines, NAMED_LINES_MAX, Present, Progress, Script};
use crate::sql::cursor::Cursor;
use crate::sql::given::Given;
use crate::sql::insert::{Edit, Findings, may_skip_rows};
use crate::sql::lexer::Kind;
use crate::sql::natives::{self, Use};
use crate::sql::reuse::{NEXT_VALUE_FOR, check_used_once};

impl Script {
    fn place_of(&mut self, name: Name) -> usize {
        *self.places.entry(name.key().into()).or_insert_with(|| {
            self.sequences.push((name, 0));
            self.sequences.len() - 1
        })
    }

    fn doubt(&mut self, doubt: &'static str) {
        let Lines { first, last, count } = self.doubts.entry(doubt).or_default();
        if std::mem::replace(last, self.line) != self.line {
            first.extend((*count < NAMED_LINES_MAX).then(|| self.line.to_string()));
            *count += 1;
        }
    }

    /// Notes a statement's edits, and gives the index of the one that fills its first key.
    pub(super) fn edit(
        &mut self,
        statement: Cursor,
        is_in_body: bool,
        progress: Progress,
        present: Present,
    ) -> Result<Option<usize>> {
        let (mut edits, mut rest) = (Vec::new(), statement);
        let uses = natives::uses(statement);
        let mut is_moved = false;
        for each in &uses {
            is_moved |= self.natives.admit(each, self.line)?;
            self.reads_last_id |= matches!(each, Use::LastInsertId)
                && (is_in_body || self.keys.iter().any(|watched| watched.filled.is_some()));
        }
        self.doubt_escapes(statement);
        // A name is passed whole, since it can hold the keywords.
        while !rest.is_empty() {
            let start = rest;
            if rest.words(&NEXT_VALUE_FOR) {
                let name = rest.sequence()?;
                is_moved |= self.natives.fills(&name, self.line)?;
                let sequence = self.place_of(name);
                edits.push(Edit::id(start.span_to(rest), sequence));
            } else {
                rest.next();
            }
        }
        if !edits.is_empty() {
            check_used_once(statement, is_in_body, self.lexer.dialect)?;
        }
        if is_moved {
            self.doubt("the script says where the database's own sequence starts, and Seqmark's of that name may not; check, and advance it");
        }
        let first_of_keys = edits.len();
        for key in 0..self.keys.len() {
            let KeyUse { key: column, floor, .. } = &mut self.keys[key];
            *floor = column.floor(statement, &uses).map(|next| (next, self.line)).max(*floor);
            self.fill_key(key, statement, is_in_body, &mut edits, present)?;
        }
        let first_key =
            edits[first_of_keys..].iter().find(|edit| edit.id.is_some()).map(|edit| edit.span.clone());
        edits.retain(|edit| edit.span.start >= progress.edited_to);
        edits.sort_by_key(|edit| (edit.span.start, edit.span.end));
        if edits.windows(2).any(|pair| pair[0].span.end > pair[1].span.start) {
            refuse!(Invalid, "the same key would be filled twice; give each --auto-increment once");
        }
        let first_key =
            edits.iter().position(|edit| edit.id.is_some() && Some(&edit.span) == first_key.as_ref());
        let first_key = first_key.map(|place| self.edits.len() + place);
        edits.into_iter().for_each(|edit| self.edits.push(edit, None));
        Ok(progress.first_key.or(first_key))
    }

    /// If the script asks for it, tells the database the first key of an INSERT, which it notes only if it made that itself.
    pub(super) fn keep_last_id(&mut self, statement: Cursor, first_key: Option<usize>) -> Result<()> {
        if first_key.is_none() || !self.keeps_last_id {
            return Ok(());
        }
        if may_skip_rows(statement) {
            refuse!(
                Invalid,
                "the script uses LAST_INSERT_ID(), and only the database will know which of these rows are new"
            );
        }
        let end = statement.span().end;
        let edit = Edit::text(end..end, "; DO LAST_INSERT_ID(".into(), ")");
        self.edits.push(edit, first_key);
        Ok(())
    }

    /// In a script that may not be MySQL's, `'C:\\', 'D:\\'` would be read inside out.
    fn doubt_escapes(&mut self, statement: Cursor) {
        let could_end_early = |text: &[u8]| {
            let after_escapes = memchr::memmem::find_iter(text, b"\\'").filter(|at| text[at - 1] != b'\\');
            { after_escapes }
                .any(|at| text[at + 2..].trim_ascii_start().first().is_some_and(|next| b",);".contains(next)))
        };
        let mut strings = statement.tokens.iter().filter(|token| token.kind == Kind::Text);
        if !self.knows_dialect
            && self.lexer.backslash_escapes
            && strings.any(|token| could_end_early(&statement.text[token.span()]))
        {
            self.doubt("\\' is read as a quote inside a string, as in MySQL; if it ends one, use --dialect or --no-backslash-escapes");
        }
    }

    /// Follows a statement or a client's command that chooses where tables are looked for.
    pub(super) fn follow_database(&mut self, mut statement: Cursor) -> Result<()> {
        let is_command = statement.symbol(b'\\');
        let is_path = statement.words(&["SET"]) && {
            statement.any(&["SESSION", "LOCAL"]);
            statement.any(&["search_path", "SCHEMA"])
        };
        let words: &[&str] = if is_command { &["u", "c", "connect"] } else { &["USE"] };
        if !is_path && !statement.any(words) {
            return Ok(());
        }
        let _ = is_path && (statement.words(&["TO"]) || statement.symbol(b'='));
        let names = statement.items().filter_map(|mut item| item.text());
        // A user's own schema, or the default, is not known here.
        let names: Vec<_> =
            names.filter(|name| name != b"$user" && !name.eq_ignore_ascii_case(b"DEFAULT")).collect();
        for KeyUse { key, .. } in &mut self.keys {
            if names.iter().skip(1).any(|name| key.is_only_in(name)) {
                refuse!(
                    Invalid,
                    "with this search_path it is not clear which schema's {} is meant; put its own schema first",
                    key.key()
                );
            }
            names.first().inspect(|name| key.enter(name));
        }
        Ok(())
    }

    fn fill_key(
        &mut self,
        place: usize,
        statement: Cursor,
        is_in_body: bool,
        edits: &mut Vec<Edit>,
        present: Present,
    ) -> Result<()> {
        let (sequence, first_edit) = (self.place_of(self.keys[place].key.sequence.clone()), edits.len());
        let KeyUse { key, is_inserted, filled, .. } = &mut self.keys[place];
        key.learn(statement);
        let mut given = key.written_otherwise(statement);
        if let Some(insert) = key.insert(statement).filter(|_| !is_in_body) {
            *is_inserted = true;
            key.fill(insert, Findings { edits, given: &mut given, sequence, fills_zero: false })?;
            if edits.len() > first_edit {
                filled.get_or_insert(self.line);
                self.natives.fills_key(key, self.line);
            }
        } else if key.is_inserted_within(statement) {
            self.doubt("an INSERT is inside a routine or another statement, so its key is not filled");
            given.push(Given::Computed);
        }
        self.note_given(place, given, present);
        Ok(())
    }

    pub(super) fn note_given(
        &mut self,
        place: usize,
        given: impl IntoIterator<Item = Given>,
        present: Present,
    ) {
        let (KeyUse { key, filled, unchecked, .. }, line) = (&mut self.keys[place], self.line);
        let mut doubts = BTreeSet::new();
        for given in given {
            let how = match given {
                Given::Number(id) => {
                    doubts.extend((id == 0).then_some("a key of 0 is kept, and the database may replace it with its own; write NULL to have it filled"));
                    present(&key.sequence, id, line);
                    continue;
                }
                Given::Drawn(name) if name.key() == key.sequence.key() => {
                    filled.get_or_insert(line);
                    continue;
                }
                Given::Drawn(name) => format!("is drawn from {name}"),
                _ => "is computed or copied".into(),
            };
            doubts.insert("a key is not a plain number, so it is not checked against its sequence");
            unchecked.get_or_insert((line, how));
        }
        doubts.into_iter().for_each(|doubt| self.doubt(doubt));
    }
}
