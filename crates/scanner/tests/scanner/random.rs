//! Seeded documents, whole and damaged.

use fastrand::Rng;
use shiwake_reference::generate::{self, Family, Style, mutate_bytes, seeds};

use crate::agreement::Scanners;

fn document(rng: &mut Rng) -> Vec<u8> {
    let families = [Family::Mixed, Family::Arrays, Family::OddKeys, Family::LongArrays];
    let family =
        if rng.u32(..30) == 0 { Family::LargeEvents } else { rng.choice(families).unwrap() };
    let event = generate::event(rng, family);
    Style::random(rng).write(rng, &event).into_bytes()
}

/// Moves a document `by` bytes along, as the last member of a new root.
fn shifted(document: &[u8], by: usize) -> Vec<u8> {
    [b"{\"", "k".repeat(by).as_bytes(), b"\":", document, b"}"].concat()
}

#[test]
fn valid_documents_read_the_same_at_every_alignment() {
    let mut scanners = Scanners::new();
    for seed in seeds(8) {
        let document = document(&mut Rng::with_seed(seed));
        for by in 0..64 {
            assert!(scanners.check(&shifted(&document, by)));
        }
    }
}

#[test]
fn mutated_documents_get_the_same_verdict() {
    let mut scanners = Scanners::new();
    let (mut valid, mut all) = (0, 0);
    for seed in seeds(150) {
        let rng = &mut Rng::with_seed(seed);
        let document = document(rng);
        assert!(scanners.check(&document));
        let across_4096 = 4096_usize.saturating_sub(rng.usize(..document.len()));
        for by in (0..15).map(|_| rng.usize(..64)).chain([across_4096]).collect::<Vec<_>>() {
            valid += usize::from(scanners.check(&shifted(&mutate_bytes(rng, &document), by)));
            all += 1;
        }
    }
    assert!((all / 10..all * 9 / 10).contains(&valid), "{valid} of {all} are valid");
}
