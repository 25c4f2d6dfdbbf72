//! The edits of a chunk of a script, and making them. One INSERT can have millions, which are nearly all alike.

use std::io::{self, Write};

use crate::Ids;
use crate::sql::insert::Edit;

/// How many of the latest shapes are tried for a new edit.
const RECENT_SHAPES: usize = 8;

/// An edit without its place.
struct Shape {
    edit: Edit,
    /// In the place of a new ID, it has that of the edit with this index.
    same_as: Option<usize>,
}

#[derive(Default)]
pub(super) struct Edits {
    shapes: Vec<Shape>,
    /// In order: where each begins, and the index of its shape.
    places: Vec<[u32; 2]>,
}

impl Edits {
    pub fn len(&self) -> usize {
        self.places.len()
    }

    pub fn push(&mut self, edit: Edit, same_as: Option<usize>) {
        let is_alike = |Shape { edit: own, same_as: own_source }: &Shape| {
            (own.span.len(), own.id, own.after, &own.before, *own_source)
                == (edit.span.len(), edit.id, edit.after, &edit.before, same_as)
        };
        let (start, count) = (edit.span.start, self.shapes.len());
        let known =
            self.shapes.iter().rev().take(RECENT_SHAPES).position(is_alike).map(|back| count - 1 - back);
        self.shapes.extend(known.is_none().then_some(Shape { edit, same_as }));
        let narrow = |number: usize| u32::try_from(number).expect("a chunk is under 4 GiB");
        self.places.push([start, known.unwrap_or(count)].map(narrow));
    }

    fn iter(&self) -> impl Iterator<Item = (usize, &Shape)> {
        self.places.iter().map(|[start, shape]| (*start as usize, &self.shapes[*shape as usize]))
    }

    /// The index of the sequence of each ID that they need.
    pub fn sequences(&self) -> impl Iterator<Item = usize> {
        self.iter().filter_map(|(_, shape)| shape.edit.id)
    }

    /// Copies the text with the edits made. `drawn` has each sequence's IDs.
    pub fn write(&self, text: &[u8], drawn: &mut [Option<Ids>], output: &mut impl Write) -> io::Result<()> {
        let mut sources = self.shapes.iter().filter_map(|shape| shape.same_as).peekable();
        let (mut copied, mut kept) = (0, None);
        for (index, (start, Shape { edit, same_as })) in self.iter().enumerate() {
            output.write_all(&text[copied..start])?;
            let next = |sequence: usize| drawn[sequence].as_mut()?.next();
            let id = edit.id.map(next).map(|id| id.expect("one was drawn for each edit"));
            if sources.next_if_eq(&index).is_some() {
                kept = id;
            }
            let Edit { before, after, .. } = edit;
            match id.or(same_as.and(kept)) {
                // After another minus sign it could open a comment.
                Some(id @ ..0) => write!(output, "{before}({id}){after}")?,
                Some(id) => write!(output, "{before}{id}{after}")?,
                None => write!(output, "{before}{after}")?,
            }
            copied = start + edit.span.len();
        }
        output.write_all(&text[copied..])
    }
}
