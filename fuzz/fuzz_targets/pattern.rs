//! The engine and the reference call the same patterns valid.

#![no_main]

#[path = "../../crates/runtime/tests/engine/verdict.rs"]
mod verdict;

use fastrand::Rng;
use libfuzzer_sys::{fuzz_mutator, fuzz_target};
use shiwake_reference::generate::{Family, Scenario, mutate_pattern};

fuzz_target!(|text: &[u8]| {
    verdict::check(&String::from_utf8_lossy(text));
});

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    shiwake_fuzz::mutate((data, size, max_size, seed), fresh, mutate_pattern)
});

fn fresh(rng: &mut Rng, family: Family) -> String {
    Scenario::generate(family, rng.u64(..), 1, 1).patterns.remove(0)
}
