//! A channel as a target.

use async_trait::async_trait;
use bytes::Bytes;
use tokio::sync::mpsc;

use crate::{BatchLimits, ErrorCode, EventId, Failure, Message, Outcomes, Target};

/// A message out of a [`channel`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Received {
    /// The event, or the transformed text. It keeps the buffer of a whole batch alive.
    pub payload: Bytes,
    /// The id of the event.
    pub event_id: EventId,
}

/// A target that hands its messages to a receiver, through a channel that holds `capacity` of them.
///
/// A message counts as delivered once it is in the channel. While that is full, the rest wait in the
/// backlog. After the receiver is dropped they are retried, so a restart finds them.
///
/// # Panics
///
/// If `capacity` is 0.
pub fn channel(capacity: usize) -> (impl Target, mpsc::Receiver<Received>) {
    let (sender, receiver) = mpsc::channel(capacity);
    (Channel(sender), receiver)
}

struct Channel(mpsc::Sender<Received>);

#[async_trait]
impl Target for Channel {
    fn limits(&self) -> BatchLimits {
        BatchLimits { messages: self.0.max_capacity().div_ceil(2).min(1024), ..Default::default() }
    }

    async fn send(&self, batch: &[Message<'_>]) -> Outcomes {
        let Ok(permits) = self.0.reserve_many(batch.len()).await else {
            return Outcomes::Failed(Failure::transient(
                ErrorCode::NoResource,
                "the receiver is gone",
            ));
        };
        for (permit, message) in permits.zip(batch) {
            permit.send(Received { payload: message.shared_payload(), event_id: message.event.id });
        }
        Outcomes::Delivered
    }
}
