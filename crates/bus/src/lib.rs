//! Running event buses.

#![forbid(unsafe_code)]

mod entry;

pub use entry::{Entry, EntryError, Envelopes};
