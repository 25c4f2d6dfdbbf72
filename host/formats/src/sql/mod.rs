//! The little of MySQL's dialect that asks for IDs: in scripts, and in queries to a server.

mod cursor;
mod given;
mod insert;
mod key;
mod lexer;
mod query;
mod reuse;
mod script;

pub use key::AutoIncrement;
pub use query::{Column, Expression, Query, Statement, bind, parse_queries, parse_query};
pub use script::Script;
