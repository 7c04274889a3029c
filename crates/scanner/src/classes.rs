//! Sorts the bytes of a chunk into the classes that JSON's structure rests on.

use fearless_simd::{prelude::*, u8x64, u32x16};

use crate::bits::{BLOCK, Bits, CHUNK, LANES, equal, merge_brackets};
use crate::isa::prefetch;
use crate::text::Text;

/// How far ahead to ask for memory. Past the end of one event there usually lies the next.
const PREFETCH_BYTES: usize = 2048;

/// Where each class occurs, inside strings too.
#[derive(Debug, Default)]
pub(crate) struct Classes {
    pub(crate) quotes: Class,
    pub(crate) backslashes: Class,
    pub(crate) openers: Class,
    pub(crate) closers: Class,
    pub(crate) commas: Class,
    pub(crate) colons: Class,
    /// Spaces and control characters.
    pub(crate) spaces: Class,
    pub(crate) digits: Class,
    pub(crate) zeros: Class,
    pub(crate) minuses: Class,
    pub(crate) points: Class,
}

/// Whether a chunk has bytes that need a closer look.
#[derive(Clone, Copy)]
pub(crate) struct RareBytes {
    pub(crate) control: bool,
    pub(crate) non_ascii: bool,
}

impl Classes {
    /// Classifies so many `blocks` from `offset`, and fills up the last group with spaces.
    #[inline(always)]
    pub(crate) fn fill<S: Simd, const VALIDATE: bool>(
        &mut self,
        simd: S,
        text: Text<'_>,
        (offset, blocks): (usize, usize),
    ) -> RareBytes {
        let (whole, rest) = text.bytes[offset..].as_chunks::<BLOCK>();
        let last = text.window(text.bytes.len() - rest.len());
        let (mut lowest, mut union) = (u8x64::splat(simd, u8::MAX), u8x64::splat(simd, 0));
        for index in 0..blocks {
            // Of a trusted text, perhaps only the first group will be read.
            if VALIDATE || blocks != LANES {
                prefetch(whole.as_ptr().wrapping_add(index + PREFETCH_BYTES / BLOCK).cast());
            }
            let block = u8x64::load_array_ref(simd, whole.get(index).unwrap_or(last));
            self.quotes.set(index, equal(block, b'"'));
            self.backslashes.set(index, equal(block, b'\\'));
            self.openers.set(index, equal(merge_brackets(block), b'{'));
            self.closers.set(index, equal(merge_brackets(block), b'}'));
            self.commas.set(index, equal(block, b','));
            self.spaces.set(index, block.simd_le(b' ').to_bitmask());
            if VALIDATE {
                self.colons.set(index, equal(block, b':'));
                self.digits.set(index, digits(block));
                self.zeros.set(index, equal(block, b'0'));
                self.minuses.set(index, equal(block, b'-'));
                self.points.set(index, equal(block, b'.'));
                (lowest, union) = (lowest.min(block), union | block);
            }
        }
        // The classes of numbers count only where no other does, so they may stay as they are.
        let Self { quotes, backslashes, openers, closers, commas, colons, spaces, .. } = self;
        for class in [quotes, backslashes, openers, closers, commas, colons] {
            class.pad(simd, blocks, 0);
        }
        spaces.pad(simd, blocks, u32::MAX);
        RareBytes {
            control: lowest.simd_lt(b' ').any_true(),
            non_ascii: union.cast_signed().simd_lt(0).any_true(),
        }
    }
}

/// A signed comparison takes one instruction where an unsigned one may take two.
#[inline(always)]
fn digits<S: Simd>(block: u8x64<S>) -> u64 {
    (block + (0x7f - b'9')).cast_signed().simd_gt(0x7f - 10).to_bitmask()
}

/// One mask for each block of a chunk, and room to fill up the last group. They are stored in halves,
/// as vectors of 32 bytes give them.
#[derive(Debug)]
#[repr(align(64))]
pub(crate) struct Class([[u32; 2]; CHUNK + LANES]);

impl Default for Class {
    fn default() -> Self {
        Self([[0; 2]; CHUNK + LANES])
    }
}

impl Class {
    /// The masks of the eight blocks from `first`.
    #[inline(always)]
    pub(crate) fn load<S: Simd>(&self, simd: S, first: usize) -> Bits<S> {
        u32x16::from_slice(simd, self.0[first % CHUNK..][..LANES].as_flattened()).bitcast()
    }

    #[inline(always)]
    fn set(&mut self, block: usize, mask: u64) {
        self.0[block % CHUNK] = [mask as u32, (mask >> 32) as u32];
    }

    #[inline(always)]
    fn pad<S: Simd>(&mut self, simd: S, first: usize, half: u32) {
        u32x16::splat(simd, half)
            .store_slice(self.0[first.min(CHUNK)..][..LANES].as_flattened_mut());
    }
}
