//! The scanner accepts what the reference parser accepts, and reads the same tree.

#![no_main]

#[path = "../../crates/scanner/tests/scanner/agreement.rs"]
mod agreement;

use fastrand::Rng;
use libfuzzer_sys::{fuzz_mutator, fuzz_target};
use shiwake_reference::{
    Json,
    generate::{self, Family, Style},
};

fuzz_target!(|text: &[u8]| {
    agreement::Scanners::new().check(text);
});

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    shiwake_fuzz::mutate((data, size, max_size, seed), fresh, restyle)
});

fn fresh(rng: &mut Rng, family: Family) -> String {
    let event = generate::event(rng, family);
    Style::random(rng).write(rng, &event)
}

fn restyle(rng: &mut Rng, text: &str) -> Option<String> {
    Some(Style::random(rng).write(rng, &Json::parse_object(text.as_bytes()).ok()?))
}
