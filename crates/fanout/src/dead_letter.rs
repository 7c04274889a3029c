//! What becomes of a delivery that has failed for good.

use std::io;

use jiff::Timestamp;

use crate::shipment::Item;
use crate::{Event, Exhausted, Failure, Parameters, SlotName};

/// Keeps dead letters. Its calls may block.
pub trait DeadLetterStore: Send + Sync + 'static {
    /// Adds letters.
    ///
    /// # Errors
    ///
    /// If they were not all kept. Their deliveries then stay pending.
    fn put(&self, letters: &[DeadLetter<'_>]) -> io::Result<()>;
}

/// An event that did not reach a target, and why.
#[derive(Clone, Debug)]
pub struct DeadLetter<'a> {
    /// The event, before any transform. With no slot it may be any bytes.
    pub event: Event<'a>,
    /// Its names are empty for what never reached a rule, such as an invalid event.
    pub slot: SlotName<'a>,
    /// The label of the slot's destination. Empty if the slot is gone.
    pub destination: &'a str,
    /// The last failure.
    pub failure: Failure,
    /// The attempts after the first.
    pub retries: u16,
    /// The limit that ended the retries, if one did.
    pub exhausted: Option<Exhausted>,
    /// When it became a dead letter.
    pub time: Timestamp,
}

impl<'a> DeadLetter<'a> {
    /// A letter for an event that no target has been tried for.
    pub fn new(event: Event<'a>, slot: SlotName<'a>, failure: Failure, time: Timestamp) -> Self {
        Self { event, slot, destination: "", failure, retries: 0, exhausted: None, time }
    }

    pub(crate) fn of(
        item: &Item<'a>,
        failure: Failure,
        exhausted: Option<Exhausted>,
        time: Timestamp,
    ) -> Self {
        Self {
            destination: item.slot.destination.label(),
            retries: item.attempts.saturating_sub(1),
            exhausted,
            ..Self::new(item.event, item.route.name(item.slot), failure, time)
        }
    }

    /// The message attributes that EventBridge gives a letter in a dead-letter queue.
    pub fn attributes(&self, rule_arn: &str) -> Parameters {
        let retries = self.retries.to_string();
        let always = [
            ("RULE_ARN", rule_arn),
            ("TARGET_ARN", self.destination),
            ("ERROR_CODE", self.failure.code.as_str()),
            ("ERROR_MESSAGE", &self.failure.message),
            ("RETRY_ATTEMPTS", &retries),
        ];
        let exhausted = self.exhausted.map(|limit| ("EXHAUSTED_RETRY_CONDITION", limit.as_str()));
        let attributes = always.into_iter().chain(exhausted);
        let headers = attributes.map(|(name, value)| (name.into(), value.into())).collect();
        Parameters { headers, ..Parameters::default() }
    }
}
