//! One event of a stream, ready to be matched.

use std::fmt::Display;

use super::position::Locator;
use super::{InvalidEvent, Position};
use crate::{Evaluation, EventError, Matcher, RuleId};

/// One event of a stream, with its thread's matcher. It is validated when it is matched.
pub struct Event<'a, T = ()> {
    pub(super) number: u64,
    pub(super) bytes: &'a [u8],
    pub(super) json: Result<&'a [u8], Box<InvalidEvent>>,
    pub(super) place: Place<'a>,
    pub(super) matcher: &'a mut Matcher<T>,
    /// How many matches the current batch holds.
    pub(super) matches: &'a mut usize,
}

/// Where in its chunk an event lies.
pub(super) struct Place<'a> {
    pub(super) buffer: &'a [u8],
    pub(super) locator: &'a mut Locator,
    pub(super) start: usize,
    /// Zero if the JSON is not the input's, so that all its faults lie at `start`.
    pub(super) len: usize,
}

impl<'a, T> Event<'a, T> {
    /// Counts from 1 across all runs of one [`Stream`](super::Stream), invalid events too.
    pub fn number(&self) -> u64 {
        self.number
    }

    /// The event as it was read. In [`Format::Lines`](super::Format::Lines) that is its line, without
    /// the `\n`. It is empty for an event that is too large, or whose end was not found.
    pub fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    /// The text that is matched: [`bytes`](Self::bytes) without the CR of a CRLF, unless
    /// [`with_json`](Self::with_json) gave another.
    ///
    /// # Errors
    /// If the event has been refused already.
    pub fn json(&self) -> Result<&'a [u8], &InvalidEvent> {
        self.json.as_ref().copied().map_err(Box::as_ref)
    }

    /// The rules that match, as from [`Matcher::matches`].
    ///
    /// # Errors
    /// If the event is invalid.
    #[inline]
    pub fn matches(self) -> Result<&'a [RuleId], InvalidEvent> {
        let Self { json, place, matcher, matches, .. } = self;
        let rules = ask(json, place, |json| matcher.matches(json))?;
        *matches += rules.len();
        Ok(rules)
    }

    /// Whether any rule matches, as from [`Matcher::matches_any`].
    ///
    /// # Errors
    /// If the event is invalid.
    #[inline]
    pub fn matches_any(self) -> Result<bool, InvalidEvent> {
        ask(self.json, self.place, |json| self.matcher.matches_any(json))
    }

    /// The rules that match and the event's fields, as from [`Matcher::evaluate`].
    ///
    /// # Errors
    /// If the event is invalid.
    #[inline]
    pub fn evaluate(self) -> Result<Evaluation<'a, T>, InvalidEvent> {
        let Self { json, place, matcher, matches, .. } = self;
        let evaluation = ask(json, place, |json| matcher.evaluate(json))?;
        *matches += evaluation.rules().len();
        Ok(evaluation)
    }

    /// Matches `json` in this event's stead: for input that must be converted first.
    #[must_use]
    pub fn with_json(self, json: &'a [u8]) -> Self {
        Self { json: Ok(json), place: Place { len: 0, ..self.place }, ..self }
    }

    /// Makes the event invalid, for a fault at `offset` in its JSON. An earlier refusal stands.
    #[must_use]
    pub fn refuse(mut self, offset: usize, cause: impl Display) -> Self {
        if self.json.is_ok() {
            self.json = Err(Box::new(InvalidEvent::other(cause, self.place.locate(offset))));
        }
        self
    }
}

#[inline]
fn ask<'a, A>(
    json: Result<&'a [u8], Box<InvalidEvent>>,
    mut place: Place<'_>,
    question: impl FnOnce(&'a [u8]) -> Result<A, EventError>,
) -> Result<A, InvalidEvent> {
    question(json.map_err(|invalid| *invalid)?)
        .map_err(|error| InvalidEvent::new(error.kind().clone(), place.locate(error.offset())))
}

impl Place<'_> {
    #[cold]
    fn locate(&mut self, offset: usize) -> Position {
        self.locator.locate(self.buffer, self.start + offset.min(self.len))
    }
}
