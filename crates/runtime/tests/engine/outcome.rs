//! Runs cases on the engine.

use shiwake_reference::cases::Outcome;
use shiwake_runtime::{Dialect, RuleSet};

/// [`in_dialect`] `aws`.
pub(crate) fn of(pattern: &str, event: &str) -> Outcome {
    in_dialect(Dialect::Aws, pattern, event)
}

/// What the engine makes of one pattern, compiled alone, and one event.
pub(crate) fn in_dialect(dialect: Dialect, pattern: &str, event: &str) -> Outcome {
    let Ok(rules) = RuleSet::builder().dialect(dialect).compile([("rule", pattern)]) else {
        return Outcome::InvalidPattern;
    };
    match rules.matcher().matches(event.as_bytes()) {
        Ok([]) => Outcome::NoMatch,
        Ok(_) => Outcome::Match,
        Err(_) => Outcome::InvalidEvent,
    }
}
