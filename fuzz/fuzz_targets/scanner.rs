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
use shiwake_scanner::Scanner;

fuzz_target!(|text: &[u8]| {
    agreement::Scanners::new().check(text);
});

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    match seed % 4 {
        0 => move_to_boundary(data, size, &mut Rng::with_seed(seed.into())),
        _ => shiwake_fuzz::mutate((data, size, max_size, seed), fresh, restyle),
    }
});

/// Indents the text so that its fault, or any byte if it has none, lies near the end of a group of
/// blocks or of a chunk. Coverage cannot lead there, as the carries take no branch.
fn move_to_boundary(data: &mut [u8], size: usize, rng: &mut Rng) -> usize {
    let old_indent = data[..size].iter().take_while(|&&byte| byte == b' ').count();
    let fault = Scanner::new().scan(&data[old_indent..size]).err().map(|error| error.offset());
    let place = fault.unwrap_or_else(|| rng.usize(..size - old_indent));
    let place = (place + rng.usize(..5)).saturating_sub(2);
    let boundary = if rng.u32(..8) == 0 { 4096 } else { 512 };
    let indent = (place + 1).next_multiple_of(boundary) - place;
    let new_size = size - old_indent + indent;
    if new_size > data.len() {
        return size;
    }
    data.copy_within(old_indent..size, indent);
    data[..indent].fill(b' ');
    new_size
}

fn fresh(rng: &mut Rng, family: Family) -> String {
    let event = generate::event(rng, family);
    Style::random(rng).write(rng, &event)
}

fn restyle(rng: &mut Rng, text: &str) -> Option<String> {
    Some(Style::random(rng).write(rng, &Json::parse_object(text.as_bytes()).ok()?))
}
