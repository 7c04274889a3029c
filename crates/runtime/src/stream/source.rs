//! Reading an input as chunks of whole events.

use std::io::{ErrorKind, Read};
use std::sync::Arc;

use super::detect::Detector;
use super::json::Json;
use super::lines::{Lines, WrappedLines};
use super::position::Locator;
use super::window::{Frame, Window};
use super::wrapper::Wrapper;
use super::{Format, Position, StreamError};
use crate::{Isa, Limits};

/// The size of one read: large enough to make system calls and locks rare, and small enough to stay
/// in a core's own cache until it is matched.
pub(super) const CHUNK_BYTES: usize = 256 << 10;

/// A buffer that has grown past this for a large event is given back once events are small again.
const KEPT_BYTES: usize = 8 * CHUNK_BYTES;

/// An input is given up after this much with no event, or four events' worth if that is more. So an
/// endless line or a compression bomb ends the run.
const MOST_WITHOUT_EVENT: usize = 256 << 20;

/// A run of consecutive events.
#[derive(Default)]
pub(super) struct Chunk {
    /// Kept at its full length, so that it is not cleared before each read.
    pub(super) buffer: Vec<u8>,
    /// How much of `buffer` is input.
    pub(super) filled: usize,
    pub(super) frames: Vec<Frame>,
    /// Where `buffer` starts in the input.
    pub(super) position: Position,
    /// The number of the first frame's event.
    pub(super) first_event: u64,
    /// This chunk's place among those of the input.
    pub(super) turn: u64,
}

pub(super) struct Source<R> {
    input: R,
    framer: Framer,
    limits: Limits,
    /// The start of the event that the last chunk ended in.
    carry: Vec<u8>,
    /// Where the first byte that the framer has not consumed lies in the input.
    position: Position,
    events: u64,
    turns: u64,
    /// Set when the input ends or fails.
    outcome: Option<Result<(), StreamError>>,
}

impl<R: Read> Source<R> {
    pub(super) fn new(input: R, framer: Framer, limits: Limits, events_before: u64) -> Self {
        Self {
            input,
            framer,
            limits,
            carry: Vec::new(),
            position: Position::default(),
            events: events_before,
            turns: 0,
            outcome: None,
        }
    }

    /// Reads until `chunk` holds at least one event, and no longer. False if there is none left.
    pub(super) fn fill(&mut self, chunk: &mut Chunk) -> bool {
        if chunk.buffer.len() > KEPT_BYTES && chunk.filled < chunk.buffer.len() / 4 {
            chunk.buffer = Vec::new();
        }
        chunk.frames.clear();
        chunk.filled = 0;
        chunk.room(self.carry.len()).copy_from_slice(&self.carry);
        chunk.filled = self.carry.len();

        let limit = MOST_WITHOUT_EVENT.max(self.limits.max_bytes.saturating_mul(4));
        let mut passed_over = 0_usize;
        while self.outcome.is_none() {
            match self.input.read(chunk.room(CHUNK_BYTES)) {
                Ok(0) => self.outcome = Some(Ok(())),
                Ok(count) => chunk.filled += count,
                Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                Err(source) => {
                    let position = Locator::new(self.position).locate(&chunk.buffer, chunk.filled);
                    self.outcome = Some(Err(StreamError::Read { position, source }));
                    break;
                }
            }
            let consumed = self.cut(chunk);
            if !chunk.frames.is_empty() {
                self.carry.clear();
                self.carry.extend(&chunk.buffer[consumed..chunk.filled]);
                (chunk.first_event, chunk.turn) = (self.events + 1, self.turns);
                self.events += chunk.frames.len() as u64;
                self.turns += 1;
                return true;
            }
            passed_over = passed_over.saturating_add(consumed);
            if passed_over > limit {
                self.outcome = Some(Err(StreamError::NoEvent { position: self.position, limit }));
            }
            // An event that takes many reads is moved once at most.
            if consumed > 0 {
                chunk.buffer.copy_within(consumed..chunk.filled, 0);
                chunk.filled -= consumed;
            }
        }
        false
    }

    pub(super) fn events(&self) -> u64 {
        self.events
    }

    pub(super) fn finish(self) -> Result<(), StreamError> {
        self.outcome.unwrap_or(Ok(()))
    }

    /// Finds the frames of `chunk`, and returns how many of its bytes are done with.
    fn cut(&mut self, chunk: &mut Chunk) -> usize {
        chunk.position = self.position;
        let bytes = &chunk.buffer[..chunk.filled];
        let ended = self.outcome.is_some();
        let mut window = Window::new(bytes, self.position, ended, self.limits, &mut chunk.frames);
        self.framer.cut(&mut window);
        self.position = window.locate(0);
        bytes.len() - window.rest().len()
    }
}

impl Chunk {
    /// The `len` bytes after those that are filled.
    fn room(&mut self, len: usize) -> &mut [u8] {
        let end = self.filled + len;
        if self.buffer.len() < end {
            self.buffer.resize(end, 0);
        }
        &mut self.buffer[self.filled..end]
    }
}

/// Finds where events start and end. Each kind remembers how far it has looked, so the work is
/// linear however small the reads are.
pub(super) enum Framer {
    Auto(Detector),
    Lines(Lines),
    Json(Json),
    WrappedLines(WrappedLines),
}

impl Framer {
    pub(super) fn new(format: Format) -> Self {
        match format {
            Format::Auto => Self::Auto(Detector::new(Isa::best())),
            Format::Lines => Self::Lines(Lines::default()),
            Format::Json => Self::Json(Json::new(Isa::best())),
        }
    }

    /// For the events in the array at `path` of each value.
    pub(super) fn unwrapping(format: Format, path: Arc<str>, limits: Limits) -> Self {
        let json = Json::unwrapping(Wrapper::new(path, limits, Isa::best()), Isa::best());
        match format {
            Format::Lines => Self::WrappedLines(WrappedLines::new(json)),
            // The first value may be too long to wait for.
            Format::Auto | Format::Json => Self::Json(json),
        }
    }

    fn cut(&mut self, window: &mut Window) {
        match self {
            Self::Auto(detector) => {
                if let Some(format) = detector.detect(window) {
                    *self = Self::new(format);
                    self.cut(window);
                }
            }
            Self::Lines(lines) => lines.cut(window),
            Self::Json(json) => json.cut(window),
            Self::WrappedLines(lines) => lines.cut(window),
        }
    }
}
