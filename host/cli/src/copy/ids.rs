//! Giving copied rows their IDs.

use anyhow::Result;
use seqmark_core::{Code, IdSet, Name, Sequence, parse_number};
use seqmark_drivers::rows::{Column, Source, Target, cells};

use super::{Copy, each_batch, place_of, refuse};
use crate::draw::Drawer;
use crate::present::Present;
use crate::store::Location;

pub struct Stamping<'a> {
    drawer: Drawer,
    sequence: Sequence,
    copy: &'a Copy,
    /// For `--once`, the cell that every row gets.
    only: Option<Vec<u8>>,
}

/// Adds the next ID or number to some text.
type Stamps<'a> = Box<dyn FnMut(&mut Vec<u8>) + 'a>;

impl<'a> Stamping<'a> {
    pub fn new(at: &Location, name: &Name, copy: &'a Copy) -> Result<Stamping<'a>> {
        let drawer = Drawer::open(at, copy.create)?;
        let sequence = drawer.with_sequence(name, || drawer.store.describe(name))?;
        Ok(Stamping { drawer, sequence, copy, only: None })
    }

    fn has_format(&self) -> bool {
        self.sequence.kind().format().is_some()
    }

    /// Those that rows have afterwards. A new one comes first.
    pub fn columns(&self, before: &[Column]) -> Vec<Column> {
        let (mut columns, name) = (before.to_vec(), &self.copy.column);
        let own = if self.has_format() { Column::of_text(name) } else { Column::of_ids(name) };
        match place_of(before, name) {
            Some(place) => columns[place] = own,
            None => columns.insert(0, own),
        }
        columns
    }

    /// Refuses to replace IDs that other rows of the copy refer to, which would then have the wrong parents.
    fn check_references(&self, sources: &[Source], targets: &[Target]) -> Result<()> {
        let column = &self.copy.column;
        for source in sources.iter().filter(|_| self.copy.replace) {
            let referring = targets
                .iter()
                .flat_map(|target| target.referring_to(column))
                .chain(source.referring_to(column));
            if let Some(child) = { referring }.find(|child| place_of(&source.columns, child).is_some()) {
                return refuse(format!(
                    "the column {child:?} refers to the IDs that --replace would change; keep those with --only-missing, or put the new ones in another --column"
                ));
            }
        }
        Ok(())
    }

    /// Refuses if the targets, or rows whose IDs are to be kept, have one that the sequence could still issue.
    pub fn check(&self, sources: &mut [Source], targets: &[Target]) -> Result<()> {
        let (Sequence { name, definition, .. }, column) = (&self.sequence, &self.copy.column);
        self.check_references(sources, targets)?;
        if let Some(number) =
            self.sequence.next_number(seqmark_drivers::now_ms()).filter(|_| self.has_format())
        {
            targets.iter().try_for_each(|target| target.admit(column, &number))?;
        }
        let is_ordered =
            !self.has_format() && !self.sequence.kind().is_scattered() && !definition.kind.cycles();
        let ahead: Option<IdSet> = self.sequence.ids_ahead().filter(|_| is_ordered);
        for (target, ahead) in targets.iter().zip(ahead.iter().cycle()) {
            match target.furthest(column, ahead, definition.step < 0) {
                Ok(Some(id)) if self.sequence.could_issue(id) => {
                    let (place, advance) = (&target.shown, crate::output::advance_past(name.as_str(), id));
                    let cause = format!(
                        "{place} has the ID {id}, which {name} could still issue; first run: {advance}"
                    );
                    return Err(Code::WouldReissue.error(cause).into());
                }
                Ok(_) => {}
                Err(_) if self.copy.trust_ids => {}
                Err(error) => {
                    let cause = format!(
                        "the IDs that a target has cannot be checked: {error}; if they all came from {name}, add --trust-ids"
                    );
                    return Err(Code::WouldReissue.error(cause).into());
                }
            }
        }
        let mut present = Present::new(&self.drawer, "--trust-ids", self.copy.trust_ids).counting("row");
        for source in sources.iter_mut().filter(|_| self.copy.only_missing) {
            let Some(place) = place_of(&source.columns, column) else {
                return refuse(format!(
                    "{} has no column {column:?} to fill; name the ID's column with --column",
                    source.shown
                ));
            };
            let (own, shown, mut row_number) = (source.columns[place].clone(), source.shown.clone(), 0);
            each_batch(source, |rows| {
                for row in cells::rows(&rows) {
                    row_number += 1;
                    let Some(text) = cells::split(row).nth(place).and_then(|cell| own.text_of(cell)) else {
                        continue;
                    };
                    match String::from_utf8_lossy(&text) {
                        number if self.has_format() => present.note_number(name, &number, row_number, &shown),
                        id => match parse_number(&id) {
                            Ok(id) => present.note(name, id, row_number, &shown),
                            Err(error) => {
                                return refuse(format!("{shown}: the ID of row {row_number}: {error}"));
                            }
                        },
                    }
                }
                Ok(())
            })?;
        }
        present.check()
    }

    fn draw(&self, count: usize) -> Result<Stamps<'static>> {
        const DRAWN: &str = "one was drawn for each row";
        if self.has_format() {
            let mut numbers = self.drawer.numbers(&self.sequence.name, count)?;
            return Ok(Box::new(move |text| cells::write(numbers.next().expect(DRAWN).as_bytes(), text)));
        }
        let mut ids = self.drawer.ids(&self.sequence.name, count)?;
        Ok(Box::new(move |text| text.extend(itoa::Buffer::new().format(ids.next().expect(DRAWN)).as_bytes())))
    }

    fn stamps(&mut self, count: usize) -> Result<Stamps<'_>> {
        if count > 0 && !self.copy.once {
            return self.draw(count);
        } else if count > 0 && self.only.is_none() {
            self.draw(1)?(self.only.insert(Vec::new()));
        }
        Ok(Box::new(|text| text.extend(self.only.iter().flatten())))
    }

    /// Checks some rows, and draws exactly the IDs that they need.
    pub fn stamp(&mut self, rows: &[u8], columns: &[Column], source: &str) -> Result<Vec<u8>> {
        let (copy, mut stamped) = (self.copy, Vec::with_capacity(rows.len() * 5 / 4));
        let Some(place) = place_of(columns, &copy.column) else {
            let mut stamp = self.stamps(cells::rows(rows).count())?;
            for row in cells::rows(rows) {
                stamp(&mut stamped);
                stamped.push(b'\t');
                stamped.extend_from_slice(row);
                stamped.push(b'\n');
            }
            return Ok(stamped);
        };
        let needs_id = |cell: &[u8]| copy.replace || cell == cells::NULL;
        let count =
            cells::rows(rows).filter(|row| cells::split(row).nth(place).is_some_and(needs_id)).count();
        if !copy.only_missing && count < cells::rows(rows).count() {
            return refuse(format!(
                "{source}: rows have a value for {:?} already; use --only-missing to keep those, --replace to give new ones, or another --column",
                copy.column
            ));
        }
        let mut stamp = self.stamps(count)?;
        for row in cells::rows(rows) {
            for (column, cell) in cells::split(row).enumerate() {
                match column == place {
                    true if needs_id(cell) => stamp(&mut stamped),
                    true => stamped.extend(columns[place].untagged(cell)),
                    false => stamped.extend(cell),
                }
                stamped.push(if column + 1 == columns.len() { b'\n' } else { b'\t' });
            }
        }
        Ok(stamped)
    }
}
