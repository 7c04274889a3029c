//! A stream finds the same events and faults wherever its reads end.
//!
//! The first byte chooses the settings, and the rest is the input.

#![no_main]

#[path = "../../crates/runtime/tests/stream/outcome.rs"]
mod outcome;

use std::num::NonZeroUsize;

use libfuzzer_sys::fuzz_target;
use shiwake_runtime::stream::{Format, Stream};

fuzz_target!(|input: &[u8]| {
    let Some((&settings, input)) = input.split_first() else { return };
    let settings = usize::from(settings);
    let format = [Format::Auto, Format::Lines, Format::Json][settings % 3];
    let each = [None, None, Some("Records"), Some("a.b")][settings / 3 % 4];
    let mut stream = Stream::new(&outcome::rules([usize::MAX, 40][settings / 12 % 2]));
    outcome::results(stream.format(format).each(each).threads(NonZeroUsize::MIN), input);
});
