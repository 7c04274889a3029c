//! Questions for the engine, which has the last word on every event.

use shiwake_runtime::{Dialect, RuleSet};

/// Compiles patterns that have been found valid. Each rule's index is its position.
pub(crate) fn compile<'a>(patterns: impl IntoIterator<Item = &'a str>) -> RuleSet {
    let rules = patterns.into_iter().enumerate().map(|(index, text)| (index.to_string(), text));
    // A valid `aws` pattern means the same in this dialect.
    RuleSet::builder().dialect(Dialect::Extended).compile(rules).expect("the patterns are valid")
}
