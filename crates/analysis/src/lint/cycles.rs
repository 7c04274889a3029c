//! Pipes whose output can come back to their own source. Nothing at run time stops such a loop.
//!
//! A pipe makes new events, so this follows addresses and not patterns. It only leaves out the rules
//! that refuse the `source` or `detail-type` that a pipe gives its events.

use std::collections::VecDeque;

use hashbrown::{HashMap, HashSet};
use shiwake_compiler::{Condition, Leaf, Patterns};
use shiwake_config::Pipe;

use super::{Check, Finding, Severity, Subject};
use crate::Home;

const STEPS: usize = 2_000_000;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Place<'a> {
    Bus(&'a str),
    Address(&'a str),
}

#[derive(Clone, Copy)]
enum Carrier<'a> {
    /// By its position.
    Pipe(usize),
    Rule(&'a Subject<'a>),
}

/// A place, and the position of the last pipe on the way there.
type Stop<'a> = (Place<'a>, usize);

struct Network<'a> {
    patterns: &'a Patterns,
    pipes: &'a [&'a Pipe],
    ways: HashMap<Place<'a>, Vec<(Carrier<'a>, Place<'a>)>>,
    steps: usize,
}

/// The pipes and subjects are the enabled ones. Each loop is reported at its first pipe.
pub(super) fn check(
    patterns: &Patterns,
    subjects: &[&Subject<'_>],
    pipes: &[&Pipe],
    home: &Home,
) -> Vec<Finding> {
    let place = |address| home.bus(address).map_or(Place::Address(address), Place::Bus);
    let mut ways = HashMap::<_, Vec<_>>::new();
    for (position, pipe) in pipes.iter().enumerate() {
        let way = (Carrier::Pipe(position), place(&pipe.target.to));
        ways.entry(Place::Address(&pipe.from)).or_default().push(way);
    }
    for &subject in subjects {
        for to in subject.rule.targets.iter().map(|target| place(&target.to)) {
            if matches!(to, Place::Bus(_)) || ways.contains_key(&to) {
                let way = (Carrier::Rule(subject), to);
                ways.entry(Place::Bus(subject.rule.bus())).or_default().push(way);
            }
        }
    }
    let mut network = Network { patterns, pipes, ways, steps: STEPS };
    let loops = pipes.iter().enumerate().filter_map(|(position, pipe)| {
        let through = network.way_back((place(&pipe.target.to), position))?;
        let through = String::from_iter(through.iter().map(|name| format!(", through {name}")));
        let message = format!(
            "its output can return to its source{through}; only a filter or a pattern can end that"
        );
        Some(Finding::new(Severity::Warning, Check::Loop, message).of_pipe(pipe))
    });
    let mut findings: Vec<_> = loops.collect();
    if network.steps == 0 {
        let message = "there are too many pipes to follow them all";
        findings.push(Finding::new(Severity::Note, Check::Incomplete, message));
    }
    findings
}

impl<'a> Network<'a> {
    /// The rules and pipes on a shortest way from a pipe's target to its source.
    fn way_back(&mut self, start @ (_, first): Stop<'a>) -> Option<Vec<String>> {
        let (mut seen, mut pending) = (HashSet::<_>::from([start]), VecDeque::from([start]));
        let mut reached_by = HashMap::new();
        while let Some(stop @ (place, last)) = pending.pop_front() {
            if place == Place::Address(&self.pipes[first].from) {
                let way =
                    std::iter::successors(reached_by.get(&stop), |(_, from)| reached_by.get(from));
                let mut names: Vec<_> = way.map(|&(carrier, _)| self.name(carrier)).collect();
                names.reverse();
                return Some(names);
            }
            for &(carrier, to) in self.ways.get(&place).into_iter().flatten() {
                self.steps = self.steps.checked_sub(1)?;
                let next = match carrier {
                    Carrier::Pipe(pipe) if pipe > first => (to, pipe),
                    Carrier::Rule(rule) if self.may_take(rule, self.pipes[last]) => (to, last),
                    _ => continue,
                };
                if seen.insert(next) {
                    reached_by.insert(next, (carrier, stop));
                    pending.push_back(next);
                }
            }
        }
        None
    }

    fn may_take(&self, subject: &Subject<'_>, pipe: &Pipe) -> bool {
        let event = pipe.target.event.clone().unwrap_or_default();
        let source = event.source.unwrap_or_else(|| format!("Pipe {}", pipe.name));
        let may_hold = |condition: &&Condition| {
            let value = match self.patterns.keys(condition.path)[..] {
                ["source"] => Some(&source),
                ["detail-type"] => event.detail_type.as_ref(),
                _ => None,
            };
            let fixed = value.filter(|value| !value.starts_with('$'));
            fixed.is_none_or(|value| condition.accepts(&Leaf::string(value.as_bytes())))
        };
        subject.shape.0.iter().any(|alternative| alternative.0.iter().all(may_hold))
    }

    fn name(&self, carrier: Carrier<'_>) -> String {
        match carrier {
            Carrier::Pipe(pipe) => format!("pipe {:?}", self.pipes[pipe].name),
            Carrier::Rule(subject) => format!("rule {:?}", subject.rule.name),
        }
    }
}
