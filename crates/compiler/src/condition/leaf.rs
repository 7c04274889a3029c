//! A string, number, boolean or null, in a form that compares in a few instructions.

use std::fmt;
use std::hash::{BuildHasher, Hash, Hasher};

use fearless_simd::Simd;
use foldhash::fast::FixedState;

use super::decimal::{Decimal, exact_form, spell_exact_form};
use crate::{Example, HeapSize, quoted};

/// Bytes of a string that its key holds.
const HEAD: usize = 16;

/// Tags below these are the lengths of strings.
const LONG_NUMBER: u32 = u32::MAX - 4;
const NUMBER: u32 = u32::MAX - 3;
const TRUE: u32 = u32::MAX - 2;
const FALSE: u32 = u32::MAX - 1;
const NULL: u32 = u32::MAX;

/// Equal values have equal keys. The reverse holds too, except for long strings and long numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    /// A string's first bytes padded with zeros, or a [`Decimal`].
    words: [u64; 2],
    tag: u32,
}

impl Key {
    #[inline(always)]
    fn new(bits: u128, tag: u32) -> Self {
        Self { words: [bits as u64, (bits >> 64) as u64], tag }
    }

    #[inline(always)]
    fn bits(&self) -> u128 {
        u128::from(self.words[0]) | u128::from(self.words[1]) << 64
    }

    #[inline(always)]
    fn same(&self, other: &Self) -> bool {
        (self.words[0] ^ other.words[0])
            | (self.words[1] ^ other.words[1])
            | u64::from(self.tag ^ other.tag)
            == 0
    }

    #[inline(always)]
    fn is_whole(&self) -> bool {
        !(HEAD as u32 + 1..=LONG_NUMBER).contains(&self.tag)
    }
}

/// A leaf of an event.
#[derive(Clone, Copy, Debug)]
pub struct Leaf<'a> {
    key: Key,
    /// A string's content, or the spelling of a number that the key cannot hold.
    text: &'a [u8],
}

impl<'a> Leaf<'a> {
    /// `true`.
    pub const TRUE: Self = Self { key: Key { words: [0; 2], tag: TRUE }, text: b"true" };
    /// `false`.
    pub const FALSE: Self = Self { key: Key { words: [0; 2], tag: FALSE }, text: b"false" };
    /// `null`.
    pub const NULL: Self = Self { key: Key { words: [0; 2], tag: NULL }, text: b"null" };

    /// A string with this unescaped content.
    #[inline]
    pub fn string(content: &'a [u8]) -> Self {
        let mut head = [0; HEAD];
        let len = content.len().min(HEAD);
        head[..len].copy_from_slice(&content[..len]);
        Self::string_with_head(content, &head)
    }

    /// The same, but faster: `head` is the first bytes of `content`, followed by anything.
    #[inline(always)]
    pub fn string_with_head(content: &'a [u8], head: &[u8; HEAD]) -> Self {
        const MASKS: [u128; HEAD + 1] = {
            let mut masks = [u128::MAX; HEAD + 1];
            let mut len = 0;
            while len < HEAD {
                masks[len] = (1 << (8 * len)) - 1;
                len += 1;
            }
            masks
        };
        let bits = u128::from_le_bytes(*head) & MASKS[content.len().min(HEAD)];
        Self { key: Key::new(bits, content.len() as u32), text: content }
    }

    /// The JSON number at the start of `text`.
    #[inline(never)]
    pub fn number(text: &'a [u8]) -> Self {
        let (decimal, len) = Decimal::read(text);
        let tag = NUMBER - u32::from(decimal.is_truncated());
        Self { key: Key::new(decimal.0.cast_unsigned(), tag), text: &text[..len] }
    }

    /// The same, but faster, unless the number has an exponent or is long.
    #[inline(always)]
    pub fn short_number<S: Simd>(simd: S, text: &[u8; 64]) -> Option<Self> {
        let Decimal(bits) = Decimal::read_short(simd, text)?;
        Some(Self { key: Key::new(bits.cast_unsigned(), NUMBER), text: &[] })
    }

    /// The number, boolean or null with this valid JSON text.
    pub fn bare(json: &'a [u8]) -> Self {
        match json {
            b"true" => Self::TRUE,
            b"false" => Self::FALSE,
            b"null" => Self::NULL,
            _ => Self::number(json),
        }
    }

    /// Whether two leaves have the same value.
    pub fn equals(&self, other: &Self) -> bool {
        Literal::new(*self).equals(other)
    }

    /// Whether two leaves are surely equal. Long numbers may be equal though spelt apart.
    #[inline]
    pub fn is_spelt_as(&self, other: &Self) -> bool {
        self.key.same(&other.key) && (self.key.is_whole() || self.text == other.text)
    }

    /// A hash that equal values share.
    #[inline(always)]
    pub fn hash_code(&self) -> u64 {
        self.hash_to(HashDepth::Whole)
    }

    #[inline(always)]
    pub(crate) fn hash_to(&self, depth: HashDepth) -> u64 {
        let Key { words: [low, high], tag } = self.key;
        if (depth == HashDepth::Whole) & (HEAD as u32 + 1..LONG_NUMBER).contains(&tag) {
            return hash_long(self.text);
        }
        let (low, high) =
            (low ^ 0x243f_6a88_85a3_08d3, high ^ u64::from(tag) ^ 0x9e37_79b9_7f4a_7c15);
        let product = u128::from(low) * u128::from(high);
        product as u64 ^ (product >> 64) as u64
    }

    #[inline(always)]
    pub(crate) fn as_string(&self) -> Option<&'a [u8]> {
        (self.key.tag < LONG_NUMBER).then_some(self.text)
    }

    #[inline(always)]
    pub(crate) fn as_number(&self) -> Option<Decimal> {
        matches!(self.key.tag, LONG_NUMBER | NUMBER).then(|| Decimal(self.key.bits().cast_signed()))
    }
}

/// How much of a long string goes into its hash.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum HashDepth {
    /// Its length and first bytes, which are at hand.
    Head,
    Whole,
}

#[inline(never)]
pub(crate) fn hash_long(text: &[u8]) -> u64 {
    let mut hasher = FixedState::default().build_hasher();
    hasher.write(text);
    hasher.finish()
}

/// A value that a pattern names.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Literal {
    key: Key,
    /// Unless the key is the whole value: the content, or the number's exact form.
    text: Option<Box<[u8]>>,
}

impl Literal {
    pub(crate) fn new(leaf: Leaf<'_>) -> Self {
        let text = (!leaf.key.is_whole()).then(|| match leaf.key.tag {
            LONG_NUMBER => exact_form(leaf.text).collect(),
            _ => leaf.text.into(),
        });
        Self { key: leaf.key, text }
    }

    /// The value, in a form that an event can have.
    pub(crate) fn example(&self) -> Example {
        match (self.key.tag, &self.text) {
            (LONG_NUMBER, Some(form)) => {
                Example::Bare(spell_exact_form(self.key.bits().cast_signed() < 0, form))
            }
            (NUMBER.., _) => Example::Bare(self.to_string()),
            (_, Some(content)) => Example::string(content),
            (len, None) => Example::string(&self.key.bits().to_le_bytes()[..len as usize]),
        }
    }

    /// Whether its key is not all of it.
    pub(crate) fn is_long(&self) -> bool {
        self.text.is_some()
    }

    /// Whether a leaf has this value.
    #[inline(always)]
    pub fn equals(&self, leaf: &Leaf<'_>) -> bool {
        self.key.same(&leaf.key)
            && match &self.text {
                None => true,
                Some(form) if self.key.tag == LONG_NUMBER => has_exact_form(leaf.text, form),
                Some(content) => **content == *leaf.text,
            }
    }

    /// The [`hash_code`](Leaf::hash_code) of the leaves that have this value.
    #[inline]
    pub fn hash_code(&self) -> u64 {
        self.hash_to(HashDepth::Whole)
    }

    #[inline]
    pub(crate) fn hash_to(&self, depth: HashDepth) -> u64 {
        Leaf { key: self.key, text: self.text.as_deref().unwrap_or_default() }.hash_to(depth)
    }
}

#[cold]
fn has_exact_form(number: &[u8], form: &[u8]) -> bool {
    exact_form(number).eq(form.iter().copied())
}

impl Hash for Literal {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.hash_code());
    }
}

impl HeapSize for Literal {
    fn heap_size(&self) -> usize {
        self.text.as_ref().map_or(0, |text| text.len())
    }
}

impl fmt::Display for Literal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.key.tag {
            TRUE => f.write_str("true"),
            FALSE => f.write_str("false"),
            NULL => f.write_str("null"),
            NUMBER | LONG_NUMBER => Decimal(self.key.bits().cast_signed()).fmt(f),
            len => match &self.text {
                Some(content) => quoted(content).fmt(f),
                None => quoted(&self.key.bits().to_le_bytes()[..len as usize]).fmt(f),
            },
        }
    }
}
