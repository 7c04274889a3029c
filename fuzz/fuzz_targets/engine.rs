//! The engine gives the reference matcher's answers.
//!
//! The input is lines. Those that are valid patterns make the rule set, and the others are events.
//! The dialect is `extended` if a pattern needs it.

#![no_main]

#[expect(dead_code, reason = "the seeded tests use the rest")]
#[path = "../../crates/runtime/tests/engine/agreement.rs"]
mod agreement;

use libfuzzer_sys::{fuzz_mutator, fuzz_target};
use shiwake_reference::Json;
use shiwake_runtime::{Dialect, Isa};

fuzz_target!(|input: &[u8]| {
    let (mut patterns, mut events) = (Vec::new(), Vec::new());
    let mut dialect = Dialect::Aws;
    for line in input.split(|&byte| byte == b'\n') {
        let specified = Json::parse_object(line).is_ok_and(|json| !json.has_unspecified_number());
        match str::from_utf8(line) {
            Ok(text) if specified && Dialect::Aws.check(text).is_ok() => patterns.push(text),
            Ok(text) if specified && Dialect::Extended.check(text).is_ok() => {
                dialect = Dialect::Extended;
                patterns.push(text);
            }
            _ => events.push(line),
        }
    }
    agreement::check_in(dialect, &[Isa::best()], &patterns, &events);
});

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    shiwake_fuzz::mutate_lines((data, size, max_size, seed))
});
