//! Watching events and deliveries go by.

use std::sync::Arc;

use jiff::Timestamp;

use crate::{DeadLetter, Destination, Event, Message, Outcomes, Route, SlotName};

/// Is told what happens, for metrics and the like. It is called on the path of each event, so it must
/// be quick and must not block.
pub trait Observer: Send + Sync + 'static {
    /// A bus has matched an event against its rules.
    fn matched(&self, bus: &str, event: Event<'_>, routes: &mut dyn Iterator<Item = &Arc<Route>>);

    /// An attempt at a batch has ended.
    fn attempted(
        &self,
        to: &Destination,
        batch: &[Message<'_>],
        outcomes: &Outcomes,
        now: Timestamp,
    );

    /// Another attempt at a delivery has been planned.
    fn postponed(&self, slot: SlotName<'_>);

    /// A delivery has failed for good.
    fn gave_up(&self, letter: &DeadLetter<'_>);
}
