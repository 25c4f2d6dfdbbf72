//! The little of MySQL's dialect that asks for IDs: in scripts, and in queries to a server.

mod cursor;
mod insert;
mod lexer;
mod query;
mod reuse;
mod script;

pub use insert::AutoIncrement;
pub use query::{Column, Expression, Statement, bind, parse_query};
pub use script::Script;
