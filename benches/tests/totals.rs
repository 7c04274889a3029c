//! The engine finds as many matches in each standard workload as an independent matcher did.

use std::path::Path;

use anyhow::Result;
use shiwake_benches::{Generator, STANDARD};

#[test]
#[ignore = "needs python3, and the samples in ../shared/workloads"]
fn both_matchers_find_the_known_totals() -> Result<()> {
    let samples = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/workloads");
    let generator = Generator { seed: 1, samples: Some(samples) };
    for standard in STANDARD {
        let workload = generator.workload(standard.name, 1.0)?;
        let rules = workload.rules.compile()?;
        let validating = workload.events.matches(&mut rules.matcher())?;
        let trusting = workload.events.matches(&mut rules.trusting_matcher())?;
        assert_eq!([validating, trusting], [standard.seed_1_matches; 2], "{}", standard.name);
    }
    Ok(())
}
