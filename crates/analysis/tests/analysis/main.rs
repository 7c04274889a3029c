//! The tools, tested through their public API. `SHIWAKE_SOAK=100` runs a hundred times the seeds.

mod explain;
mod lint;
