//! A scanned text, read by item numbers and offsets. [`Value`] is the friendlier way.

use fearless_simd::{prelude::*, u8x32, u8x64};

use crate::Value;
use crate::bits::equal;
use crate::tape::Entry;
use crate::text::Text;

/// The root, a member of an object, or an element of an array. Items are numbered in text order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Item(pub u32);

impl Item {
    /// The whole object.
    pub const ROOT: Self = Self(0);

    /// The next item in the text: this one's first child, if it has any.
    #[inline(always)]
    pub fn following(self) -> Self {
        Self(self.0 + 1)
    }
}

/// The type of a JSON value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names are JSON's")]
pub enum Kind {
    Object,
    Array,
    String,
    Number,
    True,
    False,
    Null,
}

/// Where the content of a key or string lies, without its quotes.
#[derive(Clone, Copy, Debug)]
pub struct Span {
    /// The offset after the opening quote.
    pub start: usize,
    /// The offset of the closing quote.
    pub end: usize,
    /// Whether the content needs no decoding: it has no backslash and, in a key, no dot.
    pub plain: bool,
}

/// A text and its index. It borrows the scanner until the next text.
#[derive(Clone, Copy, Debug)]
pub struct Document<'a> {
    pub(crate) text: Text<'a>,
    pub(crate) tape: &'a [Entry],
    pub(crate) end: Item,
    pub(crate) is_whole: bool,
}

impl<'a> Document<'a> {
    /// The root object.
    #[inline]
    pub fn root(&self) -> Value<'_> {
        Value::root(self)
    }

    /// The text that was scanned.
    #[inline(always)]
    pub fn bytes(&self) -> &'a [u8] {
        self.text.bytes
    }

    /// False if [`Scanner::scan_head`](crate::Scanner::scan_head) left out members of the root.
    #[inline(always)]
    pub fn is_whole(&self) -> bool {
        self.is_whole
    }

    /// The item after the root's last member.
    #[inline(always)]
    pub fn end(&self) -> Item {
        self.end
    }

    /// The item after `item` and its descendants: its next sibling, if it has one. For the root, use
    /// [`end`](Self::end).
    #[inline(always)]
    pub fn skip(&self, item: Item) -> Item {
        let [_, descendants] = self.tape[item.0 as usize];
        Item(item.0 + 1 + descendants)
    }

    /// The offset of a member's key, or of an element.
    #[inline(always)]
    pub fn start(&self, item: Item) -> usize {
        let [start, _] = self.tape[item.0 as usize];
        start as usize
    }

    /// A member's key.
    #[inline(always)]
    pub fn key<S: Simd>(&self, simd: S, member: Item) -> Span {
        self.span(simd, self.start(member) + 1, b'.')
    }

    /// A member's key, if it is plain and ends in the 32 bytes that come with it.
    #[inline(always)]
    pub fn short_key<S: Simd>(&self, simd: S, member: Item) -> Option<(Span, &'a [u8; 32])> {
        let start = self.start(member) + 1;
        let window: &[u8; 32] = self.window(start);
        let bytes = u8x32::load_array_ref(simd, window);
        let stops = bytes.simd_eq(b'"') | bytes.simd_eq(b'\\') | bytes.simd_eq(b'.');
        let len = (stops.to_bitmask() as u32 | 1 << 31).trailing_zeros() as usize;
        (window[len] == b'"').then_some((Span { start, end: start + len, plain: true }, window))
    }

    /// The string at an offset.
    #[inline(always)]
    pub fn string<S: Simd>(&self, simd: S, at: usize) -> Span {
        self.span(simd, at + 1, b'\\')
    }

    /// Its content, if that is plain and ends in the 64 bytes that come with it.
    #[inline(always)]
    pub fn short_string<S: Simd>(&self, simd: S, at: usize) -> Option<(&'a [u8], &'a [u8; 64])> {
        let window: &[u8; 64] = self.window(at + 1);
        let bytes = u8x64::load_array_ref(simd, window);
        let stops = bytes.simd_eq(b'"') | bytes.simd_eq(b'\\');
        let len = (stops.to_bitmask() | 1 << 63).trailing_zeros() as usize;
        (window[len] == b'"').then(|| (&window[..len], window))
    }

    /// The offset and type of the value whose key ends at `key_end`.
    #[inline(always)]
    pub fn value_after(&self, key_end: usize) -> (usize, Kind) {
        let mut at = key_end + 2;
        if self.text.bytes.get(at) == Some(&b'"') {
            return (at, Kind::String);
        }
        while self.text.bytes.get(at).is_some_and(|&byte| byte == b':' || byte <= b' ') {
            at += 1;
        }
        (at, self.kind(at))
    }

    /// The type of the value at an offset.
    #[inline(always)]
    pub fn kind(&self, at: usize) -> Kind {
        const KINDS: [Kind; 256] = {
            let mut kinds = [Kind::Number; 256];
            kinds[b'"' as usize] = Kind::String;
            kinds[b'{' as usize] = Kind::Object;
            kinds[b'[' as usize] = Kind::Array;
            kinds[b't' as usize] = Kind::True;
            kinds[b'f' as usize] = Kind::False;
            kinds[b'n' as usize] = Kind::Null;
            kinds
        };
        self.text.bytes.get(at).map_or(Kind::Null, |&byte| KINDS[usize::from(byte)])
    }

    /// The `N` bytes from an offset, for `N` up to 64. Spaces stand for any past the end.
    #[inline(always)]
    pub fn window<const N: usize>(&self, at: usize) -> &'a [u8; N] {
        self.text.window(at)
    }

    /// The string whose content is at `start`. It is plain if it has no backslash and no `special`.
    #[inline(always)]
    fn span<S: Simd>(&self, simd: S, start: usize, special: u8) -> Span {
        let (mut at, mut plain) = (start, true);
        while at < self.text.bytes.len() {
            let bytes = u8x64::load_array_ref(simd, self.window(at));
            let (mut quotes, mut backslashes) = (equal(bytes, b'"'), equal(bytes, b'\\'));
            let odd = backslashes | equal(bytes, special);
            let mut step = 64;
            // Take off each escape that comes before the first quote.
            while backslashes & quotes.wrapping_sub(1) & !quotes != 0 {
                let escape = 1_u64 << backslashes.trailing_zeros();
                step += (escape >> 63) as usize;
                (quotes, backslashes) =
                    (quotes & !(escape << 1), backslashes & !(escape | escape << 1));
            }
            plain &= odd & quotes.wrapping_sub(1) & !quotes == 0;
            if quotes != 0 {
                return Span { start, end: at + quotes.trailing_zeros() as usize, plain };
            }
            at += step;
        }
        Span { start, end: start.max(self.text.bytes.len()), plain: false }
    }
}

impl Span {
    /// Its bytes in the scanned text, as they are written.
    #[inline(always)]
    pub fn of(self, text: &[u8]) -> &[u8] {
        text.get(self.start..self.end).unwrap_or_default()
    }
}
