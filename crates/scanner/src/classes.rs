//! Sorts the bytes of a chunk into the classes that JSON's structure rests on.
//!
//! A byte's *code* is the AND of two table entries, one for each of its nibbles. Each bit of the codes
//! is stored as a mask, a *plane*, and a class is a few planes combined. Taking a mask out of a vector
//! is the costly step, so six planes are cheaper than a comparison for each of eleven classes.

use fearless_simd::{prelude::*, u8x16, u8x64, u32x16};

use crate::bits::{BLOCK, Bits, CHUNK, LANES};
use crate::isa::prefetch;
use crate::text::Text;

/// How far ahead to ask for memory. Past the end of one event there usually lies the next.
const PREFETCH_BYTES: usize = 2048;

const PLANES: usize = 6;
/// The planes that are enough for a trusted text.
const STRUCTURAL_PLANES: usize = 4;

// The tables are a solution, among many, to the constraints that this file's test checks.
const HIGH: [u8; 16] = [0x80, 0, 0xf8, 0x4c, 0, 0x70, 0, 0x50, 0, 0, 0, 0, 0, 0, 0, 0];
const LOW: [u8; 16] = [
    0x84, 0x64, 0xe4, 0x64, 0x64, 0x64, 0x64, 0x64, 0x64, 0xc4, 0xcc, 0xd0, 0xa0, 0x98, 0x68, 0xc8,
];

pub(crate) const QUOTES: Class = Class { set: 0xe0, clear: 0x00 };
pub(crate) const BACKSLASHES: Class = Class { set: 0x20, clear: 0xc0 };
pub(crate) const OPENERS: Class = Class { set: 0x50, clear: 0x80 };
pub(crate) const CLOSERS: Class = Class { set: 0x10, clear: 0xc0 };
pub(crate) const COMMAS: Class = Class { set: 0xa0, clear: 0x40 };
pub(crate) const SPACES: Class = Class { set: 0x80, clear: 0x70 };
pub(crate) const COLONS: Class = Class { set: 0x0c, clear: 0x00 };
pub(crate) const ZEROS: Class = Class { set: 0x04, clear: 0x40 };
pub(crate) const DIGITS: Class = Class { set: 0x04, clear: 0x08 };
pub(crate) const MINUSES: Class = Class { set: 0x18, clear: 0x00 };
pub(crate) const POINTS: Class = Class { set: 0x28, clear: 0x00 };

const fn code(byte: u8) -> u8 {
    HIGH[byte as usize >> 4] & LOW[byte as usize & 15]
}

/// The bytes whose code has the bits `set`, and none of the bits `clear`.
#[derive(Clone, Copy)]
pub(crate) struct Class {
    set: u8,
    clear: u8,
}

/// The planes of a chunk.
#[derive(Debug, Default)]
pub(crate) struct Classes([Plane; PLANES]);

/// The planes of one group of blocks.
#[derive(Clone, Copy)]
pub(crate) struct Group<'a, S> {
    simd: S,
    classes: &'a Classes,
    first: usize,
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
        let planes = &mut self.0[..if VALIDATE { PLANES } else { STRUCTURAL_PLANES }];
        let high = u8x64::block_splat(u8x16::from_slice(simd, &HIGH));
        let low = u8x64::block_splat(u8x16::from_slice(simd, &LOW));
        let (whole, rest) = text.bytes[offset..].as_chunks::<BLOCK>();
        let last = text.window(text.bytes.len() - rest.len());
        let (mut lowest, mut union) = (u8x64::splat(simd, u8::MAX), u8x64::splat(simd, 0));
        for index in 0..blocks {
            // Of a trusted text, perhaps only the first group will be read.
            if VALIDATE || blocks != LANES {
                prefetch(whole.as_ptr().wrapping_add(index + PREFETCH_BYTES / BLOCK).cast());
            }
            let block = u8x64::load_array_ref(simd, whole.get(index).unwrap_or(last));
            let mut codes = high.swizzle_dyn_within_blocks(block >> 4)
                & low.swizzle_dyn_within_blocks(block & 15);
            for plane in &mut *planes {
                plane.set(index, codes.cast_signed().simd_lt(0).to_bitmask());
                codes += codes;
            }
            if VALIDATE {
                (lowest, union) = (lowest.min(block), union | block);
            }
        }
        for (number, plane) in planes.iter_mut().enumerate() {
            plane.pad(simd, blocks, code(b' ') & bit(number) != 0);
        }
        RareBytes {
            control: lowest.simd_lt(b' ').any_true(),
            non_ascii: union.cast_signed().simd_lt(0).any_true(),
        }
    }

    /// The eight blocks from `first`.
    #[inline(always)]
    pub(crate) fn group<S: Simd>(&self, simd: S, first: usize) -> Group<'_, S> {
        Group { simd, classes: self, first }
    }
}

impl<S: Simd> Group<'_, S> {
    /// Where a class occurs, inside strings too.
    #[inline(always)]
    pub(crate) fn of(self, class: Class) -> Bits<S> {
        let mut bits = Bits::splat(self.simd, u64::MAX);
        for (number, plane) in self.classes.0.iter().enumerate() {
            if class.set & bit(number) != 0 {
                bits &= plane.load(self.simd, self.first);
            } else if class.clear & bit(number) != 0 {
                bits &= !plane.load(self.simd, self.first);
            }
        }
        bits
    }
}

/// The bit of a code that a plane holds.
const fn bit(plane: usize) -> u8 {
    0x80 >> plane
}

/// One mask for each block of a chunk, and room to fill up the last group. They are stored in halves,
/// as vectors of 32 bytes give them.
#[derive(Debug)]
#[repr(align(64))]
struct Plane([[u32; 2]; CHUNK + LANES]);

impl Default for Plane {
    fn default() -> Self {
        Self([[0; 2]; CHUNK + LANES])
    }
}

impl Plane {
    #[inline(always)]
    fn load<S: Simd>(&self, simd: S, first: usize) -> Bits<S> {
        u32x16::from_slice(simd, self.0[first % CHUNK..][..LANES].as_flattened()).bitcast()
    }

    #[inline(always)]
    fn set(&mut self, block: usize, mask: u64) {
        self.0[block % CHUNK] = [mask as u32, (mask >> 32) as u32];
    }

    #[inline(always)]
    fn pad<S: Simd>(&mut self, simd: S, first: usize, is_set: bool) {
        u32x16::splat(simd, if is_set { u32::MAX } else { 0 })
            .store_slice(self.0[first.min(CHUNK)..][..LANES].as_flattened_mut());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_class_holds_its_bytes_and_no_other() {
        let structural = [
            (QUOTES, "\""),
            (BACKSLASHES, "\\"),
            (OPENERS, "[{"),
            (CLOSERS, "]}"),
            (COMMAS, ","),
            (SPACES, "\t\n\r "),
        ];
        let others =
            [(COLONS, ":"), (ZEROS, "0"), (DIGITS, "0123456789"), (MINUSES, "-"), (POINTS, ".")];
        for (Class { set, clear }, expected) in structural.into_iter().chain(others) {
            let mut found = Vec::from_iter((0..=255).filter(|&it| code(it) & (set | clear) == set));
            if expected.ends_with(' ') {
                // Other control characters make a text invalid, whether they count as spaces or not.
                found.retain(|byte| *byte >= b' ' || expected.as_bytes().contains(byte));
            }
            assert_eq!(found, expected.as_bytes());
        }
        for (Class { set, clear }, _) in structural {
            assert_eq!((set | clear) << STRUCTURAL_PLANES, 0);
        }
    }
}
