//! Other tools files.
