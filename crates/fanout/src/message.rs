//! One delivery, as a target sees it.

use bytes::Bytes;
use xxhash_rust::xxh3::Xxh3Default;

use crate::{Event, EventId, Parameters, Prepared};

/// Names one of a rule's target slots. Pending deliveries follow this name across restarts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct SlotName<'a> {
    /// The rule's bus.
    pub bus: &'a str,
    /// The rule's name.
    pub rule: &'a str,
    /// The target's id within the rule.
    pub target: &'a str,
}

/// One event on its way to one target. It only borrows, so making one costs no allocation.
#[derive(Clone, Copy, Debug)]
pub struct Message<'a> {
    /// The event, before any transform.
    pub event: Event<'a>,
    /// The rule and target that it is for.
    pub slot: SlotName<'a>,
    /// What the slot's transform and parameters made of the event, if it has any.
    pub prepared: Option<&'a Prepared>,
    /// The buffer that `event.bytes` lies in, if it is a shared one.
    pub(crate) buffer: Option<&'a Bytes>,
}

impl<'a> Message<'a> {
    /// A message for calling a [`Target`](crate::Target) directly.
    pub fn new(event: Event<'a>, slot: SlotName<'a>, prepared: Option<&'a Prepared>) -> Self {
        Self { event, slot, prepared, buffer: None }
    }

    /// What the target is to receive: the event, or the transformed text.
    pub fn payload(&self) -> &'a [u8] {
        self.transformed().map_or(self.event.bytes, |payload| payload)
    }

    /// The payload, to keep. It shares the buffer of a whole batch of events, and keeps that alive.
    pub fn shared_payload(&self) -> Bytes {
        match (self.transformed(), self.buffer) {
            (Some(payload), _) => payload.clone(),
            (None, Some(buffer)) => buffer.slice_ref(self.event.bytes),
            (None, None) => Bytes::copy_from_slice(self.event.bytes),
        }
    }

    /// The slot's parameters, with their paths read from the event.
    pub fn parameters(&self) -> &'a Parameters {
        self.prepared.map_or(Parameters::NONE, |prepared| &prepared.parameters)
    }

    /// The same for every attempt at this delivery, and different for every other delivery.
    pub fn delivery_id(&self) -> EventId {
        let mut hasher = Xxh3Default::new();
        hasher.update(&self.event.id.0.to_le_bytes());
        for part in [self.slot.bus, self.slot.rule, self.slot.target] {
            hasher.update(part.as_bytes());
            hasher.update(&[0xff]);
        }
        EventId(hasher.digest128())
    }

    fn transformed(&self) -> Option<&'a Bytes> {
        self.prepared?.payload.as_ref()
    }
}
