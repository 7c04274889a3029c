//! Finds where one object or array ends in a text that holds more, and may arrive in pieces.
//!
//! It counts brackets outside strings, and validates nothing. But a count is worthless after a lost
//! quote or bracket, so it stops at three signs of one, none of which valid JSON can show:
//!
//! - a newline in a string;
//! - a string that opens right after a word, as when strings and what lies between them swap roles;
//! - an opener where no value may start, as when the next value follows one that was cut short.

use fearless_simd::{dispatch, prelude::*, u8x64};

use crate::Isa;
use crate::bits::{BLOCK, Carry, equal, merge_brackets};
use crate::strings::StringState;

/// What [`Splitter::split`] found. Each number counts from the start of that call's bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Split {
    /// The value ends after this many bytes.
    End(usize),
    /// The value is malformed, at this byte or before it, and where it ends cannot be told.
    Broken(usize),
    /// The value goes on. This many bytes are done with; the next call must start with the others.
    Open(usize),
}

/// The search for the end of one value.
///
/// ```
/// use shiwake_scanner::{Isa, Split, Splitter};
///
/// let text = br#"{"a":"}"}{"b":2}"#;
/// assert_eq!(Splitter::object(Isa::best()).split(text), Split::End(9));
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Splitter {
    isa: Isa,
    /// Only one kind of bracket is counted, so a lost one of the other kind does no harm.
    opener: u8,
    closer: u8,
    state: State,
}

/// The state at a boundary between blocks.
#[derive(Clone, Copy, Debug)]
struct State {
    depth: u64,
    strings: StringState,
    value_due: Carry,
    token_end: Carry,
}

impl Splitter {
    /// For a text that starts with `{`.
    #[inline]
    pub fn object(isa: Isa) -> Self {
        Self::new(isa, b'{', b'}')
    }

    /// For a text that starts with `[`.
    #[inline]
    pub fn array(isa: Isa) -> Self {
        Self::new(isa, b'[', b']')
    }

    #[inline]
    fn new(isa: Isa, opener: u8, closer: u8) -> Self {
        let state = State {
            depth: 0,
            strings: StringState::default(),
            value_due: Carry(1),
            token_end: Carry(0),
        };
        Self { isa, opener, closer, state }
    }

    /// Looks for the end in the next bytes of the value. The answer does not depend on how the text
    /// is divided among calls.
    pub fn split(&mut self, bytes: &[u8]) -> Split {
        dispatch!(self.isa.level, simd => self.split_blocks(simd, bytes))
    }

    #[inline(always)]
    fn split_blocks<S: Simd>(&mut self, simd: S, bytes: &[u8]) -> Split {
        let (blocks, tail) = bytes.as_chunks::<BLOCK>();
        let mut state = self.state;
        for (index, block) in blocks.iter().enumerate() {
            let block = u8x64::from_slice(simd, block);
            if let Some(split) = self.step(&mut state, block, index * BLOCK) {
                return split;
            }
        }
        // The tail is only tried: the next call sees it again, as part of a whole block.
        self.state = state;
        let done = bytes.len() - tail.len();
        let mut padded = [b' '; BLOCK];
        padded[..tail.len()].copy_from_slice(tail);
        self.step(&mut state, u8x64::from_slice(simd, &padded), done).unwrap_or(Split::Open(done))
    }

    #[inline(always)]
    fn step<S: Simd>(&self, state: &mut State, block: u8x64<S>, offset: usize) -> Option<Split> {
        let strings = state.strings.step::<S, false>(self.isa, block);
        let outside = !strings.inside;
        let openers = equal(block, self.opener) & outside;
        let closers = equal(block, self.closer) & outside;
        let spaces = block.simd_le(b' ').to_bitmask() & outside;
        let is_lead =
            merge_brackets(block).simd_eq(b'{') | block.simd_eq(b',') | block.simd_eq(b':');

        let value_due = state.value_due.next(is_lead.to_bitmask() & outside, spaces);
        let apart = state.token_end.after(spaces | strings.quotes | closers);
        let glued_strings = strings.quotes & strings.inside & !apart;
        let faults =
            ((openers | glued_strings) & !value_due) | (equal(block, b'\n') & strings.inside);

        let (opened, closed) = (u64::from(openers.count_ones()), u64::from(closers.count_ones()));
        // The value's own opener is counted before the test, so most first blocks pass it too.
        let is_first = u64::from(state.depth == 0) & openers;
        if (closed >= state.depth + is_first) | (faults != 0) {
            let before_fault = faults.wrapping_sub(1) & !faults;
            if let Some(end) = balance(state.depth, openers, closers & before_fault) {
                return Some(Split::End(offset + end));
            }
            if faults != 0 {
                return Some(Split::Broken(offset + faults.trailing_zeros() as usize));
            }
        }
        state.depth = state.depth + opened - closed;
        None
    }
}

/// The length of the block up to the closer that brings `depth` to zero, if there is one.
#[inline(always)]
fn balance(depth: u64, openers: u64, mut closers: u64) -> Option<usize> {
    let mut closed = 0;
    while closers != 0 {
        let below = closers.wrapping_sub(1) & !closers;
        closed += 1;
        if closed >= depth + u64::from((openers & below).count_ones()) {
            return Some(closers.trailing_zeros() as usize + 1);
        }
        closers &= closers - 1;
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Feeds `text` in pieces of `piece` bytes.
    fn split(isa: Isa, text: &[u8], piece: usize) -> Split {
        let mut splitter = Splitter::object(isa);
        let mut done = 0;
        for arrived in (piece..text.len()).step_by(piece).chain([text.len()]) {
            match splitter.split(&text[done..arrived]) {
                Split::End(len) => return Split::End(done + len),
                Split::Broken(at) => return Split::Broken(done + at),
                Split::Open(len) => done += len,
            }
        }
        Split::Open(0)
    }

    #[test]
    fn the_answer_is_the_same_at_every_alignment_and_in_any_pieces() {
        // `^` stands for the place that must be found.
        let (end, broken): (fn(_) -> _, fn(_) -> _) = (Split::End, Split::Broken);
        let cases = [
            (r#"}^{"b":1}"#, end),
            (r#""a":{"b":[{},{ }]} }^}"#, end),
            (r#""a":"}\"}\\"}^""#, end),
            (r#""a":[1 "b":tru}^"#, end),
            ("\"a\":\n  {}\n}^\n\"", end),
            ("\"a\":\"cut^\n{}", broken),
            (r#""a":"cut{"b^":1}"#, broken),
            (r#""a":{"b":1} ^{"c":2}}"#, broken),
            (r#""a":{"b":1}^"#, |_| Split::Open(0)),
        ];
        for (case, expected) in cases {
            for shift in 0..=2 * BLOCK {
                let marked = format!("{{{}{case}", " ".repeat(shift));
                let expected = expected(marked.find('^').unwrap());
                let text = marked.replace('^', "");
                for isa in Isa::available() {
                    for piece in [1, 7, BLOCK, 1000] {
                        let found = split(isa, text.as_bytes(), piece);
                        assert_eq!(found, expected, "{marked} in {piece}s on {}", isa.name());
                    }
                }
            }
        }
    }
}
