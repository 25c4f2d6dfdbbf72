//! Splitting SQL into statements and tokens, so that strings and comments are left alone.

use std::ops::Range;

use memchr::{memchr, memchr2, memmem};

use super::Dialect;
use crate::chunks::BYTE_ORDER_MARK;

/// It comes along when SQL is pasted from a page.
const NO_BREAK_SPACE: &[u8] = "\u{A0}".as_bytes();

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// A keyword, a name or digits.
    Word,
    /// In backticks, or whatever else quotes a name.
    Name,
    /// In single or double quotes.
    Text,
    Symbol(u8),
}

#[derive(Clone, Debug)]
pub(super) struct Token {
    pub kind: Kind,
    start: u32,
    end: u32,
}

impl Token {
    pub fn span(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// How a statement ended.
pub(super) enum End {
    /// With its delimiter, just before this place.
    Delimited(usize),
    /// With the text.
    Open,
    /// With the text, inside a string, name or comment that begins at this place.
    Inside(&'static str, usize),
}

#[derive(Clone)]
pub(super) struct Lexer {
    pub delimiter: Vec<u8>,
    pub dialect: Dialect,
    pub backslash_escapes: bool,
    /// `"a"` is a name.
    pub quotes_names: bool,
    /// `[a]` is a name.
    pub brackets_names: bool,
    /// It reads as a MySQL server does, which knows nothing of clients' commands or of pasted text.
    pub is_server: bool,
    /// What is in `/*! ... */` counts, as it may for the server.
    pub opens_versioned: bool,
    /// In GBK, Shift JIS and Big5, the byte after one of these can pass for a backslash or a backtick.
    pub is_lead_byte: Option<fn(u8) -> bool>,
}

impl Default for Lexer {
    fn default() -> Lexer {
        Lexer::of(Dialect::Mysql)
    }
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..)
}

/// PostgreSQL's `$tag$`, if the text starts with one.
fn dollar_tag(text: &[u8]) -> Option<&[u8]> {
    let length = text[1..].iter().position(|byte| *byte == b'$' || !is_word_byte(*byte))?;
    (text[length + 1] == b'$' && !text[1].is_ascii_digit()).then(|| &text[..length + 2])
}

impl Lexer {
    pub fn of(dialect: Dialect) -> Lexer {
        Lexer {
            delimiter: b";".into(),
            dialect,
            backslash_escapes: dialect == Dialect::Mysql,
            quotes_names: dialect != Dialect::Mysql,
            // They mean nothing else to MySQL.
            brackets_names: dialect != Dialect::Postgres,
            is_server: false,
            opens_versioned: false,
            is_lead_byte: None,
        }
    }

    /// Puts the tokens of the statement at `at` in `tokens`. The text is under 4 GiB.
    pub fn statement(&self, text: &[u8], at: usize, tokens: &mut Vec<Token>) -> End {
        tokens.clear();
        self.more_tokens(text, at, tokens, usize::MAX).unwrap_or(End::Open)
    }

    /// Adds a statement's tokens from `at` on. Once there are `most` it stops, and gives where to go on.
    pub fn more_tokens(
        &self,
        text: &[u8],
        mut at: usize,
        tokens: &mut Vec<Token>,
        most: usize,
    ) -> Result<End, usize> {
        let (is_mysql, is_postgres) = (self.dialect == Dialect::Mysql, self.dialect == Dialect::Postgres);
        while let Some(rest @ [first, ..]) = text.get(at..) {
            if self.is_delimiter(rest) {
                return Ok(End::Delimited(at + self.delimiter.len()));
            }
            if tokens.len() >= most {
                return Err(at);
            }
            let (kind, length) = match rest {
                // The client's own ways of ending a statement.
                [b'\\', b'g' | b'G', ..] if !self.is_server => return Ok(End::Delimited(at + 2)),
                _ if self.is_pasted_space(rest) => (None, NO_BREAK_SPACE.len()),
                _ if first.is_ascii_whitespace() || *first == 0x0B => (None, 1),
                [0xEF, ..] if !self.is_server && rest.starts_with(BYTE_ORDER_MARK) => {
                    (None, BYTE_ORDER_MARK.len())
                }
                [b'#', ..] | [b'-', b'-'] | [b'-', b'-', ..=b' ' | 0x7F, ..] if is_mysql => {
                    (None, self.line_length(rest))
                }
                [b'-', b'-', ..] if !is_mysql => (None, self.line_length(rest)),
                [b'/', b'*', b'!', inside @ ..] | [b'/', b'*', b'M', b'!', inside @ ..]
                    if self.opens_versioned =>
                {
                    (
                        None,
                        rest.len() - inside.len()
                            + inside.iter().take_while(|byte| byte.is_ascii_digit()).count(),
                    )
                }
                [b'*', b'/', ..] if self.opens_versioned => (None, 2),
                [b'/', b'*', ..] => match comment_length(rest, is_postgres) {
                    Some(length) => (None, length),
                    None => return Ok(End::Inside("comment", at)),
                },
                [quote @ (b'\'' | b'"' | b'`'), ..] => {
                    let is_name = *quote == b'`' || (*quote == b'"' && self.quotes_names);
                    let follows_e =
                        |token: &Token| token.span() == (at - 1..at) && b"eE".contains(&text[at - 1]);
                    let escapes =
                        self.backslash_escapes || (is_postgres && tokens.last().is_some_and(follows_e));
                    match self.quoted_length(rest, escapes && !is_name) {
                        Some(length) => (Some(if is_name { Kind::Name } else { Kind::Text }), length),
                        None => return Ok(End::Inside("quoted text", at)),
                    }
                }
                [b'[', ..] if let Some(length) = self.bracketed_length(text, at) => {
                    (Some(Kind::Name), length)
                }
                [b'$', ..] if let Some(tag) = dollar_tag(rest).filter(|_| is_postgres) => {
                    match memmem::find(&rest[tag.len()..], tag) {
                        Some(length) => (Some(Kind::Text), length + 2 * tag.len()),
                        None => return Ok(End::Inside("quoted text", at)),
                    }
                }
                _ if is_word_byte(*first) => (Some(Kind::Word), self.word_length(rest)),
                _ => (Some(Kind::Symbol(*first)), 1),
            };
            let place = |place: usize| u32::try_from(place).expect("callers limit the text");
            tokens.extend(kind.map(|kind| Token { kind, start: place(at), end: place(at + length) }));
            at += length;
        }
        Ok(End::Open)
    }

    fn is_delimiter(&self, text: &[u8]) -> bool {
        text.first() == self.delimiter.first() && text.starts_with(&self.delimiter)
    }

    fn is_pasted_space(&self, text: &[u8]) -> bool {
        !self.is_server && text.starts_with(NO_BREAK_SPACE)
    }

    /// That of the first character, as far as it matters here.
    fn width(&self, text: &[u8]) -> usize {
        1 + usize::from(
            matches!((self.is_lead_byte, text), (Some(is_lead), [lead, 0x40..=0xFF, ..]) if is_lead(*lead)),
        )
    }

    fn line_length(&self, text: &[u8]) -> usize {
        memchr2(b'\n', if self.is_server { b'\n' } else { b'\r' }, text).unwrap_or(text.len())
    }

    fn word_length(&self, text: &[u8]) -> usize {
        let mut length = self.width(text);
        while let rest @ [next, ..] = &text[length..]
            && is_word_byte(*next)
            && !self.is_delimiter(rest)
            && !self.is_pasted_space(rest)
        {
            length += self.width(rest);
        }
        length
    }

    fn bracketed_length(&self, text: &[u8], at: usize) -> Option<usize> {
        // A script that is only taken for MySQL's may have PostgreSQL's arrays.
        let is_index = self.dialect == Dialect::Mysql
            && !self.is_server
            && text[..at].last().is_some_and(|byte| is_word_byte(*byte));
        let mut inside = Some(&text[at + 1..]).filter(|_| self.brackets_names && !is_index)?.iter().take(256);
        let length = inside.position(|byte| *byte == b']')?;
        Some(length + 2)
    }

    fn quoted_length(&self, text: &[u8], escapes: bool) -> Option<usize> {
        let (quote, escape, mut at) = (text[0], if escapes { b'\\' } else { text[0] }, 1);
        loop {
            if self.is_lead_byte.is_none() {
                at += memchr2(quote, escape, text.get(at..)?)?;
            }
            at += match text.get(at..)? {
                [] => return None,
                [first, second, ..] if *first == quote && *second == quote => 2,
                [first, ..] if *first == quote => return Some(at + 1),
                [first, ..] if *first == escape => 2,
                rest => self.width(rest),
            };
        }
    }
}

fn comment_length(text: &[u8], nests: bool) -> Option<usize> {
    let (mut depth, mut at) = (1, 2);
    while depth > 0 {
        at += if nests { memchr2(b'*', b'/', &text[at..]) } else { memchr(b'*', &text[at..]) }?;
        (depth, at) = match text[at..] {
            [b'*', b'/', ..] => (depth - 1, at + 2),
            [b'/', b'*', ..] => (depth + 1, at + 2),
            _ => (depth, at + 1),
        };
    }
    Some(at)
}

/// What a word, a name or a string says, without its quotes.
pub(super) fn unquoted(kind: Kind, text: &[u8]) -> Vec<u8> {
    let ([quote, inside @ .., _], Kind::Name | Kind::Text) = (text, kind) else { return text.into() };
    let (mut plain, mut bytes) = (Vec::new(), inside.iter().copied());
    while let Some(byte) = bytes.next() {
        plain.extend(match byte {
            b'\\' if kind == Kind::Text => bytes.next().map(|escaped| match escaped {
                b'0' => 0,
                b'b' => 8,
                b'n' => b'\n',
                b'r' => b'\r',
                b't' => b'\t',
                b'Z' => 26,
                other => other,
            }),
            _ if byte == *quote && byte != b'[' => bytes.next(),
            _ => Some(byte),
        });
    }
    plain
}
