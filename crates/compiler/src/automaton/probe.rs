//! One read of the event, and the nodes that it can lead to.

use fearless_simd::Simd;
use hashbrown::HashMap;

use super::{IntervalIndex, LiteralMap, NodeId, PathId, PieceIndex, Sieve};
use crate::HeapSize;
use crate::condition::{Leaf, Test, fold_case};

/// A read of the event.
#[derive(Debug)]
pub enum Probe {
    /// Branches on the leaves of a path.
    Leaves(LeafProbe),
    /// Branches on the keys under a path. It stands in for many probes of paths that most events lack.
    Keys(KeyProbe),
    /// Sifts a small group of alternatives by several paths.
    Sieve(Sieve),
}

/// Selects nodes by the leaves of a path.
#[derive(Debug)]
pub struct LeafProbe {
    /// The path to read.
    pub path: PathId,
    /// The node for events that may count as having no leaf there.
    pub absent: Option<NodeId>,
    /// If its nodes are too many for the CPU's caches: the paths that most of them go on to read.
    /// Reading those hides the wait for the node.
    pub read_ahead: Box<[PathId]>,
    pub(crate) literals: LiteralMap<NodeId>,
    pub(crate) indexes: Box<[Index]>,
}

/// Selects nodes by the keys of the objects at a path.
#[derive(Debug)]
pub struct KeyProbe {
    /// The path to read.
    pub path: PathId,
    /// By the hash of a key.
    pub(crate) keys: HashMap<u32, NodeId>,
}

/// A way from a leaf to nodes, other than by its exact value.
#[derive(Debug)]
pub(crate) enum Index {
    /// Each test in turn.
    Tests(Box<[(Test, NodeId)]>),
    Pieces(Box<PieceIndex>),
    FoldedPieces(Box<PieceIndex>),
    Intervals(IntervalIndex),
}

impl LeafProbe {
    /// The node that a leaf selects by its exact value.
    #[inline(always)]
    pub fn select_exact(&self, leaf: &Leaf<'_>) -> Option<NodeId> {
        self.literals.get(leaf)
    }

    /// Whether a leaf can select nodes in any other way.
    #[inline(always)]
    pub fn has_inexact(&self) -> bool {
        !self.indexes.is_empty()
    }

    /// Appends the nodes that a leaf selects in those ways. A node may be appended more than once.
    #[inline(always)]
    pub fn select_inexact<S: Simd>(
        &self,
        simd: S,
        leaf: &Leaf<'_>,
        scratch: &mut Vec<u8>,
        nodes: &mut Vec<NodeId>,
    ) {
        for index in &self.indexes {
            match (index, leaf.as_string()) {
                (Index::Tests(tests), _) => {
                    nodes.extend(
                        tests.iter().filter(|(test, _)| test.accepts(leaf)).map(|&(_, node)| node),
                    );
                }
                (Index::Intervals(intervals), _) => intervals.select(simd, leaf, nodes),
                (Index::Pieces(pieces), Some(text)) => {
                    scratch.clear();
                    scratch.extend_from_slice(text);
                    pieces.select(scratch, nodes);
                }
                (Index::FoldedPieces(pieces), Some(text)) => {
                    fold_case(text, scratch);
                    pieces.select(scratch, nodes);
                }
                (_, None) => {}
            }
        }
    }
}

impl KeyProbe {
    /// The node that a key may select, given its [`hash_key`](super::hash_key). The node tests the
    /// path itself, so a collision does no harm.
    #[inline(always)]
    pub fn select(&self, hash: u32) -> Option<NodeId> {
        self.keys.get(&hash).copied()
    }
}

impl HeapSize for Probe {
    fn heap_size(&self) -> usize {
        match self {
            Self::Leaves(probe) => {
                size_of_val(&*probe.read_ahead)
                    + probe.literals.table.heap_size()
                    + probe.indexes.heap_size()
            }
            Self::Keys(probe) => probe.keys.allocation_size(),
            Self::Sieve(sieve) => sieve.heap_size(),
        }
    }
}

impl HeapSize for Index {
    fn heap_size(&self) -> usize {
        match self {
            Self::Tests(tests) => tests.heap_size(),
            Self::Pieces(pieces) | Self::FoldedPieces(pieces) => {
                size_of::<PieceIndex>() + pieces.heap_size()
            }
            Self::Intervals(intervals) => intervals.heap_size(),
        }
    }
}
