//! Arithmetic on masks with one bit for each byte of a block.

use std::hint::select_unpredictable;

use fearless_simd::{prelude::*, u8x64};

/// Bytes in a block.
pub(crate) const BLOCK: usize = 64;
/// Blocks that go through all passes together, so that what the passes share stays in L1.
pub(crate) const CHUNK: usize = 64;

/// The bytes of `block` that equal `byte`.
#[inline(always)]
pub(crate) fn equal<S: Simd>(block: u8x64<S>, byte: u8) -> u64 {
    block.simd_eq(byte).to_bitmask()
}

/// Maps `[` to `{` and `]` to `}`, and no other byte to either.
#[inline(always)]
pub(crate) fn merge_brackets<S: Simd>(block: u8x64<S>) -> u8x64<S> {
    block | 0x20
}

/// What one block's mask passes on to the next block: 0 or 1.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Carry(pub(crate) u64);

impl Carry {
    /// The byte after each of `marks`.
    #[inline(always)]
    pub(crate) fn after(&mut self, marks: u64) -> u64 {
        (marks << 1) | std::mem::replace(&mut self.0, marks >> 63)
    }

    /// The first byte after each of `marks` that is not in `skip`. One addition moves all the marks,
    /// as a carry ripples through a run of ones. No mark may lie in `skip`.
    #[inline(always)]
    pub(crate) fn next(&mut self, marks: u64, skip: u64) -> u64 {
        let (sum, carry) = skip.overflowing_add((marks << 1) | self.0);
        self.0 = (marks >> 63) | u64::from(carry);
        sum & !skip
    }
}

/// The non-empty masks of a chunk, each with a note about its block.
///
/// Neither adding nor visiting branches on the masks. Loops for each block would be mispredicted
/// about once a block, which costs more than the rest of that block's work.
#[derive(Debug)]
pub(crate) struct SparseMasks<T> {
    /// Twice the size needed, so that `% len` can stand in for a bounds check.
    entries: [(u64, T); 2 * CHUNK],
}

impl<T: Copy + Default> Default for SparseMasks<T> {
    fn default() -> Self {
        Self { entries: [Default::default(); 2 * CHUNK] }
    }
}

impl<T: Copy> SparseMasks<T> {
    /// Adds `mask` unless it is empty. The caller holds `len`, which keeps it in a register.
    #[inline(always)]
    pub(crate) fn push(&mut self, len: &mut usize, mask: u64, note: T) {
        self.entries[*len % (2 * CHUNK)] = (mask, note);
        *len += usize::from(mask != 0);
    }

    /// Yields what remains of a mask for each of its bits; the lowest bit is the current one.
    #[inline(always)]
    pub(crate) fn bits(&mut self, len: usize) -> impl Iterator<Item = (u64, &T)> {
        self.entries[len % (2 * CHUNK)].0 = 0;
        let entries = &self.entries;
        let (mut index, mut mask) = (0, entries[0].0);
        std::iter::from_fn(
            #[inline(always)]
            move || {
                if mask == 0 {
                    return None;
                }
                let current = (mask, &entries[index % (2 * CHUNK)].1);
                let following = entries[(index + 1) % (2 * CHUNK)].0;
                let rest = mask & (mask - 1);
                index += usize::from(rest == 0);
                mask = select_unpredictable(rest == 0, following, rest);
                Some(current)
            },
        )
    }
}
