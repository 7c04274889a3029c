//! An index of the pieces of text that prefixes, suffixes and wildcards need a string to have.
//!
//! For each length in use it takes the string's window at that place, or all its windows for pieces
//! that may lie anywhere. A small Bloom filter turns most away before the hash table. The windows do
//! not depend on one another, unlike the steps of Aho-Corasick, so the CPU overlaps them; and the
//! cost follows the string, not the number of pieces.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use hashbrown::HashTable;

use super::NodeId;
use crate::HeapSize;
use crate::condition::Anchor;

/// A piece that may lie anywhere is cut to one of these, as each costs a pass over the string.
pub(crate) const FLOATING_WIDTHS: [usize; 6] = [1, 2, 3, 4, 6, 8];

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Piece {
    pub(crate) anchor: Anchor,
    pub(crate) text: smallvec::SmallVec<u8, 16>,
}

#[derive(Debug)]
pub(crate) struct PieceIndex {
    /// The lengths in use for each anchor, in order.
    lengths: [Box<[usize]>; 4],
    /// A power of two of words, with two bits of one word set for each piece.
    filter: Box<[u64]>,
    pub(super) table: HashTable<(Piece, NodeId)>,
}

impl PieceIndex {
    /// The pieces must differ.
    pub(crate) fn new(edges: Vec<(Piece, NodeId)>) -> Self {
        const PIECES_PER_WORD: usize = 3;
        let mut filter = vec![0; edges.len().div_ceil(PIECES_PER_WORD).next_power_of_two()];
        let mut lengths: [Vec<usize>; 4] = Default::default();
        let mut table = HashTable::with_capacity(edges.len());
        for (piece, node) in edges {
            let lengths = &mut lengths[piece.anchor as usize];
            if let Err(position) = lengths.binary_search(&piece.text.len()) {
                lengths.insert(position, piece.text.len());
            }
            let (word, bits) = filter_bits(filter.len(), piece.anchor, sample(&piece.text));
            filter[word] |= bits;
            table.insert_unique(hash(piece.anchor, &piece.text), (piece, node), |(piece, _)| {
                hash(piece.anchor, &piece.text)
            });
        }
        Self { lengths: lengths.map(Vec::into), filter: filter.into(), table }
    }

    pub(super) fn select(&self, text: &[u8], nodes: &mut Vec<NodeId>) {
        let lengths = |anchor| {
            self.lengths[anchor as usize].iter().copied().take_while(|&len| len <= text.len())
        };
        if !self.lengths[Anchor::Whole as usize].is_empty() {
            nodes.extend(self.get(Anchor::Whole, text));
        }
        for anchor in [Anchor::Start, Anchor::End] {
            for window in lengths(anchor).filter_map(|len| anchor.window(text, len)) {
                if self.may_have(anchor, sample(window)) {
                    nodes.extend(self.get(anchor, window));
                }
            }
        }
        let first = nodes.len();
        for width in lengths(Anchor::Anywhere) {
            let mask = u64::MAX >> (64 - 8 * width);
            let (head, rest) = text.split_at(width - 1);
            let mut recent = sample(head);
            for (start, &byte) in rest.iter().enumerate() {
                recent = recent << 8 | u64::from(byte);
                if self.may_have(Anchor::Anywhere, recent & mask) {
                    self.select_floating(&text[start..start + width], nodes, first);
                }
            }
        }
    }

    #[inline(never)]
    fn select_floating(&self, window: &[u8], nodes: &mut Vec<NodeId>, first: usize) {
        // A long string can hold the same pieces any number of times.
        if nodes.len() - first > 2 * self.table.len() + 64 {
            NodeId::drop_repeats(nodes, first);
        }
        nodes.extend(self.get(Anchor::Anywhere, window));
    }

    #[inline(always)]
    fn may_have(&self, anchor: Anchor, sample: u64) -> bool {
        let (word, bits) = filter_bits(self.filter.len(), anchor, sample);
        self.filter[word] & bits == bits
    }

    #[inline(never)]
    fn get(&self, anchor: Anchor, window: &[u8]) -> Option<NodeId> {
        let is_window =
            |(piece, _): &(Piece, NodeId)| piece.anchor == anchor && *piece.text == *window;
        self.table.find(hash(anchor, window), is_window).map(|&(_, node)| node)
    }
}

/// What the filter sees of a window: all of a short one, and both ends of a long one.
#[inline(always)]
fn sample(window: &[u8]) -> u64 {
    match (window.first_chunk(), window.last_chunk()) {
        (Some(&first), Some(&last)) if window.len() > 8 => {
            u64::from_le_bytes(first).rotate_left(29) ^ u64::from_le_bytes(last)
        }
        _ => window.iter().fold(0, |word, &byte| word << 8 | u64::from(byte)),
    }
}

#[inline(always)]
fn filter_bits(words: usize, anchor: Anchor, sample: u64) -> (usize, u64) {
    let product = u128::from(sample)
        * u128::from(0x9e37_79b9_7f4a_7c15_u64.rotate_left(4 * anchor as u32) | 1);
    let mixed = product as u64 ^ (product >> 64) as u64;
    ((mixed >> 32) as usize & (words - 1), 1 << (mixed % 64) | 1 << ((mixed >> 6) % 64))
}

#[inline]
fn hash(anchor: Anchor, window: &[u8]) -> u64 {
    FixedState::with_seed(anchor as u64).hash_one(window)
}

impl HeapSize for Piece {
    fn heap_size(&self) -> usize {
        if self.text.spilled() { self.text.capacity() } else { 0 }
    }
}

impl HeapSize for PieceIndex {
    fn heap_size(&self) -> usize {
        let lengths: usize = self.lengths.iter().map(|lengths| size_of_val(&**lengths)).sum();
        lengths + size_of_val(&*self.filter) + self.table.heap_size()
    }
}
