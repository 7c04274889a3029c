//! Keeps the cost of a long array linear.
//!
//! When a probe reads many leaves, each node that it enters is *anchored* to the leaves that chose
//! it. A match under that node must pick one of them, so other paths need be tested only in their
//! elements. Without this, each node entered would read the whole array again.

use std::ops::Range;

use fearless_simd::Simd;
use shiwake_compiler::NodeId;

use crate::event::{FieldId, Reader};

/// A probe looks at how much it has picked after so many leaves.
const LONGEST_RUN: u32 = 256;

/// A node, and a leaf that selects it. Picks sort by node, then by leaf.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Pick(u64);

impl Pick {
    #[inline(always)]
    pub(super) fn new(node: NodeId, leaf: u32) -> Self {
        Self((node.index() as u64) << 32 | u64::from(leaf))
    }

    #[inline(always)]
    pub(super) fn node(self) -> NodeId {
        NodeId::new((self.0 >> 32) as usize)
    }

    #[inline(always)]
    pub(super) fn leaf(self) -> u32 {
        self.0 as u32
    }
}

#[derive(Debug)]
struct Anchor {
    field: FieldId,
    picks: Range<usize>,
}

#[derive(Debug, Default)]
pub(super) struct Anchors {
    /// The picks of each probe on the way to the current node.
    pub(super) picks: Vec<Pick>,
    stack: Vec<Anchor>,
}

impl Anchors {
    #[inline(always)]
    pub(super) fn push(&mut self, field: FieldId, picks: Range<usize>) {
        self.stack.push(Anchor { field, picks });
    }

    #[inline(always)]
    pub(super) fn pop(&mut self) {
        self.stack.pop();
    }

    #[inline(always)]
    pub(super) fn has(&self, field: FieldId) -> bool {
        self.stack.iter().any(|anchor| anchor.field == field)
    }

    /// The leaves of a field that a match under the current node could pick or trip over.
    #[inline(always)]
    pub(super) fn candidates(&self, reader: &Reader<'_, impl Simd>, id: FieldId) -> Candidates {
        let field = reader.field(id);
        let all = field.leaves.clone();
        let candidates = |run, picks, of_other_field| Candidates {
            run,
            covered_from: 0,
            picks,
            of_other_field,
            all: all.clone(),
        };
        if let Some(anchor) = self.stack.iter().rfind(|anchor| anchor.field == id) {
            return candidates(0..0, anchor.picks.clone(), false);
        }
        if field.has_scoped_leaf {
            // Each pick costs a search, so for many it is cheaper to try every leaf.
            let selective =
                self.stack.iter().filter(|anchor| anchor.picks.len() <= 2 + all.len() / 8);
            for Anchor { picks, .. } in selective.rev() {
                let run = reader.beside(self.picks[picks.start].leaf(), all.clone());
                if run != all {
                    let rest = candidates(run.clone(), picks.start + 1..picks.end, true);
                    return Candidates { covered_from: run.start, ..rest };
                }
            }
        }
        candidates(all.clone(), 0..0, false)
    }
}

/// Goes through leaves without borrowing, so that the walk can go on meanwhile.
pub(super) struct Candidates {
    run: Range<u32>,
    /// All leaves from here to the end of `run` are given, or will be.
    covered_from: u32,
    picks: Range<usize>,
    /// Whether `picks` only say in which elements to look.
    of_other_field: bool,
    all: Range<u32>,
}

impl Candidates {
    /// Whether the anchors have ruled out no leaf.
    #[inline(always)]
    pub(super) fn are_all(&self) -> bool {
        self.run == self.all
    }

    /// The next run of leaves. It may repeat earlier ones.
    #[inline(always)]
    pub(super) fn next(
        &mut self,
        anchors: &Anchors,
        reader: &Reader<'_, impl Simd>,
    ) -> Option<Range<u32>> {
        while self.run.is_empty() {
            let pick = anchors.picks[self.picks.next()?].leaf();
            if !self.of_other_field {
                return Some(pick..pick + 1);
            }
            self.cover(reader.beside(pick, self.all.clone()));
        }
        let run = self.run.start..self.run.end.min(self.run.start + LONGEST_RUN);
        self.run.start = run.end;
        Some(run)
    }

    /// Adds what is new in `leaves`. Picks come in text order, so that is nearly always at the end.
    fn cover(&mut self, leaves: Range<u32>) {
        if leaves.start >= self.run.end {
            (self.covered_from, self.run) = (leaves.start, leaves);
        } else if leaves.start >= self.covered_from {
            self.run.end = self.run.end.max(leaves.end);
        } else if !leaves.is_empty() {
            (self.run, self.picks) = (self.all.clone(), 0..0);
        }
    }
}
