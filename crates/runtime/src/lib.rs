//! Matches JSON events against Amazon EventBridge rules.
//!
//! Compile the rules once into a [`RuleSet`], which threads share. Each thread keeps a [`Matcher`].
//!
//! ```
//! use shiwake_runtime::RuleSet;
//!
//! let rules = RuleSet::compile([
//!     ("running", r#"{"detail":{"state":["running"]}}"#),
//!     ("s3", r#"{"source":["aws.s3"]}"#),
//! ])?;
//! let mut matcher = rules.matcher();
//! let hits = matcher.matches(br#"{"source":"aws.ec2","detail":{"state":"running"}}"#)?;
//! assert_eq!(rules.name(hits[0]), "running");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | set limits, or give each rule a value | [`RuleSet::builder`] |
//! | read a field of the event too | [`Matcher::evaluate`] |
//! | ask less | [`Matcher::matches_any`], [`Matcher::first_match`] |
//! | skip validation | [`RuleSet::trusting_matcher`] |
//! | use all cores | [`RuleSet::match_batch`] |
//! | match a file or a pipe | [`stream`] |
//! | change rules while matching | [`LiveRuleSet`] |

#![forbid(unsafe_code)]

/// Compiles a method's body for a vector level. Only what is inlined into it gains.
macro_rules! vectorized {
    ($simd:expr, $body:expr) => {
        $simd.vectorize(
            #[inline(always)]
            move || $body,
        )
    };
}

mod event;
mod live;
mod matcher;
mod rules;
pub mod stream;
mod walk;

pub use live::{Change, LiveMatcher, LiveRuleSet};
pub use matcher::{Evaluation, Matcher, Matches};
pub use rules::{Builder, CompileError, RuleError, RuleErrorKind, RuleId, RuleSet};
pub use shiwake_compiler::{Dialect, PatternError};
pub use shiwake_scanner::{EventError, EventErrorKind, Isa, Kind, Limits, Scanner, Value};
