//! The little of SQL that asks for IDs: in scripts, in queries to a server, and on the way to a database.

mod copy_data;
mod cursor;
mod dialect;
pub mod forwarding;
mod given;
mod insert;
mod key;
mod lexer;
mod natives;
mod query;
mod reuse;
mod row_functions;
mod script;

pub use dialect::Dialect;
pub use key::AutoIncrement;
pub use query::{Column, Expression, Query, Statement, bind, parse_queries};
pub use script::{Floor, Script, Survey};
