//! Compiles Amazon EventBridge event patterns into one decision automaton.
//!
//! Texts parse into [`Patterns`], which become an immutable [`Automaton`] that `shiwake-runtime`
//! walks. Most programs need only that crate.
//!
//! ```
//! use shiwake_compiler::{Automaton, Dialect, Patterns};
//!
//! let mut patterns = Patterns::new(Dialect::Aws);
//! for source in ["aws.ec2", "aws.s3", "aws.sqs"] {
//!     patterns.push(&format!(r#"{{"source":["{source}"]}}"#))?;
//! }
//! let printed = Automaton::from(patterns).display(|rule| format!("rule {rule}")).to_string();
//! assert!(printed.contains(r#""aws.s3""#));
//!
//! let error = Dialect::Aws.check(r#"{"detail":{"state":"running"}}"#).unwrap_err();
//! assert_eq!(error.path(), "detail.state");
//! assert!(error.to_string().ends_with(r#"write ["running"]"#));
//! # Ok::<(), shiwake_compiler::PatternError>(())
//! ```

#![forbid(unsafe_code)]

mod automaton;
mod build;
mod condition;
mod pattern;
mod printable;
mod reason;

pub use automaton::{
    AlternativeId, Automaton, Check, ConditionId, KeyProbe, LeafProbe, Mesh, Node, NodeId, Path,
    PathId, Probe, Rows, Sieve, hash_key, hash_short_key,
};
pub use condition::{Condition, Leaf, Literal};
pub use pattern::{Dialect, List, Outline, PatternError, Patterns};
pub use printable::printable;
pub use reason::{Example, Part};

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
