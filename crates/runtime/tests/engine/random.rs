//! Seeded rule sets and events, whole and damaged, against the reference.

use fastrand::Rng;
use rayon::prelude::*;
use shiwake_reference::generate::{Family, Scenario, mutate_bytes, mutate_pattern, seeds};
use shiwake_runtime::Isa;

use crate::{agreement, verdict};

/// Runs `test` on `count` seeds of every family, and adds up what it returns.
fn sum_over_families(count: u64, test: impl Fn(Family, u64) -> usize + Sync) -> usize {
    let with_seeds = |family| seeds(count).map(move |seed| (family, seed));
    let runs: Vec<_> = Family::all().into_iter().flat_map(with_seeds).collect();
    runs.into_par_iter().map(|(family, seed)| test(family, seed)).sum()
}

/// The instruction sets in turn.
fn isa_for(seed: u64) -> [Isa; 1] {
    let isas = Isa::available();
    [isas[seed as usize % isas.len()]]
}

#[test]
fn small_rule_sets_agree() {
    let matches = sum_over_families(24, |family, seed| {
        let size = [1, 2, 3, 5, 9, 17][seed as usize / 4 % 6];
        let Scenario { patterns, events } = Scenario::generate(family, seed, size, 3);
        agreement::check(&isa_for(seed), &patterns, &events)
    });
    assert!(matches > 1000, "{matches}");
}

#[test]
fn middling_rule_sets_agree_on_every_instruction_set() {
    let matches = sum_over_families(1, |family, seed| {
        let Scenario { patterns, events } = Scenario::generate(family, seed, 80, 8);
        agreement::check(&Isa::available(), &patterns, &events)
    });
    assert!(matches > 1000, "{matches}");
}

#[test]
fn large_rule_sets_agree() {
    let matches = sum_over_families(1, |family, seed| {
        let Scenario { patterns, events } = Scenario::generate(family, seed, 600, 16);
        agreement::check(&[Isa::best()], &patterns, &events)
    });
    assert!(matches > 10_000, "{matches}");
}

/// The validating matcher must refuse the invalid ones. The trusting one only has to return.
#[test]
fn damaged_events_get_the_same_verdict_and_panic_no_matcher() {
    let matches = sum_over_families(4, |family, seed| {
        let rng = &mut Rng::with_seed(seed);
        let Scenario { patterns, events } = Scenario::generate(family, seed, 24, 3);
        let damaged = events.iter().cycle().map(|event| mutate_bytes(rng, event.as_bytes()));
        let count = if family == Family::LargeEvents { 6 } else { 45 };
        agreement::check(&isa_for(seed), &patterns, &Vec::from_iter(damaged.take(count)))
    });
    assert!(matches > 1000, "{matches}");
}

#[test]
fn damaged_patterns_get_the_same_verdict() {
    let valid = sum_over_families(1, |family, seed| {
        let rng = &mut Rng::with_seed(seed);
        let mut damaged = Vec::new();
        for pattern in Scenario::generate(family, seed, 50, 1).patterns {
            damaged.extend([(); 3].map(|()| mutate_pattern(rng, &pattern).unwrap()));
            damaged.push(String::from_utf8_lossy(&mutate_bytes(rng, pattern.as_bytes())).into());
        }
        damaged.iter().filter(|pattern| verdict::check(pattern)).count()
    });
    let all = 200 * Family::all().len() * seeds(1).count();
    assert!((all / 10..all * 9 / 10).contains(&valid), "{valid} of {all} are valid");
}
