//! What Kinesis and DynamoDB Streams have in common: shards that split, merge and end.
//!
//! A shard is read once its parents have ended or are no longer listed. An iterator lives only in
//! memory; when it is lost or expires, the last sequence number gives a new one.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use aws_sdk_kinesis::config::http::HttpResponse;
use aws_sdk_kinesis::error::{ProvideErrorMetadata, SdkError};
use aws_sdk_kinesis::primitives::DateTime;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use shiwake_bus::Durability;
use shiwake_fanout::remote::judge_aws_error;
use shiwake_fanout::{ErrorCode, Failure, async_trait};
use tokio::time::{Instant, sleep, sleep_until};

use super::{Feed, Lane, Setup, Source, Start};
use crate::flow::Flow;
use crate::record::Record;

/// How often shards are listed while none ends.
const LIST_INTERVAL: Duration = Duration::from_secs(5);
/// DynamoDB's retention, and the least that Kinesis allows.
const LEAST_RETENTION: Duration = Duration::from_hours(24);
/// The checkpoint that says that a start at the latest record has been pinned down.
const BEGUN: &str = "";

/// One service's calls.
pub(super) trait Shards: Send + Sync + Sized + 'static {
    /// The least time between two reads of a shard, and the time when it has nothing.
    const PAUSES: (Duration, Duration);

    fn connect(flow: Arc<Flow>, region: &str) -> impl Future<Output = Self> + Send;

    /// How long the stream keeps records, if that can be set and the service tells.
    fn retention(&self) -> impl Future<Output = Option<Duration>> + Send {
        async { None }
    }

    fn list(&self) -> impl Future<Output = Result<Vec<Shard>, Fault>> + Send;

    /// It may start earlier than a time that is asked for.
    fn iterator(
        &self,
        shard: &str,
        position: &Position,
    ) -> impl Future<Output = Result<Option<String>, Fault>> + Send;

    fn page(&self, shard: &str, iterator: &str)
    -> impl Future<Output = Result<Page, Fault>> + Send;
}

pub(super) struct Shard {
    pub(super) id: String,
    pub(super) parents: Vec<String>,
    pub(super) is_closed: bool,
}

pub(super) struct Page {
    pub(super) records: Vec<Record>,
    /// `None` once the shard has ended.
    pub(super) next: Option<String>,
    /// Whether the service says that there is more at once.
    pub(super) is_behind: bool,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Position {
    Oldest,
    At(Timestamp),
    After(String),
    /// Stored, this says that the shard is finished.
    End,
}

pub(super) enum Fault {
    Expired,
    Trimmed,
    Other(Failure),
}

impl<E: ProvideErrorMetadata + std::error::Error + 'static> From<SdkError<E, HttpResponse>>
    for Fault
{
    fn from(error: SdkError<E, HttpResponse>) -> Self {
        match error.code() {
            Some("ExpiredIteratorException") => Self::Expired,
            Some("TrimmedDataAccessException") => Self::Trimmed,
            _ => Self::Other(judge_aws_error(error)),
        }
    }
}

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Other(failure) => failure,
            _ => Self::transient(ErrorCode::ErrorFromTarget, "the stream moved on during the call"),
        }
    }
}

pub(super) struct Stream<A> {
    region: String,
    start: Start,
    setup: Setup,
    api: Option<Arc<A>>,
    retention: Duration,
}

impl<A: Shards> Stream<A> {
    pub(super) fn new(region: &str, start: Start, setup: Setup) -> Self {
        Self { region: region.into(), start, setup, api: None, retention: LEAST_RETENTION }
    }

    /// Pins "latest" down, as a time for each open shard, and returns their iterators. Shards that
    /// appear later are read from their beginning.
    async fn begin(&self, api: &A, shards: &[Shard]) -> Result<HashMap<String, String>, Failure> {
        let now = Position::At(self.setup.flow.router.fanout().clock().now());
        let (mut iterators, mut checkpoints) = (HashMap::new(), vec![(BEGUN, Some(&now))]);
        for Shard { id, is_closed, .. } in shards {
            checkpoints.push((id, Some(if *is_closed { &Position::End } else { &now })));
            if !is_closed {
                iterators
                    .extend(api.iterator(id, &Position::End).await?.map(|it| (id.clone(), it)));
            }
        }
        self.setup.checkpoints.save(&checkpoints, Durability::Synced).await?;
        Ok(iterators)
    }
}

#[async_trait]
impl<A: Shards> Source for Stream<A> {
    async fn open(&mut self, busy: &HashSet<&str>) -> Result<Vec<(Lane, Box<dyn Feed>)>, Failure> {
        let Setup { flow, checkpoints, .. } = &self.setup;
        let api = match &self.api {
            Some(api) => Arc::clone(api),
            None => Arc::new(A::connect(Arc::clone(flow), &self.region).await),
        };
        let shards = api.list().await?;
        if self.api.replace(Arc::clone(&api)).is_none() {
            self.retention = api.retention().await.unwrap_or(LEAST_RETENTION);
        }
        let mut iterators = HashMap::new();
        if self.start == Start::Latest && checkpoints.load::<Position>().await?.is_empty() {
            iterators = self.begin(&api, &shards).await?;
        }
        let mut positions = HashMap::<_, Position>::from_iter(checkpoints.load().await?);
        positions.remove(BEGUN);

        let listed = HashSet::<&str>::from_iter(shards.iter().map(|shard| &*shard.id));
        let mut gone = Vec::new();
        for (id, position) in &positions {
            if !listed.contains(&**id) && !busy.contains(&**id) {
                gone.push((&**id, None::<Position>));
                if *position != Position::End {
                    flow.meter.note_gap(format_args!("{id} expired before its end was read"));
                }
            }
        }
        if !gone.is_empty() {
            checkpoints.save(&gone, Durability::Written).await?;
        }

        let is_finished = |id: &str| {
            !busy.contains(id)
                && (!listed.contains(id) || positions.get(id) == Some(&Position::End))
        };
        let is_due = |Shard { id, parents, .. }: &&Shard| {
            !busy.contains(&**id) && !is_finished(id) && parents.iter().all(|it| is_finished(it))
        };
        let first =
            if let Start::At(time) = self.start { Position::At(time) } else { Position::Oldest };
        let lane = |Shard { id, .. }: &Shard| {
            let feed = ShardFeed {
                api: Arc::clone(&api),
                setup: self.setup.clone(),
                shard: id.clone(),
                position: positions.get(id).unwrap_or(&first).clone(),
                iterator: iterators.remove(id),
                not_before: Timestamp::MIN,
                next_read: Instant::now(),
            };
            (Lane { retention: Some(self.retention), ..self.setup.lane(id) }, Box::new(feed) as _)
        };
        Ok(shards.iter().filter(is_due).map(lane).collect())
    }

    async fn changed(&mut self) {
        sleep(LIST_INTERVAL).await;
    }
}

struct ShardFeed<A> {
    api: Arc<A>,
    setup: Setup,
    shard: String,
    /// How far it has been read.
    position: Position,
    iterator: Option<String>,
    not_before: Timestamp,
    next_read: Instant,
}

impl<A: Shards> ShardFeed<A> {
    async fn page(&mut self) -> Result<Page, Fault> {
        if self.iterator.is_none() {
            self.iterator = self.api.iterator(&self.shard, &self.position).await?;
            if let Position::At(time) = self.position {
                // DynamoDB rounds its records' times down.
                self.not_before = Timestamp::from_second(time.as_second()).unwrap_or(time);
            }
        }
        match &self.iterator {
            Some(iterator) => self.api.page(&self.shard, iterator).await,
            None => Ok(Page { records: Vec::new(), next: None, is_behind: false }),
        }
    }

    async fn save(&self, position: Position) -> Result<(), Failure> {
        self.setup.checkpoints.save(&[(&*self.shard, Some(position))], Durability::Written).await
    }
}

#[async_trait]
impl<A: Shards> Feed for ShardFeed<A> {
    async fn read(&mut self, _: usize, _: Duration) -> Result<Option<Vec<Record>>, Failure> {
        if self.position == Position::End {
            return Ok(None);
        }
        sleep_until(self.next_read).await;
        let (busy_pause, idle_pause) = A::PAUSES;
        self.next_read = Instant::now() + idle_pause;
        let Page { mut records, next, is_behind } = match self.page().await {
            Ok(page) => page,
            // The next listing says whether the shard has expired, or the whole stream is gone.
            Err(Fault::Other(failure)) if failure.code == ErrorCode::NoResource => {
                sleep(idle_pause).await;
                return Ok(None);
            }
            Err(Fault::Other(failure)) => return Err(failure),
            Err(fault @ (Fault::Expired | Fault::Trimmed)) => {
                if let Fault::Trimmed = fault {
                    let cause = format_args!("{} was trimmed past its checkpoint", self.shard);
                    self.setup.flow.meter.note_gap(cause);
                    self.position = Position::Oldest;
                }
                self.iterator = None;
                return Ok(Some(Vec::new()));
            }
        };
        if is_behind || !records.is_empty() {
            self.next_read -= idle_pause - busy_pause;
        }
        match (&next, records.last()) {
            (None, _) => self.position = Position::End,
            (Some(_), Some(last)) => self.position = Position::After(last.position.clone()),
            (Some(_), None) => {}
        }
        self.iterator = next;
        records.drain(..records.iter().take_while(|it| it.time < self.not_before).count());
        if !records.is_empty() {
            self.not_before = Timestamp::MIN;
        }
        Ok(Some(records))
    }

    async fn acknowledge(&mut self, positions: &[String]) -> Result<(), Failure> {
        self.save(Position::After(positions[positions.len() - 1].clone())).await
    }

    async fn finish(&mut self) -> Result<(), Failure> {
        if self.position == Position::End { self.save(Position::End).await } else { Ok(()) }
    }
}

pub(super) fn timestamp(time: Option<DateTime>) -> Timestamp {
    let nanos = time.and_then(|time| Timestamp::from_nanosecond(time.as_nanos()).ok());
    nanos.and_then(|time| time.round(jiff::Unit::Millisecond).ok()).unwrap_or_else(Timestamp::now)
}
