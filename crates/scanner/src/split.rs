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
use crate::bits::{BLOCK, Bits, Carry, LANES, equal, merge_brackets};
use crate::strings::StringState;

/// Bytes in a group of blocks.
const GROUP: usize = LANES * BLOCK;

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

/// The state at a boundary between groups.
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
        dispatch!(self.isa.level(), simd => self.split_groups(simd, bytes))
    }

    #[inline(always)]
    fn split_groups<S: Simd>(&mut self, simd: S, bytes: &[u8]) -> Split {
        let (groups, tail) = bytes.as_chunks::<GROUP>();
        let done = bytes.len() - tail.len();
        let mut state = self.state;
        for (index, group) in groups.iter().enumerate() {
            if let Some(split) = self.step(simd, &mut state, group, index * GROUP) {
                return split;
            }
        }
        // The tail is only tried: the next call sees it again, as part of a whole group.
        self.state = state;
        let mut padded = [b' '; GROUP];
        padded[..tail.len()].copy_from_slice(tail);
        self.step(simd, &mut state, &padded, done).unwrap_or(Split::Open(done))
    }

    #[inline(always)]
    fn step<S: Simd>(
        &self,
        simd: S,
        state: &mut State,
        group: &[u8; GROUP],
        offset: usize,
    ) -> Option<Split> {
        let mut masks = [[0; LANES]; 7];
        for (lane, block) in group.as_chunks::<BLOCK>().0.iter().enumerate() {
            let block = u8x64::load_array_ref(simd, block);
            let is_lead =
                merge_brackets(block).simd_eq(b'{') | block.simd_eq(b',') | block.simd_eq(b':');
            masks[0][lane] = equal(block, b'"');
            masks[1][lane] = equal(block, b'\\');
            masks[2][lane] = equal(block, self.opener);
            masks[3][lane] = equal(block, self.closer);
            masks[4][lane] = block.simd_le(b' ').to_bitmask();
            masks[5][lane] = is_lead.to_bitmask();
            masks[6][lane] = equal(block, b'\n');
        }
        let [quotes, backslashes, openers, closers, spaces, leads, newlines] = masks;
        let bits = |masks| Bits::load_array(simd, masks);
        let strings = state.strings.step(bits(quotes), bits(backslashes));
        let outside = !strings.inside;
        let (openers, closers) = (bits(openers) & outside, bits(closers) & outside);
        let spaces = bits(spaces) & outside;

        let value_due = state.value_due.next(bits(leads) & outside, spaces);
        let apart = state.token_end.after(spaces | strings.quotes | closers);
        let glued_strings = strings.quotes & strings.inside & !apart;
        let faults = ((openers | glued_strings) & !value_due) | (bits(newlines) & strings.inside);

        let (openers, closers, faults) =
            (openers.to_array(), closers.to_array(), faults.to_array());
        for lane in 0..LANES {
            let (openers, closers, faults) = (openers[lane], closers[lane], faults[lane]);
            let offset = offset + lane * BLOCK;
            let (opened, closed) =
                (u64::from(openers.count_ones()), u64::from(closers.count_ones()));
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
        }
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
            for shift in (0..=BLOCK).chain(GROUP - BLOCK..=GROUP) {
                let marked = format!("{{{}{case}", " ".repeat(shift));
                let expected = expected(marked.find('^').unwrap());
                let text = marked.replace('^', "");
                for isa in Isa::available() {
                    for piece in [7, GROUP, 1000] {
                        let found = split(isa, text.as_bytes(), piece);
                        assert_eq!(found, expected, "{marked} in {piece}s on {}", isa.name());
                    }
                }
            }
        }
    }
}
