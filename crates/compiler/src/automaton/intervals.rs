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

use fearless_simd::{i64x8, prelude::*};

use super::NodeId;
use crate::HeapSize;
use crate::condition::{Domain, Interval, Leaf};

/// Each level's cells are this many bits wider than the last one's.
const LEVEL_BITS: u32 = 2;
const MOST_CELLS: usize = 5;
/// So many starts are compared all at once.
const FEW_STARTS: usize = 16;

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
    /// Their high words, which can be searched with no branch. Filled up to [`FEW_STARTS`].
    high_words: Box<[i64]>,
}

impl Grid {
    pub(crate) fn new(domain: Domain, intervals: impl Iterator<Item = Interval>) -> Self {
        let cuts =
            |Interval { low, high, .. }| [(low != i128::MIN).then_some(low), high.checked_add(1)];
        let mut starts: Vec<i128> = intervals.flat_map(cuts).flatten().collect();
        starts.sort_unstable();
        starts.dedup();
        let high_words =
            starts.iter().map(|start| (start >> 64) as i64).chain(std::iter::repeat(i64::MAX));
        let high_words = high_words.take(starts.len().max(FEW_STARTS)).collect();
        Self { domain, starts: starts.into(), high_words }
    }

    /// The number of segments.
    pub(crate) fn len(&self) -> usize {
        self.starts.len() + 1
    }

    /// The segment in which a point lies.
    pub(crate) fn segment(&self, point: i128) -> usize {
        self.starts.partition_point(|&start| start <= point)
    }

    /// The same, but faster.
    #[inline(always)]
    pub(super) fn locate<S: Simd>(&self, simd: S, point: i128) -> usize {
        let high = (point >> 64) as i64;
        let segment = match <&[i64; FEW_STARTS]>::try_from(&*self.high_words) {
            Ok(words) => {
                let (first, second) = words.split_at(FEW_STARTS / 2);
                let first = i64x8::from_slice(simd, first).simd_le(high).to_bitmask();
                let second = i64x8::from_slice(simd, second).simd_le(high).to_bitmask();
                self.starts.len().min((first | second << 8).trailing_ones() as usize)
            }
            Err(_) => self.high_words.partition_point(|&word| word <= high),
        };
        match self.starts.get(segment.wrapping_sub(1)) {
            Some(&start) if start > point => self.segment(point),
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
    pub(super) fn select<S: Simd>(&self, simd: S, leaf: &Leaf<'_>, nodes: &mut Vec<NodeId>) {
        if let Some(point) = self.grid.domain.point(leaf) {
            let segment = self.grid.locate(simd, point);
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
