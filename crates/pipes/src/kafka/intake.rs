//! A topic as the input of a bus. Each record's value is one event, which is not changed.
//!
//! Records are matched where librdkafka has them, and only those that match are copied. Nothing is
//! journalled, as the topic can be read again. Instead an offset moves in three steps:
//!
//! ```text
//! dispatched ──receipt settled──► done, dead-lettered or in the backlog ──synced──► stored
//! ```

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{fmt, io, mem, thread};

use jiff::Timestamp;
use parking_lot::Mutex;
use rdkafka::Message;
use rdkafka::message::BorrowedMessage;
use shiwake_bus::Router;
use shiwake_fanout::{
    DeadLetter, ErrorCode, Event, EventId, Failure, Receipt, Route, Shipment, SlotName,
};
use shiwake_runtime::{EventError, Matcher};
use tokio::runtime::Handle;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;
use xxhash_rust::xxh3::{xxh3_64, xxh3_128_with_seed};

use super::Topic;
use super::member::{Chores, Member, News, Offsets, Reader};

const SHIPMENT_BYTES: usize = 256 << 10;
const SYNC_INTERVAL: Duration = Duration::from_millis(500);
/// How long a partition that is leaving waits for its deliveries. By then those that were only
/// queued have gone to the backlog.
const HANDOVER: Duration = Duration::from_secs(6);
const PAUSE: Duration = Duration::from_millis(10);
const RECONNECT_PAUSE: Duration = Duration::from_secs(1);

/// Routes a topic's records, sharing its partitions with the other members of its group.
#[derive(Clone)]
pub struct Intake(Arc<Shared>);

struct Shared {
    router: Router,
    topic: Topic,
    runtime: Handle,
    notify: Box<dyn Fn(Notice<'_>) + Send + Sync>,
    tally: Mutex<Tally>,
    stop: CancellationToken,
}

/// Records that the router has taken.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    /// They matched at least one rule.
    pub matched: u64,
    /// They matched none, or had no value.
    pub unmatched: u64,
    /// They were not one JSON object within the limits, and are dead letters.
    pub invalid: u64,
}

/// What an operator should hear of.
#[derive(Debug)]
pub enum Notice<'a> {
    /// A member's partitions have changed to these.
    Partitions(&'a BTreeSet<i32>),
    /// Reading cannot go on for now.
    Trouble(&'a str),
    /// It can again.
    Recovered,
    /// The broker dropped records before they were read.
    Gap(&'a str),
    /// A record is not an event.
    Invalid(&'a str),
}

impl fmt::Display for Notice<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Partitions(partitions) => {
                write!(f, "reading partitions {:?}", Vec::from_iter(*partitions))
            }
            Self::Trouble(cause) => {
                write!(f, "cannot read the topic, and will keep trying: {cause}")
            }
            Self::Recovered => f.write_str("the topic can be read again"),
            Self::Gap(cause) => write!(f, "records may be lost: {cause}"),
            Self::Invalid(cause) => f.write_str(cause),
        }
    }
}

impl Intake {
    /// # Panics
    ///
    /// Outside a tokio runtime with worker threads.
    pub fn new(
        router: &Router,
        topic: Topic,
        notify: impl Fn(Notice<'_>) + Send + Sync + 'static,
    ) -> Self {
        let (router, runtime, notify) = (router.clone(), Handle::current(), Box::new(notify));
        let (tally, stop) = Default::default();
        Self(Arc::new(Shared { router, topic, runtime, notify, tally, stop }))
    }

    /// Blocks this thread as one member of the group, until [`stop`](Self::stop). It then waits a
    /// few seconds for its deliveries, commits, and leaves.
    ///
    /// # Errors
    ///
    /// If the data folder cannot be written, or the group has shut this member out.
    pub fn run(&self, matcher: Matcher<Arc<Route>>) -> io::Result<()> {
        let sorter = Arc::new(Mutex::new(Sorter::new(Arc::clone(&self.0), matcher)));
        while !self.0.stop.is_cancelled() {
            match Member::join(&self.0.topic, Arc::clone(&sorter), false) {
                Ok(member) => {
                    sorter.lock().hear(News::Recovered);
                    member.run().map_err(io::Error::other)?;
                    break;
                }
                Err(cause) => {
                    sorter.lock().hear(News::Trouble(&cause));
                    thread::sleep(RECONNECT_PAUSE);
                }
            }
        }
        sorter.lock().fault.take().map_or(Ok(()), Err)
    }

    /// Makes each [`run`](Self::run) return soon.
    pub fn stop(&self) {
        self.0.stop.cancel();
    }

    /// The counts so far, of all members.
    pub fn tally(&self) -> Tally {
        *self.0.tally.lock()
    }
}

struct Sorter {
    shared: Arc<Shared>,
    matcher: Matcher<Arc<Route>>,
    topic_hash: u64,
    partitions: BTreeSet<i32>,
    load: Load,
    /// Oldest first, each with the offsets that follow its records.
    dispatched: VecDeque<(Receipt, Offsets)>,
    syncing: Option<(JoinHandle<io::Result<()>>, Offsets)>,
    synced_at: Instant,
    is_in_trouble: bool,
    /// After this, no offset moves.
    fault: Option<io::Error>,
}

/// What has been read since the last dispatch.
#[derive(Default)]
struct Load {
    shipment: Shipment,
    invalid: Vec<(EventId, Vec<u8>, String)>,
    invalid_bytes: usize,
    /// The end of each run of records from one partition.
    offsets: Vec<(i32, i64)>,
    arrival: Option<Timestamp>,
    tally: Tally,
}

impl Reader for Sorter {
    fn take(&mut self, record: &BorrowedMessage<'_>) {
        let (load, partition, offset) = (&mut self.load, record.partition(), record.offset());
        match load.offsets.last_mut() {
            Some((last, next)) if *last == partition => *next = offset + 1,
            _ => load.offsets.push((partition, offset + 1)),
        }
        let id = || {
            let place = (i128::from(partition) << 64 | i128::from(offset)).to_le_bytes();
            EventId(xxh3_128_with_seed(&place, self.topic_hash))
        };
        // A record with no value is a compacted topic's mark of a deletion.
        let Some(bytes) = record.payload() else { return load.tally.unmatched += 1 };
        match self.matcher.evaluate(bytes) {
            Ok(found) if found.rules().is_empty() => load.tally.unmatched += 1,
            Ok(found) => {
                load.tally.matched += 1;
                let clock = self.shared.router.fanout().clock();
                let arrival = *load.arrival.get_or_insert_with(|| clock.now());
                load.shipment.push(Event::new(bytes, id(), arrival), found.values());
            }
            Err(error) => {
                load.tally.invalid += 1;
                load.invalid_bytes += bytes.len();
                load.invalid.push((id(), bytes.into(), describe(record, &error)));
            }
        }
        if load.shipment.bytes() + load.invalid_bytes >= SHIPMENT_BYTES {
            self.dispatch();
        }
    }

    fn tend(&mut self) -> Option<Chores> {
        self.dispatch();
        let mut chores = Chores::default();
        if self.syncing.as_ref().is_some_and(|(sync, _)| sync.is_finished()) {
            chores.store = self.end_sync();
        }
        if self.syncing.is_none() && self.synced_at.elapsed() >= SYNC_INTERVAL {
            self.start_sync();
        }
        (self.fault.is_none() && !self.shared.stop.is_cancelled()).then_some(chores)
    }

    fn assign(&mut self, partitions: &[i32]) {
        if !partitions.is_empty() {
            self.partitions.extend(partitions);
            (self.shared.notify)(Notice::Partitions(&self.partitions));
        }
    }

    fn revoke(&mut self, partitions: &[i32]) -> Offsets {
        self.dispatch();
        let start = Instant::now();
        while !self.dispatched.iter().all(|(it, _)| it.is_settled()) && start.elapsed() < HANDOVER {
            thread::sleep(PAUSE);
        }
        let mut offsets = self.end_sync();
        self.start_sync();
        offsets.extend(self.end_sync());
        for (_, unsettled) in &mut self.dispatched {
            unsettled.retain(|partition, _| !partitions.contains(partition));
        }
        self.partitions.retain(|partition| !partitions.contains(partition));
        if !partitions.is_empty() && !self.shared.stop.is_cancelled() {
            (self.shared.notify)(Notice::Partitions(&self.partitions));
        }
        offsets
    }

    fn hear(&mut self, news: News<'_>) {
        let notice = match news {
            News::Gap(cause) => Notice::Gap(cause),
            News::Trouble(cause) if !mem::replace(&mut self.is_in_trouble, true) => {
                Notice::Trouble(cause)
            }
            News::Recovered if mem::take(&mut self.is_in_trouble) => Notice::Recovered,
            News::Trouble(_) | News::Recovered => return,
        };
        (self.shared.notify)(notice);
    }
}

impl Sorter {
    fn new(shared: Arc<Shared>, matcher: Matcher<Arc<Route>>) -> Self {
        Self {
            topic_hash: xxh3_64(shared.topic.name.as_bytes()),
            partitions: BTreeSet::new(),
            load: Load::default(),
            dispatched: VecDeque::new(),
            syncing: None,
            synced_at: Instant::now(),
            is_in_trouble: false,
            fault: None,
            shared,
            matcher,
        }
    }

    fn dispatch(&mut self) {
        if self.load.offsets.is_empty() {
            return;
        }
        self.wait_for_room();
        self.bury_invalid();
        let (Shared { router, runtime, tally, .. }, load) = (&*self.shared, &mut self.load);
        let receipt = Receipt::default();
        self.dispatched.push_back((receipt.clone(), load.offsets.drain(..).collect()));
        let dispatched = router.fanout().dispatch(load.shipment.take(), Some(receipt));
        load.arrival = None;
        {
            let (mut tally, Tally { matched, unmatched, invalid }) =
                (tally.lock(), mem::take(&mut load.tally));
            tally.matched += matched;
            tally.unmatched += unmatched;
            tally.invalid += invalid;
        }
        if !dispatched.has_room() {
            runtime.block_on(dispatched.pause(router.fanout()));
        }
    }

    /// If this lasts for `max.poll.interval.ms`, the partitions go to members that have room.
    fn wait_for_room(&mut self) {
        let mut has_waited = false;
        while let Err(full) = self.shared.router.check_room()
            && !self.shared.stop.is_cancelled()
        {
            self.hear(News::Trouble(&full.to_string()));
            has_waited = true;
            thread::sleep(PAUSE);
        }
        if has_waited {
            self.hear(News::Recovered);
        }
    }

    fn bury_invalid(&mut self) {
        let invalid = mem::take(&mut self.load.invalid);
        self.load.invalid_bytes = 0;
        let Some((.., first)) = invalid.first() else { return };
        let (fanout, more) = (self.shared.router.fanout(), invalid.len() - 1);
        let more = if more > 0 { format!(", and {more} more") } else { String::new() };
        (self.shared.notify)(Notice::Invalid(&format!("{first}{more}")));
        let now = fanout.clock().now();
        let letters = invalid.iter().map(|(id, bytes, cause)| {
            let failure = Failure::permanent(ErrorCode::InvalidJson, cause);
            DeadLetter::new(Event::new(bytes, *id, now), SlotName::default(), failure, now)
        });
        if let Err(error) = fanout.bury(&Vec::from_iter(letters)) {
            self.fault = Some(error);
        }
    }

    /// Another thread syncs, so that this one goes on reading.
    fn start_sync(&mut self) {
        let mut offsets = Offsets::new();
        while let Some((_, settled)) = self.dispatched.pop_front_if(|(it, _)| it.is_settled()) {
            offsets.extend(settled);
        }
        if !offsets.is_empty() {
            let router = self.shared.router.clone();
            let sync = self.shared.runtime.spawn(async move { router.sync().await });
            (self.syncing, self.synced_at) = (Some((sync, offsets)), Instant::now());
        }
    }

    fn end_sync(&mut self) -> Offsets {
        let Some((sync, offsets)) = self.syncing.take() else { return Offsets::new() };
        if let Err(error) = self.shared.runtime.block_on(sync).map_err(io::Error::from).flatten() {
            self.fault = Some(error);
        }
        if self.fault.is_some() { Offsets::new() } else { offsets }
    }
}

#[cold]
fn describe(record: &BorrowedMessage<'_>, error: &EventError) -> String {
    let (topic, partition, offset) = (record.topic(), record.partition(), record.offset());
    format!("{topic}, partition {partition}, offset {offset}, byte {}: {error}", error.offset() + 1)
}
