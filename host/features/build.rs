//! Without a build script, Cargo would ignore the features of `build-dependencies`.

fn main() {}
