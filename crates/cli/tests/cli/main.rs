//! Runs the real binary, each time in a fresh directory.

mod events;
mod output;
mod pipes;
mod rules;
mod sandbox;
#[cfg(unix)]
mod terminal;
