//! Sorts the bytes of a chunk into the classes that JSON's structure rests on.

use fearless_simd::{prelude::*, u8x64};

use crate::bits::{BLOCK, Bits, Column, LANES, equal, merge_brackets};
use crate::isa::prefetch;
use crate::text::Text;

/// How far ahead to ask for memory. Past the end of one event there usually lies the next.
const PREFETCH_BYTES: usize = 2048;

/// Where each class occurs, inside strings too.
#[derive(Debug, Default)]
pub(crate) struct Classes {
    pub(crate) quotes: Column,
    pub(crate) backslashes: Column,
    pub(crate) openers: Column,
    pub(crate) closers: Column,
    pub(crate) commas: Column,
    pub(crate) colons: Column,
    /// Spaces and control characters.
    pub(crate) spaces: Column,
    pub(crate) digits: Column,
    pub(crate) zeros: Column,
    pub(crate) minuses: Column,
    pub(crate) points: Column,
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
            self.quotes[index] = equal(block, b'"');
            self.backslashes[index] = equal(block, b'\\');
            self.openers[index] = equal(merge_brackets(block), b'{');
            self.closers[index] = equal(merge_brackets(block), b'}');
            self.commas[index] = equal(block, b',');
            self.spaces[index] = block.simd_le(b' ').to_bitmask();
            if VALIDATE {
                self.colons[index] = equal(block, b':');
                self.digits[index] = (block - b'0').simd_le(9).to_bitmask();
                self.zeros[index] = equal(block, b'0');
                self.minuses[index] = equal(block, b'-');
                self.points[index] = equal(block, b'.');
                (lowest, union) = (lowest.min(block), union | block);
            }
        }
        // The classes of numbers count only where no other does, so they may stay as they are.
        let Self { quotes, backslashes, openers, closers, commas, colons, spaces, .. } = self;
        for column in [quotes, backslashes, openers, closers, commas, colons] {
            column.store(blocks, Bits::splat(simd, 0));
        }
        spaces.store(blocks, Bits::splat(simd, u64::MAX));
        RareBytes {
            control: lowest.simd_lt(b' ').any_true(),
            non_ascii: union.cast_signed().simd_lt(0).any_true(),
        }
    }
}
