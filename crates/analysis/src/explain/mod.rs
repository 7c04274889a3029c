//! Why rules match an event or miss it.

mod cause;
mod fields;
mod inquiry;

use serde::Serialize;
use serde_json::value::RawValue;
use shiwake_compiler::{Outline, Patterns};
use shiwake_runtime::{Dialect, Evaluation, EventError, PatternError, RuleId, RuleSet};

use crate::engine;
pub use cause::Cause;
use inquiry::Inquiry;

/// Why one pattern matches one event, or misses it.
#[derive(Clone, Debug, Serialize)]
pub struct Explanation {
    /// The engine's verdict.
    pub matched: bool,
    /// The choice of `$or` branches that is shown, from 1: one that matches, or else the nearest.
    pub alternative: usize,
    /// How many such choices there are.
    pub alternatives: usize,
    /// That alternative's conditions, in the order of the pattern.
    pub conditions: Vec<ConditionReport>,
}

/// How one condition fared.
#[derive(Clone, Debug, Serialize)]
pub struct ConditionReport {
    /// Its keys, joined by dots.
    pub path: String,
    /// Its list, as the pattern has it.
    pub wanted: Box<RawValue>,
    /// The event's first few values on the path, accepted ones first. Long ones are cut.
    pub values: Vec<Box<RawValue>>,
    /// How many values are left out.
    pub more_values: usize,
    /// Whether it holds.
    pub holds: bool,
    /// If not, the likely cause.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<Cause>,
    /// The cause in words.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

/// What many rules make of one event.
#[derive(Clone, Debug, Serialize)]
pub struct Report {
    /// The misses, nearest first; then all matches, in the order of the rules.
    pub rules: Vec<RuleReport>,
    /// How many farther misses are left out.
    pub omitted: usize,
}

/// One rule of a [`Report`].
#[derive(Clone, Debug, Serialize)]
pub struct RuleReport {
    /// Its name.
    pub rule: String,
    /// How it fared.
    #[serde(flatten)]
    pub explanation: Explanation,
}

/// Why there is nothing to explain.
#[derive(Debug, thiserror::Error)]
pub enum ExplainError {
    /// The pattern is invalid.
    #[error("invalid pattern: {0}")]
    Pattern(#[from] PatternError),
    /// The event is invalid.
    #[error("invalid event: {0}")]
    Event(#[from] EventError),
}

/// Tells why one pattern matches one event, or misses it.
///
/// # Errors
/// If either is invalid.
pub fn explain(pattern: &str, event: &[u8], dialect: Dialect) -> Result<Explanation, ExplainError> {
    let mut patterns = Patterns::new(dialect);
    let outline = patterns.push_outlined(pattern)?;
    let rules = engine::compile([pattern]);
    let mut matcher = rules.matcher();
    let found = matcher.evaluate(event)?;
    let mut inquiry = Inquiry::new(&patterns, rules.limits(), found.root());
    Ok(inquiry.explain(pattern, &outline, !found.rules().is_empty()))
}

/// Explains the verdicts of a rule set, event after event.
///
/// ```
/// use shiwake_analysis::Explainer;
/// use shiwake_runtime::RuleSet;
///
/// let rules = RuleSet::compile([("far", r#"{"n":[7]}"#), ("near", r#"{"n":["5"]}"#)])?;
/// let report = Explainer::new(&rules).explain(&rules.matcher().evaluate(br#"{"n":5}"#)?, 1);
/// assert_eq!((&*report.rules[0].rule, report.omitted), ("near", 1));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Explainer<T = ()> {
    rules: RuleSet<T>,
    patterns: Patterns,
    outlines: Vec<(RuleId, Outline)>,
}

impl<T> Explainer<T> {
    /// Reads the rules' patterns once more, which takes about as long as compiling them.
    pub fn new(rules: &RuleSet<T>) -> Self {
        let mut patterns = Patterns::new(Dialect::Extended);
        let mut outline = |id| patterns.push_outlined(rules.pattern(id)).expect("it has compiled");
        let outlines = rules.ids().map(|id| (id, outline(id))).collect();
        Self { rules: rules.clone(), patterns, outlines }
    }

    /// Explains each match, and the `most_misses` nearest misses. `found` must come from a matcher of
    /// the same rules.
    pub fn explain(&self, found: &Evaluation<'_, T>, most_misses: usize) -> Report {
        let mut inquiry = Inquiry::new(&self.patterns, self.rules.limits(), found.root());
        let is_hit = |id: &RuleId| found.rules().binary_search(id).is_ok();
        let (matches, misses): (Vec<_>, Vec<_>) =
            self.outlines.iter().partition(|(id, _)| is_hit(id));
        let mut misses: Vec<_> =
            misses.into_iter().map(|rule| (inquiry.nearest(&rule.1).0, rule)).collect();
        misses.sort_by(|a, b| a.0.total_cmp(&b.0));
        let omitted = misses.len().saturating_sub(most_misses);
        let shown = misses.into_iter().map(|(_, rule)| rule).take(most_misses).chain(matches);
        let rules = shown.map(|(id, outline)| RuleReport {
            rule: self.rules.name(*id).into(),
            explanation: inquiry.explain(self.rules.pattern(*id), outline, is_hit(id)),
        });
        Report { rules: rules.collect(), omitted }
    }
}
