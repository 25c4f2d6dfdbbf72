//! What must hold of Seqmark's own parsers, whatever they are given. `seeds` has a folder of inputs
//! for each target: examples to start from, and all that has ever broken it.

mod databases;
mod definitions;
mod drawn;
mod numbers;
#[path = "../../../host/server/src/mysql/parameters.rs"]
#[expect(dead_code, reason = "the server uses the rest")]
mod parameters;
mod rows;
mod sql;

/// Panics if an input is mishandled. Refusing it is always allowed.
pub type Check = fn(&[u8]);

/// Each target's name and check.
pub const TARGETS: [(&str, Check); 15] = [
    ("rows", rows::check),
    ("script", sql::script),
    ("query", sql::query),
    ("forwarded", sql::forwarded),
    ("parameters", databases::parameters),
    ("values", databases::values),
    ("url", databases::url),
    ("backup", databases::backup),
    ("formats", numbers::formats),
    ("layout", numbers::layout),
    ("csv", definitions::csv),
    ("toml", definitions::toml),
    ("mycat", definitions::mycat),
    ("kettle", definitions::kettle),
    ("words", definitions::words),
];
