//! Wide reads from a text that has no padding.

use crate::bits::BLOCK;

/// The last 64 bytes of a text, then 64 spaces.
#[derive(Debug)]
pub(crate) struct Tail([u8; 2 * BLOCK]);

impl Default for Tail {
    fn default() -> Self {
        Self([b' '; 2 * BLOCK])
    }
}

impl Tail {
    #[inline(always)]
    pub(crate) fn fill(&mut self, text: &[u8]) {
        match text.last_chunk::<BLOCK>() {
            Some(last) => self.0[..BLOCK].copy_from_slice(last),
            None => self.0[BLOCK - text.len()..BLOCK].copy_from_slice(text),
        }
    }
}

/// A text that reads as if spaces followed it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Text<'a> {
    pub(crate) bytes: &'a [u8],
    /// Filled from `bytes`.
    pub(crate) tail: &'a Tail,
}

impl<'a> Text<'a> {
    /// The `N` bytes from `at`, for `N` up to 64.
    #[inline(always)]
    pub(crate) fn window<const N: usize>(self, at: usize) -> &'a [u8; N] {
        // Offsets fit in 32 bits. Saying so spares the check for overflow.
        let at = at as u32 as usize;
        let bytes = self.bytes.get(at..at + N).unwrap_or_else(|| {
            let left = self.bytes.len().saturating_sub(at);
            &self.tail.0[BLOCK - left..]
        });
        bytes.first_chunk().expect("the tail ends in a whole block of spaces")
    }
}
