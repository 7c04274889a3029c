//! What can go wrong with one event of a stream, and with the stream as a whole.

use std::{fmt, io};

use super::Position;
use crate::EventErrorKind;

/// An event that was refused. The stream goes on after it.
///
/// It displays as the cause, without the place.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InvalidEvent {
    cause: Cause,
    position: Position,
    skipped: Option<Skipped>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
enum Cause {
    #[error(transparent)]
    Json(EventErrorKind),
    #[error("{0}")]
    Other(String),
}

/// Input passed over in [`Format::Json`](super::Format::Json), because it could not be told from
/// the broken event before it. It may have held other events.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Skipped {
    /// Reading resumed here.
    Until(Position),
    /// No later event was found.
    ToTheEnd,
}

impl InvalidEvent {
    pub(super) fn new(kind: EventErrorKind, position: Position) -> Self {
        Self { cause: Cause::Json(kind), position, skipped: None }
    }

    pub(super) fn other(cause: impl fmt::Display, position: Position) -> Self {
        Self { cause: Cause::Other(cause.to_string()), position, skipped: None }
    }

    pub(super) fn with_skipped(self, skipped: Option<Skipped>) -> Self {
        Self { skipped, ..self }
    }

    /// What is wrong with its JSON, if that is why it was refused.
    pub fn kind(&self) -> Option<&EventErrorKind> {
        match &self.cause {
            Cause::Json(kind) => Some(kind),
            Cause::Other(_) => None,
        }
    }

    /// Where in the input the fault is.
    pub fn position(&self) -> Position {
        self.position
    }

    /// What was passed over to find the next event, if anything.
    pub fn skipped(&self) -> Option<Skipped> {
        self.skipped
    }
}

impl fmt::Display for InvalidEvent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.cause)?;
        match self.skipped {
            Some(Skipped::Until(position)) => write!(f, "; skipped to {position}"),
            Some(Skipped::ToTheEnd) => f.write_str("; skipped the rest of the input"),
            None => Ok(()),
        }
    }
}

impl std::error::Error for InvalidEvent {}

/// Why a run ended before its input did.
#[derive(Debug, thiserror::Error)]
pub enum StreamError {
    /// The input failed.
    #[error("cannot read past {position}")]
    Read {
        /// The first byte that did not arrive.
        position: Position,
        /// The input's error.
        source: io::Error,
    },
    /// The input went on for too long with no event: 256 MiB, or four times the limit on an event if
    /// that is more.
    #[error("gave up on this input, as the last {limit} bytes held no event")]
    NoEvent {
        /// The first byte that was not looked at.
        position: Position,
        /// How many bytes may be passed over.
        limit: usize,
    },
    /// The closure that takes the batches failed.
    #[error("cannot deliver results")]
    Deliver(#[source] io::Error),
}
