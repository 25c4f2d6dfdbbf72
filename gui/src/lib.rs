//! The screens of `seqmark-admin`. This is not an API: it is a library so that tests can drive it.
//!
//! Views draw state and return commands. The app runs those, and everything that can wait (the
//! network, the keyring, a child process) runs on another thread.
#![doc(hidden)]

mod app;
mod command;
mod connecting;
mod design;
mod dialogs;
mod export;
mod icon;
mod import;
mod input;
mod launcher;
mod link;
mod program;
mod recovery;
mod secrets;
mod sending;
mod settings;
mod snippets;
mod surroundings;
mod tasks;
mod views;
mod workspace;
mod write;

pub use app::App;
pub use icon::icon;
pub use surroundings::Surroundings;
