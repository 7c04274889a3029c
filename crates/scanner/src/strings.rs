//! Finds the strings of a block, and checks their escapes and control characters.

use fearless_simd::{prelude::*, u8x64};

use crate::Isa;
use crate::bits::equal;

const EVEN: u64 = 0x5555_5555_5555_5555;

/// Where one block's strings lie.
pub(crate) struct Strings {
    /// Quotes that open or close a string.
    pub(crate) quotes: u64,
    /// Each string from its opening quote up to, but without, its closing one.
    pub(crate) inside: u64,
    /// Nonzero if an escape or a control character is not allowed where it stands.
    pub(crate) faults: u64,
}

/// The state of strings at a boundary between blocks.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct StringState {
    /// All ones inside a string, else zero.
    inside: u64,
    /// Bit 63: the next byte is escaped. Bits 0 to 3: bytes that a `\u` still needs.
    pending: u64,
}

impl StringState {
    /// Steps over one block. Without `VALIDATE`, no fault is looked for.
    #[inline(always)]
    pub(crate) fn step<S: Simd, const VALIDATE: bool>(
        &mut self,
        isa: Isa,
        block: u8x64<S>,
    ) -> Strings {
        let mut quotes = equal(block, b'"');
        let (mut faults, mut controls) = (0, 0);
        let is_backslash = block.simd_eq(b'\\');
        let is_control = block.simd_le(0x1f);
        let is_rare = if VALIDATE { is_backslash | is_control } else { is_backslash };
        if is_rare.any_true() | (self.pending != 0) {
            let backslashes = is_backslash.to_bitmask();
            if backslashes | self.pending != 0 {
                let owed_digits = self.pending & 0xf;
                let escaped = self.escaped(backslashes);
                if VALIDATE && (escaped & !quotes) | owed_digits != 0 {
                    faults = self.check_escapes(block, escaped & !quotes, owed_digits);
                }
                quotes &= !escaped;
            }
            if VALIDATE && is_control.any_true() {
                controls = is_control.to_bitmask();
                let is_space = block.simd_eq(b'\n') | block.simd_eq(b'\r') | block.simd_eq(b'\t');
                faults |= controls & !is_space.to_bitmask();
            }
        }
        let inside = isa.prefix_xor(quotes) ^ self.inside;
        self.inside = (inside.cast_signed() >> 63).cast_unsigned();
        Strings { quotes, inside, faults: faults | (controls & inside) }
    }

    /// The bytes, other than backslashes, that follow an odd run of backslashes. A run is odd when
    /// its first byte and the byte after it lie at positions of different parity.
    #[inline(always)]
    fn escaped(&mut self, backslashes: u64) -> u64 {
        let carried = self.pending >> 63;
        let runs = backslashes & !carried;
        let firsts = runs & !(runs << 1);
        let after_even = runs.wrapping_add(firsts & EVEN);
        let (after_odd, spills) = runs.overflowing_add(firsts & !EVEN);
        self.pending = u64::from(spills) << 63;
        ((after_even & !EVEN) | (after_odd & EVEN) | carried) & !backslashes
    }

    /// Returns the escaped bytes that name no escape, and the digits of `\u` that are not hex.
    #[inline(always)]
    fn check_escapes<S: Simd>(&mut self, block: u8x64<S>, escaped: u64, owed_digits: u64) -> u64 {
        let unicode = escaped & equal(block, b'u');
        let mut faults = escaped & !unicode;
        if faults != 0 {
            let is_named = block.simd_eq(b'n')
                | block.simd_eq(b't')
                | block.simd_eq(b'r')
                | block.simd_eq(b'/')
                | block.simd_eq(b'b')
                | block.simd_eq(b'f');
            faults &= !is_named.to_bitmask();
        }
        let two = u128::from(unicode) << 1 | u128::from(unicode) << 2;
        let digits = two | two << 2;
        self.pending |= (digits >> 64) as u64;
        let is_hex = (block - b'0').simd_le(9) | ((block | 0x20) - b'a').simd_le(5);
        faults | ((digits as u64 | owed_digits) & !is_hex.to_bitmask())
    }
}
