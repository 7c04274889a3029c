//! What a pattern asks of the leaves on one path.

mod address;
mod atom;
mod decimal;
mod expression;
mod ignore_case;
mod interval;
mod leaf;
mod literal_set;
mod wildcard;

use std::fmt;
use std::sync::Arc;

pub(crate) use atom::Atom;
pub(crate) use decimal::Decimal;
pub(crate) use expression::Expression;
pub(crate) use ignore_case::{IgnoreCase, fold_case, folded};
pub(crate) use interval::{Domain, Interval};
pub(crate) use leaf::{HashDepth, hash_long};
pub use leaf::{Leaf, Literal};
pub(crate) use literal_set::LiteralSet;
pub(crate) use wildcard::Wildcard;

use crate::{HeapSize, PathId, quoted};

/// One list of matchers, on one path.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Condition {
    pub(crate) test: Test,
    /// The path whose leaves it tests.
    pub path: PathId,
    /// Whether the list has `{"exists":false}`.
    pub allows_absence: bool,
}

impl Condition {
    /// Whether a matcher of the list accepts a leaf.
    #[inline(always)]
    pub fn accepts(&self, leaf: &Leaf<'_>) -> bool {
        self.test.accepts(leaf)
    }

    /// The only values that it accepts, if it accepts no others.
    #[inline]
    pub fn literals(&self) -> Option<&[Literal]> {
        match &self.test {
            Test::OneOf(set) => Some(set.literals()),
            _ => None,
        }
    }
}

/// Where in a string a piece of text must lie.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Anchor {
    Whole,
    Start,
    End,
    Anywhere,
}

impl Anchor {
    /// The only part of `text` that can equal a piece of `len` bytes. `Anywhere` has no single one.
    #[inline(always)]
    pub(crate) fn window(self, text: &[u8], len: usize) -> Option<&[u8]> {
        match self {
            Self::Whole => (text.len() == len).then_some(text),
            Self::Start => text.get(..len),
            Self::End => text.get(text.len().checked_sub(len)?..),
            Self::Anywhere => None,
        }
    }

    /// A text that has `piece` at this place, and `fill` wherever there is room.
    pub(crate) fn surround(self, piece: &[u8], fill: &[u8]) -> Vec<u8> {
        match self {
            Self::Whole => piece.into(),
            Self::Start => [piece, fill].concat(),
            Self::End => [fill, piece].concat(),
            Self::Anywhere => [fill, piece, fill].concat(),
        }
    }

    /// Whether `text` has `piece` at this place.
    #[inline(always)]
    pub(crate) fn holds(self, text: &[u8], piece: &[u8]) -> bool {
        // The last byte turns most texts away with no call. Nor may `memcmp` be given an empty box:
        // some read its dangling pointer under a mask, which costs hundreds of cycles.
        self.window(text, piece.len()).is_some_and(|window| {
            window.last() == piece.last() && (piece.is_empty() || window == piece)
        })
    }
}

impl fmt::Display for Anchor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Whole => "equals",
            Self::Start => "prefix",
            Self::End => "suffix",
            Self::Anywhere => "contains",
        })
    }
}

/// A question about one leaf.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Test {
    Always,
    OneOf(LiteralSet),
    /// A prefix or a suffix.
    Affix(Anchor, Box<[u8]>),
    IgnoreCase(IgnoreCase),
    Wildcard(Wildcard),
    Within(Interval),
    Not(Box<Test>),
    /// Never nested directly. With no tests, it accepts nothing.
    Either(Box<[Test]>),
    All(Box<[Test]>),
    Expression(Arc<Expression>),
}

impl Test {
    /// Accepts the `literals`, and what any of `tests` accepts.
    pub(crate) fn any_of(literals: Vec<Literal>, mut tests: Vec<Test>) -> Self {
        if !literals.is_empty() {
            let set = Self::OneOf(LiteralSet::new(literals));
            if tests.is_empty() {
                return set;
            }
            tests.insert(0, set);
        }
        <[Test; 1]>::try_from(tests).map_or_else(|tests| Self::Either(tests.into()), |[only]| only)
    }

    /// The tests of which one must accept.
    pub(crate) fn parts(&self) -> &[Test] {
        match self {
            Self::Either(tests) => tests,
            test => std::slice::from_ref(test),
        }
    }

    #[inline(always)]
    pub(crate) fn accepts(&self, leaf: &Leaf<'_>) -> bool {
        match self {
            Self::OneOf(set) => set.contains(leaf),
            _ => self.accepts_out_of_line(leaf),
        }
    }

    fn accepts_out_of_line(&self, leaf: &Leaf<'_>) -> bool {
        let text = leaf.as_string();
        match self {
            Self::Always => true,
            Self::OneOf(set) => set.contains(leaf),
            Self::Affix(anchor, affix) => text.is_some_and(|text| anchor.holds(text, affix)),
            Self::IgnoreCase(test) => text.is_some_and(|text| test.accepts(text)),
            Self::Wildcard(wildcard) => text.is_some_and(|text| wildcard.accepts(text)),
            Self::Within(interval) => interval.contains(leaf),
            Self::Not(test) => !test.accepts(leaf),
            Self::Either(tests) => tests.iter().any(|test| test.accepts(leaf)),
            Self::All(tests) => tests.iter().all(|test| test.accepts(leaf)),
            Self::Expression(expression) => text.is_some_and(|text| expression.accepts(text)),
        }
    }
}

/// The simplest test that accepts the same strings.
impl From<Wildcard> for Test {
    fn from(wildcard: Wildcard) -> Self {
        match &*wildcard.pieces {
            [whole] => Self::any_of(vec![Literal::new(Leaf::string(whole))], Vec::new()),
            [first, last] if last.is_empty() => Self::Affix(Anchor::Start, first.clone()),
            [first, last] if first.is_empty() => Self::Affix(Anchor::End, last.clone()),
            _ => Self::Wildcard(wildcard),
        }
    }
}

impl HeapSize for Test {
    fn heap_size(&self) -> usize {
        match self {
            Self::Always | Self::Within(_) => 0,
            Self::OneOf(set) => set.heap_size(),
            Self::Affix(_, affix) => affix.len(),
            Self::IgnoreCase(test) => test.operand.len(),
            Self::Wildcard(wildcard) => wildcard.heap_size(),
            Self::Not(test) => size_of::<Self>() + test.heap_size(),
            Self::Either(tests) | Self::All(tests) => tests.heap_size(),
            Self::Expression(expression) => expression.heap_size(),
        }
    }
}

impl HeapSize for Condition {
    fn heap_size(&self) -> usize {
        self.test.heap_size()
    }
}

impl fmt::Display for Test {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fn list(items: &[impl ToString]) -> String {
            items.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
        }
        match self {
            Self::Always => f.write_str("exists"),
            Self::OneOf(set) => f.write_str(&list(set.literals())),
            Self::Affix(anchor, affix) => write!(f, "{anchor} {}", quoted(affix)),
            Self::IgnoreCase(test) => write!(f, "{} {:?} in any case", test.anchor, test.operand),
            Self::Wildcard(wildcard) => wildcard.fmt(f),
            Self::Within(interval) => interval.fmt(f),
            Self::Not(test) => write!(f, "anything but [{test}]"),
            Self::Either(tests) => f.write_str(&list(tests)),
            Self::All(tests) => write!(f, "all of [{}]", list(tests)),
            Self::Expression(expression) => expression.fmt(f),
        }
    }
}
