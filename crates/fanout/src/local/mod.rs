//! Targets within this machine.

mod channel;
mod closure;
mod file;

pub use channel::{Received, channel};
pub use closure::from_fn;
pub use file::{FileTarget, append_on_one_line};
