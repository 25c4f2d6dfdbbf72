//! Other tools' files, as Seqmark reads and writes them. An error names the line and the cause.

pub mod csv;
pub mod kettle;
pub mod mycat;

use seqmark_core::{Code, Error, Result};

/// A file's text: UTF-8, or whatever its byte order mark says.
fn text(bytes: &[u8]) -> Result<std::borrow::Cow<'_, str>> {
    let (text, encoding, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    if is_malformed {
        let line = text.split('\u{FFFD}').next().unwrap_or_default().matches('\n').count() + 1;
        return Err(at_line(line, format!("this is not {}; save the file as UTF-8", encoding.name())));
    }
    Ok(text)
}

fn at_line(line: impl std::fmt::Display, cause: impl std::fmt::Display) -> Error {
    Code::Invalid.error(format!("line {line}: {cause}"))
}
