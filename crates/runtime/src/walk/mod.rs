//! Walks an automaton over an event.
//!
//! On the way down each condition is tested alone, which can only accept too much. Where an
//! alternative's paths cross arrays, `same_element` has the last word.

mod anchors;
mod same_element;
mod search;

use shiwake_compiler::{
    Automaton, Check, Condition, ConditionId, KeyProbe, LeafProbe, NodeId, PathId, Probe,
};

use crate::RuleId;
use crate::event::{FieldId, Reader};
use crate::rules::Places;
use anchors::{Anchors, Pick};
use search::Search;

/// A probe follows what it has selected once it has this much, which bounds its memory.
const MOST_PICKS: usize = 1 << 16;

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
    /// The nodes that one leaf selects.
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
        for check in node.checks() {
            if check.rule >= self.bound {
                break;
            }
            if check.remaining().all(|condition| self.may_hold(condition)) {
                self.accept(check);
            }
        }
        for probe in node.probes {
            match probe {
                _ if self.bound == 0 => return,
                Probe::Leaves(probe) => self.probe_leaves(probe),
                Probe::Keys(probe) => self.probe_keys(probe),
            }
        }
    }

    #[inline(always)]
    fn accept(&mut self, check: Check<'_>) {
        let Some(id) = self.places.id(check.rule) else { return };
        if self.reader.scope_count() > 1 && !self.holds_together(check.alternative) {
            return;
        }
        self.memory.hits.push(id);
        match self.goal {
            Goal::All => {}
            Goal::First => self.bound = check.rule,
            Goal::Any => self.bound = 0,
        }
    }

    /// Whether a condition holds, given that the other conditions pick the right elements.
    #[inline(always)]
    fn may_hold(&mut self, id: ConditionId) -> bool {
        let condition = self.automaton.condition(id);
        let id = self.field(condition.path);
        let field = self.reader.field(id);
        if condition.allows_absence && !field.has_free_leaf {
            return true;
        }
        match self.reader.only_leaf(field) {
            Some(leaf) => condition.accepts(leaf),
            None => !field.leaves.is_empty() && self.first_accepted(condition, id).is_some(),
        }
    }

    /// A leaf of a field that a condition accepts, among those that the anchors allow.
    #[inline(never)]
    fn first_accepted(&mut self, condition: &Condition, field: FieldId) -> Option<u32> {
        let anchors = &self.memory.anchors;
        let mut candidates = anchors.candidates(self.reader, field);
        while let Some(leaf) = candidates.next(anchors, self.reader) {
            if condition.accepts(&self.reader.leaf(leaf)) {
                return Some(leaf);
            }
        }
        None
    }

    #[inline(always)]
    fn probe_leaves(&mut self, probe: &LeafProbe) {
        let id = self.field(probe.path);
        if let Some(absent) = probe.absent
            && !self.reader.field(id).has_free_leaf
        {
            self.enter(absent);
        }
        let field = self.reader.field(id);
        match self.reader.only_leaf(field) {
            Some(leaf) if !probe.has_inexact() => {
                if let Some(node) = probe.select_exact(leaf) {
                    self.enter(node);
                }
            }
            _ if field.leaves.is_empty() => {}
            _ => self.probe_each_leaf(probe, id),
        }
    }

    #[inline(never)]
    fn probe_each_leaf(&mut self, probe: &LeafProbe, field: FieldId) {
        let anchor = (self.reader.field(field).leaves.len() > 1).then_some(field);
        let first_pick = self.memory.anchors.picks.len();
        let mut candidates = self.memory.anchors.candidates(self.reader, field);
        while let Some(number) = candidates.next(&self.memory.anchors, self.reader) {
            let leaf = self.reader.leaf(number);
            let Memory { anchors, selected, folded, .. } = &mut *self.memory;
            anchors.picks.extend(probe.select_exact(&leaf).map(|node| Pick::new(node, number)));
            if probe.has_inexact() {
                probe.select_inexact(&leaf, folded, selected);
                anchors.picks.extend(selected.drain(..).map(|node| Pick::new(node, number)));
            }
            if anchors.picks.len() - first_pick >= MOST_PICKS {
                self.follow(first_pick, anchor);
            }
        }
        self.follow(first_pick, anchor);
    }

    #[inline(never)]
    fn probe_keys(&mut self, probe: &KeyProbe) {
        let field = self.field(probe.path);
        let picks = &mut self.memory.anchors.picks;
        let first_pick = picks.len();
        let nodes = self.reader.keys(field).filter_map(|key| probe.select(&key));
        picks.extend(nodes.map(|node| Pick::new(node, 0)));
        self.follow(first_pick, None);
    }

    /// Enters each node picked from `first_pick` on, once, anchored to the leaves that picked it.
    fn follow(&mut self, first_pick: usize, anchor: Option<FieldId>) {
        let end = self.memory.anchors.picks.len();
        self.memory.anchors.picks[first_pick..].sort_unstable();
        let mut start = first_pick;
        while start < end {
            let anchors = &mut self.memory.anchors;
            let node = anchors.picks[start].node();
            let count =
                anchors.picks[start..].iter().take_while(|pick| pick.node() == node).count();
            let depth = anchors.push(anchor, start..start + count);
            self.enter(node);
            self.memory.anchors.truncate(depth);
            start += count;
        }
        self.memory.anchors.picks.truncate(first_pick);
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
    fn read_field(&mut self, mut path: PathId) -> FieldId {
        let mut field = loop {
            let parent = self.automaton.path(path).parent;
            if let Some(field) = self.known_field(parent) {
                break field;
            }
            self.memory.trail.push(std::mem::replace(&mut path, parent));
        };
        loop {
            field = self.reader.child(field, self.automaton.path(path));
            self.memory.slots[path.index()] = Slot { epoch: self.memory.epoch, field };
            let Some(child) = self.memory.trail.pop() else { return field };
            path = child;
        }
    }
}
