//! Follows the probes that branch on a path's leaves or keys.

use fearless_simd::Simd;
use shiwake_compiler::{KeyProbe, LeafProbe, NodeId};

use super::anchors::{Anchors, Pick};
use super::{Memory, Walk};
use crate::event::FieldId;

/// A probe follows what it has picked once it has this much, which bounds its memory.
const MOST_PICKS: usize = 1 << 14;
/// Up to this many nodes, looking back for a repeat is faster than sorting.
const FEW_NODES: usize = 12;

impl<S: Simd> Walk<'_, S> {
    #[inline(always)]
    pub(super) fn probe_leaves(&mut self, probe: &LeafProbe) {
        let id = self.field(probe.path);
        if let Some(leaf) = self.reader.lone_leaf(id) {
            let exact = probe.select_exact(leaf);
            if probe.has_inexact() {
                let first = self.memory.selected.len();
                self.memory.selected.extend(exact);
                probe.select_inexact(
                    self.reader.simd,
                    leaf,
                    &mut self.memory.folded,
                    &mut self.memory.selected,
                );
                self.enter_selected(first);
            } else if let Some(node) = exact {
                self.automaton.prefetch(node);
                for &path in &probe.read_ahead {
                    self.field(path);
                }
                self.enter(node);
            }
            return;
        }
        if let Some(absent) = probe.absent
            && !self.reader.field(id).has_free_leaf
        {
            let witness = self.witness;
            self.assume_absent(id);
            self.enter(absent);
            self.witness = witness;
        }
        if !self.reader.field(id).leaves.is_empty() {
            self.probe_each_leaf(probe, id);
        }
    }

    #[inline(never)]
    pub(super) fn probe_keys(&mut self, probe: &KeyProbe) {
        let field = self.field(probe.path);
        let first = self.memory.selected.len();
        self.memory
            .selected
            .extend(self.reader.key_hashes(field).filter_map(|key| probe.select(key)));
        self.enter_selected(first);
    }

    /// Enters each node selected from `first` on, once.
    #[inline(always)]
    fn enter_selected(&mut self, first: usize) {
        let are_few = self.memory.selected.len() - first <= FEW_NODES;
        if !are_few {
            NodeId::drop_repeats(&mut self.memory.selected, first);
        }
        let witness = self.witness;
        for index in first..self.memory.selected.len() {
            let node = self.memory.selected[index];
            if !(are_few && self.memory.selected[first..index].contains(&node)) {
                self.witness = witness;
                self.enter(node);
            }
        }
        self.memory.selected.truncate(first);
    }

    #[inline(never)]
    fn probe_each_leaf(&mut self, probe: &LeafProbe, field: FieldId) {
        let first_pick = self.memory.anchors.picks.len();
        vectorized!(self.reader.simd, {
            let mut candidates = self.memory.anchors.candidates(&self.reader, field);
            while let Some(run) = candidates.next(&self.memory.anchors, &self.reader) {
                let Memory { anchors: Anchors { picks, .. }, selected, folded, .. } =
                    &mut *self.memory;
                let simd = self.reader.simd;
                self.reader.find_leaf(
                    run,
                    #[inline(always)]
                    |number, leaf| {
                        if let Some(node) = probe.select_exact(leaf) {
                            picks.push(Pick::new(node, number));
                        }
                        if probe.has_inexact() {
                            let first = selected.len();
                            probe.select_inexact(simd, leaf, folded, selected);
                            picks.extend(
                                selected.drain(first..).map(|node| Pick::new(node, number)),
                            );
                        }
                        false
                    },
                );
                self.follow_if_many(first_pick, field);
            }
            self.follow(first_pick, field);
        });
    }

    #[inline(always)]
    pub(super) fn follow_if_many(&mut self, first_pick: usize, field: FieldId) {
        if self.memory.anchors.picks.len() - first_pick >= MOST_PICKS {
            self.follow(first_pick, field);
        }
    }

    /// Enters each node picked from `first_pick` on, once, anchored to the leaves that picked it.
    #[inline(never)]
    pub(super) fn follow(&mut self, first_pick: usize, field: FieldId) {
        let end = self.memory.anchors.picks.len();
        self.memory.anchors.picks[first_pick..].sort_unstable();
        let (mut start, witness) = (first_pick, self.witness);
        while start < end {
            let anchors = &mut self.memory.anchors;
            let node = anchors.picks[start].node();
            let count =
                anchors.picks[start..].iter().take_while(|pick| pick.node() == node).count();
            self.witness =
                witness.and_then(|scope| self.reader.innermost(scope, anchors.picks[start].leaf()));
            anchors.push(field, start..start + count);
            self.enter(node);
            self.memory.anchors.pop();
            start += count;
        }
        self.memory.anchors.picks.truncate(first_pick);
        self.witness = witness;
    }
}
