//! An index of numeric ranges or CIDR blocks.
//!
//! The ends of all intervals cut the line into segments, and one binary search finds a value's
//! segment. Listing each interval under each of its segments would take quadratic memory, so segments
//! are grouped into cells of 1, 4, 16… and an interval goes on the finest level where it needs only a
//! few cells. It may cover its outer cells in part; there its condition is tested again.
//!
//! ```text
//! interval       ├──────────────────┤
//! level 0     | | | | | | | | | | | | | | | | |
//! level 1     | part  | whole | part  |       |
//! ```

use super::NodeId;
use crate::HeapSize;
use crate::condition::{Domain, Interval, Leaf};

/// Each level's cells are this many bits wider than the last one's.
const LEVEL_BITS: u32 = 2;
const MOST_CELLS: usize = 5;

/// The segments whose number is `index` after a right shift by `shift`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Cell {
    pub(crate) shift: u32,
    pub(crate) index: u32,
}

/// The segments of one line.
#[derive(Debug)]
pub(crate) struct Grid {
    pub(crate) domain: Domain,
    /// Where each segment but the first starts, in order.
    starts: Box<[i128]>,
    /// Their high words, which can be searched with no branch.
    high_words: Box<[i64]>,
}

impl Grid {
    pub(crate) fn new(domain: Domain, intervals: impl Iterator<Item = Interval>) -> Self {
        let cuts =
            |Interval { low, high, .. }| [(low != i128::MIN).then_some(low), high.checked_add(1)];
        let mut starts: Vec<i128> = intervals.flat_map(cuts).flatten().collect();
        starts.sort_unstable();
        starts.dedup();
        let high_words = starts.iter().map(|start| (start >> 64) as i64).collect();
        Self { domain, starts: starts.into(), high_words }
    }

    /// The number of segments.
    pub(crate) fn len(&self) -> usize {
        self.starts.len() + 1
    }

    #[inline(always)]
    pub(crate) fn segment(&self, point: i128) -> usize {
        const FEW: usize = 16;
        let (words, high) = (&*self.high_words, (point >> 64) as i64);
        let segment = match words.len() {
            ..=FEW => words.iter().filter(|&&word| word <= high).count(),
            _ => words.partition_point(|&word| word <= high),
        };
        match self.starts.get(segment.wrapping_sub(1)) {
            Some(&start) if start > point => {
                self.starts[..segment].partition_point(|&start| start <= point)
            }
            _ => segment,
        }
    }

    /// The share of all segments that an interval covers, and its cells, each with whether it
    /// covers that cell whole.
    pub(crate) fn place(
        &self,
        interval: &Interval,
    ) -> (f32, impl Iterator<Item = (Cell, bool)> + use<>) {
        let (first, last, highest) =
            (self.segment(interval.low), self.segment(interval.high), self.starts.len());
        let mut shift = 0;
        while (last >> shift) - (first >> shift) >= MOST_CELLS {
            shift += LEVEL_BITS;
        }
        let cells = (first >> shift..=last >> shift).map(move |index| {
            let is_whole =
                first <= index << shift && (((index + 1) << shift) - 1).min(highest) <= last;
            (Cell { shift, index: index as u32 }, is_whole)
        });
        ((last - first + 1) as f32 / (highest + 1) as f32, cells)
    }
}

#[derive(Debug)]
pub(crate) struct IntervalIndex {
    pub(crate) grid: Grid,
    /// The levels in use: a shift, and the node of each cell.
    levels: Box<[(u32, Box<[NodeId]>)]>,
}

const EMPTY: NodeId = NodeId(u32::MAX);

impl IntervalIndex {
    pub(crate) fn new(grid: Grid, mut edges: Vec<(Cell, NodeId)>) -> Self {
        edges.sort_unstable();
        let levels = edges.chunk_by(|a, b| a.0.shift == b.0.shift).map(|level| {
            let shift = level[0].0.shift;
            let mut nodes = vec![EMPTY; (grid.starts.len() >> shift) + 1];
            for &(cell, node) in level {
                nodes[cell.index as usize] = node;
            }
            (shift, nodes.into())
        });
        Self { levels: levels.collect(), grid }
    }

    #[inline(always)]
    pub(super) fn select(&self, leaf: &Leaf<'_>, nodes: &mut Vec<NodeId>) {
        if let Some(point) = self.grid.domain.point(leaf) {
            let segment = self.grid.segment(point);
            nodes.extend(
                self.levels
                    .iter()
                    .map(|(shift, level)| level[segment >> shift])
                    .filter(|&node| node != EMPTY),
            );
        }
    }

    pub(super) fn edges(&self) -> impl Iterator<Item = (Cell, NodeId)> {
        let cells = self.levels.iter().flat_map(|&(shift, ref nodes)| {
            (0..).zip(nodes).map(move |(index, &node)| (Cell { shift, index }, node))
        });
        cells.filter(|&(_, node)| node != EMPTY)
    }
}

impl HeapSize for IntervalIndex {
    fn heap_size(&self) -> usize {
        let levels = self.levels.iter().map(|level| size_of_val(level) + size_of_val(&*level.1));
        self.grid.heap_size() + levels.sum::<usize>()
    }
}

impl HeapSize for Grid {
    fn heap_size(&self) -> usize {
        size_of_val(&*self.starts) + size_of_val(&*self.high_words)
    }
}
