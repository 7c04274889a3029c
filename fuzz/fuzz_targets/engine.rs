//! The engine gives the reference matcher's answers.
//!
//! The input is lines. Those that are valid patterns make the rule set, and the others are events.

#![no_main]

#[path = "../../crates/runtime/tests/engine/agreement.rs"]
mod agreement;

use fastrand::Rng;
use libfuzzer_sys::{fuzz_mutator, fuzz_target};
use shiwake_reference::{
    Json, Pattern,
    generate::{Family, Scenario, mutate_pattern},
};
use shiwake_runtime::Isa;

fuzz_target!(|input: &[u8]| {
    let (mut patterns, mut events) = (Vec::new(), Vec::new());
    for line in input.split(|&byte| byte == b'\n') {
        let specified = Json::parse_object(line).is_ok_and(|json| !json.has_unspecified_number());
        match str::from_utf8(line) {
            Ok(text) if specified && Pattern::parse(text).is_ok() => patterns.push(text),
            _ => events.push(line),
        }
    }
    agreement::check(&[Isa::best()], &patterns, &events);
});

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    shiwake_fuzz::mutate((data, size, max_size, seed), fresh, reshape_a_line)
});

fn fresh(rng: &mut Rng, family: Family) -> String {
    let rules = 1 << rng.u32(..7);
    let Scenario { patterns, events } = Scenario::generate(family, rng.u64(..), rules, 3);
    let lines = patterns.iter().chain(&events).map(|text| text.replace('\n', " ") + "\n");
    lines.collect()
}

fn reshape_a_line(rng: &mut Rng, input: &str) -> Option<String> {
    let mut lines: Vec<String> = input.lines().map(str::to_owned).collect();
    let line = rng.choice(&mut lines)?;
    *line = mutate_pattern(rng, line)?;
    Some(lines.join("\n"))
}
