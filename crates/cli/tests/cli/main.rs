//! Runs the real binary, each time in a fresh directory.

mod compression;
mod entries;
mod events;
mod files;
mod output;
mod pipes;
mod route;
mod rules;
mod sandbox;
#[cfg(unix)]
mod terminal;
