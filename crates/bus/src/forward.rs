//! A bus of this router as a target.

use std::sync::Weak;

use parking_lot::Mutex;
use shiwake_fanout::{
    BatchLimits, ErrorCode, Event, Failure, Message, Outcomes, Shipment, Target, async_trait,
};

use crate::Source;
use crate::bus::Sorter;
use crate::router::Inner;

pub(crate) struct Forward {
    router: Weak<Inner>,
    bus: Box<str>,
    sorter: Mutex<Option<Sorter>>,
}

impl Forward {
    pub(crate) fn new(router: Weak<Inner>, bus: &str) -> Self {
        Self { router, bus: bus.into(), sorter: Mutex::default() }
    }

    fn pack(&self, router: &Inner, batch: &[Message<'_>]) -> Result<(Shipment, Outcomes), Failure> {
        let missing = |error| Failure::permanent(ErrorCode::NoResource, error);
        let mut sorter = self.sorter.lock();
        let sorter = match &mut *sorter {
            Some(sorter) => sorter,
            none => none.insert(Sorter::new(router.bus(&self.bus).map_err(missing)?)),
        };
        sorter.refresh(router).map_err(missing)?;
        let mut shipment = Shipment::default();
        let outcomes = batch.iter().map(|message| {
            if message.event.forwarded {
                let cause = "an event that came from another bus is not forwarded again";
                return Err(Failure::permanent(ErrorCode::ThirdAccountHopDetected, cause));
            }
            // Two rules that forward one event deliver it twice, so the copies must not deduplicate.
            let event = Event { id: message.delivery_id(), forwarded: true, ..message.event };
            let sorted = sorter.sort(router, event, &mut shipment);
            sorted.map(|()| None).map_err(|error| Failure::permanent(ErrorCode::InvalidJson, error))
        });
        let outcomes = Outcomes::Each(outcomes.collect());
        sorter.report();
        Ok((shipment, outcomes))
    }
}

#[async_trait]
impl Target for Forward {
    fn limits(&self) -> BatchLimits {
        BatchLimits { bytes: 256 << 10, ..BatchLimits::default() }
    }

    /// The journal is not synced here: that happens before the events' first entry is forgotten.
    async fn send(&self, batch: &[Message<'_>]) -> Outcomes {
        let Some(router) = self.router.upgrade() else {
            return Outcomes::Failed(Failure::transient(
                ErrorCode::InternalError,
                "the router is gone",
            ));
        };
        let (shipment, outcomes) = match self.pack(&router, batch) {
            Ok(packed) => packed,
            Err(failure) => return Outcomes::Failed(failure),
        };
        match router.journal_and_dispatch(shipment, Source::Once) {
            Ok((dispatched, _)) => {
                dispatched.pause(&router.fanout).await;
                outcomes
            }
            Err(error) => Outcomes::Failed(Failure::transient(ErrorCode::InternalError, error)),
        }
    }
}
