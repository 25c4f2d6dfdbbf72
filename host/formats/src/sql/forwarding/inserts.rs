//! How an INSERT gets its keys: by the setting `insert_id` if it can, and else written into it.

use seqmark_core::Result;

use super::{Forcing, Place, Plan, Target, refuse};
use crate::sql::AutoIncrement;
use crate::sql::cursor::Cursor;
use crate::sql::given::Given;
use crate::sql::insert::{Findings, may_skip_rows, rows_of};
use crate::sql::lexer::Kind;
use crate::sql::reuse::is_only_dual;

/// A larger LIMIT says little about how many rows there will be.
const LIMIT_ROWS_MAX: usize = 1_000;

/// The rows of an INSERT that need keys.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rows {
    /// At most so many. The statement passes as it is.
    Counted(usize),
    /// Only running it will tell how many. It passes as it is.
    Uncounted,
    /// Each has a place in the plan, to which its key is written. If the parameters leave every key out,
    /// they can be forced instead, as far as this says.
    Placed(Forcing),
}

/// An INSERT that may need keys.
#[derive(Clone, Debug)]
pub struct Insert {
    /// Which of the server's keys it needs.
    pub base: usize,
    /// That of the table.
    pub database: String,
    /// Its rows.
    pub rows: Rows,
    /// None of them can turn out to have a key of its own.
    pub is_all_new: bool,
    /// It may leave rows out, or update others in their place.
    pub may_skip_rows: bool,
    /// If its key is taken, it loses a row and gives no error.
    pub may_lose_rows: bool,
    /// If it fails or is undone, it can be run again with nobody the wiser.
    pub can_repeat: bool,
    /// A key of 0 asks for a new one.
    pub fills_zero: bool,
}

/// An INSERT, and what is known of its table.
pub(super) struct Inserting<'a> {
    pub statement: Cursor<'a>,
    /// What follows the table's name.
    pub rest: Cursor<'a>,
    pub key: AutoIncrement,
    pub target: &'a Target,
    pub database: &'a str,
    pub forcing: Forcing,
    pub fills_zero: bool,
}

/// The most rows that a query can give, if it shows that.
fn most_rows(query: Cursor) -> Option<usize> {
    let query = query.before(&["RETURNING"]);
    let has = |word| query.after(&[word]).is_some();
    if !{ query }.words(&["SELECT"]) || ["UNION", "INTERSECT", "EXCEPT", "ROLLUP"].into_iter().any(has) {
        return None;
    } else if query.after(&["FROM"]).is_none_or(is_only_dual) {
        return Some(1);
    }
    let mut limit = query.after(&["LIMIT"])?;
    let first = limit.number().ok()?;
    let count = if limit.symbol(b',') { limit.number().ok()? } else { first };
    usize::try_from(count).ok().filter(|count| (1..=LIMIT_ROWS_MAX).contains(count))
}

impl Inserting<'_> {
    /// Adds the INSERT to a plan, and gives the keys that it has of its own.
    pub fn plan(self, plan: &mut Plan) -> Result<Vec<Given>> {
        let (mut edits, mut given) = (Vec::new(), Vec::new());
        let found = Findings {
            edits: &mut edits,
            given: &mut given,
            sequence: plan.places.len(),
            fills_zero: self.fills_zero,
        };
        let listed = self.key.fill(self.rest, found);
        let count = |is_it: fn(&Given) -> bool| given.iter().filter(|given| is_it(given)).count();
        let (computed, copied) =
            (count(|given| matches!(given, Given::Computed)), count(|given| matches!(given, Given::Copied)));
        let (own, new) = (
            count(|given| matches!(given, Given::Number(_) | Given::Drawn(_))),
            edits.iter().flat_map(|edit| edit.id).count(),
        );
        let parameters = count(|given| matches!(given, Given::Parameter(..)));
        let is_all_new = given.is_empty();
        let can_force = self.forcing >= if is_all_new { Forcing::IfEveryRowIsNew } else { Forcing::Always };
        let gives_rows = self.statement.after(&["RETURNING"]).is_some();
        let rows = if listed.is_err() || copied > 0 {
            let needs_keys = listed.is_err() || new > 0;
            match most_rows(rows_of(self.rest)) {
                _ if !needs_keys && own > 0 => return Ok(given),
                Some(most) if can_force => Rows::Counted(most),
                None if can_force && !gives_rows => Rows::Uncounted,
                _ if needs_keys => return self.refuse_unlisted(can_force),
                _ => return Ok(given),
            }
        } else if computed > 0 && can_force && new == 0 && parameters == 0 {
            Rows::Counted(computed)
        } else if computed > 0 && self.target.is_shared {
            return refuse(format!(
                "{} is given by an expression, and Seqmark cannot tell here whether that leaves it a key to fill; give a whole number, or NULL",
                self.key.key()
            ));
        } else if is_all_new && can_force {
            Rows::Counted(new)
        } else if new + parameters == 0 {
            return Ok(given);
        } else {
            plan.places.push(Place::Key);
            plan.edits.append(&mut edits);
            Rows::Placed(if own + computed == 0 { self.forcing } else { Forcing::Never })
        };
        let may_skip_rows = may_skip_rows(self.statement);
        let sets_variable = self.statement.tokens.iter().any(|token| token.kind == Kind::Symbol(b':'));
        let insert = Insert {
            base: self.target.base,
            database: self.database.into(),
            rows,
            is_all_new,
            may_skip_rows,
            may_lose_rows: may_skip_rows || { self.statement }.words(&["REPLACE"]),
            can_repeat: !sets_variable && !gives_rows,
            fills_zero: self.fills_zero,
        };
        match plan.inserted.replace(insert) {
            Some(_) => refuse(format!("the table of {} is named by two --auto-increment", self.key.key())),
            None => Ok(given),
        }
    }

    fn refuse_unlisted<T>(&self, can_force: bool) -> Result<T> {
        let way_out = if can_force {
            "leave RETURNING out, or add a LIMIT of 1000 or less"
        } else {
            "list them in VALUES"
        };
        refuse(format!(
            "the rows of this INSERT cannot be counted, and so cannot each be given a {}; {way_out}",
            self.key.key()
        ))
    }
}
