//! Reading through a statement's tokens.

use std::ops::Range;

use seqmark_core::{Code, Name, Result, parse_number, refuse};

use super::lexer::{Kind, Token, unquoted};

const MYCAT_PREFIX: &str = "MYCATSEQ_";

#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    pub text: &'a [u8],
    pub tokens: &'a [Token],
}

fn deeper(depth: usize, token: &Token) -> usize {
    match token.kind {
        Kind::Symbol(b'(') => depth + 1,
        Kind::Symbol(b')') => depth.saturating_sub(1),
        _ => depth,
    }
}

impl<'a> Cursor<'a> {
    pub fn is_empty(self) -> bool {
        self.tokens.is_empty()
    }

    pub fn next(&mut self) -> Option<&'a Token> {
        self.tokens.split_off_first()
    }

    /// Where the tokens from here up to `later` are in the text.
    pub fn span_to(self, later: Cursor) -> Range<usize> {
        let tokens = self.up_to(later).tokens;
        tokens.first().zip(tokens.last()).map_or(0..0, |(first, last)| first.span().start..last.span().end)
    }

    pub fn span(self) -> Range<usize> {
        self.span_to(Cursor { tokens: &[], ..self })
    }

    pub fn is_word(self, token: &Token, word: &str) -> bool {
        token.kind == Kind::Word && self.text[token.span()].eq_ignore_ascii_case(word.as_bytes())
    }

    pub fn contains(self, word: &str) -> bool {
        self.tokens.iter().any(|token| self.is_word(token, word))
    }

    /// Passes these keywords, if they all come next.
    pub fn words(&mut self, words: &[&str]) -> bool {
        let Some((head, rest)) = self.tokens.split_at_checked(words.len()) else { return false };
        let found = head.iter().zip(words).all(|(token, word)| self.is_word(token, word));
        if found {
            self.tokens = rest;
        }
        found
    }

    /// Passes one of these keywords, if it comes next.
    pub fn any(&mut self, words: &[&str]) -> bool {
        words.iter().any(|word| self.words(&[word]))
    }

    pub fn symbol(&mut self, symbol: u8) -> bool {
        self.tokens.first().is_some_and(|token| token.kind == Kind::Symbol(symbol)) && self.next().is_some()
    }

    /// The same tokens, without those from `later` on.
    pub fn up_to(self, later: Cursor) -> Cursor<'a> {
        Cursor { tokens: &self.tokens[..self.tokens.len() - later.tokens.len()], ..self }
    }

    /// A word, a name or a string.
    pub fn text(&mut self) -> Option<Vec<u8>> {
        let token = self.tokens.first().filter(|token| !matches!(token.kind, Kind::Symbol(_)))?;
        self.next();
        Some(unquoted(token.kind, &self.text[token.span()]))
    }

    /// Names with dots between them.
    pub fn path(&mut self) -> Option<Vec<Vec<u8>>> {
        let mut parts = vec![self.text()?];
        while self.symbol(b'.') {
            parts.push(self.text()?);
        }
        Some(parts)
    }

    /// A sequence's name as it is.
    pub fn name(&mut self) -> Result<Name> {
        let path = self.path().ok_or_else(|| Code::Invalid.error("a sequence's name is missing"))?;
        Name::parse(
            str::from_utf8(&path.join(&b'.'))
                .map_err(|_| Code::Invalid.error("a sequence's name is not UTF-8"))?,
        )
    }

    /// A sequence's name, with or without Mycat's prefix.
    pub fn sequence(&mut self) -> Result<Name> {
        let (start, name) = (*self, self.name()?);
        if let [last, b'-', next, ..] = self.text[start.span_to(*self).end - 1..]
            && !b"`'\"".contains(&last)
            && (next.is_ascii_alphanumeric() || !next.is_ascii())
        {
            refuse!(
                Invalid,
                "the hyphen after {name} could be part of its name or a minus; put the name in backticks"
            );
        }
        match name.as_str().split_at_checked(MYCAT_PREFIX.len()) {
            Some((prefix, rest)) if prefix.eq_ignore_ascii_case(MYCAT_PREFIX) => Name::parse(rest),
            _ => Ok(name),
        }
    }

    /// A whole number, which may be in quotes.
    pub fn number(&mut self) -> Result<i64> {
        let sign = if self.symbol(b'-') { "-" } else { "" };
        parse_number(&format!("{sign}{}", String::from_utf8_lossy(&self.text().unwrap_or_default())))
    }

    /// Passes all up to a token of this kind that is not in parentheses, or to the end.
    fn until(&mut self, end: u8) -> Cursor<'a> {
        let mut depth = 0_usize;
        let is_end = |token: &Token| {
            let found = depth == 0 && token.kind == Kind::Symbol(end);
            depth = deeper(depth, token);
            found
        };
        let (tokens, rest) =
            self.tokens.split_at(self.tokens.iter().position(is_end).unwrap_or(self.tokens.len()));
        self.tokens = rest;
        Cursor { tokens, ..*self }
    }

    /// Passes a pair of parentheses, if one comes next. Returns the place just inside, and what is there.
    pub fn parentheses(&mut self) -> Option<(usize, Cursor<'a>)> {
        let (mut rest, inside_at) = (*self, self.tokens.first()?.span().end);
        let inside = rest.symbol(b'(').then(|| rest.until(b')')).filter(|_| rest.symbol(b')'))?;
        *self = rest;
        Some((inside_at, inside))
    }

    /// Each place from here on, with how deep in parentheses it is.
    pub fn places(mut self) -> impl Iterator<Item = (Cursor<'a>, usize)> {
        let mut depth = 0_usize;
        std::iter::from_fn(move || {
            let place = (self, depth);
            depth = deeper(depth, self.next()?);
            Some(place)
        })
    }

    /// All up to the first of these keywords that is not in parentheses, nor a column being set.
    pub fn before(self, words: &[&str]) -> Cursor<'a> {
        let end = self
            .places()
            .position(|(mut place, depth)| depth == 0 && place.any(words) && !place.symbol(b'='));
        Cursor { tokens: &self.tokens[..end.unwrap_or(self.tokens.len())], ..self }
    }

    /// What follows these keywords, where they first come outside parentheses.
    pub fn after(self, words: &[&str]) -> Option<Cursor<'a>> {
        self.places().find_map(|(mut place, depth)| (depth == 0 && place.words(words)).then_some(place))
    }

    /// What lies between the commas.
    pub fn items(self) -> impl Iterator<Item = Cursor<'a>> {
        self.split(b',')
    }

    pub fn split(mut self, separator: u8) -> impl Iterator<Item = Cursor<'a>> {
        let mut is_more = !self.is_empty();
        std::iter::from_fn(move || {
            let item = is_more.then(|| self.until(separator))?;
            is_more = self.symbol(separator);
            Some(item)
        })
    }
}
