//! The engine, tested through its public API. `SHIWAKE_SOAK=100` runs a hundred times the seeds.

mod agreement;
mod conformance;
mod errors;
mod extended;
mod extremes;
mod limits;
mod listings;
mod live;
mod outcome;
mod random;
mod verdict;

/// The texts of some items, with commas between them.
fn joined<T>(items: impl IntoIterator<Item = T>, text: impl FnMut(T) -> String) -> String {
    Vec::from_iter(items.into_iter().map(text)).join(",")
}
