//! Why a text was refused.

use serde::de::IgnoredAny;

/// A text that is not exactly one JSON object, or that passes a limit.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}", .0.kind)]
pub struct EventError(Box<Details>);

/// Boxed, so that a successful result comes back in registers.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    kind: EventErrorKind,
    offset: usize,
}

/// The cause of an [`EventError`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum EventErrorKind {
    /// Malformed JSON.
    #[error("invalid JSON: {0}")]
    Syntax(String),
    /// Bytes that are not UTF-8.
    #[error("invalid UTF-8")]
    Utf8,
    /// The text is empty, or does not start with `{`.
    #[error("expected a JSON object")]
    NotAnObject,
    /// More than [`Limits::max_bytes`](crate::Limits::max_bytes).
    #[error("larger than the limit of {limit} bytes")]
    TooLarge {
        /// The limit in force.
        limit: usize,
    },
    /// More than [`Limits::max_depth`](crate::Limits::max_depth).
    #[error("nested deeper than the limit of {limit} levels")]
    TooDeep {
        /// The limit in force.
        limit: usize,
    },
    /// A rule's conditions can be dealt out among the event's arrays in more ways than the matcher
    /// will try.
    #[error("too many ways to pick array elements for one rule; remove repeated keys")]
    TooAmbiguous,
}

impl EventError {
    /// An error at a byte of the event, counted from 0.
    #[cold]
    pub fn new(kind: EventErrorKind, offset: usize) -> Self {
        Self(Box::new(Details { kind, offset }))
    }

    /// The cause.
    pub fn kind(&self) -> &EventErrorKind {
        &self.0.kind
    }

    /// The byte of the event at which the fault shows, counted from 0.
    pub fn offset(&self) -> usize {
        self.0.offset
    }

    /// Finds the first fault of a text that the scanner refused. Masks tell only that there is one.
    #[cold]
    pub(crate) fn diagnose(text: &[u8]) -> Self {
        let encoding = simdutf8::compat::from_utf8(text)
            .err()
            .map(|error| Self::new(EventErrorKind::Utf8, error.valid_up_to()));
        let syntax = serde_json::from_slice::<IgnoredAny>(text).err().map(|error| {
            let lines = text.split_inclusive(|&byte| byte == b'\n');
            let line_start: usize = lines.take(error.line() - 1).map(<[u8]>::len).sum();
            let offset = match error.is_eof() {
                true => text.len(),
                false => (line_start + error.column()).saturating_sub(1),
            };
            let message = error.to_string();
            let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
            Self::new(EventErrorKind::Syntax(cause.replace("EOF", "the text ends")), offset)
        });
        let first = encoding.into_iter().chain(syntax).min_by_key(Self::offset);
        first.unwrap_or_else(|| Self::new(EventErrorKind::Syntax("malformed".into()), 0))
    }
}
