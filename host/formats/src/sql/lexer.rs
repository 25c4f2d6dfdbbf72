//! Splitting SQL into statements and tokens, so that strings and comments are left alone.

use std::ops::Range;

use memchr::{memchr, memchr2, memmem};

use crate::chunks::BYTE_ORDER_MARK;

/// It comes along when SQL is pasted from a page.
const NO_BREAK_SPACE: &[u8] = "\u{A0}".as_bytes();

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// A keyword, a name or digits.
    Word,
    /// In backticks.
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
    pub backslash_escapes: bool,
}

impl Default for Lexer {
    fn default() -> Lexer {
        Lexer { delimiter: b";".into(), backslash_escapes: true }
    }
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..)
}

impl Lexer {
    /// Puts the tokens of the statement at `at` in `tokens`. The text is under 4 GiB.
    pub fn statement(&self, text: &[u8], mut at: usize, tokens: &mut Vec<Token>) -> End {
        tokens.clear();
        let is_delimiter =
            |rest: &[u8]| rest.first() == self.delimiter.first() && rest.starts_with(&self.delimiter);
        while let Some(rest @ [first, ..]) = text.get(at..) {
            if is_delimiter(rest) {
                return End::Delimited(at + self.delimiter.len());
            }
            let (kind, length) = match rest {
                // The client's own ways of ending a statement.
                [b'\\', b'g' | b'G', ..] => return End::Delimited(at + 2),
                _ if rest.starts_with(NO_BREAK_SPACE) => (None, NO_BREAK_SPACE.len()),
                _ if first.is_ascii_whitespace() => (None, 1),
                [0xEF, ..] if rest.starts_with(BYTE_ORDER_MARK) => (None, BYTE_ORDER_MARK.len()),
                [b'#', ..] | [b'-', b'-'] | [b'-', b'-', ..=b' ', ..] => {
                    (None, memchr2(b'\n', b'\r', rest).unwrap_or(rest.len()))
                }
                [b'/', b'*', inside @ ..] => match memmem::find(inside, b"*/") {
                    Some(length) => (None, length + 4),
                    None => return End::Inside("comment", at),
                },
                [quote @ (b'\'' | b'"' | b'`'), ..] => match self.quoted_length(rest) {
                    Some(length) => (Some(if *quote == b'`' { Kind::Name } else { Kind::Text }), length),
                    None => return End::Inside("quoted text", at),
                },
                _ if is_word_byte(*first) => {
                    let ends_word = |rest: &[u8]| {
                        !is_word_byte(rest[0]) || is_delimiter(rest) || rest.starts_with(NO_BREAK_SPACE)
                    };
                    let end = (1..rest.len()).find(|end| ends_word(&rest[*end..]));
                    (Some(Kind::Word), end.unwrap_or(rest.len()))
                }
                _ => (Some(Kind::Symbol(*first)), 1),
            };
            let place = |place: usize| u32::try_from(place).expect("callers limit the text");
            tokens.extend(kind.map(|kind| Token { kind, start: place(at), end: place(at + length) }));
            at += length;
        }
        End::Open
    }

    fn quoted_length(&self, text: &[u8]) -> Option<usize> {
        let (quote, mut at) = (text[0], 1);
        loop {
            let rest = text.get(at..)?;
            at += if self.backslash_escapes && quote != b'`' {
                memchr2(quote, b'\\', rest)
            } else {
                memchr(quote, rest)
            }?;
            if text[at] == quote && text.get(at + 1) != Some(&quote) {
                return Some(at + 1);
            }
            at += 2;
        }
    }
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
            _ if byte == *quote => bytes.next(),
            _ => Some(byte),
        });
    }
    plain
}
