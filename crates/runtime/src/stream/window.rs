//! A framer's view of the input that has been read and not yet consumed.

use std::ops::Range;

use super::position::Locator;
use super::{InvalidEvent, Position};
use crate::EventErrorKind;
use crate::Limits;

/// One event of a chunk.
pub(super) enum Frame {
    /// Where its text is. It has not been validated.
    Event(Range<usize>),
    /// One that the framer refused.
    Invalid(Box<InvalidEvent>),
}

/// What a framer leaves unconsumed starts its next window.
pub(super) struct Window<'a> {
    bytes: &'a [u8],
    consumed: usize,
    locator: Locator,
    frames: &'a mut Vec<Frame>,
    /// No input follows this window.
    pub(super) ended: bool,
    /// What has ended is only a line.
    pub(super) is_line: bool,
    pub(super) limits: Limits,
}

impl<'a> Window<'a> {
    pub(super) fn new(
        bytes: &'a [u8],
        position: Position,
        ended: bool,
        limits: Limits,
        frames: &'a mut Vec<Frame>,
    ) -> Self {
        let locator = Locator::new(position);
        Self { bytes, consumed: 0, locator, frames, ended, is_line: false, limits }
    }

    /// The bytes not yet consumed. All lengths and offsets count from their start.
    pub(super) fn rest(&self) -> &'a [u8] {
        &self.bytes[self.consumed..]
    }

    /// As much of the rest as one event may take, and whether there is more. Looking no further
    /// makes a verdict the same for reads of any size.
    pub(super) fn within_limit(&self) -> (&'a [u8], bool) {
        let (rest, limit) = (self.rest(), self.limits.max_bytes);
        (&rest[..rest.len().min(limit.saturating_add(1))], rest.len() > limit)
    }

    /// Shows `cut` a line of `len` bytes as if the input ended there, then consumes it and its newline.
    pub(super) fn cut_line(&mut self, len: usize, cut: impl FnOnce(&mut Self)) {
        let (bytes, ended, end) = (self.bytes, self.ended, self.consumed + len);
        (self.bytes, self.ended, self.is_line) = (&bytes[..end], true, true);
        cut(self);
        (self.bytes, self.ended, self.is_line, self.consumed) = (bytes, ended, false, end + 1);
    }

    pub(super) fn skip(&mut self, len: usize) {
        self.consumed += len;
    }

    /// Consumes the next byte, which ends the line that was last located or begun.
    pub(super) fn skip_newline(&mut self) {
        self.consumed += 1;
        self.locator.begin_line(self.consumed);
    }

    /// Consumes the next `len` bytes as an event.
    pub(super) fn emit(&mut self, len: usize) {
        self.frames.push(Frame::Event(self.consumed..self.consumed + len));
        self.consumed += len;
    }

    pub(super) fn refuse(&mut self, invalid: InvalidEvent) {
        self.frames.push(Frame::Invalid(Box::new(invalid)));
    }

    /// Refuses the event that starts here, and consumes nothing.
    pub(super) fn refuse_as_too_large(&mut self) {
        let kind = EventErrorKind::TooLarge { limit: self.limits.max_bytes };
        let position = self.locate(0);
        self.refuse(InvalidEvent::new(kind, position));
    }

    /// Where `offset` lies in the input. It must not be before a place located earlier.
    pub(super) fn locate(&mut self, offset: usize) -> Position {
        self.locator.locate(self.bytes, self.consumed + offset)
    }
}

/// Whether JSON takes `byte` for whitespace.
pub(super) fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\r' | b'\n')
}
