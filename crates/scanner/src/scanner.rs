//! Runs the three passes over each chunk of a text: blocks, brackets, scalars.

use fearless_simd::{dispatch, prelude::*, u8x64};

use crate::bits::{BLOCK, CHUNK, SparseMasks};
use crate::brackets::{BracketBlock, Nesting, Open, Stop};
use crate::document::{Document, Entry};
use crate::grammar::Grammar;
use crate::isa::prefetch;
use crate::scalars::is_scalar;
use crate::text::{Tail, Text};
use crate::{EventError, EventErrorKind, Isa};

/// Offsets are kept in 32 bits.
const LARGEST_TEXT: usize = i32::MAX as usize;
/// How far ahead to ask for memory. Past the end of one event there usually lies the next.
const PREFETCH_BYTES: usize = 1024;

/// Bounds on one text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// The longest text: 64 MiB by default, and never more than 2 GiB.
    pub max_bytes: usize,
    /// The most objects and arrays inside one another, the root included: 1,000 by default.
    pub max_depth: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { max_bytes: 64 << 20, max_depth: 1000 }
    }
}

/// The buffers for scanning one text at a time. Keep it, so that they are reused.
#[derive(Debug)]
pub struct Scanner {
    limits: Limits,
    isa: Isa,
    pub(crate) tail: Tail,
    /// One entry for each item so far, in the order of the text, then spare room.
    pub(crate) tape: Vec<Entry>,
    stack: Vec<Open>,
    brackets: Box<SparseMasks<BracketBlock>>,
    /// Each mask's note is the offset of its block.
    scalars: Box<SparseMasks<usize>>,
    progress: Progress,
}

/// How far the scan of the current text has come.
#[derive(Clone, Copy, Debug)]
struct Progress {
    blocks: usize,
    items: u32,
    colons: u32,
    non_ascii: bool,
    grammar: Grammar,
    nesting: Nesting,
}

impl Progress {
    fn new() -> Self {
        let (grammar, nesting) = (Grammar::new(), Nesting::default());
        Self { blocks: 0, items: 0, colons: 0, non_ascii: false, grammar, nesting }
    }
}

impl Default for Scanner {
    fn default() -> Self {
        Self::new()
    }
}

impl Scanner {
    /// A scanner with the default limits and the fastest instructions.
    pub fn new() -> Self {
        Self::with(Limits::default(), Isa::best())
    }

    /// A scanner with the given limits and instructions.
    pub fn with(limits: Limits, isa: Isa) -> Self {
        Self {
            limits: Limits { max_bytes: limits.max_bytes.min(LARGEST_TEXT), ..limits },
            isa,
            tail: Tail::default(),
            tape: Vec::new(),
            stack: Vec::new(),
            brackets: Box::default(),
            scalars: Box::default(),
            progress: Progress::new(),
        }
    }

    /// Checks that `text` is exactly one JSON object, and indexes it.
    #[inline]
    pub fn scan<'a>(&'a mut self, text: &'a [u8]) -> Result<Document<'a>, EventError> {
        self.validate(text)?;
        Ok(Document::new(text, self))
    }

    /// Starts on a text that the caller knows to be well formed. Only the head is indexed;
    /// [`Document::scan_more`] goes on. For a malformed text what is read is unspecified, but
    /// nothing panics.
    #[inline]
    pub fn scan_trusted<'a>(&'a mut self, text: &'a [u8]) -> Result<Document<'a>, EventError> {
        /// Enough for an EventBridge envelope.
        const HEAD_BLOCKS: usize = 4;
        self.start(text)?;
        self.advance::<false>(text, HEAD_BLOCKS)?;
        Ok(Document::new(text, self))
    }

    fn validate(&mut self, text: &[u8]) -> Result<(), EventError> {
        self.start(text)?;
        loop {
            self.advance::<true>(text, CHUNK)?;
            if self.progress.blocks * BLOCK >= text.len() {
                break;
            }
        }
        let Progress { items, non_ascii, grammar, nesting, .. } = &self.progress;
        let ends_with_root =
            nesting.depth == 0 && nesting.items == *items && !grammar.awaits_value();
        if ends_with_root && (!non_ascii || simdutf8::basic::from_utf8(text).is_ok()) {
            Ok(())
        } else {
            Err(EventError::diagnose(text))
        }
    }

    #[inline(always)]
    fn start(&mut self, text: &[u8]) -> Result<(), EventError> {
        let limit = self.limits.max_bytes;
        if text.len() > limit {
            return Err(EventError::new(EventErrorKind::TooLarge { limit }, limit));
        }
        let first = text.iter().position(|byte| !b" \t\n\r".contains(byte)).unwrap_or(text.len());
        if text.get(first) != Some(&b'{') {
            return Err(EventError::new(EventErrorKind::NotAnObject, first));
        }
        self.tail.fill(text);
        self.progress = Progress::new();
        Ok(())
    }

    /// Whether the root object has been read to its end.
    #[inline]
    pub(crate) fn is_finished(&self) -> bool {
        self.progress.nesting.depth == 0 && self.progress.nesting.items > 0
    }

    /// The number of items, not counting the root's last member so far if it may go on.
    #[inline]
    pub(crate) fn whole_items(&self) -> u32 {
        match self.progress.nesting.depth {
            0 => self.progress.nesting.items,
            1 => self.progress.items - 1,
            _ => self.stack[2].item,
        }
    }

    /// Indexes one more chunk of a trusted text.
    pub(crate) fn advance_trusted(&mut self, text: &[u8]) -> Result<(), EventError> {
        if self.progress.blocks * BLOCK >= text.len() {
            return Err(EventError::diagnose(text));
        }
        self.advance::<false>(text, CHUNK)
    }

    #[inline(always)]
    fn advance<const VALIDATE: bool>(
        &mut self,
        text: &[u8],
        blocks: usize,
    ) -> Result<(), EventError> {
        let end = text.len().div_ceil(BLOCK).min(self.progress.blocks + blocks);
        // Each byte can start an item or open a container.
        let room = (end - self.progress.blocks + 1) * BLOCK;
        grow(&mut self.tape, self.progress.items as usize + room);
        grow(&mut self.stack, self.progress.nesting.depth + room);
        match dispatch!(self.isa.level, simd => self.chunk::<_, VALIDATE>(simd, text, end)) {
            Stop::End => Ok(()),
            Stop::Malformed => Err(EventError::diagnose(text)),
            Stop::TooDeep { offset } => Err(EventError::new(
                EventErrorKind::TooDeep { limit: self.limits.max_depth },
                offset,
            )),
        }
    }

    #[inline(always)]
    fn chunk<S: Simd, const VALIDATE: bool>(&mut self, simd: S, bytes: &[u8], end: usize) -> Stop {
        let was_finished = self.is_finished();
        let text = Text { bytes, tail: &self.tail };
        let (whole_blocks, rest) = bytes.as_chunks::<BLOCK>();
        let last_block = text.window(bytes.len() - rest.len());
        let Progress { blocks, mut items, mut colons, mut grammar, .. } = self.progress;
        let (isa, tape) = (self.isa, &mut self.tape[..]);
        let (brackets, scalars) = (&mut *self.brackets, &mut *self.scalars);
        let (mut bracket_blocks, mut scalar_blocks, mut faults) = (0, 0, 0);
        let mut all_bytes = u8x64::splat(simd, 0);

        for index in blocks..end {
            let offset = index * BLOCK;
            prefetch(bytes.as_ptr().wrapping_add(offset + PREFETCH_BYTES));
            let block = u8x64::from_slice(simd, whole_blocks.get(index).unwrap_or(last_block));
            let tokens = grammar.step::<S, VALIDATE>(isa, block);
            let note = BracketBlock {
                items: tokens.items,
                colons: tokens.colons,
                items_before: items,
                colons_before: colons,
                offset,
            };
            brackets.push(&mut bracket_blocks, tokens.brackets, note);
            if VALIDATE {
                scalars.push(&mut scalar_blocks, tokens.scalars, offset);
                colons += tokens.colons.count_ones();
                faults |= tokens.faults;
                all_bytes |= block;
            }
            items += record_items(tape, items as usize, tokens.items, offset);
        }
        if faults != 0 || (was_finished && bracket_blocks > 0) {
            return Stop::Malformed;
        }
        let progress = &mut self.progress;
        (progress.blocks, progress.items, progress.colons) = (end, items, colons);
        progress.grammar = grammar;

        if VALIDATE {
            progress.non_ascii |= all_bytes.simd_ge(0x80).any_true();
            for (mask, offset) in scalars.bits(scalar_blocks) {
                if !is_scalar(simd, text, offset + mask.trailing_zeros() as usize) {
                    return Stop::Malformed;
                }
            }
        }
        let stack = (&mut self.stack[..], self.limits.max_depth);
        progress.nesting.pair::<VALIDATE>(bytes, (brackets, bracket_blocks), stack, tape)
    }
}

/// Writes an entry for each bit of `mask`, and returns their number. It writes whole groups, spare
/// entries too, so that most blocks take the same branches.
#[inline(always)]
fn record_items(tape: &mut [Entry], mut at: usize, mut mask: u64, offset: usize) -> u32 {
    const GROUP: usize = 4;
    let count = mask.count_ones();
    loop {
        for entry in &mut tape[at..at + GROUP] {
            *entry = Entry { start: offset as u32 + mask.trailing_zeros(), descendants: 0 };
            mask &= mask.wrapping_sub(1);
        }
        if mask == 0 {
            return count;
        }
        at += GROUP;
    }
}

#[inline(always)]
fn grow<T: Clone + Default>(buffer: &mut Vec<T>, len: usize) {
    #[cold]
    fn resize<T: Clone + Default>(buffer: &mut Vec<T>, len: usize) {
        buffer.resize(len, T::default());
    }
    if buffer.len() < len {
        resize(buffer, len);
    }
}
