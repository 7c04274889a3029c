//! Tells what rules will do, before or after they are deployed.
//!
//! | To know | Use |
//! |---|---|
//! | why a rule matched an event, or missed it | [`explain()`], [`Explainer`] |
//! | what is likely to be wrong with rules | [`lint()`], [`lint_rules`], [`lint_pattern`] |
//! | what a change gains and loses | [`compare()`], [`diff()`], [`Replay`] |
//! | whether rules meet their test cases | [`Suite`], [`Tester`] |
//! | where events can flow | [`Graph`] |
//!
//! Every result implements `serde::Serialize`. Verdicts come from the engine itself, and what is said
//! of all events is said only with a proof.
//!
//! ```
//! use shiwake_analysis::{Dialect, explain};
//!
//! let pattern = r#"{"detail":{"state":["running"]}}"#;
//! let found = explain(pattern, br#"{"detail":{"state":"RUNNING"}}"#, Dialect::Aws)?;
//! assert!(!found.matched);
//! assert_eq!(found.conditions[0].message.as_deref(), Some("the letter case differs"));
//! # Ok::<(), shiwake_analysis::ExplainError>(())
//! ```

#![forbid(unsafe_code)]

mod cases;
mod compare;
mod diff;
mod difference;
mod draft;
mod engine;
mod explain;
mod graph;
mod home;
mod lint;
mod proof;
mod shape;
mod spelling;
mod witness;

pub use cases::{Case, Failure, Payload, Suite, Tester};
pub use compare::{Comparison, Relation, compare};
pub use diff::{Change, Edit, Replay, Shift, diff};
pub use explain::{
    Cause, ConditionReport, ExplainError, Explainer, Explanation, Report, RuleReport, explain,
};
pub use graph::{Edge, EdgeKind, Graph, Node, NodeKind};
pub use home::Home;
pub use lint::{Check, Envelope, Finding, LintOptions, Severity, lint, lint_pattern, lint_rules};
pub use shiwake_runtime::Dialect;

use serde_json::value::RawValue;

/// JSON text, without the whitespace between its tokens.
fn raw_json(json: &[u8]) -> Box<RawValue> {
    let mut compact = Vec::new();
    shiwake_fanout::transform::compact(json, &mut compact);
    // A trusting matcher lets malformed text through.
    serde_json::from_slice(&compact).unwrap_or_default()
}

/// The JSON string for a text.
fn quoted(text: &str) -> String {
    serde_json::to_string(text).expect("any text has a JSON form")
}
