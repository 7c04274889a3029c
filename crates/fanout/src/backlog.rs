//! Where deliveries wait when they cannot be sent yet.

use std::collections::{HashMap, VecDeque};
use std::io::{self, IoSlice};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use bytes::Bytes;
use parking_lot::Mutex;

/// Stores first-in, first-out queues of opaque records. Its calls may block.
pub trait Backlog: Send + Sync + 'static {
    /// The lanes that hold records.
    fn lanes(&self) -> Vec<Lane>;

    /// Adds one record, given in pieces.
    ///
    /// # Errors
    ///
    /// If it was not stored. The lane is then as it was.
    fn push(&self, lane: Lane, record: &[IoSlice<'_>]) -> io::Result<()>;

    /// The oldest record not taken yet. A durable store keeps it until the receipt is settled, and
    /// gives it out again after a crash.
    ///
    /// # Errors
    ///
    /// [`InvalidData`](io::ErrorKind::InvalidData) says that damaged records were passed over.
    /// After any other error the same record comes next.
    fn take(&self, lane: Lane) -> io::Result<Option<(Bytes, Receipt)>>;
}

/// One queue of a [`Backlog`].
///
/// A destination has one lane for overflow, and one for each power of two that a retry can wait.
/// Waits within a lane differ by half at most, so its head is all that needs a timer, and no
/// index by time is kept for millions of retries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Lane {
    /// The hash of a destination's key.
    pub destination: u128,
    /// 0 for overflow, and `n` for waits of up to 2^(n-1) seconds.
    pub level: u8,
}

impl Lane {
    pub(crate) const OVERFLOW: u8 = 0;
    pub(crate) const LEVELS: u8 = 19;

    pub(crate) fn level_for(wait: Duration) -> u8 {
        let seconds = wait.as_millis().div_ceil(1000).next_power_of_two();
        (seconds.ilog2() as u8 + 1).min(Self::LEVELS - 1)
    }
}

/// Tells a store that a record is no longer needed. Its clones are the same receipt.
#[derive(Clone, Debug, Default)]
pub struct Receipt(Arc<AtomicBool>);

impl Receipt {
    /// Says that each of the record's deliveries is done, dead-lettered or stored again.
    pub fn settle(&self) {
        self.0.store(true, Ordering::Release);
    }

    /// Whether the record may be forgotten.
    pub fn is_settled(&self) -> bool {
        self.0.load(Ordering::Acquire)
    }
}

/// A backlog that ends with the process.
#[derive(Debug, Default)]
pub struct MemoryBacklog(Mutex<Lanes>);

#[derive(Debug, Default)]
struct Lanes {
    records: HashMap<Lane, (VecDeque<Bytes>, u64)>,
    bytes: u64,
}

impl MemoryBacklog {
    /// The size of all its records.
    pub fn bytes(&self) -> u64 {
        self.0.lock().bytes
    }

    /// The size of each lane.
    pub fn sizes(&self) -> Vec<(Lane, u64)> {
        self.0.lock().records.iter().map(|(lane, (_, bytes))| (*lane, *bytes)).collect()
    }
}

impl Backlog for MemoryBacklog {
    fn lanes(&self) -> Vec<Lane> {
        self.0.lock().records.keys().copied().collect()
    }

    fn push(&self, lane: Lane, record: &[IoSlice<'_>]) -> io::Result<()> {
        let record = record.iter().map(|piece| &**piece).collect::<Vec<_>>().concat();
        let mut lanes = self.0.lock();
        lanes.bytes += record.len() as u64;
        let (records, bytes) = lanes.records.entry(lane).or_default();
        *bytes += record.len() as u64;
        records.push_back(record.into());
        Ok(())
    }

    fn take(&self, lane: Lane) -> io::Result<Option<(Bytes, Receipt)>> {
        let mut lanes = self.0.lock();
        let Some((records, bytes)) = lanes.records.get_mut(&lane) else { return Ok(None) };
        let record = records.pop_front().unwrap_or_default();
        *bytes -= record.len() as u64;
        if records.is_empty() {
            lanes.records.remove(&lane);
        }
        lanes.bytes -= record.len() as u64;
        Ok(Some((record, Receipt::default())))
    }
}
