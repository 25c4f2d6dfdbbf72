//! Whose SQL a script is.

use memchr::memmem;

/// How much of a script is looked at. A dump says what it is in its first lines.
const HEAD_BYTES: usize = 2_000;

/// They differ in what is a string, a name or a comment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// MySQL's and MariaDB's.
    Mysql,
    /// PostgreSQL's.
    Postgres,
    /// SQLite's.
    Sqlite,
}

impl Dialect {
    /// That of the program which dumped a script, if one did.
    pub(super) fn of_dump(script: &[u8]) -> Option<Dialect> {
        let signs = [
            ("-- MySQL dump", Dialect::Mysql),
            ("-- MariaDB dump", Dialect::Mysql),
            ("/*!40", Dialect::Mysql),
            ("-- PostgreSQL database", Dialect::Postgres),
            ("SET standard_conforming_strings = on", Dialect::Postgres),
            ("PRAGMA ", Dialect::Sqlite),
            ("BEGIN TRANSACTION;", Dialect::Sqlite),
        ];
        let head = &script[..script.len().min(HEAD_BYTES)];
        let head = head.strip_prefix(crate::chunks::BYTE_ORDER_MARK).unwrap_or(head);
        let starts_a_line =
            |sign: &str| memmem::find_iter(head, sign).any(|at| at == 0 || head[at - 1] == b'\n');
        signs.into_iter().find(|(sign, _)| starts_a_line(sign)).map(|(_, dialect)| dialect)
    }
}
