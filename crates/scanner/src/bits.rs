//! Arithmetic on masks with one bit for each byte of the text.
//!
//! A block's mask is a word, and a vector holds the masks of eight blocks. Working on those at once
//! takes a fraction of the instructions, and a [`Carry`] makes the lanes act as one long number.

use std::hint::select_unpredictable;
use std::ops::Index;

use fearless_simd::{mask64x8, prelude::*, u8x64, u64x8};

/// Bytes in a block.
pub(crate) const BLOCK: usize = 64;
/// Blocks in a group.
pub(crate) const LANES: usize = 8;
/// Blocks that go through all passes together, so that what the passes share stays in L1.
pub(crate) const CHUNK: usize = 64;

/// A bit for each byte of a group.
pub(crate) type Bits<S> = u64x8<S>;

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

/// A bit for each block of the group whose mask is not empty.
#[inline(always)]
pub(crate) fn occupied<S: Simd>(bits: Bits<S>) -> u64 {
    bits.simd_ne(0).to_bitmask()
}

/// The last bit of each lane.
#[inline(always)]
fn last_bits<S: Simd>(bits: Bits<S>) -> u64 {
    bits.cast_signed().simd_lt(0).to_bitmask()
}

/// What one group's mask passes on to the next group: 0 or 1.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Carry(pub(crate) u64);

impl Carry {
    /// The byte after each of `marks`.
    #[inline(always)]
    pub(crate) fn after<S: Simd>(&mut self, marks: Bits<S>) -> Bits<S> {
        let carried = std::mem::replace(&mut self.0, last_bits(marks) >> (LANES - 1));
        (marks << 1) | (marks >> 63).shift_elements_right::<1>(carried)
    }

    /// The byte after each of `runs` whose first byte is in `firsts`. One addition moves all the
    /// marks, as a carry ripples through a run of ones.
    #[inline(always)]
    pub(crate) fn past<S: Simd>(&mut self, firsts: Bits<S>, runs: Bits<S>) -> Bits<S> {
        let sum = runs + firsts;
        // A lane makes a carry or, if it is all ones, hands one on. So a second addition, with a bit
        // for each lane, finds the carries between lanes.
        let (made, full) = (last_bits(runs & !sum | firsts), sum.simd_eq(u64::MAX).to_bitmask());
        let carries = (2 * made + self.0 + full) ^ full;
        self.0 = carries >> LANES;
        mask64x8::from_bitmask(sum.simd, carries).select(sum + 1, sum) & !runs
    }

    /// The first byte after each of `marks` that is not in `skip`. No mark may lie in `skip`.
    #[inline(always)]
    pub(crate) fn next<S: Simd>(&mut self, marks: Bits<S>, skip: Bits<S>) -> Bits<S> {
        let mut carried = *self;
        let after = carried.after(marks);
        // Compact JSON has nothing to skip. Its branch spares the long wait for the carries.
        if occupied(after & skip) == 0 {
            *self = carried;
            return after;
        }
        self.0 = 0;
        let skipped = self.past(after & skip, skip);
        self.0 |= carried.0;
        skipped | after & !skip
    }

    /// Sets each bit to the XOR of itself and all earlier bits.
    #[inline(always)]
    pub(crate) fn prefix_xor<S: Simd>(&mut self, mut bits: Bits<S>) -> Bits<S> {
        bits ^= (bits << 1) ^ (bits << 2);
        bits ^= (bits << 3) ^ (bits << 6);
        bits ^= (bits << 9) ^ (bits << 18);
        bits ^= (bits << 27) ^ (bits << 54);
        let mut odd = last_bits(bits) << 1 | self.0;
        odd ^= (odd << 1) ^ (odd << 2);
        odd ^= (odd << 3) ^ (odd << 6);
        self.0 = odd >> LANES & 1;
        mask64x8::from_bitmask(bits.simd, odd).select(!bits, bits)
    }
}

/// One mask for each block of a chunk, and room to fill up the last group.
#[derive(Clone, Debug)]
#[repr(align(64))]
pub(crate) struct Column([u64; CHUNK + LANES]);

impl Default for Column {
    fn default() -> Self {
        Self([0; CHUNK + LANES])
    }
}

impl Column {
    #[inline(always)]
    pub(crate) fn store<S: Simd>(&mut self, first: usize, bits: Bits<S>) {
        bits.store_slice(&mut self.0[first.min(CHUNK)..][..LANES]);
    }

    /// Each set bit of the `occupied` blocks, as its block and what remains of that block's mask.
    ///
    /// It does not branch on the masks. A loop for each block would be mispredicted about once a
    /// block, which costs more than the rest of that block's work.
    #[inline(always)]
    pub(crate) fn bits(&self, mut occupied: u64) -> impl Iterator<Item = (usize, u64)> {
        // With no blocks left this is the spare mask after the chunk, which is never looked at.
        let first_mask = |blocks: u64| self.0[blocks.trailing_zeros() as usize];
        let mut mask = first_mask(occupied);
        std::iter::from_fn(
            #[inline(always)]
            move || {
                if occupied == 0 {
                    return None;
                }
                let current = (occupied.trailing_zeros() as usize, mask);
                let (rest, later) = (mask & mask.wrapping_sub(1), occupied & (occupied - 1));
                mask = select_unpredictable(rest == 0, first_mask(later), rest);
                occupied = select_unpredictable(rest == 0, later, occupied);
                Some(current)
            },
        )
    }
}

impl Index<usize> for Column {
    type Output = u64;

    #[inline(always)]
    fn index(&self, block: usize) -> &u64 {
        &self.0[block % CHUNK]
    }
}
