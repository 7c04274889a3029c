//! One read of the event, and the nodes that it can lead to.

use hashbrown::HashTable;

use super::{IntervalIndex, NodeId, PathId, PieceIndex};
use crate::HeapSize;
use crate::condition::{Leaf, Literal, Test, fold_case};

/// A read of one path.
#[derive(Debug)]
pub enum Probe {
    /// Branches on the leaves of a path.
    Leaves(LeafProbe),
    /// Branches on the keys under a path. It stands in for many probes of paths that most events lack.
    Keys(KeyProbe),
}

/// Selects nodes by the leaves of a path.
#[derive(Debug)]
pub struct LeafProbe {
    /// The path to read.
    pub path: PathId,
    /// The node for events that may count as having no leaf there.
    pub absent: Option<NodeId>,
    pub(crate) literals: LiteralMap,
    pub(crate) indexes: Box<[Index]>,
}

/// Selects nodes by the keys of the objects at a path.
#[derive(Debug)]
pub struct KeyProbe {
    /// The path to read.
    pub path: PathId,
    pub(crate) keys: LiteralMap,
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
    pub fn select_inexact(&self, leaf: &Leaf<'_>, scratch: &mut Vec<u8>, nodes: &mut Vec<NodeId>) {
        for index in &self.indexes {
            match (index, leaf.as_string()) {
                (Index::Tests(tests), _) => {
                    nodes.extend(
                        tests.iter().filter(|(test, _)| test.accepts(leaf)).map(|&(_, node)| node),
                    );
                }
                (Index::Intervals(intervals), _) => intervals.select(leaf, nodes),
                (Index::Pieces(pieces), Some(text)) => pieces.select(text, nodes),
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
    /// The node that a key selects.
    #[inline(always)]
    pub fn select(&self, key: &Leaf<'_>) -> Option<NodeId> {
        self.keys.get(key)
    }
}

#[derive(Debug)]
pub(crate) struct LiteralMap(pub(crate) HashTable<(Literal, NodeId)>);

impl LiteralMap {
    #[inline(always)]
    fn get(&self, leaf: &Leaf<'_>) -> Option<NodeId> {
        if self.0.is_empty() {
            return None;
        }
        self.0.find(leaf.hash_code(), |(literal, _)| literal.equals(leaf)).map(|&(_, node)| node)
    }
}

/// The literals must differ.
impl From<Vec<(Literal, NodeId)>> for LiteralMap {
    fn from(edges: Vec<(Literal, NodeId)>) -> Self {
        let mut table = HashTable::with_capacity(edges.len());
        for edge in edges {
            table.insert_unique(edge.0.hash_code(), edge, |(literal, _)| literal.hash_code());
        }
        Self(table)
    }
}

impl HeapSize for Probe {
    fn heap_size(&self) -> usize {
        match self {
            Self::Leaves(probe) => probe.literals.0.heap_size() + probe.indexes.heap_size(),
            Self::Keys(probe) => probe.keys.0.heap_size(),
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
