//! Settles the conditions of a small group of alternatives together, with a bit for each.
//!
//! A tree would enter a node for each value found, and test the other conditions there one by one.
//! The CPU cannot predict those branches. A sieve makes one lookup for each path, and ANDs the results.

use fearless_simd::Simd;

use super::{Grid, LiteralMap, NodeId, PathId};
use crate::{HeapSize, Leaf};

/// A set of the alternatives of a sieve.
pub type Rows = u128;

/// A group of alternatives, and a mesh for each path that they name.
#[derive(Debug)]
pub struct Sieve {
    /// Those that most alternatives name come first.
    pub meshes: Box<[Mesh]>,
    /// For each row, in the order of the rules, a node with nothing but the check of that alternative.
    pub nodes: Box<[NodeId]>,
    /// The rows that have conditions besides those of the meshes.
    pub unfinished: Rows,
}

impl Sieve {
    pub(crate) const CAPACITY: usize = Rows::BITS as usize;

    /// All its rows.
    #[inline(always)]
    pub fn rows(&self) -> Rows {
        Rows::MAX >> (Self::CAPACITY - self.nodes.len())
    }
}

/// The conditions of a sieve on one path.
#[derive(Debug)]
pub struct Mesh {
    /// The path to read.
    pub path: PathId,
    /// The rows that have a condition here.
    pub rows: Rows,
    /// Those whose condition allows absence.
    pub absent: Rows,
    /// Those that need a leaf here, and have no rarer condition in the sieve.
    pub keyed: Rows,
    /// The rows that accept each value that a condition names, ranges aside.
    pub(crate) literals: LiteralMap<Rows>,
    /// The same for any other value.
    pub(crate) others: Rows,
    pub(crate) numbers: Option<Ranges>,
    pub(crate) addresses: Box<[Ranges]>,
}

/// The ranges of a mesh on one line.
#[derive(Debug)]
pub(crate) struct Ranges {
    pub(crate) grid: Grid,
    /// The rows that cover each segment.
    pub(crate) segments: Box<[Rows]>,
}

impl Mesh {
    /// The rows whose condition accepts a leaf.
    #[inline(always)]
    pub fn accepting<S: Simd>(&self, simd: S, leaf: &Leaf<'_>) -> Rows {
        let mut rows = self.literals.get(leaf).unwrap_or(self.others);
        if let Some(number) = leaf.as_number() {
            if let Some(Ranges { grid, segments }) = &self.numbers {
                rows |= segments[grid.locate(simd, number.0)];
            }
            return rows;
        }
        for Ranges { grid, segments } in &self.addresses {
            if let Some(point) = grid.domain.point(leaf) {
                rows |= segments[grid.locate(simd, point)];
            }
        }
        rows
    }
}

impl HeapSize for Sieve {
    fn heap_size(&self) -> usize {
        self.meshes.heap_size() + size_of_val(&*self.nodes)
    }
}

impl HeapSize for Mesh {
    fn heap_size(&self) -> usize {
        let numbers = self.numbers.as_ref().map_or(0, Ranges::heap_size);
        self.literals.table.heap_size() + numbers + self.addresses.heap_size()
    }
}

impl HeapSize for Ranges {
    fn heap_size(&self) -> usize {
        self.grid.heap_size() + size_of_val(&*self.segments)
    }
}
