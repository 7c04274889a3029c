//! Walks an automaton over an event.
//!
//! On the way down each condition is tested alone, which can only accept too much. Where an
//! alternative's paths cross arrays, `same_element` has the last word.

mod anchors;
mod probes;
mod same_element;
mod search;
mod sieve;

use fearless_simd::dispatch;
use shiwake_compiler::{Automaton, Condition, ConditionId, Node, NodeId, PathId, Probe};

use crate::RuleId;
use crate::event::{FieldId, Reader};
use crate::rules::Places;
use anchors::Anchors;
use search::Search;

/// Which matches the caller needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Goal {
    All,
    First,
    Any,
}

/// The field of a path, valid only in the walk whose epoch it has.
#[derive(Clone, Copy, Debug, Default)]
struct Slot {
    epoch: u32,
    field: FieldId,
}

/// What walks reuse.
#[derive(Debug, Default)]
pub(crate) struct Memory {
    /// The rules that matched, in any order and with repeats.
    pub(crate) hits: Vec<RuleId>,
    slots: Vec<Slot>,
    epoch: u32,
    /// Paths that wait for their parents to be read.
    trail: Vec<PathId>,
    anchors: Anchors,
    /// The nodes that single leaves have selected, for each probe on the way.
    selected: Vec<NodeId>,
    folded: Vec<u8>,
    small_search: Search<1>,
    large_search: Search<8>,
}

pub(crate) struct Walk<'w, 'r, 'e> {
    automaton: &'w Automaton,
    places: &'w Places,
    reader: &'w mut Reader<'r, 'e>,
    memory: &'w mut Memory,
    goal: Goal,
    /// Rules from this number on cannot change the answer.
    bound: u32,
}

impl<'w, 'r, 'e> Walk<'w, 'r, 'e> {
    /// Adds the matches of one layer to `memory.hits`.
    #[inline(always)]
    pub(crate) fn run(
        (automaton, places): (&'w Automaton, &'w Places),
        reader: &'w mut Reader<'r, 'e>,
        memory: &'w mut Memory,
        goal: Goal,
    ) {
        if memory.slots.len() < automaton.path_count() || memory.epoch == u32::MAX {
            memory.slots = vec![Slot::default(); automaton.path_count().max(memory.slots.len())];
            memory.epoch = 0;
        }
        memory.epoch += 1;
        memory.slots[PathId::ROOT.index()] = Slot { epoch: memory.epoch, field: FieldId::ROOT };
        Self { automaton, places, reader, memory, goal, bound: u32::MAX }.enter(automaton.root());
    }

    fn enter(&mut self, id: NodeId) {
        let node = self.automaton.node(id);
        if self.bound == 0 || !node.guards().all(|guard| self.may_hold(guard)) {
            return;
        }
        self.check(node);
        for probe in node.probes {
            match probe {
                _ if self.bound == 0 => return,
                Probe::Leaves(probe) => self.probe_leaves(probe),
                Probe::Keys(probe) => self.probe_keys(probe),
                Probe::Sieve(sieve) => self.sift(sieve),
            }
        }
    }

    #[inline(always)]
    fn check(&mut self, node: Node<'_>) {
        for check in node.checks() {
            if check.rule >= self.bound {
                break;
            }
            if check.remaining().all(|condition| self.may_hold(condition))
                && let Some(id) = self.places.id(check.rule)
                && (self.reader.scope_count() == 1 || self.holds_together(check.alternative))
            {
                self.memory.hits.push(id);
                self.bound = match self.goal {
                    Goal::All => self.bound,
                    Goal::First => check.rule,
                    Goal::Any => 0,
                };
            }
        }
    }

    /// Whether a condition holds, given that the other conditions pick the right elements.
    #[inline(always)]
    fn may_hold(&mut self, id: ConditionId) -> bool {
        let condition = self.automaton.condition(id);
        let id = self.field(condition.path);
        if let Some(leaf) = self.reader.lone_leaf(id) {
            return condition.accepts(leaf);
        }
        let field = self.reader.field(id);
        condition.allows_absence && !field.has_free_leaf
            || !field.leaves.is_empty() && self.first_accepted(condition, id).is_some()
    }

    /// A leaf of a field that a condition accepts, among those that the anchors allow.
    #[inline(never)]
    fn first_accepted(&mut self, condition: &Condition, field: FieldId) -> Option<u32> {
        let anchors = &self.memory.anchors;
        dispatch!(self.reader.level, simd => {
            let mut candidates = anchors.candidates(self.reader, field);
            while let Some(leaf) = candidates.next(anchors, self.reader) {
                if condition.accepts(&self.reader.leaf(simd, leaf)) {
                    return Some(leaf);
                }
            }
            None
        })
    }

    #[inline(always)]
    fn field(&mut self, path: PathId) -> FieldId {
        self.known_field(path).unwrap_or_else(|| self.read_field(path))
    }

    #[inline(always)]
    fn known_field(&self, path: PathId) -> Option<FieldId> {
        let slot = self.memory.slots[path.index()];
        (slot.epoch == self.memory.epoch).then_some(slot.field)
    }

    #[inline(never)]
    fn read_field(&mut self, mut id: PathId) -> FieldId {
        dispatch!(self.reader.level, simd => loop {
            let path = self.automaton.path(id);
            let Some(parent) = self.known_field(path.parent) else {
                self.memory.trail.push(std::mem::replace(&mut id, path.parent));
                continue;
            };
            let field = self.reader.child(simd, parent, path);
            self.memory.slots[id.index()] = Slot { epoch: self.memory.epoch, field };
            let Some(child) = self.memory.trail.pop() else { return field };
            id = child;
        })
    }
}
