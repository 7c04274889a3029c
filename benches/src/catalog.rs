//! The workloads that `make.py` writes, and what is expected on each.

/// What a speed is compared with.
#[derive(Clone, Copy, Debug)]
pub enum Baseline {
    /// Matching by the `quamina` crate.
    Quamina,
    /// Parsing into `serde_json::Value`, for the workloads on which `quamina` fails or crawls.
    Value,
}

/// The least speeds that shiwake aims for, as multiples of a baseline's.
#[derive(Clone, Copy, Debug)]
pub struct Target {
    /// What the speeds are multiples of.
    pub baseline: Baseline,
    /// The speed of the validating matcher.
    pub validating: f64,
    /// The speed of the trusting matcher, where it has a target of its own.
    pub trusting: Option<f64>,
}

/// A workload of `make.py`.
#[derive(Clone, Copy, Debug)]
pub struct Standard {
    /// Its name, which is also its folder's.
    pub name: &'static str,
    /// Matches over all events with seed 1 at scale 1. Event Ruler counted them, except for
    /// `tenants`, which it cannot build in time: there each rule was evaluated directly.
    pub seed_1_matches: usize,
    /// A field of every event that could serve as a partition key.
    pub key_field: &'static str,
    /// The speed to reach.
    pub target: Target,
}

/// Every workload of `make.py`.
#[rustfmt::skip]
pub const STANDARD: [Standard; 8] = {
    use Baseline::{Quamina, Value};
    [
        Standard::new("aws",           171_854, "account",           Quamina, 15.0, None),
        Standard::new("github",         17_632, "account",           Quamina, 30.0, None),
        Standard::new("envelope_only",  15_417, "account",           Quamina,  0.9, Some(2.0)),
        Standard::new("lots",           10_669, "properties.BLKLOT", Quamina,  4.0, None),
        Standard::new("arrays",         43_037, "detail.order",      Value,    4.0, None),
        Standard::new("wildcards",      49_203, "detail.object.key", Value,    1.5, None),
        Standard::new("ranges",         51_993, "detail.src",        Value,    0.8, None),
        Standard::new("tenants",       104_802, "detail.tenant",     Value,    1.5, None),
    ]
};

impl Standard {
    const fn new(
        name: &'static str,
        seed_1_matches: usize,
        key_field: &'static str,
        baseline: Baseline,
        validating: f64,
        trusting: Option<f64>,
    ) -> Self {
        let target = Target { baseline, validating, trusting };
        Self { name, seed_1_matches, key_field, target }
    }

    /// The standard workload called `name`, if there is one.
    pub fn named(name: &str) -> Option<Self> {
        STANDARD.into_iter().find(|standard| standard.name == name)
    }
}
