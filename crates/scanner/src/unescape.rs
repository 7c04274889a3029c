//! Decodes the escapes of a JSON string.

use fearless_simd::{prelude::*, u8x32};

use crate::{Document, Span};

impl Span {
    /// The size of a buffer for [`Document::unescape`].
    #[inline(always)]
    pub fn room(self) -> usize {
        self.end.saturating_sub(self.start) + 32
    }
}

impl Document<'_> {
    /// Decodes a string into the start of `out`, and returns the length. Half a surrogate pair reads
    /// as U+FFFD. It copies 32 bytes at a time, so what follows in `out` is unspecified.
    ///
    /// # Panics
    /// If `out` is shorter than the span's [`room`](Span::room).
    #[inline(always)]
    pub fn unescape<S: Simd>(&self, simd: S, span: Span, out: &mut [u8]) -> usize {
        let (mut at, mut len) = (span.start, 0);
        while at < span.end {
            let window: &[u8; 32] = self.window(at);
            if window[0] == b'\\' {
                let (character, used) = escape(window);
                len += character.encode_utf8(&mut out[len..]).len();
                at += used;
                continue;
            }
            out[len..len + window.len()].copy_from_slice(window);
            let backslashes =
                u8x32::load_array_ref(simd, window).simd_eq(b'\\').to_bitmask() as u32;
            let plain = (backslashes.trailing_zeros() as usize).min(span.end - at);
            (at, len) = (at + plain, len + plain);
        }
        len
    }
}

/// The character that the escape at the start of `text` stands for, and that escape's length.
#[inline(always)]
fn escape(text: &[u8; 32]) -> (char, usize) {
    const NAMED: [u8; 128] = {
        let mut named = [0; 128];
        let (names, bytes) = (b"bfnrt\"\\/", b"\x08\x0c\n\r\t\"\\/");
        let mut index = 0;
        while index < names.len() {
            named[names[index] as usize] = bytes[index];
            index += 1;
        }
        named
    };
    let (code, len) = match code_unit(text) {
        None => return (char::from(NAMED[usize::from(text[1]) % NAMED.len()]), 2),
        Some(high @ 0xd800..0xdc00) => match code_unit(&text[6..]) {
            Some(low @ 0xdc00..0xe000) => (0x10000 + ((high - 0xd800) << 10) + (low - 0xdc00), 12),
            _ => (high, 6),
        },
        Some(unit) => (unit, 6),
    };
    (char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER), len)
}

#[inline(always)]
fn code_unit(text: &[u8]) -> Option<u32> {
    let digits = u32::from_be_bytes(*text.strip_prefix(b"\\u")?.first_chunk()?);
    // Bit 6 tells a letter from a decimal digit.
    let values = (digits & 0x0f0f_0f0f) + 9 * (digits >> 6 & 0x0101_0101);
    let pairs = (values | values >> 4) & 0x00ff_00ff;
    Some((pairs | pairs >> 8) & 0xffff)
}
