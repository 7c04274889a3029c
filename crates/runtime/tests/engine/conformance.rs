//! The recorded answers of AWS and of Event Ruler.

use std::collections::BTreeSet;

use shiwake_reference::cases::{self, Case, Outcome};
use shiwake_runtime::{Isa, RuleSet};

use crate::{agreement, outcome};

fn cases_with_valid_patterns() -> Vec<Case> {
    let mut cases = cases::conformance();
    cases.retain(|case| case.expect != Outcome::InvalidPattern);
    cases
}

#[test]
#[ignore = "needs the conformance suite in ../shared"]
fn one_rule_at_a_time() {
    cases::check(&cases::conformance(), outcome::of);
}

#[test]
#[ignore = "needs the conformance suite in ../shared"]
fn all_rules_in_one_set() {
    let cases = cases_with_valid_patterns();
    let patterns: BTreeSet<&str> = cases.iter().map(|case| &*case.pattern).collect();
    assert!(patterns.len() > 2000);
    let rules = RuleSet::compile(patterns.iter().map(|pattern| (pattern, pattern))).unwrap();
    let mut matcher = rules.matcher();
    cases::check(&cases, |pattern, event| match matcher.matches(event.as_bytes()) {
        Ok(hits) if hits.contains(&rules.id(pattern).unwrap()) => Outcome::Match,
        Ok(_) => Outcome::NoMatch,
        Err(_) => Outcome::InvalidEvent,
    });
}

#[test]
#[ignore = "needs the conformance suite in ../shared"]
fn all_rules_agree_with_the_reference_on_the_events_of_other_cases() {
    let cases = cases_with_valid_patterns();
    let patterns: BTreeSet<&str> = cases.iter().map(|case| &*case.pattern).collect();
    let events: Vec<&str> = cases.iter().step_by(16).map(|case| &*case.event).collect();
    assert!(agreement::check(&[Isa::best()], &Vec::from_iter(patterns), &events) > events.len());
}
