//! The desktop app's flows, driven by accessible names against real servers. The harness also
//! fails any frame in which a control has no name.

mod connecting;
mod containing;
mod driver;
mod editing;
mod many;
mod numbers;
mod operating;
mod screenshots;
mod table;
