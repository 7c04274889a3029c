//! A value of a scanned document, decoded only on request.

use std::borrow::Cow;
use std::fmt;

use fearless_simd::{Level, dispatch};

use crate::{Document, Item, Kind, Span};

/// A value inside a [`Document`]. Repeated keys and the spelling of numbers are kept.
#[derive(Clone, Copy)]
pub struct Value<'a> {
    document: &'a Document<'a>,
    item: Item,
    at: u32,
    /// How many enclosing containers close between this value and the next item.
    closers: u32,
}

impl<'a> Value<'a> {
    #[inline]
    pub(crate) fn root(document: &'a Document<'a>) -> Self {
        Self { document, item: Item::ROOT, at: document.start(Item::ROOT) as u32, closers: 0 }
    }

    /// Its type.
    #[inline]
    pub fn kind(self) -> Kind {
        self.document.kind(self.offset())
    }

    /// Where it starts in the text.
    #[inline]
    pub fn offset(self) -> usize {
        self.at as usize
    }

    /// Its JSON text, as written. The cost does not depend on its size.
    #[inline]
    pub fn raw(self) -> &'a [u8] {
        let (document, next) = (self.document, self.end());
        let mut text = document.bytes();
        let mut punctuation = self.closers;
        if next < document.end() {
            text = &text[..document.start(next)];
            punctuation += 1;
        }
        for _ in 0..punctuation {
            text = text.trim_ascii_end().split_last().map_or(text, |(_, rest)| rest);
        }
        text.trim_ascii_end().get(self.offset()..).unwrap_or_default()
    }

    /// Its content, if it is a string.
    #[inline]
    pub fn as_str(self) -> Option<Cow<'a, str>> {
        (self.kind() == Kind::String).then(|| {
            self.decode(
                dispatch!(Level::baseline(), simd => self.document.string(simd, self.offset())),
            )
        })
    }

    /// Its keys and values in order, if it is an object; else nothing.
    #[inline]
    pub fn members(self) -> impl Iterator<Item = (Cow<'a, str>, Value<'a>)> {
        self.children(Kind::Object).map(move |item| {
            let key = self.key(item);
            (self.decode(key), self.child(item, self.document.value_after(key.end).0))
        })
    }

    /// Its elements in order, if it is an array; else nothing.
    #[inline]
    pub fn elements(self) -> impl Iterator<Item = Value<'a>> {
        self.children(Kind::Array).map(move |item| self.child(item, self.document.start(item)))
    }

    /// The value at a path of keys joined by dots. As in patterns, `a.b` finds `{"a":{"b":1}}` and
    /// `{"a.b":1}` alike; if several values have the path, it returns one of them. It does not enter
    /// arrays: use [`elements`](Self::elements).
    #[inline]
    pub fn get(self, path: &str) -> Option<Value<'a>> {
        self.get_plain(path.as_bytes()).or_else(|| self.get_any_spelling(path))
    }

    /// Finds a path that is spelt one key to a level, by comparing text. Nothing is decoded.
    #[inline]
    fn get_plain(mut self, path: &[u8]) -> Option<Value<'a>> {
        let document = self.document;
        for key in path.split(|&byte| byte == b'.') {
            let first = key.first().unwrap_or(&b'"');
            let (item, end) = self.children(Kind::Object).find_map(|item| {
                let start = document.start(item) + 1;
                let text = document.bytes().get(start..)?;
                // The first byte and the closing quote rule out most keys at once.
                let is_like = (text.first() == Some(first)) & (text.get(key.len()) == Some(&b'"'));
                let is_same = |(a, b): (&u8, &u8)| a == b && !matches!(a, b'"' | b'\\');
                (is_like && text.iter().zip(key).all(is_same)).then_some((item, start + key.len()))
            })?;
            self = self.child(item, document.value_after(end).0);
        }
        Some(self)
    }

    #[inline(never)]
    fn get_any_spelling(self, path: &str) -> Option<Value<'a>> {
        self.members().find_map(|(key, value)| match path.strip_prefix(&*key)? {
            "" => Some(value),
            rest => value.get_any_spelling(rest.strip_prefix('.')?),
        })
    }

    #[inline]
    fn key(self, member: Item) -> Span {
        dispatch!(Level::baseline(), simd => match self.document.short_key(simd, member) {
            Some((span, _)) => span,
            None => self.document.key(simd, member),
        })
    }

    #[inline]
    fn end(self) -> Item {
        if self.item == Item::ROOT { self.document.end() } else { self.document.skip(self.item) }
    }

    #[inline]
    fn children(self, container: Kind) -> impl Iterator<Item = Item> {
        let end = if self.kind() == container { self.end() } else { self.item };
        let before_end = move |item| (item < end).then_some(item);
        std::iter::successors(before_end(self.item.following()), move |&item| {
            before_end(self.document.skip(item))
        })
    }

    #[inline]
    fn child(self, item: Item, at: usize) -> Self {
        let is_last = self.document.skip(item) == self.end();
        Self { item, at: at as u32, closers: if is_last { self.closers + 1 } else { 0 }, ..self }
    }

    #[inline]
    fn decode(self, span: Span) -> Cow<'a, str> {
        let content = span.of(self.document.bytes());
        if span.plain
            && let Ok(text) = str::from_utf8(content)
        {
            return Cow::Borrowed(text);
        }
        let mut decoded = vec![0; span.room()];
        let len =
            dispatch!(Level::baseline(), simd => self.document.unescape(simd, span, &mut decoded));
        decoded.truncate(len);
        // Only a trusted text can hold invalid UTF-8.
        let text = String::from_utf8(decoded);
        Cow::Owned(text.unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into()))
    }
}

impl fmt::Debug for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Value").field(&String::from_utf8_lossy(self.raw())).finish()
    }
}
