//! Rules that send the same events to the same target.
//!
//! Trying all pairs would take quadratic time. A rule that covers another must match that one's
//! example event, so the engine finds the few candidates, and only those are put to the proof.

use hashbrown::HashMap;
use hashbrown::hash_map::Entry;
use rayon::prelude::*;
use shiwake_compiler::Patterns;
use shiwake_config::Target;
use shiwake_runtime::RuleSet;

use super::{Check, Finding, Severity, Subject};
use crate::proof::Prover;
use crate::{engine, witness};

/// Among this few rules, trying all pairs is faster than compiling them.
const FEW_RULES: usize = 16;
/// Each round of the search compiles this many times the rules of the one before.
const GROWTH: usize = 32;
/// A sample gets its round if this many examples have a hit each in it, on average.
const TRIALS: usize = 64;
/// Examples are matched in blocks that can have this many hits.
const BLOCK_HITS: usize = 16 << 20;
/// What setting up a proof counts as.
const STEPS_PER_PROOF: usize = 8;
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
            search.report_covered();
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
        let targets = || subject.rule.targets.iter().filter(|target| !target.is_unresolved());
        for target in targets().map(Some).chain(targets().next().is_none().then_some(None)) {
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

/// Judged by a few of the events, and rounded down.
fn hits_per_event(rules: &RuleSet, events: &[&str]) -> usize {
    let trials = Vec::from_iter(events.iter().step_by(events.len().div_ceil(TRIALS).max(1)));
    rules.match_batch(&trials).iter().flatten().map(|hits| hits.len()).sum::<usize>() / TRIALS
}

struct Search<'s, 'a> {
    patterns: &'a Patterns,
    prover: &'s mut Prover<'a>,
    /// In their order.
    rules: Vec<&'s Subject<'a>>,
    target: Option<&'a Target>,
    found: Vec<Finding>,
}

impl Search<'_, '_> {
    fn drop_copies(&mut self) {
        let mut firsts = HashMap::<_, &Subject<'_>>::with_capacity(self.rules.len());
        for subject in std::mem::take(&mut self.rules) {
            match firsts.entry(&subject.shape) {
                Entry::Occupied(first) => self.report(Check::Duplicate, subject, first.get()),
                Entry::Vacant(entry) => self.rules.push(*entry.insert(subject)),
            }
        }
    }

    /// Where rules nest, as thresholds do, most match most examples. So samples of growing size go
    /// first, and leave few such rules to the last round.
    fn report_covered(&mut self) {
        let all = 0..self.rules.len();
        let mut is_reported = vec![false; all.len()];
        if all.len() <= FEW_RULES {
            return all
                .clone()
                .for_each(|inner| self.try_covers(all.clone(), inner, &mut is_reported));
        }
        let example = |one: &&Subject<'_>| witness::example(self.patterns, &one.shape);
        let examples: Vec<_> = self.rules.par_iter().map(example).collect();
        for power in (0..=(all.len() / GROWTH).max(1).ilog(GROWTH)).rev() {
            let stride = GROWTH.pow(power);
            let open = || all.clone().filter(|&at| !is_reported[at]);
            let sample: Vec<_> = open().step_by(stride).collect();
            let rules = engine::compile(sample.iter().map(|&at| &*self.rules[at].rule.pattern));
            let (inners, events): (Vec<_>, Vec<_>) =
                open().filter_map(|at| Some((at, examples[at].as_deref()?))).unzip();
            if stride > 1 && hits_per_event(&rules, &events) == 0 {
                continue;
            }
            let block = (BLOCK_HITS / sample.len().max(1)).max(1);
            let hits = events.chunks(block).flat_map(|events| rules.match_batch(events));
            for (inner, hits) in inners.into_iter().zip(hits.map(Result::unwrap_or_default)) {
                if !self.prover.spend(hits.len()) {
                    return;
                }
                self.try_covers(
                    hits.iter().map(|hit| sample[hit.index()]),
                    inner,
                    &mut is_reported,
                );
            }
        }
    }

    /// A reported rule is no candidate: what it covers, its own cover does too.
    fn try_covers(
        &mut self,
        candidates: impl Iterator<Item = usize>,
        inner: usize,
        is_reported: &mut [bool],
    ) {
        let mut others = candidates.filter(|&at| at != inner && !is_reported[at]);
        is_reported[inner] = others.any(|outer| self.try_cover(outer, inner));
    }

    /// Of two rules that cover each other, the later is reported.
    fn try_cover(&mut self, outer: usize, inner: usize) -> bool {
        let (cover, subject) = (self.rules[outer], self.rules[inner]);
        if !self.prover.spend(STEPS_PER_PROOF) || !self.prover.covers(&cover.shape, &subject.shape)
        {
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
