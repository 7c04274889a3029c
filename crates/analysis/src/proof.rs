//! Proofs that one pattern matches every event that another does.
//!
//! An event that matches an alternative meets each condition in one *way*: by a leaf that one part of
//! its list accepts, or by absence. If for every choice of ways some alternative of the other pattern
//! allows them all, the same leaves make that one match.

use std::ptr;

use hashbrown::HashSet;
use shiwake_compiler::{Condition, Part, Patterns};

use crate::shape::{Alternative, Shape, top};

/// Finds proofs until its steps are spent.
pub(crate) struct Prover<'a> {
    patterns: &'a Patterns,
    steps: usize,
}

impl<'a> Prover<'a> {
    pub(crate) fn new(patterns: &'a Patterns, steps: usize) -> Self {
        Self { patterns, steps }
    }

    /// Takes some steps, and tells whether there were enough.
    pub(crate) fn spend(&mut self, steps: usize) -> bool {
        self.steps = self.steps.saturating_sub(steps);
        !self.is_spent()
    }

    pub(crate) fn is_spent(&self) -> bool {
        self.steps == 0
    }

    /// Whether it is proved that `outer` matches every event that `inner` does.
    pub(crate) fn covers(&mut self, outer: &Shape<'_>, inner: &Shape<'_>) -> bool {
        inner.0.iter().all(|inner| self.covers_alternative(outer, inner)) || takes_all(outer)
    }

    fn covers_alternative(&mut self, outer: &Shape<'_>, inner: &Alternative<'_>) -> bool {
        let candidates: Vec<_> = outer.0.iter().filter(|outer| self.fits(outer, inner)).collect();
        // Each entry: a condition's position, and the candidates that allow the ways before it.
        let mut pending = vec![(0, candidates)];
        while let Some((position, candidates)) = pending.pop() {
            if candidates.is_empty() {
                return false;
            }
            let Some(&condition) = inner.0.get(position) else { continue };
            let Some(groups) = self.sort_by_way(condition, &candidates) else { return false };
            pending.extend(groups.into_iter().map(|allows| {
                let kept = candidates.iter().zip(allows).filter(|&(_, allows)| allows);
                (position + 1, kept.map(|(&candidate, _)| candidate).collect())
            }));
        }
        true
    }

    /// For each way to meet a condition, which candidates allow it. `None` if the proof fails here.
    fn sort_by_way(
        &mut self,
        condition: &Condition,
        candidates: &[&Alternative<'_>],
    ) -> Option<HashSet<Vec<bool>>> {
        let rivals = candidates.iter().map(|outer| outer.on(condition.path));
        let rivals: Vec<_> =
            rivals.map(|rival| rival.filter(|&it| !ptr::eq(it, condition))).collect();
        let weight: usize = rivals.iter().flatten().map(|rival| rival.weight()).sum();
        if weight == 0 {
            return self.spend(rivals.len()).then(|| [vec![true; rivals.len()]].into());
        }
        self.spend(weight * condition.weight()).then_some(())?;
        let ways = condition.parts().map(Some).chain(condition.allows_absence.then_some(None));
        ways.map(|way: Option<Part<'_>>| {
            let allows =
                |rival: &Condition| way.map_or(rival.allows_absence, |p| rival.includes(p));
            let group: Vec<_> = rivals.iter().map(|rival| rival.is_none_or(allows)).collect();
            (self.spend(weight + rivals.len()) && group.contains(&true)).then_some(group)
        })
        .collect()
    }

    /// Whether `outer` asks only about paths that `inner` settles.
    fn fits(&mut self, outer: &Alternative<'_>, inner: &Alternative<'_>) -> bool {
        self.spend(outer.0.len())
            && outer.0.iter().all(|&condition| match inner.on(condition.path) {
                Some(own) if own.allows_absence && !always_holds(condition) => {
                    self.spend(inner.0.len()) && !self.hides(condition, outer, inner)
                }
                Some(_) => true,
                None => always_holds(condition),
            })
    }

    /// Whether a condition that only `inner` has may pick an element of an array, and so rule out
    /// another element in which the `absent` path has a leaf. `outer` would see that leaf.
    fn hides(&self, absent: &Condition, outer: &Alternative<'_>, inner: &Alternative<'_>) -> bool {
        let first_key = top(self.patterns, absent.path);
        inner.0.iter().any(|extra| {
            outer.on(extra.path).is_none()
                && extra.parts().next().is_some()
                && top(self.patterns, extra.path) == first_key
        })
    }
}

fn always_holds(condition: &Condition) -> bool {
    condition.allows_absence && condition.accepts_all()
}

/// Whether one branch wants any leaf on a path, and another wants none there.
fn takes_all(shape: &Shape<'_>) -> bool {
    let lone = || shape.0.iter().filter(|all| all.0.len() == 1).map(|all| all.0[0]);
    if shape.0.len() < 2 {
        return false;
    }
    let present = lone().filter(|present| present.accepts_all());
    let present: HashSet<_> = present.map(|present| present.path).collect();
    lone().any(|absent| absent.allows_absence && present.contains(&absent.path))
}
