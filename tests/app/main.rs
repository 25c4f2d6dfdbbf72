//! The desktop app's flows, driven by accessible names against real servers. The harness also
//! fails any frame in which a control has no name.

mod asking;
mod auditing;
mod connecting;
mod containing;
mod driver;
mod editing;
mod failures;
mod finding;
mod many;
mod numbers;
mod operating;
mod recovering;
mod screenshots;
mod snippets;
mod table;
