//! Finds the strings of a group, and checks escapes and control characters.

use fearless_simd::{prelude::*, u8x64};

use crate::bits::{Bits, Carry, equal, occupied};
use crate::text::Text;

const EVEN: u64 = 0x5555_5555_5555_5555;

/// Where one group's strings lie.
pub(crate) struct Strings<S: Simd> {
    /// Quotes that open or close a string.
    pub(crate) quotes: Bits<S>,
    /// Each string from its opening quote up to, but without, its closing one.
    pub(crate) inside: Bits<S>,
    /// The escaped bytes, other than quotes and backslashes.
    pub(crate) escapes: Bits<S>,
}

/// The state of strings at a boundary between groups.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct StringState {
    inside: Carry,
    /// A run of backslashes that started at an even offset, and one that started at an odd one.
    even_run: Carry,
    odd_run: Carry,
}

impl StringState {
    #[inline(always)]
    pub(crate) fn step<S: Simd>(&mut self, quotes: Bits<S>, backslashes: Bits<S>) -> Strings<S> {
        let mut in_run = Carry(self.even_run.0 | self.odd_run.0);
        let mut escaped = Bits::splat(quotes.simd, 0);
        if occupied(backslashes) | in_run.0 != 0 {
            // A run escapes the byte after it if that and its first byte differ in parity.
            let firsts = backslashes & !in_run.after(backslashes);
            escaped = self.even_run.past(firsts & EVEN, backslashes) & !EVEN
                | self.odd_run.past(firsts & !EVEN, backslashes) & EVEN;
        }
        let (quotes, escapes) = (quotes & !escaped, escaped & !quotes);
        Strings { quotes, inside: self.inside.prefix_xor(quotes), escapes }
    }
}

/// Those `escapes` of the block at `offset` that name no escape, or lack their four hex digits.
#[inline(always)]
pub(crate) fn bad_escapes<S: Simd>(simd: S, text: Text<'_>, offset: usize, escapes: u64) -> u64 {
    let block = u8x64::load_array_ref(simd, text.window(offset));
    let unicode = escapes & equal(block, b'u');
    let mut faults = escapes & !unicode;
    if faults != 0 {
        let is_named = block.simd_eq(b'n')
            | block.simd_eq(b't')
            | block.simd_eq(b'r')
            | block.simd_eq(b'/')
            | block.simd_eq(b'b')
            | block.simd_eq(b'f');
        faults &= !is_named.to_bitmask();
    }
    if unicode != 0 {
        let near = hex_digits(block);
        let far = hex_digits(u8x64::load_array_ref(simd, text.window(offset + 4)));
        let ahead = |by: u32| near >> by | far << (4 - by);
        faults |= unicode & !(ahead(1) & ahead(2) & ahead(3) & far);
    }
    faults
}

#[inline(always)]
fn hex_digits<S: Simd>(block: u8x64<S>) -> u64 {
    ((block - b'0').simd_le(9) | ((block | 0x20) - b'a').simd_le(5)).to_bitmask()
}

/// The control characters of a block that are not whitespace between tokens.
#[inline(always)]
pub(crate) fn bad_controls<S: Simd>(block: u8x64<S>, inside: u64) -> u64 {
    let is_space = block.simd_eq(b'\n') | block.simd_eq(b'\r') | block.simd_eq(b'\t');
    block.simd_lt(b' ').to_bitmask() & (inside | !is_space.to_bitmask())
}
