//! A Kafka topic, with a lane for each partition that the group gives us.
//!
//! The member's thread sorts records into a buffer for each partition, and pauses one that is full.
//! So a partition that waits for its target holds up neither the others nor the heartbeat.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::time::{Duration, Instant};
use std::{mem, panic, thread};

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use parking_lot::Mutex;
use rdkafka::Message;
use rdkafka::message::{BorrowedMessage, Headers};
use serde::Serialize;
use shiwake_fanout::{ErrorCode, Failure, async_trait};
use tokio::sync::{Notify, oneshot};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::{Feed, Lane, Setup, Source, Start};
use crate::checkpoints::own_fault;
use crate::flow::Flow;
use crate::kafka::Topic;
use crate::kafka::member::{Chores, Member, News, Offsets, Reader};
use crate::meter::{Side, WHOLE};
use crate::record::{Record, id_of};

/// What all buffers may hold together, and the bounds of each one's share.
const BUFFER_BYTES: usize = 64 << 20;
const SHARE_BYTES: (usize, usize) = (1 << 20, 8 << 20);
/// How long a partition that is leaving waits for its batch in flight.
const HANDOVER: Duration = Duration::from_secs(10);
/// A broker that is down would hold up leaving for the whole session timeout.
const LONGEST_LEAVE: Duration = Duration::from_secs(5);
const NO_OFFSET: i64 = -1;

pub(super) struct Partitions {
    topic: Topic,
    start: Start,
    setup: Setup,
    arrivals: Arc<Arrivals>,
    /// What the thread ends with, and what tells it to.
    member: Option<(oneshot::Receiver<Result<(), String>>, DropGuard)>,
}

/// Partitions that have been assigned, and have no task yet.
#[derive(Default)]
struct Arrivals {
    lanes: Mutex<Vec<(Lane, Arc<Buffer>)>>,
    changed: Notify,
}

struct Buffer {
    records: Mutex<(Vec<Record>, usize)>,
    filled: Notify,
    /// The offset after the last acknowledged record, until it is stored.
    done: AtomicI64,
    revoked: CancellationToken,
}

impl Partitions {
    pub(super) fn new(topic: &Topic, start: Start, setup: Setup) -> Self {
        Self { topic: topic.clone(), start, setup, arrivals: Arc::default(), member: None }
    }

    async fn join(&mut self) -> Result<(), String> {
        let ((has_joined, joined), (has_ended, ended)) = (oneshot::channel(), oneshot::channel());
        let (leave, arrivals) = (CancellationToken::new(), Arc::clone(&self.arrivals));
        let guard = leave.clone().drop_guard();
        let sorter = Sorter {
            setup: self.setup.clone(),
            arrivals: Arc::clone(&arrivals),
            partitions: BTreeMap::new(),
            leave,
        };
        let (topic, from_end) = (self.topic.clone(), self.start == Start::Latest);
        let work = move || match Member::join(&topic, Arc::new(sorter.into()), from_end) {
            Ok(member) => {
                drop(has_joined.send(Ok(())));
                drop(has_ended.send(member.run()));
                arrivals.changed.notify_one();
            }
            Err(cause) => drop(has_joined.send(Err(cause))),
        };
        thread::Builder::new().name("kafka".into()).spawn(work).map_err(|it| it.to_string())?;
        joined.await.map_err(|it| it.to_string())??;
        self.member = Some((ended, guard));
        Ok(())
    }
}

#[async_trait]
impl Source for Partitions {
    async fn open(&mut self, busy: &HashSet<&str>) -> Result<Vec<(Lane, Box<dyn Feed>)>, Failure> {
        let unreachable = |cause| Failure::transient(ErrorCode::SdkClientError, cause);
        match self.member.as_mut().map(|(ended, _)| ended.try_recv()) {
            None => self.join().await.map_err(unreachable)?,
            Some(Err(oneshot::error::TryRecvError::Empty)) => {}
            Some(ended) => {
                self.member = None;
                let cause = ended.ok().and_then(Result::err);
                return Err(unreachable(cause.unwrap_or_else(|| "the consumer stopped".into())));
            }
        }
        let mut lanes = self.arrivals.lanes.lock();
        let ready = lanes.extract_if(.., |(lane, _)| !busy.contains(&*lane.name));
        let ready = ready.filter(|(lane, _)| !lane.stop.is_cancelled());
        Ok(ready.map(|(lane, buffer)| (lane, Box::new(buffer) as _)).collect())
    }

    async fn changed(&mut self) {
        self.arrivals.changed.notified().await;
    }

    async fn close(&mut self) {
        self.arrivals.lanes.lock().clear();
        if let Some((ended, leave)) = self.member.take() {
            drop(leave);
            drop(tokio::time::timeout(LONGEST_LEAVE, ended).await);
        }
    }
}

#[async_trait]
impl Feed for Arc<Buffer> {
    async fn read(&mut self, _: usize, patience: Duration) -> Result<Option<Vec<Record>>, Failure> {
        drop(tokio::time::timeout(patience, self.filled.notified()).await);
        Ok(Some(mem::take(&mut *self.records.lock()).0))
    }

    async fn acknowledge(&mut self, positions: &[String]) -> Result<(), Failure> {
        let offset: i64 = positions[positions.len() - 1].parse().map_err(own_fault)?;
        self.done.store(offset + 1, Relaxed);
        Ok(())
    }
}

impl Buffer {
    fn take_done(&self) -> Option<i64> {
        Some(self.done.swap(NO_OFFSET, Relaxed)).filter(|offset| *offset != NO_OFFSET)
    }
}

struct Sorter {
    setup: Setup,
    arrivals: Arc<Arrivals>,
    /// Each with whether it is paused.
    partitions: BTreeMap<i32, (Arc<Buffer>, bool)>,
    leave: CancellationToken,
}

impl Reader for Sorter {
    fn take(&mut self, message: &BorrowedMessage<'_>) {
        if let Some((buffer, _)) = self.partitions.get(&message.partition()) {
            let record = record(message, &self.setup.flow);
            let (records, bytes) = &mut *buffer.records.lock();
            *bytes += record.json.len();
            records.push(record);
        }
    }

    fn tend(&mut self) -> Option<Chores> {
        let share =
            (BUFFER_BYTES / self.partitions.len().max(1)).clamp(SHARE_BYTES.0, SHARE_BYTES.1);
        let mut chores = Chores::default();
        if self.leave.is_cancelled() {
            return None;
        }
        for (&partition, (buffer, is_paused)) in &mut self.partitions {
            chores.store.extend(buffer.take_done().map(|offset| (partition, offset)));
            let bytes = buffer.records.lock().1;
            if bytes > 0 {
                buffer.filled.notify_one();
            }
            match (mem::replace(is_paused, bytes >= share), *is_paused) {
                (false, true) => chores.pause.push(partition),
                (true, false) => chores.resume.push(partition),
                _ => {}
            }
        }
        Some(chores)
    }

    fn assign(&mut self, partitions: &[i32]) {
        for &partition in partitions {
            let lane = self.setup.lane(format!("partition {partition}"));
            let (records, filled) = Default::default();
            let (done, revoked) = (NO_OFFSET.into(), lane.stop.clone());
            let buffer = Arc::new(Buffer { records, filled, done, revoked });
            self.partitions.insert(partition, (Arc::clone(&buffer), false));
            self.arrivals.lanes.lock().push((lane, buffer));
        }
        self.arrivals.changed.notify_one();
    }

    fn revoke(&mut self, partitions: &[i32]) -> Offsets {
        let leaving = self.partitions.extract_if(.., |partition, _| partitions.contains(partition));
        let leaving = Vec::from_iter(leaving.map(|(partition, (buffer, _))| (partition, buffer)));
        leaving.iter().for_each(|(_, buffer)| buffer.revoked.cancel());
        self.arrivals.lanes.lock().retain(|(lane, _)| !lane.stop.is_cancelled());
        // A lane's task holds its buffer until it has ended.
        let start = Instant::now();
        while leaving.iter().any(|(_, it)| Arc::strong_count(it) > 1) && start.elapsed() < HANDOVER
        {
            thread::sleep(Duration::from_millis(10));
        }
        leaving.iter().filter_map(|(partition, it)| Some((*partition, it.take_done()?))).collect()
    }

    fn hear(&mut self, news: News<'_>) {
        let meter = &self.setup.flow.meter;
        match news {
            _ if self.leave.is_cancelled() => {}
            News::Trouble(cause) => meter.complain(WHOLE, Side::Source, cause),
            News::Recovered => meter.recover(WHOLE, Side::Source),
            News::Gap(cause) => meter.note_gap(cause),
        }
    }
}

/// A client that has failed for good may not get to revoke its partitions.
impl Drop for Sorter {
    fn drop(&mut self) {
        self.partitions.values().for_each(|(buffer, _)| buffer.revoked.cancel());
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Json<'a> {
    event_source: &'a str,
    event_source_arn: &'a str,
    event_source_key: &'a str,
    topic: &'a str,
    partition: String,
    offset: i64,
    timestamp: i64,
    timestamp_type: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    key: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<String>,
    headers: Vec<BTreeMap<&'a str, &'a [u8]>>,
}

fn record(message: &BorrowedMessage<'_>, flow: &Flow) -> Record {
    let (timestamp, timestamp_type) = match message.timestamp() {
        rdkafka::Timestamp::CreateTime(millis) => (millis, "CREATE_TIME"),
        rdkafka::Timestamp::LogAppendTime(millis) => (millis, "LOG_APPEND_TIME"),
        rdkafka::Timestamp::NotAvailable => (-1, "NO_TIMESTAMP_TYPE"),
    };
    let headers = message.headers().into_iter().flat_map(Headers::iter);
    let headers = headers.map(|it| BTreeMap::from([(it.key, it.value.unwrap_or_default())]));
    // rdkafka panics on a header whose name is not UTF-8.
    let headers = panic::catch_unwind(panic::AssertUnwindSafe(|| headers.collect()));
    let (topic, partition, offset) = (message.topic(), message.partition(), message.offset());
    let source_key = format!("{topic}-{partition}");
    let flaw = headers.is_err().then(|| {
        Failure::permanent(ErrorCode::InvalidParameter, "the name of a header is not UTF-8")
    });
    let json = Json {
        event_source: flow.kind.name(),
        event_source_arn: &flow.from,
        event_source_key: &source_key,
        partition: partition.to_string(),
        key: message.key().map(|key| BASE64_STANDARD.encode(key)),
        value: message.payload().map(|value| BASE64_STANDARD.encode(value)),
        headers: headers.unwrap_or_default(),
        topic,
        offset,
        timestamp,
        timestamp_type,
    };
    let mut bytes = Vec::with_capacity(512 + (message.key_len() + message.payload_len()) * 4 / 3);
    serde_json::to_writer(&mut bytes, &json).expect("a vector takes any text");
    let name = format!("{source_key}:{offset}");
    let time = Timestamp::from_millisecond(timestamp).ok().filter(|_| timestamp >= 0);
    Record {
        json: bytes.into(),
        id: id_of([name.as_bytes(), &timestamp.to_le_bytes()]),
        position: offset.to_string(),
        time: time.unwrap_or_else(Timestamp::now),
        name,
        flaw,
        ..Record::default()
    }
}
