//! The engine, tested through its public API. `SHIWAKE_SOAK=100` runs a hundred times the seeds.

mod agreement;
mod conformance;
mod outcome;
mod random;
mod verdict;
