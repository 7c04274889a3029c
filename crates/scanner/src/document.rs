//! A scanned text, read by item numbers and offsets. [`Value`] is the friendlier view.

use fearless_simd::{Level, dispatch, prelude::*, u8x32};

use crate::text::Text;
use crate::{EventError, Scanner, Value};

/// The root, a member of an object, or an element of an array. Items are numbered in text order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Item(pub u32);

impl Item {
    /// The whole object.
    pub const ROOT: Self = Self(0);

    /// The next item in the text: this one's first child, if it has any.
    #[inline]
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
#[derive(Debug)]
pub struct Document<'a> {
    bytes: &'a [u8],
    scanner: &'a mut Scanner,
}

impl<'a> Document<'a> {
    #[inline]
    pub(crate) fn new(bytes: &'a [u8], scanner: &'a mut Scanner) -> Self {
        Self { bytes, scanner }
    }

    /// The root object. After [`Scanner::scan_trusted`], it has only the members scanned so far.
    #[inline]
    pub fn root(&self) -> Value<'_> {
        Value::root(self)
    }

    /// The text that was scanned.
    #[inline]
    pub fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    /// Indexes more of a trusted text. Returns false if there was no more.
    #[inline]
    pub fn scan_more(&mut self) -> Result<bool, EventError> {
        if self.scanner.is_finished() {
            return Ok(false);
        }
        self.scanner.advance_trusted(self.bytes).map(|()| true)
    }

    /// The item after the last member of the root that has been scanned to its end.
    #[inline]
    pub fn end(&self) -> Item {
        Item(self.scanner.whole_items())
    }

    /// The item after `item` and its descendants: its next sibling, if it has one. For the root, use
    /// [`end`](Self::end).
    #[inline]
    pub fn skip(&self, item: Item) -> Item {
        let [_, descendants] = self.scanner.tape[item.0 as usize];
        Item(item.0 + 1 + descendants)
    }

    /// The offset of a member's key, or of an element.
    #[inline]
    pub fn start(&self, item: Item) -> usize {
        let [start, _] = self.scanner.tape[item.0 as usize];
        start as usize
    }

    /// A member's key.
    #[inline(always)]
    pub fn key(&self, member: Item) -> Span {
        self.quoted::<b'.'>(self.start(member))
    }

    /// The offset of the value whose key ends at `key_end`.
    #[inline(always)]
    pub fn value_after(&self, key_end: usize) -> usize {
        let rest = self.bytes.get(key_end + 1..).unwrap_or_default();
        key_end + 1 + rest.iter().take_while(|&&byte| byte == b':' || byte <= b' ').count()
    }

    /// The type of the value at an offset.
    #[inline(always)]
    pub fn kind(&self, at: usize) -> Kind {
        match self.bytes.get(at) {
            Some(b'"') => Kind::String,
            Some(b'{') => Kind::Object,
            Some(b'[') => Kind::Array,
            Some(b't') => Kind::True,
            Some(b'f') => Kind::False,
            Some(b'n') => Kind::Null,
            _ => Kind::Number,
        }
    }

    /// The string at an offset.
    #[inline(always)]
    pub fn string(&self, at: usize) -> Span {
        self.quoted::<b'\\'>(at)
    }

    /// The bytes of a span, as they are written.
    #[inline(always)]
    pub fn content(&self, span: Span) -> &'a [u8] {
        self.bytes.get(span.start..span.end).unwrap_or_default()
    }

    /// The `N` bytes from an offset, for `N` up to 64. Spaces stand for any past the end.
    #[inline(always)]
    pub fn window<const N: usize>(&self, at: usize) -> &[u8; N] {
        Text { bytes: self.bytes, tail: &self.scanner.tail }.window(at)
    }

    /// Reads the string that opens at `quote`. It is plain if it has no backslash and no `SPECIAL`.
    #[inline(always)]
    fn quoted<const SPECIAL: u8>(&self, quote: usize) -> Span {
        let start = quote + 1;
        let window: &[u8; 32] = self.window(start);
        let stops = dispatch!(Level::baseline(), simd => {
            let bytes = u8x32::from_slice(simd, window);
            (bytes.simd_eq(b'"') | bytes.simd_eq(b'\\') | bytes.simd_eq(SPECIAL)).to_bitmask()
        });
        let len = (stops | 1 << 31).trailing_zeros() as usize;
        if window[len % 32] == b'"' {
            return Span { start, end: start + len, plain: true };
        }
        let (end, plain) = closing_quote(self.bytes, start + len, SPECIAL);
        Span { start, end, plain }
    }
}

/// Finds the end of a string that is plain before `at`, and whether it stays plain.
fn closing_quote(bytes: &[u8], mut at: usize, special: u8) -> (usize, bool) {
    let rest = |at| bytes.get(at..).unwrap_or_default();
    at += memchr::memchr3(b'"', b'\\', special, rest(at)).unwrap_or(rest(at).len());
    if bytes.get(at) == Some(&b'"') {
        return (at, true);
    }
    let is_unescaped = |&quote: &usize| {
        bytes[at..at + quote].iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 0
    };
    let quote = memchr::memchr_iter(b'"', rest(at)).find(is_unescaped);
    (quote.map_or(bytes.len(), |quote| at + quote), false)
}
