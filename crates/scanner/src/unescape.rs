//! Decodes the escapes of a JSON string.

use fearless_simd::{prelude::*, u8x32, u32x8};

use crate::{Document, Item, Span};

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

    /// Decodes a member's key if it comes to under 32 bytes. It gives those, followed by anything,
    /// their number, and the offset of the closing quote.
    ///
    /// The key is put together in a register: a read of what several writes have just put in memory
    /// would wait for them all.
    #[inline(always)]
    pub fn unescape_short_key<S: Simd>(
        &self,
        simd: S,
        member: Item,
    ) -> Option<(u8x32<S>, usize, usize)> {
        let lanes = u8x32::from_fn(simd, |lane| lane as u8);
        // The text from `origin` lines up with the part of the key that is still to come.
        let (mut origin, mut len, mut key) = (self.start(member) + 1, 0, lanes);
        while len < 32 {
            let text = u8x32::load_array_ref(simd, self.window(origin));
            key = lanes.simd_lt(len as u8).select(key, text);
            if self.bytes().get(origin + len) != Some(&b'\\') {
                let stops = (text.simd_eq(b'"') | text.simd_eq(b'\\')).to_bitmask() as u32;
                len = (stops >> len << len | 1 << 31).trailing_zeros() as usize;
            }
            let stop: &[u8; 32] = self.window(origin + len);
            if stop[0] != b'\\' {
                return (stop[0] == b'"').then_some((key, len, origin + len));
            }
            let (character, used) = escape(stop);
            let (bytes, width) = utf8(character);
            let bytes = u32x8::splat(simd, bytes.rotate_left(8 * len as u32)).bitcast();
            key = lanes.simd_lt(len as u8).select(key, bytes);
            (origin, len) = (origin + used - width, len + width);
        }
        None
    }
}

/// A character's bytes as one word, and their number.
#[inline(always)]
fn utf8(character: char) -> (u32, usize) {
    if character.is_ascii() {
        return (character.into(), 1);
    }
    let mut bytes = [0; 4];
    let width = character.encode_utf8(&mut bytes).len();
    (u32::from_le_bytes(bytes), width)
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
