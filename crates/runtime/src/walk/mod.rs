//! Walks an automaton over an event.
//!
//! On the way down each condition is tested alone, which can only accept too much. Where an
//! alternative's paths cross arrays, `same_element` has the last word.

mod anchors;
mod long_fields;
mod probes;
mod same_element;
mod search;
mod sieve;

use fearless_simd::{Level, Simd, dispatch};
use shiwake_compiler::{Automaton, ConditionId, Node, NodeId, PathId, Probe};
use shiwake_scanner::Document;

use crate::RuleId;
use crate::event::{self, FieldId, Reader, ScopeId};
use crate::rules::Program;
use anchors::Anchors;
use long_fields::{LongFields, SHORT_FIELD};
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
    long_fields: LongFields,
    /// The nodes that single leaves have selected, for each probe on the way.
    selected: Vec<NodeId>,
    folded: Vec<u8>,
    small_search: Search<1>,
    large_search: Search<8>,
}

/// How a walk ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum End {
    Answered,
    /// The answer may rest on a part of the event that was not scanned.
    NeedsRest,
    /// The same-element search gave up.
    TooAmbiguous,
}

/// Puts the matches of all `programs` in the hits of `memory`.
pub(crate) fn run(
    level: Level,
    programs: &[Program],
    document: &Document<'_>,
    (event, memory): (&mut event::Memory, &mut Memory),
    goal: Goal,
) -> End {
    memory.hits.clear();
    let Some(program) = programs.first() else { return End::Answered };
    dispatch!(level, simd => {
        let (automaton, reader) = (&*program.automaton, Reader::new(simd, *document, event));
        let mut walk = Walk { automaton, program, reader, memory, goal, bound: 0, witness: None, gave_up: false };
        walk.reader.read_root();
        for program in programs {
            walk.start(program);
            if walk.gave_up || goal == Goal::Any && !walk.memory.hits.is_empty() {
                break;
            }
        }
        match (walk.reader.needs_rest, walk.gave_up) {
            (true, _) => End::NeedsRest,
            (_, true) => End::TooAmbiguous,
            _ => End::Answered,
        }
    })
}

struct Walk<'w, S> {
    program: &'w Program,
    automaton: &'w Automaton,
    reader: Reader<'w, S>,
    memory: &'w mut Memory,
    goal: Goal,
    /// Rules from this number on cannot change the answer.
    bound: u32,
    /// If set, each condition settled so far is known to be met in or around this scope, or by
    /// leaves outside all arrays. So they hold together.
    witness: Option<ScopeId>,
    gave_up: bool,
}

impl<'w, S: Simd> Walk<'w, S> {
    #[inline(always)]
    fn start(&mut self, program: &'w Program) {
        (self.program, self.automaton, self.bound) = (program, &program.automaton, u32::MAX);
        let (memory, paths) = (&mut *self.memory, self.automaton.path_count());
        if memory.slots.len() < paths || memory.epoch == u32::MAX {
            std::hint::cold_path();
            memory.slots = vec![Slot::default(); paths.max(memory.slots.len())];
            memory.epoch = 0;
        }
        memory.long_fields.clear();
        memory.epoch += 1;
        memory.slots[PathId::ROOT.index()] = Slot { epoch: memory.epoch, field: FieldId::ROOT };
        self.witness = Some(ScopeId::ROOT);
        self.enter(self.automaton.root());
    }

    #[inline(never)]
    fn enter(&mut self, id: NodeId) {
        vectorized!(self.reader.simd, {
            let node = self.automaton.node(id);
            if self.bound == 0 || !self.may_all_hold(node.guards()) {
                return;
            }
            let witness = self.witness;
            self.check(node, witness);
            for probe in node.probes {
                self.witness = witness;
                match probe {
                    _ if self.bound == 0 => return,
                    Probe::Leaves(probe) => self.probe_leaves(probe),
                    Probe::Keys(probe) => self.probe_keys(probe),
                    Probe::Sieve(sieve) => self.sift(sieve),
                }
            }
        })
    }

    #[inline(always)]
    fn check(&mut self, node: Node<'_>, witness: Option<ScopeId>) {
        for check in node.checks() {
            if check.rule >= self.bound {
                break;
            }
            self.witness = witness;
            if self.may_all_hold(check.remaining())
                && let Some(id) = self.program.id(check.rule)
                && (self.witness.is_some() || self.holds_together(check.alternative))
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

    #[inline(always)]
    fn may_all_hold(&mut self, conditions: impl Iterator<Item = ConditionId>) -> bool {
        // `all` would not be inlined.
        for condition in conditions {
            if !self.may_hold(condition) {
                return false;
            }
        }
        true
    }

    /// Whether a condition holds, given that the other conditions pick the right elements.
    #[inline(always)]
    fn may_hold(&mut self, id: ConditionId) -> bool {
        let condition = self.automaton.condition(id);
        let field_id = self.field(condition.path);
        if let Some(leaf) = self.reader.lone_leaf(field_id) {
            return condition.accepts(leaf);
        }
        let field = self.reader.field(field_id);
        if condition.allows_absence && !field.has_free_leaf {
            self.assume_absent(field_id);
            return true;
        }
        let Some(leaf) =
            (!field.leaves.is_empty()).then(|| self.first_accepted(id, field_id)).flatten()
        else {
            return false;
        };
        self.witness = self.witness.and_then(|scope| self.reader.innermost(scope, leaf));
        true
    }

    /// Takes a field that has no free leaf for absent. If it has others, that is yet to be shown.
    #[inline(always)]
    fn assume_absent(&mut self, field: FieldId) {
        self.witness = self.witness.filter(|_| !self.reader.field(field).has_scoped_leaf);
    }

    /// A leaf of a field that a condition accepts, among those that the anchors allow.
    #[inline(never)]
    fn first_accepted(&mut self, id: ConditionId, field: FieldId) -> Option<u32> {
        vectorized!(self.reader.simd, {
            let (anchors, condition) = (&self.memory.anchors, self.automaton.condition(id));
            let mut candidates = anchors.candidates(&self.reader, field);
            if candidates.are_all() && self.reader.field(field).leaves.len() > SHORT_FIELD {
                return self.accepted_in_long(id, field);
            }
            while let Some(run) = candidates.next(anchors, &self.reader) {
                if let Some(leaf) = self.reader.find_leaf(
                    run,
                    #[inline(always)]
                    |_, leaf| condition.accepts(leaf),
                ) {
                    return Some(leaf);
                }
            }
            None
        })
    }

    #[inline(always)]
    fn field(&mut self, path: PathId) -> FieldId {
        match self.known_field(path) {
            Some(field) => field,
            None => self.read_field(path),
        }
    }

    #[inline(always)]
    fn known_field(&self, path: PathId) -> Option<FieldId> {
        let slot = self.memory.slots[path.index()];
        (slot.epoch == self.memory.epoch).then_some(slot.field)
    }

    #[inline(never)]
    fn read_field(&mut self, id: PathId) -> FieldId {
        vectorized!(self.reader.simd, {
            let path = self.automaton.path(id);
            let parent = match self.known_field(path.parent) {
                Some(parent) => parent,
                None => self.read_ancestors(path.parent),
            };
            let field = self.reader.child(parent, path);
            self.memory.slots[id.index()] = Slot { epoch: self.memory.epoch, field };
            field
        })
    }

    /// Reads a path from the top down, so that a long one needs no deep stack.
    #[inline(never)]
    fn read_ancestors(&mut self, mut id: PathId) -> FieldId {
        while let parent = self.automaton.path(id).parent
            && self.known_field(parent).is_none()
        {
            self.memory.trail.push(std::mem::replace(&mut id, parent));
        }
        let mut field = self.read_field(id);
        while let Some(child) = self.memory.trail.pop() {
            field = self.read_field(child);
        }
        field
    }
}
