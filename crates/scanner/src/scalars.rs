//! Checks numbers, `true`, `false` and `null`.

use std::hint::select_unpredictable;

use fearless_simd::{prelude::*, u8x32};

use crate::text::Text;

/// Bytes that may follow a scalar, as far as the grammar pass does not judge them itself.
const ENDS_SCALAR: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0;
    while byte < 256 {
        table[byte] = matches!(byte as u8, b',' | b'}' | b']' | b' ' | b'\t' | b'\n' | b'\r');
        byte += 1;
    }
    table
};

/// Whether a valid scalar starts at `at`. Literals and numbers without an exponent take one path
/// with no branch, since events mix them in no order that a CPU could predict.
#[inline(always)]
pub(crate) fn is_scalar<S: Simd>(simd: S, text: Text<'_>, at: usize) -> bool {
    let window: &[u8; 32] = text.window(at);
    let bytes = u8x32::from_slice(simd, window);
    let digits = (bytes - b'0').simd_le(9).to_bitmask();
    let before_digit = digits >> 1;
    let minus = u64::from(window[0] == b'-');
    let first_digit = 1 + minus;
    let leading_zeros = bytes.simd_eq(b'0').to_bitmask() & before_digit;
    let starts_number = first_digit & digits & !leading_zeros != 0;
    let integer = digits | minus;
    let point = !integer & (integer + 1) & bytes.simd_eq(b'.').to_bitmask() & before_digit;
    let number_len = (integer | point).trailing_ones() as usize;

    let head = u32::from_le_bytes(*window.first_chunk().expect("the window is longer"));
    let is_false = (head == u32::from_le_bytes(*b"fals")) & (window[4] == b'e');
    let is_literal =
        is_false | (head == u32::from_le_bytes(*b"true")) | (head == u32::from_le_bytes(*b"null"));

    let len = select_unpredictable(starts_number, number_len, 4 + usize::from(is_false));
    // A number that fills the window wraps round to its own first byte, which ends nothing.
    let ends = ENDS_SCALAR[usize::from(window[len % 32])];
    ((starts_number | is_literal) & ends) || is_number(&text.bytes[at..])
}

/// The whole grammar of numbers, a byte at a time.
#[inline(never)]
fn is_number(text: &[u8]) -> bool {
    fn digits(text: &[u8]) -> Option<&[u8]> {
        let count = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
        (count > 0).then(|| &text[count..])
    }
    let after = || {
        let mut rest = match text.strip_prefix(b"-").unwrap_or(text) {
            [b'0', rest @ ..] => rest,
            rest => digits(rest)?,
        };
        if let [b'.', fraction @ ..] = rest {
            rest = digits(fraction)?;
        }
        if let [b'e' | b'E', b'+' | b'-', exponent @ ..] | [b'e' | b'E', exponent @ ..] = rest {
            rest = digits(exponent)?;
        }
        rest.first()
    };
    after().is_some_and(|&byte| ENDS_SCALAR[usize::from(byte)])
}
