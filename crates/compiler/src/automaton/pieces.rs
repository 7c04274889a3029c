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
pub(crate) const FLOATING_WIDTHS: [usize; 7] = [1, 2, 3, 4, 6, 12, 18];
const WORD: usize = 8;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Piece {
    pub(crate) anchor: Anchor,
    pub(crate) text: smallvec::SmallVec<u8, 16>,
}

#[derive(Debug)]
pub(crate) struct PieceIndex {
    /// The windows in use for each anchor, shortest first.
    windows: [Box<[Window]>; 4],
    /// A power of two of words, with two bits of one word set for each piece.
    filter: Box<[u64]>,
    pub(super) table: HashTable<(Piece, NodeId)>,
}

/// A length of pieces.
#[derive(Clone, Copy, Debug)]
struct Window {
    len: usize,
    /// The bytes of a word that lie in it.
    mask: u64,
}

impl Window {
    fn new(len: usize) -> Self {
        Self { len, mask: u64::MAX.unbounded_shr(8 * WORD.saturating_sub(len) as u32) }
    }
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
            let (word, bits) = filter_bits(filter.len(), piece.anchor, piece.sample());
            filter[word] |= bits;
            table.insert_unique(hash(piece.anchor, &piece.text), (piece, node), |(piece, _)| {
                hash(piece.anchor, &piece.text)
            });
        }
        let windows = lengths.map(|lengths| lengths.into_iter().map(Window::new).collect());
        Self { windows, filter: filter.into(), table }
    }

    /// Appends the nodes of the pieces in a text, which it pads so as to read a word at any place.
    #[inline(always)]
    pub(super) fn select(&self, padded: &mut Vec<u8>, nodes: &mut Vec<NodeId>) {
        let len = padded.len();
        padded.extend_from_slice(&[0; WORD]);
        let (text, filter) = (&padded[..len], &*self.filter);
        let windows =
            |anchor| self.windows[anchor as usize].iter().take_while(|window| window.len <= len);
        let may_have = |anchor: Anchor, word: &[u8], mask: u64| {
            let (word, bits) = filter_bits(filter.len(), anchor, first_word(word) & mask);
            filter.get(word).is_some_and(|word| word & bits == bits)
        };
        if !self.windows[Anchor::Whole as usize].is_empty() {
            nodes.extend(self.get(Anchor::Whole, text));
        }
        for window in windows(Anchor::Start) {
            if may_have(Anchor::Start, &padded[window.len.saturating_sub(WORD)..], window.mask) {
                nodes.extend(self.get(Anchor::Start, &text[..window.len]));
            }
        }
        for window in windows(Anchor::End) {
            if may_have(Anchor::End, &padded[len - window.len..], window.mask) {
                nodes.extend(self.get(Anchor::End, &text[len - window.len..]));
            }
        }
        let first = nodes.len();
        for &Window { len: width, mask } in windows(Anchor::Anywhere) {
            if width > WORD {
                for window in text.windows(width) {
                    if may_have(Anchor::Anywhere, &long_sample(window).to_le_bytes(), mask) {
                        self.select_floating(window, nodes, first);
                    }
                }
                continue;
            }
            for (at, word) in padded[..len - width + WORD].array_windows::<WORD>().enumerate() {
                if may_have(Anchor::Anywhere, word, mask) {
                    self.select_floating(&text[at..at + width], nodes, first);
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
        if self.anchor == Anchor::Anywhere && self.text.len() > WORD {
            return long_sample(&self.text);
        }
        let skipped =
            if self.anchor == Anchor::Start { self.text.len().saturating_sub(WORD) } else { 0 };
        self.text[skipped..].iter().take(WORD).rfold(0, |word, &byte| word << 8 | u64::from(byte))
    }
}

/// Three words of a window that is longer than one.
#[inline(always)]
fn long_sample(window: &[u8]) -> u64 {
    let last = window.len() - WORD;
    first_word(window)
        ^ first_word(&window[last / 2..]).rotate_left(21)
        ^ first_word(&window[last..]).rotate_left(42)
}

#[inline(always)]
fn first_word(padded: &[u8]) -> u64 {
    padded.first_chunk().map_or(0, |&bytes| u64::from_le_bytes(bytes))
}

#[inline(always)]
fn filter_bits(words: usize, anchor: Anchor, sample: u64) -> (usize, u64) {
    let product = u128::from(sample)
        * u128::from(0x9e37_79b9_7f4a_7c15_u64.rotate_left(4 * anchor as u32) | 1);
    let (low, high) = (product as u64, (product >> 64) as u64);
    let mixed = low ^ high;
    ((mixed >> 32) as usize & words.wrapping_sub(1), 1 << (low >> 58) | 1 << (mixed % 64))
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
        let windows: usize = self.windows.iter().map(|windows| size_of_val(&**windows)).sum();
        windows + size_of_val(&*self.filter) + self.table.heap_size()
    }
}
