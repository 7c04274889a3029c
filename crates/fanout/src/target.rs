//! What receives messages.

use std::io;
use std::num::NonZeroU32;

use async_trait::async_trait;
use bytes::Bytes;

use crate::{Failure, Message};

/// Sends batches somewhere, and judges the answers. It never retries: one shared policy does.
///
/// ```
/// use shiwake_fanout::{BatchLimits, Message, Outcomes, Target, async_trait};
///
/// struct Print;
///
/// #[async_trait]
/// impl Target for Print {
///     fn limits(&self) -> BatchLimits {
///         BatchLimits::default()
///     }
///
///     async fn send(&self, batch: &[Message<'_>]) -> Outcomes {
///         for message in batch {
///             println!("{}: {} bytes", message.slot.rule, message.payload().len());
///         }
///         Outcomes::Delivered
///     }
/// }
/// ```
#[async_trait]
pub trait Target: Send + Sync + 'static {
    /// How to batch for this target. Asked once.
    fn limits(&self) -> BatchLimits;

    /// The bytes that `message` counts for against the limits.
    fn size(&self, message: &Message<'_>) -> usize {
        message.payload().len()
    }

    /// Makes one attempt at a batch that is within the limits and not empty. It must end in
    /// bounded time, and may be dropped part way when the process stops.
    async fn send(&self, batch: &[Message<'_>]) -> Outcomes;

    /// Makes what has been delivered survive a power cut. Called before the journal forgets it.
    async fn sync(&self) -> io::Result<()> {
        Ok(())
    }
}

/// What one call to a [`Target`] may hold, and how often it may be called.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BatchLimits {
    /// Messages in a batch.
    pub messages: usize,
    /// Bytes in a batch of more than one message.
    pub bytes: usize,
    /// Bytes in a message. A larger one becomes a dead letter without an attempt.
    pub message_bytes: usize,
    /// Batches in flight at once. With 1, messages that do not fail keep their order.
    pub concurrency: usize,
    /// Messages a second.
    pub rate: Option<NonZeroU32>,
}

impl Default for BatchLimits {
    /// Large batches, one at a time.
    fn default() -> Self {
        Self {
            messages: 1024,
            bytes: 1 << 20,
            message_bytes: usize::MAX,
            concurrency: 1,
            rate: None,
        }
    }
}

/// What came of one message: delivered, with the receiver's reply if one is wanted, or failed.
pub type Outcome = Result<Option<Bytes>, Failure>;

/// What came of a batch.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcomes {
    /// Every message was delivered.
    Delivered,
    /// Every message failed, for one reason.
    Failed(Failure),
    /// One outcome for each message, in order. A message that has none is tried again.
    Each(Vec<Outcome>),
}

impl From<Result<(), Failure>> for Outcomes {
    fn from(result: Result<(), Failure>) -> Self {
        result.map_or_else(Self::Failed, |()| Self::Delivered)
    }
}
