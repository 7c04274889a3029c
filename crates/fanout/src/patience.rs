//! How long publishers may wait for one destination.
//!
//! Waiting for a fast destination is cheaper than writing its overflow to disk and reading it back.
//! Waiting for a slow one would hold every other to its pace. So a destination earns waiting time
//! by the byte, at about what the disk would cost, and overflows when it has spent that.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

const NANOS_PER_BYTE: u64 = 2;
/// Enough to ride out a stall of the scheduler or the page cache.
const MOST_NANOS: u64 = 100_000_000;

pub(crate) struct Patience(AtomicU64);

impl Patience {
    pub(crate) fn new() -> Self {
        Self(MOST_NANOS.into())
    }

    pub(crate) fn left(&self) -> Duration {
        Duration::from_nanos(self.0.load(Relaxed))
    }

    pub(crate) fn earn(&self, bytes: usize) {
        self.0
            .update(Relaxed, Relaxed, |left| MOST_NANOS.min(left + bytes as u64 * NANOS_PER_BYTE));
    }

    pub(crate) fn spend(&self, time: Duration) {
        self.0.update(Relaxed, Relaxed, |left| left.saturating_sub(time.as_nanos() as u64));
    }
}
