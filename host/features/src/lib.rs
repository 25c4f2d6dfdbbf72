//! This crate has no code. Cargo builds a crate again for each set of features, and then all that depends on
//! it. The command and the app both depend on this one, whose manifest gives them the same sets.
