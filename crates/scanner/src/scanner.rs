//! Runs the passes over each chunk of a text: classes, grammar, tape, rare tokens, brackets.

use fearless_simd::{dispatch, prelude::*, u8x64};

use crate::bits::{BLOCK, CHUNK, LANES};
use crate::brackets::{Brackets, Counts, Nesting, Open, Stop};
use crate::classes::Classes;
use crate::document::{Document, Item};
use crate::grammar::{Grammar, Occupied, Tokens};
use crate::isa::prefetch;
use crate::scalars::is_word;
use crate::strings::{bad_controls, bad_escapes};
use crate::tape::{Entry, record_items};
use crate::text::{Tail, Text};
use crate::{EventError, EventErrorKind, Isa};

/// Offsets are kept in 32 bits.
const LARGEST_TEXT: usize = i32::MAX as usize;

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
    tail: Tail,
    /// One entry for each item so far, in the order of the text, then spare room.
    tape: Vec<Entry>,
    stack: Vec<Open>,
    chunk: Box<Chunk>,
    progress: Progress,
}

/// What the passes over one chunk share.
#[derive(Debug)]
struct Chunk {
    classes: Classes,
    tokens: Tokens,
    before: [Counts; CHUNK],
}

/// How far the scan of the current text has come.
#[derive(Clone, Copy, Debug)]
struct Progress {
    blocks: usize,
    counts: Counts,
    non_ascii: bool,
    grammar: Grammar,
    nesting: Nesting,
}

impl Progress {
    fn new() -> Self {
        let (grammar, nesting) = (Grammar::new(), Nesting::default());
        Self { blocks: 0, counts: Counts::default(), non_ascii: false, grammar, nesting }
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
            limits: Limits {
                max_bytes: limits.max_bytes.min(LARGEST_TEXT),
                max_depth: limits.max_depth.min(LARGEST_TEXT),
            },
            isa,
            tail: Tail::default(),
            tape: Vec::new(),
            stack: Vec::new(),
            chunk: Box::new(Chunk {
                classes: Classes::default(),
                tokens: Tokens::default(),
                before: [Counts::default(); CHUNK],
            }),
            progress: Progress::new(),
        }
    }

    /// Checks that `text` is exactly one JSON object, and indexes it.
    #[inline]
    pub fn scan<'a>(&'a mut self, text: &'a [u8]) -> Result<Document<'a>, EventError> {
        self.scan_to_end::<true>(text)?;
        Ok(self.document(text))
    }

    /// Indexes a text that the caller knows to be well formed. For a malformed text what is read is
    /// unspecified, but nothing panics.
    #[inline]
    pub fn scan_trusted<'a>(&'a mut self, text: &'a [u8]) -> Result<Document<'a>, EventError> {
        self.scan_to_end::<false>(text)?;
        Ok(self.document(text))
    }

    /// The same, for only those members of the root that end in the first 512 bytes. That is enough
    /// for an EventBridge envelope.
    #[inline]
    pub fn scan_head<'a>(&'a mut self, text: &'a [u8]) -> Result<Document<'a>, EventError> {
        self.scan_first_group(text)?;
        Ok(self.document(text))
    }

    fn scan_first_group(&mut self, text: &[u8]) -> Result<(), EventError> {
        self.start(text)?;
        // Ask for the heads of the next texts, which usually follow this one.
        for block in 0..3 * LANES {
            prefetch(text.as_ptr_range().end.wrapping_add(block * BLOCK));
        }
        self.advance::<false>(text, LANES)
    }

    fn scan_to_end<const VALIDATE: bool>(&mut self, text: &[u8]) -> Result<(), EventError> {
        self.start(text)?;
        while self.progress.blocks * BLOCK < text.len() {
            self.advance::<VALIDATE>(text, CHUNK)?;
        }
        let Progress { counts, non_ascii, grammar, nesting, .. } = &self.progress;
        let is_valid = || {
            nesting.items == counts.items
                && !grammar.awaits_value()
                && (!non_ascii || simdutf8::basic::from_utf8(text).is_ok())
        };
        if nesting.depth == 0 && (!VALIDATE || is_valid()) {
            Ok(())
        } else {
            Err(EventError::diagnose(text))
        }
    }

    #[inline(always)]
    fn document<'a>(&'a self, bytes: &'a [u8]) -> Document<'a> {
        // In a head, the root's last member so far may go on.
        let end = match self.progress.nesting.depth {
            0 => self.progress.nesting.items,
            1 => self.progress.counts.items - 1,
            _ => self.stack[2].item,
        };
        let text = Text { bytes, tail: &self.tail };
        Document { text, tape: &self.tape, end: Item(end), is_whole: self.is_finished() }
    }

    #[inline(always)]
    fn start(&mut self, text: &[u8]) -> Result<(), EventError> {
        let limit = self.limits.max_bytes;
        if text.len() > limit {
            return Err(EventError::new(EventErrorKind::TooLarge { limit }, limit));
        }
        if text.first() != Some(&b'{') {
            let first = text.iter().take_while(|byte| b" \t\n\r".contains(byte)).count();
            if text.get(first) != Some(&b'{') {
                return Err(EventError::new(EventErrorKind::NotAnObject, first));
            }
        }
        for back in [1, BLOCK] {
            prefetch(text.as_ptr_range().end.wrapping_sub(back));
        }
        self.progress = Progress::new();
        Ok(())
    }

    /// Whether the root object has been read to its end.
    #[inline]
    fn is_finished(&self) -> bool {
        self.progress.nesting.depth == 0 && self.progress.nesting.items > 0
    }

    #[inline(always)]
    fn advance<const VALIDATE: bool>(
        &mut self,
        text: &[u8],
        blocks: usize,
    ) -> Result<(), EventError> {
        let offset = self.progress.blocks * BLOCK;
        let blocks = (text.len() - offset).div_ceil(BLOCK).min(blocks);
        // Not before it may be read, as the end of a long text is not in the cache yet.
        if offset + (blocks + 2) * BLOCK >= text.len() {
            self.tail.fill(text);
        }
        // Each byte can start an item or open a container.
        let room = (blocks + 1) * BLOCK;
        grow(&mut self.tape, self.progress.counts.items as usize + room);
        grow(&mut self.stack, self.progress.nesting.depth as usize + room);
        match dispatch!(self.isa.level(), simd => self.chunk::<_, VALIDATE>(simd, text, blocks)) {
            Stop::End => Ok(()),
            Stop::Malformed => Err(EventError::diagnose(text)),
            Stop::TooDeep { offset: in_chunk } => {
                let kind = EventErrorKind::TooDeep { limit: self.limits.max_depth };
                Err(EventError::new(kind, offset + in_chunk))
            }
        }
    }

    #[inline(always)]
    fn chunk<S: Simd, const VALIDATE: bool>(
        &mut self,
        simd: S,
        bytes: &[u8],
        blocks: usize,
    ) -> Stop {
        let was_finished = self.is_finished();
        let (progress, tape) = (&mut self.progress, &mut self.tape[..]);
        let Chunk { classes, tokens, before } = &mut *self.chunk;
        let (text, offset) = (Text { bytes, tail: &self.tail }, progress.blocks * BLOCK);
        let blocks = blocks.min(CHUNK);
        progress.blocks += blocks;

        let rare = classes.fill::<S, VALIDATE>(simd, text, (offset, blocks));
        let mut grammar = progress.grammar;
        let found = grammar.step::<S, VALIDATE>(simd, (classes, blocks), tokens);
        progress.grammar = grammar;

        let mut counts = progress.counts;
        for (block, before) in before[..blocks].iter_mut().enumerate() {
            *before = counts;
            let items = tokens.items[block];
            record_items(simd, (tape, counts.items), items, offset + block * BLOCK);
            counts.items += items.count_ones();
            if VALIDATE {
                counts.colons += tokens.colons[block].count_ones();
            }
        }
        progress.counts = counts;

        if VALIDATE {
            progress.non_ascii |= rare.non_ascii;
            let with_controls = if rare.control { blocks } else { 0 };
            if !are_tokens_valid(simd, (text, offset), tokens, found, with_controls) {
                return Stop::Malformed;
            }
        }
        if was_finished && found.brackets != 0 {
            return Stop::Malformed;
        }
        let brackets =
            Brackets { text: &bytes[offset..], tokens, occupied: found.brackets, before };
        let stack = (&mut self.stack[..], self.limits.max_depth as u32);
        progress.nesting.pair::<VALIDATE>(brackets, stack, tape)
    }
}

/// Checks the words, escapes and control characters of the chunk at `offset`.
#[inline(always)]
fn are_tokens_valid<S: Simd>(
    simd: S,
    (text, offset): (Text<'_>, usize),
    tokens: &Tokens,
    Occupied { words, mut escapes, mut faults, .. }: Occupied,
    blocks_with_controls: usize,
) -> bool {
    for block in 0..blocks_with_controls {
        let bytes = u8x64::load_array_ref(simd, text.window(offset + block * BLOCK));
        faults |= bad_controls(bytes, tokens.in_strings[block]);
    }
    while escapes != 0 {
        let block = escapes.trailing_zeros() as usize;
        faults |= bad_escapes(simd, text, offset + block * BLOCK, tokens.escapes[block]);
        escapes &= escapes - 1;
    }
    for (block, mask) in tokens.words.bits(words) {
        if !is_word(text, offset + block * BLOCK + mask.trailing_zeros() as usize) {
            return false;
        }
    }
    faults == 0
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
