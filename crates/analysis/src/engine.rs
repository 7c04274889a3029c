//! Questions for the engine, which has the last word on every event.

use shiwake_runtime::{Dialect, RuleSet};

/// Compiles patterns that have been found valid. Each rule's index is its position.
pub(crate) fn compile<'a>(patterns: impl IntoIterator<Item = &'a str>) -> RuleSet {
    let rules = patterns.into_iter().enumerate().map(|(index, text)| (index.to_string(), text));
    // A valid `aws` pattern means the same in this dialect.
    RuleSet::builder().dialect(Dialect::Extended).compile(rules).expect("the patterns are valid")
}

/// Which of two rules match an event, unless the engine refuses it.
pub(crate) fn verdicts(pair: &RuleSet, event: &str) -> Option<[bool; 2]> {
    let mut matcher = pair.matcher();
    let hits = matcher.matches(event.as_bytes()).ok()?;
    Some([0, 1].map(|rule| hits.iter().any(|hit| hit.index() == rule)))
}
