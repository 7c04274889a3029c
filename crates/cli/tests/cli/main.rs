//! Runs the real binary, each time in a fresh directory.

mod analysis;
#[cfg(feature = "aws")]
mod aws;
mod compression;
mod entries;
mod events;
mod files;
mod https;
mod output;
mod pipes;
mod route;
mod rules;
mod sandbox;
mod schedule;
#[cfg(unix)]
mod terminal;
