//! Rules that send the same events to the same target.
//!
//! Trying all pairs would take quadratic time. A rule that covers another must match that one's
//! example event, so the engine finds the few candidates, and only those are put to the proof.

use hashbrown::HashMap;
use hashbrown::hash_map::Entry;
use shiwake_compiler::Patterns;
use shiwake_config::Target;

use super::{Check, Finding, Severity, Subject};
use crate::proof::Prover;
use crate::{engine, witness};

/// Among this few rules, trying all pairs is faster than compiling them.
const FEW_RULES: usize = 16;
/// Each round of the search compiles this many times the rules of the one before.
const GROWTH: usize = 32;
const STEPS: usize = 10_000_000;
const STEPS_PER_RULE: usize = 400;

/// The subjects are the enabled rules of one bus.
pub(super) fn check(patterns: &Patterns, subjects: &[&Subject<'_>]) -> Vec<Finding> {
    let mut prover = Prover::new(patterns, STEPS + STEPS_PER_RULE * subjects.len());
    let mut findings = Vec::new();
    for (target, members) in by_target(subjects) {
        let rules = members.into_iter().map(|member| subjects[member]).collect();
        let mut search = Search { patterns, prover: &mut prover, rules, target, found: Vec::new() };
        search.drop_copies();
        if target.is_some() {
            search.drop_covered();
        }
        findings.append(&mut search.found);
    }
    if prover.is_spent() {
        let bus = subjects[0].rule.bus();
        let message = format!("too many rules of bus {bus:?} overlap to compare them all");
        findings.push(Finding::new(Severity::Note, Check::Incomplete, message));
    }
    findings
}

/// The positions of the rules that share each target, or have none. Each group comes once.
fn by_target<'a>(subjects: &[&Subject<'a>]) -> Vec<(Option<&'a Target>, Vec<usize>)> {
    let mut groups = HashMap::<_, (_, Vec<_>)>::new();
    for (position, subject) in subjects.iter().enumerate() {
        let targets = &subject.rule.targets;
        for target in targets.iter().map(Some).chain(targets.is_empty().then_some(None)) {
            let delivery = target.map(|to| (&to.to, &to.options().input, &to.options().http));
            let (_, members) = groups.entry(delivery).or_insert((target, Vec::new()));
            if members.last() != Some(&position) {
                members.push(position);
            }
        }
    }
    let mut groups: Vec<_> = groups.into_values().filter(|(_, all)| all.len() > 1).collect();
    groups.sort_by_key(|(target, members)| (members.clone(), target.map(|target| &target.id)));
    groups.dedup_by(|a, b| a.1 == b.1);
    groups
}

struct Search<'s, 'a> {
    patterns: &'a Patterns,
    prover: &'s mut Prover<'a>,
    /// Those not reported yet, in their order. What a reported rule covers, its cover does too.
    rules: Vec<&'s Subject<'a>>,
    target: Option<&'a Target>,
    found: Vec<Finding>,
}

impl Search<'_, '_> {
    fn drop_copies(&mut self) {
        let mut firsts = HashMap::<_, &Subject<'_>>::with_capacity(self.rules.len());
        for subject in std::mem::take(&mut self.rules) {
            match firsts.entry(subject.shape.fingerprint()) {
                Entry::Occupied(first) => self.report(Check::Duplicate, subject, first.get()),
                Entry::Vacant(entry) => self.rules.push(*entry.insert(subject)),
            }
        }
    }

    /// Where rules nest, as thresholds do, most match most examples. So samples of growing size go
    /// first, and leave few such rules to the last round.
    fn drop_covered(&mut self) {
        let mut examples = Vec::new();
        if self.rules.len() > FEW_RULES {
            let example = |one: &&Subject<'_>| witness::example(self.patterns, &one.shape);
            examples.extend(self.rules.iter().map(example));
        }
        let mut is_reported = vec![false; self.rules.len()];
        let mut stride = GROWTH.pow((self.rules.len() / GROWTH).max(1).ilog(GROWTH));
        while stride > 0 && !self.prover.is_spent() {
            let open: Vec<_> = (0..self.rules.len()).filter(|&at| !is_reported[at]).collect();
            let sample: Vec<_> = open.iter().copied().step_by(stride).collect();
            let texts = sample.iter().map(|&at| &*self.rules[at].rule.pattern);
            let mut matcher = (!examples.is_empty()).then(|| engine::compile(texts).matcher());
            for inner in open {
                let candidates = match (&mut matcher, examples.get(inner)) {
                    (Some(matcher), Some(Some(example))) => {
                        let hits = matcher.matches(example.as_bytes()).unwrap_or_default();
                        hits.iter().map(|hit| sample[hit.index()]).collect()
                    }
                    (Some(_), _) => continue,
                    (None, _) => sample.clone(),
                };
                if !self.prover.spend(candidates.len()) {
                    return;
                }
                let mut others =
                    candidates.into_iter().filter(|&at| at != inner && !is_reported[at]);
                is_reported[inner] = others.any(|outer| self.try_cover(outer, inner));
            }
            stride /= GROWTH;
        }
    }

    /// Of two rules that cover each other, the later is reported.
    fn try_cover(&mut self, outer: usize, inner: usize) -> bool {
        let (cover, subject) = (self.rules[outer], self.rules[inner]);
        if !self.prover.covers(&cover.shape, &subject.shape) {
            return false;
        }
        match self.prover.covers(&subject.shape, &cover.shape) {
            true if outer > inner => return false,
            true => self.report(Check::Duplicate, subject, cover),
            false => self.report(Check::Covered, subject, cover),
        }
        true
    }

    fn report(&mut self, check: Check, subject: &Subject<'_>, other: &Subject<'_>) {
        let what = if check == Check::Duplicate { "the same events" } else { "all its events" };
        let mut message = format!("rule {:?} matches {what}", other.rule.name);
        let mut severity = Severity::Note;
        if let Some(target) = self.target {
            let label = shiwake_fanout::remote::label(&target.to);
            message += &format!(" and has the same target, so {label} gets them twice");
            severity = Severity::Warning;
        }
        self.found.push(Finding::new(severity, check, message).of(subject.rule).beside(other.rule));
    }
}
