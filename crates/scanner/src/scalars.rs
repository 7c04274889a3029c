//! Checks numbers, `true`, `false` and `null`.
//!
//! Masks settle the digits, sign and point of every number in a group at once. What is left are
//! *words*: the literals, and the exponents of numbers. Those are visited one at a time.

use fearless_simd::prelude::*;

use crate::bits::{Bits, Carry};
use crate::classes::{DIGITS, Group, MINUSES, POINTS, ZEROS};
use crate::text::Text;

/// Bytes that may follow a scalar, as far as the grammar does not judge them itself.
const ENDS_SCALAR: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0;
    while byte < 256 {
        table[byte] = matches!(byte as u8, b',' | b'}' | b']' | b' ' | b'\t' | b'\n' | b'\r');
        byte += 1;
    }
    table
};

/// The scalars of one group.
pub(crate) struct Scalars<S: Simd> {
    pub(crate) starts: Bits<S>,
    /// The first byte of each word.
    pub(crate) words: Bits<S>,
    pub(crate) faults: Bits<S>,
}

/// The state of scalars at a boundary between groups.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct ScalarState {
    any: Carry,
    digit: Carry,
    sign: Carry,
    point: Carry,
    leading_zero: Carry,
    fraction: Carry,
}

impl ScalarState {
    /// Steps over a group, whose `bytes` are neither structure nor strings.
    #[inline(always)]
    pub(crate) fn step<S: Simd>(&mut self, group: Group<'_, S>, bytes: Bits<S>) -> Scalars<S> {
        let digits = group.of(DIGITS) & bytes;
        let zeros = group.of(ZEROS);
        let minuses = group.of(MINUSES) & bytes;
        let points = group.of(POINTS) & bytes;

        let starts = bytes & !self.any.after(bytes);
        let after_digit = self.digit.after(digits);
        let after_sign = self.sign.after(minuses & starts);
        let after_point = self.point.after(points);
        let after_leading_zero = self.leading_zero.after(zeros & (starts | after_sign));
        let after_fraction = self.fraction.past(after_point & digits, digits);
        let faults = (after_sign | after_point) & !digits
            | after_leading_zero & digits
            | minuses & after_digit
            | points & (!after_digit | after_fraction);
        let words = bytes & !(digits | minuses | points) & (starts | after_digit);
        Scalars { starts, words, faults }
    }
}

/// Whether the word at `at` is a literal, or an exponent after digits, and ends its scalar. Literals
/// take one path with no branch, since events mix them in no order that a CPU could predict.
#[inline(always)]
pub(crate) fn is_word(text: Text<'_>, at: usize) -> bool {
    let &[before, a, b, c, d, e, f, _] = text.window(at.wrapping_sub(1));
    if before.is_ascii_digit() {
        return is_exponent(&text.bytes[at..]);
    }
    let head = u32::from_le_bytes([a, b, c, d]);
    let is = |word: &[u8; 4]| head == u32::from_le_bytes(*word);
    (is(b"true") | is(b"null")) & ENDS_SCALAR[usize::from(e)]
        | is(b"fals") & (e == b'e') & ENDS_SCALAR[usize::from(f)]
}

#[inline(never)]
fn is_exponent(text: &[u8]) -> bool {
    let ([b'e' | b'E', b'+' | b'-', digits @ ..] | [b'e' | b'E', digits @ ..]) = text else {
        return false;
    };
    let count = digits.iter().take_while(|byte| byte.is_ascii_digit()).count();
    count > 0 && digits.get(count).is_some_and(|&byte| ENDS_SCALAR[usize::from(byte)])
}
