//! Keeping a bus's events, to replay them.
//!
//! An archive is a target like any other, so the journal covers an event until the archive has synced
//! it. After a crash it may hold some twice.

use std::io;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use bytes::Bytes;
use jiff::Timestamp;
use parking_lot::Mutex;
use shiwake_fanout::{
    BatchLimits, Clock, ErrorCode, EventId, Failure, Message, Outcomes, Target, async_trait,
};
use shiwake_runtime::{EventError, Scanner};
use tokio::task::spawn_blocking;

use crate::store::{Block, Segments};
use crate::{Result, Router};

const MINUTE: i64 = 60_000;

/// Stored events. It is a [`Target`], and cheap to clone. Its other calls may block.
#[derive(Clone)]
pub struct Archive(Arc<Shared>);

struct Shared {
    /// `None` once it is deleted.
    segments: Mutex<Option<Segments>>,
    scanner: Mutex<Scanner>,
    clock: Clock,
    /// The size of all the router's archives.
    total_bytes: Arc<AtomicU64>,
}

/// How much an [`Archive`] holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ArchiveSize {
    /// Events.
    pub events: u64,
    /// Bytes, with our own bookkeeping.
    pub bytes: u64,
}

impl Router {
    /// The archive with this id, which is empty if it is new. The id names a folder, and only one
    /// archive may have it at a time. Archives count against [`max_data`](crate::Builder::max_data).
    ///
    /// # Errors
    ///
    /// If its files cannot be read.
    pub fn archive(&self, id: EventId) -> Result<Archive> {
        let store = &self.0.store;
        let folder = store.disk().map(|disk| disk.folder.join(format!("archives/{id}")));
        let segments = Segments::open(folder)?;
        store.archived.fetch_add(segments.bytes(), Relaxed);
        Ok(Archive(Arc::new(Shared {
            segments: Mutex::new(Some(segments)),
            scanner: Mutex::new(Scanner::new()),
            clock: self.fanout().clock().clone(),
            total_bytes: Arc::clone(&store.archived),
        })))
    }
}

impl Archive {
    /// How much it holds.
    pub fn size(&self) -> ArchiveSize {
        let size = |all: &Segments| ArchiveSize { events: all.events(), bytes: all.bytes() };
        self.0.segments.lock().as_ref().map(size).unwrap_or_default()
    }

    /// Deletes the events that were archived before `time`, an hour's worth at a time.
    ///
    /// # Errors
    ///
    /// If a file cannot be deleted.
    pub fn expire(&self, time: Timestamp) -> io::Result<()> {
        self.0
            .segments
            .lock()
            .as_mut()
            .map_or(Ok(()), |all| self.0.expire(all, time.as_millisecond()))
    }

    /// Deletes all events, and those that are still on their way.
    ///
    /// # Errors
    ///
    /// If a file cannot be deleted.
    pub fn delete(&self) -> io::Result<()> {
        let mut segments = self.0.segments.lock();
        segments.as_mut().map_or(Ok(()), |all| self.0.expire(all, i64::MAX))?;
        *segments = None;
        Ok(())
    }

    /// The events whose `time` lies in `times`, each with that time, in batches, minute by minute. An
    /// event with no such member has the time of its arrival.
    ///
    /// # Errors
    ///
    /// If a file is damaged or cannot be read, or the archive has been deleted.
    pub fn select(
        &self,
        times: Range<Timestamp>,
    ) -> io::Result<impl Iterator<Item = io::Result<Vec<(Timestamp, Bytes)>>> + Send + use<>> {
        let times = times.start.as_millisecond()..times.end.as_millisecond();
        let minutes = times.start.div_euclid(MINUTE)..=times.end.div_euclid(MINUTE);
        let mut places = Vec::new();
        for (segment, size) in self.with(|all| Ok(all.overlapping(&minutes)))? {
            let mut offset = 0;
            while offset < size
                && let Some(block) = self.with(|all| all.read(segment, offset))?
            {
                places.extend(minutes.contains(&block.minute).then_some((
                    block.minute,
                    segment,
                    offset,
                )));
                offset += block.size();
            }
        }
        places.sort_unstable();
        let archive = self.clone();
        Ok(places.into_iter().map(move |(_, segment, offset)| {
            let block = archive.with(|all| all.read(segment, offset))?;
            let events =
                block.iter().flat_map(Block::events).filter(|(time, _)| times.contains(time));
            let stamped = |(time, text)| Some((Timestamp::from_millisecond(time).ok()?, text));
            Ok(events.filter_map(stamped).collect())
        }))
    }

    fn with<T>(&self, read: impl FnOnce(&Segments) -> io::Result<T>) -> io::Result<T> {
        let deleted = || io::Error::new(io::ErrorKind::NotFound, "the archive has been deleted");
        read(self.0.segments.lock().as_ref().ok_or_else(deleted)?)
    }
}

impl Shared {
    fn expire(&self, segments: &mut Segments, time: i64) -> io::Result<()> {
        let before = segments.bytes();
        let result = segments.expire(time);
        self.total_bytes.fetch_sub(before - segments.bytes(), Relaxed);
        result
    }

    fn blocks(&self, batch: &[Message<'_>]) -> Vec<Block> {
        let (mut scanner, now) = (self.scanner.lock(), self.clock.now().as_millisecond());
        let mut time_of =
            |text| scanner.scan(text).ok()?.root().get("time")?.as_str()?.parse().ok();
        let mut events = Vec::from_iter(batch.iter().map(|Message { event, .. }| {
            (time_of(event.bytes).unwrap_or(event.arrival).as_millisecond(), event.bytes)
        }));
        let minute = |(time, _): &(i64, _)| time.div_euclid(MINUTE);
        events.sort_by_key(minute);
        let groups = events.chunk_by(|a, b| minute(a) == minute(b));
        groups.map(|group| Block::new(now, minute(&group[0]), group)).collect()
    }

    fn append(&self, blocks: &[Block]) -> io::Result<()> {
        let mut segments = self.segments.lock();
        let Some(segments) = &mut *segments else { return Ok(()) };
        for block in blocks {
            segments.append(block)?;
            self.total_bytes.fetch_add(block.size(), Relaxed);
        }
        Ok(())
    }
}

#[async_trait]
impl Target for Archive {
    fn limits(&self) -> BatchLimits {
        BatchLimits::default()
    }

    async fn send(&self, batch: &[Message<'_>]) -> Outcomes {
        let (blocks, shared) = (self.0.blocks(batch), Arc::clone(&self.0));
        let written = spawn_blocking(move || shared.append(&blocks)).await;
        let written = written.map_err(io::Error::from).flatten();
        written.map_err(|error| Failure::transient(ErrorCode::InternalError, error)).into()
    }

    async fn sync(&self) -> io::Result<()> {
        let shared = Arc::clone(&self.0);
        spawn_blocking(move || shared.segments.lock().as_ref().map_or(Ok(()), Segments::sync))
            .await?
    }
}

/// Appends `event` as it is replayed: with a new `id` if it has one, and with `replay-name` after its
/// `region`, or else first.
pub(crate) fn write_replayed(
    scanner: &mut Scanner,
    event: &[u8],
    id: EventId,
    replay: &str,
    out: &mut Vec<u8>,
) -> Result<(), EventError> {
    let document = scanner.scan(event)?;
    let root = document.root();
    let span =
        |name| root.get(name).map(|value| value.offset()..value.offset() + value.raw().len());
    let name = format!(r#""replay-name":{}"#, serde_json::Value::from(replay));
    let (at, name) = match span("region") {
        Some(region) => (region.end, format!(",{name}")),
        None if root.members().next().is_some() => (root.offset() + 1, name + ","),
        None => (root.offset() + 1, name),
    };
    let mut edits = [Some((at..at, name)), span("id").map(|span| (span, format!("\"{id}\"")))];
    edits.sort_by_key(|edit| edit.as_ref().map(|(span, _)| span.start));
    let mut done = 0;
    for (span, text) in edits.into_iter().flatten() {
        out.extend_from_slice(&event[done..span.start]);
        out.extend_from_slice(text.as_bytes());
        done = span.end;
    }
    out.extend_from_slice(&event[done..]);
    Ok(())
}
