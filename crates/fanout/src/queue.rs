//! The deliveries that one destination holds in memory.

use std::collections::VecDeque;

use jiff::Timestamp;
use tokio::time::Instant;
use tokio_util::task::task_tracker::TaskTrackerToken;

use crate::shipment::Parcel;

/// Parcels in order, and the memory that they keep alive.
#[derive(Default)]
pub(crate) struct Parcels {
    parcels: VecDeque<(Parcel, Instant)>,
    weight: usize,
}

impl Parcels {
    pub(crate) fn is_empty(&self) -> bool {
        self.parcels.is_empty()
    }

    pub(crate) fn weight(&self) -> usize {
        self.weight
    }

    /// When the first parcel was pushed.
    pub(crate) fn waiting_since(&self) -> Option<Instant> {
        self.parcels.front().map(|(_, since)| *since)
    }

    pub(crate) fn push(&mut self, parcel: Parcel, now: Instant) {
        self.weight += parcel.weight();
        self.parcels.push_back((parcel, now));
    }

    pub(crate) fn first(&self) -> Option<&Parcel> {
        self.parcels.front().map(|(parcel, _)| parcel)
    }

    pub(crate) fn pop(&mut self) -> Option<Parcel> {
        let (parcel, _) = self.parcels.pop_front()?;
        self.weight -= parcel.weight();
        Some(parcel)
    }

    /// Moves up to `wanted` deliveries to `batch`, and returns how many more are wanted.
    fn take(&mut self, mut wanted: usize, batch: &mut Vec<Parcel>) -> usize {
        while wanted > 0
            && let Some((first, _)) = self.parcels.front_mut()
        {
            if first.len() > wanted {
                batch.push(first.split_front(wanted));
                return 0;
            }
            wanted -= first.len();
            batch.extend(self.pop());
        }
        wanted
    }
}

/// Fresh deliveries keep their order: those in `reloaded` came before those in the overflow lane,
/// and `direct` is empty while that lane is in use.
#[derive(Default)]
pub(crate) struct Queue {
    /// Retries that are due.
    pub(crate) retries: Parcels,
    /// Read back from the overflow lane.
    pub(crate) reloaded: Parcels,
    /// Straight from a dispatch. They hold up the journal, so they do not stay long.
    pub(crate) direct: Parcels,
    /// Fresh deliveries go to the overflow lane, until it has been read to its end.
    pub(crate) overflowing: bool,
    /// A bit for each lane that may hold records.
    pub(crate) stocked: u32,
    /// While anything is in memory, at least one worker runs.
    pub(crate) workers: usize,
    /// While a lane is stocked, the feeder runs.
    pub(crate) feeder: Option<Feeding>,
    /// The earliest arrival among the retries that the feeder is waiting on.
    pub(crate) oldest_postponed: Option<Timestamp>,
}

/// What a destination's feeder is doing. While it has work, it counts among the tasks that are awake.
pub(crate) enum Feeding {
    /// Another pass is to come.
    Woken { _awake: TaskTrackerToken },
    /// A pass is under way.
    Reading { _awake: TaskTrackerToken },
    /// Only room in the queue, a new lane or this time gives it more to do.
    Asleep(Timestamp),
}

impl Queue {
    pub(crate) fn is_empty(&self) -> bool {
        self.retries.is_empty() && self.reloaded.is_empty() && self.direct.is_empty()
    }

    /// The earliest arrival at the head of any part.
    pub(crate) fn oldest(&self) -> Option<Timestamp> {
        let heads = [&self.retries, &self.reloaded, &self.direct].map(Parcels::first);
        let arrivals =
            heads.into_iter().filter_map(|head| Some(head?.items().next()?.event.arrival));
        arrivals.chain(self.oldest_postponed).min()
    }

    pub(crate) fn fresh_weight(&self) -> usize {
        self.reloaded.weight + self.direct.weight
    }

    pub(crate) fn take(&mut self, wanted: usize, batch: &mut Vec<Parcel>) {
        let wanted = self.retries.take(wanted, batch);
        let wanted = self.reloaded.take(wanted, batch);
        self.direct.take(wanted, batch);
    }
}
