//! The step between an event and a message: a slot's transform and parameters.

use bytes::Bytes;
use shiwake_scanner::Value;

use crate::{DeadLetter, Event, Failure, SlotName};

/// Makes a slot's payload and parameters from an event. It runs before each attempt, so a delivery
/// that has waited uses the slot's current settings.
pub trait Prepare: Send + Sync + 'static {
    /// `root` is `event`, scanned. `rule_arn` is that of `slot`'s rule.
    ///
    /// # Errors
    ///
    /// Any failure makes a dead letter.
    fn prepare(
        &self,
        root: Value<'_>,
        event: Event<'_>,
        slot: SlotName<'_>,
        rule_arn: &str,
    ) -> Result<Prepared, Failure>;

    /// Fills in what differs from one attempt to the next. `attempt` counts from 1.
    fn stamp(&self, _prepared: &mut Prepared, _event: Event<'_>, _attempt: u16) {}

    /// The message for a dead-letter queue, if it is not the event with a rule's attributes.
    fn dead_letter(&self, _letter: &DeadLetter<'_>, _rule_arn: &str) -> Option<Prepared> {
        None
    }
}

/// What [`Prepare`] made of one event.
#[derive(Clone, Debug, Default)]
pub struct Prepared {
    /// Sent in place of the event.
    pub payload: Option<Bytes>,
    /// Sent beside it.
    pub parameters: Parameters,
}

/// What a target needs for one message besides the payload.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Parameters {
    /// A message group, partition key or record key.
    pub key: Option<String>,
    /// For a FIFO queue or topic, in place of the delivery's id.
    pub deduplication_id: Option<String>,
    /// HTTP headers, or message attributes.
    pub headers: Vec<(String, String)>,
    /// Values for the `*`s of a URL, not yet encoded.
    pub path: Vec<String>,
    /// A URL's query, not yet encoded.
    pub query: Vec<(String, String)>,
}

impl Parameters {
    /// No parameters.
    pub const NONE: &Self = &Self {
        key: None,
        deduplication_id: None,
        headers: Vec::new(),
        path: Vec::new(),
        query: Vec::new(),
    };
}
