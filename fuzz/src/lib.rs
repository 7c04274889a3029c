//! What the targets' mutators share.
//!
//! Random bytes are almost never JSON, let alone a pattern. So each target mixes libFuzzer's
//! mutations with the generators of `shiwake-reference`, and needs no corpus to start from.

use fastrand::Rng;
use shiwake_reference::generate::{Family, Scenario, mutate_bytes, mutate_pattern};

/// Mutates `data[..size]` in place and returns its new size, as `fuzz_mutator!` asks.
/// `fresh` draws a new input of some family. `reshape` changes one and keeps its structure.
pub fn mutate(
    (data, size, max_size, seed): (&mut [u8], usize, usize, u32),
    fresh: fn(&mut Rng, Family) -> String,
    reshape: fn(&mut Rng, &str) -> Option<String>,
) -> usize {
    let rng = &mut Rng::with_seed(seed.into());
    let family =
        rng.choice([Family::all(), Family::extended()].concat()).expect("there are families");
    let input = &data[..size];
    let mutant = match rng.u32(..8) {
        0 => Some(fresh(rng, family).into_bytes()),
        1 | 2 => Some(mutate_bytes(rng, input)),
        3 | 4 => {
            str::from_utf8(input).ok().and_then(|text| reshape(rng, text)).map(String::into_bytes)
        }
        _ => None,
    };
    match mutant.filter(|mutant| mutant.len() <= max_size) {
        Some(mutant) => {
            data[..mutant.len()].copy_from_slice(&mutant);
            mutant.len()
        }
        None => libfuzzer_sys::fuzzer_mutate(data, size, max_size),
    }
}

/// The same, for an input whose lines are patterns and events.
pub fn mutate_lines(input: (&mut [u8], usize, usize, u32)) -> usize {
    mutate(input, fresh_lines, reshape_a_line)
}

fn fresh_lines(rng: &mut Rng, family: Family) -> String {
    // Indexes take over from sieves at 129 rules. Events cost less than rules, so there are many.
    let rules = rng.choice([1, 2, 4, 8, 16, 40, 160]).expect("there are sizes");
    let Scenario { patterns, events } = Scenario::generate(family, rng.u64(..), rules, 20);
    let lines = patterns.iter().chain(&events).map(|text| text.replace('\n', " ") + "\n");
    lines.collect()
}

fn reshape_a_line(rng: &mut Rng, input: &str) -> Option<String> {
    let mut lines: Vec<String> = input.lines().map(str::to_owned).collect();
    let line = rng.choice(&mut lines)?;
    *line = mutate_pattern(rng, line)?;
    Some(lines.join("\n"))
}
