//! Events that one bus forwards and the next would forward again. That second hop is refused.

use std::collections::BTreeMap;

use shiwake_compiler::Patterns;

use super::{Check, Finding, Severity, Subject};
use crate::{Home, engine, raw_json, witness};

/// Pairs of alternatives to try in all.
const MOST_PAIRS: usize = 200_000;

/// The subjects are the enabled rules of all buses.
pub(super) fn check(patterns: &Patterns, subjects: &[&Subject<'_>], home: &Home) -> Vec<Finding> {
    let mut forwards = BTreeMap::<_, Vec<_>>::new();
    for &subject in subjects {
        for target in &subject.rule.targets {
            if let Some(next) = home.bus(&target.to) {
                forwards.entry(subject.rule.bus()).or_default().push((subject, next));
            }
        }
    }
    let (mut findings, mut pairs) = (Vec::new(), 0..MOST_PAIRS);
    for &(first, middle) in forwards.values().flatten() {
        let own = [(first, middle)];
        let is_to_own_bus = middle == first.rule.bus();
        let seconds =
            forwards.get(middle).map_or(&[][..], |all| if is_to_own_bus { &own } else { all });
        let found = seconds.iter().take(pairs.len()).find_map(|&(second, last)| {
            Some((second, last, shared_event(patterns, first, second, &mut pairs)?))
        });
        let Some((second, last, example)) = found else { continue };
        let (check, route) = match last == first.rule.bus() {
            _ if is_to_own_bus => (Check::Loop, "its own bus, and matches them there again".into()),
            true => (
                Check::Loop,
                format!("bus {middle:?}, where rule {:?} sends them back", second.rule.name),
            ),
            false => (
                Check::SecondHop,
                format!("bus {middle:?}, where rule {:?} sends them to {last:?}", second.rule.name),
            ),
        };
        let message = format!("it sends events to {route}; that second hop becomes a dead letter");
        let finding = Finding::new(Severity::Error, check, message).of(first.rule);
        findings.push(Finding {
            example: Some(raw_json(example.as_bytes())),
            ..finding.beside(second.rule)
        });
    }
    if pairs.is_empty() {
        let message = "too many rules forward events to follow them all";
        findings.push(Finding::new(Severity::Note, Check::Incomplete, message));
    }
    findings
}

/// An event that the engine matches to both. Each try takes one of `pairs`.
fn shared_event(
    patterns: &Patterns,
    a: &Subject<'_>,
    b: &Subject<'_>,
    pairs: &mut impl Iterator,
) -> Option<String> {
    let all = a.shape.0.iter().flat_map(|a| b.shape.0.iter().map(move |b| (a, b)));
    let event =
        all.zip(pairs).find_map(|((a, b), _)| witness::draft_of_both(patterns, a, b))?.finish();
    let mut matcher = engine::compile([&*a.rule.pattern, &b.rule.pattern]).matcher();
    (matcher.matches(event.as_bytes()).ok()?.len() == 2).then_some(event)
}
