//! Workloads and timing, shared by the `report` program, the criterion benchmarks and their tests.

mod catalog;
mod events;
mod generator;
mod race;
mod workload;

pub use catalog::{Baseline, STANDARD, Standard, Target};
pub use events::Events;
pub use generator::{Generator, target_folder};
pub use race::{Contestant, Pass, race, race_all};
pub use workload::{Rules, Workload};
