//! Holds patterns against one event, condition by condition.

use hashbrown::HashMap;
use shiwake_compiler::{ConditionId, List, Outline, Patterns};
use shiwake_runtime::{Dialect, Limits, RuleSet, Value};

use super::fields::{Fields, Found};
use super::{Cause, ConditionReport, Explanation};
use crate::{quoted, raw_json};

/// How much farther from a match a plain failure is than one with a likely cause.
const FAR: usize = 8;
const MOST_VALUES_SHOWN: usize = 8;
/// The engine is asked about this many conditions in turn, to find one that spoils the others.
const MOST_QUESTIONS: usize = 64;

/// How a condition fares with no others beside it.
#[derive(Clone)]
enum Alone {
    Holds,
    /// It holds if the other conditions pick the right array elements.
    Depends,
    Fails(Cause),
}

pub(super) struct Inquiry<'a> {
    patterns: &'a Patterns,
    limits: Limits,
    event: &'a [u8],
    fields: Fields<'a>,
    /// Rules share most of their conditions.
    known: HashMap<ConditionId, Alone>,
}

impl<'a> Inquiry<'a> {
    pub(super) fn new(patterns: &'a Patterns, limits: Limits, root: Value<'a>) -> Self {
        let fields = Fields::new(root);
        Self { patterns, limits, event: root.raw(), fields, known: HashMap::new() }
    }

    /// The position of the alternative that is nearest to a match, after how far it is.
    pub(super) fn nearest(&mut self, outline: &Outline) -> (f32, usize) {
        let distances = outline.alternatives.iter().map(|lists| self.distance(outline, lists));
        let nearest = distances.zip(0..).min_by(|a, b| a.0.total_cmp(&b.0));
        nearest.expect("a pattern has an alternative")
    }

    /// The share of its conditions that fail, with near misses counting for little.
    fn distance(&mut self, outline: &Outline, lists: &[u32]) -> f32 {
        let costs = lists.iter().map(|&list| match self.alone(&outline.lists[list as usize]) {
            Alone::Fails(cause) if cause.is_near() => 1,
            Alone::Fails(_) => FAR,
            _ => 0,
        });
        costs.sum::<usize>() as f32 / lists.len() as f32
    }

    /// `matched` is the engine's verdict on the whole pattern.
    pub(super) fn explain(&mut self, text: &str, outline: &Outline, matched: bool) -> Explanation {
        let lists = |alternative: usize| -> Vec<&List> {
            outline.alternatives[alternative]
                .iter()
                .map(|&at| &outline.lists[at as usize])
                .collect()
        };
        let alternatives = outline.alternatives.len();
        let holding = (0..alternatives).filter(|_| matched).find(|&alternative| {
            self.distance(outline, &outline.alternatives[alternative]) == 0.0
                && self.causes(text, &lists(alternative)).iter().all(Option::is_none)
        });
        let alternative = holding.unwrap_or_else(|| self.nearest(outline).1);
        let lists = lists(alternative);
        let conditions = self.causes(text, &lists).into_iter().zip(lists);
        let conditions = conditions.map(|(cause, list)| self.report(text, list, cause)).collect();
        Explanation { matched, alternative: alternative + 1, alternatives, conditions }
    }

    fn report(&self, text: &str, list: &List, cause: Option<Cause>) -> ConditionReport {
        let (condition, leaves) = (self.patterns.condition(list.condition), self.leaves(list));
        let (accepted, refused): (Vec<_>, Vec<_>) =
            leaves.iter().partition(|found| condition.accepts(&found.leaf()));
        let shown = accepted.into_iter().chain(refused).take(MOST_VALUES_SHOWN);
        ConditionReport {
            path: self.path(list),
            wanted: raw_json(text[list.span.clone()].as_bytes()),
            values: shown.map(Found::shown).collect(),
            more_values: leaves.len().saturating_sub(MOST_VALUES_SHOWN),
            holds: cause.is_none(),
            message: cause.as_ref().map(Cause::to_string),
            cause,
        }
    }

    /// For each condition of one alternative, why it fails, if it does.
    fn causes(&mut self, text: &str, lists: &[&List]) -> Vec<Option<Cause>> {
        let (mut causes, mut dependent) = (vec![None; lists.len()], Vec::new());
        for (position, &list) in lists.iter().enumerate() {
            match self.alone(list) {
                Alone::Holds => {}
                Alone::Depends => dependent.push((position, list)),
                Alone::Fails(cause) => causes[position] = Some(cause.clone()),
            }
        }
        // An absence is judged in the elements that the others pick, so those go first.
        dependent.sort_by_key(|(_, list)| self.patterns.condition(list.condition).allows_absence);
        let all: Vec<_> = dependent.iter().map(|&(_, list)| list).collect();
        if all.is_empty() || self.hold_together(text, &all) {
            return causes;
        }
        let mut together = Vec::new();
        for (asked, &(position, list)) in (1..=MOST_QUESTIONS).zip(&dependent) {
            together.push(list);
            let is_last_suspect = asked == MOST_QUESTIONS && together.len() == asked;
            if is_last_suspect || !self.hold_together(text, &together) {
                together.pop();
                causes[position] = Some(self.clash(list, &together));
            }
        }
        causes
    }

    fn clash(&self, list: &List, others: &[&List]) -> Cause {
        let condition = self.patterns.condition(list.condition);
        match self.leaves(list).iter().any(|found| condition.accepts(&found.leaf())) {
            true => Cause::DifferentElements {
                others: others.iter().map(|other| self.path(other)).collect(),
            },
            false => Cause::find(condition, &self.patterns.keys(list.path), &self.fields),
        }
    }

    /// The engine's verdict on a pattern of just these lists.
    fn hold_together(&self, text: &str, lists: &[&List]) -> bool {
        let member = |list: &&List| quoted(&self.path(list)) + ":" + &text[list.span.clone()];
        let pattern = format!("{{{}}}", Vec::from_iter(lists.iter().map(member)).join(","));
        let Limits { max_bytes, max_depth } = self.limits;
        let builder = RuleSet::builder().max_event_bytes(max_bytes).max_depth(max_depth);
        let rules = builder.dialect(Dialect::Extended).compile([("part", pattern)]);
        rules.is_ok_and(|rules| rules.matcher().matches_any(self.event) == Ok(true))
    }

    fn alone(&mut self, list: &List) -> &Alone {
        if !self.known.contains_key(&list.condition) {
            let (condition, leaves) = (self.patterns.condition(list.condition), self.leaves(list));
            let accepts = |found: &Found<'_>| condition.accepts(&found.leaf());
            let is_free = |found: &&Found<'_>| !found.is_in_element;
            let may_be_absent = condition.allows_absence && !leaves.iter().any(|one| is_free(&one));
            let alone = if !may_be_absent && !leaves.iter().any(accepts) {
                Alone::Fails(Cause::find(condition, &self.patterns.keys(list.path), &self.fields))
            } else if leaves.iter().any(|found| found.is_in_element) {
                Alone::Depends
            } else {
                Alone::Holds
            };
            self.known.insert(list.condition, alone);
        }
        &self.known[&list.condition]
    }

    fn leaves(&self, list: &List) -> &[Found<'a>] {
        let field = self.fields.find(Fields::ROOT, &self.patterns.keys(list.path));
        field.map_or(&[], |field| &self.fields.get(field).leaves)
    }

    fn path(&self, list: &List) -> String {
        self.patterns.keys(list.path).join(".")
    }
}
