//! The tools, tested through their public API. `SHIWAKE_SOAK=100` runs a hundred times the seeds.

mod claims;
mod diff;
mod explain;
mod lint;
