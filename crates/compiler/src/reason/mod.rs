//! Questions about conditions, for tools that explain and compare patterns. Matching asks none.

mod examples;
mod inclusion;
mod near_miss;

pub use examples::Example;
pub use inclusion::Part;
