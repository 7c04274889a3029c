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
pub(crate) const FLOATING_WIDTHS: [usize; 5] = [1, 2, 3, 4, 6];
const WORD: usize = 8;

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
            let (word, bits) = filter_bits(filter.len(), piece.sample());
            filter[word] |= bits;
            table.insert_unique(hash(piece.anchor, &piece.text), (piece, node), |(piece, _)| {
                hash(piece.anchor, &piece.text)
            });
        }
        Self { lengths: lengths.map(Vec::into), filter: filter.into(), table }
    }

    #[inline(always)]
    pub(super) fn select(&self, text: &[u8], nodes: &mut Vec<NodeId>) {
        let lengths = |anchor| self.lengths[anchor as usize].iter().copied();
        let fits = |&len: &usize| len <= text.len();
        if !self.lengths[Anchor::Whole as usize].is_empty() {
            nodes.extend(self.get(Anchor::Whole, text));
        }
        let head = word(text);
        let word_at =
            |at: usize| text[at..].first_chunk().map_or(head, |&bytes| u64::from_le_bytes(bytes));
        for len in lengths(Anchor::Start).take_while(fits) {
            if self.may_have(sample(word_at(len.saturating_sub(WORD)), len)) {
                nodes.extend(self.get(Anchor::Start, &text[..len]));
            }
        }
        // The word from any place, even near the end.
        let last = text.len().saturating_sub(WORD);
        let word_from =
            |at: usize| word_at(at.min(last)).unbounded_shr(8 * at.saturating_sub(last) as u32);
        for len in lengths(Anchor::End).take_while(fits) {
            if self.may_have(!sample(word_from(text.len() - len), len)) {
                nodes.extend(self.get(Anchor::End, &text[text.len() - len..]));
            }
        }
        let first = nodes.len();
        for width in lengths(Anchor::Anywhere).take_while(fits) {
            let mut try_word = |at: usize, word: u64| {
                if self.may_have(sample(word, width).wrapping_add(1)) {
                    self.select_floating(&text[at..at + width], nodes, first);
                }
            };
            for (at, &bytes) in text.array_windows().enumerate().take(last) {
                try_word(at, u64::from_le_bytes(bytes));
            }
            (last..=text.len() - width).for_each(|at| try_word(at, word_from(at)));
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
    fn may_have(&self, sample: u64) -> bool {
        let (word, bits) = filter_bits(self.filter.len(), sample);
        self.filter[word] & bits == bits
    }

    #[inline(never)]
    fn get(&self, anchor: Anchor, window: &[u8]) -> Option<NodeId> {
        let is_window =
            |(piece, _): &(Piece, NodeId)| piece.anchor == anchor && *piece.text == *window;
        self.table.find(hash(anchor, window), is_window).map(|&(_, node)| node)
    }
}

impl Piece {
    /// What the filter sees of it: the word farthest from its anchor, where pieces differ most.
    fn sample(&self) -> u64 {
        let len = self.text.len();
        match self.anchor {
            Anchor::Whole | Anchor::Start => {
                sample(word(&self.text[len.saturating_sub(WORD)..]), len)
            }
            Anchor::End => !sample(word(&self.text), len),
            Anchor::Anywhere => sample(word(&self.text), len).wrapping_add(1),
        }
    }
}

/// The first bytes of `text`, padded with zeros.
#[inline(always)]
fn word(text: &[u8]) -> u64 {
    match text.first_chunk() {
        Some(&bytes) => u64::from_le_bytes(bytes),
        None => text.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte)),
    }
}

/// A word of a window of `len` bytes, less any bytes past the window's end.
#[inline(always)]
fn sample(word: u64, len: usize) -> u64 {
    word & u64::MAX.unbounded_shr(8 * WORD.saturating_sub(len) as u32)
}

#[inline(always)]
fn filter_bits(words: usize, sample: u64) -> (usize, u64) {
    let product = u128::from(sample) * 0x9e37_79b9_7f4a_7c15;
    let (low, high) = (product as u64, (product >> 64) as u64);
    let mixed = low ^ high;
    ((mixed >> 32) as usize & (words - 1), 1 << (low >> 58) | 1 << (mixed % 64))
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
