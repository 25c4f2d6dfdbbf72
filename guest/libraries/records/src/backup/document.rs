//! Walking a backup's JSON, which is too large to hold, and summing its bytes. serde reads each value from a
//! buffer, which is several times as fast as from a file.

use std::fmt::Display;
use std::io::{self, Read};

use seqmark_core::{Code, Error, Result};
use serde::de::DeserializeOwned;

const CHUNK_BYTES: usize = 1 << 16;
/// No store has a record, or a list of tokens, that is near this size.
const VALUE_BYTES_MAX: usize = 128 << 20;

pub(super) fn unreadable(error: io::Error) -> Error {
    Code::Other.error(format!("cannot read the backup: {error}"))
}

pub(super) fn unsound(cause: impl Display) -> Error {
    Code::Invalid.error(format!("this is not a whole file from `seqmark backup`: {cause}"))
}

pub(super) struct Document<'a> {
    file: &'a mut dyn Read,
    buffer: Vec<u8>,
    /// How many bytes of the file came before the buffer.
    passed: u64,
    /// How much of the buffer has been taken, and how much of that has been summed.
    taken: usize,
    summed: usize,
    sum: crc32fast::Hasher,
}

/// An object that is being read.
pub(super) struct Object {
    required: &'static [&'static str],
    missing: Vec<&'static str>,
    is_at_start: bool,
}

impl<'a> Document<'a> {
    pub fn new(file: &'a mut dyn Read) -> Document<'a> {
        Document { file, buffer: Vec::new(), passed: 0, taken: 0, summed: 0, sum: crc32fast::Hasher::new() }
    }

    pub fn start_sum(&mut self) {
        (self.sum, self.summed) = (crc32fast::Hasher::new(), self.taken);
    }

    /// Of all that has been taken since the start of the sum.
    pub fn sum(&mut self) -> u32 {
        self.sum.update(&self.buffer[self.summed..self.taken]);
        self.summed = self.taken;
        self.sum.clone().finalize()
    }

    /// Says whether there was more. It doubles what is left, so that a long value is parsed only a few times.
    fn read_more(&mut self) -> Result<bool> {
        self.sum();
        self.buffer.drain(..self.taken);
        (self.passed, self.taken, self.summed) = (self.passed + self.taken as u64, 0, 0);
        if self.buffer.len() >= VALUE_BYTES_MAX {
            return Err(self.fault(format!("a value has over {} MiB", VALUE_BYTES_MAX >> 20)));
        }
        let wanted = self.buffer.len().max(CHUNK_BYTES) as u64;
        Ok(self.file.take(wanted).read_to_end(&mut self.buffer).map_err(unreadable)? > 0)
    }

    fn fault(&self, cause: impl Display) -> Error {
        unsound(format!("from byte {} on, {cause}", self.passed + self.taken as u64))
    }

    /// The next byte that is not white space.
    fn peek(&mut self) -> Result<Option<u8>> {
        loop {
            match self.buffer.get(self.taken).copied() {
                Some(byte) if byte.is_ascii_whitespace() => self.taken += 1,
                None if self.read_more()? => {}
                next => return Ok(next),
            }
        }
    }

    fn take(&mut self, mark: u8) -> Result<()> {
        match self.peek()? {
            Some(byte) if byte == mark => self.taken += 1,
            Some(_) => return Err(self.fault(format!("expected `{}`", char::from(mark)))),
            None => return Err(unsound("it ends too soon")),
        }
        Ok(())
    }

    /// Takes the comma before an item, or else the closing mark. Says whether an item follows.
    fn goes_on(&mut self, is_at_start: bool, closing: u8) -> Result<bool> {
        if self.peek()? == Some(closing) {
            return self.take(closing).map(|()| false);
        }
        if is_at_start { Ok(true) } else { self.take(b',').map(|()| true) }
    }

    /// One that is inside an object or a list.
    pub fn value<T: DeserializeOwned>(&mut self) -> Result<T> {
        let mut suspected = None;
        loop {
            let rest = &self.buffer[self.taken..];
            let mut values = serde_json::Deserializer::from_slice(rest).into_iter();
            // A number that the buffer's end cuts short may pass for another, or for a fault.
            let fault = match values.next() {
                Some(Ok(value)) if values.byte_offset() < rest.len() => {
                    self.taken += values.byte_offset();
                    return Ok(value);
                }
                Some(Err(error)) if !error.is_eof() => Some(error.to_string()),
                _ => None,
            };
            if (fault.is_some() && fault == suspected) || !self.read_more()? {
                return Err(fault.map_or_else(|| unsound("it ends too soon"), |fault| self.fault(fault)));
            }
            suspected = fault;
        }
    }

    /// Has `each` take each item of a list, and gives their number.
    pub fn items(&mut self, mut each: impl FnMut(&mut Self) -> Result<()>) -> Result<usize> {
        let mut count = self.take(b'[').map(|()| 0)?;
        while self.goes_on(count == 0, b']')? {
            each(self)?;
            count += 1;
        }
        Ok(count)
    }

    /// Begins an object that must have each of these keys once.
    pub fn object(&mut self, required: &'static [&'static str]) -> Result<Object> {
        self.take(b'{').map(|()| Object { required, missing: required.into(), is_at_start: true })
    }

    /// The object's next key, whose value is then to be taken.
    pub fn key(&mut self, object: &mut Object) -> Result<Option<String>> {
        if !self.goes_on(std::mem::take(&mut object.is_at_start), b'}')? {
            return object.missing.first().map_or(Ok(None), |key| Err(unsound(format!("it has no `{key}`"))));
        }
        let key: String = self.value()?;
        if object.required.contains(&&*key) && !object.missing.contains(&&*key) {
            return Err(unsound(format!("it has `{key}` twice")));
        }
        object.missing.retain(|missing| *missing != key);
        self.take(b':').map(|()| Some(key))
    }

    pub fn end(&mut self) -> Result<()> {
        self.peek()?.map_or(Ok(()), |_| Err(self.fault("there is more after its end")))
    }
}

#[cfg(test)]
mod tests {
    use serde::de::IgnoredAny;
    use serde_json::Value;

    use super::*;

    const LIST: &str = r#"[-120,{"a":[-7,1.5e3,"é\u00e9"]},null,4096]"#;

    fn read<T: DeserializeOwned>(text: &str) -> Result<(Vec<T>, u32)> {
        let (mut file, mut items) = (text.as_bytes(), Vec::new());
        let mut document = Document::new(&mut file);
        document.items(|document| document.value().map(|item| items.push(item)))?;
        document.end().map(|()| (items, document.sum()))
    }

    #[test]
    fn values_and_sums_are_the_same_wherever_a_chunk_ends() {
        let items: Vec<Value> = serde_json::from_str(LIST).unwrap();
        for padding in CHUNK_BYTES - LIST.len()..=CHUNK_BYTES {
            let text = " ".repeat(padding) + LIST;
            let sum = crc32fast::hash(text.as_bytes());
            assert_eq!(read(&text), Ok((items.clone(), sum)), "{padding}");
            assert_eq!(read(&text), Ok((vec![IgnoredAny; 4], sum)), "{padding}");
        }
    }

    #[test]
    fn what_is_not_one_whole_list_is_refused() {
        let cut = (0..LIST.len()).filter_map(|length| LIST.get(..length));
        for text in cut.chain(["[1,]", "[,1]", "[1 2]", "[1]]", "[nope,1]"]) {
            assert_eq!(read::<Value>(text).map_err(|error| error.code), Err(Code::Invalid), "{text}");
        }
    }
}
