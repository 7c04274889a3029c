//! Compiles Amazon EventBridge event patterns into one decision automaton.
//!
//! Text parses to a [`Pattern`]. An [`AutomatonBuilder`] takes any number of them and gives an
//! immutable [`Automaton`], which `shiwake-runtime` walks. Most programs need only that crate.
//!
//! ```
//! use shiwake_compiler::{AutomatonBuilder, Dialect, Pattern};
//!
//! let mut builder = AutomatonBuilder::default();
//! for source in ["aws.ec2", "aws.s3", "aws.sqs"] {
//!     builder.add(&Pattern::parse(&format!(r#"{{"source":["{source}"]}}"#), Dialect::Aws)?);
//! }
//! let printed = builder.build().display(|rule| format!("rule {rule}")).to_string();
//! assert!(printed.contains(r#""aws.s3""#));
//!
//! let error = Pattern::parse(r#"{"detail":{"state":"running"}}"#, Dialect::Aws).unwrap_err();
//! assert_eq!(error.path(), "detail.state");
//! assert!(error.to_string().ends_with(r#"write ["running"]"#));
//! # Ok::<(), shiwake_compiler::PatternError>(())
//! ```

#![forbid(unsafe_code)]

mod automaton;
mod build;
mod condition;
mod pattern;

pub use automaton::{
    AlternativeId, Automaton, Check, ConditionId, KeyProbe, LeafProbe, Mesh, Node, NodeId, Path,
    PathId, Probe, Rows, Sieve, hash_key, hash_short_key,
};
pub use build::AutomatonBuilder;
pub use condition::{Condition, Leaf, Literal};
pub use pattern::{Dialect, Pattern, PatternError, PatternParser};

/// Bytes of heap that a value owns.
trait HeapSize {
    fn heap_size(&self) -> usize;
}

impl<T: HeapSize> HeapSize for Box<[T]> {
    fn heap_size(&self) -> usize {
        size_of_val(&**self) + self.iter().map(T::heap_size).sum::<usize>()
    }
}

impl<T: HeapSize> HeapSize for hashbrown::HashTable<T> {
    fn heap_size(&self) -> usize {
        self.allocation_size() + self.iter().map(T::heap_size).sum::<usize>()
    }
}

impl<T: HeapSize, U: Copy> HeapSize for (T, U) {
    fn heap_size(&self) -> usize {
        self.0.heap_size()
    }
}

/// Shows bytes as a quoted string, with control characters escaped.
fn quoted(text: &[u8]) -> impl std::fmt::Display {
    std::fmt::from_fn(move |f| write!(f, "{:?}", String::from_utf8_lossy(text)))
}
