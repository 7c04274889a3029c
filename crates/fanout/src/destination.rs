//! One queue, URL, file or topic, and everything that waits for it.
//!
//! ```text
//!                 room in memory                          workers
//! dispatch ──┬───────────────────────────► queue ──► prepare, send ──┬──► delivered
//!            │                               ▲                       ├──► dead letter
//!            └──► overflow lane ──► feeder ──┘                       │
//!                 retry lanes ────────┘ ◄────────────────────────────┘
//! ```
//!
//! Workers and the feeder are started when there is work and end when there is none, so an idle
//! destination costs no task, timer or file.

use std::num::NonZeroU32;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Duration;
use std::{fmt, io, mem};

use jiff::Timestamp;
use parking_lot::{Mutex, MutexGuard};
use tokio::sync::Notify;
use tokio::time::Instant;

use crate::clock::between;
use crate::fanout::Shared;
use crate::health::Health;
use crate::patience::Patience;
use crate::queue::{Feeding, Parcels, Queue};
use crate::record::Record;
use crate::shipment::{Item, Parcel};
use crate::{BatchLimits, Failure, Lane, Target, feeder, worker};

/// What a [`Destination`] is made from.
pub struct Endpoint {
    /// What logs and dead letters call it. It must hold no secret.
    pub label: String,
    /// What sends its messages.
    pub target: Arc<dyn Target>,
    /// Messages a second, in place of the target's own limit.
    pub rate_limit: Option<NonZeroU32>,
}

impl Endpoint {
    /// An endpoint under the target's own limits.
    pub fn new(label: impl Into<String>, target: impl Target) -> Self {
        Self { label: label.into(), target: Arc::new(target), rate_limit: None }
    }
}

/// A target, with its queue, batches and rate limit.
pub struct Destination {
    pub(crate) number: u32,
    hash: u128,
    label: String,
    pub(crate) target: Arc<dyn Target>,
    pub(crate) limits: BatchLimits,
    /// Held while fresh deliveries are placed, which may write. Workers never wait for it.
    pub(crate) intake: Mutex<()>,
    pub(crate) queue: Mutex<Queue>,
    pub(crate) health: Mutex<Health>,
    /// The queue has room again, or the destination has begun to fail.
    pub(crate) drained: Notify,
    /// A lane has been stocked, or the queue has room again.
    pub(crate) wake_feeder: Notify,
    pub(crate) patience: Patience,
    pub(crate) needs_sync: AtomicBool,
    pub(crate) counters: Counters,
}

#[derive(Default)]
pub(crate) struct Counters {
    pub(crate) delivered: AtomicU64,
    pub(crate) retried: AtomicU64,
    pub(crate) dead_lettered: AtomicU64,
}

/// What a destination has done since the start, and how it is.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Status {
    /// Messages that the target took.
    pub delivered: u64,
    /// Failed attempts for which another was planned.
    pub retried: u64,
    /// Final failures, whether they went to a queue or the local store.
    pub dead_lettered: u64,
    /// The most recent failure, even if there has been a success since.
    pub last_failure: Option<Failure>,
    /// Since when every attempt has met a transient failure.
    pub failing_since: Option<Timestamp>,
    /// Whether any delivery is queued, in flight or in the backlog.
    pub is_busy: bool,
    /// Whether any is in the backlog.
    pub has_backlog: bool,
    /// The earliest arrival among the events that are next in its queues.
    pub oldest: Option<Timestamp>,
}

impl Destination {
    pub(crate) fn new(number: u32, hash: u128, endpoint: Endpoint) -> Self {
        let Endpoint { label, target, rate_limit } = endpoint;
        let mut limits = target.limits();
        limits.rate = rate_limit.or(limits.rate);
        // Under a rate limit, a batch holds a tenth of a second's messages at most.
        let burst = limits.rate.map_or(usize::MAX, |rate| rate.get() as usize / 10);
        limits.messages = limits.messages.min(burst).max(1);
        limits.concurrency = limits.concurrency.max(1);
        Self {
            number,
            hash,
            label,
            target,
            limits,
            intake: Mutex::default(),
            queue: Mutex::default(),
            health: Mutex::default(),
            drained: Notify::new(),
            wake_feeder: Notify::new(),
            patience: Patience::new(),
            needs_sync: AtomicBool::new(false),
            counters: Counters::default(),
        }
    }

    /// Those of its target, under its rate limit.
    pub fn limits(&self) -> BatchLimits {
        self.limits
    }

    /// What logs and dead letters call it. It holds no secret.
    pub fn label(&self) -> &str {
        &self.label
    }

    /// Its counts and health.
    pub fn status(&self) -> Status {
        let (is_busy, has_backlog, oldest) = {
            let queue = self.queue.lock();
            (queue.workers > 0 || queue.feeder.is_some(), queue.stocked != 0, queue.oldest())
        };
        let health = self.health.lock();
        Status {
            delivered: self.counters.delivered.load(Relaxed),
            retried: self.counters.retried.load(Relaxed),
            dead_lettered: self.counters.dead_lettered.load(Relaxed),
            last_failure: health.last_failure.clone(),
            failing_since: health.failing_since(),
            is_busy,
            has_backlog,
            oldest,
        }
    }

    /// Takes fresh deliveries into memory, or else into the overflow lane. If that cannot be
    /// written they stay in memory, and the fault is noted so that intake stops.
    pub(crate) fn accept(self: &Arc<Self>, parcel: Parcel, now: Instant, shared: &Arc<Shared>) {
        self.patience.earn(parcel.weight());
        let _intake = self.intake.lock();
        let mut queue = self.queue.lock();
        let is_full = queue.overflowing || queue.fresh_weight() >= 2 * shared.queue_bytes();
        queue.direct.push(parcel, now);
        if is_full || shared.stopping.is_cancelled() {
            drop(self.spill(queue, |queue| &mut queue.direct, shared));
        } else {
            self.start_worker(&mut queue, shared);
        }
    }

    /// Whether a publisher should pause for this destination to catch up.
    pub(crate) fn is_worth_waiting_for(&self, bytes: usize) -> bool {
        let is_behind = {
            let queue = self.queue.lock();
            !queue.overflowing && queue.fresh_weight() >= bytes
        };
        is_behind && self.health.lock().failing_since().is_none()
    }

    /// Moves deliveries that have been in memory for `age` to the overflow lane.
    pub(crate) fn spill_older_than(self: &Arc<Self>, age: Duration, shared: &Arc<Shared>) {
        let _intake = self.intake.lock();
        let queue = self.queue.lock();
        if queue.direct.waiting_since().is_some_and(|since| since.elapsed() >= age) {
            drop(self.spill(queue, |queue| &mut queue.direct, shared));
        }
    }

    /// Moves everything in memory to the backlog, once the workers and the feeder have ended.
    pub(crate) fn spill_all(self: &Arc<Self>, shared: &Arc<Shared>) -> io::Result<()> {
        let _intake = self.intake.lock();
        self.spill(self.queue.lock(), |queue| &mut queue.retries, shared)?;
        self.spill(self.queue.lock(), |queue| &mut queue.reloaded, shared)?;
        self.spill(self.queue.lock(), |queue| &mut queue.direct, shared)
    }

    /// The caller holds `intake`. The parcels leave the queue together, so that no worker takes a
    /// later one while an earlier one is on its way to the disk.
    fn spill(
        self: &Arc<Self>,
        mut queue: MutexGuard<'_, Queue>,
        part: fn(&mut Queue) -> &mut Parcels,
        shared: &Arc<Shared>,
    ) -> io::Result<()> {
        let _not_idle = shared.tasks.token();
        let mut parcels = mem::take(part(&mut queue));
        drop(queue);
        while let Some(parcel) = parcels.first() {
            let record = Record::new(Timestamp::UNIX_EPOCH, Timestamp::UNIX_EPOCH, parcel.items());
            if let Err(error) = self.store(Lane::OVERFLOW, &record, shared) {
                let mut queue = self.queue.lock();
                *part(&mut queue) = parcels;
                self.start_worker(&mut queue, shared);
                return Err(error);
            }
            parcels.pop().into_iter().for_each(Parcel::settle);
        }
        Ok(())
    }

    /// Puts deliveries in the backlog, to be tried at `due`.
    pub(crate) fn postpone<'a>(
        self: &Arc<Self>,
        items: impl Iterator<Item = Item<'a>>,
        now: Timestamp,
        due: Timestamp,
        shared: &Arc<Shared>,
    ) -> io::Result<()> {
        self.store(Lane::level_for(between(now, due)), &Record::new(now, due, items), shared)
    }

    fn store(
        self: &Arc<Self>,
        level: u8,
        record: &Record<'_>,
        shared: &Arc<Shared>,
    ) -> io::Result<()> {
        shared.watch_for_fault(shared.backlog.push(self.lane(level), &record.pieces()))?;
        self.note_stocked(level, shared);
        Ok(())
    }

    pub(crate) fn note_stocked(self: &Arc<Self>, level: u8, shared: &Arc<Shared>) {
        let mut queue = self.queue.lock();
        queue.overflowing |= level == Lane::OVERFLOW;
        if queue.stocked & 1 << level == 0 {
            queue.stocked |= 1 << level;
            self.rouse_feeder(&mut queue, shared);
        }
        if queue.feeder.is_none() && !shared.stopping.is_cancelled() {
            queue.feeder = Some(Feeding::Woken { _awake: shared.awake.token() });
            shared.spawn(feeder::run(Arc::clone(self), Arc::clone(shared)));
        }
    }

    fn rouse_feeder(&self, queue: &mut Queue, shared: &Shared) {
        if let Some(feeder) = &mut queue.feeder {
            *feeder = Feeding::Woken { _awake: shared.awake.token() };
            self.wake_feeder.notify_one();
        }
    }

    /// When its next retry is due. If that is not after `now`, the feeder counts as awake from here.
    pub(crate) fn next_retry(&self, now: Timestamp, shared: &Shared) -> Option<Timestamp> {
        let mut queue = self.queue.lock();
        let due = match queue.feeder.as_ref()? {
            Feeding::Asleep(due) => *due,
            Feeding::Woken { .. } | Feeding::Reading { .. } => return Some(now),
        };
        if due <= now {
            self.rouse_feeder(&mut queue, shared);
        }
        Some(due)
    }

    pub(crate) fn lane(&self, level: u8) -> Lane {
        Lane { destination: self.hash, level }
    }

    pub(crate) fn start_worker(self: &Arc<Self>, queue: &mut Queue, shared: &Arc<Shared>) {
        if queue.workers < self.limits.concurrency && !queue.is_empty() {
            queue.workers += 1;
            shared.spawn(
                shared.awake.track_future(worker::run(Arc::clone(self), Arc::clone(shared))),
            );
        }
    }

    /// Fills a worker's next batch. If it stays empty, the worker is counted out and must end.
    pub(crate) fn next_batch(
        self: &Arc<Self>,
        wanted: usize,
        batch: &mut Vec<Parcel>,
        shared: &Arc<Shared>,
    ) {
        let is_stopping = shared.stopping.is_cancelled();
        let mut queue = self.queue.lock();
        if is_stopping || queue.is_empty() {
            queue.workers -= 1;
            return;
        }
        let half = shared.queue_bytes() / 2;
        let has_room = |queue: &Queue| [queue.fresh_weight() < half, queue.retries.weight() < half];
        let before = has_room(&queue);
        queue.take(wanted, batch);
        if has_room(&queue) != before {
            self.drained.notify_waiters();
            self.rouse_feeder(&mut queue, shared);
        }
        self.start_worker(&mut queue, shared);
    }

    /// Takes back deliveries that a worker could neither send nor store.
    pub(crate) fn requeue(&self, parcels: Vec<Parcel>) {
        let (mut queue, now) = (self.queue.lock(), Instant::now());
        parcels.into_iter().for_each(|parcel| queue.reloaded.push(parcel, now));
    }
}

impl fmt::Debug for Destination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Destination").field(&self.label).finish()
    }
}
