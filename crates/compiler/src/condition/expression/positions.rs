//! A small expression as a Glushkov automaton in one machine word, for short ASCII strings.
//!
//! Among thousands of expressions each runs seldom, so the cost is in cache misses and not in steps.
//! A lazy DFA has kilobytes of tables, and each step's address depends on the last. This has a few
//! hundred bytes, and addresses that depend only on the string.
//!
//! A *position* is one character or class of the expression, and has one bit. The state is the set of
//! positions that the last byte can have matched. Most positions are followed by the next one, or by
//! themselves; a shift and a mask do that for all at once.

use regex_syntax::hir::{Hir, HirKind};
use smallvec::SmallVec;

use super::{Body, members};
use crate::HeapSize;

type Set = u64;

#[derive(Debug)]
pub(super) struct Positions {
    whole: Span,
    is_at_start: bool,
    is_at_end: bool,
    /// Those that the next position follows.
    forward: Set,
    /// Those that follow themselves.
    looping: Set,
    /// Those that others follow too.
    jumping: Set,
    /// For each of the last, in order, all that follow it.
    jumps: SmallVec<Set, 4>,
    /// For each ASCII byte, its place in `accepting`.
    kinds: [u8; 128],
    /// The positions that match each kind of byte.
    accepting: SmallVec<Set, 20>,
}

/// The positions with which a part of the expression can start and end.
#[derive(Clone, Copy, Debug)]
struct Span {
    first: Set,
    last: Set,
    can_be_empty: bool,
}

impl Span {
    const EMPTY: Self = Self { first: 0, last: 0, can_be_empty: true };
    const NOTHING: Self = Self { can_be_empty: false, ..Self::EMPTY };

    fn or(self, other: Self) -> Self {
        Self {
            first: self.first | other.first,
            last: self.last | other.last,
            can_be_empty: self.can_be_empty | other.can_be_empty,
        }
    }
}

impl Positions {
    /// `None` if there are over 64, or an assertion such as `\b`.
    pub(super) fn new(body: &Body<'_>) -> Option<Self> {
        let mut builder = Builder { follows: Vec::new(), by_byte: [0; 128] };
        let whole = builder.sequence(body.parts)?;
        let (mut forward, mut looping, mut jumping, mut jumps) = (0, 0, 0, SmallVec::new());
        for (position, &follow) in builder.follows.iter().enumerate() {
            let own = 1 << position;
            forward |= (follow >> 1) & own;
            looping |= follow & own;
            if follow & !(own | own << 1) != 0 {
                jumping |= own;
                jumps.push(follow);
            }
        }
        let mut accepting = SmallVec::new();
        let kinds = builder.by_byte.map(|set| {
            accepting.iter().position(|&known| known == set).unwrap_or_else(|| {
                accepting.push(set);
                accepting.len() - 1
            }) as u8
        });
        let Body { is_at_start, is_at_end, .. } = *body;
        Some(Self {
            whole,
            is_at_start,
            is_at_end,
            forward,
            looping,
            jumping,
            jumps,
            kinds,
            accepting,
        })
    }

    /// Whether the expression is found in an ASCII text.
    #[inline]
    pub(super) fn accepts(&self, text: &[u8]) -> bool {
        let Span { mut first, last, can_be_empty } = self.whole;
        if can_be_empty && (text.is_empty() || !(self.is_at_start && self.is_at_end)) {
            return true;
        }
        let (restart, accepting) = (if self.is_at_start { 0 } else { first }, &*self.accepting);
        let (mut state, mut seen) = (0, 0);
        for &byte in text {
            let mut next = (state & self.forward) << 1 | state & self.looping | first;
            for position in bits(state & self.jumping) {
                next |= self.jumps[(self.jumping & (position - 1)).count_ones() as usize];
            }
            state = next & accepting[usize::from(self.kinds[usize::from(byte & 0x7f)])];
            (seen, first) = (seen | state, restart);
            if state | restart == 0 {
                break;
            }
        }
        (if self.is_at_end { state } else { seen }) & last != 0
    }
}

/// Each member of a set, as a set of one.
#[inline]
fn bits(mut set: Set) -> impl Iterator<Item = Set> {
    std::iter::from_fn(move || {
        let lowest = set.isolate_lowest_one();
        set ^= lowest;
        (lowest != 0).then_some(lowest)
    })
}

struct Builder {
    /// For each position, those that can come after it.
    follows: Vec<Set>,
    by_byte: [Set; 128],
}

impl Builder {
    fn add(&mut self, hir: &Hir) -> Option<Span> {
        match hir.kind() {
            HirKind::Empty => Some(Span::EMPTY),
            HirKind::Look(_) => None,
            HirKind::Literal(literal) => {
                str::from_utf8(&literal.0).ok()?.chars().try_fold(Span::EMPTY, |before, one| {
                    self.position([one].into_iter()).map(|next| self.then(before, next))
                })
            }
            HirKind::Class(class) => self.position(members(class)),
            HirKind::Capture(group) => self.add(&group.sub),
            HirKind::Concat(parts) => self.sequence(parts),
            HirKind::Alternation(branches) => branches
                .iter()
                .try_fold(Span::NOTHING, |all, branch| Some(all.or(self.add(branch)?))),
            HirKind::Repetition(repetition) => {
                // `x{2,4}` is `xxx?x?`, and `x{2,}` is `xx+`.
                let copies = repetition.max.unwrap_or(repetition.min.max(1));
                (1..=copies).try_fold(Span::EMPTY, |before, copy| {
                    let mut next = self.add(&repetition.sub)?;
                    if repetition.max.is_none() && copy == copies {
                        self.then(next, next);
                    }
                    next.can_be_empty |= copy > repetition.min;
                    Some(self.then(before, next))
                })
            }
        }
    }

    fn sequence(&mut self, parts: &[Hir]) -> Option<Span> {
        parts.iter().try_fold(Span::EMPTY, |before, part| {
            self.add(part).map(|next| self.then(before, next))
        })
    }

    /// The characters are in ascending order.
    fn position(&mut self, characters: impl Iterator<Item = char>) -> Option<Span> {
        let own = Set::checked_shl(1, self.follows.len() as u32)?;
        self.follows.push(0);
        characters.take_while(char::is_ascii).for_each(|one| self.by_byte[one as usize] |= own);
        Some(Span { first: own, last: own, can_be_empty: false })
    }

    /// Lets `b` come after `a`.
    fn then(&mut self, a: Span, b: Span) -> Span {
        bits(a.last).for_each(|end| self.follows[end.trailing_zeros() as usize] |= b.first);
        Span {
            first: a.first | if a.can_be_empty { b.first } else { 0 },
            last: b.last | if b.can_be_empty { a.last } else { 0 },
            can_be_empty: a.can_be_empty && b.can_be_empty,
        }
    }
}

impl HeapSize for Positions {
    fn heap_size(&self) -> usize {
        let spilled =
            |is_spilled, capacity| if is_spilled { capacity * size_of::<Set>() } else { 0 };
        spilled(self.jumps.spilled(), self.jumps.capacity())
            + spilled(self.accepting.spilled(), self.accepting.capacity())
    }
}
