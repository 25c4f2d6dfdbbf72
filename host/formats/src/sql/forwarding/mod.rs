//! Statements on their way to a MySQL server: what must be filled in, checked or refused.

mod filler;
mod inserts;
mod objects;
mod outline;
mod plan;

use seqmark_core::{Code, Result};

pub use self::filler::{Filler, Known};
pub use self::inserts::{Insert, Rows};
pub use self::objects::{Body, Forcing, Native, Objects, Target};
pub use self::outline::{Outline, mentions};
pub use self::plan::{Place, Plan, Planning};

fn refuse<T>(cause: impl Into<String>) -> Result<T> {
    Err(Code::Invalid.error(cause.into()))
}
